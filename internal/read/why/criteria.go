package why

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/define/segment"
	"github.com/tarndata/tarn/internal/schema"
)

// Verdict is how one member stands with one criterion.
type Verdict struct {
	Criterion string `json:"criterion"`
	At        string `json:"at"`
	Met       bool   `json:"met"`
	// Evidence holds a few rows of the values that decide.
	Evidence []Values  `json:"evidence,omitempty"`
	Parts    []Verdict `json:"parts,omitempty"`
}

const mostEvidence = 5

// addCriteria tests the member against the present data, at the time that the segment last ran with.
func (e *explainer) addCriteria(ctx context.Context, row *Row, name schema.Name, key schema.Row, at time.Time) error {
	checks, err := segment.Checks(e.Mapped, name, key)
	if err != nil {
		return err
	}
	if !e.seesAll(checks) {
		row.Notes = append(row.Notes, "the segment's criteria read what this role does not, so they are not shown")
		return nil
	}
	if row.Checks, err = e.verdicts(ctx, checks, at); err != nil {
		return err
	}
	if meetsAll := !slices.ContainsFunc(row.Checks, func(v Verdict) bool { return !v.Met }); meetsAll != row.Present {
		row.Notes = append(row.Notes, fmt.Sprintf("the segment is behind its data or its definition; `tarn run %s` brings it up to date", name.Object))
	}
	return nil
}

func (e *explainer) seesAll(checks []segment.Check) bool {
	return !slices.ContainsFunc(checks, func(c segment.Check) bool {
		return !e.Sees(c.Met) || c.Evidence != nil && !e.Sees(c.Evidence) || !e.seesAll(c.Parts)
	})
}

func (e *explainer) verdicts(ctx context.Context, checks []segment.Check, at time.Time) (verdicts []Verdict, err error) {
	for _, check := range checks {
		counted, _ := plan.CountRows(check.Met)
		count, err := e.Collect(ctx, counted, at)
		if err != nil {
			return nil, err
		}
		verdict := Verdict{Criterion: check.Text, At: check.At.String(), Met: count[0][0].(int64) > 0}
		if verdict.Met && check.OnlyIfMissed {
			continue
		}
		if verdict.Evidence, err = e.evidence(ctx, check.Evidence, at); err != nil {
			return nil, err
		}
		if verdict.Parts, err = e.verdicts(ctx, check.Parts, at); err != nil {
			return nil, err
		}
		verdicts = append(verdicts, verdict)
	}
	return verdicts, nil
}

func (e *explainer) evidence(ctx context.Context, rows plan.Node, at time.Time) (evidence []Values, err error) {
	if rows == nil {
		return nil, nil
	}
	var names []string
	for _, column := range rows.Columns() {
		names = append(names, column.Name)
	}
	found, err := e.Collect(ctx, plan.Take(rows, mostEvidence, plan.Ascending(rows.Columns()...)...), at)
	for _, row := range found {
		evidence = append(evidence, valuesOf(names, row))
	}
	return evidence, err
}

// addSegment says why someone is not in an activation.
func (e *explainer) addSegment(ctx context.Context, row *Row, writer Writer, key schema.Row) error {
	for _, input := range writer.Operator.Inputs() {
		table := e.View.Table(input.Table.Name)
		if table == nil || input.Table.Name.Layer != schema.Segment {
			continue
		}
		member, err := e.row(ctx, table, key)
		if err != nil {
			return err
		}
		if row.Sources = append(row.Sources, member); member.Present {
			row.Notes = append(row.Notes, "a member of the segment is left out when no address is filled in, active, free of opt-outs and, if consent: names a purpose, opted in; or until the activation runs")
		}
	}
	return nil
}
