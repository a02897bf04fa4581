package files

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/ingest/files/source"
)

const primaryKey = "primaryKey"

// ReadDeletions reads a file of keys to delete. Values holds the key's parts, and then modified if that is not nil.
//
// Delimited text and sheets have no header. Parquet and JSON have a column per key field, or primaryKey, which for a
// list key is in the form that KEY() prints.
func ReadDeletions(ctx context.Context, path string, o Options, key []Column, modified *Column, emit func(*Record) error) (Summary, error) {
	columns := slices.Clone(key)
	for i := range columns {
		columns[i].Required = true
	}
	widths := []int{len(key)}
	if modified != nil {
		columns, widths = append(columns, *modified), append(widths, len(key)+1)
		columns[len(key)].Required = false
	}
	request := o.request(append(slices.Clone(columns), Column{Source: primaryKey}))
	request.Widths, request.SkipRows, request.Sheet, request.Records = widths, nil, "", ""
	summary, err := read(o, columns, func(bool) (*boundTable, error) {
		table, err := source.Open(ctx, path, request)
		if err != nil {
			return nil, err
		}
		if table.Growing || table.Names != nil {
			return bindNamedKeys(table, columns, len(key)), nil
		}
		return bindByPosition(table, columns), nil
	}, emit)
	summary.NewColumns, summary.MissingColumns = nil, nil
	return summary, err
}

// positional reads Column i from cell i of the rows that next gives.
func positional(table *source.Table, columns []Column, next func() (*source.Row, error)) *boundTable {
	t := &boundTable{Table: table, columns: columns, seen: make([]bool, len(columns)), next: next}
	for i := range columns {
		t.places = append(t.places, []place{{position: i}})
	}
	return t
}

// bindByPosition skips a first row that only names the fields.
func bindByPosition(table *source.Table, columns []Column) *boundTable {
	started := false
	return positional(table, columns, func() (*source.Row, error) {
		row, err := table.Next()
		if started || err != nil || row.Fault != "" {
			return row, err
		}
		started = true
		for i, cell := range row.Cells {
			name := source.KeyOf(cell.Text)
			if !slices.ContainsFunc([]string{columns[i].header(), columns[i].label(), primaryKey}, func(known string) bool {
				return name.Match(source.KeyOf(known)) >= source.ButForSpace
			}) {
				return row, nil
			}
		}
		table.Warnings = append(table.Warnings, fmt.Sprintf("line %d names the key's fields, and was skipped; deletion files need no header", row.Line))
		return table.Next()
	})
}

func bindNamedKeys(table *source.Table, columns []Column, parts int) *boundTable {
	named := bind(table, append(slices.Clone(columns), Column{Source: primaryKey}))
	if !table.Growing && len(named.places[len(columns)]) == 0 {
		return bind(table, columns)
	}
	cells := make([]source.Cell, len(columns))
	return positional(table, columns, func() (*source.Row, error) {
		row, err := named.next()
		if err != nil {
			return nil, err
		}
		for i := range cells {
			cells[i] = named.cell(row, i)
		}
		keys := *row
		keys.Cells = cells
		switch whole := named.cell(row, len(columns)); {
		case whole.Kind <= source.Null:
		case parts == 1:
			cells[0] = whole
		default:
			if split := splitKey(whole.Text); len(split) == parts {
				copy(cells, split)
			} else {
				cells[0] = whole
				keys.Fault = fmt.Sprintf("%s must have %d parts joined by _, as KEY() prints them", primaryKey, parts)
			}
		}
		return &keys, nil
	})
}

// splitKey undoes schema.FormatKey. The parts are marked as numbers, so that a point is a point whatever `decimal` says.
func splitKey(text string) (parts []source.Cell) {
	var part strings.Builder
	kind := source.Number
	for i := 0; i <= len(text); i++ {
		switch {
		case i == len(text) || text[i] == '_':
			parts, kind = append(parts, source.Cell{Kind: kind, Text: part.String()}), source.Number
			part.Reset()
		case text[i] == '\\' && i+1 < len(text):
			if i++; text[i] == 'N' {
				kind = source.Null
			} else {
				part.WriteByte(text[i])
			}
		default:
			part.WriteByte(text[i])
		}
	}
	return parts
}
