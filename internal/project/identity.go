package project

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/schema"
)

// How two values are compared.
const (
	CaseSensitive = "case_sensitive"
	Exact         = "exact"
	Normalized    = "normalized"
	Fuzzy         = "fuzzy"
)

// How a unified field picks its value.
const (
	LastUpdated    = "last_updated"
	MostFrequent   = "most_frequent"
	SourcePriority = "source_priority"
)

// Identity is a ruleset that groups records into profiles.
type Identity struct {
	Definition
	Scheduled
	Of            string       `yaml:"of,of=Individual|Account"`
	Match         []*MatchRule `yaml:"match,required"`
	Ignore        []string     `yaml:"ignore"`
	OnePerProfile Names        `yaml:"one_per_profile"`
	// Reconcile has a rule per field, and perhaps one named "default".
	Reconcile   []*Reconcile `yaml:"reconcile"`
	Suffix      string       `yaml:"suffix"`
	MaxPerValue int          `yaml:"max_per_value"` // 0 when not given
}

// MatchRule links two records. It has All or Probabilistic.
type MatchRule struct {
	Source
	Name          string        `yaml:"name"` // "rule N" when not given
	All           []*MatchField `yaml:"all"`
	Probabilistic Names         `yaml:"probabilistic"`
	Threshold     float64       `yaml:"threshold"` // a probability; 0 when not given
	// Personal lists those of Probabilistic that relatives do not share, beside the ones that are known by name.
	Personal Names `yaml:"personal"`
}

// MatchField compares the field that Name names, as Field or Object.Field.
type MatchField struct {
	Source
	Name   string
	Method string `yaml:"method,required,short,in=exact|normalized|fuzzy|case_sensitive"`
	// Only gives values that other fields of the row must have, or the field is as good as blank there.
	Only []*Pair `yaml:"only"`
}

// Reconcile picks the value of the field that Name names.
type Reconcile struct {
	Source
	Name    string
	Rule    string `yaml:"-,short,in=last_updated|most_frequent"` // or SourcePriority, with Sources
	Sources Names  `yaml:"source_priority,required"`
}

func (i *Identity) check(d *decoder) {
	i.checkSchedule(d, i.Source)
	if i.Has("max_per_value") && i.MaxPerValue < 2 {
		d.faultf(i.Place("max_per_value"), "max_per_value: must be 2 or more, or no value could link two records")
	}
	if i.Suffix != "" && strings.IndexFunc(i.Suffix, notWordRune) >= 0 {
		d.faultf(i.Place("suffix"), "suffix %q becomes part of objects' names: use only letters, digits and _", i.Suffix)
	}
	var names Names
	for n, rule := range i.Match {
		if rule.Name == "" {
			rule.Name = fmt.Sprintf("rule %d", n+1)
		}
		names = append(names, Text{Value: rule.Name, At: rule.At})
	}
	d.distinctNames(names)
	if !i.Has("of") && slices.ContainsFunc(i.Match, (*MatchRule).readsAccount) {
		i.Of = account
	}
}

const account = "Account"

func (r *MatchRule) readsAccount() bool {
	isOfAccount := func(field string) bool {
		dot := strings.LastIndex(field, ".")
		return dot >= 0 && strings.EqualFold(schema.ParseName(field[:dot]).Object, account)
	}
	return slices.ContainsFunc(r.All, func(field *MatchField) bool { return isOfAccount(field.Name) }) ||
		slices.ContainsFunc(r.Probabilistic, func(field Text) bool { return isOfAccount(field.Value) })
}

func (r *MatchRule) check(d *decoder) {
	d.exactlyOne(r.Source, "all", "probabilistic")
	d.distinctNames(r.Probabilistic)
	for _, name := range r.Personal {
		if !slices.ContainsFunc(r.Probabilistic, func(field Text) bool { return schema.SameField(field.Value, name.Value) }) {
			d.faultf(name.At, "personal: lists fields of a probabilistic rule, and %s is not one; add it under probabilistic:", name.Value)
		}
	}
	switch {
	case !r.Has("threshold"):
	case !r.Has("probabilistic"):
		d.faultf(r.Place("threshold"), "threshold: applies only to a probabilistic rule; remove it")
	case r.Threshold <= 0 || r.Threshold >= 1:
		d.faultf(r.Place("threshold"), "threshold: is a probability between 0 and 1, such as 0.9")
	}
}

func (r *Reconcile) check(*decoder) {
	if len(r.Sources) > 0 {
		r.Rule = SourcePriority
	}
}

// ReconcileFor is the rule for a field: its own, else the default one, else LastUpdated.
func (i *Identity) ReconcileFor(field string) *Reconcile {
	rule := &Reconcile{Name: "default", Rule: LastUpdated}
	for _, candidate := range i.Reconcile {
		if schema.SameField(candidate.Name, field) {
			return candidate
		}
		if strings.EqualFold(candidate.Name, "default") {
			rule = candidate
		}
	}
	return rule
}
