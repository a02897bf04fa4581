package api

import (
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/render"
	"github.com/tarndata/tarn/internal/schema"
	"github.com/tarndata/tarn/internal/server/auth"
	"github.com/tarndata/tarn/internal/server/query"
)

// row is a JSON array with a value for each field.
type row []byte

func (r row) MarshalJSON() ([]byte, error) { return r, nil }

// Schema implements huma.SchemaProvider.
func (row) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{Type: huma.TypeArray, Items: &huma.Schema{}}
}

// Page is some rows.
type Page struct {
	Fields   []schema.Field `json:"fields"`
	Rows     []row          `json:"rows"`
	More     bool           `json:"more" doc:"There are rows after these. A page also ends at 8 MiB"`
	Warnings []string       `json:"warnings,omitempty"`
	size     int
}

// take adds a row if there is room.
func (p *Page) take(values schema.Row) bool {
	if p.size >= query.PageBytes {
		return false
	}
	p.Rows = append(p.Rows, query.AppendArray(nil, values))
	p.size += len(p.Rows[len(p.Rows)-1])
	return true
}

// filler reads up to limit rows after an offset into the page.
func (p *Page) filler(ctx context.Context, offset, limit int64) func(*pipeline.Rows) error {
	return func(rows *pipeline.Rows) error {
		p.Fields, p.Warnings, p.Rows = rows.Fields, rows.Warnings, []row{}
		return rows.First(ctx, offset+limit+1, func(values schema.Row) error {
			if offset--; offset < 0 {
				p.More = int64(len(p.Rows)) == limit || !p.take(values)
			}
			return nil
		})
	}
}

// Paging picks a page.
type Paging struct {
	Offset int64 `query:"offset" minimum:"0" maximum:"1000000000"`
	Limit  int64 `query:"limit" default:"100" minimum:"1" maximum:"50000"`
}

type queryRequest struct {
	SQL string    `json:"sql" minLength:"1"`
	At  time.Time `json:"at,omitzero" required:"false" doc:"Read the lake as it was then"`
}

type rowsRequest struct {
	Object string `path:"object"`
	Paging
	Fields []string `query:"field,explode"`
	Equal  []string `query:"equal,explode" doc:"FIELD=VALUE, found by index"`
	Where  string   `query:"where" doc:"A condition in SQL"`
	Order  []string `query:"order,explode" doc:"A field, after - for descending. The key settles ties"`
	Stored bool     `query:"stored" doc:"Rows in the order in which they are stored, which is quick at any size. It takes no equal, where or order"`
}

func (a *API) addRows() {
	report(a, "POST /query", "query", "Read a page of a query's result",
		func(ctx context.Context, p *pipeline.Pipeline, in *struct {
			Paging
			Body queryRequest
		}) (page Page, err error) {
			err = p.Query(ctx, in.Body.SQL, in.Body.At, page.filler(ctx, in.Offset, in.Limit))
			return page, err
		})
	report(a, "GET /objects/{object}/rows", "rows", "Page, sort and filter an object", selectRows)
	report(a, "GET /objects/{object}/rejects", "rejects", "Read the rows that a stream set aside",
		func(ctx context.Context, p *pipeline.Pipeline, in *struct {
			Object string `path:"object"`
			Paging
		}) (page Page, err error) {
			err = p.Rejects(ctx, in.Object, page.filler(ctx, in.Offset, in.Limit))
			return page, err
		})
	report(a, "GET /checks/{name}/rows", "offending", "Read the stored rows that fail a check",
		func(ctx context.Context, p *pipeline.Pipeline, in *struct {
			Name string `path:"name"`
			Paging
		}) (page Page, err error) {
			err = p.Offending(ctx, in.Name, page.filler(ctx, in.Offset, in.Limit))
			return page, err
		})
	download := operation(auth.Query, "POST /query/download", "download", "Get a query's whole result as a file")
	download.Responses = map[string]*huma.Response{"200": {Description: "The rows", Content: map[string]*huma.MediaType{}}}
	for _, contentType := range contentTypes {
		download.Responses["200"].Content[contentType] = &huma.MediaType{}
	}
	register(a, download, a.download)
}

