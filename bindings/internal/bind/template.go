package bind

import (
	"slices"
	"strings"
)

// Template is text with {placeholders}, split once so that filling it in many times is cheap.
type Template []TemplatePart

// TemplatePart is literal text, and then a placeholder.
type TemplatePart struct {
	Text string
	Word int // the placeholder's place among the words, or NoWord
}

// NoWord ends a template.
const NoWord = -1

// ParseTemplate appends to t. Braces around anything but one of the words stay as they are.
func ParseTemplate(t Template, text string, words []string) Template {
	start := 0
	for at := 0; at < len(text); at++ {
		if text[at] != '{' {
			continue
		}
		name, _, closed := strings.Cut(text[at+1:], "}")
		word := slices.Index(words, name)
		if closed && word >= 0 {
			t = append(t, TemplatePart{text[start:at], word})
			at += len(name) + 1
			start = at + 1
		}
	}
	return append(t, TemplatePart{text[start:], NoWord})
}
