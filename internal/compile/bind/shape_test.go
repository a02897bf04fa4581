package bind_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tarndata/tarn/internal/compile/bind"
	"github.com/tarndata/tarn/internal/compile/optimize"
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

// malformed describes the first node that reads a column which its inputs lack, or yields one twice.
func malformed(root plan.Node) string {
	for _, n := range plan.Nodes(root) {
		var available []*plan.Column
		for _, input := range plan.Inputs(n) {
			available = append(available, input.Columns()...)
		}
		read := plan.ColumnsOf(plan.ExprsOf(n)...)
		switch n := n.(type) {
		case *plan.Aggregate:
			read = append(read, n.Groups...)
		case *plan.Window:
			read = append(read, n.Partition...)
		case *plan.Sort:
			for _, key := range n.Order {
				read = append(read, key.Col)
			}
		case *plan.Union:
			for _, input := range n.Inputs {
				if !slices.EqualFunc(input.Columns(), n.Cols, func(a, b *plan.Column) bool { return a.T.SameStorage(b.T) }) {
					return "a union's inputs differ"
				}
			}
		case *plan.Join:
			if n.On != nil && hasRepeats(available) {
				return "a join's sides share a column"
			}
		}
		if !plan.Covers(available, read) {
			return fmt.Sprintf("%T reads a column that its input lacks", n)
		}
		if hasRepeats(n.Columns()) {
			return fmt.Sprintf("%T yields a column twice", n)
		}
	}
	return ""
}

func hasRepeats(columns []*plan.Column) bool {
	return len(plan.ColumnsOf(plan.Exprs(columns)...)) < len(columns)
}

// keylessJoin describes a join that has no equality to look rows up by, unless one side is a single row.
func keylessJoin(root plan.Node) string {
	facts := plan.NewFacts()
	for _, n := range plan.Nodes(optimize.Plan(root)) {
		if join, ok := n.(*plan.Join); ok && len(join.Keys) == 0 && !facts.IsUnique(join.Right, nil) && !facts.IsUnique(join.Left, nil) {
			return fmt.Sprintf("a join of kind %d has no key", join.Kind)
		}
	}
	return ""
}

func TestSubqueriesBecomeKeyedJoins(t *testing.T) {
	c := newCatalog(t, fixtures...)
	for query, want := range map[string][]plan.JoinKind{
		"SELECT id FROM c WHERE EXISTS (SELECT 1 FROM o WHERE cid = c.id AND qty > c.id)":     {plan.Semi},
		"SELECT id FROM c WHERE NOT EXISTS (SELECT 1 FROM o WHERE cid = c.id)":                {plan.Anti},
		"SELECT id FROM c WHERE id IN (SELECT cid FROM o)":                                    {plan.Semi},
		"SELECT id FROM c WHERE id NOT IN (SELECT id FROM o)":                                 {plan.Anti},
		"SELECT id FROM c WHERE id NOT IN (SELECT cid FROM o)":                                {plan.Anti, plan.Inner},
		"SELECT a FROM p WHERE b NOT IN (SELECT b FROM q WHERE q.a = p.a)":                    {plan.Anti, plan.Anti},
		"SELECT id IN (SELECT cid FROM o) FROM c":                                             {plan.Mark, plan.Inner},
		"SELECT (SELECT count(*) FROM o WHERE cid = c.id) FROM c":                             {plan.Left},
		"SELECT (SELECT name FROM c WHERE c.id = cid) FROM o":                                 {plan.Left},
		"SELECT (SELECT qty FROM o WHERE cid = c.id ORDER BY ts DESC LIMIT 1) FROM c":         {plan.Left},
		"SELECT (SELECT count(*) FROM o x WHERE x.cid = o.cid AND x.id < o.id) FROM o":        {plan.Inner, plan.Left},
		"SELECT id FROM o WHERE amount > ALL (SELECT amount FROM o WHERE status = 'pending')": {plan.Anti, plan.Inner},
	} {
		root := c.bind(t, query).Plan
		var kinds []plan.JoinKind
		for _, n := range plan.Nodes(root) {
			if join, ok := n.(*plan.Join); ok {
				kinds = append(kinds, join.Kind)
			}
		}
		if fault := keylessJoin(root); fault != "" || !slices.Equal(kinds, want) {
			t.Errorf("%s\njoins %v, want %v; %s", query, kinds, want, fault)
		}
	}
}

func columnNames(columns []*plan.Column) string {
	var names []string
	for _, column := range columns {
		names = append(names, column.Name)
	}
	return strings.Join(names, " ")
}

func TestOutputNames(t *testing.T) {
	c := newCatalog(t, fixtures...)
	for query, want := range map[string]string{
		"SELECT * FROM c":                                                        "id name tier",
		"SELECT _row, c.* FROM c":                                                "_row id name tier",
		"SELECT _row FROM (SELECT *, _row FROM c) x":                             "_row",
		"SELECT ID, c__dll.Name__c, tier AS ssot__Level__c FROM c":               "id name Level",
		"SELECT count(*), sum(qty), SUM(o.qty) + 1, count(*) FROM o":             "count sum_qty column_3 count_4",
		"SELECT CAST(id AS text), id FROM c":                                     "id_1 id",
		"SELECT * FROM p JOIN q USING (b)":                                       "a b a",
		"SELECT a AS x FROM p UNION SELECT b AS y FROM q":                        "x",
		"SELECT WINDOW.START, window.end FROM o GROUP BY WINDOW(ts, '1 HOUR')":   "window_start window_end",
		"SELECT id month, id day, id lead, id top, id first, id year FROM c key": "month day lead top first year",
	} {
		if got := columnNames(c.bind(t, query).Plan.Columns()); got != want {
			t.Errorf("%s: got %q, want %q", query, got, want)
		}
	}
}

