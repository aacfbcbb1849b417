package source

import (
	"bytes"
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

// Open reads any file that can stand for a fabric, gzipped or not: a scenario, a snapshot, an ibdiagnet dump or its
// folder, or ibnetdiscover's text or cache. Its errors are *sitefile.Error.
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
	case isArchive(start):
		return nil, sitefile.Errorf(path, 0, "this is an archive: unpack it, and name the folder or the file inside")
	case strings.HasSuffix(strings.ToLower(path), ".lua"), callsSim.Match(start):
		return &Content{Kind: Scenario, Scenario: data}, nil
	case ibdiagnet.Named(path), ibdiagnet.Is(start):
		return openDump(path, data)
	}
	f, err := topofile.Parse(path, data)
	if err != nil {
		return nil, err
	}
	return &Content{Kind: Topology, Reading: &reading.Reading{Fabric: f}}, nil
}

// isArchive spots tar and zip files, in which dumps often travel.
func isArchive(start []byte) bool {
	const tarMagicAt = 257
	isTar := bytes.HasPrefix(start[min(tarMagicAt, len(start)):], []byte("ustar"))
	return isTar || bytes.HasPrefix(start, []byte("PK\x03\x04"))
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

func openDump(path string, data []byte) (*Content, error) {
	dump, err := ibdiagnet.Parse(path, data, ibdiagnet.Survey(path))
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
