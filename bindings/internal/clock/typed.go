package clock

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
	lua "github.com/yuin/gopher-lua"
)

var typedFunc = engine.Func{
	Name: "typed",
	Summary: "Reads a time as a person types it. One with no zone is local. A duration means that long ago, and a time " +
		"that lacks its day or its year is the latest that is not in the future. A bare number is refused, and so is " +
		"a date such as 05/01/2026, which can be read two ways. A whole date may be in the future.",
	Params: bind.Params{
		engine.P("text", "string", `such as "03:10", "yesterday 3pm", "sat 08:00", "5 Jan", "2026-01-05 09:30 UTC" or "2d"`),
		engine.P("options?", "table", "",
			engine.P("next?", "boolean", "look ahead: a duration is that long from now, and 03:10 is the next such time"),
			engine.P("from?", "number", "look back or ahead from this time, and not from now; `tomorrow` stays what it is")),
	},
	Results: bind.Params{
		engine.P("time", "number|nil", "seconds since 1970"),
		engine.P("why", "string|nil", "it is not a time, and what to type"),
	},
	Example: `print(clock.typed("yesterday 03:10"))`,
	Run:     typed,
}

func typed(c engine.Call) bind.Results {
	options := c.Options(2)
	now := c.Settings().Clock.Now().Local()
	reader := timeReader{now: now, from: now, looksAhead: lua.LVAsBool(options.Get("next"))}
	if from, isGiven := options.Get("from").(lua.LNumber); isGiven {
		reader.from = time.UnixMilli(int64(from * 1000))
	}
	moment, err := reader.read(c.Text(1))
	if err != nil {
		return engine.Return(lua.LNil, lua.LString(fmt.Sprintf("%q %v", c.Text(1), err)))
	}
	return engine.Return(bind.Time(moment))
}

// timeReader completes what a typed time leaves out.
type timeReader struct {
	now        time.Time // in the local zone
	from       time.Time
	looksAhead bool
}

var (
	errNoTime     = errors.New(`is not a time: type one such as 03:10, "yesterday 22:00", "2026-01-05 09:30" or 2h`)
	errBareNumber = errors.New("is a bare number: give a unit, as in 2h or 3d, or a time, as in 03:10 or 2026-01-05")
	errTwoWays    = errors.New(`can be read two ways: put the year first, as in 2026-01-05, or name the month, as in "5 Jan"`)
	errSkipped    = errors.New("never shows on the local clock, which is put forward then: give a zone, as in +01:00")

	// The T of ISO 8601.
	isoSeparator = regexp.MustCompile(`(\d)t(\d)`)
	timeOfDay    = regexp.MustCompile(`\b(\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?|\d\d? ?[ap]m|noon|midnight)` +
		` ?(z\b|[+-]\d\d(?::?\d\d)?\b)?`)
	ordinal     = regexp.MustCompile(`(\d)(st|nd|rd|th)\b`)
	numbersOnly = regexp.MustCompile(`^\d\d?[/.-]\d\d?([/.-]\d*)?$`)

	timeLayouts     = []string{"15:04", "15:04:05", "3pm", "3:04pm", "3:04:05pm"}
	dateLayouts     = []string{"2006-1-2", "2006/1/2", "2 Jan 2006", "2 January 2006", "Jan 2 2006", "January 2 2006", "2-Jan-2006"}
	yearlessLayouts = []string{"2 Jan", "2 January", "Jan 2", "January 2"}
	daysFromToday   = map[string]int{"yesterday": -1, "today": 0, "tomorrow": 1}
)

// farthestDays reaches from any day to a 29 February.
const farthestDays = 8 * 366

func (r timeReader) read(text string) (time.Time, error) {
	text = strings.Join(strings.Fields(strings.ToLower(strings.ReplaceAll(text, ",", " "))), " ")
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		return time.Time{}, errBareNumber
	}
	if text == "now" {
		return r.now, nil
	}
	if seconds, err := strconv.ParseUint(strings.TrimPrefix(text, "@"), 10, 33); err == nil {
		return time.Unix(int64(seconds), 0), nil
	}
	if moment, isDuration := r.readDuration(text); isDuration {
		return moment, nil
	}
	return r.readCalendar(text)
}

func (r timeReader) readDuration(text string) (moment time.Time, isDuration bool) {
	rest, saysAhead := strings.CutPrefix(text, "in ")
	rest, saysBack := strings.CutSuffix(rest, " ago")
	if _, err := strconv.ParseFloat(rest, 64); err == nil {
		return moment, false
	}
	duration, err := engine.ParseDuration(rest)
	switch {
	case err != nil || saysAhead && saysBack:
		return moment, false
	case saysAhead:
		return r.now.Add(duration), true
	case saysBack:
		return r.now.Add(-duration), true
	case r.looksAhead:
		return r.from.Add(duration), true
	}
	return r.from.Add(-duration), true
}

// calendarTime is a typed day and time of day, taken apart.
type calendarTime struct {
	clock   time.Time // only its time of day counts
	zone    *time.Location
	weekday string
	date    string // whatever is left
}