func selectRows(ctx context.Context, p *pipeline.Pipeline, in *rowsRequest) (page Page, err error) {
	s := pipeline.Selection{Fields: in.Fields, Where: in.Where, Offset: in.Offset, Limit: in.Limit + 1, Stored: in.Stored}
	for _, equality := range in.Equal {
		field, value, _ := strings.Cut(equality, "=")
		s.Filters = append(s.Filters, pipeline.Filter{Field: field, Operator: "=", Value: value})
	}
	for _, ordering := range in.Order {
		field, descending := strings.CutPrefix(ordering, "-")
		s.Order = append(s.Order, pipeline.Ordering{Field: field, Descending: descending})
	}
	err = p.Read(ctx, func(view *lake.View, session engine.Session) (err error) {
		if s.Table, err = p.Find(view, schema.ParseName(in.Object)); err != nil {
			return err
		}
		rows, err := p.Select(ctx, view, session, s)
		if err != nil {
			return err
		}
		return page.filler(ctx, 0, in.Limit)(rows)
	})
	return page, err
}

var contentTypes = map[string]string{"csv": "text/csv", "json": "application/json", "jsonl": "application/jsonl", "parquet": "application/vnd.apache.parquet"}

// download sends nothing until the query has ended, so a failure is never half a file, and a slow client holds no turn.
func (a *API) download(ctx context.Context, in *struct {
	Format      string `query:"format" enum:"csv,json,jsonl,parquet" default:"csv"`
	Spreadsheet bool   `query:"spreadsheet" doc:"CSV with a byte-order mark, in which no text can run as a formula"`
	Body        queryRequest
}) (*huma.StreamResponse, error) {
	spool, err := a.Queries.NewSpool()
	if err != nil {
		return nil, err
	}
	err = a.Queries.Run(ctx, func(ctx context.Context, p *pipeline.Pipeline) error {
		return p.Query(ctx, in.Body.SQL, in.Body.At, func(rows *pipeline.Rows) error {
			if in.Format == "parquet" {
				return a.copyParquet(ctx, rows, spool)
			}
			if in.Spreadsheet && in.Format == "csv" { // without the mark, Excel misreads UTF-8
				if _, err := io.WriteString(spool, "\uFEFF"); err != nil {
					return err
				}
			}
			out, err := render.New(render.Format(in.Format), spool, rows.Fields, render.Options{ForSpreadsheet: in.Spreadsheet})
			if err != nil {
				return err
			}
			return cmp.Or(rows.Each(ctx, out.Row), out.Close())
		})
	})
	if err != nil {
		spool.Close()
		return nil, err
	}
	return &huma.StreamResponse{Body: func(response huma.Context) {
		defer spool.Close()
		response.SetHeader("Content-Type", contentTypes[in.Format])
		response.SetHeader("Content-Length", strconv.FormatInt(spool.From(0).Size(), 10))
		response.SetHeader("Content-Disposition", `attachment; filename="rows.`+in.Format+`"`)
		_, _ = io.Copy(response.BodyWriter(), spool.From(0)) // it fails only when the client has gone
	}}, nil
}

// copyParquet watches the file as the engine writes it, to stop at the size limit.
func (a *API) copyParquet(ctx context.Context, rows *pipeline.Rows, to io.Writer) error {
	dir, err := os.MkdirTemp("", "tarn-result-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "rows.parquet")
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		for tick := time.Tick(100 * time.Millisecond); ctx.Err() == nil; <-tick {
			if info, err := os.Stat(path); err == nil && a.Queries.CheckSize(info.Size()) != nil {
				cancel(a.Queries.CheckSize(info.Size()))
			}
		}
	}()
	if err := rows.WriteParquet(ctx, path); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.Copy(to, file)
	return err
}
