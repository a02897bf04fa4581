package duck

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/schema"
)

// ownError starts the messages that Tarn's own functions raise inside DuckDB.
const ownError = "tarn: "

// regexFault matches RE2's messages, which DuckDB passes on without saying what they are about.
var regexFault = regexp.MustCompile(`^(trailing \\|missing [\])]|unexpected \)|invalid (escape|char|perl|named|repet)|bad repetition|no argument for)`)

// diagnose rewords DuckDB's message, and leaves out the SQL that it quotes.
func diagnose(message string) error {
	class, detail, _ := strings.Cut(message, " Error: ")
	if reason, own := strings.CutPrefix(detail, ownError); own {
		reason, _, _ = strings.Cut(reason, "\n")
		return &engine.ValueError{Reason: reason}
	}
	detail, _, _ = strings.Cut(detail, "\n")
	lower := strings.ToLower(detail)
	switch class {
	case "Out of Range", "Conversion":
		switch {
		case strings.Contains(lower, "date") || strings.Contains(lower, "timestamp") || strings.Contains(lower, "interval"):
			return &engine.ValueError{Reason: "overflow: a date is out of range; check the values that go into it"}
		case strings.Contains(lower, "overflow") || strings.Contains(lower, "cast"):
			return &engine.ValueError{Reason: "overflow: the result has more digits than its type holds; " +
				"CAST an integer to number, ROUND a number to fewer decimals, or CAST to float for an inexact result"}
		}
		return &engine.ValueError{Reason: detail}
	case "Invalid Input":
		if strings.Contains(lower, "pattern failed") || regexFault.MatchString(detail) {
			return &engine.ValueError{Reason: "a value is not a valid regular expression: " + detail}
		}
		if !strings.Contains(lower, "file") && !strings.Contains(lower, "parquet") {
			return &engine.ValueError{Reason: detail}
		}
	case "Out of Memory":
		return fmt.Errorf("%w: %s; raise the memory limit, or free disk space for work to spill to", engine.ErrOutOfMemory, detail)
	case "Binder", "Parser", "Catalog", "INTERNAL", "Not implemented":
		return fmt.Errorf("internal error in the engine: %s", detail)
	}
	if detail == "" {
		detail, _, _ = strings.Cut(message, "\n")
	}
	return errors.New(detail)
}

// explain turns a statement's failure into the user's terms. DuckDB does not say which expression failed, so the
// plan's expressions are run again, from the leaves up, until one fails in the same way.
func (s *Session) explain(ctx context.Context, root plan.Node, err error) error {
	var raw *engineError
	if !errors.As(err, &raw) {
		return err
	}
	err = diagnose(raw.message)
	var fault *engine.ValueError
	if !errors.As(err, &fault) {
		return err
	}
	nodes := plan.Nodes(root)
	for _, n := range nodes {
		suspects := suspectsOf(n)
		if len(suspects) > 1 && s.probe(ctx, suspects...) == nil {
			continue
		}
		for _, suspect := range suspects {
			if found := s.probe(ctx, suspect); found != nil && sameKind(found, fault) {
				found.Place = suspect.place(nodes)
				return found
			}
		}
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return fault
}

// sameKind compares the first words of two reasons: other rows may be the first to fail on a second run.
func sameKind(a, b *engine.ValueError) bool {
	first, _, _ := strings.Cut(a.Reason, " ")
	return strings.HasPrefix(b.Reason, first)
}

// suspect is a part of a node that can fail: one of its columns, or else its condition.
type suspect struct {
	node   plan.Node
	column *plan.Column
}

func suspectsOf(n plan.Node) (suspects []suspect) {
	switch n := n.(type) {
	case *plan.Project:
		for i, e := range n.Exprs {
			if column, passed := e.(*plan.Column); !passed || !column.T.SameStorage(n.Cols[i].T) {
				suspects = append(suspects, suspect{n, n.Cols[i]})
			}
		}
	case *plan.Aggregate:
		for _, measure := range n.Measures {
			suspects = append(suspects, suspect{n, measure.Col})
		}
	case *plan.Window:
		for _, function := range n.Funcs {
			suspects = append(suspects, suspect{n, function.Col})
		}
	case *plan.Unnest:
		suspects = append(suspects, suspect{n, n.Element})
	case *plan.Filter, *plan.Join:
		if len(plan.ExprsOf(n)) > 0 {
			suspects = append(suspects, suspect{node: n})
		}
	}
	return suspects
}

// probe computes suspects of one node for every row, and returns how that fails.
func (s *Session) probe(ctx context.Context, suspects ...suspect) *engine.ValueError {
	all := &plan.Aggregate{Input: suspects[0].node}
	for _, suspect := range suspects {
		measure := plan.Measure{Col: plan.NewColumn("", schema.Integer), Func: "count"}
		if column := suspect.column; column != nil {
			measure = plan.Measure{Col: plan.NewColumn("", column.T), Func: "max", Args: []plan.Expr{column}}
		}
		all.Measures = append(all.Measures, measure)
	}
	var raw *engineError
	var fault *engine.ValueError
	if err := s.each(ctx, all, func(schema.Row) bool { return true }); errors.As(err, &raw) && errors.As(diagnose(raw.message), &fault) {
		return fault
	}
	return nil
}

// place names the field that the suspect ends up in, since its own name may be one that the user never wrote.
func (s suspect) place(nodes []plan.Node) string {
	if s.column == nil {
		var names []string
		for _, column := range plan.ColumnsOf(plan.ExprsOf(s.node)...) {
			names = append(names, column.Name)
		}
		return strings.TrimSuffix("the condition on "+strings.Join(names, ", "), " on ")
	}
	derived := derivedFrom(s.column, nodes)
	var names []string
	for _, n := range slices.Backward(nodes) {
		for _, column := range n.Columns() {
			if derived[column] && column.Name != "" && !strings.HasPrefix(column.Name, "_") {
				names = append(names, column.Name)
			}
		}
		if len(names) > 0 && !slices.Contains(names, s.column.Name) {
			return "field " + names[0]
		} else if len(names) > 0 {
			break
		}
	}
	if s.column.Name == "" {
		return ""
	}
	return "field " + s.column.Name
}

// derivedFrom finds the columns whose values are computed from one column's.
func derivedFrom(source *plan.Column, nodes []plan.Node) map[*plan.Column]bool {
	derived := map[*plan.Column]bool{source: true}
	note := func(column *plan.Column, from ...plan.Expr) {
		if slices.ContainsFunc(plan.ColumnsOf(from...), func(c *plan.Column) bool { return derived[c] }) {
			derived[column] = true
		}
	}
	for _, n := range nodes {
		switch n := n.(type) {
		case *plan.Project:
			for i, e := range n.Exprs {
				note(n.Cols[i], e)
			}
		case *plan.Aggregate:
			for _, measure := range n.Measures {
				note(measure.Col, measure.Args...)
			}
		case *plan.Window:
			for _, function := range n.Funcs {
				note(function.Col, function.Args...)
			}
		case *plan.Union:
			for _, input := range n.Inputs {
				for i, column := range input.Columns() {
					note(n.Cols[i], column)
				}
			}
		}
	}
	return derived
}
