// Package cli is the useby command.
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
	return run(ctx, systemConsole(), os.Args[1:])
}

func run(ctx context.Context, c *console, args []string) int {
	root := rootCommand(c)
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	if err := errors.Join(err, c.out.failed); err != nil {
		return c.fail(ctx, cmd, err)
	}
	return 0
}

func rootCommand(c *console) *cobra.Command {
	root := &cobra.Command{
		Use:           "useby",
		Short:         "Give every A2A task a use-by time, and enforce it",
		Version:       version(),
		Args:          unknownCommand,
		RunE:          func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetIn(c.in)
	root.SetOut(c.out.to)
	root.SetErr(c.err.to)
	root.SetFlagErrorFunc(explainFlag)
	root.AddGroup(
		&cobra.Group{ID: groupRun, Title: "Running useby:"},
		&cobra.Group{ID: groupTasks, Title: "Tasks:"},
		&cobra.Group{ID: groupAgents, Title: "Agents and policies:"},
		&cobra.Group{ID: groupOutcomes, Title: "Reports and analysis:"},
	)
	root.AddCommand(
		demoCommand(), initCommand(c), serveCommand(), checkCommand(c), smokeCommand(c), replayCommand(c),
		registerCommand(c), listCommand(c), showCommand(c),
		renewCommand(c), cancelCommand(c), releaseCommand(c), reapplyCommand(c),
		agentsCommand(c), policiesCommand(c), cardCommand(c), pauseCommand(c), resumeCommand(c), adoptCommand(c), probeCommand(c),
		reportCommand(c), adviseCommand(c), queryCommand(c),
	)
	return root
}
