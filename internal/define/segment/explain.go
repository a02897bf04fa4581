package segment

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/define/model"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

// Check is one criterion of a segment, as plans about one member.
type Check struct {
	Text string
	At   project.Position
	// Met yields a row exactly if the member meets the criterion.
	Met plan.Node
	// Evidence, if set, yields the values that decide, in columns named for people.
	Evidence plan.Node
	Parts    []Check
	// OnlyIfMissed marks what goes without saying.
	OnlyIfMissed bool
}

// Checks lists what a member of a segment that compiles must meet. The member is an id and its qualifier.
func Checks(mapped model.Mapped, name schema.Name, member schema.Row) (checks []Check, err error) {
	i := slices.IndexFunc(mapped.Project.Segments, func(s *project.Segment) bool { return NameOf(s).ID() == name.ID() })
	if i < 0 {
		return nil, fmt.Errorf("no segment writes %s", name)
	}
	e := explainer{&compiler{Segment: mapped.Project.Segments[i], mapped: mapped}, member}
	if e.start() {
		checks = e.checks()
	}
	if i := slices.IndexFunc(e.problems, func(p project.Problem) bool { return !p.Warning }); i >= 0 {
		return nil, e.problems[i]
	}
	return checks, nil
}

func (e explainer) checks() []Check {
	checks := []Check{{Text: "of: " + e.of.Table.Name.Object + " has this row", At: e.Of.At, Met: e.self(), OnlyIfMissed: true}}
	switch {
	case e.SQL.IsSet():
		checks = append(checks, e.ofRelation("selected by the segment's SQL", e.SQL.At, e.selected()))
	case len(e.Waterfall) > 0:
		met, _ := e.waterfall(e.self())
		check := Check{Text: "waterfall: the first of", At: e.Place("waterfall"), Met: met}
		for _, name := range e.Waterfall {
			check.Parts = append(check.Parts, e.ofRelation("segment: "+name.Value, name.At, e.nested(name)))
		}
		checks = append(checks, check)
	case e.Include != nil:
		checks = append(checks, e.check(e.Include))
	}
	if e.Exclude != nil {
		checks = append(checks, Check{Text: "not excluded by", At: e.Place("exclude"), Met: e.require(e.self(), e.Exclude, false), Parts: []Check{e.check(e.Exclude)}})
	}
	if e.Rank != nil {
		checks = append(checks, e.ofRank())
	}
	return checks
}

type explainer struct {
	*compiler
	member schema.Row
}

// only keeps the member's rows.
func (e explainer) only(rows plan.Node, key []*plan.Column) plan.Node {
	var conditions []plan.Expr
	for i, column := range key {
		if e.member[i] == nil {
			conditions = append(conditions, plan.IsNull(column))
		} else {
			conditions = append(conditions, plan.Compare("=", column, &plan.Literal{Value: e.member[i], T: column.T}))
		}
	}
	return plan.Where(rows, conditions...)
}

func (e explainer) self() plan.Node { return e.only(e.of, e.key) }

func (e explainer) check(criterion *project.Criterion) Check {
	text := describe(criterion)
	if relation, ok := e.relationOf(criterion); ok {
		return e.ofRelation(text, criterion.At, relation)
	}
	check := Check{Text: text, At: criterion.At, Met: e.require(e.self(), criterion, true)}
	for _, part := range slices.Concat(criterion.All, criterion.Any, []*project.Criterion{criterion.Not}) {
		if part != nil {
			check.Parts = append(check.Parts, e.check(part))
		}
	}
	if criterion.Where.IsSet() {
		_, holds := e.condition(criterion.Where, e.of, e.of.Table)
		if read := slices.DeleteFunc(plan.ColumnsOf(holds), func(c *plan.Column) bool { return !slices.Contains(e.of.Cols, c) }); len(read) > 0 {
			check.Evidence = plan.Select(e.self(), read...)
		}
	}
	return check
}

func (e explainer) ofRelation(text string, at project.Position, r *relation) Check {
	check := Check{Text: text, At: at}
	if r == nil {
		return check
	}
	check.Met = e.only(r.Rows, r.Member)
	if len(r.shown) > 0 {
		check.Evidence = plan.Select(e.only(r.evidence.Rows, r.evidence.Member), r.shown...)
	}
	return check
}

func (e explainer) ofRank() Check {
	candidates, _ := e.candidates()
	r := e.ranking(candidates)
	numbered, place := r.numbered()
	own := e.only(numbered, e.key)
	text := fmt.Sprintf("rank: among the first %d by %s", e.Rank.Limit, e.Rank.By)
	if e.Rank.Per.IsSet() {
		text += " per " + e.Rank.Per.Value
	}
	return Check{
		Text: text, At: e.Rank.At,
		Met:      plan.Where(own, plan.Compare("<=", place, plan.Int(int64(e.Rank.Limit)))),
		Evidence: plan.Select(own, plan.ColumnsOf(plan.Exprs(append([]*plan.Column{place, r.order[0].Col}, r.per...))...)...),
	}
}

// describe is the criterion as it was written, on one line and without its parts.
func describe(criterion *project.Criterion) string {
	for _, key := range []string{"all", "any", "not"} {
		if criterion.Has(key) {
			return key
		}
	}
	var words []string
	texts := []project.Text{criterion.Related, criterion.Insight, criterion.Segment, criterion.Where, criterion.Having}
	for i, key := range []string{"related", "insight", "segment", "where", "having"} {
		if texts[i].IsSet() {
			words = append(words, key+": "+strings.Join(strings.Fields(texts[i].Value), " "))
		}
	}
	return strings.Join(words, ", ")
}
