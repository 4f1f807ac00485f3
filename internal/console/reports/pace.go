package reports

import (
	"context"
	"io"
	"time"

	"github.com/useby/useby/internal/analytics/logscan"
	"github.com/useby/useby/internal/core/wallclock"
)

const (
	// workSlice is how long a build reads before it rests for as long. It therefore takes half
	// of one core. That is more than the compactor takes, because a person is waiting.
	workSlice = 10 * time.Millisecond
	// maxRest keeps a suspended machine, whose time looks like work, from causing a long rest.
	maxRest = time.Second
)

// paced returns a source for one build that leaves the processor to useby serve. A bucket is
// left as it is: its reader enforces no deadlines, and mostly waits for the network.
func paced(source logscan.Source, clock wallclock.Clock) logscan.Source {
	if _, remote := source.(*logscan.Bucket); remote {
		return source
	}
	return &pacedSource{Source: source, clock: clock, rested: clock.Now()}
}

// pacedSource has one reader, so it needs no lock.
type pacedSource struct {
	logscan.Source
	clock  wallclock.Clock
	rested time.Time
}

func (*pacedSource) Readers() int { return 1 }

func (s *pacedSource) Open(ctx context.Context, key string) (io.ReadCloser, error) {
	file, err := s.Source.Open(ctx, key)
	if err != nil {
		return nil, err
	}
	return pacedFile{ReadCloser: file, ctx: ctx, source: s}, nil
}

func (s *pacedSource) rest(ctx context.Context) error {
	now := s.clock.Now()
	worked := now.Sub(s.rested)
	if worked < workSlice {
		return nil
	}
	err := s.clock.SleepUntil(ctx, now.Add(min(worked, maxRest)))
	s.rested = s.clock.Now()
	return err
}

// pacedFile rests between reads, because one merged file can take seconds to parse.
type pacedFile struct {
	io.ReadCloser
	ctx    context.Context
	source *pacedSource
}

func (f pacedFile) Read(p []byte) (int, error) {
	if err := f.source.rest(f.ctx); err != nil {
		return 0, err
	}
	return f.ReadCloser.Read(p)
}
