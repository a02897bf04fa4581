package activate

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/render"
	"github.com/tarndata/tarn/internal/schema"
)

// What a receiver refuses is set aside among the delivery's values, one record for each key, in the commit that moves
// past it. A record is sent again with its row's present values, so it can overtake nothing.

const (
	asidePrefix = "aside."
	// answerKey has what the receiver said when it last took nothing.
	answerKey = "webhook.answer"
	// mostAside bounds a delivery's state, which every turn reads.
	mostAside = 10_000
)

// record is a change that was set aside. Values are text, and a null is left out.
type record struct {
	Kind   string
	Time   time.Time
	Reason string
	Quote  string `json:",omitempty"`
	Key    map[string]string
	// Values has the rest of a removed row, which the object no longer does.
	Values map[string]string `json:",omitempty"`
	// Unknown is set when the receiver has never accepted the key.
	Unknown bool `json:",omitzero"`
}

func (r record) String() string {
	encoded, _ := json.Marshal(r) // plain data always encodes
	return string(encoded)
}

// row gives the record's own values of some fields, in their present types.
func (r record) row(table *schema.Table, fields []string) schema.Row {
	row := make(schema.Row, len(fields))
	for i, name := range fields {
		text, kept := r.Key[name]
		if !kept {
			text, kept = r.Values[name]
		}
		field, _ := table.Field(name)
		if value, fits := plan.ConvertValue(text, field.Type); kept && fits {
			row[i] = value
		}
	}
	return row
}

// aside is a delivery's records, by the name of their value.
type aside struct {
	records map[string]string
	// changes has what is not saved yet.
	changes map[string]string
}

func asideIn(values map[string]string) aside {
	a := aside{map[string]string{}, map[string]string{}}
	for name, value := range values {
		if strings.HasPrefix(name, asidePrefix) {
			a.records[name] = value
		}
	}
	return a
}

func asideName(key schema.Row) string {
	return fmt.Sprintf("%s%.12x", asidePrefix, sha256.Sum256([]byte(schema.FormatKey(key...))))
}

func (a aside) count() int { return len(a.records) }

func (a aside) named(name string) (r record, found bool) {
	return r, json.Unmarshal([]byte(a.records[name]), &r) == nil
}

func (a aside) find(key schema.Row) (r record, found bool) {
	if a.count() == 0 {
		return r, false
	}
	return a.named(asideName(key))
}

func (a aside) set(name string, r record) { a.records[name], a.changes[name] = r.String(), r.String() }

func (a aside) remove(name string) {
	if _, found := a.records[name]; found {
		delete(a.records, name)
		a.changes[name] = ""
	}
}

func (a aside) clear(key schema.Row) {
	if a.count() > 0 {
		a.remove(asideName(key))
	}
}

func (a aside) clearAll() {
	for name := range a.records {
		a.remove(name)
	}
}

// saving adds the unsaved changes to the values of a Save.
func (a aside) saving(values map[string]string) map[string]string {
	maps.Copy(values, a.changes)
	clear(a.changes)
	return values
}

func (o *outbox) newRecord(kind string, fields []string, row schema.Row, refused *refusal) record {
	r := record{Kind: kind, Time: o.Now, Reason: refused.reason, Quote: refused.quote, Key: map[string]string{}, Values: map[string]string{}}
	for i, value := range row {
		if value != nil && i < len(o.Table.Schema.Key) {
			r.Key[fields[i]] = schema.Format(value)
		} else if value != nil && kind == deleted {
			r.Values[fields[i]] = schema.Format(value)
		}
	}
	return r
}

func (o *outbox) putAside(stepName string, key schema.Row, r record) error {
	if _, replaces := o.aside.find(key); !replaces && o.aside.count() >= mostAside {
		return &refusal{reason: fmt.Sprintf("%s, and no more than %s can be set aside: mend the cause and `tarn resend %s`, or add --discard",
			r.Reason, render.Counted(mostAside, "record"), stepName)}
	}
	o.aside.set(asideName(key), r)
	o.result.SetAside++
	return nil
}

// recalled is a record, with its row: the present one, if the object has the key.
type recalled struct {
	record
	name    string
	row     schema.Row
	present bool
	// meets says whether a present row meets the condition that was asked about.
	meets bool
}

