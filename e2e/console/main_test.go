//go:build browser

// Package console_test does each job of the web console in Chromium, against the real binary and
// real A2A agents. Run it with `make test-console`.
//
// Each test has a useby of its own (fixture_test.go) and a browser profile of its own
// (page_test.go). It fails on any script error, any breach of the content security policy and any
// request to another origin. To keep a picture of each page and dialog, and of each failure:
//
//	go test -tags browser ./e2e/console -shots /tmp/shots
package console_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/useby/useby/internal/testkit/testbed"
	"github.com/useby/useby/internal/testkit/tools"
)

var shots = flag.String("shots", "", "a `folder` to keep screenshots in")

// All tests share these.
var (
	binary  string
	browser context.Context
)

func TestMain(m *testing.M) {
	if err := run(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(m *testing.M) error {
	// Tests spend much of their time waiting for a page to update itself.
	if err := flag.Set("test.parallel", "6"); err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "useby-console-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if binary, err = testbed.Build(context.Background(), dir); err != nil {
		return err
	}
	stop, err := startChromium()
	if err != nil {
		return err
	}
	defer stop()
	if m.Run() != 0 {
		return errors.New("to see the pages that failed, add -shots FOLDER")
	}
	return nil
}

func startChromium() (func(), error) {
	path, err := tools.Find("bin/chromium")
	if err != nil {
		return nil, errors.New("no Chromium is installed: run `make test-console`")
	}
	// The defaults turn off background networking and sync, and the sandbox for root.
	allocator, stop := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.StartTimeout(waitTimeout),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	)...)
	browser, _ = chromedp.NewContext(allocator)
	if err := chromedp.Do(browser); err != nil {
		stop()
		return nil, fmt.Errorf("starting Chromium: %w", err)
	}
	return func() {
		// Killing Chromium would leave its helpers writing to the profile as it is removed.
		_ = chromedp.Cancel(browser)
		stop()
	}, nil
}
