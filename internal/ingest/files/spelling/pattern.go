package spelling

import (
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strings"
	"time"
)

// Pattern is a compiled `format` setting.
type Pattern struct {
	steps  []step
	count  int64 // for counted times: microseconds in one unit
	serial bool
}

// step is a run of one pattern letter, or a literal, or a bracket of an optional section.
type step struct {
	letter  byte
	width   int
	literal string
	packed  bool // digits follow at once, so the width is exact
}

const microsPerDay = 24 * 60 * 60 * 1_000_000

var countedFormats = map[string]Pattern{
	"epoch_seconds": {count: 1_000_000}, "epoch_millis": {count: 1000}, "epoch_micros": {count: 1},
	"excel": {count: microsPerDay, serial: true},
}

// CompilePattern reads a Java-style pattern such as dd/MM/yyyy HH:mm, or the name of a counted time.
func CompilePattern(format string) (*Pattern, error) {
	if counted, ok := countedFormats[format]; ok {
		return &counted, nil
	}
	steps, letters, err := patternSteps(format)
	has := func(set string) bool { return strings.ContainsAny(letters, set) }
	switch {
	case err != nil:
		return nil, fmt.Errorf("format %q: %w", format, err)
	case !has("yuY") || !has("ML"):
		return nil, fmt.Errorf("format %q needs a year and a month, as in dd/MM/yyyy HH:mm (MM is the month, mm the minute)", format)
	case has("h") && !has("a"):
		return nil, fmt.Errorf("format %q has a 12-hour clock without AM or PM: add a, or write HH", format)
	case strings.Count(letters, "M")+strings.Count(letters, "L") > 1 && !has("["):
		return nil, fmt.Errorf("format %q has the month twice: minutes are mm", format)
	}
	for i := range len(steps) - 1 {
		next := steps[i+1]
		steps[i].packed = strings.IndexByte("yuYdHhmsS", next.letter) >= 0 || next.letter == 'M' && next.width < 3
	}
	return &Pattern{steps: steps}, nil
}

func patternSteps(format string) (steps []step, letters string, err error) {
	optional := false
	for rest := format; rest != ""; {
		size := 1
		switch first := rest[0]; {
		case first == '\'':
			literal, _, closed := strings.Cut(rest[1:], "'")
			if !closed {
				return nil, "", fmt.Errorf("a quote is never closed")
			}
			if size = len(literal) + 2; literal == "" {
				literal = "'"
			}
			steps = append(steps, step{literal: literal})
		case first == '[' || first == ']':
			if optional == (first == '[') {
				return nil, "", fmt.Errorf("brackets must come in pairs, and not within each other")
			}
			optional = !optional
			steps, letters = append(steps, step{letter: first}), letters+rest[:1]
		case strings.IndexByte("yuYMLdEHhmsSaXxZz", first) >= 0:
			size = len(rest) - len(strings.TrimLeft(rest, rest[:1]))
			steps, letters = append(steps, step{letter: first, width: size}), letters+rest[:1]
		case first != 'T' && first|0x20 >= 'a' && first|0x20 <= 'z':
			return nil, "", fmt.Errorf("%c is not a pattern letter; write as in dd/MM/yyyy HH:mm:ss, with other letters in single quotes", first)
		default:
			steps = append(steps, step{literal: rest[:1]})
		}
		rest = rest[size:]
	}
	if optional {
		return nil, "", fmt.Errorf("a bracket is never closed")
	}
	return steps, letters, nil
}

// Parse reads a text that follows the pattern. Leading zeros are optional wherever a separator follows.
func (p *Pattern) Parse(text string) (Time, bool) {
	if p.count != 0 {
		return p.counted(text)
	}
	t, c := Time{Day: 1}, cursor{rest: text}
	savedTime, savedCursor, optional := t, c, false
	for i := 0; i < len(p.steps); i++ {
		switch s := &p.steps[i]; {
		case s.letter == '[':
			savedTime, savedCursor, optional = t, c, true
		case s.letter == ']':
			optional = false
		case s.read(&c, &t):
		case !optional:
			return t, false
		default:
			for p.steps[i].letter != ']' {
				i++
			}
			t, c, optional = savedTime, savedCursor, false
		}
	}
	return t, c.rest == "" && t.valid()
}

