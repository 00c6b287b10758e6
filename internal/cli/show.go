package cli

import (
	"bytes"
	"context"
	"flag"
	"os"

	"github.com/loam-iac/loam"
	"github.com/loam-iac/loam/internal/render"
	"github.com/loam-iac/loam/internal/source"
)

func defineShow(a *app, flags *flag.FlagSet) action {
	a.variableFlags(flags)
	a.sensitiveFlag(flags)
	latest := flags.Bool("state", false, "Show the state, which is the default.")
	planFile := flags.String("plan", "", "Show the saved plan in this `file`.")
	asJSON := flags.Bool("json", false, "Write one JSON document, sensitive values included.")
	return func(ctx context.Context, operands []string) error {
		a.answerOnly = *asJSON
		if *planFile != "" {
			operands = append(operands, *planFile)
		}
		if len(operands) > 1 || *latest && len(operands) > 0 {
			return failure("Conflicting object types to show", "Give only one of -state, -plan and a file.")
		}
		if len(operands) == 1 {
			name := operands[0]
			content, err := os.ReadFile(a.path(name))
			if err != nil {
				return failure("Failed to read the given file as a state or plan file", "%s cannot be read: %v.", name, source.Cause(err))
			}
			if *planFile != "" || !looksLikeState(content) {
				return a.withWorkspace(ctx, func(w *loam.Workspace) error { return a.showPlan(ctx, w, name, content, *asJSON) })
			}
			a.options.StatePath = name
		}
		return a.withState(ctx, func(state *loam.State) error { return a.showState(ctx, state, *asJSON) })
	}
}

func looksLikeState(content []byte) bool {
	return bytes.HasPrefix(bytes.TrimLeft(content, "\ufeff \t\r\n"), []byte("{"))
}

func (a *app) showPlan(ctx context.Context, w *loam.Workspace, name string, content []byte, asJSON bool) error {
	plan, err := loadPlan(ctx, w, name, content)
	if err != nil {
		return err
	}
	if asJSON {
		return a.printDocument(plan.JSON())
	}
	a.view().Plan(plan)
	return nil
}

func (a *app) showState(ctx context.Context, state *loam.State, asJSON bool) error {
	if asJSON {
		return a.printDocument(state.JSON(ctx))
	}
	if state.Lineage == "" && len(state.Instances()) == 0 {
		a.view().Message("No state.")
		return nil
	}
	objects, err := state.Objects(ctx)
	if err != nil {
		return err
	}
	return render.State(a.stdout, objects, state.Outputs, a.textStyle())
}

func (a *app) printDocument(document []byte, err error) error {
	if err != nil {
		return err
	}
	_, err = a.stdout.Write(append(bytes.TrimRight(document, "\n"), '\n'))
	return err
}
