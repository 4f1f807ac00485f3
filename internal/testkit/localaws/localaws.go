// Package localaws emulates useby's AWS deployment on one machine. It synthesises the real
// stack, creates its table, queues and buckets in moto, runs the real functions under the
// Runtime Interface Emulator, and emulates the triggers that the template declares. So a
// mistake in the stack fails a test, without an AWS account.
package localaws

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"golang.org/x/sync/errgroup"

	"github.com/useby/useby/internal/testkit/localaws/gateway"
	"github.com/useby/useby/internal/testkit/localaws/lambda"
	"github.com/useby/useby/internal/testkit/localaws/meter"
	"github.com/useby/useby/internal/testkit/localaws/moto"
)

// Caller is the IAM identity that every request to a stack's URL counts as signed by.
const Caller = "arn:aws:iam::" + moto.Account + ":user/local"

// Options says what to run.
type Options struct {
	// Config is the path of useby.yaml.
	Config string
	// Tick, if set, replaces the rate of the template's schedules.
	Tick time.Duration
	// Visibility, if set, replaces the queue's visibility timeout for a message that its function
	// failed on. It is rounded up to seconds.
	Visibility time.Duration
	// FullBatchWindows makes stream mappings wait for their whole batch window, which is otherwise
	// shortened. Rows then arrive as late, and in as few files, as on AWS.
	FullBatchWindows bool
	// Concurrency, if set, is the account's limit on concurrent executions. Beyond it the API
	// answers with an error, and the other triggers retry.
	Concurrency int64
	// Secrets is what Secrets Manager holds, by name.
	Secrets map[string]string
	// Log, if set, gets what the functions print and why any invocation failed.
	// Nothing is written to it after Close.
	Log io.Writer
}

// Stack is a running deployment. Its methods are safe for concurrent use.
type Stack struct {
	// URL is the API's address.
	URL string
	// Bucket and Table are the names of the log's bucket and of the table.
	Bucket, Table string

	options Options
	log     *log.Logger
	// dir holds the binaries, and a folder for each synthesis.
	dir      string
	moto     *moto.Server
	gateway  *gateway.Gateway
	endpoint string
	traffic  traffic
	account  lambda.Account
	meter    meter.Meter
	inbox    inbox
	faults   atomic.Pointer[Faults]
	// expired holds the ids of the items that Expire deleted.
	expired sync.Map

	// ctx is cancelled by Close, which then waits for background.
	ctx        context.Context
	cancel     context.CancelFunc
	background sync.WaitGroup

	// deployMu is held throughout a deployment, and guards the three fields below.
	deployMu  sync.Mutex
	resources map[string]attributes
	// cursors holds each stream mapping's shard iterator, by its logical id.
	cursors      map[string]*string
	stopTriggers func()

	mu        sync.Mutex
	functions map[string]*function
	// assemblies holds each synthesis so far, by the text of its configuration.
	assemblies map[string]*assembly
	// outputs holds the stack's outputs, by name.
	outputs map[string]string
	// scheduled holds the function that each schedule invokes, by its rule's ARN.
	scheduled map[string]*function
	// denied holds each distinct call that a role did not allow, by its error's text.
	denied map[string]error
}

// Start deploys useby, and returns once it accepts requests. The context applies only to the
// start. The working directory must be inside the checkout.
func Start(ctx context.Context, options Options) (*Stack, error) {
	if _, err := lambda.Emulator(); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "useby-localaws-")
	if err != nil {
		return nil, err
	}
	s := &Stack{
		options:      options,
		log:          log.New(cmp.Or(options.Log, io.Discard), "", 0),
		dir:          dir,
		resources:    map[string]attributes{},
		cursors:      map[string]*string{},
		stopTriggers: func() {},
		functions:    map[string]*function{},
		assemblies:   map[string]*assembly{},
		scheduled:    map[string]*function{},
		denied:       map[string]error{},
	}
	s.ctx, s.cancel = context.WithCancel(context.WithoutCancel(ctx))
	s.account.Limit = options.Concurrency
	s.SetFaults(Faults{})
	if err := s.start(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Stack) start(ctx context.Context) (err error) {
	var synthesised *assembly
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		synthesised, err = s.synthesiseOnce(groupCtx, s.options.Config)
		return err
	})
	group.Go(func() error { return buildFunctions(groupCtx, s.binaries()) })
	group.Go(func() (err error) {
		if s.moto, err = moto.Start(groupCtx); err != nil {
			return err
		}
		return s.createSecrets(groupCtx)
	})
	if err := group.Wait(); err != nil {
		return err
	}

	s.gateway = gateway.New(s.log)
	if s.URL, err = s.URLAs(Caller); err != nil {
		return err
	}
	if s.endpoint, err = s.serve(s.clientEndpoint()); err != nil {
		return err
	}
	d := &deployer{Stack: s, assembly: synthesised}
	if err := d.deploy(ctx); err != nil {
		return err
	}
	s.Bucket, s.Table, err = d.stores()
	return err
}

// URLAs returns another address for the API, where every request counts as signed by
// the IAM identity with this ARN, or as unsigned if that is empty.
func (s *Stack) URLAs(arn string) (string, error) { return s.serve(gateway.SignedBy(arn, s.gateway)) }

// serve serves on a free loopback port until Close, and returns the URL.
func (s *Stack) serve(handler http.Handler) (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	server := &http.Server{Handler: handler, ErrorLog: s.log}
	s.background.Go(func() {
		context.AfterFunc(s.ctx, func() { server.Close() })
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			s.log.Printf("serving on %s: %v", listener.Addr(), err)
		}
	})
	return "http://" + listener.Addr().String(), nil
}

// AWS returns the SDK's configuration for the emulated services. What is written or sent
// through it reaches the functions, as it would on AWS.
func (s *Stack) AWS() aws.Config {
	cfg := s.moto.Config()
	cfg.BaseEndpoint = aws.String(s.endpoint)
	return cfg
}

// Deploy does what `cdk deploy` would with another configuration. The data and the URL stay,
// running invocations finish on the old version, and the schedule fires at once. A
// configuration that does not synthesise changes nothing.
func (s *Stack) Deploy(ctx context.Context, config string) error {
	synthesised, err := s.synthesiseOnce(ctx, config)
	if err != nil {
		return err
	}
	return (&deployer{Stack: s, assembly: synthesised}).deploy(ctx)
}

// Close stops everything, and throws the data away.
func (s *Stack) Close() {
	s.cancel()
	// With the lock held, a deployment has either finished or will see that the stack is closed.
	s.deployMu.Lock()
	defer s.deployMu.Unlock()
	s.eachFunction((*lambda.Function).Close)
	s.stopTriggers()
	s.background.Wait()
	if s.moto != nil {
		s.moto.Close()
	}
	if err := os.RemoveAll(s.dir); err != nil {
		s.log.Print(err)
	}
	s.log.SetOutput(io.Discard)
}

// logError logs a failure, unless it was caused by shutting down.
func (s *Stack) logError(ctx context.Context, doing string, err error) {
	if ctx.Err() == nil {
		s.log.Printf("localaws: %s: %v", doing, err)
	}
}
