package pipeline

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/tarndata/tarn/internal/compile/lineage"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/schema"
)

const (
	// linksKey holds every link that a step has ever had, since its past versions and kept rows still hold what those brought.
	linksKey = "step.links"
	// retiredID stands for the forgotten steps. It holds those of their links that still lead to a stored object.
	retiredID = "lineage:retired"
)

func rememberedLinks(state lake.StepState) (links []lineage.Link) {
	_ = json.Unmarshal([]byte(state.Values[linksKey]), &links) // none are stored yet
	return links
}

func encodeLinks(lists ...[]lineage.Link) string {
	encoded, _ := json.Marshal(lineage.Merge(lists...)) // plain data always encodes
	return string(encoded)
}

// withLinks adds the step's present links to those that it remembers, among the values that a commit sets.
// It works them out once for each definition.
func (n *node) withLinks(set map[string]string, state lake.StepState) map[string]string {
	stored := state.Values[linksKey]
	if last := n.linked.Load(); last != nil && *last == stored {
		return set
	}
	encoded := stored
	if links := slices.Concat(n.links(), lineage.Addresses(n.tables...)); len(links) > 0 || n.stream == nil {
		encoded = encodeLinks(rememberedLinks(state), links)
	}
	if n.linked.Store(&encoded); encoded == stored {
		return set
	}
	all := map[string]string{linksKey: encoded}
	maps.Copy(all, set)
	return all
}

// allRemembered gives the links of every step that has run. One that writes nothing now may have written an object's past.
func allRemembered(ctx context.Context, view *lake.View) (links []lineage.Link, err error) {
	ids, err := view.Steps(ctx)
	for i := 0; i < len(ids) && err == nil; i++ {
		var state lake.StepState
		state, err = view.Step(ctx, ids[i])
		links = append(links, rememberedLinks(state)...)
	}
	return links, err
}

// retireLinks comes before a step is forgotten and objects are dropped. It keeps what the other objects' masks rest on.
func (p *Pipeline) retireLinks(ctx context.Context, stepID string, dropped []schema.Name) error {
	return p.withView(ctx, func(view *lake.View) error {
		all, err := allRemembered(ctx, view)
		if err != nil {
			return err
		}
		own, err := view.Step(ctx, stepID)
		if err != nil {
			return err
		}
		retired, err := view.Step(ctx, retiredID)
		if err != nil {
			return err
		}
		var staying []*schema.Table
		for _, table := range view.Tables() {
			if !slices.Contains(dropped, table.Schema.Name) {
				staying = append(staying, table.Schema)
			}
		}
		kept := lineage.Leading(slices.Concat(rememberedLinks(retired), rememberedLinks(own)), all, staying)
		if len(kept) == 0 {
			return p.lake.ForgetStep(ctx, retiredID)
		}
		return p.lake.Commit(ctx, lake.Commit{Step: retiredID, Revision: retired.Revision, Set: map[string]string{linksKey: encodeLinks(kept)}})
	})
}
