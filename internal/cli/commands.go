package cli

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
)

// command is one entry of the command table.
type command struct {
	// name is one word, or two for a member of a group such as "state list".
	name     string
	operands string // as the help shows them
	// least and most bound the number of operands.
	least, most int
	summary     string
	// define declares the flags, and returns what runs once they are parsed.
	define func(*app, *flag.FlagSet) action
}

type action func(ctx context.Context, operands []string) error

const unlimited = 1 << 30

func commands() []command {
	return []command{
		{"init", "", 0, 0, "Install the providers that the configuration needs", defineInit},
		{"validate", "", 0, 0, "Check the configuration without touching any object", defineValidate},
		{"plan", "", 0, 0, "Show what apply would change", definePlan},
		{"apply", "[PLAN]", 0, 1, "Create, update and delete objects to match the configuration", defineApply},
		{"destroy", "", 0, 0, "Delete every object in the state", defineDestroy},
		{"show", "[FILE]", 0, 1, "Show the state, a state file or a saved plan", defineShow},
		{"output", "[NAME]", 0, 1, "Show the outputs of the root module", defineOutput},
		{"state list", "[ADDRESS...]", 0, unlimited, "List the resource instances in the state", defineStateList},
		{"state pull", "", 0, 0, "Print the state as a state file", defineStatePull},
		{"state push", "FILE", 1, 1, "Replace the state by a state file, or by the input for -", defineStatePush},
		{"state restore", "RUN", 1, 1, "Bring back the state that an earlier run left", defineStateRestore},
		{"history show", "RUN", 1, 1, "Show what one run changed", defineHistoryShow},
		{"history diff", "RUN RUN", 2, 2, "Compare the states that two runs left", defineHistoryDiff},
		{"history prune", "", 0, 0, "Set how many runs the history keeps", defineHistoryPrune},
		{"history", "[ADDRESS]", 0, 1, "List the runs that changed the state, or one address", defineHistory},
		{"force-unlock", "LOCK_ID", 1, 1, "Break the lock that a dead run has left", defineForceUnlock},
		{"workspace delete", "NAME", 1, 1, "Delete a workspace's state and history", defineWorkspaceDelete},
		{"workspace list", "", 0, 0, "List the workspaces", defineWorkspaceList},
		{"workspace new", "NAME", 1, 1, "Create a workspace and select it", defineWorkspaceNew},
		{"workspace select", "NAME", 1, 1, "Select a workspace", defineWorkspaceSelect},
		{"workspace show", "", 0, 0, "Show the name of the selected workspace", defineWorkspaceShow},
		{"version", "", 0, 0, "Show the versions of Loam and of the selected providers", defineVersion},
	}
}

// dispatch finds the command that args name, and runs it.
func (a *app) dispatch(ctx context.Context, args []string) error {
	args, err := a.globalFlags(args)
	if err != nil {
		return err
	}
	if len(args) == 0 {
		_, _ = io.WriteString(a.stderr, overview())
		return exitCode(exitFailed)
	}
	for _, c := range commands() {
		if words := strings.Fields(c.name); len(args) >= len(words) && slices.Equal(args[:len(words)], words) {
			return a.runCommand(ctx, c, args[len(words):])
		}
	}
	if slices.ContainsFunc(args, isHelp) && (isHelp(args[0]) || isGroup(args[0])) {
		a.print(overview())
		return nil
	}
	name := args[0]
	if isGroup(name) && len(args) > 1 {
		name += " " + args[1]
	}
	return failure("Unsupported command", "Loam has no command %q. Run \"loam -help\" to see those that it has.", name)
}

func isHelp(arg string) bool { return slices.Contains([]string{"help", "-h", "-help", "--help"}, arg) }

func isGroup(word string) bool {
	return slices.ContainsFunc(commands(), func(c command) bool { return strings.HasPrefix(c.name, word+" ") })
}

// globalFlags takes in what comes before the command's name, and returns the rest.
func (a *app) globalFlags(args []string) ([]string, error) {
	for len(args) > 0 && strings.HasPrefix(args[0], "-") && !isHelp(args[0]) {
		switch name, value, _ := strings.Cut(strings.TrimLeft(args[0], "-"), "="); name {
		case "v", "version":
			return append([]string{"version"}, args[1:]...), nil
		case "chdir":
			if value == "" {
				return nil, failure("Invalid -chdir option", "Give the directory after an equals sign, as in -chdir=envs/prod.")
			}
			if info, err := os.Stat(value); err != nil || !info.IsDir() {
				return nil, failure("Invalid -chdir option", "There is no directory %q.", value)
			}
			a.dir, args = value, args[1:]
		default:
			return nil, failure("Unsupported flag", "Only -chdir, -help and -version may come before the command. Put -%s after it.", name)
		}
	}
	return args, nil
}

func (a *app) runCommand(ctx context.Context, c command, args []string) error {
	flags := flag.NewFlagSet(c.name, flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.BoolVar(&a.noColor, "no-color", false, "Print no colours.")
	act := c.define(a, flags)

	preset, err := a.presetArgs(c)
	if err != nil {
		return err
	}
	switch err := flags.Parse(append(preset, args...)); {
	case errors.Is(err, flag.ErrHelp):
		a.print(usage(c, flags))
		return nil
	case err != nil:
		return flagFailure(c, err)
	case flags.NArg() < c.least || flags.NArg() > c.most:
		return failure("Wrong number of command line arguments",
			"The usage is: %s. Flags come before other arguments, and -chdir=DIR before the command.", synopsis(c))
	}
	a.options.Command = commandLine(flags)
	return act(ctx, flags.Args())
}

// presetArgs is what TF_CLI_ARGS and TF_CLI_ARGS_command put before the user's own flags.
func (a *app) presetArgs(c command) ([]string, error) {
	var args []string
	for _, name := range []string{"TF_CLI_ARGS_" + strings.NewReplacer(" ", "_", "-", "_").Replace(c.name), "TF_CLI_ARGS"} {
		words, err := shellquote.Split(a.getenv(name))
		if err != nil {
			return nil, failure("Invalid "+name, "The variable cannot be split into arguments: %v.", err)
		}
		args = append(args, words...)
	}
	return args, nil
}

func flagFailure(c command, err error) error {
	if name, unknown := strings.CutPrefix(err.Error(), "flag provided but not defined: "); unknown {
		return failure("Unsupported flag", "\"loam %s\" does not support %s. Run \"loam %[1]s -help\" to see its flags.", c.name, name)
	}
	return failure("Failed to parse command-line flags", "%v. Run \"loam %s -help\" to see the flags.", err, c.name)
}

func synopsis(c command) string {
	return strings.TrimSpace("loam " + c.name + " [flags] " + c.operands)
}

func overview() string {
	text := "Usage: loam [-chdir=DIR] COMMAND [flags] [arguments]\n\nCommands:\n"
	for _, c := range commands() {
		text += fmt.Sprintf("  %-18s%s\n", c.name, c.summary)
	}
	return text + "\nRun \"loam COMMAND -help\" to see a command's flags.\n"
}

func usage(c command, flags *flag.FlagSet) string {
	text := fmt.Sprintf("Usage: %s\n\n%s.\n\nFlags:\n", synopsis(c), c.summary)
	flags.VisitAll(func(f *flag.Flag) {
		form := "-" + f.Name
		operand, help := flag.UnquoteUsage(f)
		if operand != "" {
			form += "=" + strings.ToUpper(operand)
		} else if f.DefValue == "true" {
			form += "=false"
		}
		text += fmt.Sprintf("  %-24s%s\n", form, help)
	})
	return text
}
