package api

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"slices"
	"sync"

	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/schedule"
	"github.com/tarndata/tarn/internal/server/auth"
	"github.com/tarndata/tarn/internal/server/query"
	"github.com/tarndata/tarn/internal/server/route"
)

// mostJobs is how many runs are remembered, and so how many can wait.
const mostJobs = 200

type job struct {
	id string
	*schedule.Job
}

// jobs holds the runs that were asked for, oldest first.
type jobs struct {
	sync.Mutex
	list []job
}

func (j job) hasEnded() bool {
	state := j.State()
	return state != schedule.Queued && state != schedule.Running
}

func (j *jobs) start(scheduler *schedule.Scheduler, options pipeline.RunOptions) (job, error) {
	j.Lock()
	defer j.Unlock()
	if len(j.list) == mostJobs {
		oldest := slices.IndexFunc(j.list, job.hasEnded)
		if oldest < 0 {
			return job{}, route.Errorf(http.StatusTooManyRequests, "%d runs are waiting; ask again when some have ended", mostJobs)
		}
		j.list = slices.Delete(j.list, oldest, oldest+1)
	}
	j.list = append(j.list, job{rand.Text(), scheduler.Request(options)})
	return j.list[len(j.list)-1], nil
}

func (j *jobs) find(id string) (job, error) {
	j.Lock()
	defer j.Unlock()
	if i := slices.IndexFunc(j.list, func(job job) bool { return job.id == id }); i >= 0 {
		return j.list[i], nil
	}
	return job{}, route.Errorf(http.StatusNotFound, "this server remembers no such run; the history has every run that began")
}

type runState struct {
	ID     string              `json:"id"`
	State  schedule.JobState   `json:"state" enum:"queued,running,succeeded,failed,canceled"`
	Report *pipeline.RunReport `json:"report,omitempty"`
	Error  string              `json:"error,omitempty"`
}

func (a *API) stateOf(ctx context.Context, j job, wait bool) runState {
	if wait {
		select {
		case <-j.Done():
		case <-ctx.Done():
		case <-a.Stopping:
		}
	}
	state := runState{ID: j.id, State: j.State()}
	if state.State != schedule.Queued && state.State != schedule.Running {
		var err error
		if state.Report, err = j.Wait(context.WithoutCancel(ctx)); err != nil {
			state.Error = err.Error()
		}
	}
	return state
}

type runRequest struct {
	Names   []string `json:"names,omitempty" doc:"Definitions to run, with what they read; all for none"`
	Full    bool     `json:"full,omitempty"`
	Accept  bool     `json:"accept,omitempty" doc:"Let through the changes for which the named steps were shown to be held"`
	Changes []string `json:"changes,omitempty" doc:"Accept only these, each the change of a hold"`
}

type namesRequest struct {
	Names []string `json:"names,omitempty" doc:"All for none"`
}

type pauseRequest struct {
	Name string `json:"name,omitempty" doc:"Everything for none"`
}

type maintainRequest struct {
	Purge bool `json:"purge,omitempty" doc:"Remove every trace of deleted and replaced rows"`
}

type rollbackRequest struct {
	To     int64 `json:"to" minimum:"0" doc:"The version whose rows come back"`
	DryRun bool  `json:"dry_run,omitempty"`
}

type runPath struct {
	ID   string `path:"id"`
	Wait bool   `query:"wait" doc:"Answer when the run has ended"`
}

type verifyReport struct {
	Steps []pipeline.Verification `json:"steps"`
}

type testReport struct {
	Tests []pipeline.TestResult `json:"tests"`
}

type dropReport struct {
	Dropped string `json:"dropped"`
}

type runSearch struct {
	Step   string `query:"step" doc:"Only this step's turns, as in transform:spend"`
	Idle   bool   `query:"idle" doc:"With those in which it had nothing to do"`
	Failed bool   `query:"failed" doc:"Only the steps that failed or were held"`
	After  int64  `query:"after" minimum:"0" doc:"The id of a run in the history"`
	Before int64  `query:"before" minimum:"0"`
	Limit  int    `query:"limit" default:"50" minimum:"1" maximum:"1000"`
}

