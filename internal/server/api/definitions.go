package api

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"path"
	"path/filepath"

	"github.com/danielgtaylor/huma/v2"

	"github.com/tarndata/tarn/internal/author/importer"
	"github.com/tarndata/tarn/internal/author/scaffold"
	"github.com/tarndata/tarn/internal/ingest/files"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/server/auth"
	"github.com/tarndata/tarn/internal/server/edit"
	"github.com/tarndata/tarn/internal/server/route"
)

// largestUpload bounds a data file.
const largestUpload = 4 << 30

// DefinitionPath names a definition.
type DefinitionPath struct {
	Section string `path:"section" enum:"streams,transforms,mappings,models,identity,insights,segments,activations,actions,checks,alerts,tests,roles"`
	Name    string `path:"name"`
}

// DraftDefinition is a definition to save, check or preview.
type DraftDefinition struct {
	Settings json.RawMessage `json:"settings" doc:"The keys that the YAML file would have, as an object"`
	Text     string          `json:"text,omitempty" doc:"New content for its sql_file or graph"`
	Revision string          `json:"revision,omitempty" doc:"To save: the revision that was read, or none for a new definition"`
	TakeOver bool            `json:"take_over,omitempty" doc:"To save: write an object although it is kept from an earlier definition. Without this, that is refused with 428"`
}

type draftRequest struct {
	DefinitionPath
	Body DraftDefinition
}

type definitionList struct {
	Definitions []edit.Definition `json:"definitions"`
}

type savedDefinition struct {
	Definition *edit.Definition  `json:"definition,omitempty"`
	Warnings   []project.Problem `json:"warnings"`
}

type renameRequest struct {
	To       string `json:"to" minLength:"1"`
	Revision string `json:"revision,omitempty" doc:"Refuse if the definition has another"`
}

type renamedDefinition struct {
	Definition edit.Definition   `json:"definition"`
	Followed   []edit.Ref        `json:"followed" doc:"The definitions that named its object, and now use the new name"`
	Warnings   []project.Problem `json:"warnings"`
}

type mappingReport struct {
	IDs []pipeline.MappedIDs `json:"ids"`
}

type draftReport struct {
	Problems []project.Problem    `json:"problems" doc:"Those that saving would add"`
	Own      []edit.PlacedProblem `json:"own" doc:"All of this definition's, each with its place among the settings"`
}

