package jsonconfig

import (
	"encoding/json"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/loam-iac/loam/internal/addr"
	"github.com/loam-iac/loam/internal/schema"
)

// node is an *expression, a block (expressions), or a list or map of blocks.
type node interface{ isNode() }

type (
	expressions map[string]node
	blockList   []expressions
	expression  struct {
		Constant   json.RawMessage `json:"constant_value,omitempty"`
		References []string        `json:"references,omitempty"`
	}
)

func (expressions) isNode() {}
func (blockList) isNode()   {}
func (*expression) isNode() {}

func (e *expression) orNil() *expression {
	if e.Constant == nil && e.References == nil {
		return nil
	}
	return e
}

// expressionsOf describes what a body sets. The format leaves out dynamic blocks.
func expressionsOf(body hcl.Body, block *schema.Block) expressions {
	described := expressions{}
	if block == nil {
		return described
	}
	content, _, _ := body.PartialContent(bodySchema(block)) // Validation reports what does not fit.
	for name, attribute := range content.Attributes {
		described[name] = expressionOf(attribute.Expr)
	}
	for _, written := range content.Blocks {
		nested := block.Blocks[written.Type]
		inside := expressionsOf(written.Body, nested.Block)
		switch nested.Nesting {
		case schema.NestingList, schema.NestingSet:
			list, _ := described[written.Type].(blockList)
			described[written.Type] = append(list, inside)
		case schema.NestingMap:
			byLabel, ok := described[written.Type].(expressions)
			if !ok {
				byLabel = expressions{}
			}
			byLabel[written.Labels[0]], described[written.Type] = inside, byLabel
		default:
			described[written.Type] = inside
		}
	}
	return described
}

func bodySchema(block *schema.Block) *hcl.BodySchema {
	body := &hcl.BodySchema{Attributes: make([]hcl.AttributeSchema, 0, len(block.Attributes))}
	for name := range block.Attributes {
		body.Attributes = append(body.Attributes, hcl.AttributeSchema{Name: name})
	}
	for name, nested := range block.Blocks {
		header := hcl.BlockHeaderSchema{Type: name}
		if nested.Nesting == schema.NestingMap {
			header.LabelNames = []string{"key"}
		}
		body.Blocks = append(body.Blocks, header)
	}
	return body
}

func expressionOf(expr hcl.Expression) *expression {
	described := &expression{}
	if expr == nil {
		return described
	}
	if value, diags := expr.Value(nil); !diags.HasErrors() {
		described.Constant, _ = ctyjson.Marshal(value, value.Type()) // What JSON cannot hold, such as infinity, is left out.
	}
	for _, traversal := range expr.Variables() {
		described.References = append(described.References, references(traversal)...)
	}
	if native, ok := expr.(hclsyntax.Expression); ok {
		_ = hclsyntax.VisitAll(native, func(n hclsyntax.Node) hcl.Diagnostics { // The visitor never fails.
			if call, ok := n.(*hclsyntax.FunctionCallExpr); ok && strings.HasPrefix(call.Name, "provider::") {
				described.References = append(described.References, call.Name)
			}
			return nil
		})
	}
	return described
}

// reference is a traversal spelled step by step.
type reference struct {
	steps []string
	// subject counts the steps that name the object referred to, and
	// outermost those of the shortest prefix that the format lists.
	subject, outermost int
}

func parseReference(traversal hcl.Traversal) (r reference, ok bool) {
	if traversal.RootName() == "resource" {
		traversal = traversal[1:]
	}
	for i, step := range traversal {
		if index, ok := step.(hcl.TraverseIndex); ok {
			r.steps = append(r.steps, indexText(index.Key))
		} else {
			r.steps = append(r.steps, "."+addr.StepName(traversal, i))
		}
	}
	isKey := func(i int) bool { return i < len(r.steps) && r.steps[i][0] == '[' }
	root, repeatable := addr.StepName(traversal, 0), true
	switch r.outermost = 2; root {
	case "self":
		r.outermost, repeatable = 1, false
	case "var", "local", "path", "count", "each", "terraform", "tofu":
		repeatable = false
	case "data", "ephemeral":
		r.outermost = 3
	}
	if r.subject = r.outermost; repeatable && isKey(r.subject) {
		r.subject++
	}
	if root == "module" && r.subject < len(r.steps) {
		r.outermost, r.subject = r.subject, r.subject+1
	}
	return r, r.subject <= len(r.steps)
}

func indexText(key cty.Value) string {
	if key.Type() == cty.Number {
		return "[" + key.AsBigFloat().Text('f', -1) + "]"
	}
	if text, ok := addr.KeyOf(key); ok {
		return text.String()
	}
	return "[...]"
}

func (r reference) prefix(steps int) string { return strings.Join(r.steps[:steps], "")[1:] }

// references lists a traversal and each of its prefixes that means something, the longest first.
func references(traversal hcl.Traversal) (list []string) {
	r, ok := parseReference(traversal)
	for steps := len(r.steps); ok && steps >= r.outermost; steps-- {
		list = append(list, r.prefix(steps))
	}
	return list
}

// subjects lists the objects that depends_on names.
func subjects(traversals []hcl.Traversal) (list []string) {
	for _, traversal := range traversals {
		if r, ok := parseReference(traversal); ok {
			list = append(list, r.prefix(r.subject))
		}
	}
	return list
}
