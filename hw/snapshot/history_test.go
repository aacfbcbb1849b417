package snapshot

import (
	"testing"
	"time"
)

func series(start time.Time, every time.Duration, count int) (list []Stored) {
	for i := range count {
		list = append(list, Stored{Time: start.Add(time.Duration(i) * every)})
	}
	return list
}

func TestThinningSurvivesAWrongClock(t *testing.T) {
	const day, year = 24 * time.Hour, 365 * 24 * time.Hour
	start := time.Date(2026, 1, 5, 12, 0, 0, 0, time.UTC)
	month := Keep{Age: 30 * day}
	recent := func() []Stored { return series(start, 5*time.Minute, 10) }
	for name, c := range map[string]struct {
		list []Stored
		now  time.Time
		keep Keep
		gone int
	}{
		"one snapshot a year ahead":   {append(recent(), series(start.Add(year), 0, 1)...), start.Add(year), month, 0},
		"a second one, a year ahead":  {series(start, year, 2), start.Add(year), month, 0},
		"the clock is right again":    {append(recent(), series(start.Add(year), time.Minute, 5)...), start.Add(45 * time.Minute), Keep{Count: 3}, 7},
		"the clock is a year behind":  {append(series(start.Add(-year), 0, 1), recent()...), start.Add(-year), Keep{Count: 1}, 0},
		"weekly snapshots do get old": {series(start, 7*day, 10), start.Add(63 * day), month, 5},
	} {
		gone := surplus(c.list, c.now, c.keep)
		if len(gone) != c.gone {
			t.Errorf("%s: %d deleted, want %d", name, len(gone), c.gone)
		}
		for _, s := range gone {
			if !s.Time.Before(c.now) {
				t.Errorf("%s: deleted that of %v", name, s.Time)
			}
		}
	}
}
