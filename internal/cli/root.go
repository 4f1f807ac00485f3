// Package cli implements the useby command.
//
// Each subcommand is in cmd_NAME.go. To add one, write a function that returns its
// cobra.Command, add it to rootCommand below, and list it in docs/reference/cli.md.
// cmd_policies.go is a short example.
//
// The other files are shared by several commands: remote.go connects to the API,
// find.go and filter.go select tasks, change.go applies a change to them, logs.go reads
// the logs, flags.go has the flag types, and the print files format the output. The
// subpackages hold the logic of the larger commands.
package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

// The groups in which the help lists commands.
const (
	groupRun      = "run"
	groupTasks    = "tasks"
	groupAgents   = "agents"
	groupOutcomes = "outcomes"
)

// Main runs the command that the process's arguments name, and returns its exit
// status. SIGINT or SIGTERM cancels the command's context; a second ends the process.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)
	return run(ctx, systemStdio(), os.Args[1:])
}

func run(ctx context.Context, std *stdio, args []string) int {
	root := rootCommand(std)
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	if err := errors.Join(err, std.out.writeErr); err != nil {
		return std.printError(ctx, cmd, err)
	}
	return 0
}

func rootCommand(std *stdio) *cobra.Command {
	root := &cobra.Command{
		Use:           "useby",
		Short:         "Give every A2A task a use-by time, and enforce it",
		Version:       version(),
		Args:          unknownCommand,
		RunE:          func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetIn(std.in)
	root.SetOut(std.out.to)
	root.SetErr(std.err.to)
	root.SetFlagErrorFunc(explainFlagError)
	root.AddGroup(
		&cobra.Group{ID: groupRun, Title: "Running useby:"},
		&cobra.Group{ID: groupTasks, Title: "Tasks:"},
		&cobra.Group{ID: groupAgents, Title: "Agents and policies:"},
		&cobra.Group{ID: groupOutcomes, Title: "Reports and analysis:"},
	)
	root.AddCommand(
		demoCommand(), initCommand(std), serveCommand(), proxyCommand(std), checkCommand(std), smokeCommand(std), replayCommand(std),
		registerCommand(std), listCommand(std), showCommand(std), consoleCommand(std),
		renewCommand(std), cancelCommand(std), releaseCommand(std), reapplyCommand(std),
		agentsCommand(std), policiesCommand(std), cardCommand(std), pauseCommand(std), resumeCommand(std), adoptCommand(std), probeCommand(std),
		reportCommand(std), adviseCommand(std), queryCommand(std),
	)
	return root
}
