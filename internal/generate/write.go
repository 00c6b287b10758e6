package generate

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam/internal/addr"
	"github.com/loam-iac/loam/internal/schema"
)

// lineLength is how long the elements of a list may be together, and still share a line.
const lineLength = 80

// Resource is one resource block to write.
type Resource struct {
	Type, Name string
	// Provider is the provider argument, such as aws.west; "" for none.
	Provider  string
	Schema    *schema.Block
	Arguments cty.Value
	// Substitute, if set, is offered each string, number and bool that is no secret, those inside
	// JSON documents too. It returns an expression to write in the value's place, or "".
	Substitute func(path cty.Path, value cty.Value) string
}

// File is the text of one configuration file.
type File struct {
	// Secrets has the values that the text leaves out, by the sensitive variable that it declares for each.
	Secrets map[string]cty.Value

	taken  map[string]bool
	blocks []string
}

// NewFile returns an empty file for a module that has the given variables already.
func NewFile(variables []string) *File {
	f := &File{Secrets: map[string]cty.Value{}, taken: map[string]bool{}}
	for _, name := range variables {
		f.taken[name] = true
	}
	return f
}

// Add appends a resource block, after the variables for its secrets.
func (f *File) Add(r Resource) {
	body := writer{f, r}.body(r.Schema, r.Arguments, nil)
	if r.Provider != "" {
		body = paragraphs("provider = "+r.Provider+"\n", body)
	}
	f.blocks = append(f.blocks, "resource "+addr.Quote(r.Type)+" "+addr.Quote(r.Name)+" "+braces(body)+"\n")
}

// Bytes is the formatted text.
func (f *File) Bytes() []byte { return hclwrite.Format([]byte(paragraphs(f.blocks...))) }

func paragraphs(texts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return text == "" }), "\n")
}

func braces(lines string) string {
	if lines == "" {
		return "{}"
	}
	return "{\n" + lines + "}"
}

type writer struct {
	*File
	Resource
}

func (w writer) body(b *schema.Block, object cty.Value, path cty.Path) string {
	var arguments strings.Builder
	var blocks []string
	for _, f := range schema.Fields(b) {
		switch v, at := object.GetAttr(f.Name), path.GetAttr(f.Name); {
		case isAbsent(f, v):
		case f.Attribute == nil:
			blocks = append(blocks, w.nestedBlocks(f, v, at)...)
		default:
			arguments.WriteString(f.Name + " = " + w.argument(f, v, at) + "\n")
		}
	}
	return paragraphs(arguments.String(), paragraphs(blocks...))
}

func (w writer) nestedBlocks(f schema.Field, v cty.Value, path cty.Path) (blocks []string) {
	if f.Nested.IsSingle() {
		if body := w.body(f.Nested.Block, v, path); body != "" || f.Nested.Nesting != schema.NestingGroup {
			blocks = append(blocks, f.Name+" "+braces(body)+"\n")
		}
		return blocks
	}
	for key, object := range v.Elements() {
		header := f.Name + " "
		if f.Nested.Nesting == schema.NestingMap {
			header += addr.Quote(key.AsString()) + " "
		}
		blocks = append(blocks, header+braces(w.body(f.Nested.Block, object, path.Index(key)))+"\n")
	}
	return blocks
}

func (w writer) argument(f schema.Field, v cty.Value, path cty.Path) string {
	if f.Is(schema.Sensitive) {
		return w.secret(v, path)
	}
	if f.Nested == nil {
		return w.value(v, path)
	}
	object := func(v cty.Value, path cty.Path) string {
		if v.IsNull() {
			return "null"
		}
		body := w.body(f.Nested.Block, v, path)
		if rest, loops := strings.CutPrefix(body, "for ="); loops {
			body = objectKey("for") + " =" + rest
		}
		return braces(body)
	}
	if f.Nested.IsSingle() {
		return object(v, path)
	}
	return collection(v, path, object)
}

// secret declares a variable for a value, and returns the reference to it.
func (w writer) secret(v cty.Value, path cty.Path) string {
	stem := w.Type + "_" + w.Name
	for _, step := range path {
		if attribute, ok := step.(cty.GetAttrStep); ok {
			stem += "_" + attribute.Name
		}
	}
	name := stem
	for n := 2; w.taken[name]; n++ {
		name = stem + "_" + strconv.Itoa(n)
	}
	w.taken[name], w.Secrets[name] = true, v
	w.blocks = append(w.blocks, fmt.Sprintf("variable %s {\ntype = %s\nsensitive = true\n}\n", addr.Quote(name), typeexpr.TypeString(v.Type())))
	return "var." + name
}

func (w writer) value(v cty.Value, path cty.Path) string {
	if v.IsNull() {
		return "null"
	}
	if v.CanIterateElements() {
		return collection(v, path, w.value)
	}
	if w.Substitute != nil {
		if expression := w.Substitute(path, v); expression != "" {
			return expression
		}
	}
	// Any other spelling would come back from jsonencode as a different string.
	if decoded, text, ok := document(v); ok && text.RawEquals(v) {
		return "jsonencode(" + w.value(decoded, path) + ")"
	}
	if v.Type() == cty.String {
		return addr.Quote(v.AsString())
	}
	return string(hclwrite.TokensForValue(v).Bytes())
}

func collection(v cty.Value, path cty.Path, element func(cty.Value, cty.Path) string) string {
	keyed := v.Type().IsMapType() || v.Type().IsObjectType()
	var items []string
	for key, inner := range v.Elements() {
		item := element(inner, path.Index(key))
		if keyed {
			item = objectKey(key.AsString()) + " = " + item + "\n"
		}
		items = append(items, item)
	}
	if keyed {
		return braces(strings.Join(items, ""))
	}
	if line := strings.Join(items, ", "); len(line) <= lineLength && !strings.Contains(line, "\n") {
		return "[" + line + "]"
	}
	return "[\n" + strings.Join(items, ",\n") + ",\n]"
}

func objectKey(name string) string {
	if hclsyntax.ValidIdentifier(name) && name != "for" {
		return name
	}
	return addr.Quote(name)
}
