package duck

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

// globEscaper keeps DuckDB from reading a path as a pattern. DuckDB cannot find a file whose path has one of these
// characters and also a backslash in a name.
var globEscaper = strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]")

func (p *printer) parquet(n *plan.Parquet) relation {
	paths := make([]string, len(n.Paths))
	for i, path := range n.Paths {
		absolute, err := filepath.Abs(path) // so that it cannot pass for a URL or a home folder
		if err != nil {
			p.failf("%v", err)
		}
		paths[i] = quoteText(globEscaper.Replace(absolute))
	}
	alias, values := p.newName("r"), scope{}
	for i, column := range n.Cols {
		read := value{sql: fmt.Sprintf("%s.f%d", alias, n.FieldIDs[i])}
		if column.T.Kind == schema.KindDatetime { // a cast would go through the host's time zone
			read = value{"make_timestamp(epoch_us(" + read.sql + "))", true}
		}
		values[column] = read
	}
	if n.File != nil {
		values[n.File] = value{as(alias+".file_index", schema.Integer), true}
	}
	if n.Position != nil {
		values[n.Position] = value{sql: alias + ".file_row_number"}
	}
	from := "read_parquet([" + strings.Join(paths, ", ") + "], hive_partitioning = false, "
	// Given field ids, DuckDB takes any files for one row, and may then build a join's hash table from its large side.
	// Only union_by_name makes it count the rows of each file.
	if names := namesByPlace(n.Layout); names != nil {
		return relation{from: from + "union_by_name = true) AS " + alias + " (" + strings.Join(names, ", ") + ")", values: values}
	}
	return relation{from: from + "schema = MAP {" + strings.Join(fieldsByID(n), ", ") + "}) AS " + alias, values: values}
}

// namesByPlace is nil if a stored column would hide one that DuckDB adds.
func namesByPlace(layout []plan.StoredField) (names []string) {
	for _, field := range layout {
		if slices.Contains([]string{"file_index", "file_row_number", "filename"}, strings.ToLower(field.Name)) {
			return nil
		}
		names = append(names, fmt.Sprintf("f%d", field.ID))
	}
	return names
}

func fieldsByID(n *plan.Parquet) (fields []string) {
	for i, id := range n.FieldIDs {
		stored := typeName(n.Cols[i].T)
		if n.Cols[i].T.Kind == schema.KindDatetime {
			stored = "TIMESTAMPTZ"
		}
		if slices.Index(n.FieldIDs, id) == i {
			fields = append(fields, fmt.Sprintf("%d: {name: 'f%d', type: '%s', default_value: NULL}", id, id, stored))
		}
	}
	if len(fields) == 0 {
		return []string{"2147483000: {name: 'absent', type: 'BOOLEAN', default_value: NULL}"}
	}
	return fields
}
