package data360

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/tarndata/tarn/internal/define/graph/export"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schedule"
	"github.com/tarndata/tarn/internal/server/route"
)

// runsSearched is how far back the history of a transform goes.
const runsSearched = 2000

func findTransform(p *pipeline.Pipeline, name string) (*project.Transform, error) {
	for _, t := range p.Project.Transforms {
		if strings.EqualFold(t.Name, name) {
			return t, nil
		}
	}
	return nil, route.Errorf(http.StatusNotFound, "there is no transform %s; GET data-transforms lists them", name)
}

// standing is what is needed to describe any transform of a project.
type standing struct {
	*API
	steps []pipeline.Defined
	runs  []pipeline.PastRun
}

func (a *API) standing(r *http.Request, p *pipeline.Pipeline) (standing, error) {
	steps, err := p.Lineage(r.Context())
	runs, unread := p.History(r.Context(), runsSearched)
	return standing{a, steps, runs}, cmp.Or(err, unread)
}

func (a *API) listTransforms(r *http.Request) (any, error) {
	p := a.Scheduler.Pipeline()
	s, err := a.standing(r, p)
	if err != nil {
		return nil, err
	}
	var all []route.Object
	for _, t := range p.Project.Transforms {
		all = append(all, s.transform(t))
	}
	return paged(r, "dataTransforms", all)
}

func (a *API) getTransform(r *http.Request) (any, error) {
	return a.describe(r, a.Scheduler.Pipeline(), r.PathValue("name"))
}

func (a *API) describe(r *http.Request, p *pipeline.Pipeline, name string) (route.Object, error) {
	t, err := findTransform(p, name)
	if err != nil {
		return nil, err
	}
	s, err := a.standing(r, p)
	return s.transform(t), err
}

func (s standing) transform(t *project.Transform) route.Object {
	writes := stepOf(s.steps, t.Name).Writes
	described := route.Object{
		"id": t.Name, "name": t.Name, "label": t.Name, "description": t.Description, "type": strings.ToUpper(t.Type),
		"dataSpaceName": "default", "creationType": "Custom", "status": "Active", "lastRunStatus": "None", "schedule": scheduleOf(t.Scheduled),
	}
	if len(writes) == 0 {
		described["status"] = "Error"
	}
	if found, err := export.Read(t.Graph.Value); err == nil {
		body := found[0].Body
		described["label"] = cmp.Or(body.Get("label").Text(), t.Name)
		if several := body.Get("definitions").Parsed(); len(several.Items()) > 0 {
			described["definitions"] = json.RawMessage(several.Source())
		} else {
			described["definition"] = json.RawMessage(cmp.Or(body.Get("definition", "recipeDefinition").Parsed(), body).Source())
		}
	} else {
		definition := route.Object{"type": "SQL", "expression": strings.TrimSpace(t.SQL.Value), "outputDataObjects": dataObjects(writes)}
		for _, table := range writes {
			definition[map[bool]string{false: "targetDlo", true: "targetDmo"}[entityTypes[table.Name.Layer] == modelType]] = objectName(table.Name)
		}
		described["definition"] = definition
	}
	if history := s.history(t); len(history) > 0 {
		last := history[0]
		described["lastRunStatus"], described["lastRunDate"] = strings.Replace(last["status"].(string), "SkippedNoChanges", "Success", 1), last["startTime"]
		if last["errorMessage"] != nil {
			described["lastRunErrorCode"] = route.Object{"errorCode": "RUN_FAILED", "errorMessage": last["errorMessage"]}
		}
	}
	return described
}

func (a *API) runHistory(r *http.Request) (any, error) {
	p := a.Scheduler.Pipeline()
	t, err := findTransform(p, r.PathValue("name"))
	if err != nil {
		return nil, err
	}
	s, err := a.standing(r, p)
	if err != nil {
		return nil, err
	}
	return paged(r, "histories", s.history(t))
}

