package sitefile

import (
	"slices"
	"strings"
)

// Setting is one "name=value" line.
type Setting struct {
	Name, Value string
	Line        int
}

// ParseSettings reads a threshold file or ibdiag.conf. Lines without "=" above the first setting are taken for a
// title and returned apart, so that the caller can check that none is a mistyped setting.
func ParseSettings(file string, data []byte) (settings, titles []Setting, err error) {
	text, err := Decode(file, data)
	if err != nil {
		return nil, nil, err
	}
	for number, line := range Lines(text) {
		if line[0] == '#' || line[0] == ';' {
			continue
		}
		name, value, found := strings.Cut(line, "=")
		name, value = strings.TrimSpace(name), withoutComment(strings.TrimSpace(value))
		isSetting := found && name != "" && !strings.ContainsAny(name, " \t")
		switch {
		case isSetting:
			settings = append(settings, Setting{strings.Trim(name, `"`), value, number})
		case len(settings) == 0:
			titles = append(titles, Setting{Name: line, Line: number})
		default:
			return nil, nil, notSetting(file, number)
		}
	}
	if len(settings) == 0 && len(titles) > 0 {
		return nil, nil, notSetting(file, titles[0].Line)
	}
	return settings, titles, nil
}

// LooksLikeSetting reports whether a title starts with a known name, or has an equals sign that is no decoration.
func LooksLikeSetting(title string, known []string) bool {
	words := strings.FieldsFunc(title, func(r rune) bool { return strings.ContainsRune(" \t:,;=", r) })
	if len(words) > 0 && slices.ContainsFunc(known, func(name string) bool { return strings.EqualFold(name, words[0]) }) {
		return true
	}
	decorated := strings.Contains(title, "==") || strings.Contains(title, "=~=")
	return strings.Contains(title, "=") && !decorated
}

// notSetting does not quote the line, which could hold a key.
func notSetting(file string, line int) error {
	return Errorf(file, line, "expected name=value; start a comment with #")
}

func withoutComment(value string) string {
	if quoted, ok := strings.CutPrefix(value, `"`); ok {
		if inside, _, closed := strings.Cut(quoted, `"`); closed {
			return inside
		}
	}
	value, _, _ = strings.Cut(value, "#")
	return strings.TrimSpace(value)
}
