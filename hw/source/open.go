package source

import (
	"errors"
	"math"
	"os"
	"regexp"
	"strings"

	"github.com/ibtally/ibtally/hw/internal/ibdiagnet"
	"github.com/ibtally/ibtally/hw/reading"
	"github.com/ibtally/ibtally/hw/sitefile"
	"github.com/ibtally/ibtally/hw/snapshot"
	"github.com/ibtally/ibtally/hw/topofile"
)

// startSize is how much of a file shows what it is.
const startSize = 16 << 10

// Content is what a file holds.
type Content struct {
	Kind     Kind
	Path     string           // of the file itself, if a folder was named
	Reading  *reading.Reading // nil for a scenario
	Scenario []byte           // its Lua source
	Warnings []string         // what is missing from the file, or odd about it

	withoutProblems bool           // the format did not store discovery's problems
	uncounted       *reading.Sweep // what a dump without counters holds instead
	simulated       bool
}

var callsSim = regexp.MustCompile(`(?m)^\s*(local \w+ = )?sim\.\w+`)

// Open reads any file that can stand for a fabric, gzipped or not: a scenario, a snapshot, an ibdiagnet dump with its
// folder or archive, or what ibnetdiscover wrote. Its errors are *sitefile.Error.
func Open(path string) (*Content, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		if path, err = ibdiagnet.Find(path); err != nil {
			return nil, err
		}
	}
	content, err := openFile(path)
	if err == nil {
		content.Path = path
	}
	return content, err
}

func openFile(path string) (*Content, error) {
	data, err := sitefile.Read(path)
	if err != nil {
		return nil, err
	}
	start, err := sitefile.Unpack(path, data, startSize)
	if err != nil {
		return nil, err
	}
	// A snapshot is unpacked line by line, since it can be much larger than the others.
	if snapshot.Is(start) {
		return openSnapshot(path, data)
	}
	data, err = sitefile.Unpack(path, data, math.MaxInt)
	switch {
	case err != nil:
		return nil, err
	case sitefile.IsWorkbook(data):
		return nil, sheetError(path)
	case sitefile.IsArchive(data):
		return dumpContent(ibdiagnet.ParseArchive(path, data))
	case strings.HasSuffix(strings.ToLower(path), ".lua"), callsSim.Match(start):
		return &Content{Kind: Scenario, Scenario: data}, nil
	case ibdiagnet.Named(path), ibdiagnet.Is(start):
		return dumpContent(ibdiagnet.Parse(path, data, ibdiagnet.Survey(path)))
	}
	f, err := topofile.Parse(path, data)
	if err != nil {
		return nil, explain(path, start, err)
	}
	return &Content{Kind: Topology, Reading: &reading.Reading{Fabric: f}}, nil
}

// ErrSheet is the cause of the error for a spreadsheet, which may be a cabling plan.
var ErrSheet = errors.New("this is a spreadsheet, and no topology: give a cabling plan to --expect, as a file and not through a pipe")

func sheetError(path string) error {
	refusal := &sitefile.Error{File: path, Message: ErrSheet.Error()}
	// Whoever wants the sheet must read it again, which a pipe does not allow.
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		refusal.Cause = ErrSheet
	}
	return refusal
}

// looksLikeSheet wants three cells in a good share of the lines, since titles and remarks may stand among the rows.
func looksLikeSheet(start []byte) bool {
	lines, rows := 0, 0
	for _, line := range sitefile.Lines(sitefile.Text(start)) {
		lines++
		if max(strings.Count(line, ","), strings.Count(line, ";"), strings.Count(line, "\t")) >= 2 {
			rows++
		}
	}
	return rows > lines/8
}

// explain says what a file is, if it has failed as a topology because it is something else.
func explain(path string, start []byte, failure error) error {
	if err := sitefile.NameUnread(path, start); err != nil {
		return err
	}
	if len(start) == 0 {
		return sitefile.Errorf(path, 0, "the file is empty: save or copy it again")
	}
	if errors.Is(failure, topofile.ErrNoNodes) && looksLikeSheet(start) {
		return sheetError(path)
	}
	return failure
}

// OpenReading is Open for a file that must hold a topology itself.
func OpenReading(path string) (*Content, error) {
	content, err := Open(path)
	if err == nil && content.Reading == nil {
		return nil, sitefile.Errorf(path, 0, "this is a scenario, which only --fabric takes: give a topology, a snapshot or a dump")
	}
	return content, err
}

func openSnapshot(path string, data []byte) (*Content, error) {
	saved, err := snapshot.Parse(path, data)
	if err != nil {
		return nil, err
	}
	stored := &reading.Reading{Time: saved.Time, Fabric: saved.Fabric, Sweep: saved.Sweep}
	return &Content{Kind: Snapshot, Reading: stored, withoutProblems: saved.Version == 1, simulated: saved.Simulated}, nil
}

func dumpContent(dump *ibdiagnet.Dump, err error) (*Content, error) {
	if err != nil {
		return nil, err
	}
	stored := &reading.Reading{Time: dump.Time, Fabric: dump.Fabric, Sweep: dump.After}
	if dump.Before != nil {
		stored.Earlier = &reading.Reading{Time: dump.Time.Add(-dump.Pause), Fabric: dump.Fabric, Sweep: dump.Before}
	}
	if dump.Before != nil && dump.PauseAssumed {
		stored.Earlier.Caveat = "No log beside the dump says how long ibdiagnet paused, so rates assume its default of 1 s."
	}
	return &Content{Kind: Dump, Reading: stored, Warnings: dump.Warnings, uncounted: dump.Uncounted}, nil
}
