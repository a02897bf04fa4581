package api

import (
	"context"
	"errors"
	"io"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/tarndata/tarn/internal/author/scaffold"
	"github.com/tarndata/tarn/internal/ingest/files"
	"github.com/tarndata/tarn/internal/ingest/files/source"
	"github.com/tarndata/tarn/internal/server/auth"
	"github.com/tarndata/tarn/internal/server/edit"
	"github.com/tarndata/tarn/internal/server/route"
)

type proposeRequest struct {
	File      string `query:"file" required:"true" doc:"The file's name, which gives its format and the stream's name"`
	Delimiter string `query:"delimiter"`
	Encoding  string `query:"encoding"`
	Decimal   string `query:"decimal"`
	Sheet     string `query:"sheet"`
	Records   string `query:"records"`
	content   io.Reader
}

// Resolve implements huma.Resolver, to stream the body.
func (r *proposeRequest) Resolve(ctx huma.Context) []error {
	r.content = ctx.BodyReader()
	return nil
}

type inboxFolder struct {
	Folder string `json:"folder"`
}

func (a *API) addProposals() {
	add(a, auth.Admin, "GET /definitions/streams/{name}/inbox", "freeInbox", "Name a folder with no files in it, for a new stream",
		func(_ context.Context, in *struct {
			Name string `path:"name"`
		}) (r inboxFolder, err error) {
			r.Folder, err = a.Editor.FreeInbox(in.Name)
			return r, err
		})
	propose := operation(auth.Admin, "POST /propose", "propose", "Infer a stream from the data file in the body, and keep nothing")
	propose.MaxBodyBytes = largestUpload
	propose.RequestBody = &huma.RequestBody{Content: map[string]*huma.MediaType{"application/octet-stream": {}}}
	register(a, propose, func(ctx context.Context, in *proposeRequest) (*body[*scaffold.Proposal], error) {
		options := files.Options{Delimiter: in.Delimiter, Encoding: in.Encoding, Decimal: in.Decimal, Sheet: in.Sheet, Records: in.Records}
		proposal, err := edit.Propose(ctx, scaffold.Request{Path: in.File, Options: options}, in.content)
		if errors.Is(err, source.ErrEncoding) {
			return nil, route.Errorf(http.StatusUnsupportedMediaType, "%w", err)
		}
		return &body[*scaffold.Proposal]{proposal}, err
	})
}
