package sql

import "slices"

// MaxGroupingSets bounds the sets of one GROUP BY, each of which is an aggregate of its own.
const MaxGroupingSets = 64

func (p *parser) groupBy(s *Select) {
	at := p.at()
	if s.GroupByAll = p.accept("ALL"); s.GroupByAll {
		return
	}
	s.GroupBy = commaList(p, p.groupItem)
	if p.sees("WITH", "ROLLUP") || p.sees("WITH", "CUBE") {
		p.take()
		s.GroupBy = []Expr{p.subtotals(at, p.take().key, s.GroupBy)}
	}
}

func (p *parser) groupItem() Expr {
	defer p.nest()()
	switch t := p.peek(); {
	case p.accept("(", ")"):
		return &Tuple{Pos: t.at}
	case p.sees("ROLLUP", "(") || p.sees("CUBE", "("):
		return p.subtotals(t.at, p.take().key, bracketed(p, p.expr))
	case p.accept("GROUPING", "SETS"):
		all := &GroupingSets{Pos: t.at}
		for _, item := range bracketed(p, p.groupItem) {
			if nested, ok := item.(*GroupingSets); ok {
				all.Sets = append(all.Sets, nested.Sets...)
			} else {
				all.Sets = append(all.Sets, []Expr{item})
			}
		}
		return all
	}
	return p.expr()
}

// subtotals gives a ROLLUP's prefixes of the items, or a CUBE's subsets. It stops once they are too many.
func (p *parser) subtotals(at Pos, kind string, items []Expr) Expr {
	all := &GroupingSets{Pos: at, Sets: [][]Expr{nil}}
	for i, item := range items {
		if len(all.Sets) > MaxGroupingSets {
			break
		}
		if kind == "ROLLUP" {
			all.Sets = append(all.Sets, items[:i+1])
			continue
		}
		for _, set := range all.Sets {
			all.Sets = append(all.Sets, append(slices.Clip(set), item))
		}
	}
	slices.Reverse(all.Sets)
	return all
}
