package segment_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tarndata/tarn/internal/pipeline/pipelinetest"
)

const shop = `
streams:
  crm: {files: crm/*.csv, key: id, qualifier: CRM, fields: {id: text, name: text, tier: text}}
  web: {files: web/*.csv, key: id, qualifier: WEB, fields: {id: text, name: text, tier: text}}
  orders: {files: orders/*.csv, key: id, qualifier: CRM, fields: {id: text, person: text, payer: text, total: integer, at: datetime}}
  lines: {files: lines/*.csv, key: id, fields: {id: text, order_id: text, product: text}}
  products: {files: products/*.csv, key: id, fields: {id: text, name: text}}
  accounts: {files: accounts/*.csv, key: id, fields: {id: text, parent: text}}
  gifts: {files: gifts/*.csv, key: id, qualifier: CRM, fields: {id: text, giver: text, taker: text}}
models:
  Individual: {fields: {Tier: text}}
  Gift: {fields: {Id: text, Giver: {type: text, references: Individual}, Taker: {type: text, references: Individual}}}
mappings:
  crm: {from: crm, to: Individual, fields: {Id: id, FirstName: name, Tier: tier}}
  web: {from: web, to: Individual, fields: {Id: id, FirstName: name, Tier: tier}}
  orders: {from: orders, to: SalesOrder, fields: {Id: id, SoldToCustomerId: person, BillToAccountId: payer, GrandTotalAmount: total, PurchaseOrderDate: at}}
  lines: {from: lines, to: SalesOrderProduct, fields: {Id: id, SalesOrderId: order_id, ProductId: product}}
  products: {from: products, to: GoodsProduct, fields: {Id: id, Name: name}}
  accounts: {from: accounts, to: Account, fields: {Id: id, ParentAccountId: parent}}
  gifts: {from: gifts, to: Gift, fields: {Id: id, Giver: giver, Taker: taker}}
insights:
  ltv: {sql: "SELECT SoldToCustomerId AS customer, KQ_SoldToCustomerId AS KQ_customer, SUM(GrandTotalAmount) AS total FROM SalesOrder GROUP BY 1, 2"}
  loose: {sql: "SELECT SoldToCustomerId AS customer, COUNT(*) AS n FROM SalesOrder GROUP BY 1"}
segments:
  gold: {of: Individual, include: {where: Tier = 'gold'}}
  buyers: {of: Individual, include: {related: SalesOrder}}
  firms: {of: Account}
`

