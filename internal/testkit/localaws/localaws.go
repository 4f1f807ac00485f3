// Package localaws runs useby's AWS path on one machine. It synthesises the real stack,
// creates its table, queues and buckets in moto, runs the real functions under the
// Runtime Interface Emulator, and stands in for the triggers that the template
// declares. So a mistake in the stack fails a test, without an AWS account.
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

// Caller is who is said to have signed every request to [Rig.URL].
const Caller = "arn:aws:iam::" + moto.Account + ":user/local"

// Options says what to run.
type Options struct {
	// Config is the path of useby.yaml.
	Config string
	// Tick, if set, replaces the rate of the template's schedules.
	Tick time.Duration
	// Visibility, if set, is how soon a message that its function failed on comes
	// back, in place of the queue's visibility timeout. It is rounded up to seconds.
	Visibility time.Duration
	// WholeWindows has a stream's mapping wait out its batch window, which is otherwise
	// cut short. Rows then come as late, and in as few files, as they would on AWS.
	WholeWindows bool
	// Secrets is what Secrets Manager holds, by name.
	Secrets map[string]string
	// Log, if set, gets what the functions print and why any invocation failed.
	// Nothing is written to it after Close.
	Log io.Writer
}

// Stack is a running deployment. Its methods are safe for concurrent use.
type Stack struct {
	// URL is the API's.
	URL string
	// Bucket and Table are the names of the log's bucket and of the table.
	Bucket, Table string

	options Options
	log     *log.Logger
	// dir holds the binaries, and a folder for each deployment.
	dir      string
	moto     *moto.Server
	gateway  *gateway.Gateway
	endpoint string
	traffic  traffic
	meter    meter.Meter
	faults   atomic.Pointer[Faults]
	// expired holds the ids of the items that Expire deleted.
	expired sync.Map

	// life ends on Close, which then waits for work.
	life context.Context
	end  context.CancelFunc
	work sync.WaitGroup

	// deploying is held throughout a deployment, and guards what outlasts one.
	deploying sync.Mutex
	resources map[string]attributes
	// cursors holds each stream mapping's shard iterator, by its logical id.
	cursors      map[string]*string
	stopTriggers func()

	mu        sync.Mutex
	functions map[string]*function
	// outputs holds the stack's outputs, by name.
	outputs map[string]string
	// scheduled holds the function that each schedule invokes, by its rule's ARN.
	scheduled map[string]*function
	// refused holds each distinct refusal, by its text.
	refused map[string]error
}

// Start deploys useby, and returns once it takes requests. The context bounds only
// the start. The working directory must be inside the checkout.
func Start(ctx context.Context, options Options) (*Stack, error) {
	if _, err := lambda.Emulator(); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "useby-rig-")
	if err != nil {
		return nil, err
	}
	r := &Stack{
		options:      options,
		log:          log.New(cmp.Or(options.Log, io.Discard), "", 0),
		dir:          dir,
		resources:    map[string]attributes{},
		cursors:      map[string]*string{},
		stopTriggers: func() {},
		functions:    map[string]*function{},
		scheduled:    map[string]*function{},
		refused:      map[string]error{},
	}
	r.life, r.end = context.WithCancel(context.WithoutCancel(ctx))
	r.SetFaults(Faults{})
	if err := r.start(ctx); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func (r *Stack) start(ctx context.Context) (err error) {
	var synthesised *assembly
	slow, slowCtx := errgroup.WithContext(ctx)
	slow.Go(func() (err error) {
		synthesised, err = synthesise(slowCtx, r.dir, r.options.Config)
		return err
	})
	slow.Go(func() error { return buildFunctions(slowCtx, r.binaries()) })
	slow.Go(func() (err error) {
		if r.moto, err = moto.Start(slowCtx); err != nil {
			return err
		}
		return r.createSecrets(slowCtx)
	})
	if err := slow.Wait(); err != nil {
		return err
	}

	r.gateway = gateway.New(r.log)
	if r.URL, err = r.URLAs(Caller); err != nil {
		return err
	}
	if r.endpoint, err = r.serve(r.operatorEndpoint()); err != nil {
		return err
	}
	d := &deployer{Stack: r, assembly: synthesised}
	if err := d.deploy(ctx); err != nil {
		return err
	}
	r.Bucket, r.Table, err = d.stores()
	return err
}

// URLAs returns another address for the API, where every request counts as signed by
// the IAM identity with this ARN, or as unsigned if that is empty.
func (r *Stack) URLAs(arn string) (string, error) { return r.serve(gateway.SignedBy(arn, r.gateway)) }

// serve serves on a free loopback port until Close, and returns the URL.
func (r *Stack) serve(handler http.Handler) (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	server := &http.Server{Handler: handler, ErrorLog: r.log}
	r.work.Go(func() {
		context.AfterFunc(r.life, func() { server.Close() })
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			r.log.Printf("serving on %s: %v", listener.Addr(), err)
		}
	})
	return "http://" + listener.Addr().String(), nil
}

// AWS returns the SDK's configuration for the rig's services. What is written or
// sent through it reaches the functions, as it would on AWS.
func (r *Stack) AWS() aws.Config {
	cloud := r.moto.Config()
	cloud.BaseEndpoint = aws.String(r.endpoint)
	return cloud
}

// Deploy does what `cdk deploy` would with another configuration. The data and the
// URL stay, invocations under way finish as they began, and the schedule ticks at
// once. A configuration that does not synthesise changes nothing.
func (r *Stack) Deploy(ctx context.Context, config string) error {
	synthesised, err := synthesise(ctx, r.dir, config)
	if err != nil {
		return err
	}
	return (&deployer{Stack: r, assembly: synthesised}).deploy(ctx)
}

// Close stops everything, and throws the data away.
func (r *Stack) Close() {
	r.end()
	// A deployment either sees that the rig has ended, or has made all that it will.
	r.deploying.Lock()
	defer r.deploying.Unlock()
	r.eachFunction((*lambda.Function).Close)
	r.stopTriggers()
	r.work.Wait()
	if r.moto != nil {
		r.moto.Close()
	}
	if err := os.RemoveAll(r.dir); err != nil {
		r.log.Print(err)
	}
	r.log.SetOutput(io.Discard)
}

// report logs a failure, unless it came of being stopped.
func (r *Stack) report(ctx context.Context, doing string, err error) {
	if ctx.Err() == nil {
		r.log.Printf("rig: %s: %v", doing, err)
	}
}
