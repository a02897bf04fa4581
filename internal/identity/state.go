package identity

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/identity/learn"
	"github.com/tarndata/tarn/internal/identity/match"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/schema"
)

// recordKey tells records apart. A null qualifier differs from every text, the empty one too.
type recordKey struct {
	id, qualifier string
	qualified     bool
}

func keyOf(row schema.Row) recordKey {
	id, _ := row[0].(string)
	qualifier, qualified := row[1].(string)
	return recordKey{id, qualifier, qualified}
}

func (k recordKey) qualifierValue() schema.Value {
	if !k.qualified {
		return nil
	}
	return k.qualifier
}

func (k recordKey) compare(other recordKey) int {
	if order := cmp.Or(strings.Compare(k.id, other.id), strings.Compare(k.qualifier, other.qualifier)); order != 0 || k.qualified == other.qualified {
		return order
	} else if k.qualified {
		return 1
	}
	return -1
}

func (k recordKey) String() string {
	if !k.qualified {
		return k.id
	}
	return fmt.Sprintf("%s (%s)", k.id, k.qualifier)
}

func keyColumns() []*plan.Column {
	return []*plan.Column{plan.NewColumn("id", schema.Text), plan.NewColumn("qualifier", schema.Text)}
}

// record is a row of the records table.
type record struct {
	recordKey
	serial    int64 // its number; lower is older
	component int64 // the serial of one record of its component
	profile   int64 // the number of its unified id; lower is older
	unifiedID string
	values    match.Record
	held      string // describes the links to it that were held back
}

func (r *record) row() []schema.Value {
	return []schema.Value{r.id, r.qualifierValue(), r.serial, r.component, r.profile, r.unifiedID, string(r.values), r.held}
}

func recordOf(row schema.Row) record {
	return record{keyOf(row), row[2].(int64), row[3].(int64), row[4].(int64), row[5].(string), match.Record(row[6].(string)), row[7].(string)}
}

func (r *resolver) stateTable(name string, keyFields int, fields ...schema.Field) *schema.Table {
	table := &schema.Table{Name: schema.Name{Layer: schema.State, Object: r.id + "/" + name}, Fields: fields}
	table.Key = table.FieldNames()[:keyFields]
	return table
}

func text(name string) schema.Field    { return schema.Field{Name: name, Type: schema.Text} }
func integer(name string) schema.Field { return schema.Field{Name: name, Type: schema.Integer} }

// recordsTable has a row for each record. It is also looked up by serial and by component.
func (r *resolver) recordsTable() *schema.Table {
	return r.stateTable("records", 2, text("id"), text("qualifier"),
		integer("serial"), integer("component"), integer("profile"), text("unified_id"), text("values"), text("held"))
}

// keysTable has a row for each match.Key of each record. It is also looked up by hash.
func (r *resolver) keysTable() *schema.Table {
	return r.stateTable("keys", 2, integer("hash"), integer("serial"))
}

// crowdsTable counts the records of each crowded key, so that a change to one of them need not read the others.
func (r *resolver) crowdsTable() *schema.Table {
	return r.stateTable("crowds", 1, integer("hash"), integer("records"), integer("rule"), text("value"))
}

// crowd is a row of the crowds table. A block has no value.
type crowd struct {
	hash          uint64
	records, rule int
	value         string
}

func (c crowd) row() []schema.Value {
	return []schema.Value{int64(c.hash), int64(c.records), int64(c.rule), c.value}
}

func crowdOf(row schema.Row) crowd {
	return crowd{uint64(row[0].(int64)), int(row[1].(int64)), int(row[2].(int64)), row[3].(string)}
}

// What the step keeps beside its tables.
const (
	countersKey = "counters"
	modelsKey   = "models" // by the fingerprint of the rule that learned each
	builtKey    = "built"  // the fingerprint of the ruleset that last ran
)

// counters holds the last numbers given out.
type counters struct {
	Serial  int64 `json:"serial"`
	Profile int64 `json:"profile"`
}

// fewestToFreeze is how many records a model must have learned from to be kept. Until then it is learned anew on
// every change, which is cheap at that size, so that a small first load does not decide the weights for good.
const fewestToFreeze = 500

// modelID changes when what a learned rule compares does.
func (r *resolver) modelID(rule match.Rule) string {
	parts := []any{modelVersion, r.rules.Ignore}
	for _, criterion := range rule.Criteria {
		slot := r.rules.Slots[criterion.Slot]
		parts = append(parts, r.sources[slot.Object].table.Name.ID(), slot.Field, slot.Form)
	}
	for _, name := range rule.NamedPersonal {
		parts = append(parts, name)
	}
	return fingerprint(parts...)
}

// former names the state of the ruleset that wrote the link object: this one, unless it has been renamed.
func (r *run) former() *resolver {
	if link := r.env.View.Table(r.names.link()); link != nil && strings.HasPrefix(link.Writer, step.ID(step.Identity, "")) {
		return &resolver{id: link.Writer}
	}
	return r.resolver
}

// recall reads the counters and the models.
func (r *run) recall() {
	models, state := map[string]*learn.Model{}, r.env.State
	if former := r.former(); former.id != r.id {
		var err error
		state, err = r.env.View.Step(r.ctx, former.id)
		r.fail(err)
	}
	for key, into := range map[string]any{countersKey: &r.counters, modelsKey: &models} {
		if stored := state.Values[key]; stored != "" {
			if err := json.Unmarshal([]byte(stored), into); err != nil {
				r.fail(fmt.Errorf("read the %s of the ruleset %s: %w", key, r.name, err))
			}
		}
	}
	r.matcher.Models = make([]*learn.Model, len(r.rules.Rules))
	for i, rule := range r.rules.Rules {
		if rule.Learned {
			r.matcher.Models[i] = models[r.modelID(rule)]
		}
	}
}

// forgetModels drops the models that are to be learned again, and reports whether any rule is left without one.
func (r *run) forgetModels() (forgot bool) {
	for i, model := range r.matcher.Models {
		if r.rules.Rules[i].Learned && (model == nil || r.env.Forced || model.Records < fewestToFreeze) {
			r.matcher.Models[i], forgot = nil, true
		}
	}
	return forgot
}

func (r *run) remember(key string, value any) {
	encoded, err := json.Marshal(value)
	r.fail(err)
	r.outcome.Set[key] = string(encoded)
}

func (r *run) rememberModels() {
	models := map[string]*learn.Model{}
	for i, model := range r.matcher.Models {
		if model != nil {
			models[r.modelID(r.rules.Rules[i])] = model
		}
	}
	r.remember(modelsKey, models)
}
