package mend

import (
	"math"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

const maxCachedPatterns = 256

// checkPattern compiles argument 2.
func (in *interpreter) checkPattern(L *lua.LState, canAnchor bool) *pattern {
	key := patternKey{checkString(L, 2), canAnchor}
	if compiled, ok := in.patterns[key]; ok {
		return compiled
	}
	compiled, err := compilePattern(key)
	raiseIfFailed(L, err)
	if len(in.patterns) == maxCachedPatterns {
		clear(in.patterns)
	}
	in.patterns[key] = compiled
	return compiled
}

// searchStart reads argument 3 as an offset into subject.
func searchStart(L *lua.LState, subject string) int {
	return min(max(fromStart(optionalInt(L, 3, 1), subject)-1, 0), len(subject))
}

func (in *interpreter) find(L *lua.LState) int {
	subject, text := checkString(L, 1), checkString(L, 2)
	from := searchStart(L, subject)
	if L.ToBool(4) || !strings.ContainsAny(text, "^$*+?.([%-") {
		offset := strings.Index(subject[from:], text)
		if offset < 0 {
			return push(L, lua.LNil)
		}
		return push(L, lua.LNumber(from+offset+1), lua.LNumber(from+offset+len(text)))
	}
	m := matcher{pattern: in.checkPattern(L, true), thread: L, subject: subject}
	if !m.search(from) {
		return push(L, lua.LNil)
	}
	return push(L, lua.LNumber(m.whole.start+1), lua.LNumber(m.whole.end)) + m.pushCaptures(len(m.isPosition))
}

func (in *interpreter) match(L *lua.LState) int {
	m := matcher{subject: checkString(L, 1), pattern: in.checkPattern(L, true), thread: L}
	if !m.search(searchStart(L, m.subject)) {
		return push(L, lua.LNil)
	}
	return m.pushCaptures(m.resultCount())
}

func (in *interpreter) gmatch(L *lua.LState) int {
	m := matcher{subject: checkString(L, 1), pattern: in.checkPattern(L, false)}
	from := 0
	return push(L, L.NewFunction(func(L *lua.LState) int {
		m.thread = L
		if !m.search(from) {
			return 0
		}
		from = m.resumeAt()
		return m.pushCaptures(m.resultCount())
	}))
}

func (in *interpreter) gsub(L *lua.LState) int {
	m := matcher{subject: checkString(L, 1), pattern: in.checkPattern(L, true), thread: L}
	replacement, limit := L.Get(3), optionalInt(L, 4, math.MaxInt)
	template, isTemplate := toText(replacement)
	if !isTemplate && replacement.Type() != lua.LTTable && replacement.Type() != lua.LTFunction {
		typeError(L, 3, "string, function or table")
	}
	if m.anchored {
		limit = min(limit, 1)
	}
	var out strings.Builder
	count, copied := 0, 0
	for from := 0; count < limit && m.search(from); from = m.resumeAt() {
		if count++; count == 1 {
			out.Grow(len(m.subject))
		}
		out.WriteString(m.subject[copied:m.whole.start])
		copied = m.whole.end
		if isTemplate {
			in.expandTemplate(&out, &m, template)
		} else {
			in.writeText(L, &out, computeReplacement(&m, replacement))
		}
	}
	if count == 0 {
		return push(L, lua.LString(m.subject), lua.LNumber(0))
	}
	in.checkLength(L, out.Len()+len(m.subject)-copied)
	out.WriteString(m.subject[copied:])
	return push(L, lua.LString(out.String()), lua.LNumber(count))
}

func (in *interpreter) expandTemplate(out *strings.Builder, m *matcher, template string) {
	for {
		plain, rest, escaped := strings.Cut(template, "%")
		in.checkLength(m.thread, out.Len()+len(plain))
		out.WriteString(plain)
		switch {
		case !escaped:
			return
		case rest == "":
			m.thread.RaiseError("%s", "replacement string ends with '%' (write %% for a percent sign)")
		case !isDigit(rest[0]):
			out.WriteByte(rest[0])
		case rest[0] == '0':
			in.writeText(m.thread, out, lua.LString(m.text(m.whole)))
		case int(rest[0]-'0') > m.resultCount():
			m.thread.RaiseError("invalid capture index %%%c in replacement string", rest[0])
		default:
			in.writeText(m.thread, out, m.capture(int(rest[0]-'1')))
		}
		template = rest[1:]
	}
}

// computeReplacement asks a table or a function what replaces the match.
func computeReplacement(m *matcher, source lua.LValue) lua.LValue {
	L := m.thread
	var result lua.LValue
	if source.Type() == lua.LTTable {
		result = L.GetTable(source, m.capture(0))
	} else {
		L.Push(source)
		L.Call(m.pushCaptures(m.resultCount()), 1)
		result = L.Get(-1)
		L.Pop(1)
	}
	if lua.LVIsFalse(result) {
		return lua.LString(m.text(m.whole))
	}
	if !lua.LVCanConvToString(result) {
		L.RaiseError("invalid replacement value (a %s)", result.Type())
	}
	return result
}
