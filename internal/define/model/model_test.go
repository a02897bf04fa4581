package model_test

import (
	"strings"
	"testing"

	"github.com/tarndata/tarn/internal/define/model"
	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/pipeline/pipelinetest"
	"github.com/tarndata/tarn/internal/project"
)

const sources = `
streams:
  crm: {files: crm/*.csv, key: id, qualifier: CRM, fields: {id: text, name: text}}
  web: {files: web/*.csv, key: id, qualifier: WEB, fields: {id: text, name: text}}
  shop: {files: shop/*.csv, key: id, qualifier: SHOP, fields: {id: integer, person: text, total: "number(18,2)", at: datetime}}
`

func TestStandardReferencesHaveTargets(t *testing.T) {
	m := model.Of(&project.Project{})
	references := 0
	for _, object := range model.Standard() {
		for _, field := range object.Fields {
			for _, target := range field.Targets {
				if references++; m.Object(target) == nil {
					t.Errorf("%s.%s refers to %s, which is not standard", object.Name, field.Name, target)
				}
			}
		}
		for _, name := range append([]string{object.EventTime}, object.Address...) {
			if name != "" && object.Field(name) == nil {
				t.Errorf("%s has no field %s", object.Name, name)
			}
		}
	}
	if references == 0 || m.Object("ssot__individual__dlm") == nil {
		t.Error("the standard model was not read")
	}
}

func TestReferenceQualifiers(t *testing.T) {
	const crm, web = "  crm: {from: crm, to: Individual, fields: {Id: id}}\n", "  web: {from: web, to: Individual, fields: {Id: id}}\n"
	const buyers = "  buyers: {from: shop, to: Individual, fields: {Id: person}}\n"
	for name, c := range map[string]struct{ people, orders, want string }{
		"the target's only one":              {crm, "}", "CRM"},
		"the source's, if the target has it": {crm + buyers, "}", "SHOP"},
		"as given":                           {crm + web, "}, qualifiers: {SoldToCustomerId: WEB}", "WEB"},
		"from a field":                       {crm + web, ", KQ_SoldToCustomerId: person}", "a"},
		"the source's, with no target":       {"", "}", "SHOP"},
	} {
		t.Run(name, func(t *testing.T) {
			p := pipelinetest.New(t, sources+"mappings:\n"+c.people+
				"  orders: {from: shop, to: SalesOrder, fields: {Id: id, SoldToCustomerId: person"+c.orders+"}\n")
			p.Upsert("shop", "id,person,total,at", "1,a,5,")
			p.Run("orders")
			p.Expect("SELECT Id, KQ_Id, KQ_SoldToCustomerId, KQ_BillToAccountId, DataSource, DataSourceObject, DataSourceObjectId FROM SalesOrder",
				"1,SHOP,"+c.want+",,files,shop,shop")
		})
	}
}

func TestCheckExplainsFaults(t *testing.T) {
	const people = "mappings:\n  a: {from: crm, to: Individual, fields: {Id: id}}\n  b: {from: web, to: Individual, fields: {Id: id}}\n"
	for definitions, want := range map[string]string{
		people + "  o: {from: shop, to: SalesOrder, fields: {Id: id, SoldToCustomerId: person}}":                                                       "add qualifiers: {SoldToCustomerId: CRM}",
		people + "  o: {from: shop, to: SalesOrder, fields: {Id: id, SoldToCustomerId: person}, qualifiers: {SoldToCustomerId: X}}":                    "no row of Individual has the qualifier X",
		"mappings: {o: {from: shop, to: SalesOrder, fields: {Id: id, GrandTotalAmount: person}}}":                                                      "lake.shop.person is text, but SalesOrder.GrandTotalAmount is currency",
		"mappings: {o: {from: shop, to: SalesOrder, fields: {Id: id, OrderNumber: at}}}":                                                               "is datetime, but SalesOrder.OrderNumber is text",
		"mappings: {o: {from: shop, to: SalesOrder, fields: {OrderNumber: id}}}":                                                                       "does not fill Id",
		"mappings: {o: {from: shop, to: SalesOrdr, fields: {Id: id}}}":                                                                                 `did you mean "SalesOrder"`,
		"mappings: {o: {from: shop, to: SalesOrder, fields: {Id: id, OrderNumbr: id}}}":                                                                `did you mean "OrderNumber"`,
		"mappings: {o: {from: shop, to: SalesOrder, fields: {Id: id, OrderNumber: persn}}}":                                                            `did you mean "person"`,
		"mappings: {o: {from: shop, to: SalesOrder, fields: {Id: id}, qualifiers: {OrderNumber: X}}}":                                                  "is not a reference",
		"mappings: {o: {from: Case, to: Case, fields: {Id: id}}}":                                                                                      "there is no object lake.Case",
		"models: {Visit: {fields: {At: datetime}}}":                                                                                                    "needs key:",
		"models: {Visit: {category: engagement, fields: {Id: text}}}":                                                                                  "needs event_time:",
		"models: {Individual: {key: Tier, fields: {Tier: text}}}":                                                                                      "key is always Id",
		"models: {Visit: {fields: {Id: text, KQ_Id: text}}}":                                                                                           "system fields",
		"models: {Visit: {fields: {Id: text, Who: {type: text, references: Indivdiual}}}}\nmappings: {v: {from: crm, to: Visit, fields: {Id: id}}}":    `did you mean "Individual"`,
		"models: {Visit: {fields: {Id: text, Who: {type: integer, references: Individual}}}}\nmappings: {v: {from: crm, to: Visit, fields: {Id: id}}}": "give them one type",
		"mappings:\n  a: {from: crm, to: Case, schedule: manual, fields: {Id: id}}\n  b: {from: web, to: Case, schedule: 0 6 * * *, fields: {Id: id}}": "give them one schedule",
	} {
		pipelinetest.New(t, sources+definitions).ExpectProblem(want)
	}
}