func (a *API) addDefinitions() {
	const one = "/definitions/{section}/{name}"
	add(a, auth.Admin, "GET /definitions", "listDefinitions", "List the definitions as they are written",
		func(context.Context, *none) (definitionList, error) {
			return definitionList{a.Editor.Draft().List()}, nil
		})
	add(a, auth.Admin, "GET "+one, "getDefinition", "Read one definition",
		func(_ context.Context, in *DefinitionPath) (edit.Definition, error) {
			return a.Editor.Draft().Find(in.Section, in.Name)
		})
	add(a, auth.Admin, "PUT "+one, "saveDefinition", "Add or replace a definition, unless that adds a fault", a.save)
	add(a, auth.Admin, "DELETE "+one, "removeDefinition", "Remove a definition, and keep its data", a.remove)
	add(a, auth.Admin, "POST "+one+"/rename", "renameDefinition", "Rename a definition, with what it has stored and wherever others name it", a.rename)
	add(a, auth.Admin, "POST "+one+"/check", "checkDefinition", "Check a definition without saving it",
		func(ctx context.Context, in *draftRequest) (r draftReport, err error) {
			draft := a.Editor.Draft()
			if err = draft.Put(in.Section, in.Name, in.Body.Settings, in.Body.Text); err == nil {
				r.Problems, r.Own, err = a.Editor.Review(ctx, draft, in.Section, in.Name)
			}
			return r, err
		})
	add(a, auth.Admin, "POST "+one+"/preview", "previewDefinition", "Compute some rows of a definition without saving it", a.preview)
	add(a, auth.Admin, "POST /definitions/mappings/{name}/ids", "inspectMapping", "Give the qualifiers that a mapping's ids get, and count the references that match no row", a.inspectMapping)

	upload := operation(auth.Admin, "PUT /files", "upload", "Put a data file in the project")
	upload.MaxBodyBytes = largestUpload
	upload.RequestBody = &huma.RequestBody{Content: map[string]*huma.MediaType{"application/octet-stream": {}}}
	register(a, upload, func(ctx context.Context, in *uploadRequest) (*body[uploaded], error) {
		route.About(ctx, path.Dir(in.Path))
		size, err := a.Editor.Upload(in.Path, in.content)
		return &body[uploaded]{uploaded{in.Path, size}}, err
	})
	register(a, operation(auth.Admin, "DELETE /files", "removeFile", "Remove a data file from the project"),
		func(ctx context.Context, in *struct {
			Path string `query:"path" required:"true"`
		}) (*none, error) {
			route.About(ctx, path.Dir(in.Path))
			return &none{}, a.Editor.RemoveFile(in.Path)
		})
	add(a, auth.Admin, "POST /add", "add", "Write a stream for a data file, with types inferred from all of it",
		func(ctx context.Context, in *body[addRequest]) (*scaffold.Added, error) {
			r := in.Body
			route.About(ctx, r.Name)
			options := files.Options{Delimiter: r.Delimiter, Encoding: r.Encoding, Decimal: r.Decimal, Sheet: r.Sheet, Records: r.Records}
			return a.Editor.Add(ctx, scaffold.Request{Path: r.Path, Name: r.Name, Key: r.Key, Options: options}, r.TakeOver)
		})
	add(a, auth.Admin, "POST /import", "import", "Add a Data 360 transform, an Ingestion API schema or a recipe",
		func(ctx context.Context, in *body[importRequest]) (*importer.Report, error) {
			file := edit.ImportedFile{Path: path.Base(in.Body.File), Content: []byte(in.Body.Content)}
			if !filepath.IsLocal(file.Path) || file.Path == "." {
				file.Path = "imported.json"
			}
			return a.Editor.ImportFiles(ctx, importer.Request{Name: in.Body.Name, Replace: in.Body.Replace}, []edit.ImportedFile{file}, in.Body.TakeOver)
		})
	add(a, auth.Admin, "POST /definitions/import", "importFiles", "Add what an export holds, or a data kit as a zip file or the files of a folder",
		func(ctx context.Context, in *body[importFilesRequest]) (*importer.Report, error) {
			return a.Editor.ImportFiles(ctx, importer.Request{Name: in.Body.Name, Replace: in.Body.Replace}, in.Body.Files, in.Body.TakeOver)
		})
}

func (a *API) save(ctx context.Context, in *draftRequest) (saved savedDefinition, err error) {
	saved.Warnings, err = a.Editor.Save(ctx, func(draft *edit.Draft) error {
		if err := draft.Expect(in.Section, in.Name, in.Body.Revision); err != nil {
			return err
		}
		if err := draft.Put(in.Section, in.Name, in.Body.Settings, in.Body.Text); err != nil {
			return err
		}
		definition, err := draft.Find(in.Section, in.Name)
		if saved.Definition = &definition; err != nil || in.Body.TakeOver {
			return err
		}
		return a.Editor.RefuseTakeOver(ctx, draft)
	})
	return saved, err
}

func (a *API) rename(ctx context.Context, in *struct {
	DefinitionPath
	Body renameRequest
}) (r renamedDefinition, err error) {
	r.Warnings, err = a.Editor.Save(ctx, func(draft *edit.Draft) error {
		definition, err := draft.Find(in.Section, in.Name)
		if err := cmp.Or(err, draft.Expect(in.Section, in.Name, cmp.Or(in.Body.Revision, definition.Revision))); err != nil {
			return err
		}
		if r.Followed, err = a.Editor.Rename(ctx, draft, in.Section, in.Name, in.Body.To); err != nil {
			return err
		}
		r.Definition, err = draft.Find(in.Section, in.Body.To)
		return err
	})
	return r, err
}

func (a *API) inspectMapping(ctx context.Context, in *struct {
	Name string `path:"name"`
	Body DraftDefinition
}) (r mappingReport, err error) {
	draft := a.Editor.Draft()
	if err := draft.Put("mappings", in.Name, in.Body.Settings, ""); err != nil {
		return r, err
	}
	mapping, err := draft.Find("mappings", in.Name)
	if err != nil {
		return r, err
	}
	err = a.Queries.Run(ctx, func(ctx context.Context, p *pipeline.Pipeline) (err error) {
		r.IDs, err = draft.Over(p).InspectMapping(ctx, mapping.Name)
		return err
	})
	return r, err
}

