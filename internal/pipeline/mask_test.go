package pipeline_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/pipeline/pipelinetest"
	"github.com/tarndata/tarn/internal/read/access"
	"github.com/tarndata/tarn/internal/schema"
)

// Each case lists the masked fields of lake objects, besides those of people that the role names.
func TestWhatAMaskReaches(t *testing.T) {
	const (
		streams = `roles: {analyst: {mask: [email, phone, people.born]}}
streams:
  people: {files: p/*.csv, key: id, fields: {id: text, contact: email, digits: phone, code: text, login: text, born: date, joined: date}}
  other: {files: o/*.csv, key: id, fields: {id: text, v: text, day: date}}
`
		clean = "  clean: {key: id, sql: \"SELECT id, REPLACE(digits, ' ', '') AS n, code || digits AS whole FROM people\"}\n"
	)
	query := func(sql string) string { return fmt.Sprintf("transforms:\n  t: {key: id, sql: %q}\n", sql) }
	join := func(on string) string { return query("SELECT o.id FROM other o JOIN people p ON " + on) }
	for name, c := range map[string]struct{ definitions, masked string }{
		"a join with a tidied copy":   {query("SELECT o.id FROM other o JOIN clean ON n = v") + clean, "clean.n clean.whole other.v"},
		"a join with a prefixed copy": {query("SELECT o.id FROM other o JOIN clean ON whole = v") + clean, "clean.n clean.whole other.v people.code"},
		"a prefix on the masked side": {join("'+1' || digits = v"), "other.v"},
		"a prefix on the other side":  {join("digits = '+1' || v"), "other.v"},
		"a list":                      {join("v IN (contact, digits)"), "other.v"},
		"ILIKE":                       {join("v ILIKE contact"), "other.v"},
		"a filter after a join":       {query("SELECT o.id FROM other o LEFT JOIN people p USING (id) WHERE contact = v OR contact IS NULL"), "other.v"},
		"a filter on one object":      {query("SELECT id FROM people WHERE login = contact"), "people.login"},
		"EXCEPT":                      {query("SELECT v AS id FROM other EXCEPT SELECT contact FROM people"), "other.v t.id"},
		"a reference to a made id": {query("SELECT 'crm-' || contact AS id FROM people") + `models:
  Member: {fields: {Id: text}}
  Sale: {fields: {Id: text, MemberId: {type: text, references: Member}}}
mappings:
  members: {from: t, to: Member, fields: {Id: id}}
  sales: {from: other, to: Sale, fields: {Id: id, MemberId: v}}
`, "other.v t.id"},
		"an id in a made address":  {join("contact = o.id || '@example.org'"), ""},
		"a pattern for a domain":   {join("contact LIKE '%@' || v"), ""},
		"a birthday's month":       {join("MONTH(born) = MONTH(day)"), ""},
		"the order of a list":      {query("SELECT id, STRING_AGG(contact, ',' ORDER BY joined) AS emails FROM people GROUP BY id"), "t.emails"},
		"an id beside the address": {query("SELECT id, SPLIT_PART(v, '|', 1) AS email, SPLIT_PART(v, '|', 2) AS who FROM other") + "  u: {key: id, sql: 'SELECT t.id FROM t JOIN people p ON p.id = who'}\n", "other.v t.email t.who"},
		"members of JSON": {query("SELECT id, JSON_VALUE(v, '$.user.email') AS a, JSON_QUERY(v, '$.user') AS u, JSON_VALUE(v, '$.user.name') AS name, " +
			"JSON_VALUE(v, '$.plan') AS plan, JSON_VALUE(v, '$.*') AS every, JSON_VALUE(v, id) AS picked FROM other"), "other.v t.a t.every t.picked t.u"},
		"members of copied JSON": {query("SELECT id, v AS j, JSON_VALUE(v, '$.to') AS email FROM other") +
			"  u: {key: id, sql: \"SELECT id, JSON_VALUE(j, '$.to') AS a, JSON_VALUE(j, '$.to[0].x') AS b, JSON_VALUE(j, '$.plan') AS plan FROM t\"}\n", "other.v t.email t.j u.a u.b"},
		"JSON under two spellings": {query("SELECT Id AS id, JSON_VALUE(EmailAddress, '$.x') AS a FROM ContactPointEmail") +
			"  u: {key: id, sql: \"SELECT id, JSON_VALUE(contact, '$.x') AS a FROM people\"}\n" +
			"mappings:\n  m: {from: people, to: ContactPointEmail, fields: {Id: id, EmailAddress: contact__c}}\n", "t.a u.a"},
		"a member of built JSON": {query("SELECT id, JSON_OBJECT('a', contact) AS j FROM people") + "  u: {key: id, sql: \"SELECT id, JSON_VALUE(j, '$.a') AS a FROM t\"}\n", "t.j u.a"},
		"a stream's members of JSON": {`  s:
    files: s/*.jsonl
    key: id
    fields:
      id: text
      body: text
      a: {type: email, from: body.to}
      plan: {type: text, from: body.plan}
      b: {type: email, formula: "JSON_VALUE(sourceField['more'], '$.to')"}
      tier: {type: text, formula: "JSON_VALUE(sourceField['more'], '$.tier')"}
      more: text
`, "s.a s.b s.body s.more"},
		"names": {"  s: {files: s/*.csv, key: id, fields: {id: text, a: {type: text, from: Email Address (work)}, email_lower: text, phone_e164: text, " +
			"PhoneNumbers: text, has_email: text, IsMobile: text, email_status: text}}\n", "s.PhoneNumbers s.a s.email_lower s.phone_e164"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			pipelinetest.New(t, streams+c.definitions).With(func(p *pipeline.Pipeline) error {
				steps, err := p.LineageFor(access.WithRole(t.Context(), "analyst"))
				var masked []string
				for _, s := range steps {
					for _, table := range s.Writes {
						for _, field := range table.Fields {
							if field.Masked && !field.System && table.Name.Layer == schema.Lake {
								masked = append(masked, table.Name.Object+"."+field.Name)
							}
						}
					}
				}
				if len(steps) != strings.Count(streams+c.definitions, "key: id")+strings.Count(c.definitions, "to: ") {
					t.Errorf("only %d steps compile", len(steps))
				}
				want := append(strings.Fields(c.masked), "people.born", "people.contact", "people.digits")
				if slices.Sort(masked); !slices.Equal(masked, slices.Sorted(slices.Values(want))) {
					t.Errorf("masked are %s, and should be %s", masked, want)
				}
				return err
			})
		})
	}
}

