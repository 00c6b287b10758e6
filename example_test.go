package loam_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/zclconf/go-cty/cty"

	"github.com/loam-iac/loam"
)

// This plans a configuration, and applies it unless that would delete something.
func Example() {
	scratch, err := os.MkdirTemp("", "loam")
	if err != nil {
		log.Panic(err)
	}
	defer func() { _ = os.RemoveAll(scratch) }()

	workspace, err := loam.Open("examples/hello", loam.Options{
		StatePath: filepath.Join(scratch, "terraform.tfstate"),
		Variables: []loam.Input{loam.Var("names", cty.SetVal([]cty.Value{cty.StringVal("Go")}))},
	})
	if err != nil {
		log.Panic(err)
	}
	defer func() { _ = workspace.Close() }()

	result, err := workspace.Run(context.Background(), loam.PlanOptions{}, func(plan *loam.Plan) error {
		for _, change := range plan.Changes {
			fmt.Println(change.Action, change.Address)
			if change.Action == loam.Delete || change.Action.IsReplace() {
				return errors.New("the plan deletes " + change.Address)
			}
		}
		return nil
	})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(result.Outputs["greetings"].Value.AsValueSlice()[0].AsString())
	// Output:
	// create terraform_data.greeting["Go"]
	// Hello, Go!
}
