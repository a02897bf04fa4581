package sql

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tarndata/tarn/internal/schema"
)

var typeSpellings = func() map[string]schema.Type {
	spellings := map[string]schema.Type{}
	for t, names := range map[schema.Type]string{
		schema.Text:     "text string varchar char character nvarchar nchar bpchar name uuid json jsonb variant",
		schema.Integer:  "integer int bigint smallint tinyint long int2 int4 int8 int64",
		schema.Number:   "number numeric decimal dec",
		schema.Float:    "float double real float4 float8 float64",
		schema.Boolean:  "boolean bool",
		schema.Date:     "date date_only dateonly",
		schema.Datetime: "datetime timestamp timestamptz timestamp_ntz timestamp_ltz timestamp_tz date_time",
		schema.Email:    "email",
		schema.Phone:    "phone",
		schema.URL:      "url",
		schema.List:     "list",
		schema.Percent:  "percent",
		schema.Currency: "currency",
	} {
		for _, name := range strings.Fields(names) {
			spellings[name] = t
		}
	}
	return spellings
}()

func (p *parser) castTo(at Pos, arg Expr, try bool) Expr {
	if literal, ok := arg.(*Literal); ok && literal.Kind == Text && p.accept("INTERVAL") {
		return p.intervalFromText(at, literal.Value)
	}
	if parameter, ok := arg.(*Parameter); ok && p.accept("INTERVAL") {
		return &Interval{Pos: at, From: parameter}
	}
	p.acceptCatalogPrefix()
	cast := &Cast{Pos: at, Arg: arg, Try: try, Spelling: strings.ToLower(p.peek().text)}
	cast.Type, cast.Length = p.sizedType()
	if p.sees("[", "]") {
		p.fail(p.at(), "an array type can only stand in ANY or ALL, as in x = ANY($1::text[]); elsewhere cast to list")
	}
	return cast
}

// typeName reads a type. Only a number's size means anything: VARCHAR(10) is text of any length.
func (p *parser) typeName() schema.Type {
	t, _ := p.sizedType()
	return t
}

func (p *parser) sizedType() (_ schema.Type, length int) {
	at := p.at()
	name := strings.ToLower(p.identifier("a type"))
	t, known := typeSpellings[name]
	if !known {
		p.fail(at, "unknown type %q%s; use text, integer, number(p,s), float, boolean, date or datetime",
			name, schema.DidYouMean(name, slices.Sorted(maps.Keys(typeSpellings))))
	}
	switch t.Kind {
	case schema.KindFloat:
		p.accept("PRECISION")
	case schema.KindText:
		p.accept("VARYING")
	default:
	}
	if p.sees("(") {
		sizes := append(bracketed(p, p.typeSize), 0)
		switch t {
		case schema.Text:
			length = sizes[0]
		case schema.Number:
			if t = schema.NumberOf(sizes[0], sizes[1]); len(sizes) > 3 || t.Precision < 1 || t.Precision > schema.MaxPrecision || t.Scale > t.Precision {
				p.fail(at, "this size is out of range: use 1 to %d digits, and no more decimals than digits", schema.MaxPrecision)
			}
		}
	}
	if t == schema.Datetime && !p.accept("WITH", "TIME", "ZONE") {
		p.accept("WITHOUT", "TIME", "ZONE")
	}
	return t, length
}

func (p *parser) typeSize() int {
	size, err := strconv.Atoi(p.peek().text)
	if err != nil || p.peek().kind != number {
		p.expected("a whole number")
	}
	p.take()
	return size
}
