package insight_test

import (
	"fmt"
	"maps"
	"testing"

	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/pipeline/pipelinetest"
	"github.com/tarndata/tarn/internal/schema"
	"github.com/tarndata/tarn/internal/testing/publicdata"
)

const orders = `
streams:
  people: {files: people/*.csv, key: id, qualifier: CRM, fields: {id: text}}
  orders: {files: orders/*.csv, key: id, fields: {id: text, person: text, status: text, total: "number(18,2)", at: datetime}}
mappings:
  people: {from: people, to: Individual, fields: {Id: id}}
  orders: {from: orders, to: SalesOrder, fields: {Id: id, SoldToCustomerId: person, SalesOrderStatusId: status, GrandTotalAmount: total, PurchaseOrderDate: at}}
`

const header = "id,person,status,total,at"

func TestMeasuresKnowHowTheyRollUp(t *testing.T) {
	p := pipelinetest.New(t, orders+`
insights:
  all:
    sql: |
      SELECT SoldToCustomerId AS customer, UPPER(SalesOrderStatusId) AS status, LOWER(UPPER(SalesOrderStatusId)) AS label,
        SUM(GrandTotalAmount) AS total, COUNT(*) AS n, MIN(PurchaseOrderDate) AS earliest, MAX(GrandTotalAmount) AS most, AVG(GrandTotalAmount) AS mean,
        COUNT(DISTINCT Id) AS kinds, SUM(GrandTotalAmount) * 2 AS twice, RANK() OVER (ORDER BY COUNT(*)) AS place
      FROM SalesOrder GROUP BY customer, status ORDER BY total
  some: {sql: "SELECT SoldToCustomerId AS customer, COUNT(*) AS n FROM SalesOrder GROUP BY customer HAVING COUNT(*) > 1"}`)
	for object, want := range map[string]map[string]schema.Rollup{
		"all": {
			"customer": "", "status": "", "label": "", "total": "sum", "n": "sum", "earliest": "min", "most": "max", "mean": "avg",
			"kinds": "none", "twice": "none", "place": "none",
		},
		"some": {"customer": "", "n": "none"},
	} {
		p.With(func(opened *pipeline.Pipeline) error {
			described, err := opened.Describe(t.Context(), "insight."+object)
			got := map[string]schema.Rollup{}
			for _, field := range described.Fields {
				got[field.Name] = field.Rollup
			}
			if err == nil && (!maps.Equal(got, want) || described.Fields[0].References != "Individual") {
				t.Errorf("%s: %+v", object, described.Fields)
			}
			return err
		})
	}
}

func TestSegmentsReaggregateOverUnnamedDimensions(t *testing.T) {
	p := pipelinetest.New(t, orders+`
insights:
  by_status:
    sql: |
      SELECT ssot__SalesOrder__dlm.ssot__SoldToCustomerId__c AS customer__c, KQ_SoldToCustomerId__c AS source__c, SalesOrderStatusId AS status,
        AVG(GrandTotalAmount) AS mean, SUM(GrandTotalAmount) AS total, MEDIAN(GrandTotalAmount) AS middle
      FROM ssot__SalesOrder__dlm GROUP BY customer__c, source__c, status
  overall: {sql: "SELECT customer, SUM(total) AS total FROM by_status__cio GROUP BY customer"}
  by_id: {sql: "SELECT p.Id AS who, COUNT(o.Id) AS n FROM Individual p LEFT JOIN SalesOrder o ON o.SoldToCustomerId = p.Id GROUP BY p.Id"}
  raw: {sql: "SELECT person, COUNT(*) AS n FROM orders GROUP BY person", references: {person: Individual}}
segments:
  mean: {of: Individual, include: {insight: by_status, where: mean = 40}}
  open: {of: Individual, include: {insight: by_status, where: status = 'open' AND middle = 10}}
  stacked: {of: Individual, include: {insight: overall, where: total = 120}}
  none: {of: Individual, include: {insight: by_id, where: n = 0}}
  raw: {of: Individual, include: {insight: raw, where: n = 3}}`)
	p.Upsert("people", "id", "a", "b", "c")
	p.Upsert("orders", header, "1,a,open,10,", "2,a,open,10,", "3,a,paid,100,", "4,b,open,40,", "5,b,paid,60,")
	p.Run()
	p.Verify()
	for _, name := range []string{"mean", "open", "stacked", "raw"} { // the mean of a's means is 55
		p.Expect("SELECT Id, KQ_Id FROM segment."+name, "a,CRM")
	}
	p.Expect("SELECT Id FROM segment.none", "c")
	p.Expect("SELECT * FROM by_status WHERE total = 20", "a,CRM,open,10,20,10")

	p.Write("defs/more.yaml", "segments: {bad: {of: Individual, include: {insight: by_status, where: middle > 1}}}")
	p.ExpectProblem("by_status.middle has a value for each status")
}

