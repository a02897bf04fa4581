package api

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/tarndata/tarn/internal/define/graph/export"
	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/server/auth"
	"github.com/tarndata/tarn/internal/server/edit"
	"github.com/tarndata/tarn/internal/server/route"
)

// GraphPath names a transform that is a node graph.
type GraphPath struct {
	Name string `path:"name"`
}

// GraphDraft is a transform as a builder holds it.
type GraphDraft struct {
	Settings json.RawMessage `json:"settings" doc:"The keys that the YAML file would have. Without graph, a free file is chosen"`
	Document string          `json:"document" minLength:"1" doc:"The transform as plain JSON: an editor export, an API body or a recipe"`
	Revision string          `json:"revision,omitempty" doc:"To save: the revision that was read, or none for a new transform"`
	TakeOver bool            `json:"take_over,omitempty" doc:"To save: write an object although it is kept from an earlier definition. Without this, that is refused with 428"`
}

type graphRequest struct {
	GraphPath
	Body GraphDraft
}

// GraphNodeRequest picks a node of a draft.
type GraphNodeRequest struct {
	GraphPath
	Definition int    `query:"definition" minimum:"0" doc:"Which of the transform's definitions holds the node"`
	Node       string `query:"node" required:"true"`
	Whole      bool   `query:"whole" doc:"Read all the rows of large objects, rather than a sample"`
	Limit      int64  `query:"limit" default:"100" minimum:"1" maximum:"2000"`
}

func (r GraphNodeRequest) choice() pipeline.NodeChoice {
	return pipeline.NodeChoice{Transform: r.Name, Definition: r.Definition, Node: r.Node, Whole: r.Whole}
}

type storedGraph struct {
	Name     string            `json:"name"`
	Settings json.RawMessage   `json:"settings"`
	Document string            `json:"document"`
	Revision string            `json:"revision"`
	Warnings []project.Problem `json:"warnings,omitempty" doc:"Those that saving added"`
}

type graphExport struct {
	Content string `json:"content" doc:"An export's text, in any wrapping"`
}

type graphDocument struct {
	Document string `json:"document"`
}

type nodePreview struct {
	Page
	pipeline.NodeCount
}

type duplicatesReport struct {
	Page
	pipeline.KeyCheck
}

func (a *API) addGraphs() {
	const one = "/graphs/{name}"
	add(a, auth.Admin, "GET "+one, "getGraph", "Read a transform's graph as plain JSON, whatever wraps it in its file",
		func(_ context.Context, in *GraphPath) (storedGraph, error) {
			return readGraph(a.Editor.Draft(), in.Name)
		})
	add(a, auth.Admin, "PUT "+one, "saveGraph", "Save a graph within its file's wrapping, unless that adds a fault", a.saveGraph)
	add(a, auth.Admin, "POST /unwrap", "unwrapGraph", "Give an export's graph as plain JSON, and save nothing",
		func(_ context.Context, in *body[graphExport]) (graphDocument, error) {
			document, err := documentOf(in.Body.Content)
			if fault, ok := errors.AsType[*export.Error](err); ok { // so that the answer has its line
				at := project.Position{File: "content", Line: fault.Line}
				err = route.Errorf(http.StatusBadRequest, "%w", pipeline.DefinitionError{project.Faultf(at, "%s", fault.Message)})
			}
			return graphDocument{document}, err
		})
	add(a, auth.Admin, "POST "+one+"/inspect", "inspectGraph", "Give each node's fields, grain and faults, however incomplete the graph is",
		func(ctx context.Context, in *graphRequest) (pipeline.GraphReport, error) {
			draft := a.Editor.Draft()
			if err := in.Body.putIn(draft, in.Name); err != nil {
				return pipeline.GraphReport{}, err
			}
			return draft.Over(a.Scheduler.Pipeline()).InspectGraph(ctx, in.Name)
		})
	add(a, auth.Admin, "POST "+one+"/preview", "previewNode", "Compute some rows of a node, from a sample of large objects",
		func(ctx context.Context, in *struct {
			GraphNodeRequest
			Body GraphDraft
		}) (r nodePreview, err error) {
			err = a.readDraft(ctx, in.Name, in.Body, func(ctx context.Context, p *pipeline.Pipeline) (err error) {
				r.NodeCount, err = p.PreviewNode(ctx, in.choice(), in.Limit+1, r.filler(ctx, 0, in.Limit))
				return err
			})
			return r, err
		})
	add(a, auth.Admin, "POST "+one+"/duplicates", "findDuplicates", "Find the rows of a node that a key does not tell apart",
		func(ctx context.Context, in *struct {
			GraphNodeRequest
			Key  []string `query:"key,explode" required:"true" minItems:"1"`
			Body GraphDraft
		}) (r duplicatesReport, err error) {
			err = a.readDraft(ctx, in.Name, in.Body, func(ctx context.Context, p *pipeline.Pipeline) (err error) {
				r.KeyCheck, err = p.CheckKey(ctx, in.choice(), in.Key, in.Limit+1, r.filler(ctx, 0, in.Limit))
				return err
			})
			return r, err
		})
}

