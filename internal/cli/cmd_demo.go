package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/useby/useby/internal/analytics/advice"
	"github.com/useby/useby/internal/analytics/logscan"
	"github.com/useby/useby/internal/analytics/report"
	"github.com/useby/useby/internal/analytics/stats"
	"github.com/useby/useby/internal/cli/demo"
	"github.com/useby/useby/internal/core/wallclock"
)

func demoCommand() *cobra.Command {
	var dir, listen string
	var console bool
	cmd := &cobra.Command{
		Use:     "demo",
		GroupID: groupRun,
		Short:   "Watch useby enforce deadlines on a sample agent",
		Args:    maxArgs(0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if console {
				return runConsoleDemo(cmd, dir, listen)
			}
			if cmd.Flags().Changed("listen") {
				return usageErrorf("--listen is the address of the console; add --console")
			}
			dir, err := demoFolder(dir)
			if err != nil {
				return err
			}
			if err := demo.Run(cmd.Context(), cmd.OutOrStdout(), dir); err != nil {
				return err
			}
			// The demo writes the report itself, because `make demo` does not install useby.
			page, err := demoPage(cmd.Context(), dir)
			if err != nil {
				return err
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "\n`useby report` turns those rows into an HTML report. Open the demo's report in a browser:\n\n  %s\n\n"+
				"To explore live tasks in the web console, run `useby demo --console` or `make demo CONSOLE=1`.\n", page)
			return err
		},
	}
	cmd.Flags().StringVar(&dir, "data", "", "a new or empty `folder` for tasks and logs (default a temporary one)")
	cmd.Flags().BoolVar(&console, "console", false, "keep running until Ctrl-C, with live tasks in the web console")
	cmd.Flags().StringVar(&listen, "listen", "127.0.0.1:0", "the loopback `host:port` of the console; port 0 picks a free port")
	return cmd
}

func runConsoleDemo(cmd *cobra.Command, given, listen string) error {
	dir, err := demoFolder(given)
	if err != nil {
		return err
	}
	if given == "" {
		// Nobody is told where this folder is, and its logs grow for as long as the demo runs.
		defer os.RemoveAll(dir)
	}
	return demo.Console{Dir: dir, Listen: listen, Clock: wallclock.System{}}.Run(cmd.Context(), cmd.OutOrStdout())
}

// demoFolder rejects a folder that is not empty. The demo would look for that folder's
// tasks at the sample agent, and close them as lost.
func demoFolder(dir string) (string, error) {
	if dir == "" {
		return os.MkdirTemp("", "useby-demo-")
	}
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("reading the data folder: %w", err)
	}
	if len(entries) > 0 {
		return "", usageErrorf("%s is not empty; give the demo a new folder, or leave --data out", dir)
	}
	return dir, nil
}

// demoPage writes the report into the data folder, and returns its address.
func demoPage(ctx context.Context, dir string) (*url.URL, error) {
	path, err := filepath.Abs(filepath.Join(dir, "report.html"))
	if err != nil {
		return nil, err
	}
	t, err := stats.Read(ctx, logscan.Folder(dir), stats.Selection{}, func(int, int) {})
	if err != nil {
		return nil, err
	}
	// A Windows path starts with a drive letter, but a URL's path needs a leading slash.
	address := &url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}
	return address, writePage(path, report.New(t, advice.DefaultKeep))
}
