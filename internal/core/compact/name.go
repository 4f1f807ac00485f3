package compact

import (
	"fmt"
	"math"
	"path"
	"regexp"
	"strconv"

	"github.com/useby/useby/internal/core/eventlog"
)

// rank orders a day's files. A file is deleted only in favour of one with a higher rank, so two
// compactors cannot each delete the file that the other relies on.
//
// A merged file with room left has a rank one above that of its highest source.
type rank int

const (
	// recorded is the rank of the recorder's files.
	recorded rank = 0
	// full is the rank of a merged file that is never merged again.
	full rank = math.MaxInt
)

// logFile matches the keys that the recorder and the compactor write. Each ends in a hash of
// the file's rows, so the rows cannot change between the proof and the deletion. Nothing says
// that of a file with any other name.
var logFile = regexp.MustCompile(`^(?:` + eventlog.Events + `|` + eventlog.Outcomes + `)/dt=\d{4}-\d\d-\d\d/` +
	`(?:\d{6}|` + eventlog.MergedPrefix + `(full|\d{1,9}))-[0-9a-f]{20}` + regexp.QuoteMeta(eventlog.Suffix) + `$`)

// rankOf returns false for a file that useby did not name.
func rankOf(key string) (_ rank, ok bool) {
	switch match := logFile.FindStringSubmatch(key); {
	case match == nil:
		return 0, false
	case match[1] == "":
		return recorded, true
	case match[1] == "full":
		return full, true
	default:
		n, err := strconv.Atoi(match[1])
		return rank(n), err == nil
	}
}

func mergedKey(folder string, r rank, sum []byte) string {
	label := "full"
	if r != full {
		label = strconv.Itoa(int(r))
	}
	return fmt.Sprintf("%s%s%s-%x%s", folder, eventlog.MergedPrefix, label, sum[:10], eventlog.Suffix)
}

// folderOf returns a key's folder, with its final slash.
func folderOf(key string) string {
	folder, _ := path.Split(key)
	return folder
}
