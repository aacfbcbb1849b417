package snapshot

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/ibtally/ibtally/hw/sitefile"
)

const nameTime = "20060102T150405.000Z"

var historyName = regexp.MustCompile(`^ibtally-(\d{8}T\d{6}\.\d{3}Z)-[0-9a-f]{8}\.jsonl\.gz$`)

// Stored is one file of a history.
type Stored struct {
	Path string
	Time time.Time
}

// NewPath names a snapshot in a history. The random part lets several writers share one.
func NewPath(dir string, taken time.Time) string {
	return filepath.Join(dir, fmt.Sprintf("ibtally-%s-%08x.jsonl.gz", taken.UTC().Format(nameTime), rand.Uint32()))
}

// List gives a history's snapshots, oldest first.
func List(dir string) ([]Stored, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, sitefile.Errorf(dir, 0, "cannot be read (%v): start a history with `ibtally snapshot --history DIR`", errors.Unwrap(err))
	}
	var list []Stored
	for _, entry := range entries {
		if match := historyName.FindStringSubmatch(entry.Name()); match != nil && entry.Type().IsRegular() {
			if taken, err := time.Parse(nameTime, match[1]); err == nil {
				list = append(list, Stored{filepath.Join(dir, entry.Name()), taken})
			}
		}
	}
	return list, nil
}

// Keep bounds a history by age or by number. A zero field sets no bound.
type Keep struct {
	Age   time.Duration
	Count int
}

// A gap between two snapshots is a jump if it is longer than both of these.
const (
	longestPlainGap = 25 * time.Hour
	mostTypicalGaps = 4
)

// ages gives each snapshot's age by the history's own pace. A jump counts as one typical gap: it may be a clock that
// is wrong, and must not make every snapshot old at once.
func ages(list []Stored, now time.Time) []time.Duration {
	gaps := make([]time.Duration, len(list))
	for i, s := range list {
		next := now
		if i+1 < len(list) {
			next = list[i+1].Time
		}
		gaps[i] = next.Sub(s.Time)
	}
	typical := slices.Sorted(slices.Values(gaps))[(len(gaps)-1)/2]

	ages := make([]time.Duration, len(list))
	var age time.Duration
	for i, gap := range slices.Backward(gaps) {
		if gap > max(longestPlainGap, mostTypicalGaps*typical) {
			gap = min(typical, time.Hour)
		}
		age += gap
		ages[i] = age
	}
	return ages
}

// slotAt gives the time in which one snapshot of an age is enough, or 0.
func slotAt(age time.Duration) time.Duration {
	switch {
	case age > 48*time.Hour:
		return 24 * time.Hour
	case age > time.Hour:
		return time.Hour
	}
	return 0
}

// surplus chooses what to delete: all but one snapshot an hour after the first hour, all but one a day after the first
// two days, and whatever is beyond keep. The newest always stays. So do those from the future, since either their clock
// or this one is wrong.
func surplus(list []Stored, now time.Time, keep Keep) (gone []Stored) {
	list = slices.DeleteFunc(list, func(s Stored) bool { return s.Time.After(now) })
	if len(list) == 0 {
		return nil
	}
	newest := list[len(list)-1].Time

	var kept []Stored
	for i, age := range ages(list, now) {
		s, slot := list[i], slotAt(age)
		crowded := slot > 0 && len(kept) > 0 && kept[len(kept)-1].Time.Truncate(slot).Equal(s.Time.Truncate(slot))
		tooOld := keep.Age > 0 && age > keep.Age
		if s.Time.Before(newest) && (crowded || tooOld) {
			gone = append(gone, s)
		} else {
			kept = append(kept, s)
		}
	}
	for keep.Count > 0 && len(kept) > keep.Count && kept[0].Time.Before(newest) {
		gone, kept = append(gone, kept[0]), kept[1:]
	}
	return gone
}

// ours reports whether a file is a snapshot of this version, taken when its name says.
func ours(s Stored) bool {
	f, err := os.Open(s.Path)
	if err != nil {
		return false
	}
	defer f.Close()
	lines, err := scanLines(f)
	if err != nil {
		return false
	}
	header, err := readHeader(s.Path, lines)
	return err == nil && header.Time.Truncate(time.Millisecond).Equal(s.Time)
}

// Thin deletes the snapshots that a history no longer needs, and no other file. It gives how many.
func Thin(dir string, now time.Time, keep Keep) (deleted int, err error) {
	list, err := List(dir)
	if err != nil {
		return 0, err
	}
	for _, s := range surplus(slices.DeleteFunc(list, func(s Stored) bool { return !ours(s) }), now, keep) {
		// Another writer may be thinning too.
		if err := os.Remove(s.Path); err == nil {
			deleted++
		} else if !errors.Is(err, fs.ErrNotExist) {
			return deleted, fmt.Errorf("cannot thin the history (%w): check the folder's permissions", err)
		}
	}
	return deleted, nil
}