func TestCriteria(t *testing.T) {
	cases := [][2]string{
		{`include: {not: {where: Tier = 'gold'}}`, "b_CRM c_CRM"},
		{`include: {not: {any: [{where: Tier = 'gold'}, {not: {related: SalesOrder}}]}}`, "b_CRM"},
		{`exclude: {all: [{segment: gold}, {segment: buyers}]}`, "a_WEB b_CRM c_CRM"},
		{`include: {related: SalesOrder, having: COUNT(*) = 0}`, "a_WEB c_CRM"},
		{`include: {related: SalesOrder, where: GrandTotalAmount > 50, having: "COALESCE(SUM(GrandTotalAmount), 0) < 1"}`, "a_CRM a_WEB c_CRM"},
		{`include: {related: SalesOrder, having: SUM(GrandTotalAmount) < 50}`, "a_CRM"},
		{`include: {related: SalesOrder, having: SUM(GrandTotalAmount) > (SELECT AVG(total) FROM ltv) OR COUNT(Id) = 0}`, "a_WEB b_CRM c_CRM"},
		{`include: {related: GoodsProduct, where: Name = 'tea'}`, "a_CRM b_CRM"},
		{`include: {related: GoodsProduct, having: COUNT(*) = 1}`, "a_CRM"}, // tea, in three lines of two orders
		{`include: {related: Gift, via: Taker}`, "c_CRM"},
		{`include: {related: Individual, via: [Gift.Giver, Taker], where: FirstName = 'Cy'}`, "error: 2 paths"},
		{`include: {where: "Individual.FirstName IN (SELECT 'Bo')"}`, "b_CRM"},
		{`sql: "SELECT SoldToCustomerId, KQ_SoldToCustomerId FROM SalesOrder"`, "a_CRM b_CRM"},
		{`sql: "SELECT KQ_Id__c, ssot__Id__c FROM ssot__Individual__dlm WHERE Tier = 'gold'", exclude: {segment: buyers}`, "a_WEB"},
		{`rank: {by: ltv.total, limit: 1}`, "b_CRM"},
		{`rank: {by: ltv.total, order: asc, limit: 3}`, "a_CRM a_WEB b_CRM"},
		{`rank: {by: FirstName, per: Tier, limit: 1}, exclude: {where: Tier IS NULL}`, "a_WEB b_CRM"},
		{`of: Account, include: {related: Account}`, "top_\\N"},
		{`of: Account, include: {related: Individual, having: COUNT(*) = 2}`, "top_\\N"},
		{`of: SalesOrder, include: {related: Individual, where: Tier = 'gold'}`, "1_CRM 2_CRM"},
		{`include: {related: lake.orders}`, "error: name what it is mapped to: SalesOrder"},
		{`sql: SELECT id FROM crm`, "error: lake.crm is not in the data model"},
		{`include: {related: Case}`, "error: nothing is mapped to Case"},
		{`include: {where: LastName = 'x'}`, "error: Individual.LastName is not mapped"},
		{`include: {related: Gift}`, "error: pick one with via: [Gift.Giver] or [Gift.Taker]"},
		{`include: {related: Gift, via: Nobody}`, "error: goes through Nobody"},
		{`include: {related: ltv}`, "error: write insight: ltv"},
		{`include: {insight: loose}`, "error: select the qualifier there too, as KQ_customer"},
		{`include: {segment: firms}`, "error: is of Account"},
		{`include: {where: FirstName}`, "error: text"},
		{`include: {where: ROW_NUMBER() OVER () < 3}`, "error: window function"},
		{`include: {related: SalesOrder, having: GrandTotalAmount > 1}`, "error: inside an aggregate"},
		{`sql: SELECT Id FROM Individual`, "error: select KQ_Id as well"},
	}
	definitions, members := shop+"  tiers: {of: Individual, waterfall: [buyers, gold]}\n", map[string]string{}
	for i, c := range cases {
		if !strings.HasPrefix(c[0], "of:") {
			c[0] = "of: Individual, " + c[0]
		}
		line := fmt.Sprintf("  s%d: {%s}\n", i, c[0])
		if want, faulty := strings.CutPrefix(c[1], "error: "); faulty {
			pipelinetest.New(t, shop+line).ExpectProblem(want)
		} else {
			definitions, members[fmt.Sprintf("SELECT _key FROM segment.s%d ORDER BY 1", i)] = definitions+line, c[1]
		}
	}
	p := pipelinetest.NewVarying(t, definitions)
	p.Upsert("crm", "id,name,tier", "a,Ana,gold", "b,Bo,plain", "c,Cy,")
	p.Upsert("web", "id,name,tier", "a,Wu,gold")
	p.Upsert("accounts", "id,parent", "top,", "sub,top")
	p.Upsert("products", "id,name", "p,tea", "q,milk")
	p.Run() // the rest arrives as changes
	p.Upsert("orders", "id,person,payer,total,at", "1,a,top,10,", "2,a,top,20,", "3,b,top,90,", "4,,sub,5,", "5,nobody,,5,")
	p.Upsert("lines", "id,order_id,product", "l1,1,p", "l2,1,p", "l3,2,p", "l4,3,p", "l5,3,q")
	p.Upsert("gifts", "id,giver,taker", "g,a,c")
	p.Run()
	p.Verify()
	for query, want := range members {
		p.Expect(query, strings.Fields(want)...)
	}
	p.Expect("SELECT _key, Segment FROM segment.tiers ORDER BY 1", "a_CRM,buyers", "a_WEB,gold", "b_CRM,buyers")
}