func (s *step) read(c *cursor, t *Time) bool {
	var into *int
	switch s.letter {
	case 0:
		return s.literal == " " && c.spaces() || c.take(s.literal)
	case 'y', 'u', 'Y':
		if s.width == 2 && s.packed {
			return t.setYear(c.number(2))
		}
		return t.setYear(c.number(4)) && (s.width == 2 || !t.ShortYear)
	case 'E':
		return c.weekday()
	case 'S':
		return c.fraction(t)
	case 'a':
		afternoon, found := c.half()
		return found && t.setHalf(afternoon)
	case 'X', 'x', 'Z', 'z':
		return c.zone(t)
	case 'M', 'L':
		if s.width >= 3 {
			return c.month(t)
		}
		into = &t.Month
	case 'd':
		into = &t.Day
	case 'H', 'h':
		into, t.HasClock = &t.Hour, true
	case 'm':
		into = &t.Minute
	case 's':
		into = &t.Second
	}
	return (!s.packed || digitRun(c.rest) >= 2) && c.part(into)
}

func (p *Pattern) counted(text string) (Time, bool) {
	n, ok := ParseNumber(text, Point)
	if !ok || n.Currency != "" || n.Percent {
		return Time{}, false
	}
	if p.serial {
		days, _ := n.Float()
		moment, ok := FromSerial(days, false)
		return TimeOf(moment), ok && days >= 1
	}
	micros, scale := n.Exact()
	micros.Mul(micros, big.NewInt(p.count)).Div(micros, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil))
	t := TimeOf(time.UnixMicro(micros.Int64()).UTC())
	t.Zoned = true
	return t, micros.IsInt64() && t.valid()
}

// FromSerial reads a spreadsheet's count of days, to the millisecond.
func FromSerial(days float64, from1904 bool) (time.Time, bool) {
	const lastDay, falseLeapDay = 2958465, 60
	if !(days >= 0 && days < lastDay+1) {
		return time.Time{}, false
	}
	epoch := time.Date(1899, time.December, 30, 0, 0, 0, 0, time.UTC)
	if from1904 {
		epoch = time.Date(1904, time.January, 1, 0, 0, 0, 0, time.UTC)
	} else if days < falseLeapDay { // spreadsheets count a 29 February 1900
		days++
	}
	return time.UnixMilli(epoch.UnixMilli() + int64(math.Round(days*microsPerDay/1000))).UTC(), true
}

var numericDate = regexp.MustCompile(`^\d\d?([-/.])\d\d?[-/.](\d\d(?:\d\d)?)(?:(,? |T)\d\d?:\d\d(:\d\d)?([.,]\d+)?( ?[AaPp][Mm])?( ?[-+Z].*)?)?$`)

// PatternOf is the pattern of a numeric date such as 25/03/2026 14:30, read in that order. It is empty for other spellings.
func PatternOf(text string, order Reading) string {
	parts := numericDate.FindStringSubmatch(text)
	if parts == nil {
		return ""
	}
	first, second := "dd", "MM"
	if order == MonthFirst {
		first, second = second, first
	}
	pattern := first + parts[1] + second + parts[1] + strings.Repeat("y", len(parts[2]))
	if parts[3] == "" {
		return pattern
	}
	clock := "HH:mm"
	if parts[6] != "" {
		clock = "hh:mm"
	}
	pattern += strings.ReplaceAll(parts[3], "T", "'T'") + clock
	if parts[4] != "" {
		pattern += ":ss"
	}
	if parts[5] != "" {
		pattern += parts[5][:1] + "SSS"
	}
	for i, letters := range []string{"a", "XXX"} {
		if part := parts[6+i]; strings.HasPrefix(part, " ") {
			pattern += " " + letters
		} else if part != "" {
			pattern += letters
		}
	}
	return pattern
}
