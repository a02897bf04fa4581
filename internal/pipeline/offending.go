package pipeline

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"slices"
	"strings"
	"time"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/define/check"
	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/ingest"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/delta"
	"github.com/tarndata/tarn/internal/operator/hold"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/read/pushdown"
	"github.com/tarndata/tarn/internal/schema"
)

// Outcome is how a check stands.
type Outcome string

// The outcomes. A check is Pending until it has run as it is now defined.
const (
	CheckPassed  Outcome = "passed"
	CheckFailed  Outcome = "failed"
	CheckPending Outcome = "pending"
)

// CheckResult is a check's latest outcome.
type CheckResult struct {
	Name    string  `json:"name"`
	Object  string  `json:"object"`
	Outcome Outcome `json:"outcome" enum:"passed,failed,pending"`
	Rows    int64   `json:"rows" doc:"Those that offend, tolerated or not"`
	OnFail  string  `json:"on_fail,omitempty" enum:"hold,warn,reject"`
}

func resultOf(c *check.Check, state checkState) CheckResult {
	result := CheckResult{Name: c.Name, Object: c.Table.Name.String(), Outcome: CheckPassed, Rows: state.Rows}
	if c.Fresh == 0 {
		result.OnFail = c.OnFail
	}
	switch {
	case state.Failed:
		result.Outcome = CheckFailed
	case state.Fingerprint != c.Fingerprint():
		result.Outcome, result.Rows = CheckPending, 0
	}
	return result
}

// checkResults gives the step's checks as they stand: on the stored rows, or on the change that they hold.
// late says which check of freshness has run out, if any.
func (n *node) checkResults(ctx context.Context, view *lake.View, held *hold.Hold, now time.Time) (results []CheckResult, late string, err error) {
	if len(n.checks) == 0 {
		return nil, "", nil
	}
	state, err := view.Step(ctx, n.ID())
	states := checkStates(state)
	for _, c := range n.checks {
		last := states[c.ID()]
		if table := view.Table(c.Table.Name); c.Fresh > 0 && table != nil && !n.inBranch {
			if last.Fingerprint = c.Fingerprint(); last.Fed.IsZero() {
				last.Fed = table.UpdatedAt
			}
			if last.Failed = now.Sub(last.Fed) > c.Fresh; last.Failed {
				late = fmt.Sprintf("the check %q fails: %s has had no new data since %s", c.Name, c.Table.Name, last.Fed.UTC().Format(time.RFC3339))
			}
		}
		if held != nil {
			if at := slices.IndexFunc(held.Checks, func(f hold.Failure) bool { return f.Check == c.Name }); at >= 0 {
				last.Failed, last.Rows = true, held.Checks[at].Rows
			}
		}
		results = append(results, resultOf(c, last))
	}
	return results, late, err
}

// Checks gives every check as it stands. It reads no source, and so is cheap enough for metrics.
func (g *Graph) Checks(ctx context.Context) (all []CheckResult, err error) {
	if g.graph == nil {
		return nil, nil
	}
	r := g.newRunner()
	err = r.withView(ctx, func(view *lake.View) error {
		for _, n := range g.graph.nodes {
			if len(n.checks) == 0 {
				continue
			}
			shown, err := r.standing(ctx, n.ID())
			if err != nil {
				return err
			}
			results, _, err := n.checkResults(ctx, view, shown.last(), r.now)
			if all = append(all, results...); err != nil {
				return err
			}
		}
		return nil
	})
	return all, err
}

const samplesShown = 5

// describe adds to a failure's effect the first of the rows that have just begun to offend, and sums up them all.
func (c *checkRun) describe(ctx context.Context, offending *lake.Table) error {
	session, read := c.env.Session, lake.Read{Fields: offending.Schema.FieldNames()}
	rows, err := offending.Scan(ctx, session, read)
	if err != nil {
		return err
	}
	if before := c.env.View.Table(c.Offending()); before != nil && !c.isNew() {
		old, err := before.Scan(ctx, session, read)
		if err != nil {
			return err
		}
		rows = plan.JoinOn(plan.Anti, rows, old, rows.Columns(), old.Columns())
	}
	if rows, err = session.Materialize(ctx, rows); err != nil {
		return err
	}
	samples, err := session.Collect(ctx, plan.Take(rows, samplesShown, plan.Ascending(rows.Columns()...)...))
	if err != nil {
		return err
	}
	var shown []string
	for _, row := range samples {
		shown = append(shown, "("+delta.DescribeRow(offending.Schema, row)+")")
	}
	if len(shown) > 0 {
		c.effect += ", such as " + strings.Join(shown, ", ")
	}
	return session.Each(ctx, rows, func(row schema.Row) error {
		hash := fnv.New64a()
		hash.Write([]byte(schema.FormatKey(row...)))
		c.sum += hash.Sum64()
		return nil
	})
}

