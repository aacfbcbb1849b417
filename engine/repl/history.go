package repl

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/peterh/liner"
)

// history is a file of entries, one to a line. It is a convenience, so its failures are ignored.
type history struct{ path string }

const longestEntry = 4000

var (
	// An M_Key, the SA's or a VS key, a request's credentials, or a URL, since a webhook's is a secret.
	mentionsSecret = regexp.MustCompile(`(?i)m_?-?key|key["'\]]*\s*=[^=]|authorization|https?://`)
	// Strings and long brackets come first, so that a "--" inside one is not taken for a comment.
	stringOrComment = regexp.MustCompile(`"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|\[=*\[|--.*`)
)

// oneLine joins an entry's lines, so that it comes back whole. It refuses what cannot be joined, or might hold a secret.
func oneLine(entry string) (string, bool) {
	entry = strings.TrimSpace(entry)
	joinable := true
	if strings.Contains(entry, "\n") {
		lines := strings.Split(stringOrComment.ReplaceAllStringFunc(entry, func(token string) string {
			joinable = joinable && token[0] != '[' && !strings.HasPrefix(token, "--[")
			if token[0] == '-' {
				return ""
			}
			return token
		}), "\n")
		for i := range lines {
			lines[i] = strings.TrimSpace(lines[i])
		}
		entry = strings.Join(lines, " ")
	}
	return entry, joinable && len(entry) <= longestEntry && !mentionsSecret.MatchString(entry)
}

func (h history) load() []string {
	data, _ := os.ReadFile(h.path)
	entries := strings.FieldsFunc(strings.ToValidUTF8(string(data), "?"), func(r rune) bool { return r == '\n' })
	if len(entries) > 2*liner.HistoryLimit {
		entries = entries[len(entries)-liner.HistoryLimit:]
		_ = os.WriteFile(h.path, []byte(strings.Join(entries, "\n")+"\n"), 0o600)
	}
	return entries
}

// add appends at once, so that two REPLs can share the file and a killed one loses nothing.
func (h history) add(entry string) {
	if h.path == "" || os.MkdirAll(filepath.Dir(h.path), 0o700) != nil {
		return
	}
	if f, err := os.OpenFile(h.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err == nil {
		_, _ = f.WriteString(entry + "\n")
		f.Close()
	}
}
