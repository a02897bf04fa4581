// Package change holds a small change as a value: rows by column, in memory. A set can be picked from, joined,
// grouped and ordered by comparing its encoded cells. It computes no value; that is the engine's work.
package change

import (
	"slices"

	"github.com/tarndata/tarn/internal/column"
	"github.com/tarndata/tarn/internal/schema"
)

// Set is a bag of rows, which never changes. A weight, or a stored row's place, is an integer column like any other.
type Set struct {
	Types   []schema.Type
	Columns [][]Cell
	Rows    int
}

// Empty has no rows.
func Empty(types []schema.Type) *Set { return &Set{Types: types, Columns: make([][]Cell, len(types))} }

// Of copies a batch.
func Of(batch column.Batch) *Set {
	s := &Set{Rows: batch.Rows()}
	for i := range batch {
		s.Types, s.Columns = append(s.Types, batch[i].Type), append(s.Columns, cellsOf(&batch[i]))
	}
	return s
}

func cellsOf(v *column.Vector) []Cell {
	cells, all := make([]Cell, len(v.Present)), Cell(v.Plain)
	at, width := 0, column.Width(v.Type)
	for row, present := range v.Present {
		if present != 0 {
			size := column.CellSize(v.Plain[at:], width)
			cells[row], at = all[at:at+size], at+size
		}
	}
	return cells
}

// Batch copies the rows of a set that has columns.
func (s *Set) Batch() column.Batch {
	batch := column.NewBatch(s.Types)
	for i, cells := range s.Columns {
		size := 0
		for _, cell := range cells {
			size += len(cell)
		}
		v := &batch[i]
		v.Present, v.Plain = make([]byte, len(cells)), make([]byte, 0, size)
		for row, cell := range cells {
			if cell != Null {
				v.Present[row], v.Plain = 1, append(v.Plain, cell...)
			}
		}
	}
	return batch
}

// Each decodes the rows into one reused slice, until visit returns false.
func (s *Set) Each(visit func(schema.Row) bool) {
	values := make(schema.Row, len(s.Columns))
	for row := range s.Rows {
		for i, cells := range s.Columns {
			values[i] = cells[row].Value(s.Types[i])
		}
		if !visit(values) {
			return
		}
	}
}

// NoRow is picked as a row of nulls.
const NoRow = -1

// Pick gives the rows with those numbers, in that order.
func (s *Set) Pick(rows []int32) *Set {
	picked := &Set{Types: s.Types, Columns: make([][]Cell, len(s.Columns)), Rows: len(rows)}
	for i, cells := range s.Columns {
		picked.Columns[i] = make([]Cell, len(rows))
		for to, from := range rows {
			if from != NoRow {
				picked.Columns[i][to] = cells[from]
			}
		}
	}
	return picked
}

// From gives the rows from that number on.
func (s *Set) From(row int) *Set {
	rest := &Set{Types: s.Types, Rows: s.Rows - row}
	for _, cells := range s.Columns {
		rest.Columns = append(rest.Columns, cells[row:s.Rows])
	}
	return rest
}

// Where keeps the rows whose mark is True.
func (s *Set) Where(marks []Cell) *Set {
	var rows []int32
	for row, mark := range marks {
		if mark == True {
			rows = append(rows, int32(row))
		}
	}
	if len(rows) == s.Rows {
		return s
	}
	return s.Pick(rows)
}

// Select gives the columns with those numbers, in that order.
func (s *Set) Select(columns []int) *Set {
	selected := &Set{Rows: s.Rows}
	for _, i := range columns {
		selected.Types, selected.Columns = append(selected.Types, s.Types[i]), append(selected.Columns, s.Columns[i])
	}
	return selected
}

// With adds a column.
func (s *Set) With(t schema.Type, cells []Cell) *Set {
	return s.Beside(&Set{Types: []schema.Type{t}, Columns: [][]Cell{cells}})
}

// Beside adds the columns of a set with as many rows.
func (s *Set) Beside(other *Set) *Set {
	return &Set{slices.Concat(s.Types, other.Types), slices.Concat(s.Columns, other.Columns), s.Rows}
}

// Union gives the rows of all the sets, whose columns are stored as those types are.
func Union(types []schema.Type, sets ...*Set) *Set {
	all := Empty(types)
	for _, s := range sets {
		all.Rows += s.Rows
	}
	for i := range all.Columns {
		all.Columns[i] = make([]Cell, 0, all.Rows)
		for _, s := range sets {
			all.Columns[i] = append(all.Columns[i], s.Columns[i]...)
		}
	}
	return all
}

// Limit is the most rows of a small change, which is held in memory. The zero value is the default.
type Limit int

// The limits that have names.
const (
	DefaultLimit Limit = 64 << 10
	// Never makes every change a large one.
	Never Limit = -1
)

const (
	mostBytes = 48 << 20
	cellBytes = 16 // what a Cell takes beside its content
)

// Holds reports whether that many rows, with that many bytes in their cells, are a small change.
func (l Limit) Holds(rows, columns, bytes int) bool {
	if l == 0 {
		l = DefaultLimit
	}
	return rows <= int(l) && rows*columns*cellBytes+bytes <= mostBytes
}
