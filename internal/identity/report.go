package identity

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/define/model"
	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/identity/learn"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/render"
	"github.com/tarndata/tarn/internal/schema"
)

const (
	listed = 10
	// outgrown is how many times as many records as a model learned from call for learning again.
	outgrown = 4
)

// report warns of what a run newly held back, and of models that the data has outgrown.
func (r *run) report(crowded crowds, held int64) {
	values := slices.DeleteFunc(slices.Collect(maps.Values(crowded)), func(c crowd) bool { return c.value == "" })
	if len(values) > 0 {
		largest := slices.MaxFunc(values, func(a, b crowd) int { return cmp.Or(a.records-b.records, b.rule-a.rule) })
		r.warnf("%s shared by more than %d records linked nobody (up to %s, in the rule %q); see `tarn identity %s`",
			render.Counted(int64(len(values)), "value"), r.rules.MaxPerValue, render.Counted(int64(largest.records), "record"),
			r.rules.Rules[largest.rule].Name, r.name)
	}
	if held > 0 {
		r.warnf("one_per_profile held back links to %s; see `tarn identity %s`", render.Counted(held, "record"), r.name)
	}
	rows := r.env.Input(r.sources[0].table.Name).Rows
	for i, learned := range r.matcher.Models {
		if learned != nil && rows > outgrown*int64(learned.Records) {
			r.warnf("the rule %q learned from %s, and there are now %d; `tarn run --full %s` learns again",
				r.rules.Rules[i].Name, render.Counted(int64(learned.Records), "record"), rows, r.name)
		}
	}
}

// Summarizer is the operator of a ruleset.
type Summarizer interface {
	Summarize(ctx context.Context, view *lake.View, session engine.Session) (*Summary, error)
}

// lastRun reads what the step last stored. It fails if the ruleset has changed since.
func (r *resolver) lastRun(ctx context.Context, view *lake.View, session engine.Session) (*run, error) {
	state, err := view.Step(ctx, r.id)
	if err != nil {
		return nil, err
	}
	if state.Values[builtKey] != r.Fingerprint() {
		return nil, fmt.Errorf("the ruleset %s has not run as it is now defined; `tarn run %[1]s` runs it", r.name)
	}
	name := r.sources[0].table.Name
	own, err := view.TableAt(ctx, name, state.Cursors[name.ID()])
	if errors.Is(err, lake.ErrExpired) {
		own = view.Table(name)
	} else if err != nil {
		return nil, err
	}
	run := r.newRun(ctx, &step.Env{View: view, Session: session, State: state, Inputs: map[string]*lake.Table{name.ID(): own}})
	return run, run.err
}

// Summary describes a ruleset's profiles. Its lists hold the ten largest or first.
type Summary struct {
	Name    string `json:"name"`
	Object  string `json:"object"`
	Records int64  `json:"records"`
	// Matched counts the records that share their profile.
	Matched  int64 `json:"matched_records"`
	Profiles int64 `json:"profiles"`
	// ConsolidationRate is 1 - profiles / records.
	ConsolidationRate float64       `json:"consolidation_rate"`
	Largest           []ProfileSize `json:"largest_profiles"`
	// CappedValues counts the values that too many records share to link any.
	CappedValues int64         `json:"capped_values"`
	Capped       []CappedValue `json:"capped"`
	// CrowdedBlocks counts the groups of similar records that were too large to compare.
	CrowdedBlocks int64 `json:"crowded_blocks"`
	// HeldRecords counts the records to which one_per_profile held back a link.
	HeldRecords int64         `json:"held_records"`
	Held        []HeldRecord  `json:"held"`
	Learned     []LearnedRule `json:"learned"`
}

// ProfileSize is how many records a profile has.
type ProfileSize struct {
	ID      string `json:"id"`
	Records int64  `json:"records"`
}

// CappedValue is a value that links nobody.
type CappedValue struct {
	Rule    string `json:"rule"`
	Value   string `json:"value"`
	Records int    `json:"records"`
}

