package generate_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function/stdlib"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/loam-iac/loam/internal/contract"
	"github.com/loam-iac/loam/internal/generate"
	"github.com/loam-iac/loam/internal/schema"
	"github.com/loam-iac/loam/provider"
)

func queueSchema() *schema.Block {
	text := func(computed bool) *schema.Attribute {
		return &schema.Attribute{Type: cty.String, Optional: true, Computed: computed}
	}
	rule := &schema.Block{Attributes: map[string]*schema.Attribute{
		"for": {Type: cty.String, Required: true}, "note": text(false), "token": {Type: cty.String, Optional: true, Sensitive: true},
	}}
	timer := &schema.NestedBlock{Block: rule, Nesting: schema.NestingList}
	return &schema.Block{
		Attributes: map[string]*schema.Attribute{
			"id": text(true), "name": text(true), "name_prefix": text(true), "size": text(true),
			"policy": text(false), "raw": text(false), "mode": text(false), "vpc": text(false),
			"arn":     {Type: cty.String, Computed: true},
			"enabled": {Type: cty.Bool, Optional: true},
			"delay":   {Type: cty.Number, Optional: true},
			"timers":  {Type: timer.Type(), Nested: timer, Optional: true},
		},
		Blocks: map[string]*schema.NestedBlock{"rule": {Block: rule, Nesting: schema.NestingSet}},
	}
}

// queues has the habits of the large cloud providers, which the probe provider lacks: conflicts,
// zero values that it reports but refuses, and JSON that it compares by meaning.
type queues struct{ crash error }

func (q queues) ValidateResource(_ context.Context, _ string, config cty.Value) (diags provider.Diagnostics) {
	if q.crash != nil {
		return provider.Diagnostics{{Summary: "crashed", Cause: q.crash}}
	}
	if !config.GetAttr("name").IsNull() && !config.GetAttr("name_prefix").IsNull() {
		diags = append(diags, &provider.Diagnostic{Summary: "name conflicts with name_prefix"})
	}
	if config.GetAttr("delay").RawEquals(cty.Zero) {
		diags = append(diags, &provider.Diagnostic{Summary: "delay must be positive"})
	}
	return diags
}

func (queues) PlanResource(_ context.Context, request provider.PlanRequest) (planned provider.Planned, _ provider.Diagnostics) {
	values := contract.ProposedNew(queueSchema(), request.Prior.Value, request.Config).AsValueMap()
	for name, fallback := range map[string]cty.Value{"enabled": cty.True, "delay": cty.Zero, "mode": cty.StringVal("standard")} {
		if values[name].IsNull() {
			values[name] = fallback
		}
	}
	if prior := request.Prior.Value; !prior.IsNull() && !values["policy"].IsNull() {
		before, _ := stdlib.JSONDecode(prior.GetAttr("policy"))
		if after, _ := stdlib.JSONDecode(values["policy"]); after.RawEquals(before) {
			values["policy"] = prior.GetAttr("policy")
		}
	}
	if !values["name"].IsKnown() {
		planned.Replace = []cty.Path{cty.GetAttrPath("name")}
	}
	planned.Value = cty.ObjectVal(values)
	return planned, nil
}

func queue(t *testing.T, attributes string) generate.Object {
	t.Helper()
	value, err := ctyjson.Unmarshal([]byte(attributes), queueSchema().Type())
	if err != nil {
		t.Fatal(err)
	}
	return generate.Object{Object: provider.Object{Value: value}, Type: "queue", Schema: queueSchema()}
}

func TestWritesOnlyWhatMatters(t *testing.T) {
	t.Parallel()
	object := queue(t, `{"id":"q1","arn":"arn:q1","name":"jobs","name_prefix":"jo","size":"12","mode":"standard","enabled":false,"delay":0,
		"vpc":"vpc-1","policy":"{ \"Source\": \"vpc-1\", \"Who\": \"${user}\" }","raw":"[ 1 ]",
		"timers":[{"for":"5m"}],"rule":[{"for":"a","note":""},{"for":"b","token":"swordfish"}]}`)
	found, err := generate.Minimise(t.Context(), queues{}, object)
	if err != nil || len(found.Errors)+len(found.Changes) > 0 {
		t.Fatalf("got %v, %v, %v", err, found.Errors, found.Changes)
	}
	file := generate.NewFile([]string{"queue_jobs_rule_token"})
	file.Add(generate.Resource{
		Type: "queue", Name: "jobs", Provider: "cloud.west", Schema: object.Schema, Arguments: found,
		Substitute: func(leaf generate.Leaf) string {
			if leaf.Value.RawEquals(cty.StringVal("vpc-1")) {
				return "vpc.main.id"
			}
			return ""
		},
	})
	const want = `variable "queue_jobs_rule_token_2" {
  type      = string
  sensitive = true
}

resource "queue" "jobs" {
  provider = cloud.west

  enabled = false
  name    = "jobs"
  policy = jsonencode({
    Source = vpc.main.id
    Who    = "$${user}"
  })
  raw  = "[ 1 ]"
  size = "12"
  timers = [
    {
      "for" = "5m"
    },
  ]
  vpc = vpc.main.id

  rule {
    for  = "a"
    note = ""
  }

  rule {
    for   = "b"
    token = var.queue_jobs_rule_token_2
  }
}
`
	if got := string(file.Bytes()); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
	if got := file.Secrets["queue_jobs_rule_token_2"]; !got.RawEquals(cty.StringVal("swordfish")) {
		t.Errorf("the secret is %#v", got)
	}
}

func TestNamesWhatWouldStillChange(t *testing.T) {
	t.Parallel()
	found, err := generate.Minimise(t.Context(), queues{}, queue(t, `{"enabled":true,"delay":0,"rule":[]}`))
	if err != nil || !slices.Equal(found.Changes, []string{"mode"}) {
		t.Errorf("got %v, %v", found.Changes, err)
	}
}

func TestStopsWhenTheProviderGivesNoAnswer(t *testing.T) {
	t.Parallel()
	crash := errors.New("the provider has ended")
	if _, err := generate.Minimise(t.Context(), queues{crash}, queue(t, `{"name":"jobs","rule":[]}`)); !errors.Is(err, crash) {
		t.Errorf("got %v", err)
	}
}