func (a *API) remove(ctx context.Context, in *struct {
	DefinitionPath
	Revision string `query:"revision" doc:"Refuse if the definition has another"`
}) (saved savedDefinition, err error) {
	saved.Warnings, err = a.Editor.Save(ctx, func(draft *edit.Draft) error {
		definition, err := draft.Find(in.Section, in.Name)
		if err := cmp.Or(err, draft.Expect(in.Section, in.Name, cmp.Or(in.Revision, definition.Revision))); err != nil {
			return err
		}
		return draft.Remove(in.Section, in.Name)
	})
	return saved, err
}

var previewed = map[string]step.Kind{
	"transforms": step.Transform, "mappings": step.Mapping, "insights": step.Insight, "segments": step.Segment, "activations": step.Activation,
}

func (a *API) preview(ctx context.Context, in *struct {
	DefinitionPath
	Object  string `query:"object" doc:"One of several outputs"`
	Node    string `query:"node" doc:"One node of a graph"`
	Count   bool   `query:"count" doc:"Give one row, with the number of rows"`
	Members bool   `query:"members" doc:"For a segment, give its members' own fields"`
	Limit   int64  `query:"limit" default:"100" minimum:"1" maximum:"50000"`
	Body    DraftDefinition
}) (page Page, err error) {
	kind, known := previewed[in.Section]
	if !known {
		return page, route.Errorf(http.StatusBadRequest, "only transforms, mappings, insights, segments and activations can be previewed")
	}
	draft := a.Editor.Draft()
	if err := draft.Put(in.Section, in.Name, in.Body.Settings, in.Body.Text); err != nil {
		return page, err
	}
	options := pipeline.PreviewOptions{Kind: kind, Name: in.Name, Object: in.Object, Node: in.Node, Count: in.Count, Members: in.Members, Limit: in.Limit + 1}
	err = a.Queries.Run(ctx, func(ctx context.Context, p *pipeline.Pipeline) error {
		return draft.Over(p).Preview(ctx, options, page.filler(ctx, 0, in.Limit))
	})
	return page, err
}

type uploadRequest struct {
	Path    string `query:"path" required:"true" doc:"Relative to the project, such as inbox/orders/today.csv"`
	content io.Reader
}

// Resolve implements huma.Resolver, to stream the body.
func (r *uploadRequest) Resolve(ctx huma.Context) []error {
	r.content = ctx.BodyReader()
	return nil
}

type uploaded struct {
	Path  string `json:"path"`
	Bytes int64  `json:"bytes"`
}

type addRequest struct {
	Path      string   `json:"path" doc:"A data file in the project"`
	Name      string   `json:"name,omitempty"`
	Key       []string `json:"key,omitempty"`
	Delimiter string   `json:"delimiter,omitempty"`
	Encoding  string   `json:"encoding,omitempty"`
	Decimal   string   `json:"decimal,omitempty"`
	Sheet     string   `json:"sheet,omitempty"`
	Records   string   `json:"records,omitempty"`
	TakeOver  bool     `json:"take_over,omitempty" doc:"Write an object although it is kept from an earlier definition. Without this, that is refused with 428"`
}

type importFilesRequest struct {
	Files    []edit.ImportedFile `json:"files" minItems:"1" nullable:"false"`
	Name     string              `json:"name,omitempty" doc:"For a lone transform, in place of the export's"`
	Replace  bool                `json:"replace,omitempty" doc:"Overwrite a graph or query that differs from the file's"`
	TakeOver bool                `json:"take_over,omitempty" doc:"Write an object although it is kept from an earlier definition. Without this, that is refused with 428"`
}

type importRequest struct {
	Content  string `json:"content" doc:"The export's text"`
	File     string `json:"file,omitempty" doc:"The export's file name, for messages and as a default name"`
	Name     string `json:"name,omitempty"`
	Replace  bool   `json:"replace,omitempty"`
	TakeOver bool   `json:"take_over,omitempty" doc:"Write an object although it is kept from an earlier definition. Without this, that is refused with 428"`
}
