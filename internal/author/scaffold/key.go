package scaffold

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/ingest/files"
	"github.com/tarndata/tarn/internal/ingest/files/heading"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

// KeyGuess comes with a key that the file's names do not settle.
type KeyGuess struct {
	Reason       string     `json:"reason"`
	Alternatives [][]string `json:"alternatives" doc:"Other keys that have no null and no repeat in this file, likeliest first"`
}

func (g *KeyGuess) note(key []string) string {
	note := fmt.Sprintf("the key %s is a guess: %s", asWritten(key), g.Reason)
	if len(g.Alternatives) > 0 {
		var others []string
		for _, other := range g.Alternatives {
			others = append(others, asWritten(other))
		}
		note += "; the alternatives are " + strings.Join(others, ", ")
	}
	if key[0] == project.RowKey {
		return note + "; to have later files update rows, set key: in tarn.yaml and remove write: replace"
	}
	return note + "; a later row with the same key replaces the earlier, so check key: in tarn.yaml"
}

func asWritten(key []string) string {
	if len(key) == 1 {
		return key[0]
	}
	return "[" + strings.Join(key, ", ") + "]"
}

// findKey takes a key only if its name says that it identifies the rows. That a column has no repeat in one file says
// little, and a wrong key loses rows, so in doubt the key is _row. names are the stream's and the file's, best first.
func findKey(ctx context.Context, path string, inferred *files.Inferred, names ...string) ([]string, *KeyGuess, error) {
	o := newOutline(inferred, names)
	ranked := o.ranked()
	single := o.single(ranked)
	lines, report := o.lineKeys(), o.reportKey()
	if single != nil && single.fit >= named && len(lines.numbered) == 0 && !o.mayHaveLines(single) {
		return []string{single.Name}, nil, nil
	}
	distinct, err := inferred.Distinct(ctx, path, slices.Concat(lines.numbered, report, lines.byProduct))
	if err != nil {
		return nil, nil, err
	}
	firstOf := func(keys [][]string) int {
		return slices.IndexFunc(distinct, func(key []string) bool {
			return slices.ContainsFunc(keys, func(other []string) bool { return slices.Equal(key, other) })
		})
	}
	key, reason := []string{project.RowKey}, o.whyNoKey(ranked)
	switch line, dimensions := firstOf(lines.numbered), firstOf(report); {
	case line >= 0 && (single == nil || single.fit != own && single.subject != heading.Line):
		key, reason = distinct[line], "the rows look like numbered lines"
	case dimensions >= 0 && (single == nil || single.fit < happening):
		key, reason = distinct[dimensions], "the file looks like a report, with a row of totals for each "+strings.Join(distinct[dimensions], " and ")
	case single != nil:
		key, reason = []string{single.Name}, "it has no repeat in this file, but a later file may have several rows for one "+single.Name
	}
	return key, &KeyGuess{Reason: reason, Alternatives: alternatives(key, distinct, ranked)}, nil
}

func alternatives(key []string, distinct [][]string, ranked []*candidate) [][]string {
	const most = 5
	keys := slices.Clone(distinct)
	for _, c := range ranked {
		if c.unique {
			keys = append(keys, []string{c.Name})
		}
	}
	others := [][]string{}
	for _, other := range keys {
		listed := slices.ContainsFunc(others, func(earlier []string) bool { return slices.Equal(earlier, other) })
		if len(others) < most && !listed && !slices.Equal(other, key) {
			others = append(others, other)
		}
	}
	if key[0] != project.RowKey {
		others = append(others, []string{project.RowKey})
	}
	return others
}

// ranked puts the likeliest keys first. Of two things that happen it prefers the finer, which cannot merge rows.
func (o *outline) ranked() []*candidate {
	ranked := slices.Clone(o.columns)
	grain := func(c *candidate) heading.Subject {
		if c.fit == happening {
			return c.subject
		}
		return heading.Unknown
	}
	slices.SortStableFunc(ranked, func(a, b *candidate) int {
		return cmp.Or(cmp.Compare(b.fit, a.fit), cmp.Compare(b.strength(), a.strength()), cmp.Compare(grain(b), grain(a)))
	})
	return ranked
}

