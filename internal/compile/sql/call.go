package sql

import (
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
)

// call reads a function's name and arguments. Forms with keywords between the arguments become plain calls.
func (p *parser) call() Expr {
	t := p.take()
	if t.key == "EXISTS" {
		return &Subquery{Pos: t.at, Kind: Exists, Query: p.subquery()}
	}
	p.expect("(")
	call := &Call{Pos: t.at, Name: t.text}
	switch {
	case t.key == "CAST" || t.key == "TRY_CAST" || t.key == "SAFE_CAST":
		arg := p.expr()
		p.expect("AS")
		cast := p.castTo(t.at, arg, t.key != "CAST")
		p.expect(")")
		return cast
	case t.key == "EXTRACT" && p.ahead(1).key == "FROM":
		unit := p.take()
		call.Name, call.Args = "date_part", []Expr{&Literal{unit.at, Text, unitOrLower(unit.text)}, p.clause("FROM")}
	case t.key == "POSITION":
		p.positionArguments(call)
	case t.key == "JSON_OBJECT" && !p.sees(")"):
		for more := true; more; more = p.acceptAny(",", "VALUE", ":") {
			call.Args = append(call.Args, p.expr())
		}
	case t.key == "TRIM":
		p.trimArguments(call)
	case !p.sees(")"):
		p.arguments(call)
		if (t.key == "SUBSTRING" || t.key == "SUBSTR") && len(call.Args) == 1 {
			p.substringArguments(call)
		} else if t.key == "OVERLAY" && len(call.Args) == 1 {
			call.Args = slices.DeleteFunc(append(call.Args, p.clause("PLACING"), p.clause("FROM"), p.clause("FOR")), func(arg Expr) bool { return arg == nil })
		}
	}
	p.expect(")")
	if t.key == "IF" && p.dialect == plan.StreamFormula && len(call.Args) == 1 && p.sees("{") {
		return p.ifStatement(t.at, call.Args[0])
	}
	p.callSuffixes(call)
	return call
}

func (p *parser) arguments(call *Call) {
	if call.Star = p.accept("*"); call.Star {
		return
	}
	if call.Distinct = p.accept("DISTINCT"); !call.Distinct && p.ahead(1).isName() {
		p.accept("ALL")
	}
	call.Args = commaList(p, p.expr)
	p.nullTreatment(call)
	call.OrderBy = p.orderBy()
}

func (p *parser) nullTreatment(call *Call) {
	if p.accept("IGNORE", "NULLS") {
		call.IgnoreNulls = true
	} else {
		p.accept("RESPECT", "NULLS")
	}
}

func (p *parser) positionArguments(call *Call) {
	call.Args = commaList(p, func() Expr { return p.exprAbove(predicateLevel) })
	if len(call.Args) == 1 && p.accept("IN") {
		call.Name, call.Args = "instr", []Expr{p.expr(), call.Args[0]}
	}
}

func (p *parser) substringArguments(call *Call) {
	start := p.clause("FROM")
	length := p.clause("FOR")
	if start == nil && length != nil {
		start = &Literal{call.Pos, Number, "1"}
	}
	for _, arg := range []Expr{start, length} {
		if arg != nil {
			call.Args = append(call.Args, arg)
		}
	}
}

var trimSides = map[string]string{"BOTH": "trim", "LEADING": "ltrim", "TRAILING": "rtrim"}

func (p *parser) trimArguments(call *Call) {
	if name := trimSides[p.peek().key]; name != "" && p.ahead(1).kind != symbol {
		p.take()
		call.Name = name
	}
	if !p.sees("FROM") {
		call.Args = commaList(p, p.expr)
	}
	if subject := p.clause("FROM"); subject != nil {
		call.Args = append([]Expr{subject}, call.Args...)
	}
}

func (p *parser) callSuffixes(call *Call) {
	if call.WithinGroup = p.accept("WITHIN", "GROUP", "("); call.WithinGroup {
		if call.OrderBy = p.orderBy(); call.OrderBy == nil {
			p.expected("ORDER BY")
		}
		p.expect(")")
	}
	if p.accept("FILTER", "(") {
		p.expect("WHERE")
		call.Filter = p.expr()
		p.expect(")")
	}
	p.nullTreatment(call)
	if !p.accept("OVER") {
		return
	}
	if p.sees("(") {
		call.Over = p.window()
	} else {
		call.Over = &Window{Pos: p.at(), Base: p.identifier("a window in brackets, or its name")}
	}
}

func (p *parser) namedWindow() NamedWindow {
	name := p.identifier("a name for the window")
	p.expect("AS")
	return NamedWindow{name, p.window()}
}

func (p *parser) window() *Window {
	w := &Window{Pos: p.at()}
	p.expect("(")
	if p.peek().isName() && p.ahead(1).key != "BY" && !p.seesAny("PARTITION", "ORDER", "ROWS", "RANGE", "GROUPS") {
		w.Base = p.identifier("a window's name")
	}
	if p.accept("PARTITION") {
		p.expect("BY")
		w.Partition = commaList(p, p.expr)
	}
	w.OrderBy = p.orderBy()
	if p.seesAny("ROWS", "RANGE") {
		w.Frame = p.frame()
	}
	if p.seesAny("GROUPS", "EXCLUDE") {
		p.fail(p.at(), "%s is not supported in a window; use ROWS or RANGE with two bounds", p.peek().key)
	}
	p.expect(")")
	return w
}

func (p *parser) frame() *Frame {
	frame := &Frame{Pos: p.at(), Rows: p.take().key == "ROWS"}
	between := p.accept("BETWEEN")
	frame.Start = p.frameBound()
	if between {
		p.expect("AND")
		frame.End = p.frameBound()
	}
	if frame.Start.Unbounded && !frame.Start.Preceding || frame.End.Unbounded && frame.End.Preceding {
		p.fail(frame.Pos, "a frame cannot start at UNBOUNDED FOLLOWING or end at UNBOUNDED PRECEDING; swap its bounds")
	}
	return frame
}

func (p *parser) frameBound() FrameBound {
	var bound FrameBound
	if p.accept("CURRENT", "ROW") {
		return bound
	}
	if bound.Unbounded = p.accept("UNBOUNDED"); !bound.Unbounded {
		bound.Offset = p.exprAbove(predicateLevel)
	}
	if bound.Preceding = p.sees("PRECEDING"); !p.acceptAny("PRECEDING", "FOLLOWING") {
		p.expected("PRECEDING or FOLLOWING")
	}
	return bound
}
