package s3

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/gocty"
)

// decoder takes the value of one argument. Its errors never quote the value, which may be a secret.
type decoder func(name string, value cty.Value) error

// fields lists the arguments of an object.
type fields map[string]decoder

// decode passes over nulls, which the peers record for every argument that is not set.
func (f fields) decode(name string, value cty.Value) error {
	if value = parseText(value); value.IsNull() {
		return nil
	}
	if !value.IsWhollyKnown() || !value.Type().IsObjectType() && !value.Type().IsMapType() {
		return fmt.Errorf("%s must be an object whose values are known", strings.TrimSpace("the configuration "+name))
	}
	values := value.AsValueMap()
	for _, key := range slices.Sorted(maps.Keys(values)) {
		full := strings.TrimPrefix(name+"."+key, ".")
		if values[key].IsNull() {
			continue
		}
		if f[key] == nil {
			return fmt.Errorf("the s3 backend does not support the argument %q", full)
		}
		if err := f[key](full, values[key]); err != nil {
			return err
		}
	}
	return nil
}

// isSet follows a dotted path through arguments that have been decoded.
func isSet(value cty.Value, path string) bool {
	for name := range strings.SplitSeq(path, ".") {
		if value = parseText(value); value.IsNull() {
			return false
		}
		value = value.AsValueMap()[name]
	}
	return !value.IsNull()
}

// parseText reads a list or an object that came as text, from -backend-config=NAME=VALUE.
func parseText(value cty.Value) cty.Value {
	if value.IsNull() || !value.IsKnown() || value.Type() != cty.String {
		return value
	}
	if expression, diags := hclsyntax.ParseExpression([]byte(value.AsString()), "", hcl.InitialPos); !diags.HasErrors() {
		if parsed, diags := expression.Value(nil); !diags.HasErrors() {
			return parsed
		}
	}
	return value
}

// with converts an argument to a Go type, and hands it on.
func with[T any](use func(T) error) decoder {
	return func(name string, value cty.Value) error {
		var decoded T
		want, err := gocty.ImpliedType(decoded)
		if err != nil {
			return err
		}
		if !want.IsPrimitiveType() {
			value = parseText(value)
		}
		if value, err = convert.Convert(value, want); err != nil || gocty.FromCtyValue(value, &decoded) != nil {
			return fmt.Errorf("%s must be a valid %s", name, want.FriendlyName())
		}
		if err := use(decoded); err != nil {
			return fmt.Errorf("%s %w", name, err)
		}
		return nil
	}
}

func into[T any](target *T) decoder {
	return with(func(value T) error { *target = value; return nil })
}
