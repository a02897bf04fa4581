package files

import (
	"errors"

	"github.com/tarndata/tarn/internal/ingest/files/source"
	"github.com/tarndata/tarn/internal/schema"
)

// NewParser reads values that come from no file, so that none settles what another leaves ambiguous.
// The parser gives a value, or the reason why there is none.
func NewParser(column Column) (func(text string) (schema.Value, string), error) {
	alone := func(bool) (*boundTable, error) { return nil, errors.New("there are no other values") }
	fields, err := newFields(Options{Decimal: "."}, []Column{column}, alone, "")
	if err != nil {
		return nil, err
	}
	f, row := fields[0], &source.Row{}
	return func(text string) (schema.Value, string) {
		f.doubt = doubt{}
		return f.convert(source.Cell{Kind: source.Text, Text: text}, row)
	}, nil
}
