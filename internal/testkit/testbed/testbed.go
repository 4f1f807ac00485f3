// Package testbed starts a whole useby on either runtime behind one interface, for
// the end-to-end tests and the benchmarks.
package testbed

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/useby/useby/internal/core/eventlog"
)

// Options says what to run.
type Options struct {
	// Config is the text of useby.yaml.
	Config string
	// Secrets holds the secrets that it names.
	Secrets map[string]string
	// Dir is an empty folder for the runtime's files.
	Dir string
	// Log gets what useby prints.
	Log io.Writer
	// FullBatchWindows and Concurrency are passed on to localaws.Options.
	FullBatchWindows bool
	Concurrency      int64
}

func (o Options) writeConfig(text string) (path string, err error) {
	path = filepath.Join(o.Dir, "useby.yaml")
	return path, os.WriteFile(path, []byte(text), 0o600)
}

// Runtime is a running useby.
type Runtime interface {
	// URL returns the API's address. Crash and Deploy may change it.
	URL() string
	// Crash kills every process of useby with SIGKILL, and lets it start again.
	Crash(ctx context.Context) error
	// Deploy replaces the configuration, and keeps the data.
	Deploy(ctx context.Context, config string) error
	// Files returns the content of each file of one log.
	Files(ctx context.Context, log string) ([][]byte, error)
	// DeniedCalls lists the AWS calls that useby had no permission for. A test must fail unless it
	// returns nil.
	DeniedCalls() error
	Close()
}

// Rows returns every row of a log, duplicates included.
func Rows[Row eventlog.Outcome | eventlog.Event](ctx context.Context, r Runtime, log string) ([]Row, error) {
	files, err := r.Files(ctx, log)
	var rows []Row
	for _, file := range files {
		more, err := eventlog.ReadRows[Row](bytes.NewReader(file))
		if err != nil {
			return nil, fmt.Errorf("a file of the %s log: %w", log, err)
		}
		rows = append(rows, more...)
	}
	return rows, err
}
