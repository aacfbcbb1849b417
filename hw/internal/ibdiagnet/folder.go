package ibdiagnet

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ibtally/ibtally/hw/sitefile"
)

const (
	extension = ".db_csv"
	// headSize is what is read of the other files, whose time is in their first lines.
	headSize = 16 << 10
	// logSize is what is read of the log, where the pause comes after the warnings of earlier stages.
	logSize = 16 << 20
	// tableSize is what is read of the files that have a part for each port.
	tableSize = 512 << 20
	// sameRun is how far apart the files of one run may say that it started.
	sameRun = 2 * time.Minute
)

// Surroundings is what a dump's folder says about it.
type Surroundings struct {
	Modified time.Time // of the dump itself
	Files    []Neighbour
}

// Neighbour is another file that ibdiagnet wrote, with the start of its text.
type Neighbour struct{ Name, Text string }

// Named reports whether a file has the name of a dump, gzipped or not.
func Named(file string) bool {
	return strings.HasSuffix(strings.TrimSuffix(strings.ToLower(file), ".gz"), extension)
}

// Find gives the one dump in a folder.
func Find(dir string) (string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return "", sitefile.Errorf(dir, 0, "the folder cannot be read: check its permissions")
	}
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	switch dumps := slices.DeleteFunc(names, isNoDump); len(dumps) {
	case 0:
		return "", sitefile.Errorf(dir, 0, "the folder has no ibdiagnet2%s: name a file, or the folder that ibdiagnet wrote", extension)
	case 1:
		return filepath.Join(dir, dumps[0]), nil
	default:
		return "", sitefile.Errorf(dir, 0, "the folder has several dumps, such as %s and %s: name one", dumps[0], dumps[1])
	}
}

// isNoDump also spots the "._" file that macOS leaves beside each one that it copies.
func isNoDump(file string) bool { return !Named(file) || strings.HasPrefix(filepath.Base(file), "._") }

// wantedOf gives how much is read of a file in a dump's folder: nothing, unless it shares the dump's name.
func wantedOf(name, dump string) int {
	stem, _, named := strings.Cut(filepath.Base(dump), extension)
	switch {
	case !named || !strings.HasPrefix(name, stem+".") || Named(name):
		return 0
	case isLog(name):
		return logSize
	case hasEnding(name, cablesEnding) || hasEnding(name, ratesEnding):
		return tableSize
	}
	return headSize
}

// Survey reads the files that share a dump's name. One that cannot be read is left out.
func Survey(dump string) (s Surroundings) {
	if info, err := os.Stat(dump); err == nil {
		s.Modified = info.ModTime()
	}
	entries, _ := os.ReadDir(filepath.Dir(dump)) // a dump may be readable where its folder is not
	for _, entry := range entries {
		name := entry.Name()
		size := wantedOf(name, dump)
		if size == 0 || !entry.Type().IsRegular() {
			continue
		}
		if text, err := readStart(filepath.Join(filepath.Dir(dump), name), int64(size)); err == nil {
			s.Files = append(s.Files, Neighbour{name, text})
		}
	}
	return s
}

// ParseArchive reads the one dump in a tar or zip archive, with the files beside it.
func ParseArchive(file string, data []byte) (*Dump, error) {
	members, err := sitefile.ParseArchive(file, data)
	if err != nil {
		return nil, err
	}
	dumps := slices.DeleteFunc(slices.Clone(members), func(m sitefile.Member) bool { return isNoDump(m.Name) })
	if len(dumps) == 0 {
		return nil, sitefile.Errorf(file, 0, "the archive has no ibdiagnet2%s: unpack it, and name the file that you mean", extension)
	}
	if len(dumps) > 1 {
		return nil, sitefile.Errorf(file, 0, "the archive has several dumps, such as %q and %q: unpack it, and name one", dumps[0].Name, dumps[1].Name)
	}

	dump := dumps[0]
	beside := Surroundings{Modified: dump.Modified}
	for _, member := range members {
		name := filepath.Base(member.Name)
		size := wantedOf(name, dump.Name)
		if size == 0 || filepath.Dir(member.Name) != filepath.Dir(dump.Name) {
			continue
		}
		if text, err := sitefile.Decode(name, member.Data[:min(size, len(member.Data))]); err == nil {
			beside.Files = append(beside.Files, Neighbour{name, text})
		}
	}
	return Parse(file+"/"+dump.Name, dump.Data, beside)
}

