package mend

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"syscall"
	"time"

	lua "github.com/yuin/gopher-lua"
)

func osClock(L *lua.LState) int {
	var usage syscall.Rusage
	raiseIfFailed(L, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return pushNumber(L, time.Duration(usage.Utime.Nano()+usage.Stime.Nano()).Seconds())
}

func osDiffTime(L *lua.LState) int {
	return push(L, lua.LNumber(checkInt(L, 1)-optionalInt(L, 2, 0)))
}

func (in *interpreter) osTime(L *lua.LState) int {
	now := in.Now()
	if L.Get(1) == lua.LNil {
		return push(L, lua.LNumber(now.Unix()))
	}
	table := checkTable(L, 1)
	const required = -1
	field := func(name string, fallback int) int {
		if n, ok := toNumber(L.GetField(table, name)); ok {
			return int(n)
		}
		if fallback == required {
			L.RaiseError("field '%s' missing in date table", name)
		}
		return fallback
	}
	day, month, year := field("day", required), field("month", required), field("year", required)
	t := time.Date(year, time.Month(month), day, field("hour", 12), field("min", 0), field("sec", 0), 0, now.Location())
	if wanted := L.GetField(table, "isdst"); wanted != lua.LNil && lua.LVAsBool(wanted) != t.IsDST() {
		if t.IsDST() {
			t = t.Add(time.Hour)
		} else {
			t = t.Add(-time.Hour)
		}
	}
	return push(L, lua.LNumber(t.Unix()))
}

func (in *interpreter) osDate(L *lua.LState) int {
	const latestSeconds = 1 << 55 // past this a year does not fit C's int
	format, t := optionalString(L, 1, "%c"), in.Now()
	if L.Get(2) != lua.LNil {
		seconds := checkNumber(L, 2)
		if !(math.Abs(seconds) < latestSeconds) {
			return push(L, lua.LNil)
		}
		t = time.Unix(int64(seconds), 0).In(t.Location())
	}
	format, universal := strings.CutPrefix(format, "!")
	if universal {
		t = t.In(time.FixedZone("GMT", 0))
	}
	if format == "*t" {
		return push(L, dateTable(L, t))
	}
	var out strings.Builder
	for i := 0; i < len(format); i++ {
		if format[i] == '%' && i+1 < len(format) {
			i++
			in.writeText(L, &out, lua.LString(dateConversion(t, format[i])))
		} else {
			out.WriteByte(format[i])
		}
	}
	return pushString(L, out.String())
}

func dateTable(L *lua.LState, t time.Time) *lua.LTable {
	table := L.CreateTable(0, 9)
	values := []int{t.Year(), int(t.Month()), t.Day(), t.Hour(), t.Minute(), t.Second(), int(t.Weekday()) + 1, t.YearDay()}
	for i, name := range []string{"year", "month", "day", "hour", "min", "sec", "wday", "yday"} {
		table.RawSetString(name, lua.LNumber(values[i]))
	}
	table.RawSetString("isdst", lua.LBool(t.IsDST()))
	return table
}

// dateLayouts holds the conversions of strftime that Go's layouts can express.
var dateLayouts = [256]string{
	'a': "Mon", 'A': "Monday", 'b': "Jan", 'B': "January", 'c': time.ANSIC, 'd': "02", 'D': "01/02/06",
	'e': "_2", 'F': time.DateOnly, 'h': "Jan", 'H': "15", 'I': "03", 'j': "002", 'm': "01", 'M': "04",
	'n': "\n", 'p': "PM", 'P': "pm", 'r': "03:04:05 PM", 'R': "15:04", 'S': "05", 't': "\t",
	'T': time.TimeOnly, 'x': "01/02/06", 'X': time.TimeOnly, 'y': "06", 'Y': "2006", 'z': "-0700",
	'Z': "MST", '%': "%",
}

func dateConversion(t time.Time, conversion byte) string {
	if layout := dateLayouts[conversion]; layout != "" {
		return t.Format(layout)
	}
	sinceSunday := int(t.Weekday())
	sinceMonday := (sinceSunday + 6) % 7
	isoYear, isoWeek := t.ISOWeek()
	switch conversion {
	case 'C':
		return fmt.Sprintf("%02d", t.Year()/100)
	case 'g':
		return fmt.Sprintf("%02d", isoYear%100)
	case 'G':
		return strconv.Itoa(isoYear)
	case 'k':
		return fmt.Sprintf("%2d", t.Hour())
	case 'l':
		return fmt.Sprintf("%2s", t.Format("3"))
	case 's':
		return strconv.FormatInt(t.Unix(), 10)
	case 'u':
		return strconv.Itoa(sinceMonday + 1)
	case 'U':
		return fmt.Sprintf("%02d", (t.YearDay()+6-sinceSunday)/7)
	case 'V':
		return fmt.Sprintf("%02d", isoWeek)
	case 'w':
		return strconv.Itoa(sinceSunday)
	case 'W':
		return fmt.Sprintf("%02d", (t.YearDay()+6-sinceMonday)/7)
	}
	return string([]byte{'%', conversion})
}
