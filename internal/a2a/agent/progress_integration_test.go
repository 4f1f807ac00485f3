//go:build !quick

package agent

import (
	"fmt"
	"testing"
	"time"

	"github.com/useby/useby/internal/config"
	"github.com/useby/useby/internal/core/taskview"
	"github.com/useby/useby/shared/api"
	"github.com/useby/useby/shared/policy"
)

func TestASilentAnswerRestartsTheWaitOnTheJavaScriptSDK(t *testing.T) {
	js := startJS(t)
	for _, version := range versions {
		for _, binding := range []config.Binding{config.JSONRPC, config.REST} {
			t.Run(version+" "+string(binding), func(t *testing.T) {
				a := jsAgent(js, version, binding)
				job := a.start(t, "comply")
				controlJS(t, a.url, "end?state=input-required&id="+job.id)
				w := registerUnder(t, config.Agent{URL: a.url}, api.Registration{TaskID: job.id}, cancelAfterHour(policy.InputRequired))
				w.untilAge(time.Hour)
				asked := *w.LastObserved.Digests

				controlJS(t, a.url, "answer?id="+job.id)
				w.untilAge(2 * time.Hour)
				wantAtAgent(t, job, api.StateInputRequired, 0)
				if changed := w.LastObserved.Digests.Diff(asked).String(); changed != "history" || w.Counts.CancelAttempts != 0 {
					t.Fatalf("the answer changed %q, and the task is %+v", changed, taskview.Of(w.Record))
				}
				w.wantExpiry(2 * time.Hour)
			})
		}
	}
}

func TestMetadataIsProgressOnTheJavaScriptSDK(t *testing.T) {
	a := jsAgent(startJS(t), config.Version10, config.JSONRPC)
	job := a.start(t, "comply")
	controlJS(t, a.url, "report?percent=0&id="+job.id)
	w := registerUnder(t, config.Agent{URL: a.url}, api.Registration{TaskID: job.id}, cancelAfterHour(policy.Idle))
	for n := 1; n <= 4; n++ {
		w.untilAge(time.Duration(n) * 50 * time.Minute)
		before := *w.LastObserved.Digests
		controlJS(t, a.url, fmt.Sprintf("report?percent=%d&id=%s", 20*n, job.id))
		if w.untilAge(w.Due.Sub(w.CreatedAt).Std()); !w.Open() || w.LastObserved.Digests.Diff(before).String() != "metadata" {
			t.Fatalf("after report %d the task is %+v, with %+v", n, taskview.Of(w.Record), w.LastObserved)
		}
	}
	w.wantExpiry(260 * time.Minute)
}
