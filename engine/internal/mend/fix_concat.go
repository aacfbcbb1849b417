package mend

import (
	"strings"

	lua "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/ast"
)

// gopher-lua's .. formats numbers by Go's rules and has no length limit, so
// each chain of them becomes one call.

const concatHelper helper = helperPrefix + "concat"

func concatOperands(e *ast.StringConcatOpExpr) []ast.Expr {
	operands := make([]ast.Expr, 0, 4)
	for {
		operands = append(operands, e.Lhs)
		next, ok := e.Rhs.(*ast.StringConcatOpExpr)
		if !ok {
			return append(operands, e.Rhs)
		}
		e = next
	}
}

func concatCall(e *ast.StringConcatOpExpr, operands []ast.Expr) ast.Expr {
	setSingle(operands[len(operands)-1], true)
	return concatHelper.call(e, operands...)
}

func (in *interpreter) concat(L *lua.LState) int {
	if left, ok := L.Get(1).(lua.LString); ok && L.GetTop() == 2 {
		if right, ok := L.Get(2).(lua.LString); ok { // the commonest case
			in.checkLength(L, len(left)+len(right))
			return push(L, left+right)
		}
	}
	// The operator groups from the right, which metamethods can observe.
	for top := L.GetTop(); top > 1; top = L.GetTop() {
		first, size := top+1, 0
		for ; first > 1; first-- {
			n, ok := textSize(L.Get(first - 1))
			if !ok {
				break
			}
			size += n
		}
		var joined lua.LValue
		if first < top {
			joined = in.join(L, first, size)
		} else {
			first = top - 1
			joined = concatByMetamethod(L, L.Get(first), L.Get(top))
		}
		if first == 1 {
			L.Push(joined)
			break
		}
		L.SetTop(first - 1)
		L.Push(joined)
	}
	return 1
}

// typicalNumberSize is the room set aside for a number not yet formatted.
const typicalNumberSize = 8

func textSize(v lua.LValue) (size int, isText bool) {
	switch v := v.(type) {
	case lua.LString:
		return len(v), true
	case lua.LNumber:
		return typicalNumberSize, true
	}
	return 0, false
}

// join concatenates the strings and numbers from first to the top of the stack.
func (in *interpreter) join(L *lua.LState, first, size int) lua.LString {
	var joined strings.Builder
	joined.Grow(min(size, in.MaxString))
	for i, top := first, L.GetTop(); i <= top; i++ {
		in.writeText(L, &joined, L.Get(i))
	}
	return lua.LString(joined.String())
}

// writeText appends a string or a number.
func (in *interpreter) writeText(L *lua.LState, out *strings.Builder, v lua.LValue) {
	switch v := v.(type) {
	case lua.LString:
		in.checkLength(L, out.Len()+len(v))
		out.WriteString(string(v))
	case lua.LNumber:
		var digits [32]byte
		out.Write(appendNumber(digits[:0], float64(v)))
		in.checkLength(L, out.Len())
	}
}

func concatByMetamethod(L *lua.LState, left, right lua.LValue) lua.LValue {
	method := L.GetMetaField(left, "__concat")
	if method == lua.LNil {
		method = L.GetMetaField(right, "__concat")
	}
	if method == lua.LNil {
		culprit := left
		if lua.LVCanConvToString(left) {
			culprit = right
		}
		L.RaiseError("attempt to concatenate a %s value", culprit.Type())
	}
	return callForValue(L, method, left, right)
}
