package useby

import (
	"time"

	"github.com/aws/jsii-runtime-go"

	"github.com/useby/useby/internal/aws/deployment"
	"github.com/useby/useby/internal/core/compact"
	"github.com/useby/useby/internal/core/eventlog"
)

// addCompactor adds the function that merges the log's files, and its schedule.
func (u *Useby) addCompactor() {
	f := u.addFunction("Compactor", functionSpec{
		name:        compactor,
		description: "useby: merges the small files of the log",
		// A run ends before the next begins, so the compactor takes one unit of concurrency.
		timeout: compact.Interval - 5*time.Minute,
		// For the CPU: at 1,000 tasks a second, a day's rows are about 200 GB of text.
		memoryMB:    1024,
		environment: map[string]*string{deployment.EnvLogBucket: u.LogBucket.BucketName()},
	})
	u.CompactorRole = f.Role()
	// This also makes S3 answer 404 for a missing file, and not 403.
	f.allow(u.LogBucket.BucketArn(), "s3:ListBucket")
	f.allow(u.LogBucket.ArnForObjects(jsii.String(compact.ProgressFile)), "s3:GetObject", "s3:PutObject")
	for _, log := range []string{eventlog.Events, eventlog.Outcomes} {
		// Without DeleteObjectVersion, every deletion can be undone.
		f.allow(u.LogBucket.ArnForObjects(jsii.String(log+"/*")), "s3:GetObject", "s3:DeleteObject")
		f.allow(u.LogBucket.ArnForObjects(jsii.String(log+"/*/"+eventlog.MergedPrefix+"*")), "s3:PutObject")
	}
	f.runEvery(compact.Interval)
	f.suppressWildcards(nagSuppression{
		rule: "IAM5", reason: "A file of the log is named for its day and its rows.",
		findings: []string{`^Resource::<\w*LogBucket\w+\.Arn>\/(` + eventlog.Events + `|` + eventlog.Outcomes + `)\/\*`},
	})
}
