package generate

import (
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function/stdlib"

	"github.com/loam-iac/loam/internal/schema"
)

// choice is what becomes of a part.
type choice uint8

const (
	written choice = iota
	omitted
	encoded // as jsonencode spells it
)

// part is an argument, or all the nested blocks of one type, at any depth.
type part struct {
	// key names it by position, since the elements of a set have no other address.
	key string
	// top is the field of the resource that it is, or lies in.
	top      string
	parent   *part
	field    schema.Field
	value    cty.Value
	optional bool
}

func (p part) isZero() bool {
	if p.value.CanIterateElements() {
		return p.value.LengthInt() == 0
	}
	return p.value.RawEquals(cty.StringVal("")) || p.value.RawEquals(cty.Zero) || p.value.RawEquals(cty.False)
}

func isSettable(f schema.Field, prefix string) bool {
	// The legacy SDK declares every resource's id as optional, though it is the provider's alone.
	ownID := prefix == "" && f.Name == "id" && f.Is(schema.Computed)
	return !ownID && !f.Is(schema.ComputedOnly) && !f.Is(schema.WriteOnly)
}

func isAbsent(f schema.Field, v cty.Value) bool {
	return v.IsNull() || f.Attribute == nil && !f.Nested.IsSingle() && v.LengthInt() == 0
}

// partsOf lists the parts that have a value, each before those inside it.
func partsOf(b *schema.Block, object cty.Value) (parts []part) {
	var collect func(b *schema.Block, object cty.Value, prefix string, parent *part)
	collect = func(b *schema.Block, object cty.Value, prefix string, parent *part) {
		for _, f := range schema.Fields(b) {
			p := part{key: prefix + f.Name, parent: parent, field: f, value: object.GetAttr(f.Name)}
			if !isSettable(f, prefix) || isAbsent(f, p.value) {
				continue
			}
			p.top, _, _ = strings.Cut(p.key, ".")
			p.optional = f.Attribute != nil && !f.Attribute.Required || f.Attribute == nil && f.Nested.MinItems == 0
			if parts = append(parts, p); f.Nested != nil {
				rewriteInside(f.Nested, p.value, p.key, func(inner cty.Value, prefix string) cty.Value {
					collect(f.Nested.Block, inner, prefix, &p)
					return inner
				})
			}
		}
	}
	collect(b, object, "", nil)
	return parts
}

// rewriteInside passes each nested object through change, with the prefix of its parts' keys.
func rewriteInside(nested *schema.NestedBlock, v cty.Value, key string, change func(object cty.Value, prefix string) cty.Value) cty.Value {
	position := 0
	return schema.Rewrite(nested, v, func(_, object cty.Value) cty.Value {
		if position++; object.IsNull() {
			return object
		}
		return change(object, key+"."+strconv.Itoa(position)+".")
	})
}

// chosen is the value of a block in which the choices are written.
func chosen(b *schema.Block, object cty.Value, prefix string, choices map[string]choice) cty.Value {
	values := make(map[string]cty.Value, len(schema.Fields(b)))
	for _, f := range schema.Fields(b) {
		key, v := prefix+f.Name, object.GetAttr(f.Name)
		switch left := choices[key] == omitted || !isSettable(f, prefix) || isAbsent(f, v); {
		case left && f.Attribute != nil:
			v = cty.NullVal(f.Attribute.Type)
		case left:
			v = f.Nested.EmptyValue()
		case f.Nested != nil:
			v = rewriteInside(f.Nested, v, key, func(inner cty.Value, prefix string) cty.Value { return chosen(f.Nested.Block, inner, prefix, choices) })
		case choices[key] == encoded:
			_, v, _ = document(v)
		}
		values[f.Name] = v
	}
	return cty.ObjectVal(values)
}

// document decodes a string that holds a JSON object or array, and spells it again as jsonencode would.
func document(v cty.Value) (decoded, text cty.Value, ok bool) {
	if v.Type() != cty.String {
		return decoded, text, false
	}
	if start := strings.TrimSpace(v.AsString()); !strings.HasPrefix(start, "{") && !strings.HasPrefix(start, "[") {
		return decoded, text, false
	}
	decoded, err := stdlib.JSONDecode(v)
	if err == nil {
		text, err = stdlib.JSONEncode(decoded)
	}
	return decoded, text, err == nil
}
