package cli

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/useby/useby/internal/console"
	"github.com/useby/useby/internal/console/reports"
	"github.com/useby/useby/internal/core/wallclock"
	"github.com/useby/useby/internal/input/loopback"
	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/client"
)

const (
	// consoleAddress is fixed, so that a link in a message can lead to each reader's own console.
	consoleAddress = "127.0.0.1:8088"
	// consoleReadsPerSecond keeps one open page to about a hundred DynamoDB read units a second.
	consoleReadsPerSecond = 200
	consoleStartTimeout   = 10 * time.Second
	consoleStopTimeout    = 5 * time.Second
)

func consoleCommand(std *stdio) *cobra.Command {
	r := &remote{stdio: std}
	var listen, from string
	cmd := &cobra.Command{
		Use:     "console",
		GroupID: groupTasks,
		Short:   "Serve the web console on this machine, with your own credentials",
		Long: `Serve the web console on this machine, for a stack on AWS or a useby serve. It
calls the API with your credentials, so only one browser may use it: the first to
open the address that this command prints.`,
		Example: "  useby console --api https://a1b2c3.execute-api.eu-west-2.amazonaws.com --from s3://BUCKET",
		Args:    maxArgs(0),
	}
	cmd.Flags().StringVar(&listen, "listen", consoleAddress, "a loopback `host:port`; port 0 picks a free port")
	textFlag(cmd, &from, "from", "SRC", "the logs, for the report: s3://BUCKET with the stack's LogBucket, or a data folder", cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs))
	return r.bindConnection(cmd, func(ctx context.Context, _ []string) error {
		if _, _, err := net.SplitHostPort(listen); err != nil || !loopback.Is(listen) {
			return usageErrorf("--listen must be a loopback address and a port, such as %s, because the console acts with your credentials", consoleAddress)
		}
		options := console.Options{
			Connect:   func(*http.Request, string) (*client.Client, error) { return r.api, nil },
			LaunchKey: rand.Text(), API: r.apiAddress(), ReadsPerSecond: consoleReadsPerSecond, Clock: wallclock.System{},
		}
		if from != "" {
			logs, err := openLogs(ctx, from, r.options.Region)
			if err != nil {
				return err
			}
			options.Reports = reports.New(ctx, logs, wallclock.System{})
		}
		if err := r.checkAPI(ctx); err != nil {
			return err
		}
		return r.serveConsole(ctx, listen, options)
	})
}

// checkAPI finds a wrong address or credential while the user is still at the terminal. An
// outage is only a warning, because the console recovers from one by itself.
func (r *remote) checkAPI(ctx context.Context) error {
	limited, stop := context.WithTimeout(ctx, consoleStartTimeout)
	defer stop()
	_, err := r.api.Policies(limited)
	if errors.Is(err, api.ErrUnavailable) || errors.Is(err, context.DeadlineExceeded) {
		r.err.printLine(yellow, "useby cannot be reached, and the console will keep trying: %v", err)
		return nil
	}
	if problem, ok := errors.AsType[*api.Problem](err); ok && problem.Status == http.StatusUnauthorized {
		return fmt.Errorf("%w; useby console takes its token from USEBY_TOKEN", err)
	}
	return err
}

func (r *remote) serveConsole(ctx context.Context, listen string, options console.Options) error {
	listener, err := net.Listen("tcp", listen)
	if err != nil {
		return fmt.Errorf("%w; if that is an earlier useby console, stop it, or else choose another port with --listen", err)
	}
	mux := http.NewServeMux()
	mux.Handle(console.Path, console.New(options))
	mux.Handle("GET /{$}", http.RedirectHandler(console.Path, http.StatusFound))
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()

	// The key is in the fragment, which a browser sends to no server.
	address := "http://" + listener.Addr().String()
	r.out.printLine(plain, "listening on %s", address)
	r.out.printLine(plain, "Open this address. It works once, so keep it to yourself: %s%s#key=%s", address, console.Path, options.LaunchKey)
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	ctx, stop := context.WithTimeout(context.WithoutCancel(ctx), consoleStopTimeout)
	defer stop()
	_ = server.Shutdown(ctx) // A change that is cut short is reported in the browser.
	return server.Close()
}
