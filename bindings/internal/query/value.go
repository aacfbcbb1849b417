package query

import (
	"cmp"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/ibtally/ibtally/engine"
	"github.com/ncruces/go-sqlite3"
	lua "github.com/yuin/gopher-lua"
)

// value is one cell. Two that SQLite takes for equal are equal in Go too, once both are canonical.
type value struct {
	kind    sqlite3.Datatype // 0 is NULL too
	integer int64
	real    float64
	text    string
}

func integer(n int64) value { return value{kind: sqlite3.INTEGER, integer: n} }
func text(s string) value   { return value{kind: sqlite3.TEXT, text: s} }

func real(n float64) value {
	if math.IsNaN(n) {
		return value{}
	}
	return value{kind: sqlite3.FLOAT, real: n}
}

// exact gives a count times a factor. SQLite's integers end below 2^63, so a greater one keeps its digits as text.
func exact(count, factor uint64) value {
	if count <= math.MaxInt64/factor {
		return integer(int64(count * factor))
	}
	product := new(big.Int).SetUint64(count)
	return text(product.Mul(product, new(big.Int).SetUint64(factor)).String())
}

func isWhole(n float64) bool { return n == math.Trunc(n) && math.Abs(n) <= 1<<53 }

// valueOf converts a Lua value. A column of real numbers keeps them so, since SQL divides integers without a remainder.
func valueOf(c engine.Call, v lua.LValue, sqlType string) value {
	switch v := v.(type) {
	case *lua.LNilType:
		return value{}
	case lua.LString:
		return text(string(v))
	case lua.LBool:
		return integer(map[lua.LBool]int64{true: 1}[v])
	case lua.LNumber:
		if sqlType == "TEXT" {
			return text(c.ToString(v))
		}
		if sqlType != "REAL" && isWhole(float64(v)) {
			return integer(int64(v))
		}
		return real(float64(v))
	}
	if labelled, hasLabel := engine.As[labelledObject](v); hasLabel {
		return text(labelled.Label())
	}
	return text(c.Value(v).String())
}

type labelledObject interface {
	engine.Object
	Label() string
}

func fromSQLite(v sqlite3.Value) value {
	switch v.Type() {
	case sqlite3.INTEGER:
		return integer(v.Int64())
	case sqlite3.FLOAT:
		return real(v.Float())
	case sqlite3.NULL:
		return value{}
	default:
		return text(v.Text())
	}
}

func (v value) result(to sqlite3.Context) {
	switch v.kind {
	case sqlite3.INTEGER:
		to.ResultInt64(v.integer)
	case sqlite3.FLOAT:
		to.ResultFloat(v.real)
	case sqlite3.TEXT:
		to.ResultText(v.text)
	default: // a result that is not set is NULL
	}
}

func (v value) canonical() value {
	if v.kind == sqlite3.FLOAT && isWhole(v.real) {
		return integer(int64(v.real))
	}
	return v
}

// loose is the same for all that a comparison may take for equal, whatever its affinity or collation.
func (v value) loose() value {
	switch v.kind {
	case sqlite3.INTEGER:
		return real(float64(v.integer))
	case sqlite3.TEXT:
		trimmed := strings.TrimSpace(v.text)
		if trimmed != "" && trimmed[0] <= '9' {
			if number, err := strconv.ParseFloat(trimmed, 64); err == nil {
				return real(number)
			}
		}
		return text(strings.ToLower(trimmed))
	default:
		return v
	}
}

// compare orders values as SQLite does: NULL, numbers, and then text.
func compare(a, b value) int {
	if a.kind == sqlite3.INTEGER && b.kind == sqlite3.INTEGER {
		return cmp.Compare(a.integer, b.integer)
	}
	return cmp.Or(a.rank()-b.rank(), cmp.Compare(a.real+float64(a.integer), b.real+float64(b.integer)), strings.Compare(a.text, b.text))
}

func (v value) rank() int {
	switch v.kind {
	case sqlite3.INTEGER, sqlite3.FLOAT:
		return 1
	case sqlite3.TEXT:
		return 2
	default:
		return 0
	}
}
