// Package pattern reads the small languages that functions take as arguments: patterns for times and numbers,
// time zones and JSON paths. Plans use it to check constants early, and engines to compute.
package pattern

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Time is a compiled Java date pattern, such as dd/MM/yyyy HH:mm.
type Time []timeField

// timeField is a run of one pattern letter, a bracket of an optional part, or with no letter a literal.
type timeField struct {
	letter  byte
	width   int
	literal string
}

const timeLetters = "yuYQqMLwdDEeHkhKmsSaXxZzV"

func isLetter(b byte) bool { return b|0x20 >= 'a' && b|0x20 <= 'z' }

// CompileTime reads a Java date pattern. Y is the week's year beside a week, and otherwise the calendar year,
// which is what those who write it mean.
func CompileTime(pattern string) (Time, error) {
	var fields Time
	optional := false
	for rest := pattern; rest != ""; {
		field := timeField{letter: rest[0], width: 1}
		switch {
		case field.letter == '\'':
			var closed bool
			if field, closed = quoted(rest); !closed {
				return nil, errors.New("a quote is never closed")
			}
		case field.letter == '[' || field.letter == ']':
			if optional == (field.letter == '[') {
				return nil, errors.New("brackets must come in pairs, and not within each other")
			}
			optional = !optional
		case strings.IndexByte(timeLetters, field.letter) >= 0:
			field.width = len(rest) - len(strings.TrimLeft(rest, rest[:1]))
		case isLetter(field.letter) && field.letter != 'T':
			return nil, fmt.Errorf("%c is not a pattern letter; write as in yyyy-MM-dd HH:mm:ss, with other letters in single quotes", field.letter)
		default:
			field = timeField{literal: rest[:1], width: 1}
		}
		fields, rest = append(fields, field), rest[field.width:]
	}
	if optional {
		return nil, errors.New("a bracket is never closed")
	}
	hasWeek := slices.ContainsFunc(fields, func(field timeField) bool { return field.letter == 'w' })
	for i := range fields {
		if fields[i].letter == 'Y' && !hasWeek {
			fields[i].letter = 'y'
		}
	}
	return fields, nil
}

// quoted reads a literal from its opening quote. Two quotes stand for one.
func quoted(text string) (field timeField, closed bool) {
	if strings.HasPrefix(text, "''") {
		return timeField{literal: "'", width: 2}, true
	}
	for i := 1; i < len(text); i++ {
		if strings.HasPrefix(text[i:], "''") {
			i++
		} else if text[i] == '\'' {
			return timeField{literal: strings.ReplaceAll(text[1:i], "''", "'"), width: i + 1}, true
		}
	}
	return field, false
}

// Format prints a time in UTC, with English names.
func (p Time) Format(t time.Time) string {
	t = t.UTC()
	var text strings.Builder
	for _, field := range p {
		text.WriteString(field.format(t))
	}
	return text.String()
}

func (f timeField) format(t time.Time) string {
	name := func(full string) string {
		if f.width < 4 {
			return full[:3]
		}
		return full
	}
	switch f.letter {
	case 0, '[', ']':
		return f.literal
	case 'E':
		return name(t.Weekday().String())
	case 'M', 'L':
		if f.width >= 3 {
			return name(t.Month().String())
		}
	case 'Q', 'q':
		if f.width >= 3 {
			return "Q" + strconv.Itoa(f.number(t))
		}
	case 'S':
		return (padded(t.Nanosecond(), 9) + strings.Repeat("0", f.width))[:f.width]
	case 'a':
		return t.Format("PM")
	case 'X':
		return "Z"
	case 'x':
		return [...]string{"+00", "+0000", "+00:00"}[min(f.width, 3)-1]
	case 'Z':
		return "+0000"
	case 'z', 'V':
		return "UTC"
	}
	return padded(f.number(t), f.width)
}

func (f timeField) number(t time.Time) int {
	switch f.letter {
	case 'Q', 'q':
		return (int(t.Month()) + 2) / 3
	case 'M', 'L':
		return int(t.Month())
	case 'w':
		_, week := t.ISOWeek()
		return week
	case 'd':
		return t.Day()
	case 'D':
		return t.YearDay()
	case 'e':
		return int(t.Weekday()) + 1
	case 'H':
		return t.Hour()
	case 'k':
		return (t.Hour()+23)%24 + 1
	case 'h':
		return (t.Hour()+11)%12 + 1
	case 'K':
		return t.Hour() % 12
	case 'm':
		return t.Minute()
	case 's':
		return t.Second()
	}
	if f.letter == 'u' && f.width == 1 { // in Java's older patterns, the weekday from Monday
		return (int(t.Weekday())+6)%7 + 1
	}
	year := t.Year()
	if f.letter == 'Y' {
		year, _ = t.ISOWeek()
	}
	if f.width == 2 {
		return year % 100
	}
	return year
}

func padded(n, width int) string {
	digits := strconv.Itoa(n)
	return strings.Repeat("0", max(0, width-len(digits))) + digits
}
