package main

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// manual is what users are given to read.
type manual []manualPage

// manualPage is one page or shipped example, or one module or type of the reference.
type manualPage struct {
	words  map[string]bool // all of them, in lower case
	code   map[string]bool // those that are set as code
	kinds  map[string]bool // those on a line that lists the values of a `kind`
	series []*regexp.Regexp
}

var (
	pageWord  = regexp.MustCompile(`[\w-]+`)
	setAsCode = regexp.MustCompile("(?s)```.*?```|`[^`\n]+`")
	kindsLine = regexp.MustCompile("`kind`.*")
	// seriesName matches such as infiniband_KIND_port_*_total and ibtally_rdma_{port,qp}_stat_total, without any labels.
	seriesName     = regexp.MustCompile(`\b(?:ibtally|infiniband)(?:_\{[\w,]+\}|[\w*])+`)
	seriesNotation = strings.NewReplacer("KIND", "(?:switch|hca)", "*", `\w+`, "{", "(?:", ",", "|", "}", ")")
)

func wordsOf(text string) map[string]bool {
	words := map[string]bool{}
	for _, word := range pageWord.FindAllString(text, -1) {
		words[word] = true
	}
	return words
}

func newManualPage(text, code string) manualPage {
	page := manualPage{
		words: wordsOf(strings.ToLower(text)),
		code:  wordsOf(code),
		kinds: wordsOf(strings.Join(kindsLine.FindAllString(text, -1), " ")),
	}
	for _, name := range seriesName.FindAllString(code, -1) {
		page.series = append(page.series, regexp.MustCompile("^"+seriesNotation.Replace(name)+"$"))
	}
	return page
}

func newMarkdownPage(text string) manualPage {
	return newManualPage(text, strings.Join(setAsCode.FindAllString(text, -1), " "))
}

func readManual(t *testing.T) (pages manual) {
	notForUse := []string{"architecture.md", "changelog.md"}
	for _, file := range shippedLua("/README.md", "/docs/*.md") {
		switch name := filepath.Base(file); {
		case name == "api.md":
			// The file may be in the middle of being written again.
			for section := range strings.SplitSeq(ibtally(t, "help", "api").stdout, "\n## ") {
				pages = append(pages, newMarkdownPage(section))
			}
		case !slices.Contains(notForUse, name):
			pages = append(pages, newMarkdownPage(read(t, file)))
		}
	}
	for _, file := range shippedLua("/docs/examples/*.lua", "/docs/examples/checks/*.lua", "/docs/monitoring/*", "/docs/slurm/*") {
		text := read(t, file)
		pages = append(pages, newManualPage(text, text))
	}
	return pages
}

// shows reports whether an entry of the surface is in the manual.
func (m manual) shows(entry string) bool {
	return slices.ContainsFunc(m, func(page manualPage) bool { return page.shows(strings.Fields(entry)) })
}

func (p manualPage) shows(entry []string) bool {
	last := entry[len(entry)-1]
	switch entry[0] {
	case "kind":
		return p.code[last] || p.kinds[last]
	case "header":
		return p.code[strings.TrimPrefix(last, "args.")]
	case "route":
		return p.code[strings.TrimPrefix(last, "/")]
	case "record":
		recordType := entry[2]
		return p.words[recordType] && p.code[last]
	case "metric":
		return p.showsSeries(entry[1])
	case "label":
		// The manual promises infiniband_exporter's series as they are, labels and all.
		return p.showsSeries(entry[1]) && (p.code[last] || strings.HasPrefix(entry[1], "infiniband_"))
	}
	return true // the man page, the reference and `health --rules` are written from the rest
}

func (p manualPage) showsSeries(name string) bool {
	return slices.ContainsFunc(p.series, func(pattern *regexp.Regexp) bool { return pattern.MatchString(name) })
}

func TestOnlyWhatAPageNamesIsShown(t *testing.T) {
	pages := manual{
		newMarkdownPage("An event has a `key`, and a count. A `slow-link` is busy.\n| `kind` | timeout or refused |"),
		newMarkdownPage("`ibtally_rdma_{port,qp}_stat_total{counter}`, `infiniband_KIND_port_*_total`, `ibtally_TYPE_FIELD`, `level`"),
	}
	for entry, want := range map[string]bool{
		"kind slow-link":                                    true,
		"kind timeout":                                      true,
		"kind busy":                                         false,
		"record watch event key":                            true,
		"record watch event count":                          false,
		"record watch event level":                          false,
		"metric ibtally_rdma_qp_stat_total counter":         true,
		"metric infiniband_hca_port_symbol_error_total":     true,
		"metric ibtally_cable_flaps gauge":                  false,
		"label ibtally_rdma_qp_stat_total counter":          true,
		"label ibtally_rdma_qp_stat_total pid":              false,
		"label infiniband_hca_port_symbol_error_total guid": true,
	} {
		if got := pages.shows(entry); got != want {
			t.Errorf("%s: shown is %v", entry, got)
		}
	}
}
