package e2e_test

import (
	"strings"
	"testing"

	"github.com/useby/useby/internal/cli/smoke"
	"github.com/useby/useby/internal/testkit/localaws"
	"github.com/useby/useby/shared/api"
)

func TestSmokeOnTheRig(t *testing.T) {
	onAWS(t, localaws.Faults{},
		scenario{"it passes, given only the API's address", func(s *scene) {
			var report smoke.Report
			s.decode([]byte(s.operator("smoke", "--api", s.runtime.URL()+"/", "--json")), &report)
			equal(s, "passed", report.Passed, true)
			row := s.outcomeRow(report.ID, "")
			equal(s, "outcome", row.Outcome, api.OutcomeReleased)
			equal(s, "cancels and escalations", row.CancelAttempts+row.Escalations, 0)
		}},
		scenario{"a caller who is refused is told what to do", func(s *scene) {
			unsigned := must(s.aws().URLAs("")).in(s)
			s.says(s.operatorFails("smoke", "--api", unsigned), "failed at: access\n", "execute-api:Invoke", "log           skipped")
		}},
		scenario{"a stack that is not there fails only the log", func(s *scene) {
			s.says(s.operatorFails("smoke", "--api", s.runtime.URL(), "--stack", "other"), "failed at: log\n", "other does not exist")
		}},
	)
}

func TestSmokeNamesALogThatGetsNothing(t *testing.T) {
	onAWS(t, localaws.Faults{DiscardRecords: true}, scenario{"every batch is discarded", func(s *scene) {
		out := s.operatorFails("smoke", "--api", s.runtime.URL(), "--timeout", "5s")
		s.says(out, "registration  passed", "release       passed", "did not reach the log", "useby replay")
		equal(s, "the log is named last", strings.HasSuffix(out, " log\n"), true)
	}})
}
