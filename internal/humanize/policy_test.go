package humanize_test

import (
	"strings"
	"testing"
	"time"

	"github.com/useby/useby/internal/humanize"
	"github.com/useby/useby/shared/policy"
)

func TestEveryClockHasWords(t *testing.T) {
	rule := policy.Rule{Limit: policy.Duration(5 * time.Minute), Then: []policy.Step{{Action: policy.Cancel}}}
	for _, clock := range policy.Clocks() {
		if got := humanize.Rule(clock, rule, false); !strings.Contains(got, "5 minutes ") || strings.Contains(got, "%") {
			t.Errorf("%s: %q", clock, got)
		}
	}
}
