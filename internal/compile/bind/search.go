package bind

import (
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/compile/sql"
	"github.com/tarndata/tarn/internal/schema"
)

// search answers EXISTS, IN and ANY with joins. The answer is true when a candidate matches. Failing that, it is
// unknown when the comparison with some candidate is null. That second question gets a join of its own, because an
// OR in the first one's condition would leave it with no key to look rows up by.
type search struct {
	candidates plan.Node
	related    plan.Expr // which candidates belong to an outer row; nil for all
	test       plan.Expr // nil for EXISTS
	neverNull  bool

	// For one operand and no correlation, the second question needs only two facts about the whole subquery.
	summary plan.Node
	unknown plan.Expr
}

func (b *binder) newSearch(rows plan.Node, sub *subquery) *search {
	s := &search{test: sub.test, neverNull: sub.at.Kind == sql.Exists || b.comparesNoNulls(rows, sub)}
	c := b.correlate(rows, sub.rows, sub.guard)
	s.candidates, s.related = c.independent()
	if len(c.reads) == 0 && len(sub.operands) == 1 {
		s.summarize(sub.operands[0])
		s.keepExtreme(sub.at.Operator)
	}
	return s
}

func (b *binder) comparesNoNulls(rows plan.Node, sub *subquery) bool {
	for i, operand := range sub.operands {
		column, ok := operand.(*plan.Column)
		if !ok || !b.facts.NeverNull(rows, column) || !b.facts.NeverNull(sub.rows, sub.rows.Columns()[i]) {
			return false
		}
	}
	return !slices.ContainsFunc(plan.Conjuncts(sub.test), castsLoosely)
}

func castsLoosely(e plan.Expr) bool {
	cast, ok := e.(*plan.Cast)
	return ok && cast.Try || slices.ContainsFunc(partsOf(e), castsLoosely)
}

// summarize yields booleans and not the counts themselves, so that most changes to the subquery go no further.
func (s *search) summarize(operand plan.Expr) {
	all, known := countOf(), countOf(s.candidates.Columns()[0])
	hasRows, hasNull := plan.NewColumn("has_rows", schema.Boolean), plan.NewColumn("has_null", schema.Boolean)
	s.summary = &plan.Project{
		Input: &plan.Aggregate{Input: s.candidates, Measures: []plan.Measure{all, known}},
		Cols:  []*plan.Column{hasRows, hasNull},
		Exprs: []plan.Expr{plan.Compare(">", all.Col, plan.Int(0)), plan.Compare(">", all.Col, known.Col)},
	}
	s.unknown = plan.Or(hasNull, plan.And(hasRows, plan.IsNull(operand)))
}

var decidingExtremes = map[string]string{">": "min", ">=": "min", "<": "max", "<=": "max"}

// keepExtreme drops all candidates but the one that decides: x > ANY (...) holds when x is above the least.
func (s *search) keepExtreme(operator string) {
	column := s.candidates.Columns()[0]
	if function := decidingExtremes[operator]; function != "" && (column.T.IsNumeric() || column.T.IsTime()) {
		extreme := plan.Measure{Col: plan.NewColumn(column.Name, column.T), Func: function, Args: []plan.Expr{column}}
		s.candidates = &plan.Aggregate{Input: s.candidates, Measures: []plan.Measure{extreme}}
		s.test = plan.Substitute(s.test, map[*plan.Column]plan.Expr{column: extreme.Col})
	}
}

func (s *search) join(kind plan.JoinKind, rows plan.Node, test plan.Expr) *plan.Join {
	join := &plan.Join{Kind: kind, Left: rows, Right: s.candidates, On: plan.And(s.related, test)}
	if kind == plan.Mark {
		join.Mark = plan.NewColumn("found", schema.Boolean)
	}
	return join
}

// filter keeps the rows whose answer is true or, if negated, false.
func (s *search) filter(rows plan.Node, negated bool) plan.Node {
	if !negated {
		return s.join(plan.Semi, rows, s.test)
	}
	unmatched := s.join(plan.Anti, rows, s.test)
	switch {
	case s.neverNull:
		return unmatched
	case s.summary == nil:
		return s.join(plan.Anti, unmatched, plan.IsNull(s.test))
	}
	summarized := &plan.Join{Kind: plan.Inner, Left: unmatched, Right: s.summary}
	return plan.Select(plan.Where(summarized, plan.Not(s.unknown)), rows.Columns()...)
}

// mark yields every row with its answer.
func (s *search) mark(rows plan.Node) (plan.Node, plan.Expr) {
	matched := s.join(plan.Mark, rows, s.test)
	if s.neverNull {
		return matched, matched.Mark
	}
	joined, unknown := &plan.Join{Kind: plan.Inner, Left: matched, Right: s.summary}, s.unknown
	if s.summary == nil {
		joined = s.join(plan.Mark, matched, plan.IsNull(s.test))
		unknown = joined.Mark
	}
	return joined, plan.Or(matched.Mark, plan.And(unknown, plan.Null(schema.Boolean)))
}
