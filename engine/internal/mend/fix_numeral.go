package mend

import (
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/yuin/gopher-lua/ast"
)

// mendNumeral respells a literal that gopher-lua would read by Go's rules, where
// 0100 is octal and an overflow is NaN. It refuses an integer that would be
// rounded, as that is nearly always a GUID.
func mendNumeral(e *ast.NumberExpr) {
	const alwaysExactDigits = 15
	text := e.Value
	digits, base := text, 10
	if isHex(text) {
		digits, base = text[2:], 16
	}
	if len(text) > alwaysExactDigits && (base == 16 || !strings.ContainsAny(text, ".eE")) && !isExact(text, digits, base) {
		refuse(e.Line(), "a Lua number cannot hold %.40s exactly; if it is a GUID or a key, quote it: \"%.40[1]s\"", text)
	}
	if len(text) > 1 {
		e.Value = decimalLiteral(text)
	}
}

func isExact(text, digits string, base int) bool {
	n, _ := parseNumber(text)
	if math.IsInf(n, 0) {
		return false
	}
	held, _ := big.NewFloat(n).Int(nil)
	return strings.EqualFold(strings.TrimLeft(held.Text(base), "0"), strings.TrimLeft(digits, "0"))
}

func decimalLiteral(text string) string {
	n, _ := parseNumber(text)
	return strconv.FormatFloat(n, 'e', -1, 64)
}

// mendNegativeZero has -0 computed at run time, because the constant table
// cannot tell it from 0.
func mendNegativeZero(e *ast.UnaryMinusOpExpr) {
	if number, ok := e.Expr.(*ast.NumberExpr); ok {
		if n, _ := parseNumber(number.Value); n == 0 {
			e.Expr = at(number, &ast.StringExpr{Value: "0"})
		}
	}
}
