package files

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/ingest/files/source"
	"github.com/tarndata/tarn/internal/schema"
)

// boundTable is an open file whose columns are matched to the Columns wanted.
type boundTable struct {
	*source.Table
	columns []Column
	wanted  map[string][]claim // by loose name
	places  [][]place          // for each Column, closest first
	matched int                // how many of the file's names were looked at
	settled int                // how many of them earlier rows had
	unnamed []int              // the positions among those that had no name
	seen    []bool             // for each Column, whether a nested path ever led to a value
	least   []source.Closeness // for each Column, how closely a JSON name must match it
	next    func() (*source.Row, error)
}

// claim is a name under which a Column may be found: its whole source, or the start of its dotted path.
type claim struct {
	column int
	key    source.Key
	path   string
}

// place is where a Column's value is.
type place struct {
	position  int
	path      string
	closeness source.Closeness
	used      bool // it has given a value
}

func bind(table *source.Table, columns []Column) *boundTable {
	t := &boundTable{Table: table, columns: columns, wanted: map[string][]claim{}, places: make([][]place, len(columns)), seen: make([]bool, len(columns))}
	for i, column := range columns {
		header := column.header()
		for end := range len(header) + 1 {
			if end == len(header) || header[end] == '.' && end+1 < len(header) && (table.Growing || table.Types != nil) {
				key := source.KeyOf(header[:end])
				t.wanted[key.Loose()] = append(t.wanted[key.Loose()], claim{i, key, header[min(end+1, len(header)):]})
			}
		}
	}
	t.least = leastCloseness(columns)
	t.matchNew()
	t.next = func() (*source.Row, error) {
		row, err := table.Next()
		if len(table.Names) > t.matched || len(t.unnamed) > 0 {
			t.matchNew()
		}
		return row, err
	}
	return t
}

// leastCloseness keeps apart fields such as username and userName, so that neither reads the other's member when a
// record lacks its own.
func leastCloseness(columns []Column) []source.Closeness {
	least, keys, alike := make([]source.Closeness, len(columns)), make([]source.Key, len(columns)), map[string][]int{}
	for i, column := range columns {
		if least[i], keys[i] = source.Loosely, source.KeyOf(column.header()); column.Name == "" { // a formula's source
			continue
		}
		for _, other := range alike[keys[i].Loose()] {
			if closeness := keys[i].Match(keys[other]); closeness < source.Exactly {
				least[i], least[other] = max(least[i], closeness+1), max(least[other], closeness+1)
			}
		}
		alike[keys[i].Loose()] = append(alike[keys[i].Loose()], i)
	}
	return least
}

// matchNew looks at the names that rows have added or filled in.
func (t *boundTable) matchNew() {
	for t.settled = t.matched; t.matched < len(t.Names); t.matched++ {
		t.unnamed = append(t.unnamed, t.matched)
	}
	t.unnamed = slices.DeleteFunc(t.unnamed, func(position int) bool {
		if t.Names[position] == "" {
			return false
		}
		t.match(position)
		return true
	})
}

// match gives a name to the Columns that spell it most closely.
func (t *boundTable) match(position int) {
	if written, suffixed := t.Written[position]; suffixed {
		key := source.KeyOf(written)
		for _, c := range t.wanted[key.Loose()] {
			if key.Match(c.key) == source.Exactly {
				t.places[c.column] = []place{{position: position, path: c.path, closeness: source.Exactly}}
			}
		}
	}
	key := source.KeyOf(t.Names[position])
	claims, closest := t.wanted[key.Loose()], source.Different
	for _, c := range claims {
		closest = max(closest, min(key.Match(c.key), source.ButForCase))
	}
	for _, c := range claims {
		if closeness := key.Match(c.key); closeness >= closest && (!t.Growing || closeness >= t.least[c.column]) {
			places := t.places[c.column]
			if len(places) == 1 && places[0].position < t.settled {
				places[0].used = true
			}
			places = append(places, place{position: position, path: c.path, closeness: closeness})
			slices.SortStableFunc(places, func(a, b place) int {
				return cmp.Or(cmp.Compare(len(a.path), len(b.path)), cmp.Compare(b.closeness, a.closeness))
			})
			if !t.Growing {
				places = places[:1]
			}
			t.places[c.column] = places
		}
	}
}

func (t *boundTable) cell(row *source.Row, column int) source.Cell {
	if places := t.places[column]; len(places) == 1 && places[0].path == "" && places[0].position < len(row.Cells) {
		return row.Cells[places[0].position]
	}
	if len(t.places[column]) > 1 {
		t.dropLookalikes(row, column)
	}
	for i := range t.places[column] {
		p := &t.places[column][i]
		if cell := t.cellAt(row, column, *p); cell.Kind != source.Absent {
			t.seen[column], p.used = true, true
			return cell
		}
	}
	return source.Cell{}
}

func (t *boundTable) cellAt(row *source.Row, column int, p place) source.Cell {
	switch {
	case p.position >= len(row.Cells):
		return source.Cell{}
	case p.path == "":
		return row.Cells[p.position]
	}
	return row.Cells[p.position].At(p.path, t.least[column])
}

// dropLookalikes takes two spellings in one record as proof that they are two members. The closer is the Column's.
func (t *boundTable) dropLookalikes(row *source.Row, column int) {
	closest := -1
	t.places[column] = slices.DeleteFunc(t.places[column], func(p place) bool {
		if t.cellAt(row, column, p).Kind == source.Absent {
			return false
		}
		if closest < 0 {
			closest = p.position
			return false
		}
		if p.used {
			t.Warnings = append(t.Warnings, fmt.Sprintf("line %d has both %q and %q, and earlier records' %[3]q was read as %s; give each a field with `from`",
				row.Line, t.Names[closest], t.Names[p.position], t.columns[column].label()))
		}
		return true
	})
}

// checkColumns fails a file that lacks a key, or that holds some other table altogether.
func (t *boundTable) checkColumns() error {
	const namesShown = 12
	names := fmt.Sprintf("%.40q", t.Names[:min(len(t.Names), namesShown)])
	if len(t.Names) > namesShown {
		names += " and more"
	}
	advice := "set `from` on the field, or `delimiter` or `skip_rows` if the header was misread"
	if t.Growing {
		advice = "set `from` on the field, or `records` if the rows are elsewhere"
	}
	found := len(t.columns) == 0
	for i, column := range t.columns {
		if len(t.places[i]) > 0 {
			found = true
		} else if column.Required {
			return fmt.Errorf("the key column %q is missing%s; the file has %s; %s", column.header(), schema.DidYouMean(column.header(), t.Names), names, advice)
		}
	}
	if !found {
		return fmt.Errorf("the file has none of the stream's columns, but %s; %s", names, advice)
	}
	return nil
}

func (t *boundTable) unmatched() (unread, missing []string) {
	if len(t.Names) == 0 {
		return nil, nil
	}
	used := make([]bool, len(t.Names))
	for i, places := range t.places {
		for _, p := range places {
			if p.position < len(used) {
				used[p.position] = true
			}
		}
		label := t.columns[i].label()
		if (len(places) == 0 || places[0].path != "" && !t.seen[i]) && !slices.Contains(missing, label) {
			missing = append(missing, label)
		}
	}
	for i, name := range t.Names {
		if !used[i] && strings.TrimSpace(name) != "" {
			unread = append(unread, name)
		}
	}
	return unread, missing
}