func TestWindowsFollowLateAndDeletedEvents(t *testing.T) {
	p := pipelinetest.New(t, orders+`
insights:
  taps: {sql: "SELECT COUNT(Id) AS n, WINDOW.START AS start__c, WINDOW.END AS end__c FROM SalesOrder GROUP BY WINDOW(PurchaseOrderDate, '10 MINUTE')"}`)
	const query = "SELECT * FROM insight.taps ORDER BY 2"
	p.Upsert("orders", header, "1,a,,1,2026-03-01T10:09:59Z", "2,a,,1,2026-03-01T10:10:00Z")
	p.Run()
	p.Expect(query, "1,2026-03-01T10:00:00Z,2026-03-01T10:10:00Z", "1,2026-03-01T10:10:00Z,2026-03-01T10:20:00Z")
	p.Upsert("orders", header, "3,a,,1,2026-03-01T10:00:00Z")
	p.Delete("orders", "2")
	if report := p.Run().Step("taps"); report.Mode != pipeline.Incremental {
		t.Errorf("%+v", report)
	}
	p.Expect(query, "2,2026-03-01T10:00:00Z,2026-03-01T10:10:00Z")
}

func TestFaults(t *testing.T) {
	for insight, want := range map[string]string{
		`{sql: "SELECT COUNT(*) AS n FROM SalesOrder GROUP BY SoldToCustomerId"}`:             "select everything in GROUP BY",
		`{sql: "SELECT COUNT(*) AS n FROM EmailEngagement"}`:                                  "nothing is mapped to EmailEngagement",
		`{sql: "SELECT person FROM orders GROUP BY person", references: {persn: Individual}}`: `did you mean "person"`,
		`{sql: "SELECT person FROM orders GROUP BY person", references: {person: Account}}`:   "nothing is mapped to Account",
	} {
		pipelinetest.New(t, orders+"insights: {x: "+insight+"}").ExpectProblem(want)
	}
}

func TestJaffleShop(t *testing.T) {
	folder := publicdata.Need(t, "jaffle_shop")
	p := pipelinetest.New(t, fmt.Sprintf(`
streams:
  customers: {files: %[1]s/raw_customers.csv, key: id}
  orders: {files: %[1]s/raw_orders.csv, key: id}
  payments: {files: %[1]s/raw_payments.csv, key: id, fields: {id: text, order_id: text, amount: integer}}
models:
  Payment: {fields: {Id: text, OrderId: {type: text, references: SalesOrder}, Amount: currency}}
mappings:
  customers: {from: customers, to: Individual, fields: {Id: id, FirstName: first_name}}
  orders: {from: orders, to: SalesOrder, fields: {Id: id, SoldToCustomerId: user_id}}
  payments: {from: payments, to: Payment, fields: {Id: id, OrderId: order_id, Amount: amount}}
insights:
  value: {sql: "SELECT o.SoldToCustomerId AS customer, SUM(p.Amount) AS total FROM SalesOrder o JOIN Payment p ON p.OrderId = o.Id GROUP BY customer"}
segments:
  paid: {of: Individual, include: {related: Payment}}`, folder))
	p.Run()
	p.Expect("SELECT SUM(total), COUNT(*) FROM insight.value", "167200,62")
	p.Expect("SELECT COUNT(*) FROM segment.paid", "62")
}
