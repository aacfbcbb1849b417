package bindings

import (
	"slices"
	"strings"
)

// template is text with {placeholders}, split once so that filling it in many times is cheap.
type template []templatePart

// templatePart is literal text, and then a placeholder's place among the words, or -1 for none.
type templatePart struct {
	text string
	word int
}

// parseTemplate appends to t. Braces around anything but one of the words stay as they are.
func parseTemplate(t template, text string, words []string) template {
	for at := 0; ; at++ {
		opens := strings.IndexByte(text[at:], '{')
		if opens < 0 {
			return append(t, templatePart{text, -1})
		}
		at += opens
		word := slices.IndexFunc(words, func(word string) bool {
			rest, starts := strings.CutPrefix(text[at+1:], word)
			return starts && strings.HasPrefix(rest, "}")
		})
		if word >= 0 {
			t, text, at = append(t, templatePart{text[:at], word}), text[at+len(words[word])+2:], -1
		}
	}
}
