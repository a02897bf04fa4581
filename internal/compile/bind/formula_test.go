package bind_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tarndata/tarn/internal/compile/bind"
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

// formulaInput is four orders, with a column named as a graph's join names them.
func (c *catalog) formulaInput(t *testing.T) plan.Node {
	return c.bind(t, `SELECT o.id, cid, qty, status, name AS "Buyer.Name" FROM o JOIN c ON c.id = cid WHERE o.id < 5`).Plan
}

func byCustomer(input plan.Node) *bind.ImplicitWindow {
	return &bind.ImplicitWindow{Partition: plan.FindAll(input, []string{"cid"}), Order: plan.Ascending(plan.Find(input, "id"))}
}

var batchFormulas = []struct{ text, want string }{
	{`"Buyer.Name__c" || '/' || Buyer.ssot__name__c`, "Ann/Ann Ann/Ann Ann/Ann Bob/Bob"},
	{`Order__dlm.qty__c + coalesce(model.Order.id, 0)`, "2 4 5 "},
	{`qty == 2 && status != 'open'`, "false true true false"},
	{`case when !(id > 1) then 'it\'s' else '\d' end`, `it's \d \d \d`},
	{`current(id) - lag(id)`, " 1 1 "},
	{`row_number() * 10 + sum(qty)`, "11 23 35 "},
	{`first(qty) + last(id)`, "2 3 4 "},
	{`count(*) over ()`, "4 4 4 4"},
	{`explode(sequence(1, qty))`, "1 1 2 1 2"},
	{`id in (select a from q where b = qty or b = 4)`, "true   true"},
	{`split('a-b', '-')[id - 2]`, " a b "},
	{`size(sequence(current_date(), current_date + INTERVAL id WEEK, INTERVAL 1 WEEK))`, "2 3 4 5"},
	{`current_date - INTERVAL 7 DAY`, "2026-08-07 2026-08-07 2026-08-07 2026-08-07"},
}

func (c *catalog) showValue(t *testing.T, rows plan.Node, value plan.Expr, by *plan.Column) string {
	rows, result := plan.Extend(rows, "result", value)
	order := plan.Ascending(by, result)
	return c.show(t, newSession(t), plan.Select(plan.OrderBy(rows, order...), result))
}

func TestBatchFormulas(t *testing.T) {
	c := newCatalog(t, fixtures...)
	input := c.formulaInput(t)
	options := bind.ExprOptions{
		Options: bind.Options{Dialect: plan.BatchFormula, Catalog: c},
		Object:  schema.Name{Layer: schema.Model, Object: "Order"}, Window: byCustomer(input),
	}
	for _, example := range batchFormulas {
		rows, value, err := bind.Expr(example.text, input, options)
		if err != nil {
			t.Errorf("%s: %v", example.text, err)
		} else if got := c.showValue(t, rows, value, plan.Find(input, "id")); got != example.want {
			t.Errorf("%s: got %q, want %q", example.text, got, example.want)
		}
	}
	options.Window, options.Catalog = nil, nil
	for text, want := range map[string]string{
		`"Buyer.Naem"`: `did you mean "Buyer.Name"`, "lag(id)": "computeRelative", "sum(id)": "cannot be used", "(select 1 from c)": "cannot be read here",
	} {
		if _, _, err := bind.Expr(text, input, options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestGroupExpr(t *testing.T) {
	c := newCatalog(t, fixtures...)
	input := c.formulaInput(t)
	groups := plan.FindAll(input, []string{"cid"})
	rows, value, err := bind.GroupExpr("COUNT(*) >= 2 AND SUM(qty) > cid", input, groups, bind.ExprOptions{})
	if err != nil {
		t.Fatal(err)
	}
	if got := c.showValue(t, rows, value, groups[0]); got != "true false" {
		t.Errorf("got %q", got)
	}
	if _, _, err := bind.GroupExpr("qty > 1", input, groups, bind.ExprOptions{}); err == nil || !strings.Contains(err.Error(), "inside an aggregate") {
		t.Errorf("got %v", err)
	}
}

func TestDoubleQuotesAreTextInStreamingTransforms(t *testing.T) {
	c := newCatalog(t, fixtures...)
	result := must(bind.Query(`SELECT "name" AS "label", c."name", "c".tier FROM "c" WHERE c.name = "Ann"`, bind.Options{Dialect: plan.Streaming, Catalog: c}))
	if got := columnNames(result.Plan.Columns()) + ": " + c.show(t, newSession(t), result.Plan); got != "label name tier: name,Ann,gold" {
		t.Errorf("got %q", got)
	}
}

func sourceField(name string) (plan.Expr, error) {
	if value, ok := map[string]string{"Shelf": "A", "Slot No": "7"}[name]; ok {
		return plan.Text(value), nil
	} else if name == "Note" {
		return plan.Null(schema.Text), nil
	}
	return nil, fmt.Errorf("the file has no column %q", name)
}

func formulaField(string) (plan.Expr, error) { return plan.Int(3), nil }

var streamFormulas = map[string]string{
	`CONCAT(sourceField['Shelf'], "/", sourceField["Slot No"], '\'')`:                        "A/7'",
	`NUMBER(sourceField['Slot No']) + formulaField['n__c'] * 2`:                              "13",
	`sourceField['Shelf'] == "B" || formulaField['n'] > 2 && !ISEMPTY(sourceField['Shelf'])`: "true",
	`IF(formulaField['n'] != 3, "odd", "three")`:                                             "three",
	`UploadedFiles`: "UploadedFiles",
	`sourceField['Note'] == null && sourceField['Note'] == '' && sourceField['Note'] != 'X' && sourceField['Shelf'] != null`: "true",
	`if (sourceField['Shelf'] == 'B') { "b"; } else if (true) { return "a" } else { "c"; }`:                                  "a",
	`if (false) { 1; }`: "",
	`formulaField['n'] < 2 ? "few" : "many" // a comment`: "many",
}

func TestStreamFormulas(t *testing.T) {
	c, session := newCatalog(t), newSession(t)
	for text, want := range streamFormulas {
		value, err := bind.StreamFormula(text, sourceField, formulaField)
		if err != nil {
			t.Errorf("%s: %v", text, err)
			continue
		}
		rows, _ := plan.Extend(&plan.Values{Rows: []schema.Row{{}}}, "result", value)
		if got := c.show(t, session, rows); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
	if _, err := bind.StreamFormula(`CONCAT(Shelf, "_")`, sourceField, formulaField); err == nil || !strings.Contains(err.Error(), "sourceField['Shelf']") {
		t.Errorf("a bare word as an argument: got %v", err)
	}
	_, err := bind.StreamFormula("UPPER(\n sourceField['Aisle'])", sourceField, formulaField)
	if want := `line 2, column 2: the file has no column "Aisle"`; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}
