package pipeline

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/tarndata/tarn/internal/lake/catalog"
	"github.com/tarndata/tarn/internal/operator/step"
)

// PastRun is one run of the history.
type PastRun struct {
	ID      int64     `json:"id"`
	Command string    `json:"command"`
	Started time.Time `json:"started"`
	// Finished is zero for a run that is going on, or was cut short.
	Finished time.Time    `json:"finished,omitzero"`
	Steps    []StepReport `json:"steps"`
}

// History lists the latest runs, newest first; all that are kept if limit is 0.
func (p *Pipeline) History(ctx context.Context, limit int) ([]PastRun, error) {
	return p.pastRuns(ctx, catalog.RunFilter{Limit: limit})
}

func (p *Pipeline) pastRuns(ctx context.Context, filter catalog.RunFilter) ([]PastRun, error) {
	runs, err := p.lake.FindRuns(ctx, filter)
	history := make([]PastRun, len(runs))
	for i, run := range runs {
		history[i] = PastRun{run.ID, run.Command, run.Started.UTC(), run.Finished.UTC(), make([]StepReport, len(run.Reports))}
		for j, report := range run.Reports {
			if err := json.Unmarshal(report, &history[i].Steps[j]); err != nil {
				return nil, fmt.Errorf("read the report of run %d: %w", run.ID, err)
			}
		}
	}
	return history, err
}

// RunSearch picks runs from the whole history. Only Limit is needed.
type RunSearch struct {
	// Step is an id, whose turns with nothing to do are left out unless Idle is set.
	Step         string
	Idle, Failed bool
	// After and Before are ids of runs.
	After, Before int64
	Limit         int
}

// FoundRun has only the steps that were searched for.
type FoundRun struct {
	PastRun
	Retries    int       `json:"retries,omitempty" doc:"Earlier automatic runs that failed in just this way, and are not listed"`
	FirstTried time.Time `json:"first_tried,omitzero" doc:"When the first of those started"`
}

// FoundRuns is a page of a search, newest first.
type FoundRuns struct {
	Runs []*FoundRun `json:"runs"`
	Next int64       `json:"next,omitempty" doc:"Send this as before for the next page"`
}

// A search reads runsAtOnce runs at a time, and ends its page after mostRunsFolded.
const (
	runsAtOnce     = 200
	mostRunsFolded = 5000
)

// SearchRuns lists the runs that match, with a server's retries of one failure as one run.
func (p *Pipeline) SearchRuns(ctx context.Context, search RunSearch) (FoundRuns, error) {
	found, failing := FoundRuns{Runs: []*FoundRun{}}, failures{}
	filter := catalog.RunFilter{After: search.After, Before: search.Before, Like: search.patterns(), Limit: min(runsAtOnce, 2*search.Limit)}
	for read := 0; read < mostRunsFolded; filter.Limit = runsAtOnce {
		runs, err := p.pastRuns(ctx, filter)
		if err != nil {
			return found, err
		}
		for _, run := range runs {
			run.Steps = slices.DeleteFunc(run.Steps, func(s StepReport) bool { return !search.wants(s) })
			switch {
			case len(run.Steps) == 0 && len(filter.Like) > 0, failing.fold(run):
			case len(found.Runs) == search.Limit:
				found.Next = filter.Before
				return found, nil
			default:
				found.Runs = append(found.Runs, failing.note(run))
			}
			filter.Before = run.ID
		}
		if read += len(runs); len(runs) < filter.Limit {
			return found, nil
		}
	}
	found.Next = filter.Before
	return found, nil
}

func (s RunSearch) wants(report StepReport) bool {
	isIdle := report.Mode == Skipped && !report.Blocked
	return (s.Step == "" || step.ID(report.Kind, report.Name) == strings.ToLower(s.Step) && (s.Idle || !isIdle)) && (!s.Failed || report.Mode == Failed)
}

// patterns match every wanted report in lower case, and few others.
func (s RunSearch) patterns() (like []string) {
	if _, name, _ := strings.Cut(strings.ToLower(s.Step), ":"); s.Step != "" {
		anyIfUnusual := func(r rune) rune { // databases fold and escape the others in their own ways
			if r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) {
				return '%'
			}
			return r
		}
		like = append(like, `%"name":"`+strings.Map(anyIfUnusual, name)+`"%`)
	}
	if s.Failed {
		like = append(like, `%"mode":"`+string(Failed)+`"%`)
	}
	return like
}

// failures has, by step id, the listed run that stands for the retries before it.
type failures map[string]*FoundRun

func (f failures) note(run PastRun) *FoundRun {
	found := &FoundRun{PastRun: run}
	for _, s := range run.Steps {
		if delete(f, step.ID(s.Kind, s.Name)); s.Mode == Failed && run.Command == automaticCommand {
			f[step.ID(s.Kind, s.Name)] = found
		}
	}
	return found
}

// fold counts an automatic run in which steps only failed, each as it did in its next turn, with those later runs.
func (f failures) fold(run PastRun) bool {
	var later []*FoundRun
	for _, s := range run.Steps {
		next := f[step.ID(s.Kind, s.Name)]
		isRepeat := func(other StepReport) bool {
			return other.Kind == s.Kind && other.Name == s.Name && other.Reason == s.Reason
		}
		if run.Command != automaticCommand || s.Mode != Failed || s.Changed() > 0 || next == nil || !slices.ContainsFunc(next.Steps, isRepeat) {
			return false
		}
		if !slices.Contains(later, next) {
			later = append(later, next)
		}
	}
	for _, next := range later {
		next.Retries, next.FirstTried = next.Retries+1, run.Started
	}
	return len(later) > 0
}
