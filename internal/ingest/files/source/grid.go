package source

import (
	"errors"
	"fmt"
	"io"
	"slices"
)

// grid reads the table that a layout describes, from delimited text or a sheet.
type grid struct {
	ending
	layout layout
	widens bool // cells keep their columns, as in a sheet, so a value past the header is a new column
}

func newGrid(table *Table, l layout, read func() (*Row, error)) *grid {
	return &grid{ending: ending{opening: opening{margin: l.margin, body: l.body}, table: table, read: read}, layout: l}
}

// readHeader skips to the header and names the columns. It gives nil for a file with no rows at all.
func (g *grid) readHeader() (*Row, error) {
	for skipped := 0; ; {
		row, err := g.read()
		switch {
		case errors.Is(err, io.EOF):
			return nil, nil
		case err != nil:
			return nil, err
		case isEmpty(row):
			continue
		case row.Line < g.layout.headerLine:
			skipped++
			continue
		case row.Fault != "":
			return nil, fmt.Errorf("line %d, the header: %s", row.Line, row.Fault)
		}
		if g.layout.headerLine == 0 {
			g.layout = measure(*row, nil)
			g.margin = g.layout.margin
		}
		if skipped > 0 {
			above := int(row.Line - 1)
			g.table.Detected.SkipRows = &above
			g.table.warn("line %d was taken as the header, and what is above it skipped; set `skip_rows` if that is wrong", row.Line)
		}
		g.header = slices.Clone(row.Cells[:min(g.layout.named, len(row.Cells))])
		names := make([]string, len(g.header))
		for i, cell := range g.header {
			names[i] = cell.Text
		}
		g.table.setNames(names)
		clear(g.table.Names[:g.margin])
		return row, nil
	}
}

func (g *grid) next() (*Row, error) {
	row, err := g.ending.next()
	if err != nil {
		return nil, err
	}
	if g.otherLine == 0 && (g.margin > 0 || g.widens && len(row.Cells) > g.layout.named) {
		g.nameStrays(row)
	}
	if row.Fault == "" {
		row.Fault = g.fault(row.Cells)
	}
	return row, nil
}

// nameStrays names the columns on either side of the table that turn out to hold a value.
func (g *grid) nameStrays(row *Row) {
	for position, cell := range row.Cells {
		if isBlank(cell) {
			continue
		}
		for g.widens && len(g.table.Names) <= position {
			g.table.Names = append(g.table.Names, "")
		}
		if position < len(g.table.Names) && g.table.Names[position] == "" {
			g.table.Names[position] = fmt.Sprintf("column_%d", position+1)
		}
	}
}

func (g *grid) fault(cells []Cell) string {
	sound := g.widens || slices.Contains(g.layout.widths, len(cells))
	if sound && !g.widens && len(cells) > g.layout.named {
		if _, extent := filled(cells); extent > g.layout.named {
			return fmt.Sprintf("the row has a value in column %d, which has no name", extent)
		}
	}
	switch {
	case !sound && g.header == nil:
		return fmt.Sprintf("the row has %d fields, and should have one per key field, then at most the modified value", len(cells))
	case !sound && len(cells) > g.layout.widths[0]:
		return fmt.Sprintf("too many fields: the row has %d and the header %d", len(cells), g.layout.widths[0])
	case !sound:
		return fmt.Sprintf("too few fields: the row has %d and the header %d", len(cells), g.layout.widths[0])
	case len(g.header) > 1 && slices.EqualFunc(g.header, cells[:len(g.header)], func(a, b Cell) bool { return a.Text == b.Text }):
		return "the row repeats the header"
	}
	return ""
}