// recall gives the records, oldest first. condition may be nil.
func (o *outbox) recall(ctx context.Context, condition func(plan.Node) plan.Expr) (all []recalled, err error) {
	table := o.Table.Schema
	keys := &plan.Values{Cols: plan.FindAll(plan.NewScan(table), table.Key)}
	for name := range o.aside.records {
		r, _ := o.aside.named(name)
		all = append(all, recalled{record: r, name: name, row: r.row(table, o.fields)})
	}
	keyOf := func(row schema.Row) string { return schema.FormatKey(row[:len(table.Key)]...) }
	slices.SortFunc(all, func(a, b recalled) int {
		return cmp.Or(a.Time.Compare(b.Time), strings.Compare(keyOf(a.row), keyOf(b.row)))
	})
	places := map[string]int{}
	for i, r := range all {
		places[keyOf(r.row)], keys.Rows = i, append(keys.Rows, r.row[:len(table.Key)])
	}
	var rows plan.Node
	switch {
	case len(all) == 0:
		return nil, nil
	case len(table.Key) == 0:
		rows, err = o.current(ctx)
	default:
		rows, _, err = o.Table.Lookup(ctx, o.Session, lake.Read{Fields: o.fields}, table.Key, keys)
	}
	if err != nil {
		return nil, err
	}
	var meets plan.Expr = plan.Bool(true)
	if condition != nil {
		meets = plan.And(condition(rows), meets)
	}
	rows, _ = plan.Extend(rows, "meets", meets)
	return all, o.Session.Each(ctx, rows, func(row schema.Row) error {
		if i, found := places[keyOf(row)]; found {
			all[i].row, all[i].present, all[i].meets = copyRow(row[:len(o.fields)]), true, row[len(o.fields)] == true
		}
		return nil
	})
}

// CountRefused counts the records that a delivery has set aside, and the removals among them.
func CountRefused(values map[string]string) (records, removals int64) {
	a := asideIn(values)
	for name := range a.records {
		if r, _ := a.named(name); r.Kind == deleted {
			removals++
		}
	}
	return int64(a.count()), removals
}

// Refused yields the records that a delivery has set aside: the kind of change, the row as it would be sent again, and
// why and when it was refused. answer is what the receiver said if it takes nothing now.
func Refused(ctx context.Context, env *step.DeliveryEnv) (_ plan.Node, answer string, err error) {
	table := env.Table.Schema
	fields := slices.Clone(table.Key)
	for _, name := range table.VisibleNames() {
		if !slices.Contains(fields, name) {
			fields = append(fields, name)
		}
	}
	all, err := newOutbox(env, fields).recall(ctx, nil)
	if err != nil {
		return nil, "", err
	}
	columns := slices.Concat([]*plan.Column{plan.NewColumn("_change_type", schema.Text)}, plan.FindAll(plan.NewScan(table), fields),
		[]*plan.Column{plan.NewColumn("_reason", schema.Text), plan.NewColumn("_refused_at", schema.Datetime)})
	rows, err := env.Session.Load(ctx, columns, func(add func(schema.Row) error) error {
		for _, r := range all {
			reason := strings.TrimSuffix(r.Reason+": "+r.Quote, ": ")
			if err := add(slices.Concat(schema.Row{r.Kind}, r.row, schema.Row{reason, schema.InstantOf(r.Time)})); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, "", err
	}
	order := append([]*plan.Column{columns[len(columns)-1]}, columns[1:1+len(table.Key)]...)
	return plan.OrderBy(rows, plan.Ascending(order...)...), env.Values[answerKey], nil
}

// Redact gives the values to set so that the records keep nothing of rows that are gone, but for the keys of refused
// removals, which it counts. An empty value is to be removed. env has no Table if the object was dropped.
func Redact(ctx context.Context, env *step.DeliveryEnv) (values map[string]string, removals int64, err error) {
	o := newOutbox(env, nil)
	present := map[string]bool{}
	if env.Table != nil {
		o.fields = env.Table.Schema.Key
		all, err := o.recall(ctx, nil)
		if err != nil {
			return nil, 0, err
		}
		for _, r := range all {
			present[r.name] = r.present
		}
	}
	for name := range o.aside.records {
		r, _ := o.aside.named(name)
		if r.Quote, r.Values = "", nil; r.Kind == deleted {
			removals++
		}
		if o.aside.set(name, r); r.Kind != deleted && !present[name] { // the removal goes its own way
			o.aside.remove(name)
		}
	}
	if values = o.aside.saving(map[string]string{}); env.Values[answerKey] != "" {
		values[answerKey] = ""
	}
	return values, removals, nil
}

// Discard gives the values to remove so that no record is left.
func Discard(env *step.DeliveryEnv) map[string]string {
	a := asideIn(env.Values)
	a.clearAll()
	return a.changes
}
