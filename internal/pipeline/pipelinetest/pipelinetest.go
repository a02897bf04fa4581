// Package pipelinetest runs throw-away projects for tests, as the command would.
package pipelinetest

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tarndata/tarn/internal/change"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/render"
	"github.com/tarndata/tarn/internal/schema"
)

// Project is a project in a temporary folder. Every method fails the test on an error that it does not return.
type Project struct {
	Dir string
	// Now is what NOW() shows. Set it between runs to move the clock.
	Now     time.Time
	Options pipeline.Options
	t       testing.TB
	written int
	varies  bool
	runs    int
}

// Limits are the sizes of a small change at which a property must hold: none, one row, and any.
var Limits = []change.Limit{change.Never, 1, math.MaxInt32}

// GroupLimits make groups of a few rows large, and reserves and walks run out.
var GroupLimits = []step.GroupLimits{{Large: 1, Walked: 100}, {Large: 3, Reserve: 1, Walked: 100}, {Large: 1, Reserve: 2, Walked: 6}, {}}

// NewVarying is New with another of the Limits for each two runs, so that sets, tails and files follow each other.
func NewVarying(t testing.TB, definitions string) *Project {
	t.Helper()
	p := New(t, definitions)
	p.varies = true
	return p
}

// New makes a project with that tarn.yaml.
func New(t testing.TB, definitions string) *Project {
	t.Helper()
	p := &Project{Dir: t.TempDir(), Now: time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC), t: t}
	p.Write("tarn.yaml", definitions)
	return p
}

// Write makes or replaces a file. Files get modified times in the order written.
func (p *Project) Write(path, content string) {
	p.t.Helper()
	path = filepath.Join(p.Dir, path)
	p.written++
	modified := time.Date(2026, 1, 1, 0, 0, p.written, 0, time.UTC)
	p.must(os.MkdirAll(filepath.Dir(path), 0o755))
	p.must(os.WriteFile(path, []byte(content), 0o644))
	p.must(os.Chtimes(path, modified, modified))
}

// Upsert adds a CSV file to a folder.
func (p *Project) Upsert(folder, header string, lines ...string) {
	p.t.Helper()
	p.Write(fmt.Sprintf("%s/%05d.csv", folder, p.written), strings.Join(append([]string{header}, lines...), "\n")+"\n")
}

// Delete adds a deletion file to a folder, if there are keys.
func (p *Project) Delete(folder string, keys ...string) {
	p.t.Helper()
	if len(keys) > 0 {
		p.Write(fmt.Sprintf("%s/Deletion_%05d.csv", folder, p.written), strings.Join(keys, "\n")+"\n")
	}
}

func (p *Project) must(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

// FewRecords is a step's memory in which identity holds about three records at a time.
const FewRecords = 4000

// With opens the project for one use.
func (p *Project) With(use func(*pipeline.Pipeline) error) {
	p.t.Helper()
	options := p.Options
	options.Now = func() time.Time { return p.Now }
	opened, err := pipeline.Open(p.t.Context(), p.Dir, options)
	p.must(err)
	defer opened.Close()
	p.must(use(opened))
}

// Report is a run's report.
type Report struct {
	*pipeline.RunReport
}

// Step is the report of the last step of that name, or the zero one.
func (r Report) Step(name string) pipeline.StepReport {
	for _, s := range slices.Backward(r.Steps) {
		if s.Name == name {
			return s
		}
	}
	return pipeline.StepReport{}
}

// TryRun runs the project, and lets steps fail.
func (p *Project) TryRun(options pipeline.RunOptions) (report Report) {
	p.t.Helper()
	if p.runs++; p.varies {
		p.Options.Small = Limits[(p.runs/2+2)%len(Limits)]
		p.Options.Groups = GroupLimits[p.runs/4%len(GroupLimits)]
		p.Options.StepMemory = int64(p.runs%2) * FewRecords
	}
	p.With(func(opened *pipeline.Pipeline) (err error) {
		report.RunReport, err = opened.Run(p.t.Context(), options)
		return err
	})
	return report
}

// Run runs everything, or what is named. No step may fail.
func (p *Project) Run(names ...string) Report {
	p.t.Helper()
	report := p.TryRun(pipeline.RunOptions{Names: names})
	for _, s := range report.Steps {
		if s.Mode == pipeline.Failed {
			p.t.Errorf("%s %s failed: %s", s.Kind, s.Name, s.Reason)
		}
	}
	for _, warning := range report.Warnings {
		p.t.Error(warning)
	}
	if report.Failed() {
		p.t.FailNow()
	}
	return report
}

// Verify demands that every derived object, or each one named, equals its recomputation.
func (p *Project) Verify(names ...string) {
	p.t.Helper()
	p.With(func(opened *pipeline.Pipeline) error {
		results, err := opened.Verify(p.t.Context(), names)
		for _, result := range results {
			if result.Verdict != pipeline.Equal {
				err = fmt.Errorf("%s %s is %s: %s %+v", result.Kind, result.Name, result.Verdict, result.Reason, result.Differences)
			}
		}
		return err
	})
}

// Rows gives a query's values.
func (p *Project) Rows(query string) (all []schema.Row) {
	p.t.Helper()
	p.query(query, func(rows *pipeline.Rows) error {
		return rows.Each(p.t.Context(), func(row schema.Row) error {
			all = append(all, slices.Clone(row))
			return nil
		})
	})
	return all
}

// CSV gives a query's result as `tarn query --format csv` prints it.
func (p *Project) CSV(query string) string {
	p.t.Helper()
	var text strings.Builder
	p.query(query, func(rows *pipeline.Rows) error {
		out, err := render.New(render.CSV, &text, rows.Fields, render.Options{})
		p.must(err)
		p.must(rows.Each(p.t.Context(), out.Row))
		return out.Close()
	})
	return text.String()
}

// Expect demands that a query gives these lines of CSV, without the header.
func (p *Project) Expect(query string, lines ...string) {
	p.t.Helper()
	_, got, _ := strings.Cut(p.CSV(query), "\n")
	if want := strings.Join(append(lines, ""), "\n"); got != want {
		p.t.Fatalf("%s\ngot:\n%swant:\n%s", query, got, want)
	}
}

func (p *Project) query(query string, use func(*pipeline.Rows) error) {
	p.t.Helper()
	p.With(func(opened *pipeline.Pipeline) error { return opened.Query(p.t.Context(), query, time.Time{}, use) })
}
