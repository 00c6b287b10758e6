// Reconciler keeps PostgreSQL's roles in line with the names in roles.txt, and
// repairs drift, until it is interrupted. PGHOST, PGPORT, PGUSER, PGPASSWORD and
// PGSSLMODE name the server. The state is in roles.tfstate.
package main

import (
	"context"
	"embed"
	"errors"
	"flag"
	"log"
	"os"
	"os/signal"
	"strings"
	"time"

	"github.com/loam-iac/loam"
	"github.com/loam-iac/loam/backend/local"
	"github.com/loam-iac/loam/provider"
)

//go:embed main.tf
var configuration embed.FS

func main() {
	every := flag.Duration("every", time.Minute, "the pause between rounds")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	for ctx.Err() == nil {
		if err := reconcile(ctx); err != nil {
			log.Print(err) // The next round tries again.
		}
		select {
		case <-ctx.Done():
		case <-time.After(*every):
		}
	}
}

func reconcile(ctx context.Context) (err error) {
	list, err := os.ReadFile("roles.txt")
	if err != nil {
		return err
	}
	workspace, err := loam.OpenFS(configuration, loam.Options{
		Env:       os.Environ(),
		Variables: []loam.Input{loam.Var("roles", strings.Fields(string(list)))},
		Backend:   local.New(local.Options{Path: "roles.tfstate"}),
		Providers: map[string]loam.ProviderFactory{"cyrilgdn/postgresql": postgresql},
		Events:    logChange,
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, workspace.Close()) }()
	plan, err := workspace.Plan(ctx, loam.PlanOptions{})
	if err == nil && plan.HasChanges() {
		_, err = workspace.Apply(ctx, plan, loam.ApplyOptions{})
	}
	return err
}

func postgresql(ctx context.Context, options provider.Options) (*provider.Client, error) {
	return provider.Open(ctx, "cyrilgdn/postgresql", "1.26.0", options)
}

func logChange(event loam.Event) {
	if step, ok := event.(loam.Progress); ok && step.Stage == loam.Finished && step.Operation != loam.Refreshing {
		log.Println(step.Operation, step.Address)
	}
}
