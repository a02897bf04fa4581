package spelling

import (
	"strings"
	"time"
	_ "time/tzdata" // zones must not depend on the host
)

// Time is a date and clock time as written.
type Time struct {
	Year, Month, Day            int
	Hour, Minute, Second, Micro int
	Offset                      int // seconds east of UTC, when Zoned
	Zoned                       bool
	HasClock                    bool
	ShortYear                   bool // the century was not written
	// Shows is the order that the spelling proves: none for 2026-03-04, DayFirst for 25/03/2026, and Either for
	// 03/04/2026, which is then held day first.
	Shows Reading
}

// ParseTime reads ISO 8601, numeric dates in either order, and dates with English month names, each with an optional clock and zone.
func ParseTime(text string) (Time, bool) {
	var t Time
	if t.readClean(text) {
		return t, t.valid()
	}
	c := cursor{rest: text}
	if !c.date(&t) {
		return t, false
	}
	if c.rest != "" {
		if !c.take("T") && !c.take("t") {
			c.take(",")
			if !c.spaces() {
				return t, false
			}
			c.take("at ")
		}
		if !c.clock(&t) {
			return t, false
		}
	}
	return t, c.rest == "" && t.valid()
}

// readClean is a short cut for 2026-03-04T09:30:00Z, the commonest spelling.
func (t *Time) readClean(s string) bool {
	if len(s) != len("2026-03-04T09:30:00Z") || s[4] != '-' || s[7] != '-' || s[10] != 'T' || s[13] != ':' || s[16] != ':' || s[19] != 'Z' {
		return false
	}
	var pairs [7]int
	for i, at := range [...]int{0, 2, 5, 8, 11, 14, 17} {
		if !isDigit(s[at]) || !isDigit(s[at+1]) {
			return false
		}
		pairs[i] = int(s[at]-'0')*10 + int(s[at+1]-'0')
	}
	t.Year, t.Month, t.Day, t.Hour, t.Minute, t.Second = pairs[0]*100+pairs[1], pairs[2], pairs[3], pairs[4], pairs[5], pairs[6]
	t.Zoned, t.HasClock = true, true
	return true
}

// Swapped is the other reading of a date that shows Either.
func (t Time) Swapped() Time {
	t.Day, t.Month = t.Month, t.Day
	return t
}

// In is the moment, using zone if the text named none. A clock time that came twice is the earlier one,
// and one that was skipped moves forward by the gap.
func (t *Time) In(zone *time.Location) time.Time {
	wall := time.Date(t.Year, time.Month(t.Month), t.Day, t.Hour, t.Minute, t.Second, t.Micro*1000, time.UTC)
	if t.Zoned || zone == time.UTC {
		return wall.Add(-time.Duration(t.Offset) * time.Second)
	}
	offsetAt := func(moment time.Time) time.Duration {
		_, seconds := moment.In(zone).Zone()
		return time.Duration(seconds) * time.Second
	}
	before, after := offsetAt(wall.Add(-24*time.Hour)), offsetAt(wall.Add(24*time.Hour))
	if before != after && offsetAt(wall.Add(-before)) != before && offsetAt(wall.Add(-after)) == after {
		return wall.Add(-after)
	}
	return wall.Add(-before)
}

// TimeOf is what the moment's own clock shows.
func TimeOf(moment time.Time) Time {
	year, month, day := moment.Date()
	hour, minute, second := moment.Clock()
	return Time{Year: year, Month: int(month), Day: day, Hour: hour, Minute: minute, Second: second, Micro: moment.Nanosecond() / 1000, HasClock: true}
}

var monthDays = [...]int{0, 31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}

func (t *Time) valid() bool {
	if t.Year < 1 || t.Year > 9999 || t.Month < 1 || t.Month > 12 || t.Day < 1 || t.Day > monthDays[t.Month] {
		return false
	}
	if t.Month == 2 && t.Day == 29 && (t.Year%4 != 0 || t.Year%100 == 0 && t.Year%400 != 0) {
		return false
	}
	return t.Hour < 24 && t.Minute < 60 && t.Second < 60
}

func (t *Time) setYear(year, digits int) bool {
	t.Year = year
	if digits == 2 {
		t.Year, t.ShortYear = 1950+(year+50)%100, true
	}
	return digits == 2 || digits == 4
}

// NotAfter gives a two-digit year the latest century that keeps the date from lying after that day.
func (t Time) NotAfter(day time.Time) Time {
	t.Year = day.Year()/100*100 + t.Year%100
	if t.Year*10000+t.Month*100+t.Day > day.Year()*10000+int(day.Month())*100+day.Day() {
		t.Year -= 100
	}
	return t
}

// setHalf applies AM or PM.
func (t *Time) setHalf(afternoon bool) bool {
	if t.Hour > 12 {
		return afternoon
	}
	if t.Hour %= 12; afternoon {
		t.Hour += 12
	}
	return true
}

// cursor consumes a text from the left.
type cursor struct{ rest string }

func (c *cursor) take(prefix string) (found bool) {
	c.rest, found = strings.CutPrefix(c.rest, prefix)
	return found
}

func (c *cursor) takeFold(prefix string) bool {
	if len(c.rest) < len(prefix) || !strings.EqualFold(c.rest[:len(prefix)], prefix) {
		return false
	}
	c.rest = c.rest[len(prefix):]
	return true
}

