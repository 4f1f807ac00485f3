package report

import (
	"maps"
	"slices"
	"time"

	"github.com/useby/useby/internal/analytics/stats"
)

// Period counts the tasks that closed in a time range.
type Period struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
	stats.Outcomes
}

// periods groups the outcomes into time ranges of one round length.
func periods(minutes map[int64]*stats.Outcomes) []Period {
	const maxPeriods, day = 60, 24 * 60
	if len(minutes) == 0 {
		return []Period{}
	}
	closings := slices.Sorted(maps.Keys(minutes))
	first, last := closings[0], closings[len(closings)-1]
	size := int64(1)
	for _, longer := range []int64{5, 15, 60, 180, 360, day, 7 * day, (last-first)/(maxPeriods-1)/day*day + day} {
		if last/size-first/size >= maxPeriods {
			size = longer
		}
	}
	// Go's truncation starts weeks on Monday.
	length := time.Duration(size) * time.Minute
	start := time.Unix(first*60, 0).Truncate(length).Unix() / 60
	all := make([]Period, (last-start)/size+1)
	for i := range all {
		all[i].From = time.Unix((start+int64(i)*size)*60, 0).UTC()
		all[i].To = all[i].From.Add(length)
	}
	for minute, outcomes := range minutes {
		all[(minute-start)/size].Add(*outcomes)
	}
	return all
}
