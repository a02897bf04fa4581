package erase

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

// Guard finds the erased people among what one stream reads.
type Guard struct {
	*List
	session engine.Session
	now     time.Time
	stream  *object
	stored  *lake.Table // nil before its first load
	probes  []probe
}

// probe is a place, with the name that its space had when the hashes were made.
type probe struct {
	*place
	hashedAs string
	// isSure is set when a value there makes a row theirs, even if its key is that of a stored row.
	isSure bool
}

// Guard is nil for a stream that can hold nothing of the list. formerly has, by the Name.ID that a stream once had, its present one.
func (m *Map) Guard(list *List, env Env, stream schema.Name, formerly map[string]string) *Guard {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	g := &Guard{List: list, session: env.Session, now: env.Now, stream: m.byID[stream.ID()], stored: env.View.Table(stream)}
	for _, hashedAs := range list.spaces {
		space := cmp.Or(formerly[hashedAs], hashedAs)
		m.expand(space)
		for _, p := range g.stream.places {
			if p.space == space && !p.readsRowNumber() && (g.stream.takes(p) || isAddress(space) && p.own && !g.stream.isAccounts) {
				g.probes = append(g.probes, probe{p, hashedAs, m.namesPeople(space) || space == g.stream.id})
			}
		}
	}
	if len(g.probes) == 0 {
		return nil
	}
	return g
}

var candidateFields = []schema.Field{{Name: "hash", Type: schema.Integer}, {Name: "sequence", Type: schema.Integer}, {Name: "is sure", Type: schema.Boolean}}

// listed yields the candidates that are on the list. hashes is given each row of a plan, and passes on what to look for.
func (g *Guard) listed(ctx context.Context, rows plan.Node, hashes func(values schema.Row, add func(hash int64, isSure bool))) (plan.Node, error) {
	loader, err := g.session.NewLoader(ctx, plan.ColumnsFor(candidateFields))
	if err != nil {
		return nil, err
	}
	candidate := make(schema.Row, len(candidateFields))
	err = g.session.Each(ctx, rows, func(values schema.Row) (err error) {
		hashes(values[1:], func(hash int64, isSure bool) {
			candidate[0], candidate[1], candidate[2] = hash, values[0], isSure
			err = cmp.Or(err, loader.Add(candidate))
		})
		return err
	})
	candidates, finishErr := loader.Finish()
	if err := cmp.Or(err, finishErr); err != nil {
		return nil, err
	}
	found, err := g.among(ctx, g.session, plan.Select(candidates, candidates.Cols[0]))
	if err != nil {
		return nil, err
	}
	held, err := g.session.Materialize(ctx, plan.JoinOn(plan.Semi, candidates, found, candidates.Cols[:1], found.Columns()[:1]))
	if err != nil {
		return nil, err
	}
	return held, g.session.Drop(ctx, candidates)
}

// Among yields the sequences of those rows that are about an erased person. They have the stream's fields, and then their
// sequence. A stored key is somebody else's, so only an erased person's own id keeps out a change of its row.
func (g *Guard) Among(ctx context.Context, rows plan.Node) (plan.Node, error) {
	columns := rows.Columns()
	sequence := columns[len(columns)-1]
	probed := &plan.Project{Input: rows, Cols: []*plan.Column{sequence}, Exprs: []plan.Expr{sequence}}
	starts := make([]int, len(g.probes))
	var exprs []plan.Expr
	for i, p := range g.probes {
		starts[i] = len(exprs)
		exprs = append(exprs, p.parts...)
	}
	for _, e := range (origin{parts: exprs}).substituted(g.stream.scan.Cols, plan.Exprs(columns)).parts {
		probed.Cols, probed.Exprs = append(probed.Cols, plan.NewColumn("part", schema.Text)), append(probed.Exprs, plan.Convert(plan.ExprAtTime(e, g.now), schema.Text))
	}
	hits, err := g.listed(ctx, probed, func(values schema.Row, add func(int64, bool)) {
		for i, p := range g.probes {
			switch parts := values[starts[i] : starts[i]+len(p.parts)]; {
			case parts[0] == nil:
			case isAddress(p.space):
				for _, form := range soughtForms(p.space, parts[0].(string)) {
					add(g.hash(p.space, form), false)
				}
			default:
				add(g.hash(p.hashedAs, schema.FormatKey(parts...)), p.isSure)
			}
		}
	})
	if err != nil || plan.IsEmpty(hits) {
		return plan.Empty([]*plan.Column{sequence}), err
	}
	return g.sparingStored(ctx, rows, hits)
}

func (g *Guard) sparingStored(ctx context.Context, rows, hits plan.Node) (plan.Node, error) {
	columns, key := rows.Columns(), plan.FindAll(rows, g.stream.Table.Key)
	sequence, hit, isSure := columns[len(columns)-1:], hits.Columns()[1:2], hits.Columns()[2]
	sameKey := g.stored != nil && slices.EqualFunc(g.stored.Schema.Key, key, func(name string, column *plan.Column) bool {
		field, _ := g.stored.Schema.Field(name)
		return name == column.Name && field.Type.SameStorage(column.T) && name != project.RowKey
	})
	if !sameKey {
		return plan.Distinct(hits, hit...), nil
	}
	doubtful, err := g.session.Materialize(ctx, plan.Select(plan.JoinOn(plan.Semi, rows, plan.Where(hits, plan.Not(isSure)), sequence, hit), slices.Concat(sequence, key)...))
	if err != nil {
		return nil, err
	}
	stored, _, err := g.stored.Lookup(ctx, g.session, lake.Read{Fields: g.stored.Schema.Key}, g.stored.Schema.Key, plan.Select(doubtful, key...))
	if err != nil {
		return nil, err
	}
	all := plan.UnionAll(plan.Select(plan.Where(hits, isSure), hit...), plan.Select(plan.JoinOn(plan.Anti, doubtful, stored, key, stored.Columns()), sequence...))
	return plan.Distinct(all, all.Columns()...), nil
}

// Mentioned yields the sequences of the records that have an erased id or address among their cells. The rows have a
// sequence and a record, as its source wrote it.
func (g *Guard) Mentioned(ctx context.Context, records plan.Node) (plan.Node, error) {
	endsCell := func(r rune) bool { return strings.ContainsRune(",;|\t\"'=:{}[]<>\r\n", r) }
	hits, err := g.listed(ctx, records, func(values schema.Row, add func(int64, bool)) {
		for _, cell := range strings.FieldsFunc(schema.Format(values[0]), endsCell) {
			cell = strings.TrimSpace(cell)
			for _, p := range g.probes {
				for _, text := range p.textsOf(cell) {
					add(g.hash(p.hashedAs, text), true)
				}
			}
		}
	})
	if err != nil {
		return nil, err
	}
	return plan.Distinct(hits, hits.Columns()[1]), nil
}

// textsOf gives what a cell would be hashed as, if it were the place's first part. It is empty if other parts vary too.
func (p probe) textsOf(cell string) []string {
	if isAddress(p.space) {
		return soughtForms(p.space, cell)
	}
	value := tuple{cell}
	for _, part := range p.parts[1:] {
		literal, fixed := part.(*plan.Literal)
		if !fixed {
			return nil
		}
		value = append(value, asText(literal.Value))
	}
	return []string{value.String()}
}
