package delta

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

const rowsShownInErrors = 5

// checkKey fails the run if a row lacks its key, or two rows share one.
func (r *run) checkKey(output Output, rows plan.Node) {
	table, columns := output.Table, rows.Columns()
	key := keyOf(table, columns)
	var keyless plan.Expr
	if required := requiredKey(table); required != "" {
		keyless = plan.IsNull(columns[table.Index(required)])
	}
	counted, count := plan.CountRows(rows, key...)
	faulty := plan.Where(counted, plan.Or(plan.Compare(">", count, plan.Int(1)), keyless))
	first := r.hold(plan.Take(plan.Select(faulty, key...), 1, plan.Ascending(key...)...))
	if plan.IsEmpty(first) {
		return
	}
	sharing := plan.JoinOn(plan.Semi, rows, first, key, key)
	examples := r.collect(plan.Take(sharing, rowsShownInErrors, plan.Ascending(columns...)...))
	if len(examples) > 0 {
		r.fail(keyError(output, examples))
	}
}

// requiredKey names the key field that may not be null, if there is one.
func requiredKey(table *schema.Table) string {
	switch key := table.Key; {
	case len(key) == 1 && key[0] == table.Identifier:
		return key[0]
	case len(key) == 2 && key[1] == schema.QualifierOf(key[0]) && table.Name.Layer == schema.Model:
		return key[0]
	}
	return ""
}

func keyError(output Output, rows []schema.Row) error {
	table := output.Table
	var lines []string
	for _, row := range rows {
		lines = append(lines, "  "+DescribeRow(table, row))
	}
	listing := strings.Join(lines, "\n")
	if required := requiredKey(table); required != "" && rows[0][table.Index(required)] == nil {
		return fmt.Errorf("the key %s of %s is null in:\n%s\nFilter such rows out, give them a value, or choose another key", required, table.Name, listing)
	}
	advice := "Add a field to the key, build it with KEY(), or remove the repeats"
	if output.Blame != nil {
		advice = output.Blame(rows)
	}
	var parts []string
	for _, name := range table.Key {
		parts = append(parts, describeValue(name, rows[0][table.Index(name)]))
	}
	return fmt.Errorf("rows of %s share the key %s:\n%s\n%s", table.Name, strings.Join(parts, ", "), listing, advice)
}

// DescribeRow prints a row of all the table's fields on one line, without the system fields that are not its key.
func DescribeRow(table *schema.Table, row schema.Row) string {
	var parts []string
	for i, field := range table.Fields {
		if !field.System || slices.Contains(table.Key, field.Name) {
			parts = append(parts, describeValue(field.Name, row[i]))
		}
	}
	return strings.Join(parts, ", ")
}

func describeValue(name string, value schema.Value) string {
	switch value := value.(type) {
	case nil:
		return name + "=null"
	case string:
		const longest = 120
		text := []rune(value)
		if len(text) > longest {
			value = string(text[:longest]) + "…"
		}
		return name + "='" + strings.NewReplacer("\n", `\n`, "\r", `\r`, "\x1b", `\e`).Replace(value) + "'"
	}
	return name + "=" + schema.Format(value)
}
