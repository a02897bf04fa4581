package ingest

import (
	"context"
	"fmt"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/ingest/files"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/schema"
)

// RejectsTable holds a stream's bad rows, with their text. Dropping it loses nothing else.
func RejectsTable(stream string) schema.Name {
	return schema.Name{Layer: schema.State, Object: "stream/" + strings.ToLower(schema.ParseName(stream).Object) + "/rejects"}
}

// rejectFields ends with the event's sequence; the table keeps the row's number in its file there.
var rejectFields = []schema.Field{
	{Name: "file", Type: schema.Text}, {Name: "line", Type: schema.Integer}, {Name: "field", Type: schema.Text}, {Name: "value", Type: schema.Text},
	{Name: "reason", Type: schema.Text}, {Name: "record", Type: schema.Text}, {Name: "row", Type: schema.Integer},
}

// QuotesRecord reports whether a field of the rejects may hold any part of a record.
func QuotesRecord(field schema.Field) bool {
	return field.Type.Kind == schema.KindText && field.Name != "file" && field.Name != "field"
}

func rejectsSchema(stream string) *schema.Table {
	return &schema.Table{Name: RejectsTable(stream), Fields: rejectFields, Key: []string{"file", "row"}}
}

// Rejects yields a stream's bad rows by file and line, as file, line, field, value, reason and record.
func Rejects(ctx context.Context, v *lake.View, s engine.Session, stream string) (plan.Node, error) {
	shown := len(rejectFields) - 1
	table := v.Table(RejectsTable(stream))
	if table == nil {
		return plan.Empty(plan.ColumnsFor(rejectFields[:shown])), nil
	}
	rows, err := table.Scan(ctx, s, lake.Read{Fields: table.Schema.FieldNames()})
	if err != nil {
		return nil, err
	}
	columns := rows.Columns()
	return plan.Select(plan.OrderBy(rows, plan.Ascending(columns[0], columns[shown])...), columns[:shown]...), nil
}

// reject is one bad row.
type reject struct {
	files.Reject
	file           string
	line, sequence int64
}

func rejectOf(file string, sequence int64, record *files.Record) *reject {
	return &reject{Reject: *record.Bad, file: file, line: record.Line, sequence: sequence}
}

// place is that of the row's file in the load.
func (r *reject) place() int { return int(r.sequence >> fileShift) }

func (r *reject) row() schema.Row {
	text := func(value string) schema.Value {
		if value == "" {
			return nil
		}
		return strings.ToValidUTF8(value, "\uFFFD")
	}
	return schema.Row{r.file, r.line, text(r.Field), text(r.Value), text(r.Reason), text(r.Record), r.sequence}
}

func (r *reject) String() string {
	switch {
	case r.Field == "":
		return fmt.Sprintf("line %d: %s", r.line, r.Reason)
	case r.Value == "":
		return fmt.Sprintf("line %d: %s: %s", r.line, r.Field, r.Reason)
	}
	return fmt.Sprintf("line %d: %s is %.60q: %s", r.line, r.Field, r.Value, r.Reason)
}

// failure is the error of a stream that accepts no bad row.
func (r *reject) failure() error {
	return fmt.Errorf("%s; correct the row, or set `on_error: reject` to load the others", r)
}

// rejects is the bad rows of a load, in the columns of rejectFields.
type rejects struct{ plan.Node }

func newRejects() rejects { return rejects{plan.Empty(plan.ColumnsFor(rejectFields))} }

func (r rejects) sequence() *plan.Column { return r.Columns()[len(rejectFields)-1] }

func (r rejects) inFiles(from, upTo int) rejects {
	return rejects{plan.Where(r.Node, inFiles(r.sequence(), from, upTo))}
}

// first is the earliest, or nil if there is none.
func (r rejects) first(ctx context.Context, s engine.Session) (*reject, error) {
	rows, err := s.Collect(ctx, plan.Take(r.Node, 1, plan.Ascending(r.sequence())...))
	if len(rows) == 0 {
		return nil, err
	}
	row := rows[0]
	return &reject{
		Reject: files.Reject{Field: schema.Format(row[2]), Value: schema.Format(row[3]), Reason: schema.Format(row[4]), Record: schema.Format(row[5])},
		file:   row[0].(string), line: row[1].(int64), sequence: row[6].(int64),
	}, err
}

// stageRejects makes the bad rows of the files from that place on the only ones of their paths, or with
// afresh the only ones at all. It stages nothing if there were and are none.
func (s *Stream) stageRejects(ctx context.Context, env Env, r *reading, from int, afresh bool) (*lake.Staged, error) {
	write := lake.Write{Schema: rejectsSchema(s.Table.Name.Object)}
	write.Base = env.View.Table(write.Schema.Name)
	paths := &plan.Values{Cols: plan.ColumnsFor(rejectFields[:1])}
	var count int64
	for _, file := range r.files[from:] {
		paths.Rows, count = append(paths.Rows, schema.Row{file.name()}), count+file.Rejected
		if file.readAs != "" && file.readAs != file.name() {
			paths.Rows = append(paths.Rows, schema.Row{file.readAs})
		}
	}
	var err error
	switch whole := (lake.Read{Fields: write.Schema.FieldNames(), Located: true}); {
	case write.Base == nil || write.Base.Rows == 0:
	case afresh:
		write.Old, err = write.Base.Scan(ctx, env.Session, whole)
	case len(paths.Rows) > 0:
		write.Old, _, err = write.Base.Lookup(ctx, env.Session, whole, []string{"file"}, paths)
	}
	if err != nil || count == 0 && (write.Old == nil || plan.IsEmpty(write.Old)) {
		return nil, err
	}
	bad := r.rejects.inFiles(from, len(r.files))
	values := append(plan.Exprs(bad.Columns()[:len(rejectFields)-1]), rowNumber(bad.sequence()))
	write.New = &plan.Project{Input: bad.Node, Cols: plan.ColumnsFor(rejectFields), Exprs: values}
	return env.Lake.Stage(ctx, env.Session, write)
}
