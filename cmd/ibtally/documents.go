package main

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/ibtally/ibtally/bindings"
)

// documents are the help topics that print a whole generated file.
var documents map[string]func(*app) string

func init() {
	documents = map[string]func(*app) string{
		"api":      func(a *app) string { return apiIntroduction + a.engine.Reference() },
		"stubs":    func(a *app) string { return a.engine.Stubs() },
		"man":      (*app).manPage,
		"counters": func(*app) string { return countersPage() },
	}
}

const apiIntroduction = `# Lua API

Written by ` + "`ibtally help api`" + `. Every example runs with ` + "`--fabric demo`" + `, apart from those of ` + "`sim`" + ` (scenarios) and
` + "`test`" + ` (test files). A name that ends in ` + "`?`" + ` is optional. [scripts.md](scripts.md) describes the header, records and errors.
`

var numbered = regexp.MustCompile(`^(.*(?:[Ll]ane|fec_bin|SL|ECN|VL\D+))(\d+)$`)

var laterPriority = regexp.MustCompile(`_prio[1-7]_`)

func countersPage() string {
	var page strings.Builder
	page.WriteString(`# Counters and what they mean

Written by ` + "`ibtally help counters`; `ibtally help NAME`" + ` explains one. PMA counters stick at their maximum rather than wrap, and
ibtally then calls them saturated. Data counters count 4-byte words, whatever the link's width. Of a numbered series,
only the first is listed.

| Counter | Unit | Meaning | What to do |
|---|---|---|---|
`)
	for _, info := range bindings.Counters() {
		name := "`" + info.Name + "`"
		if laterPriority.MatchString(info.Name) {
			continue
		}
		if match := numbered.FindStringSubmatch(info.Name); match != nil && match[2] != "0" {
			continue
		} else if match != nil {
			name += ", ..."
		}
		fmt.Fprintf(&page, "| %s | %s | %s | %s |\n", name, info.Unit, info.Meaning, info.Advice)
	}
	return page.String()
}