func hasEnding(name, ending string) bool {
	return strings.HasSuffix(strings.TrimSuffix(name, ".gz"), ending)
}

func isLog(name string) bool { return hasEnding(name, ".log") }

// apart gives the start of the run that wrote a file, if that is not the dump's own.
func (other Neighbour) apart(run runInfo) (started time.Time, isApart bool) {
	if match := runStart.FindStringSubmatch(other.Text[:min(len(other.Text), headSize)]); match != nil {
		started = parseTime(match[1])
	}
	comparable := !started.IsZero() && !run.started.IsZero()
	return started, comparable && started.Sub(run.started).Abs() > sameRun
}

func readStart(file string, size int64) (string, error) {
	f, err := os.Open(file)
	if err != nil {
		return "", err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, size))
	if err == nil {
		data, err = sitefile.Unpack(file, data, int(size))
	}
	if err != nil {
		return "", err
	}
	return sitefile.Decode(file, data)
}

// runInfo is what RUN_INFO says.
type runInfo struct {
	started   time.Time
	arguments string
}

func (info *runInfo) read(r *row) {
	info.started, info.arguments = parseTime(r.text("Date")), r.text("Args")
}

var (
	timeText    = regexp.MustCompile(`(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d) (?:\S+ )?([+-]\d{4})`)
	runStart    = regexp.MustCompile(`(?i)Running timestamp\s*:(.*)`)
	pauseSlept  = regexp.MustCompile(`(?i)\b(?:going to sleep|sleeping|paus(?:e|ing)) for (\d{1,7}) sec`)
	pauseOption = regexp.MustCompile(`-pm_pause_time[ =]+(\d{1,7})\b`)
)

// parseTime reads "2025-03-31 23:43:18 UTC +0000", or gives the zero time.
func parseTime(text string) time.Time {
	match := timeText.FindStringSubmatch(text)
	if match == nil {
		return time.Time{}
	}
	parsed, _ := time.Parse("2006-01-02 15:04:05 -0700", match[1]+" "+match[2]) // a failure gives the zero time
	return parsed
}

func findPause(text string, patterns ...*regexp.Regexp) time.Duration {
	for _, pattern := range patterns {
		if match := pattern.FindStringSubmatch(text); match != nil {
			seconds, _ := strconv.Atoi(match[1]) // the pattern admits only digits
			return time.Duration(seconds) * time.Second
		}
	}
	return 0
}

// date works out when the dump was taken and how long ibdiagnet paused. A later run leaves in place the files that it
// does not write, so the log counts only if it is of this run.
func (d *Dump) date(file string, run runInfo, beside Surroundings) {
	d.Time = run.started
	if d.Time.IsZero() {
		d.Time = beside.Modified
		d.warn("%s: the dump has no date, so the time of the file stands in for it", file)
	}
	d.Pause = findPause(run.arguments, pauseOption)
	for _, other := range beside.Files {
		if started, isApart := other.apart(run); isApart {
			consequence := "it is not used"
			if hasEnding(other.Name, cablesEnding) {
				consequence = "its modules may have changed"
			}
			const mixed = "%s is from another run of ibdiagnet (%s, and the dump from %s), so %s"
			d.warn(mixed, other.Name, started.UTC().Format(time.RFC3339), run.started.UTC().Format(time.RFC3339), consequence)
		} else if isLog(other.Name) && d.Pause == 0 {
			d.Pause = findPause(other.Text, pauseOption, pauseSlept)
		}
	}
	if d.Pause == 0 {
		d.Pause, d.PauseAssumed = time.Second, true
	}
}
