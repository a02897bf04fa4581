package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/ingest"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/pipeline/given"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

// TestResult is the outcome of one of the project's own tests.
type TestResult struct {
	Name     string   `json:"name"`
	Passed   bool     `json:"passed"`
	Failures []string `json:"failures,omitempty"`
}

// Test runs the project's tests, or those named, each in a scratch lake. It loads no file and delivers nothing.
func (p *Pipeline) Test(ctx context.Context, names []string) ([]TestResult, error) {
	if err := p.requireWellFormed(); err != nil {
		return nil, err
	}
	var known []string
	results := []TestResult{}
	for _, test := range p.Project.Tests {
		known = append(known, test.Name)
	}
	for _, name := range names {
		if !containsFold(known, name) {
			return nil, fmt.Errorf("there is no test named %s%s", name, schema.DidYouMean(name, known))
		}
	}
	for _, test := range p.Project.Tests {
		if len(names) > 0 && !containsFold(names, test.Name) {
			continue
		}
		failures, err := p.runTest(ctx, test)
		if err != nil {
			failures = append(failures, err.Error())
		}
		results = append(results, TestResult{test.Name, len(failures) == 0, failures})
	}
	return results, ctx.Err()
}

func containsFold(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}

func (p *Pipeline) runTest(ctx context.Context, test *project.Test) (failures []string, err error) {
	options := Options{Now: p.options.Now, Memory: p.options.Memory}
	if !test.Now.IsZero() {
		options.Now = func() time.Time { return test.Now }
	}
	scratch, err := open(ctx, p.Project, nil, lake.Options{}, options)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, scratch.Close()) }()
	r := scratch.newRunner(RunOptions{})
	if err := p.withView(ctx, func(view *lake.View) error { r.graph = p.compileForTest(ctx, view, test); return nil }); err != nil {
		return nil, err
	}
	t := &testRun{runner: r, given: map[string]*project.TestRows{}, done: map[*node]bool{}}
	for _, rows := range test.Given {
		table, err := t.table(rows)
		if err != nil {
			return nil, err
		}
		t.given[table.Name.ID()] = rows
	}
	for _, expected := range test.Expect {
		differences, err := t.check(ctx, expected)
		if failures = append(failures, differences...); err != nil {
			return failures, err
		}
	}
	return failures, nil
}

// compileForTest lets a stream that declares no fields have those that the test gives it.
func (p *Pipeline) compileForTest(ctx context.Context, view *lake.View, test *project.Test) *graph {
	return p.compileWith(nil, func(n *node) (*ingest.Stream, []project.Problem) {
		stream, problems := p.compileStream(ctx, view, n)
		for _, rows := range test.Given {
			if stream != nil && len(n.source.Fields) == 0 && n.answersTo(rows.Name) {
				stream = &ingest.Stream{Table: given.WithFieldsOf(stream.Table, rows)}
			}
		}
		return stream, problems
	})
}

type testRun struct {
	*runner
	given map[string]*project.TestRows
	done  map[*node]bool
}

func (t *testRun) table(rows *project.TestRows) (*schema.Table, error) {
	table, err := t.graph.Table(schema.ParseName(rows.Name), schema.Lake)
	if errors.Is(err, errUnready) {
		return nil, errors.Join(fmt.Errorf("%s: %w", rows.At, err), DefinitionError(t.graph.problems))
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", rows.At, err)
	}
	return table, nil
}

func (t *testRun) check(ctx context.Context, expected *project.TestRows) (differences []string, err error) {
	table, err := t.table(expected)
	if err != nil {
		return nil, err
	}
	if err := t.build(ctx, t.graph.writers[table.Name.ID()]); err != nil {
		return nil, err
	}
	err = t.Read(ctx, func(view *lake.View, session engine.Session) error {
		differences, err = given.Compare(ctx, session, view.Table(table.Name), expected)
		return err
	})
	return differences, err
}

// build runs a step after those that it reads. A given object holds the given rows, and any other stream none.
func (t *testRun) build(ctx context.Context, n *node) error {
	if t.done[n] {
		return nil
	}
	t.done[n] = true
	a := t.newAttempt(n)
	if n.source != nil || slices.ContainsFunc(n.tables, func(table *schema.Table) bool { return t.given[table.Name.ID()] != nil }) {
		return t.withSession(func(session engine.Session) error { return t.fill(ctx, session, a) })
	}
	for _, input := range n.Operator.Inputs() {
		if err := t.build(ctx, t.graph.writers[input.Table.Name.ID()]); err != nil {
			return err
		}
	}
	if err := t.withView(ctx, func(view *lake.View) error { return a.derive(ctx, view) }); err != nil {
		return fmt.Errorf("%s: %w", n.label(), err)
	}
	return nil
}

func (t *testRun) fill(ctx context.Context, session engine.Session, a *attempt) error {
	var commit lake.Commit
	for _, table := range a.tables {
		rows, err := given.Rows(ctx, session, table, t.given[table.Name.ID()])
		if err != nil {
			return err
		}
		staged, err := t.lake.Stage(ctx, session, lake.Write{Schema: table, New: rows})
		if err != nil {
			return err
		}
		commit.Writes = append(commit.Writes, staged)
	}
	return a.commit(ctx, commit, false)
}
