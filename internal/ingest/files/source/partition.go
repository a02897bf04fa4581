package source

import (
	"io"
	"net/url"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/schema"
)

// partitionsOf reads the name=value folders of a path as Hive and Spark write them. The deepest of one name wins.
func partitionsOf(folder string) (names []string, cells []Cell) {
	unescape := func(text string) string {
		if plain, err := url.PathUnescape(text); err == nil {
			text = plain
		}
		return strings.ToValidUTF8(text, "\uFFFD")
	}
	for part := range strings.SplitSeq(folder, "/") {
		name, value, found := strings.Cut(part, "=")
		if !found || strings.TrimSpace(name) == "" {
			continue
		}
		cell := Cell{Bare, unescape(value)}
		if value == "" || value == "__HIVE_DEFAULT_PARTITION__" {
			cell = Cell{Kind: Null}
		}
		if at := indexOfName(names, unescape(name)); at >= 0 {
			cells[at] = cell
		} else {
			names, cells = append(names, unescape(name)), append(cells, cell)
		}
	}
	return names, cells
}

func indexOfName(names []string, name string) int {
	key := KeyOf(name)
	return slices.IndexFunc(names, func(other string) bool { return KeyOf(other).Match(key) != Different })
}

// withPartitions adds a column for each of a folder's partitions, after those that the header has.
// A column of the file's own hides the partition of its name, and so does a JSON record's member.
func withPartitions(file *Table, folder string) *Table {
	names, values := partitionsOf(folder)
	for i := len(names) - 1; i >= 0; i-- {
		if indexOfName(file.Names, names[i]) >= 0 {
			names, values = slices.Delete(names, i, i+1), slices.Delete(values, i, i+1)
		}
	}
	if len(names) == 0 || len(file.Names) == 0 && !file.Growing {
		return file
	}
	t, own := *file, len(file.Names)
	file.Warnings, t.closers = nil, []io.Closer{closerFunc(file.Close)}
	if !file.Growing { // JSON with no records has no columns at all
		t.Names = slices.Concat(file.Names, names)
	}
	if t.Types != nil {
		t.Types = slices.Concat(file.Types, make([]schema.Type, len(names)))
	}
	var row Row
	var later []int // for each name that rows have added, the partition that it hides, or -1
	t.next = func() (*Row, error) {
		read, err := file.Next()
		t.Warnings, file.Warnings = append(t.Warnings, file.Warnings...), nil
		if t.Detected = file.Detected; err != nil {
			return nil, err
		}
		for _, name := range file.Names[own+len(later):] {
			later = append(later, indexOfName(names, name))
		}
		t.Names = append(append(t.Names[:0], file.Names[:own]...), names...)
		cells := append(padCells(append(row.Cells[:0], read.Cells[:min(own, len(read.Cells))]...), own), values...)
		for i, hidden := range later {
			var cell Cell
			if own+i < len(read.Cells) {
				cell = read.Cells[own+i]
			}
			if hidden < 0 {
				t.Names, cells = append(t.Names, file.Names[own+i]), append(cells, cell)
			} else if cell.Kind != Absent {
				cells[own+hidden] = cell
			}
		}
		row = *read
		row.Cells = cells
		return &row, nil
	}
	return &t
}
