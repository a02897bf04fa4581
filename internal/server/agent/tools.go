package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tarndata/tarn/internal/define/model"
	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/schema"
	"github.com/tarndata/tarn/internal/server/query"
)

const (
	defaultRows = 100
	mostRows    = 1000
	// pageBytes leaves room for a result's other parts.
	pageBytes = mostBytes * 3 / 4
)

// page is the first items of a list.
type page struct {
	Fields []schema.Field    `json:"fields,omitempty"`
	Rows   []json.RawMessage `json:"rows"`
	// More says that the limit has left some out.
	More     bool     `json:"more"`
	Warnings []string `json:"warnings,omitempty"`
	size     int
}

func (p *page) add(item json.RawMessage, limit int) {
	if p.size += len(item); p.size > pageBytes || len(p.Rows) == limit {
		p.More = true
	} else {
		p.Rows = append(p.Rows, item)
	}
}

type named struct {
	Containing string `json:"containing,omitempty" jsonschema:"only the objects whose names contain this, such as segment. or order"`
}

// pageOf lists what the filter allows.
func pageOf[T any](filter named, items []T, entry func(T) (name string, shown any)) page {
	result := page{Rows: []json.RawMessage{}}
	for _, item := range items {
		if name, shown := entry(item); strings.Contains(strings.ToLower(name), strings.ToLower(filter.Containing)) {
			encoded, _ := json.Marshal(shown) // plain data always encodes
			result.add(encoded, mostRows)
		}
	}
	return result
}

func list(ctx context.Context, p *pipeline.Pipeline, in named) (any, error) {
	objects, err := p.Stored(ctx)
	return pageOf(in, objects, func(o pipeline.StoredObject) (string, any) {
		return o.Name.String(), map[string]any{"object": o.Name.String(), "rows": o.Rows}
	}), err
}

func status(ctx context.Context, p *pipeline.Pipeline, in named) (any, error) {
	objects, err := p.StatusFor(ctx, p.Status)
	return pageOf(in, objects, func(s pipeline.ObjectStatus) (string, any) { return cmp.Or(s.Object, s.Name), s }), err
}

func describe(ctx context.Context, p *pipeline.Pipeline, in struct {
	Object string `json:"object" jsonschema:"such as lake.orders or model.Individual"`
}) (any, error) {
	return p.Describe(ctx, in.Object)
}

func runQuery(ctx context.Context, p *pipeline.Pipeline, in struct {
	SQL   string `json:"sql" jsonschema:"one SELECT; name objects as list gives them"`
	Limit uint   `json:"limit,omitempty" jsonschema:"the most rows to give: 100 by default, 1000 at most"`
}) (any, error) {
	result, limit := page{Rows: []json.RawMessage{}}, int(min(cmp.Or(in.Limit, defaultRows), mostRows))
	err := p.Query(ctx, in.SQL, time.Time{}, func(rows *pipeline.Rows) error {
		result.Fields, result.Warnings = rows.Fields, rows.Warnings
		return rows.First(ctx, int64(limit)+1, func(row schema.Row) error {
			result.add(query.AppendArray(nil, row), limit)
			return nil
		})
	})
	return result, err
}

func explain(ctx context.Context, p *pipeline.Pipeline, in struct {
	Object string `json:"object" jsonschema:"such as lake.orders or segment.lapsed"`
	Key    string `json:"key" jsonschema:"the row's id, or the values of its key joined by _"`
}) (any, error) {
	rows, err := p.Why(ctx, in.Object, in.Key)
	return map[string]any{"rows": rows}, err
}

func profile(ctx context.Context, p *pipeline.Pipeline, in struct {
	ID      string `json:"id" jsonschema:"a unified id, or the id of a source record"`
	Ruleset string `json:"ruleset,omitempty" jsonschema:"needed only if there are several"`
}) (any, error) {
	steps, err := p.LineageFor(ctx)
	if err != nil {
		return nil, err
	}
	var names []string
	rulesets := slices.DeleteFunc(steps, func(s pipeline.Defined) bool {
		if s.Kind != step.Identity || len(s.Writes) < 2 {
			return true
		}
		names = append(names, s.Name)
		return in.Ruleset != "" && !strings.EqualFold(in.Ruleset, s.Name)
	})
	if len(names) == 0 {
		return nil, errors.New("there is no identity ruleset that can be read; query model.Individual instead")
	} else if len(rulesets) != 1 {
		return nil, fmt.Errorf("name one of the rulesets: %s", strings.Join(names, ", "))
	}
	ids, err := profilesOf(ctx, p, rulesets[0].Writes[1].Name, in.ID)
	if len(ids) == 0 {
		ids = []string{in.ID}
	}
	profiles := make([]any, len(ids))
	for i := 0; i < len(ids) && err == nil; i++ {
		profiles[i], err = p.Profile(ctx, rulesets[0].Name, ids[i])
	}
	return map[string]any{"profiles": profiles}, err
}

// profilesOf gives the unified ids of the records with an id: several, if sources share it.
func profilesOf(ctx context.Context, p *pipeline.Pipeline, links schema.Name, record string) (ids []string, err error) {
	const most = 10
	s := pipeline.Selection{Fields: []string{model.UnifiedRecordID}, Filters: []pipeline.Filter{{Field: model.SourceRecordID, Operator: "=", Value: record}}, Limit: most}
	err = p.Read(ctx, func(view *lake.View, session engine.Session) (err error) {
		if s.Table, err = p.Find(view, links); err != nil {
			return err
		}
		rows, err := p.Select(ctx, view, session, s)
		if err != nil {
			return err
		}
		return rows.Each(ctx, func(row schema.Row) error {
			ids = append(ids, schema.Format(row[0]))
			return nil
		})
	})
	slices.Sort(ids)
	return slices.Compact(ids), err
}
