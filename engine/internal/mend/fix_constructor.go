package mend

import (
	"slices"

	lua "github.com/yuin/gopher-lua"
	"github.com/yuin/gopher-lua/ast"
)

// gopher-lua stores the items of a constructor 50 at a time. It goes wrong when
// a keyed field or a call follows a full batch, and after 511 batches. Such
// constructors become calls: build(group(1, 2, keyed("x", 3)), group(...)).

const (
	fieldGroupHelper helper = helperPrefix + "field group"
	keyedFieldHelper helper = helperPrefix + "keyed field"
	buildTableHelper helper = helperPrefix + "build table"

	fieldsPerGroup = 32
	// Past these sizes the compiler's linear search for each constant starts to show.
	manyFields   = 1000
	manyLiterals = 500
)

func (r *rewriter) mendConstructor(e *ast.TableExpr, before rewriter) ast.Expr {
	large := len(e.Fields) > manyFields || r.literals-before.literals > manyLiterals
	items, faulty := 0, large
	for i, field := range e.Fields {
		afterFullBatch := items > 0 && items%lua.FieldsPerFlush == 0
		if field.Key != nil {
			// A call in the last field would otherwise be stored as items too.
			setSingle(field.Value, true)
			faulty = faulty || afterFullBatch
			continue
		}
		items++
		faulty = faulty || afterFullBatch && i == len(e.Fields)-1
	}
	if !faulty {
		return e
	}
	parts := make([]ast.Expr, len(e.Fields))
	for i, field := range e.Fields {
		parts[i] = field.Value
		if field.Key != nil {
			parts[i] = keyedFieldHelper.call(field.Key, field.Key, field.Value)
		} else if i < len(parts)-1 {
			setSingle(field.Value, true)
		}
	}
	if large && r.varargs == before.varargs {
		// A function for each group keeps every table of constants small.
		size := len(parts) * manyLiterals / max(r.literals-before.literals, 1)
		parts = groupCalls(parts, min(max(size, 1), fieldsPerGroup))
		for i, group := range parts {
			parts[i] = at(group, &ast.FuncCallExpr{Func: functionReturning(group), AdjustRet: true})
		}
		r.functions++
		r.literals = before.literals
	}
	for len(parts) > fieldsPerGroup {
		parts = groupCalls(parts, fieldsPerGroup)
	}
	return buildTableHelper.call(e, parts...)
}

func groupCalls(parts []ast.Expr, size int) []ast.Expr {
	var groups []ast.Expr
	for members := range slices.Chunk(parts, size) {
		groups = append(groups, fieldGroupHelper.call(members[0], members...))
	}
	return groups
}

// fieldGroup is part of a constructor on its way to buildTable.
type fieldGroup struct {
	items []lua.LValue
	keyed [][2]lua.LValue
}

func (*fieldGroup) String() string       { return "fields" }
func (*fieldGroup) Type() lua.LValueType { return lua.LTUserData }

func keyField(L *lua.LState) int {
	return push(L, &fieldGroup{keyed: [][2]lua.LValue{{L.Get(1), L.Get(2)}}})
}

func groupFields(L *lua.LState) int { return push(L, gatherFields(L)) }

func gatherFields(L *lua.LState) *fieldGroup {
	all := new(fieldGroup)
	for i := 1; i <= L.GetTop(); i++ {
		if group, ok := L.Get(i).(*fieldGroup); ok {
			all.items = append(all.items, group.items...)
			all.keyed = append(all.keyed, group.keyed...)
		} else {
			all.items = append(all.items, L.Get(i))
		}
	}
	return all
}

func buildTable(L *lua.LState) int {
	fields := gatherFields(L)
	table := L.CreateTable(len(fields.items), len(fields.keyed))
	for _, field := range fields.keyed {
		L.RawSet(table, field[0], field[1])
	}
	for i, item := range fields.items {
		table.RawSetInt(i+1, item)
	}
	return push(L, table)
}