// At first t.v and w.v hold an address. Each case then goes through definitions and commands, and reads an object's past.
func TestAMaskCoversThePast(t *testing.T) {
	const (
		role   = "\nroles: {analyst: {mask: [email]}}\n"
		people = "streams:\n  people: {files: in/*.csv, key: id, fields: {id: text, first: text, contact: email}}\n"
	)
	with := func(streams, name, settings, source string) string {
		return fmt.Sprintf("%stransforms:\n  %s: {key: id, %ssql: 'SELECT id, first AS v FROM %s'}\n", streams, name, settings, source)
	}
	edited, persons := with(people, "t", "", "people"), strings.Replace(people, "people: {", "persons: {renamed_from: people, ", 1)
	for name, c := range map[string]struct {
		object string
		steps  []string
	}{
		"a renamed transform":      {"u", []string{edited, with(people, "u", "renamed_from: t, ", "people"), with(people, "u", "", "people")}},
		"a renamed stream":         {"t", []string{edited, with(persons, "t", "", "persons")}},
		"a removed field":          {"t", []string{strings.Replace(edited, ", contact: email", "", 1)}},
		"a retyped field":          {"t", []string{strings.Replace(edited, "contact: email", "contact: text", 1)}},
		"another writer":           {"t", []string{with(people, "u", "target: t, ", "people"), "maintain"}},
		"a stream as the writer":   {"t", []string{people + "  t: {files: in/*.csv, key: id, fields: {id: text, v: {type: text, from: first}}}"}},
		"a definition that's back": {"t", []string{people, "maintain", edited}},
		"a dropped object":         {"t", []string{people, "drop w", "drop t", edited}},
		"a dropped step between":   {"w", []string{with(people, "w", "", "people"), "drop t"}},
		"a dropped source":         {"t", []string{with(strings.Replace(people, "people", "others", 1), "t", "", "others"), "drop people"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := pipelinetest.New(t, people+"transforms:\n  t: {key: id, sql: 'SELECT id, LOWER(contact) AS v FROM people'}\n  w: {key: id, sql: 'SELECT id, v FROM t'}"+role)
			p.Upsert("in", "id,first,contact", "1,Ada,zq7@example.org")
			p.Run()
			then := time.Now()
			for _, step := range c.steps {
				if object, drops := strings.CutPrefix(step, "drop "); drops {
					p.With(func(opened *pipeline.Pipeline) error { _, err := opened.Drop(t.Context(), object); return err })
				} else if step == "maintain" {
					p.With(func(opened *pipeline.Pipeline) error { _, err := opened.Maintain(t.Context(), false); return err })
				} else if p.Write("tarn.yaml", step+role); p.TryRun(pipeline.RunOptions{}).Step("people").Held {
					p.TryRun(pipeline.RunOptions{Names: []string{"people"}, Accept: true})
					p.Run()
				}
			}
			if whole, seen := valuesFor(t, p, "", c.object, then), valuesFor(t, p, "analyst", c.object, then); whole != "[zq7@example.org]" || seen != "[<nil>]" {
				t.Errorf("the past has %s, and the role reads %s", whole, seen)
			}
			if name == "a dropped object" && valuesFor(t, p, "analyst", "t", time.Time{}) != "[Ada]" {
				t.Error("the mask outlasted all that held addresses")
			}
		})
	}
}