func (a *API) addRuns() {
	a.addBranches()
	add(a, auth.Admin, "GET /runs", "searchRuns", "Search the whole history, with the retries of a failure as one run",
		func(ctx context.Context, in *runSearch) (pipeline.FoundRuns, error) {
			return a.Scheduler.Pipeline().SearchRuns(ctx, pipeline.RunSearch(*in))
		})
	add(a, auth.Admin, "POST /runs", "run", "Bring objects up to date",
		func(ctx context.Context, in *struct {
			Wait bool `query:"wait" doc:"Answer when the run has ended"`
			Body runRequest
		}) (runState, error) {
			route.About(ctx, in.Body.Names...)
			j, err := a.jobs.start(a.Scheduler, pipeline.RunOptions{Names: in.Body.Names, Full: in.Body.Full, Accept: in.Body.Accept, Changes: in.Body.Changes})
			if err != nil {
				return runState{}, err
			}
			return a.stateOf(ctx, j, in.Wait), nil
		})
	onJob := func(act func(job)) func(context.Context, *runPath) (runState, error) {
		return func(ctx context.Context, in *runPath) (runState, error) {
			j, err := a.jobs.find(in.ID)
			if err != nil {
				return runState{}, err
			}
			act(j)
			return a.stateOf(ctx, j, in.Wait), nil
		}
	}
	add(a, auth.Admin, "GET /runs/{id}", "getRun", "See how far a run has come", onJob(func(job) {}))
	add(a, auth.Admin, "DELETE /runs/{id}", "cancelRun", "Cancel a run; the steps that have committed stay", onJob(job.Cancel))

	holding := func(change func(*pipeline.Pipeline, context.Context, string) error) func(context.Context, *body[pauseRequest]) (pipeline.Pauses, error) {
		return func(ctx context.Context, in *body[pauseRequest]) (pipeline.Pauses, error) {
			route.About(ctx, in.Body.Name)
			if err := change(a.Scheduler.Pipeline(), ctx, in.Body.Name); err != nil {
				return pipeline.Pauses{}, err
			}
			return a.Scheduler.Pipeline().Paused(ctx)
		}
	}
	add(a, auth.Admin, "POST /pause", "pause", "Hold automatic runs", holding((*pipeline.Pipeline).Pause))
	add(a, auth.Admin, "POST /resume", "resume", "End a pause", holding((*pipeline.Pipeline).Resume))

	add(a, auth.Admin, "POST /cancel", "cancel", "Stop the work under way, whoever started it",
		func(ctx context.Context, in *body[pauseRequest]) (struct{}, error) {
			route.About(ctx, in.Body.Name)
			return struct{}{}, a.Scheduler.Pipeline().Cancel(ctx, in.Body.Name)
		})

	add(a, auth.Admin, "POST /verify", "verify", "Recompute derived objects, and show any difference",
		func(ctx context.Context, in *body[namesRequest]) (r verifyReport, err error) {
			r.Steps, err = a.Scheduler.Pipeline().Verify(ctx, in.Body.Names)
			return r, err
		})
	add(a, auth.Admin, "POST /test", "test", "Run the project's tests in a scratch lake",
		func(ctx context.Context, in *body[namesRequest]) (r testReport, err error) {
			r.Tests, err = a.Scheduler.Pipeline().Reloaded().Test(ctx, in.Body.Names)
			return r, err
		})
	// These remove data, so they go by the files as they are now, and not by the last good ones.
	add(a, auth.Admin, "POST /maintain", "maintain", "Compact, expire and clean up now",
		func(ctx context.Context, in *body[maintainRequest]) (*pipeline.MaintainReport, error) {
			if in.Body.Purge {
				defer a.Queries.ForgetAll()
			}
			return a.Scheduler.Pipeline().Reloaded().Maintain(ctx, in.Body.Purge)
		})
	add(a, auth.Admin, "POST /erase", "erase", "Erase people everywhere, and keep them out",
		func(ctx context.Context, in *body[pipeline.EraseRequest]) (receipt *pipeline.Receipt, err error) {
			erase := func(ctx context.Context) (err error) {
				receipt, err = a.Scheduler.Pipeline().Reloaded().Erase(ctx, in.Body)
				return err
			}
			if in.Body.DryRun {
				route.About(ctx, "dry_run")
				err = query.Logged(ctx, a.Queries.Log, erase)
			} else {
				a.Queries.ForgetAll() // their views would keep the old files
				defer a.Queries.ForgetAll()
				err = erase(context.WithoutCancel(ctx)) // a client that gives up must not leave it half done
			}
			if _, doubts := errors.AsType[pipeline.DoubtError](err); doubts {
				return nil, route.Errorf(http.StatusConflict, "%v", err)
			}
			return receipt, err
		})
	add(a, auth.Admin, "POST /objects/{object}/rollback", "rollback", "Give a stream the rows of an earlier version",
		func(ctx context.Context, in *struct {
			Object string `path:"object"`
			Body   rollbackRequest
		}) (*pipeline.RollbackReport, error) {
			return a.Scheduler.Pipeline().Reloaded().Rollback(ctx, in.Object, in.Body.To, in.Body.DryRun)
		})
	add(a, auth.Admin, "DELETE /objects/{object}", "drop", "Remove an object that nothing defines",
		func(ctx context.Context, in *objectPath) (dropReport, error) {
			dropped, err := a.Scheduler.Pipeline().Reloaded().Drop(ctx, in.Object)
			return dropReport{dropped.String()}, err
		})
}