// digest tells the offending rows, or for a check of size the change, from others of the same count.
func (c *checkRun) digest() []any {
	if c.Program == nil {
		return []any{c.object.UUID, c.object.Version, c.write.Inserted, c.write.Updated, c.write.Deleted}
	}
	return []any{c.sum}
}

// Offending reads the stored rows that fail a check: their key, and the fields that it names.
func (p *Pipeline) Offending(ctx context.Context, name string, use func(*Rows) error) error {
	return p.Read(ctx, func(view *lake.View, session engine.Session) error {
		g := p.compile(ctx, view.Whole())
		var names []string
		for _, n := range g.nodes {
			for _, c := range n.checks {
				if names = append(names, c.Name); strings.EqualFold(c.Name, name) {
					return p.readOffending(ctx, view, session, n.ID(), c, use)
				}
			}
		}
		unknown := notFound{fmt.Errorf("there is no check %q%s; `tarn status` lists them", name, schema.DidYouMean(name, names))}
		return errors.Join(unknown, faultsFor(ctx, g.problems))
	})
}

func (p *Pipeline) readOffending(ctx context.Context, view *lake.View, session engine.Session, writer string, c *check.Check, use func(*Rows) error) error {
	if c.Program == nil {
		return fmt.Errorf("the check %q is of the whole of %s, so no single row offends; `tarn status` shows how it stands", c.Name, c.Table.Name)
	}
	_, rows := c.Program.Plan(c.Offending())
	if !seesAll(view, rows) {
		return forbiddenf("the check %q reads what this role does not, so its rows cannot be shown; an admin sees them", c.Name)
	}
	table := view.Table(c.Offending())
	var err error
	if state, _ := view.Step(ctx, writer); table != nil && checkStates(state)[c.ID()].Fingerprint == c.Fingerprint() {
		rows, err = table.Scan(ctx, session, lake.Read{Fields: table.Schema.FieldNames()})
	} else if err = requireBuilt(view, rows); err == nil { // a new check that holds its step has stored nothing
		rows, err = pushdown.Read(ctx, view, session, plan.AtTime(rows, p.options.Now()))
	}
	if err != nil {
		return err
	}
	return use(newRows(session, plan.OrderBy(rows, plan.Ascending(rows.Columns()...)...)))
}

// screens sends to a stream's rejects the rows that its checks set aside.
func (a *attempt) screens(view *lake.View, session engine.Session) (screens []ingest.Screen) {
	for _, c := range a.checks {
		if c.OnFail != project.SetAside {
			continue
		}
		stops := func(ctx context.Context, rows plan.Node) (plan.Node, error) {
			offending, err := c.Among(rows)
			if err == nil {
				err = requireBuilt(view, offending)
			}
			if err != nil {
				return nil, fmt.Errorf("the check %q: %w", c.Name, err)
			}
			return pushdown.Read(ctx, view, session, plan.AtTime(offending, a.now))
		}
		screens = append(screens, ingest.Screen{Reason: fmt.Sprintf("it fails the check %q", c.Name), Fields: c.Fields, Stops: stops})
	}
	return screens
}

// verifyChecks recomputes the offending rows of the step's checks, at the versions and the time that they last saw.
func (a *attempt) verifyChecks(ctx context.Context, view *lake.View) (results []Verification) {
	state, err := view.Step(ctx, a.ID())
	for _, c := range a.checks {
		if c.Program == nil {
			continue
		}
		result := Verification{Name: c.Name, Kind: step.Check, Verdict: Equal}
		if err := errors.Join(err, a.verifyCheck(ctx, view, c, checkStates(state)[c.ID()], &result)); err != nil {
			result.Verdict, result.Reason = Errored, err.Error()
		}
		results = append(results, result)
	}
	return results
}

func (a *attempt) verifyCheck(ctx context.Context, view *lake.View, c *check.Check, last checkState, result *Verification) error {
	if last.Fingerprint != c.Fingerprint() || view.Table(c.Offending()) == nil {
		result.Verdict, result.Reason = Unchecked, "it has not run as it is now defined"
		return nil
	}
	env := &step.Env{Lake: a.lake, View: view, Inputs: map[string]*lake.Table{}, Before: last.Time, Now: last.Time, Memory: a.stepMemory()}
	for _, input := range c.Inputs() {
		id := input.Table.Name.ID()
		table, err := view.TableAt(ctx, input.Table.Name, last.Inputs[id].Version)
		if errors.Is(err, lake.ErrExpired) || err == nil && identityOf(table, input) != last.Inputs[id].Identity {
			result.Verdict, result.Reason = Unchecked, fmt.Sprintf("the version of %s that it last saw is gone", input.Table.Name)
			return nil
		} else if err != nil {
			return err
		}
		env.Inputs[id] = table
	}
	result.Rows = last.Rows
	return a.withSession(func(session engine.Session) (err error) {
		env.Session = session
		if result.Differences, err = c.Program.Verify(ctx, env); len(result.Differences) > 0 {
			result.Verdict = Different
		}
		return err
	})
}
