package source

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// grid reads the table that a layout describes, from delimited text or a sheet.
type grid struct {
	layout
	table  *Table
	read   func() (*Row, error)
	header []Cell
	widens bool  // cells keep their columns, as in a sheet, so a value past the header is a new column
	totals int64 // the last row's line, if it is labelled as a total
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
		case row.Line < g.headerLine:
			skipped++
			continue
		case row.Fault != "":
			return nil, fmt.Errorf("line %d, the header: %s", row.Line, row.Fault)
		}
		if g.headerLine == 0 {
			g.layout = measure(*row, nil)
		}
		if skipped > 0 {
			above := int(row.Line - 1)
			g.table.Detected.SkipRows = &above
			g.table.warn("line %d was taken as the header, and what is above it skipped; set `skip_rows` if that is wrong", row.Line)
		}
		g.header = slices.Clone(row.Cells[:min(g.named, len(row.Cells))])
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
	for {
		row, err := g.read()
		if err != nil {
			if g.totals > 0 {
				g.table.warn("line %d looks like a row of totals, and was read as data; remove it if it is not", g.totals)
				g.totals = 0
			}
			return nil, err
		}
		if isEmpty(row) {
			continue
		}
		if g.totals = 0; g.header != nil && isTotals(row.Cells) {
			g.totals = row.Line
		}
		if g.margin > 0 || g.widens && len(row.Cells) > g.named {
			g.nameStrays(row)
		}
		if row.Fault == "" {
			row.Fault = g.fault(row.Cells)
		}
		return row, nil
	}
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
	sound := g.widens || slices.Contains(g.widths, len(cells))
	if sound && !g.widens && len(cells) > g.named {
		if _, extent := filled(cells); extent > g.named {
			return fmt.Sprintf("the row has a value in column %d, which has no name", extent)
		}
	}
	switch {
	case !sound && g.header == nil:
		return fmt.Sprintf("the row has %d fields, and should have one per key field, then at most the modified value", len(cells))
	case !sound && len(cells) > g.widths[0]:
		return fmt.Sprintf("too many fields: the row has %d and the header %d", len(cells), g.widths[0])
	case !sound:
		return fmt.Sprintf("too few fields: the row has %d and the header %d", len(cells), g.widths[0])
	case len(g.header) > 1 && slices.EqualFunc(g.header, cells[:len(g.header)], func(a, b Cell) bool { return a.Text == b.Text }):
		return "the row repeats the header"
	}
	return ""
}

func isTotals(cells []Cell) bool {
	for _, cell := range cells {
		if text := cell.Text; text != "" {
			if text[0] < 'A' || len(text) > len("grand total:") {
				return false
			}
			text = strings.TrimSuffix(text, ":")
			return slices.ContainsFunc(totalLabels, func(label string) bool { return len(text) == len(label) && strings.EqualFold(text, label) })
		}
	}
	return false
}

var totalLabels = []string{"total", "totals", "grand total", "sum", "summe", "gesamt"}