// single is the one column to take as the key, or nil.
func (o *outline) single(ranked []*candidate) *candidate {
	unique := slices.DeleteFunc(slices.Clone(ranked), func(c *candidate) bool { return !c.unique || c.fit <= foreign })
	if len(unique) == 0 {
		return nil
	}
	best := unique[0]
	switch {
	case ranked[0].fit >= named && best.fit < named && best.subject <= max(o.subject, heading.Order) && best.subject != heading.Event:
		return nil // the rows' own id repeats, so they are parts or versions of something
	case best.fit == possible && len(unique) > 1 && best.isID && unique[1].isID && best.id.Firm == unique[1].id.Firm:
		return nil // one may well refer to something else
	}
	return best
}

func (o *outline) whyNoKey(ranked []*candidate) string {
	const place = ", so each row is known by its place in its file"
	if o.lineItems {
		return "the rows are line items with no id of their own" + place
	}
	if best := ranked[0]; best.fit >= happening && !best.unique {
		return best.Name + " repeats or is empty in some rows" + place
	}
	if at := slices.IndexFunc(ranked, func(c *candidate) bool { return c.unique && c.isID }); at >= 0 {
		return ranked[at].Name + " has no repeat here, but a later file may have several rows for one" + place
	}
	return "no column is named as the rows' id" + place
}

// mayHaveLines reports whether an order's id stands beside a product and a quantity.
func (o *outline) mayHaveLines(c *candidate) bool {
	return c.fit == named && c.subject.Happens() && c.subject < heading.Line && len(o.lineKeys().byProduct) > 0 &&
		slices.ContainsFunc(o.columns, func(other *candidate) bool { return other.words.HasAny(quantities) })
}

type lineKeys struct{ numbered, byProduct [][]string }

var (
	quantities = heading.SetOf(`quantity qty`)
	positions  = heading.SetOf(`line position pos seq sequence`)
)

// lineKeys pairs the id of an order, or the like, with what could tell its lines apart.
func (o *outline) lineKeys() (keys lineKeys) {
	at := slices.IndexFunc(o.columns, func(c *candidate) bool { return c.isID && c.subject == heading.Order })
	if o.lineItems { // a shop's export gives the order's name on every line, and its id only on the first
		if name := slices.IndexFunc(o.columns, func(c *candidate) bool { return c.words.String() == "name" }); name >= 0 {
			at = name
		}
	}
	if at < 0 || o.subject != heading.Unknown && !o.subject.Happens() {
		return keys
	}
	for _, c := range o.columns {
		pair := []string{o.columns[at].Name, c.Name}
		isPlace := len(c.words) <= 2 && positions[c.words.Last()] || c.subject == heading.Line && (c.words.IsNumber() || !c.unique)
		switch {
		case isPlace && c.Type == schema.Integer && !slices.Contains(c.words, "address"):
			keys.numbered = append(keys.numbered, pair)
		case c.subject == heading.Product, c.words.Subject() == heading.Product, c.words.String() == "lineitem name":
			keys.byProduct = append(keys.byProduct, pair)
		}
	}
	return keys
}

var (
	periods = heading.SetOf(`date day hour minute week month quarter year`)
	totals  = heading.SetOf(`count average avg rate users visitors sessions visits views pageviews clicks impressions conversions orders`)
)

// reportKey lists the first columns of a table in which all the others are totals.
func (o *outline) reportKey() [][]string {
	const mostDimensions = 5
	end, counted := len(o.columns), 0
	for ; end > 0; end-- {
		c := o.columns[end-1]
		if !c.Type.IsNumeric() || c.isID || periods[c.words.Last()] && !c.words.HasAny(totals) {
			break
		}
		if c.words.HasAny(totals) {
			counted++
		}
	}
	if end == 0 || end > mostDimensions || counted == 0 || counted == 1 && o.subject.Happens() {
		return nil
	}
	var key []string
	for _, c := range o.columns[:end] {
		if c.Type == schema.Datetime || c.fit == likely && !o.detailed { // a list of customers with their totals is no report
			return nil
		}
		key = append(key, c.Name)
	}
	return [][]string{key}
}
