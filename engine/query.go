package engine

import (
	"regexp"
	"strings"

	"github.com/ibtally/ibtally/engine/internal/mend"
)

var (
	// queryStart leaves out what only Lua goes on with, as in `with = 1` and `select(2, ...)`.
	queryStart = regexp.MustCompile(`^\s*(?i:select|with)(\s+[^\s=.,:{]|\*)`)
	selectCall = regexp.MustCompile(`^\s*select\s*(\(|["']#["'])`)
	sqlQuoted  = regexp.MustCompile(`'[^']*'|"[^"]*"|--.*`)
)

// isQuery reports whether a REPL entry is SQL.
func isQuery(input string) bool {
	if selectCall.MatchString(input) {
		if _, err := mend.Parse([]byte("return "+input), promptName); err == nil {
			return false
		}
	}
	return queryStart.MatchString(input)
}

// queryGoesOn reports whether a query has an open parenthesis, or ends in a comma.
func queryGoesOn(query string) bool {
	bare := strings.TrimSpace(sqlQuoted.ReplaceAllStringFunc(query, func(token string) string {
		if strings.HasPrefix(token, "--") {
			return ""
		}
		return "''"
	}))
	return strings.Count(bare, "(") > strings.Count(bare, ")") || strings.HasSuffix(bare, ",")
}

// queryAsLua quotes a query with brackets that nothing in it can close.
func queryAsLua(query string) string {
	level := "=="
	for strings.Contains(query, "]"+level) {
		level += "="
	}
	return "sql.rows([" + level + "[" + strings.TrimSpace(query) + "]" + level + "])"
}
