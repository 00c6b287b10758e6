// Policy applies the configuration in a folder, unless that would delete something.
//
//	go run ./examples/policy FOLDER
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"

	"github.com/loam-iac/loam"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: policy FOLDER")
	}
	if err := run(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func run(dir string) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	workspace, err := loam.Open(dir, loam.Options{Env: os.Environ(), Events: show})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, workspace.Close()) }()
	if err := workspace.Init(ctx, loam.InitOptions{}); err != nil {
		return err
	}
	result, err := workspace.Run(ctx, loam.PlanOptions{}, refuseDeletes)
	if err == nil {
		fmt.Printf("%d added, %d changed\n", result.Added, result.Changed)
	}
	return err
}

func refuseDeletes(plan *loam.Plan) error {
	var refusals []error
	for _, change := range plan.Changes {
		if change.Action == loam.Delete || change.Action.IsReplace() {
			refusals = append(refusals, fmt.Errorf("refused: %s would be deleted", change.Address))
		}
	}
	return errors.Join(refusals...)
}

func show(event loam.Event) {
	switch event := event.(type) {
	case loam.Progress:
		fmt.Printf("%s: %s %s\n", event.Address, event.Operation, event.Stage)
	case loam.Warning:
		fmt.Println("warning:", event.Summary)
	}
}
