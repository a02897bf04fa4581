package files

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/tarndata/tarn/internal/ingest/files/heading"
	"github.com/tarndata/tarn/internal/ingest/files/source"
	"github.com/tarndata/tarn/internal/ingest/files/spelling"
	"github.com/tarndata/tarn/internal/schema"
)

// profile is what one column's values have in common.
type profile struct {
	lastRow  int64 // the last that had the column
	path     string
	declared schema.Type
	meaning  heading.Meaning
	quoted   bool  // JSON has a string here, and it is no ISO 8601 time
	values   int64 // that are not null
	typed    int64 // of those, the ones that would not be null in a typed field

	notBoolean, notTime        bool
	sawTrue, sawFalse, sawWord bool

	strays                     int64 // values that are not quantities, counted only while they are few
	firstStray                 string
	marks                      spelling.Reading
	unclearNumber              string
	unclearComma, unclearPoint bool
	codeLike                   bool // some value is like +4712345678, 12E3 or 555 123
	digits, scale              int
	shortest                   int
	written                    bool // some number came as text
	percent, money, exponent   bool
	fractional                 bool   // some number is not whole
	padded                     string // the first number like 1.10, whose last decimal adds nothing to its value
	tenths                     bool   // some number is like 1.9

	orders      spelling.Reading
	unclearTime string
	unclear     *UnclearDate // set by choose
	clock       bool
	example     string // the first numeric date
	patterns    [2]*spelling.Pattern
	mixed       bool // no one pattern reads every date

	whole    bool // not every value is an object to take apart
	children map[string]*profile
	members  []*profile

	distinct map[uint64]struct{} // nil once the column cannot be a key
}

const fewStrays = 3

// fileEvidence is what all the columns show together.
type fileEvidence struct {
	mark, order spelling.Reading
	semicolons  bool
}

func (p *profile) isNumeric() bool {
	return p.typed > 0 && p.strays == 0 && (!p.codeLike || p.marks != 0)
}

func (p *profile) isTime() bool { return p.typed > 0 && !p.notTime && p.strays > 0 }

// showsMark is false for a column that stays text, such as versions, whose points are no decimal marks.
func (p *profile) showsMark() bool {
	return !p.quoted && p.meaning != heading.Code && p.meaning != heading.ID && !p.looksLikeVersions()
}

// looksLikeVersions holds for 1.9 beside 1.10: whatever writes amounts pads all of them, or none.
func (p *profile) looksLikeVersions() bool {
	return p.padded != "" && p.tenths && !p.money && !p.percent && p.meaning != heading.Amount && p.meaning != heading.Ratio
}

// observeString notes a JSON string. JSON has its own numbers and booleans, but no other way to write a time.
func (p *profile) observeString(text string) {
	isTime := !p.notTime && len(text) >= len(time.DateOnly) && text[4] == '-'
	p.quoted = p.quoted || !isTime && !spelling.IsMissing(strings.TrimSpace(text))
}

func (p *profile) observe(cell source.Cell, mark spelling.Reading) {
	p.values++
	if cell.Text = strings.TrimSpace(cell.Text); spelling.IsMissing(cell.Text) || cell.Kind == source.Failed {
		return
	}
	p.typed++
	p.notBoolean = p.notBoolean || !p.observeBoolean(cell.Text)
	if p.strays <= fewStrays && !p.observeNumber(cell, mark) {
		if p.strays++; p.strays == 1 {
			p.firstStray = fmt.Sprintf("%.40q", cell.Text)
		}
	}
	p.notTime = p.notTime || !p.observeTime(cell.Text)
}

func (p *profile) observeBoolean(text string) bool {
	value, ok := spelling.ParseBoolean(text)
	p.sawTrue, p.sawFalse, p.sawWord = p.sawTrue || value, p.sawFalse || !value, p.sawWord || len(text) > 3
	return ok && text[0] > '9'
}

func (p *profile) observeNumber(cell source.Cell, mark spelling.Reading) bool {
	text, written := cell.Text, cell.Kind < source.Number
	if !written {
		mark = spelling.Point
	}
	n, ok := spelling.ParseNumber(text, mark)
	if !ok || len(n.Whole) > 1 && n.Whole[0] == '0' {
		return false
	}
	p.codeLike = p.codeLike || written && n.Shows == 0 && strings.TrimPrefix(text, "-") != n.Whole && !plainQuantity.MatchString(text)
	if cell.Kind == source.Fraction {
		n.Exponent += 2
	}
	digits, scale := n.Digits()
	if decimals := strings.TrimRight(n.Fraction, "0"); decimals != "" {
		p.fractional = true
		if len(text) == len(n.Whole)+1+len(n.Fraction) && text[len(n.Whole)] == '.' && written {
			p.tenths = p.tenths || len(n.Fraction) == 1
			if len(n.Fraction) == 2 && len(decimals) == 1 && p.padded == "" {
				p.padded = strings.Clone(text)
			}
		}
	}
	switch {
	case mark != spelling.Either:
	case n.Shows == spelling.Either:
		comma := strings.Contains(text, ",")
		if p.unclearComma, p.unclearPoint = p.unclearComma || comma, p.unclearPoint || !comma; p.unclearNumber == "" {
			p.unclearNumber = strings.Clone(text)
		}
		digits, scale = digits+3, 0
	default:
		p.marks |= n.Shows
	}
	if p.typed == 1 || digits < p.shortest {
		p.shortest = digits
	}
	p.digits, p.scale = max(p.digits, digits), max(p.scale, scale)
	p.written, p.money = p.written || written, p.money || n.Currency != ""
	p.percent, p.exponent = p.percent || n.Percent || cell.Kind == source.Fraction, p.exponent || n.Exponent != 0
	return true
}

