package pattern

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

// reading is the state of one Parse.
type reading struct {
	rest                        string
	year, month, day, dayOfYear int
	hour, minute, second, nanos int
	half                        string // am or pm
	zone                        *time.Location
}

// Parse reads a whole text. Parts that the pattern lacks are those of 1970-01-01T00:00Z, leading zeros are optional
// wherever a separator follows, and a two-digit year lies from 1969 to 2068.
func (p Time) Parse(text string) (time.Time, bool) {
	r := reading{rest: strings.TrimSpace(text), year: 1970, month: 1, day: 1, dayOfYear: -1, zone: time.UTC}
	saved, optional := r, false
	for i := 0; i < len(p); i++ {
		packed := i+1 < len(p) && p[i+1].isDigits()
		switch {
		case p[i].letter == '[':
			saved, optional = r, true
		case p[i].letter == ']':
			optional = false
		case r.read(p[i], packed):
		case !optional:
			return time.Time{}, false
		default:
			for p[i].letter != ']' {
				i++
			}
			r, optional = saved, false
		}
	}
	return r.time()
}

func (r *reading) time() (time.Time, bool) {
	if r.half != "" && r.hour <= 12 {
		if r.hour %= 12; r.half == "pm" {
			r.hour += 12
		}
	}
	t := time.Date(r.year, time.Month(r.month), r.day, r.hour, r.minute, r.second, r.nanos, time.UTC)
	valid := r.rest == "" && int(t.Month()) == r.month && t.Day() == r.day && r.hour < 24 && r.minute < 60 && r.second < 60
	if r.dayOfYear >= 0 {
		t = t.AddDate(0, 0, r.dayOfYear-t.YearDay())
		valid = valid && t.Year() == r.year
	}
	return FromClock(t, r.zone), valid
}

func (f timeField) isDigits() bool {
	return strings.IndexByte("yuYwdDHkhKmsS", f.letter) >= 0 || strings.IndexByte("MLQq", f.letter) >= 0 && f.width < 3
}

func (r *reading) read(f timeField, packed bool) (ok bool) {
	two := func(into *int) bool {
		if packed {
			return r.digits(into, 2, 2)
		}
		return r.digits(into, 1, 2)
	}
	var ignored int
	switch f.letter {
	case 0:
		if r.rest, ok = strings.CutPrefix(r.rest, f.literal); f.literal == " " {
			r.rest = strings.TrimLeft(r.rest, " ")
		}
		return ok
	case 'y', 'u', 'Y':
		if f.width != 2 {
			return r.digits(&r.year, 4, 4)
		}
		ok = r.digits(&r.year, 2, 2)
		r.year = 1969 + (r.year+31)%100
		return ok
	case 'M', 'L':
		if f.width >= 3 {
			return r.name(&r.month, 12, func(i int) string { return time.Month(i).String() })
		}
		return two(&r.month)
	case 'E':
		return r.name(&ignored, 7, func(i int) string { return time.Weekday(i - 1).String() })
	case 'd':
		return two(&r.day)
	case 'D':
		return r.digits(&r.dayOfYear, 1, 3)
	case 'H', 'h', 'K':
		return two(&r.hour)
	case 'k':
		if ok = two(&r.hour); r.hour == 24 {
			r.hour = 0
		}
		return ok
	case 'm':
		return two(&r.minute)
	case 's':
		return two(&r.second)
	case 'S':
		before := len(r.rest)
		ok = r.digits(&r.nanos, 1, 9)
		for range 9 - (before - len(r.rest)) {
			r.nanos *= 10
		}
		return ok
	case 'a':
		size := min(2, len(r.rest))
		r.half, r.rest = strings.ToLower(r.rest[:size]), r.rest[size:]
		return r.half == "am" || r.half == "pm"
	case 'X', 'x', 'Z', 'z', 'V':
		return r.readZone()
	}
	return false // weeks and quarters print, but name no day
}

func (r *reading) digits(into *int, fewest, most int) bool {
	size := min(most, len(r.rest)-len(strings.TrimLeft(r.rest, "0123456789")))
	*into, _ = strconv.Atoi(r.rest[:size])
	r.rest = r.rest[size:]
	return size >= fewest
}

// name reads one of the names numbered from 1, in full or by its first three letters.
func (r *reading) name(into *int, count int, nameOf func(int) string) bool {
	for i := 1; i <= count; i++ {
		for _, name := range []string{nameOf(i), nameOf(i)[:3]} {
			if len(r.rest) >= len(name) && strings.EqualFold(r.rest[:len(name)], name) {
				*into, r.rest = i, r.rest[len(name):]
				return true
			}
		}
	}
	return false
}

var zoneText = regexp.MustCompile(`^(?:(?:UTC|GMT)?[+-]\d\d?(?::?\d\d)?|[A-Za-z]+(?:/[A-Za-z_-]+)*)`)

func (r *reading) readZone() bool {
	name := zoneText.FindString(r.rest)
	zone, err := Zone(name)
	r.zone, r.rest = zone, r.rest[len(name):]
	return err == nil
}
