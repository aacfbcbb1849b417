package repl

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ibtally/ibtally/engine"
)

var (
	helpRequest = regexp.MustCompile(`^(?:help$|help\s+|\?\s*)([\w.:-]*)$`)
	// scriptCall matches a name that is followed by nothing, or by what cannot go on as Lua.
	scriptCall = regexp.MustCompile(`^(ibtally\s+)?([\w-]+)(\s+(?:--?)?[\w'"/].*|\s+\./.*)?$`)
	shellWord  = regexp.MustCompile(`(?:'[^']*'|"[^"]*"|[^\s'"])+`)
	quotedPart = regexp.MustCompile(`'([^']*)'|"([^"]*)"`)
)

// asLua turns what people type as they would in a shell into Lua, and leaves all else as it is.
func asLua(it *engine.Interpreter, entry string) string {
	line := strings.TrimSpace(entry)
	if match := helpRequest.FindStringSubmatch(line); match != nil && match[1] == "" {
		return "help()"
	} else if match != nil {
		return fmt.Sprintf("help(%q)", match[1])
	}

	match := scriptCall.FindStringSubmatch(line)
	if match == nil {
		return entry
	}
	isExplicit, name := match[1] != "", match[2]
	if !isExplicit && (isDefined(it, name) || !isScript(it, name)) {
		return entry
	}
	arguments := []string{luaString(name)}
	for _, word := range shellWord.FindAllString(match[3], -1) {
		arguments = append(arguments, luaString(quotedPart.ReplaceAllString(word, "$1$2")))
	}
	return "do run(" + strings.Join(arguments, ", ") + ") end"
}

func isDefined(it *engine.Interpreter, name string) bool {
	_, globals := it.Complete(name)
	return slices.Contains(globals, name)
}

func isScript(it *engine.Interpreter, name string) bool {
	_, err := it.Engine().Find(name)
	return err == nil
}

func luaString(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text) + `"`
}
