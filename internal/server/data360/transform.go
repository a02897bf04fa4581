package data360

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/define/graph"
	"github.com/tarndata/tarn/internal/define/graph/export"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
	"github.com/tarndata/tarn/internal/server/edit"
	"github.com/tarndata/tarn/internal/server/route"
)

const transforms = "transforms"

// readTransform reads a body that defines one transform, which the path may name.
func readTransform(r *http.Request) (export.Transform, error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return export.Transform{}, err
	}
	found, err := export.Read(string(body))
	if err != nil {
		return export.Transform{}, badRequest("the body, at %w", err)
	}
	t := found[0]
	if t.Name = cmp.Or(r.PathValue("name"), t.Name); len(found) > 1 || t.Name == "" {
		return t, badRequest(`send one transform, with its "name"`)
	}
	return t, project.CheckName(transforms, t.Name)
}

// define puts a transform in the draft. Of one that is there, it keeps the settings that the body does not speak of.
func define(draft *edit.Draft, t export.Transform) error {
	existing, missing := draft.Find(transforms, t.Name)
	old, _ := export.ParseJSON(string(existing.Settings))
	var settings project.Map
	set := func(key, value string) {
		if value != "" {
			settings = append(settings, project.Item{Key: key, Value: value})
		}
	}
	unset := func(keys ...string) {
		for _, key := range keys {
			settings = append(settings, project.Item{Key: key})
		}
	}
	setFile := func(key, stem, extension, text string) (err error) {
		file := old.Get(key).Text()
		if file == "" {
			file, err = draft.FreeFile(stem, extension, text)
		}
		set(key, file)
		return err
	}
	var text string
	var writesModel bool
	streams := !strings.EqualFold(t.Body.Get("type").Text(), "BATCH")
	switch first := t.Definitions[0]; {
	case first.SQL != nil && len(t.Definitions) == 1:
		target := export.ObjectName(cmp.Or(first.Target, t.Name), nil)
		text, writesModel = strings.TrimSpace(first.SQL.Text())+"\n", target.Layer == schema.Model
		if err := setFile("sql_file", "sql/"+t.Name, ".sql", text); err != nil {
			return err
		}
		if unset("sql", "graph", "outputs"); streams {
			set("type", project.Streaming)
		} else {
			unset("type")
		}
		object := first.Object(target)
		if set("target", target.String()); len(object.Key) > 0 {
			settings = append(settings, project.Item{Key: "key", Value: object.Key})
		}
		set("category", string(object.Category))
		set("event_time", object.EventTime)
	case first.Nodes != nil:
		text, streams = strings.TrimSpace(t.Body.Source())+"\n", false
		if err := setFile("graph", "graphs/"+t.Name, ".json", text); err != nil {
			return err
		}
		unset("sql", "sql_file", "type", "target")
		if g, _ := graph.New("", t.Definitions); g != nil { // the check reports its faults
			writesModel = slices.ContainsFunc(g.Survey(func(schema.Name) []string { return nil }).Outputs, func(o graph.Output) bool { return o.NeedsQualifier })
		}
	default:
		return badRequest("this route takes a definition of type STL, or one of type SQL; add a DCSQL manifest with `tarn import`")
	}
	if writesModel && old.Get("qualifier") == nil && old.Get("outputs") == nil {
		set("qualifier", t.Name)
	}
	if missing != nil && !streams { // as in Data 360, a batch transform waits to be run or scheduled
		set("schedule", project.Manual)
	}
	set("description", t.Body.Get("description").Text())
	return draft.Set(transforms, t.Name, settings, text)
}

func (a *API) createTransform(r *http.Request) (any, error) {
	t, err := readTransform(r)
	if err != nil {
		return nil, err
	}
	described, err := a.saveTransform(r, t.Name, func(draft *edit.Draft) error {
		if existing, err := draft.Find(transforms, t.Name); err == nil {
			return route.Errorf(http.StatusConflict, "there is a transform named %s already (%s); update it with PUT, or choose another name", t.Name, existing.At)
		}
		return define(draft, t)
	})
	return route.Created{Body: described}, err
}

func (a *API) updateTransform(r *http.Request) (any, error) {
	t, err := readTransform(r)
	if err != nil {
		return nil, err
	}
	return a.saveTransform(r, t.Name, func(draft *edit.Draft) error {
		if _, err := draft.Find(transforms, t.Name); err != nil {
			return err
		}
		return define(draft, t)
	})
}

// saveTransform describes the transform from the draft: another file's fault may keep it from running yet.
func (a *API) saveTransform(r *http.Request, name string, change func(*edit.Draft) error) (route.Object, error) {
	var saved *edit.Draft
	if _, err := a.Editor.Save(r.Context(), func(draft *edit.Draft) error { saved = draft; return change(draft) }); err != nil {
		return nil, err
	}
	return a.describe(r, saved.Over(a.Scheduler.Pipeline()), name)
}

func (a *API) deleteTransform(r *http.Request) (any, error) {
	_, err := a.Editor.Save(r.Context(), func(draft *edit.Draft) error { return draft.Remove(transforms, r.PathValue("name")) })
	return nil, err
}

// validateTransform answers 200 whatever it finds, as Data 360 does.
func (a *API) validateTransform(r *http.Request) (any, error) {
	draft, problems, outputs := a.Editor.Draft(), []project.Problem{}, []route.Object{}
	t, err := readTransform(r)
	if err == nil {
		err = define(draft, t)
	}
	switch {
	case errors.As(err, new(*http.MaxBytesError)):
		return nil, err
	case err != nil:
		problems = append(problems, project.Problem{Message: err.Error()})
	default:
		added, err := a.Editor.Check(r.Context(), draft)
		steps, unread := draft.Over(a.Scheduler.Pipeline()).Lineage(r.Context())
		if err := cmp.Or(err, unread); err != nil {
			return nil, err
		}
		defined := stepOf(steps, t.Name)
		outputs = dataObjects(defined.Writes)
		if problems = added; len(added) == 0 { // it may have had them already
			problems = defined.Problems
		}
	}
	issues := []route.Object{}
	for _, problem := range problems {
		severity := map[bool]string{false: "Error", true: "Warning"}[problem.Warning]
		issues = append(issues, route.Object{"errorCode": "InvalidDataTransform", "errorSeverity": severity, "errorMessage": problem.Message})
	}
	return route.Object{"issues": issues, "outputDataObjects": outputs}, nil
}

func stepOf(steps []pipeline.Defined, name string) pipeline.Defined {
	for _, defined := range steps {
		if defined.Kind == step.Transform && strings.EqualFold(defined.Name, name) {
			return defined
		}
	}
	return pipeline.Defined{}
}

var fieldTypes = map[string]string{"STRING": "Text", "NUMBER": "Number", "BOOLEAN": "Boolean", "DATE": "DateOnly", "DATE_TIME": "DateTime"}

func dataObjects(tables []*schema.Table) []route.Object {
	objects := []route.Object{}
	for _, table := range tables {
		fields := []route.Object{}
		for _, field := range table.Fields {
			if !field.System {
				fields = append(fields, route.Object{
					"name": fieldName(field.Name, ""), "label": field.Name, "type": fieldTypes[wireTypes[field.Type.Kind].metadata],
					"isPrimaryKey": slices.Contains(table.Key, field.Name),
				})
			}
		}
		objects = append(objects, route.Object{
			"name": objectName(table.Name), "label": table.Name.Object, "type": entityTypes[table.Name.Layer],
			"category": cmp.Or(categories[table.Category], "Other"), "fields": fields,
		})
	}
	return objects
}
