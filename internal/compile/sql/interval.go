package sql

import (
	"regexp"
	"strings"
)

var units = map[string]string{
	"year": "year", "quarter": "quarter", "month": "month", "week": "week", "day": "day", "hour": "hour",
	"minute": "minute", "min": "minute", "second": "second", "sec": "second", "millisecond": "millisecond",
}

const unitAdvice = "the units are YEAR, QUARTER, MONTH, WEEK, DAY, HOUR, MINUTE, SECOND and MILLISECOND"

// Unit is the lower-case singular of a unit of time, or empty if the word is not one.
func Unit(word string) string { return units[strings.TrimSuffix(strings.ToLower(word), "s")] }

func unitOrLower(word string) string {
	if unit := Unit(word); unit != "" {
		return unit
	}
	return strings.ToLower(word)
}

var (
	intervalPart = regexp.MustCompile(`^\s*([+-]?\d+)\s*([A-Za-z]+)\s*`)
	wholeNumber  = regexp.MustCompile(`^[+-]?\d+$`)
)

// ParseInterval reads text such as '7 days' or '1 hour 30 minutes'. It is nil for anything else.
func ParseInterval(at Pos, text string) *Interval {
	interval := &Interval{Pos: at}
	for more := true; more; more = text != "" {
		match := intervalPart.FindStringSubmatch(text)
		if match == nil || Unit(match[2]) == "" || len(interval.Parts) == len(units) {
			return nil
		}
		interval.Parts = append(interval.Parts, IntervalPart{&Literal{at, Number, match[1]}, Unit(match[2])})
		text = text[len(match[0]):]
	}
	return interval
}

// seesInterval tells the keyword from a column called interval.
func (p *parser) seesInterval() bool {
	if !p.sees("INTERVAL") {
		return false
	}
	amount, unitAt := p.ahead(1), p.index+2
	switch {
	case amount.kind == number || p.isText(1):
		return true
	case amount.key == "(":
		unitAt = amount.closing + 1
	case amount.key == "-" || amount.key == "+":
		unitAt++
	case !amount.isName() || reserved[amount.key]:
		return false
	}
	for p.tokenAt(unitAt).key == "." {
		unitAt += 2
	}
	return Unit(p.tokenAt(unitAt).key) != ""
}

func (p *parser) interval() Expr {
	at := p.take().at
	var amount Expr
	if t := p.peek(); !p.isText(0) {
		amount = p.exprAbove(signLevel)
	} else if text := strings.TrimSpace(p.take().text); wholeNumber.MatchString(text) {
		amount = &Literal{t.at, Number, text}
	} else {
		return p.intervalFromText(at, text)
	}
	unit := Unit(p.peek().key)
	if unit == "" {
		p.expected("a unit (" + unitAdvice + ")")
	}
	p.take()
	if p.sees("(") && p.ahead(1).kind == number {
		p.bracketedExpr() // the standard's precision, which limits nothing here
	}
	return &Interval{Pos: at, Parts: []IntervalPart{{amount, unit}}}
}

func (p *parser) intervalFromText(at Pos, text string) Expr {
	interval := ParseInterval(at, text)
	if interval == nil {
		p.fail(at, "cannot read the interval %.40q; write whole numbers with units, such as '7 days'; %s", text, unitAdvice)
		return &Literal{Pos: at}
	}
	return interval
}