// history lists a transform's runs, newest first. It leaves out those that passed it by without being about it.
func (s standing) history(t *project.Transform) (history []route.Object) {
	kind := strings.ToUpper(t.Type[:1]) + t.Type[1:]
	for _, run := range s.runs {
		named := strings.EqualFold(strings.TrimSuffix(run.Command, " --full"), "run "+t.Name)
		for _, report := range run.Steps {
			if report.Kind == step.Transform && strings.EqualFold(report.Name, t.Name) && (named || report.Mode != pipeline.Skipped) {
				entry := pastRun(run, report, stepOf(s.steps, t.Name))
				entry["type"], history = kind, append(history, entry)
			}
		}
	}
	// The last run that was asked for may not have reached the lake's history.
	if asked := s.lastAsked(t.Name); asked.Job != nil {
		status := map[schedule.JobState]string{schedule.Queued: "Pending", schedule.Running: "InProgress", schedule.Canceled: "Canceled"}[asked.state]
		entry := route.Object{"type": kind, "status": status, "startTime": asked.at}
		if asked.state == schedule.Failed && asked.err != nil {
			status, entry["status"], entry["errorMessage"] = "Failure", "Failure", asked.err.Error()
		}
		overtaken := len(history) > 0 && history[0]["startTime"].(time.Time).After(asked.at)
		if status == "Pending" || status == "InProgress" || status != "" && !overtaken {
			history = append([]route.Object{entry}, history...)
		}
	}
	return history
}

// fullReasons gives Data 360's code for the cause of a rebuild. Tarn's own words go beside it.
var fullReasons = map[step.Cause]string{
	step.FirstBuild: "NoRecentFullRun", step.DefinitionChanged: "BtDefinitionChanged", step.Forced: "NotAScheduledRun",
	step.AlwaysFull: "IncrementalModeDisabled", step.RebuildCheaper: "TooManyChangesInSrcObject", step.FeedGone: "FullSyncInSrcObject",
}

func pastRun(run pipeline.PastRun, report pipeline.StepReport, defined pipeline.Defined) route.Object {
	entry := route.Object{
		"requestId": strconv.FormatInt(run.ID, 10), "status": "Success", "startTime": run.Started, "duration": report.Seconds,
		"processedRows": report.RowsRead, "addedRows": report.Inserted, "updatedRows": report.Updated, "deletedRows": report.Deleted, "failedRows": report.Rejected,
	}
	if !run.Finished.IsZero() {
		entry["endTime"] = run.Finished
	}
	switch {
	case report.Mode == pipeline.Failed || report.Blocked:
		entry["status"], entry["errorMessage"] = "Failure", report.Reason
	case report.Mode == pipeline.Skipped:
		entry["status"] = "SkippedNoChanges"
	case report.Mode == pipeline.Incremental:
		entry["runMode"], entry["runModeParameters"] = "Incremental", []string{report.Reason}
	default:
		entry["runMode"], entry["runModeParameters"] = "Full", []string{report.Reason}
		entry["runModeReason"] = cmp.Or(fullReasons[report.Cause], "NodesRequireFullRun")
	}
	outputs := []route.Object{}
	for _, table := range defined.Writes {
		outputs = append(outputs, route.Object{"name": table.Name.Object, "dataObjectName": objectName(table.Name), "status": entry["status"]})
	}
	entry["outputStatus"] = outputs
	return entry
}

// askedRun is a run that a client asked for, as it stood at one moment.
type askedRun struct {
	*schedule.Job
	at    time.Time
	state schedule.JobState
	err   error
}

func (r askedRun) isActive() bool { return r.state == schedule.Queued || r.state == schedule.Running }

func (a *API) lastAsked(name string) askedRun {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	return a.asked[strings.ToLower(name)].now()
}

func (r askedRun) now() askedRun {
	if r.Job != nil {
		if r.state = r.State(); !r.isActive() {
			_, r.err = r.Wait(context.Background()) // it has ended
		}
	}
	return r
}

func (a *API) act(r *http.Request) (any, error) {
	t, err := findTransform(a.Scheduler.Pipeline(), r.PathValue("name"))
	if err != nil {
		return nil, err
	}
	refused := func(message string) route.Object {
		return route.Object{"success": false, "errors": []route.Object{{"errorCode": "INVALID_STATE", "errorMessage": message}}}
	}
	a.mutex.Lock()
	defer a.mutex.Unlock()
	id := strings.ToLower(t.Name)
	switch action, last := r.PathValue("action"), a.asked[id].now(); action {
	case "run", "retry", "rebuild":
		if last.isActive() {
			return refused(t.Name + " is running already; wait for it, or cancel it"), nil
		}
		asked := askedRun{at: time.Now().UTC()}
		asked.Job = a.Scheduler.Request(pipeline.RunOptions{Names: []string{t.Name}, Full: action == "rebuild"})
		a.asked[id] = asked
	case "cancel":
		if !last.isActive() {
			return refused("no run of " + t.Name + " that was asked for here is going on; `tarn pause` holds automatic ones"), nil
		}
		last.Cancel()
	case "refresh-status": // a status is never stale here
	default:
		return nil, route.Errorf(http.StatusNotFound, "the actions are run, retry, rebuild, cancel and refresh-status")
	}
	return route.Object{"success": true, "errors": []route.Object{}}, nil
}
