package api

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/tarndata/tarn/internal/identity"
	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/read/access"
	"github.com/tarndata/tarn/internal/read/usage"
	"github.com/tarndata/tarn/internal/read/why"
	"github.com/tarndata/tarn/internal/schedule"
	"github.com/tarndata/tarn/internal/server/auth"
)

type statusReport struct {
	Objects []pipeline.ObjectStatus `json:"objects"`
	Lag     []schedule.Lag          `json:"lag"`
	Paused  pipeline.Pauses         `json:"paused"`
	// Problems are those of the files as they are now, with a warning for each edit that waits for a fault.
	Problems []project.Problem `json:"problems"`
}

type checkReport struct {
	Definitions int               `json:"definitions"`
	Problems    []project.Problem `json:"problems"`
}

type lineageReport struct {
	Steps []pipeline.Defined `json:"steps"`
}

type historyReport struct {
	Runs []pipeline.PastRun `json:"runs"`
}

type versionsReport struct {
	Versions []pipeline.ObjectVersion `json:"versions"`
}

type fieldsReport struct {
	Fields []pipeline.FieldLineage `json:"fields"`
}

type whyReport struct {
	Rows []*why.Row `json:"rows"`
}

type identityReport struct {
	Rulesets []*identity.Summary `json:"rulesets"`
}

// report adds a route that reads, under the limits on queries.
func report[I, O any](a *API, pattern, id, summary string, read func(context.Context, *pipeline.Pipeline, *I) (O, error)) {
	add(a, auth.Query, pattern, id, summary, func(ctx context.Context, input *I) (output O, err error) {
		err = a.Queries.Run(ctx, func(ctx context.Context, p *pipeline.Pipeline) error {
			output, err = read(ctx, p, input)
			return err
		})
		return output, err
	})
}

func (a *API) addReports() {
	add(a, auth.Query, "GET /status", "status", "Show how fresh each object is", a.status)
	add(a, auth.Query, "GET /lineage", "lineage", "List every step with what it reads and writes",
		func(ctx context.Context, _ *none) (r lineageReport, err error) {
			r.Steps, err = a.Scheduler.Pipeline().LineageFor(ctx)
			return r, err
		})
	add(a, auth.Admin, "GET /check", "check", "Report every fault in the definition files",
		func(ctx context.Context, in *struct {
			Data360 bool `query:"data360" doc:"Add what Salesforce would refuse"`
		}) (r checkReport, err error) {
			problems, definitions, err := a.Scheduler.Pipeline().Reloaded().CheckWithHolds(ctx, in.Data360)
			return checkReport{definitions, append([]project.Problem{}, problems...)}, err
		})
	report(a, "GET /plan", "plan", "Show what a run would do",
		func(ctx context.Context, p *pipeline.Pipeline, in *struct {
			Names []string `query:"name,explode"`
			Full  bool     `query:"full"`
		}) (*pipeline.Plan, error) {
			return p.Plan(ctx, pipeline.RunOptions{Names: in.Names, Full: in.Full})
		})
	add(a, auth.Query, "GET /history", "history", "List past runs, newest first", a.history)
	report(a, "GET /usage", "usage", "Price the rows processed in Data 360 credits",
		func(ctx context.Context, p *pipeline.Pipeline, in *struct {
			Since time.Time `query:"since"`
		}) (*usage.Report, error) {
			return p.Usage(ctx, in.Since)
		})
	report(a, "GET /identity", "identity", "Summarize the identity rulesets",
		func(ctx context.Context, p *pipeline.Pipeline, in *struct {
			Name string `query:"name"`
		}) (r identityReport, err error) {
			r.Rulesets, err = p.Identities(ctx, in.Name)
			return r, err
		})
	add(a, auth.Query, "GET /objects/{object}", "describe", "Show an object's key, fields, size, writer and readers",
		func(ctx context.Context, in *objectPath) (*pipeline.Description, error) {
			return a.Scheduler.Pipeline().Describe(ctx, in.Object)
		})
	add(a, auth.Query, "GET /objects/{object}/versions", "versions", "List the commits of an object that are still kept",
		func(ctx context.Context, in *objectPath) (r versionsReport, err error) {
			r.Versions, err = a.Scheduler.Pipeline().Versions(ctx, in.Object)
			return r, err
		})
	report(a, "GET /objects/{object}/lineage", "fieldLineage", "Follow fields up to their sources, and down to all that is made of them",
		func(ctx context.Context, p *pipeline.Pipeline, in *struct {
			Object string `path:"object"`
			Field  string `query:"field" doc:"All by default"`
		}) (r fieldsReport, err error) {
			r.Fields, err = p.Trace(ctx, in.Object, in.Field)
			return r, err
		})
	report(a, "GET /objects/{object}/why", "why", "Explain where a row came from",
		func(ctx context.Context, p *pipeline.Pipeline, in *struct {
			Object string `path:"object"`
			Key    string `query:"key" required:"true"`
		}) (r whyReport, err error) {
			r.Rows, err = p.Why(ctx, in.Object, in.Key)
			return r, err
		})
}

func (a *API) status(ctx context.Context, _ *none) (r statusReport, err error) {
	p := a.Scheduler.Pipeline()
	r.Lag, r.Problems = append([]schedule.Lag{}, a.Scheduler.Lag()...), append([]project.Problem{}, a.Scheduler.Problems()...)
	if r.Objects, err = p.StatusFor(ctx, a.Scheduler.Status); err == nil {
		r.Paused, err = p.Paused(ctx)
	}
	if access.RoleOf(ctx) != "" {
		r.Problems, r.Lag = []project.Problem{}, slices.DeleteFunc(r.Lag, func(lag schedule.Lag) bool {
			return !slices.ContainsFunc(r.Objects, func(shown pipeline.ObjectStatus) bool { return shown.Object == lag.Object })
		})
	}
	for i, object := range r.Objects { // the scheduler knows when a row next crosses a relative date
		onTime := func(lag schedule.Lag) bool {
			return lag.Object == object.Object && lag.Seconds == 0 && lag.Failures == 0
		}
		if object.ByClockOnly && slices.ContainsFunc(r.Lag, onTime) {
			r.Objects[i].State, r.Objects[i].Detail = pipeline.Fresh, ""
		}
	}
	return r, err
}

func (a *API) history(ctx context.Context, in *struct {
	Name  string `query:"name" doc:"Show only the steps of that name"`
	Limit int    `query:"limit" default:"20" minimum:"1" maximum:"5000"`
}) (r historyReport, err error) {
	r.Runs, err = a.Scheduler.Pipeline().HistoryFor(ctx, in.Limit)
	for i := range r.Runs {
		r.Runs[i].Steps = slices.DeleteFunc(r.Runs[i].Steps, func(s pipeline.StepReport) bool { return in.Name != "" && !strings.EqualFold(s.Name, in.Name) })
	}
	return r, err
}