// HeldRecord is a record that was kept out of a profile.
type HeldRecord struct {
	Record string `json:"record"`
	Reason string `json:"reason"`
}

// LearnedRule is what a probabilistic rule learned.
type LearnedRule struct {
	Rule    string `json:"rule"`
	Records int    `json:"learned_from"`
	// Frozen is false while there are too few records, and the rule learns again on every change.
	Frozen    bool           `json:"frozen"`
	Threshold float64        `json:"threshold"`
	Fields    []LearnedField `json:"fields"`
}

// LearnedField gives the evidence of each grade of agreement in a typical value, in bits.
type LearnedField struct {
	Field string             `json:"field"`
	Bits  map[string]float64 `json:"bits"`
}

// Summarize implements Summarizer.
func (r *resolver) Summarize(ctx context.Context, view *lake.View, session engine.Session) (*Summary, error) {
	run, err := r.lastRun(ctx, view, session)
	if err != nil {
		return nil, err
	}
	summary := run.summary()
	return summary, run.err
}

func (r *run) summary() *Summary {
	summary := &Summary{
		Name: r.name, Object: r.names.unified().String(),
		Largest: []ProfileSize{}, Capped: []CappedValue{}, Held: []HeldRecord{}, Learned: r.learnedRules(),
	}
	links := r.stored(r.outputs[1].table, false).scan()
	sizes, size := plan.CountRows(links, plan.Find(links, model.UnifiedRecordID))
	sizes = r.hold(sizes)
	shared := plan.Where(sizes, plan.Compare(">", size, plan.Int(1)))
	summary.Records, summary.Profiles = r.count(links), r.count(sizes)
	summary.Matched = summary.Records - summary.Profiles + r.count(shared)
	if summary.Records > 0 {
		summary.ConsolidationRate = float64(summary.Records-summary.Profiles) / float64(summary.Records)
	}
	r.each(plan.Take(shared, listed, plan.SortKey{Col: size, Descending: true}, plan.SortKey{Col: sizes.Columns()[0]}), func(row schema.Row) {
		summary.Largest = append(summary.Largest, ProfileSize{row[0].(string), row[1].(int64)})
	})

	crowded := r.stored(r.crowdsTable(), false).scan()
	value := plan.Find(crowded, "value")
	capped := plan.Where(crowded, plan.Compare("<>", value, plan.Text("")))
	summary.CappedValues = r.count(capped)
	summary.CrowdedBlocks = r.count(crowded) - summary.CappedValues
	r.each(plan.Take(capped, listed, plan.SortKey{Col: plan.Find(crowded, "records"), Descending: true}, plan.SortKey{Col: value}), func(row schema.Row) {
		c := crowdOf(row)
		summary.Capped = append(summary.Capped, CappedValue{r.rules.Rules[c.rule].Name, c.value, c.records})
	})

	records := r.stored(r.recordsTable(), false).scan()
	held := plan.Where(records, plan.Compare("<>", plan.Find(records, "held"), plan.Text("")))
	summary.HeldRecords = r.count(held)
	r.each(plan.Take(held, listed, plan.Ascending(records.Columns()[:2]...)...), func(row schema.Row) {
		record := recordOf(row)
		summary.Held = append(summary.Held, HeldRecord{record.String(), record.held})
	})
	return summary
}

func (r *run) learnedRules() []LearnedRule {
	rules := []LearnedRule{}
	for i, m := range r.matcher.Models {
		if m == nil {
			continue
		}
		rule := r.rules.Rules[i]
		shown := LearnedRule{Rule: rule.Name, Records: m.Records, Frozen: m.Records >= fewestToFreeze, Threshold: cmp.Or(rule.Threshold, m.Threshold)}
		for field, criterion := range rule.Criteria {
			bits := map[string]float64{}
			for grade, weight := range m.TypicalBits(field) {
				bits[learn.GradeNames[grade]] = weight
			}
			shown.Fields = append(shown.Fields, LearnedField{criterion.Name, bits})
		}
		rules = append(rules, shown)
	}
	return rules
}