func TestCollisionNamesBothMappingsAndKeepsTheLastState(t *testing.T) {
	p := pipelinetest.New(t, strings.ReplaceAll(sources, "WEB", "CRM")+`
mappings:
  first: {from: crm, to: Individual, fields: {Id: id, FirstName: name}}
  second: {from: web, to: Individual, fields: {Id: id, FirstName: name}}`)
	p.Upsert("crm", "id,name", "1,Ana")
	p.Run()
	p.Upsert("web", "id,name", "1,Bo")
	failed := p.TryRun(pipeline.RunOptions{}).Step("Individual")
	if failed.Mode != pipeline.Failed || !strings.Contains(failed.Reason, "mappings first (tarn.yaml:8) and second (tarn.yaml:9)") {
		t.Fatalf("%+v", failed)
	}
	p.Expect("SELECT FirstName FROM Individual", "Ana")
}

func TestRunReportsUnmatchedReferences(t *testing.T) {
	p := pipelinetest.New(t, sources+`
mappings:
  orders: {from: shop, to: SalesOrder, fields: {Id: id, SoldToCustomerId: person, GrandTotalAmount: total}, qualifiers: {SoldToCustomerId: WEB}}
  crm: {from: crm, to: Individual, fields: {Id: id}}
  web: {from: web, to: Individual, fields: {Id: id}}`)
	expect := func(want string) {
		t.Helper()
		if got := strings.Join(p.Run().Step("SalesOrder").Warnings, "\n"); (got == "") != (want == "") || !strings.Contains(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
	p.Upsert("crm", "id,name", "c,Cy")
	p.Upsert("web", "id,name", "w,Wu")
	p.Upsert("shop", "id,person,total,at", "1,w,5,", "2,c,5,", "3,c,5,", "4,,5,")
	expect("matches no Individual in 2 of the rows written, such as c under the qualifier WEB; it would match under the qualifier CRM")
	p.Upsert("shop", "id,person,total,at", "2,c,6,", "5,w,5,")
	expect("")
	p.Upsert("shop", "id,person,total,at", "6,nobody,5,")
	expect("in 1 of the rows written, such as nobody")
}

func TestObjectsMayReferToEachOther(t *testing.T) {
	p := pipelinetest.New(t, sources+`
models:
  Individual: {fields: {LastOrder: {type: text, references: SalesOrder}, Orders: integer}}
transforms:
  buyers: {sql: "SELECT SoldToCustomerId AS id, MAX(Id) AS latest, COUNT(*) * 1 AS n FROM SalesOrder GROUP BY SoldToCustomerId"}
mappings:
  orders: {from: shop, to: SalesOrder, fields: {Id: id, SoldToCustomerId: person}}
  people: {from: buyers, to: Individual, fields: {Id: id, LastOrder: latest, Orders: n}}`)
	p.Upsert("shop", "id,person,total,at", "1,a,5,", "2,a,5,")
	if warnings := p.Run().Step("SalesOrder").Warnings; len(warnings) > 0 {
		t.Error(warnings)
	}
	p.Expect("SELECT Id, KQ_Id, LastOrder, KQ_LastOrder, Orders FROM Individual", "a,,2,SHOP,2")
}

func TestQualifiersThatVaryByRowAndListKeys(t *testing.T) {
	p := pipelinetest.New(t, sources+`
models:
  Line: {key: [Order, Place], fields: {Order: integer, Place: text}}
transforms:
  everyone:
    sql: SELECT KEY('c', id) AS k, id, 'CRM' AS origin FROM crm UNION ALL SELECT KEY('w', id), id, 'WEB' FROM web
    key: k
    qualifier: {field: origin}
mappings:
  people: {from: everyone, to: Individual, fields: {Id: id}}
  emails: {from: everyone, to: ContactPointEmail, fields: {Id: id, PartyId: id}}
  lines: {from: shop, to: Line, fields: {Order: id, Place: person}}`)
	p.Upsert("crm", "id,name", "1,Ana")
	p.Upsert("web", "id,name", "1,Bo")
	p.Upsert("shop", "id,person,total,at", "7,a,5,")
	p.Run()
	p.Verify()
	p.Expect("SELECT PartyId, KQ_PartyId FROM ContactPointEmail ORDER BY 2", "1,CRM", "1,WEB")
	p.Expect("SELECT _key, KQ__key FROM Line", "7_a_SHOP,SHOP")
}
