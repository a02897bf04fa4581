package files_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tarndata/tarn/internal/ingest/files"
	"github.com/tarndata/tarn/internal/schema"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func save(t testing.TB, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func gzipped(content string) string {
	var archive bytes.Buffer
	writer := gzip.NewWriter(&archive)
	must(writer.Write([]byte(content)))
	must(0, writer.Close())
	return archive.String()
}

// fields reads "id! amount:number(9,2)": a name, ! for a key, and a type unless it is text.
func fields(list string) (columns []files.Column) {
	for spec := range strings.FieldsSeq(list) {
		name, typeName, typed := strings.Cut(spec, ":")
		column := files.Column{Type: schema.Text}
		if typed {
			column.Type = must(schema.ParseType(typeName))
		}
		column.Name, column.Required = strings.CutSuffix(name, "!")
		column.Source = column.Name
		columns = append(columns, column)
	}
	return columns
}

// loaded shows rows as "1|Ann", with ~ for null and ? for absent, and rejects as "!line:field".
type loaded struct {
	files.Summary
	rows    []string
	rejects []files.Reject
	err     error
}

func (l *loaded) add(record *files.Record) error {
	if record.Bad != nil {
		l.rows, l.rejects = append(l.rows, fmt.Sprintf("!%d:%s", record.Line, record.Bad.Field)), append(l.rejects, *record.Bad)
		return nil
	}
	cells := make([]string, len(record.Values))
	for i, value := range record.Values {
		switch {
		case !record.Present[i]:
			cells[i] = "?"
		case value == nil:
			cells[i] = "~"
		default:
			cells[i] = schema.Format(value)
		}
	}
	l.rows = append(l.rows, strings.Join(cells, "|"))
	return nil
}

func load(t testing.TB, path string, o files.Options, columns []files.Column) *loaded {
	l := &loaded{}
	l.Summary, l.err = files.Read(t.Context(), path, o, columns, nil, l.add)
	return l
}

// expect checks the rows, joined by " / ", and that each was counted.
func (l *loaded) expect(t testing.TB, want string) {
	t.Helper()
	if got := strings.Join(l.rows, " / "); l.err != nil || got != want {
		t.Fatalf("got  %.600q, error %v, rejects %.300q\nwant %.600q", got, l.err, l.rejects, want)
	}
	if l.Rows != int64(len(l.rows)) || l.Rejected != int64(len(l.rejects)) {
		t.Fatalf("summary %+v, for %d rows and %d rejects", l.Summary, len(l.rows), len(l.rejects))
	}
}

type readCase struct {
	name, file, content string
	options             files.Options
	fields              string
	want                string
	warns               string // part of a warning
	fails               string // parts of the error, separated by &
}

func runCases(t *testing.T, cases []readCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			if c.file == "" {
				c.file = "t.csv"
			}
			l := load(t, save(t, c.file, c.content), c.options, fields(c.fields))
			if c.fails != "" {
				for part := range strings.SplitSeq(c.fails, "&") {
					if l.err == nil || !strings.Contains(l.err.Error(), part) {
						t.Fatalf("got error %v and rows %.200q, want an error with %q", l.err, l.rows, part)
					}
				}
				return
			}
			l.expect(t, c.want)
			if warnings := strings.Join(l.Warnings, "\n"); !strings.Contains(warnings, c.warns) || c.warns == "" && warnings != "" {
				t.Fatalf("got warnings %q, want %q", warnings, c.warns)
			}
		})
	}
}
