package scripts

import (
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// flow lists the parts of lib in the order of the data. Each may require only itself and those before it.
var flow = []string{
	"common", "read", "measure", "checks", "diagnose", "faults", "memory", "track", "readings", "diagnosis", "worklist", "tables",
	"show", "report", "dropin", "fleet",
}

var requirePattern = regexp.MustCompile(`require[ (]"ibtally\.([\w.]+)"`)

// sources gives the Lua files under a folder, by the name that `require` has for them after "ibtally.".
func sources(t *testing.T, folder string) map[string]string {
	t.Helper()
	texts := map[string]string{}
	err := fs.WalkDir(FS, folder, func(path string, _ fs.DirEntry, err error) error {
		if name, isLua := strings.CutSuffix(path, ".lua"); isLua {
			text, _ := FS.ReadFile(path)
			texts[strings.ReplaceAll(strings.TrimPrefix(name, "lib/"), "/", ".")] = string(text)
		}
		return err
	})
	if err != nil || len(texts) == 0 {
		t.Fatalf("no Lua under %s: %v", folder, err)
	}
	return texts
}

func required(text string) (names []string) {
	for _, match := range requirePattern.FindAllStringSubmatch(text, -1) {
		names = append(names, match[1])
	}
	return names
}

func placeInFlow(t *testing.T, library string) int {
	part, _, _ := strings.Cut(library, ".")
	place := slices.Index(flow, part)
	if place < 0 {
		t.Errorf("%s is in no part of the flow", library)
	}
	return place
}

func TestRequireRunsOneWay(t *testing.T) {
	for library, text := range sources(t, "lib") {
		for _, other := range required(text) {
			if placeInFlow(t, other) > placeInFlow(t, library) {
				t.Errorf("%s requires %s, which comes after it", library, other)
			}
		}
	}
}

func TestRequireHasNoCircle(t *testing.T) {
	libraries := sources(t, "lib")
	var follow func(chain []string)
	done := map[string]bool{}
	follow = func(chain []string) {
		last := chain[len(chain)-1]
		for _, next := range required(libraries[last]) {
			if slices.Contains(chain, next) {
				t.Fatalf("%s requires %s", strings.Join(chain, " -> "), next)
			}
			if !done[next] {
				follow(append(chain, next))
			}
		}
		done[last] = true
	}
	for library := range libraries {
		follow([]string{library})
	}
}

func TestOnlyChecksKnowKindsByName(t *testing.T) {
	declared := regexp.MustCompile(`(?m)^    (?:\["([a-z-]+)"\]|([a-z]+)) = \{\s+severity`)
	var kinds []string
	for _, text := range sources(t, "lib/checks") {
		for _, match := range declared.FindAllStringSubmatch(text, -1) {
			kinds = append(kinds, match[1]+match[2])
		}
	}
	if !slices.Contains(kinds, "bad-cable") || !slices.Contains(kinds, "congestion") {
		t.Fatalf("the kinds were not found: %v", kinds)
	}

	tested := regexp.MustCompile(`[=~]= "(` + strings.Join(kinds, "|") + `)"|\["(` + strings.Join(kinds, "|") + `)"\]`)
	for name, text := range sources(t, ".") {
		// The drop-ins have no findings of checks, and test for the kinds of errors.
		isExempt := strings.HasPrefix(name, "checks.") || strings.HasPrefix(name, "dropin.")
		if found := tested.FindString(text); found != "" && !isExempt {
			t.Errorf("%s has %s: declare a trait with the kind instead", name, found)
		}
	}
}

func TestChecksSendNothing(t *testing.T) {
	sends := regexp.MustCompile(`\b(pma\.(sweep|read|query|reset)|phy\.(sweep|read)|smp\.\w+|fabric\.(discover|locate)|routes\.(of|trace)|rdma\.\w+)[ (]`)
	for _, folder := range []string{"lib/checks", "lib/measure"} {
		for name, text := range sources(t, folder) {
			if found := sends.FindString(text); found != "" {
				t.Errorf("%s calls %s: ask the case instead", name, found)
			}
		}
	}
}
