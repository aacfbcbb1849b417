package clock

import (
	"strings"
	"testing"
	"time"
	_ "time/tzdata"
)

// inBerlin reads times on Tuesday 6 January 2026 at 09:00, an hour ahead of UTC.
func inBerlin(t *testing.T) timeReader {
	zone, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	now := time.Date(2026, time.January, 6, 9, 0, 0, 0, zone)
	return timeReader{now: now, from: now}
}

func expectTimes(t *testing.T, reader timeReader, inUTC map[string]string) {
	t.Helper()
	for text, want := range inUTC {
		moment, err := reader.read(text)
		if got := moment.UTC().Format("2006-01-02 15:04"); err != nil || got != want {
			t.Errorf("%q gives %s (%v), want %s", text, got, err, want)
		}
	}
}

func TestTypedTimesAreLocalAndLookBack(t *testing.T) {
	expectTimes(t, inBerlin(t), map[string]string{
		"now":                             "2026-01-06 08:00",
		"2d":                              "2026-01-04 08:00",
		"90 minutes ago":                  "2026-01-06 06:30",
		"03:10":                           "2026-01-06 02:10",
		"9:00":                            "2026-01-06 08:00",
		"22:00":                           "2026-01-05 21:00",
		"3 PM":                            "2026-01-05 14:00",
		"03:10 UTC":                       "2026-01-06 03:10",
		"today":                           "2026-01-05 23:00",
		"yesterday at noon":               "2026-01-05 11:00",
		"Sat 08:00":                       "2026-01-03 07:00",
		"tuesday 10:00":                   "2025-12-30 09:00",
		"Dec 24 03:10:00":                 "2025-12-24 02:10",
		"29 Feb":                          "2024-02-28 23:00",
		"January 5th, 2026 3:10am":        "2026-01-05 02:10",
		"2026-01-05":                      "2026-01-04 23:00",
		"2025-07-05T03:10:00":             "2025-07-05 01:10",
		"2026-01-05T03:10:00.25Z":         "2026-01-05 03:10",
		"2026-01-05 03:10 -05:00":         "2026-01-05 08:10",
		"2026-01-05 03:10:00 +0100 CET":   "2026-01-05 02:10",
		"Mon Jan  5 03:10:00 CET 2026":    "2026-01-05 02:10",
		"Mon, 05 Jan 2026 03:10:00 +0000": "2026-01-05 03:10",
		"@1767582600":                     "2026-01-05 03:10",
	})
}

func TestTypedTimesLookAhead(t *testing.T) {
	reader := inBerlin(t)
	reader.looksAhead = true
	expectTimes(t, reader, map[string]string{
		"2h":        "2026-01-06 10:00",
		"2h ago":    "2026-01-06 06:00",
		"03:10":     "2026-01-07 02:10",
		"sat 08:00": "2026-01-10 07:00",
		"5 Jan":     "2027-01-04 23:00",
	})

	reader.from = reader.now.AddDate(0, 0, 4)
	expectTimes(t, reader, map[string]string{
		"2h":             "2026-01-10 10:00",
		"in 2h":          "2026-01-06 10:00",
		"18:00":          "2026-01-10 17:00",
		"tomorrow 18:00": "2026-01-07 17:00",
	})
}

func TestDoubtfulTimesAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"":                 "is not a time",
		"at":               "is not a time",
		"3":                "bare number",
		"20260105":         "bare number",
		"3 ago":            "is not a time",
		"05/01/2026":       "two ways",
		"5.1. 03:10":       "two ways",
		"25:00":            "is not a time",
		"2026-02-30":       "is not a time",
		"03:10 CST":        "is not a time",
		"03:10 04:10":      "is not a time",
		"Fri 2026-01-05":   "is a Monday",
		"2026-03-29 02:30": "put forward",
	} {
		if moment, err := inBerlin(t).read(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v (%v), want an error with %q", text, moment, err, want)
		}
	}
}