func (a *API) readDraft(ctx context.Context, name string, graph GraphDraft, read func(context.Context, *pipeline.Pipeline) error) error {
	draft := a.Editor.Draft()
	if err := graph.putIn(draft, name); err != nil {
		return err
	}
	return a.Queries.Run(ctx, func(ctx context.Context, p *pipeline.Pipeline) error { return read(ctx, draft.Over(p)) })
}

func (a *API) saveGraph(ctx context.Context, in *graphRequest) (saved storedGraph, err error) {
	warnings, err := a.Editor.Save(ctx, func(draft *edit.Draft) (err error) {
		if err := draft.Expect("transforms", in.Name, in.Body.Revision); err != nil {
			return err
		}
		if err := in.Body.putIn(draft, in.Name); err != nil {
			return err
		}
		if saved, err = readGraph(draft, in.Name); err != nil || in.Body.TakeOver {
			return err
		}
		return a.Editor.RefuseTakeOver(ctx, draft)
	})
	saved.Warnings = warnings
	return saved, err
}

type graphSetting struct {
	Graph string `json:"graph"`
}

// graphFile is the file that some settings name, if they are an object that names one.
func graphFile(settings json.RawMessage) string {
	var named graphSetting
	_ = json.Unmarshal(settings, &named) // Put reports settings that are malformed
	return named.Graph
}

func (g GraphDraft) putIn(draft *edit.Draft, name string) error {
	stored, _ := draft.Find("transforms", name) // a new one has no wrapping
	text, err := export.Rewrap(stored.Text, g.Document)
	if err != nil {
		return err
	}
	if graphFile(g.Settings) != "" {
		return draft.Put("transforms", name, g.Settings, text)
	}
	file := graphFile(stored.Settings)
	if file == "" {
		if file, err = draft.FreeFile("graphs/"+export.Nameable(name), ".json", text); err != nil {
			return err
		}
	}
	settings, err := withGraph(g.Settings, file)
	if err != nil {
		return err
	}
	return draft.Put("transforms", name, settings, text)
}

// withGraph puts the graph's file first among the settings, and keeps their order.
func withGraph(settings json.RawMessage, file string) (json.RawMessage, error) {
	given, err := export.ParseJSON(string(settings))
	if err != nil || given.Kind() != export.Object {
		return nil, route.Errorf(http.StatusBadRequest, "settings must be an object; send {} for none")
	}
	named, err := json.Marshal(graphSetting{file})
	if err != nil || len(given.Members()) == 0 {
		return named, err
	}
	return append(named[:len(named)-1], ","+given.Source()[1:]...), nil
}

func readGraph(draft *edit.Draft, name string) (storedGraph, error) {
	stored, err := draft.Find("transforms", name)
	if err != nil {
		return storedGraph{}, err
	}
	file := graphFile(stored.Settings)
	switch {
	case file == "":
		return storedGraph{}, route.Errorf(http.StatusUnprocessableEntity, "%s is written in SQL, not as a graph; open it in the SQL editor", stored.Name)
	case stored.Text == "":
		return storedGraph{}, route.Errorf(http.StatusUnprocessableEntity, "%s is missing, empty or outside the project; put the graph of %s there", file, stored.Name)
	}
	document, err := documentOf(stored.Text)
	if err != nil {
		return storedGraph{}, route.Errorf(http.StatusUnprocessableEntity, "%s: %w", file, err)
	}
	return storedGraph{Name: stored.Name, Settings: stored.Settings, Document: document, Revision: stored.Revision}, nil
}

func documentOf(content string) (string, error) {
	transforms, err := export.Read(content)
	if err != nil {
		return "", err
	}
	if len(transforms) > 1 {
		return "", route.Errorf(http.StatusUnprocessableEntity, "this holds %d transforms; import it, which adds each of them", len(transforms))
	}
	for _, definition := range transforms[0].Definitions {
		if definition.Nodes == nil {
			return "", route.Errorf(http.StatusUnprocessableEntity, "this is a SQL transform, not a node graph; import it")
		}
	}
	return transforms[0].Document(), nil
}
