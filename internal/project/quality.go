package project

import (
	"slices"
	"time"
)

// What a failed check does.
const (
	Hold = "hold"
	Warn = "warn"
	// SetAside sends a stream's offending rows to its rejects.
	SetAside = "reject"
)

// Check is one thing that must be true of an object.
type Check struct {
	Definition
	Object         Text              `yaml:"object,required"`
	Expect         Text              `yaml:"expect"`
	NotNull        Names             `yaml:"not_null"`
	Unique         Names             `yaml:"unique"`
	AcceptedValues []*AcceptedValues `yaml:"accepted_values"`
	References     []*Pair           `yaml:"references"`
	SQL            Text              `yaml:"sql"`
	MaxAdded       Limit             `yaml:"max_added"`
	MaxRemoved     Limit             `yaml:"max_removed"`
	Fresh          time.Duration     `yaml:"fresh"`
	Tolerate       Limit             `yaml:"tolerate"`
	OnFail         string            `yaml:"on_fail,of=hold|warn|reject"`
}

// AcceptedValues is the values that the field of that name may have.
type AcceptedValues struct {
	Name   string
	At     Position
	Values Names
}

func (a *AcceptedValues) decode(d *decoder, e entry) {
	a.At = e.at
	items := e.value.items
	if e.value.kind != listNode {
		items = []*node{e.value}
	}
	if e.value.saysNothing() {
		d.faultf(e.at, "%s: lists no value; write them as in [paid, returned]", e.key)
		return
	}
	for _, item := range items {
		if d.expect(entry{key: e.key, at: item.at, value: item}, scalarNode, "single values") && !item.isNull() { // null always passes
			a.Values = append(a.Values, item.asText())
		}
	}
}

var (
	rowRules   = []string{"expect", "not_null", "accepted_values", "references"}
	groupRules = []string{"unique", "sql"}
	sizeRules  = []string{"max_added", "max_removed"}
)

func (c *Check) check(d *decoder) {
	rules := slices.Concat(rowRules, groupRules, sizeRules, []string{"fresh"})
	if c.Has("max_added") { // the two limits go together
		rules = slices.DeleteFunc(rules, func(key string) bool { return key == "max_removed" })
	}
	d.exactlyOne(c.Source, rules...)
	d.distinctNames(c.NotNull)
	d.distinctNames(c.Unique)
	findsRows := slices.ContainsFunc(slices.Concat(rowRules, groupRules), c.Has)
	switch {
	case c.Has("fresh") && c.Fresh == 0:
		d.faultf(c.Place("fresh"), "fresh: must be longer than 0, such as 24h")
	case c.Has("fresh") && c.Has("on_fail"):
		d.faultf(c.Place("on_fail"), "fresh: makes an object late and stops nothing, so on_fail: does not apply; remove it")
	case c.Has("tolerate") && !findsRows:
		d.faultf(c.Place("tolerate"), "tolerate: counts offending rows, and this check finds none; remove it")
	case c.OnFail == SetAside && !slices.ContainsFunc(rowRules, c.Has):
		d.faultf(c.Place("on_fail"), "on_fail: reject judges one row at a time, so it goes with %s; use hold or warn", listOf(rowRules, "%s:", "or"))
	case c.OnFail == SetAside && c.Has("tolerate"):
		d.faultf(c.Place("tolerate"), "on_fail: reject sets aside every offending row, so tolerate: does not apply; remove one of them")
	}
	refuseRename(d, c.Definition)
}

// Alert tells a webhook when a step fails, is held or is late, and when it has recovered.
type Alert struct {
	Definition
	To Destination `yaml:"to,required"`
	// After is how long a server may go on retrying a step, or leave a change waiting, before that is told.
	After time.Duration `yaml:"after"`
}

func (a *Alert) check(d *decoder) {
	a.To.refuseKinds(d, "an alert goes to a webhook; write to: {webhook: ADDRESS}", "files", "postgres", "kafka")
	refuseRename(d, a.Definition)
}

func refuseRename(d *decoder, definition Definition) {
	if definition.Has("renamed_from") {
		d.faultf(definition.Place("renamed_from"), "renamed_from: has nothing to carry over here; remove it")
	}
}