func (r timeReader) readCalendar(text string) (time.Time, error) {
	parts, err := r.split(text)
	if err != nil {
		return time.Time{}, err
	}
	if days, isNamed := daysFromToday[parts.date]; isNamed {
		return parts.on(r.now.In(parts.zone).AddDate(0, 0, days))
	}
	if day, isWhole := parseAny(dateLayouts, parts.date); isWhole {
		return parts.on(day)
	}
	if day, lacksYear := parseAny(yearlessLayouts, parts.date); lacksYear {
		return r.nearest(parts, func(other time.Time) bool { return other.Month() == day.Month() && other.Day() == day.Day() })
	}
	switch {
	case parts.date == "":
		return r.nearest(parts, parts.hasWeekdayOf)
	case numbersOnly.MatchString(parts.date):
		return time.Time{}, errTwoWays
	}
	return time.Time{}, errNoTime
}

func (r timeReader) split(text string) (calendarTime, error) {
	parts := calendarTime{zone: r.now.Location()}
	text = isoSeparator.ReplaceAllString(text, "$1 $2")
	match := timeOfDay.FindStringSubmatch(text)
	if match != nil {
		var isTime bool
		spelt := strings.NewReplacer(" ", "", "noon", "12:00", "midnight", "00:00").Replace(match[1])
		if parts.clock, isTime = parseAny(timeLayouts, spelt); !isTime {
			return parts, errNoTime
		}
		if match[2] != "" {
			offset, isOffset := parseAny([]string{"Z07:00", "Z0700", "Z07"}, strings.ToUpper(match[2]))
			if !isOffset {
				return parts, errNoTime
			}
			_, seconds := offset.Zone()
			parts.zone = time.FixedZone("", seconds)
		}
		text = strings.Replace(text, match[0], " ", 1)
	}

	var dateWords []string
	for word := range strings.FieldsSeq(ordinal.ReplaceAllString(text, "$1")) {
		if zone := r.zoneNamed(word); zone != nil {
			if match != nil && match[2] != "" {
				continue // the offset has said it already
			}
			parts.zone = zone
		} else if isWeekday(word) && parts.weekday == "" {
			parts.weekday = word
		} else if word != "at" {
			dateWords = append(dateWords, word)
		}
	}
	parts.date = strings.Join(dateWords, " ")
	if match == nil && parts.weekday == "" && parts.date == "" {
		return parts, errNoTime
	}
	return parts, nil
}

// zoneNamed knows UTC and the local zone's own names. Others are not unique: CST is in America and in China.
func (r timeReader) zoneNamed(word string) *time.Location {
	if word == "utc" || word == "gmt" {
		return time.UTC
	}
	for _, season := range []time.Month{time.January, time.July} {
		name, offset := time.Date(r.now.Year(), season, 1, 0, 0, 0, 0, r.now.Location()).Zone()
		if strings.EqualFold(name, word) {
			return time.FixedZone(name, offset)
		}
	}
	return nil
}

func isWeekday(word string) bool {
	for day := time.Sunday; day <= time.Saturday; day++ {
		if namesWeekday(word, day) {
			return true
		}
	}
	return false
}

func namesWeekday(word string, day time.Weekday) bool {
	return len(word) >= len("mon") && strings.HasPrefix(strings.ToLower(day.String()), word)
}

func (t calendarTime) hasWeekdayOf(day time.Time) bool {
	return t.weekday == "" || namesWeekday(t.weekday, day.Weekday())
}

// on gives the time of day on a day.
func (t calendarTime) on(day time.Time) (time.Time, error) {
	if !t.hasWeekdayOf(day) {
		return time.Time{}, fmt.Errorf("names the wrong day: %s is a %s", day.Format(time.DateOnly), day.Weekday())
	}
	hour, minute, second := t.clock.Clock()
	moment := time.Date(day.Year(), day.Month(), day.Day(), hour, minute, second, t.clock.Nanosecond(), t.zone)
	if moment.Hour() != hour || moment.Minute() != minute {
		return moment, errSkipped
	}
	return moment, nil
}

// nearest goes back or ahead, day by day, to the first time that fits.
func (r timeReader) nearest(parts calendarTime, fits func(day time.Time) bool) (time.Time, error) {
	step := -1
	if r.looksAhead {
		step = 1
	}
	year, month, today := r.from.In(parts.zone).Date()
	for distance := range farthestDays {
		day := time.Date(year, month, today+step*distance, 0, 0, 0, 0, time.UTC)
		if !fits(day) {
			continue
		}
		moment, err := parts.on(day)
		if moment.IsZero() || moment.After(r.from) == r.looksAhead {
			return moment, err
		}
	}
	return time.Time{}, errNoTime
}

func parseAny(layouts []string, text string) (time.Time, bool) {
	for _, layout := range layouts {
		if parsed, err := time.Parse(layout, text); err == nil {
			return parsed, true
		}
	}
	return time.Time{}, false
}
