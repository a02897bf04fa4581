package model

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/operator/hold"
	"github.com/tarndata/tarn/internal/render"
)

// premises has, by source and field, each reference whose mapping does not say whose ids it holds. It is a step.Premises.
type premises map[string]ownership

// ownership is whose ids a reference is taken to hold.
type ownership struct {
	Qualifier string   `json:"qualifier"`
	Owners    []string `json:"owners"` // the sources that feed the referenced object under it

	mapping, field string
	others         []string // the sources that feed it under another
}

func (p premises) note(f *feed, field Field, q qualifiers, feeders []feeder) {
	o := ownership{Qualifier: q.String(), mapping: f.Name, field: field.Name}
	for _, other := range feeders {
		if len(q.plus(other.qualifiers).fixed) < len(q.fixed)+len(other.fixed) || len(other.varying) > 0 || len(q.varying) > 0 {
			o.Owners = append(o.Owners, other.source.ID())
		} else {
			o.others = append(o.others, other.source.ID())
		}
	}
	slices.Sort(o.Owners)
	p[f.source.Table.Name.ID()+" "+field.Name] = o
}

func (p premises) String() string {
	if len(p) == 0 {
		return ""
	}
	text, _ := json.Marshal(map[string]ownership(p)) // plain data always encodes
	return string(text)
}

// Check holds an edit that gives ids to other sources, or takes them from a source that still feeds the object.
// A source that only has a new name, or a new qualifier that its references follow, is the same source.
func (p premises) Check(before string, rows int64, gate hold.Gate) error {
	var earlier map[string]ownership
	_ = json.Unmarshal([]byte(before), &earlier) // none before the first build
	for _, key := range slices.Sorted(maps.Keys(p)) {
		was, now := earlier[key], p[key]
		stays := func(source string) bool { return slices.Contains(now.Owners, source) }
		handedOver := was.Qualifier != now.Qualifier && len(was.Owners) > 0 && len(now.Owners) > 0 && !slices.ContainsFunc(was.Owners, stays)
		if !handedOver && !slices.ContainsFunc(was.Owners, func(source string) bool { return !stays(source) && slices.Contains(now.others, source) }) {
			continue
		}
		err := gate.Check(&hold.Hold{
			Code: hold.QualifierChanged, Rows: rows, Change: hold.Identify(key, was, now),
			Effect: fmt.Sprintf("%s of the mapping %s held ids of %s, and would now be taken for ids of %s, in up to %s", now.field, now.mapping,
				strings.Join(was.Owners, " and "), cmp.Or(strings.Join(now.Owners, " and "), "no source"), render.Counted(rows, "row")),
			Remedy: fmt.Sprintf("say whose they are with `qualifiers: {%s: NAME}` on the mapping; so far that was %s", now.field, was.Qualifier),
		})
		if err != nil {
			return err
		}
	}
	return nil
}