func TestLiteralTypes(t *testing.T) {
	var got []string
	for _, column := range newCatalog(t).bind(t, "SELECT 1, 1.50, 0.001, 1e3, 99999999999999999999, NULL, DATE '2026-8-1'").Plan.Columns() {
		got = append(got, column.T.String())
	}
	if want := "integer number(3,2) number(3,3) float number(20,0) text date"; strings.Join(got, " ") != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

func TestKeysCanBeTraced(t *testing.T) {
	c := newCatalog(t, fixtures...)
	for query, want := range map[string]string{
		"SELECT name, id AS k FROM (SELECT * FROM c) x":                                     "k",
		"WITH t AS (SELECT id FROM o) SELECT id FROM t WHERE id NOT IN (SELECT a FROM p)":   "id",
		"SELECT id, (SELECT count(*) FROM o WHERE cid = c.id) FROM c":                       "id",
		"SELECT upper(status) AS s, cid, count(*) FROM o GROUP BY s, cid":                   "s cid",
		"SELECT WINDOW.START AS since, count(*) FROM o GROUP BY WINDOW(ts, INTERVAL 1 DAY)": "since",
		"SELECT a, b FROM p UNION SELECT a, b FROM q":                                       "a b",
	} {
		keys := plan.NewFacts().Keys(optimize.Plan(c.bind(t, query).Plan))
		if len(keys) == 0 || columnNames(keys[0]) != want {
			t.Errorf("%s: got keys %v, want %s", query, keys, want)
		}
	}
}

func TestWithIsBoundOnce(t *testing.T) {
	root := newCatalog(t, fixtures...).bind(t, "WITH t AS (SELECT id FROM c) SELECT * FROM t x, t y").Plan
	if scans := plan.Scans(root); len(scans) != 1 {
		t.Errorf("got %d scans", len(scans))
	}
}

func TestTablesLeavesOutWithNames(t *testing.T) {
	names := must(bind.Tables(`WITH t AS (SELECT * FROM t), u AS (SELECT * FROM T, A__dll)
		SELECT (WITH v AS (SELECT 1) SELECT * FROM v) FROM u, lake.u, v, lake.a, ssot__Case__dlm`, plan.SQL))
	if got, want := fmt.Sprint(names), "[t lake.A lake.u v model.Case]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func modelTable(name string, qualifiers []string, fields ...schema.Field) *schema.Table {
	fields = append(fields, schema.Field{Name: "Id"}, schema.Field{Name: "KQ_Id", System: true})
	for i := range fields {
		fields[i].Type = schema.Text
	}
	return &schema.Table{Name: schema.Name{Layer: schema.Model, Object: name}, Fields: fields, Key: []string{"Id", "KQ_Id"}, Qualifiers: qualifiers}
}

func TestQualifierWarnings(t *testing.T) {
	c := &catalog{tables: []*schema.Table{
		modelTable("Person", []string{"CRM", "SHOP"}),
		modelTable("Site", []string{"CRM"}),
		modelTable("Visit", []string{"WEB"}, schema.Field{Name: "Who", References: "Person"}, schema.Field{Name: "KQ_Who"},
			schema.Field{Name: "Place", References: "Site"}, schema.Field{Name: "KQ_Place"}),
	}}
	for query, want := range map[string][]string{
		"SELECT 1 FROM Person p JOIN Visit v ON v.Who = p.Id":                                {"join on Visit.Who leaves out KQ_Who, so equal ids from CRM and SHOP", "compare KQ_Id"},
		"SELECT 1 FROM Person WHERE Id IN (SELECT Who FROM Visit WHERE KQ_Who = 'CRM')":      {"join on Person.Id"},
		"SELECT w, count(*) FROM (SELECT Who AS w FROM Visit) x GROUP BY w":                  {"grouping by Visit.Who leaves out KQ_Who"},
		"SELECT 1 FROM Person p JOIN Visit v ON v.Who = p.Id AND v.KQ_Who = p.KQ_Id":         nil,
		"SELECT 1 FROM Person a JOIN Person b USING (Id, KQ_Id)":                             nil,
		"SELECT Who AS w, KQ_Who AS KQ_w, count(*) FROM Visit GROUP BY w, KQ_w":              nil,
		"SELECT Who, count(*) FROM Visit WHERE KQ_Who = 'CRM' GROUP BY Who":                  nil,
		"SELECT Place, count(*) FROM Visit v JOIN Site s ON s.Id = v.Place GROUP BY v.Place": nil,
		"SELECT 1 FROM Person WHERE Id = '7'":                                                nil,
	} {
		if got := c.bind(t, query).Warnings; !slices.EqualFunc(got, want, strings.Contains) {
			t.Errorf("%s\ngot %q, want %q", query, got, want)
		}
	}
}