func valuesFor(t *testing.T, p *pipelinetest.Project, role, object string, at time.Time) (values string) {
	p.With(func(opened *pipeline.Pipeline) error {
		ctx := access.WithRole(t.Context(), role)
		return opened.Query(ctx, "SELECT v FROM "+object, at, func(rows *pipeline.Rows) error {
			return rows.Each(ctx, func(row schema.Row) error { values += fmt.Sprint(row); return nil })
		})
	})
	return values
}

func TestPagesOfAMaskedKeyDoNotOverlap(t *testing.T) {
	p := pipelinetest.New(t, "streams:\n  s: {files: in/*.csv, key: email, fields: {email: email, v: integer}}\nroles: {analyst: {mask: [email]}}")
	const rows, page = 600, 100
	var lines []string
	for i := range rows {
		lines = append(lines, fmt.Sprintf("a%d@example.org,%d", i, i*7%rows))
	}
	p.Upsert("in", "email,v", lines...)
	p.Run()
	p.With(func(opened *pipeline.Pipeline) error {
		ctx, cursor := access.WithRole(t.Context(), "analyst"), pipeline.Cursor{}
		fed, paged := map[schema.Value]bool{}, map[schema.Value]bool{}
		for offset := int64(0); offset < rows; offset += page {
			followed, err := opened.Follow(ctx, "s", cursor, page, func(row schema.Row) bool { fed[row[3]] = true; return true })
			cursor, err = followed.Next, errors.Join(err, opened.Read(ctx, func(view *lake.View, session engine.Session) error {
				selected, err := opened.Select(ctx, view, session, pipeline.Selection{Table: view.Table(schema.ParseName("lake.s")), Offset: offset, Limit: page})
				if err != nil {
					return err
				}
				return selected.Each(ctx, func(row schema.Row) error { paged[row[1]] = true; return nil })
			}))
			if err != nil {
				return err
			}
		}
		if len(fed) != rows || len(paged) != rows {
			t.Errorf("of %d rows, the feed's pages have %d and the object's %d", rows, len(fed), len(paged))
		}
		return nil
	})
}