func (c *cursor) spaces() (found bool) {
	for c.take(" ") || c.take("\u00a0") || c.take("\u202f") {
		found = true
	}
	return found
}

func (c *cursor) number(most int) (value, digits int) {
	for digits < most && digits < len(c.rest) && isDigit(c.rest[digits]) {
		value = value*10 + int(c.rest[digits]-'0')
		digits++
	}
	c.rest = c.rest[digits:]
	return value, digits
}

func (c *cursor) part(into *int) bool {
	value, digits := c.number(2)
	*into = value
	return digits > 0
}

func (c *cursor) month(t *Time) bool {
	for month := time.January; month <= time.December; month++ {
		if name := month.String(); c.takeFold(name) || month == time.September && c.takeFold("Sept") || c.takeFold(name[:3]) {
			t.Month = int(month)
			return true
		}
	}
	return false
}

func (c *cursor) weekday() bool {
	for day := time.Sunday; day <= time.Saturday; day++ {
		if name := day.String(); c.takeFold(name) || c.takeFold(name[:3]) {
			return true
		}
	}
	return false
}

func (c *cursor) punctuation() { c.rest = strings.TrimLeft(c.rest, " ,./-") }

func (c *cursor) ordinal() { _ = c.take("st") || c.take("nd") || c.take("rd") || c.take("th") }

func (c *cursor) date(t *Time) bool {
	first, digits := c.number(8)
	if digits == 0 && c.weekday() {
		c.punctuation()
		first, digits = c.number(8)
	}
	switch digits {
	case 8:
		t.Year, t.Month, t.Day = first/10000, first/100%100, first%100
		return true
	case 4:
		t.Year = first
		separator := c.separator()
		return separator != "" && (c.part(&t.Month) || c.month(t)) && c.take(separator) && c.part(&t.Day)
	case 1, 2:
		t.Day = first
		if len(c.rest) > 1 && isDigit(c.rest[1]) {
			return c.numericDate(t)
		}
		c.ordinal()
		c.punctuation()
		if !c.month(t) {
			return false
		}
	case 0:
		if !c.month(t) {
			return false
		}
		c.punctuation()
		if !c.part(&t.Day) || digitRun(c.rest) > 0 {
			return false
		}
		c.ordinal()
	default:
		return false
	}
	c.punctuation()
	return t.setYear(c.number(4))
}

func (c *cursor) separator() string {
	if c.rest == "" || c.rest[0] != '-' && c.rest[0] != '/' && c.rest[0] != '.' {
		return ""
	}
	separator := c.rest[:1]
	c.rest = c.rest[1:]
	return separator
}

// numericDate reads on from the first part of 25/03/2026 or 3/25/26. In 25-03-26 the year could be at either end.
func (c *cursor) numericDate(t *Time) bool {
	separator := c.separator()
	if separator == "" || !c.part(&t.Month) || !c.take(separator) || !t.setYear(c.number(4)) || t.ShortYear && separator == "-" {
		return false
	}
	switch {
	case t.Day > 12:
		t.Shows = DayFirst
	case t.Month > 12:
		t.Day, t.Month, t.Shows = t.Month, t.Day, MonthFirst
	case t.Day != t.Month:
		t.Shows = Either
	}
	return true
}

func (c *cursor) clock(t *Time) bool {
	t.HasClock = true
	if run := digitRun(c.rest); run == 6 {
		c.part(&t.Hour)
		c.part(&t.Minute)
		c.part(&t.Second)
	} else if !c.part(&t.Hour) || !c.take(":") || !c.part(&t.Minute) || c.take(":") && !c.part(&t.Second) {
		return false
	}
	if (c.take(".") || c.take(",")) && !c.fraction(t) {
		return false
	}
	if c.rest == "" || c.rest == "Z" {
		t.Zoned = c.take("Z")
		return true
	}
	c.spaces()
	if afternoon, found := c.half(); found && !t.setHalf(afternoon) {
		return false
	}
	c.spaces()
	return c.rest == "" || c.zone(t)
}

// fraction keeps microseconds and drops what is finer.
func (c *cursor) fraction(t *Time) bool {
	value, digits := c.number(6)
	for range 6 - digits {
		value *= 10
	}
	t.Micro, c.rest = value, c.rest[digitRun(c.rest):]
	return digits > 0
}

func (c *cursor) half() (afternoon, found bool) {
	if c.takeFold("pm") || c.takeFold("p.m.") {
		return true, true
	}
	return false, c.takeFold("am") || c.takeFold("a.m.")
}

// zone reads Z, UTC, GMT and offsets. Abbreviations such as CST name several zones, and are refused.
func (c *cursor) zone(t *Time) bool {
	t.Zoned = c.takeFold("Z") || c.takeFold("UTC") || c.takeFold("GMT")
	sign := 1
	if c.take("-") {
		sign = -1
	} else if !c.take("+") {
		return t.Zoned
	}
	hours, digits := c.number(2)
	colon := c.take(":")
	minutes, minuteDigits := c.number(2)
	t.Zoned, t.Offset = true, sign*(hours*3600+minutes*60)
	if c.take("[") { // Java adds the region after the offset
		_, c.rest, _ = strings.Cut(c.rest, "]")
	}
	return digits > 0 && hours <= 18 && minutes < 60 && (minuteDigits == 2 || minuteDigits == 0 && !colon)
}