func (p *profile) observeTime(text string) bool {
	t, ok := spelling.ParseTime(text)
	if !ok || t.ShortYear && strings.Count(text, ".") == 2 && len(text) < len("01.02.26") { // 1.2.10 is a version
		return false
	}
	if p.clock = p.clock || t.HasClock; t.Shows != spelling.Either {
		p.orders |= t.Shows
	} else if p.unclearTime == "" {
		p.unclearTime = strings.Clone(text)
	}
	if p.typed == 1 && spelling.PatternOf(text, spelling.DayFirst) != "" {
		p.example = strings.Clone(text)
		p.patterns[0], _ = spelling.CompilePattern(spelling.PatternOf(text, spelling.DayFirst))
		p.patterns[1], _ = spelling.CompilePattern(spelling.PatternOf(text, spelling.MonthFirst))
	}
	if p.example != "" && !p.mixed {
		if _, ok := p.patterns[0].Parse(text); !ok {
			_, ok = p.patterns[1].Parse(text)
			p.mixed = !ok
		}
	}
	return true
}

// plainQuantity matches the whole numbers with signs or units that no phone number or code looks like.
var plainQuantity = regexp.MustCompile(`^[-−]\d+$|\de-\d|[%\p{Sc}\x{a0}\x{202f}]|\pL\.?\s|\s\pL`)

// choose sets the column's type and format, and says why if doubt leaves it as text.
func (p *profile) choose(column *Column, file fileEvidence) (note string) {
	column.Type = schema.Text
	switch {
	case p.declared == schema.Float && p.isNumeric() && p.scale <= 2 && !p.exponent && p.showsMark(): // money, stored as floats
		p.money = true
		return p.chooseNumber(column, file)
	case p.declared != schema.Null:
		column.Type = p.declared
	case p.typed == 0, p.quoted:
	case !p.notBoolean && (p.sawWord || p.sawTrue && p.sawFalse): // a column of NO alone may be Norway
		column.Type = schema.Boolean
	case p.meaning == heading.Code:
	case p.isNumeric():
		return p.chooseNumber(column, file)
	case p.isTime():
		order := cmp.Or(p.orders, file.order)
		timeType := schema.Date
		if p.clock || p.meaning == heading.Instant {
			timeType = schema.Datetime
		}
		if p.unclearTime != "" && (order == 0 || order == spelling.Either) {
			p.unclear = &UnclearDate{
				Type:       timeType,
				DayFirst:   cmp.Or(spelling.PatternOf(p.unclearTime, spelling.DayFirst), "dd/MM/yyyy"),
				MonthFirst: cmp.Or(spelling.PatternOf(p.unclearTime, spelling.MonthFirst), "MM/dd/yyyy"),
			}
			return fmt.Sprintf("%q could have the day or the month first; make it a date or datetime with `format` %s or %s",
				p.unclearTime, p.unclear.DayFirst, p.unclear.MonthFirst)
		}
		column.Type = timeType
		if !p.mixed && (order == spelling.DayFirst || order == spelling.MonthFirst) {
			column.Format = spelling.PatternOf(p.example, order)
		}
	case p.strays > 0 && p.strays <= fewStrays && p.typed > 3*p.strays:
		return fmt.Sprintf("its values are numbers but for %d, such as %s", p.strays, p.firstStray)
	}
	return ""
}

func (p *profile) chooseNumber(column *Column, file fileEvidence) (note string) {
	const usualDigits, longestQuantity, codeDigits, mostDecimals, ratioDecimals = 18, 15, 10, 20, 6
	scale := p.scale
	switch {
	case p.meaning == heading.ID && (p.fractional || p.exponent || p.unclearNumber != ""):
		return ""
	case p.meaning == heading.ID: // 17.0 is how a data frame with gaps writes 17
		scale = 0
	case p.looksLikeVersions():
		return fmt.Sprintf("%q may be a version, since other values have one decimal; if it is an amount, make it a number", p.padded)
	case p.meaning == heading.Ratio && !p.percent:
		scale = max(scale, ratioDecimals)
	}
	if p.unclearNumber != "" {
		mark := cmp.Or(p.marks, file.mark)
		if mark == spelling.Either || mark == 0 && (p.unclearComma || file.semicolons) {
			return fmt.Sprintf("the mark in %q could start decimals or group thousands; make it a number, and set `decimal`", p.unclearNumber)
		}
		if p.unclearComma && mark == spelling.Comma || p.unclearPoint && mark != spelling.Comma {
			scale = max(scale, 3)
		}
	}
	whole := scale == 0 && !p.money && !p.percent && p.meaning != heading.Amount
	switch {
	case whole && p.written && !p.exponent && (p.digits > longestQuantity || p.shortest >= codeDigits):
	case whole && p.digits <= usualDigits:
		column.Type = schema.Integer
	case whole && !p.exponent:
	case p.percent && scale <= schema.Percent.Scale && p.digits <= usualDigits:
		column.Type = schema.Percent
	case p.digits+max(scale, 2) <= usualDigits-2: // room for larger values in later files
		column.Type = schema.NumberOf(usualDigits, max(scale, 2))
	case p.digits+max(scale, 2) <= schema.MaxPrecision && (scale <= mostDecimals || !p.exponent):
		column.Type = schema.NumberOf(schema.MaxPrecision, max(scale, 2))
	case p.exponent && p.digits < 309:
		column.Type = schema.Float
	}
	return ""
}
