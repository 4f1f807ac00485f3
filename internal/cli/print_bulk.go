package cli

import (
	"errors"

	"github.com/useby/useby/internal/explain"
	"github.com/useby/useby/internal/humanize"
)

// printBulkResult says what a change did to total tasks, and returns an error if any failed.
func (r *remote) printBulkResult(ch change, result bulkResult, total int) error {
	if r.asJSON {
		return errors.Join(r.out.printJSON(result), result.err(total))
	}
	if total == 0 {
		r.out.printLine(plain, "No open tasks match.")
		return nil
	}
	r.printFailures(result.Failures)
	r.out.printLine(bold, "%s %s.", ch.done, humanize.Count(len(result.Tasks)-len(result.Unchanged), "task"))
	if n := len(result.Unchanged); n > 0 {
		r.out.printLine(plain, "%s did not change: %s.", humanize.Count(n, "other task"), ch.whyUnchanged)
	}
	if n := len(result.Finished); n > 0 {
		r.out.printLine(plain, "%s finished in the meantime.", humanize.Count(n, "other task"))
	}
	if len(result.Tasks) > 0 && explain.IsOpen(result.Tasks[0]) {
		r.out.printLine(plain, "The most urgent is now %s: %s.", result.Tasks[0].ID, cellOf(explain.Status(result.Tasks[0], r.now())).text)
	}
	r.out.warnOfStamps(result.Tasks, r.now())
	return result.err(total)
}

func (r *remote) printFailures(failures []bulkFailure) {
	for _, f := range failures {
		r.err.printLine(red, "%s: %s", f.ID, f.Error)
	}
}
