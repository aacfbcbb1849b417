package main

import (
	"slices"
	"strings"

	"github.com/ibtally/ibtally/engine"
)

// completeCommand is what the shells call with the words so far, so that they know site scripts too.
const completeCommand = "__complete"

var shellCompletions = map[string]string{
	"bash": `_ibtally() {
  mapfile -t COMPREPLY < <("${COMP_WORDS[0]}" __complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _ibtally ibtally
`,
	"zsh": `#compdef ibtally
_ibtally() {
  local -a found
  found=(${(f)"$(${words[1]} __complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
  if (( $#found )); then compadd -a found; else _files; fi
}
if [[ $funcstack[1] == _ibtally ]]; then _ibtally "$@"; else compdef _ibtally ibtally; fi
`,
	"fish": `function __ibtally_complete
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    set -l found ($words[1] __complete $words[2..] "$current" 2>/dev/null)
    if set -q found[1]
        printf '%s\n' $found
    else
        __fish_complete_path "$current"
    end
end
complete -c ibtally -f -a '(__ibtally_complete)'
`,
}

func completionCommand() command {
	shell := argument("shell", "bash, zsh or fish", true, false)
	shell.Choices = []string{"bash", "zsh", "fish"}
	return describe("completion", "Print a shell's completion script", func(a *app, args settings) int {
		return a.print(shellCompletions[args.text("shell")])
	}, shell)
}

// complete prints what the last word could be. Nothing means a file.
func (a *app) complete(words []string) int {
	if len(words) == 0 {
		words = []string{""}
	}
	last, flags, name := words[len(words)-1], globalFlags, ""
	var pending *engine.Flag
	for _, word := range words[:len(words)-1] {
		at := slices.IndexFunc(flags, func(f engine.Flag) bool { return !f.Positional() && slices.Contains(f.Names, word) })
		switch {
		case word == "=": // bash splits --format=json
		case pending != nil:
			pending = nil
		case at >= 0 && flags[at].TakesValue():
			pending = &flags[at]
		case name == "" && !strings.HasPrefix(word, "-"):
			name, flags = word, slices.Concat(a.flagsOf(word), globalFlags)
		}
	}
	var candidates []string
	switch {
	case pending != nil && pending.Names[0] == "--fabric" && last != "":
		candidates = []string{"hardware", "demo", "ibsim"}
	case pending != nil:
		candidates = pending.Choices
	case strings.HasPrefix(last, "-"):
		for _, f := range append(flags, option("--help", "", "")) {
			candidates = append(candidates, f.Names...)
		}
	case name == "" || name == "help" || name == "show":
		candidates = commandNames()
		for _, entry := range a.engine.List() {
			candidates = append(candidates, entry.Name)
		}
		if name == "help" {
			candidates = append(candidates, a.engine.TopicNames()...)
		}
	default:
		candidates = flags[0].Choices
	}
	text := ""
	for _, candidate := range slices.Compact(slices.Sorted(slices.Values(candidates))) {
		if strings.HasPrefix(candidate, last) {
			text += candidate + "\n"
		}
	}
	return a.print(text)
}

func (a *app) flagsOf(name string) []engine.Flag {
	for _, c := range commands() {
		if c.name == name {
			return c.header.Flags
		}
	}
	if s, err := a.engine.Find(name); err == nil {
		return s.Header.Flags
	}
	return nil
}
