package kit

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/define/graph/export"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/render"
)

func (t *translation) ruleset(p payload) *Definition {
	p = t.renamedPayload(p)
	of, id := "Individual", p.Get("rulesetId").Text()
	name := export.Nameable(cmp.Or(p.Get("objectApiName").Text(), p.Get("label").Text(), p.name))
	switch kind := p.Get("configurationType"); kind.Enum() {
	case "account":
		of = "Account"
	case "individual", "":
	default:
		t.faultf(p.part, "ruleset %s unifies by %s, and Tarn unifies individuals and accounts", name, kind.Text())
		return nil
	}
	if !isEmpty(p.Get("filters")) {
		t.faultf(p.part, "ruleset %s is left out, since it unifies only the records that meet its filters; write it by hand, and put those as where: on the mappings", name)
		return nil
	}
	var rules []project.Map
	for _, rule := range p.Get("matchRules").Items() {
		if all := t.criteria(p.part, name, of, rule); all != nil {
			rules = append(rules, project.Map{project.Given("name", rule.Get("label").Text()), {Key: "all", Value: all}})
		}
	}
	if len(rules) == 0 {
		t.faultf(p.part, "ruleset %s has no match rule that Tarn can run", name)
		return nil
	}
	t.warnf(p.part, "ruleset %s: Tarn's fuzzy and normalized matching is its own, so some profiles may differ, and all unified ids will", name)
	settings := project.Map{project.Given("of", of), project.Given("suffix", strings.ToUpper(id[:min(len(id), 1)])+id[min(len(id), 1):]), {Key: "match", Value: rules}}
	for _, rule := range p.Get("reconciliationRules").Items() {
		if !strings.EqualFold(objectName(rule.Get("entityName").Text()), of) {
			continue // each contact point of a profile is kept
		}
		reconcile := project.Map{{Key: "default", Value: t.reconciliation(p.part, name, rule)}}
		for _, field := range rule.Get("fields").Items() {
			reconcile = append(reconcile, project.Item{Key: t.fieldOf(rule.Get("entityName").Text(), field.Get("fieldName").Text()), Value: t.reconciliation(p.part, name, field)})
		}
		settings = append(settings, project.Item{Key: "reconcile", Value: reconcile})
	}
	return &Definition{"identity", name, settings, render.Counted(int64(len(rules)), "rule"), ""}
}

// criteria is nil if one cannot be run, since the others alone would match more.
func (t *translation) criteria(p part, ruleset, of string, rule *export.Value) (all project.Map) {
	for _, criterion := range rule.Get("criteria").Items() {
		field, method := t.fieldOf(criterion.Get("entityName").Text(), criterion.Get("fieldName").Text()), criterion.Get("matchMethodType").Enum()
		if object := objectName(criterion.Get("entityName").Text()); !strings.EqualFold(object, of) {
			field = object + "." + field
		}
		switch {
		case strings.HasPrefix(method, "fuzzy"):
			method = "fuzzy"
		case method == "exactnormalized":
			method = "normalized"
		case method == "exact" && criterion.Get("caseSensitiveMatch").Bool():
			method = "case_sensitive"
		case method != "exact":
			t.faultf(p, "ruleset %s: the rule %q is left out, since Tarn has no method %s", ruleset, rule.Get("label").Text(), criterion.Get("matchMethodType").Text())
			return nil
		}
		if criterion.Get("shouldMatchOnBlank").Bool() {
			t.warnf(p, "ruleset %s: two blanks in %s match in Data 360, and never in Tarn", ruleset, field)
		}
		if criterion.Get("targetEntityName", "targetFieldName", "targetPartyIdentificationInfo", "fieldValue", "entpUserIdentificationInfo") != nil ||
			slices.ContainsFunc(all, func(earlier project.Item) bool { return earlier.Key == field }) {
			t.faultf(p, "ruleset %s: the rule %q is left out, since it compares %s twice, or with another field or a fixed value", ruleset, rule.Get("label").Text(), field)
			return nil
		}
		item, party := project.Given(field, method), criterion.Get("partyIdentificationInfo")
		if name, kind := party.Get("partyName").Text(), party.Get("partyType").Text(); name+kind != "" {
			only := project.Map{project.Given("Name", name), project.Given("PartyIdentificationTypeId", kind)}
			item.Value = project.Map{project.Given("method", method), {Key: "only", Value: only}}
		}
		all = append(all, item)
	}
	return all
}

func (t *translation) reconciliation(p part, ruleset string, rule *export.Value) any {
	if ignores := rule.Get("shouldIgnoreEmptyValue"); ignores != nil && !ignores.Bool() {
		t.warnf(p, "ruleset %s: Data 360 lets a blank win, and Tarn skips blanks", ruleset)
	}
	switch kind := rule.Get("ruleType"); kind.Enum() {
	case "mostfrequent":
		return "most_frequent"
	case "sourcesequence":
		var sources []string
		for _, source := range rule.Get("sources").Items() {
			sources = append(sources, objectName(source.Name()))
		}
		return project.Map{{Key: "source_priority", Value: sources}}
	case "lastupdated":
	default:
		t.warnf(p, "ruleset %s: Tarn has no reconciliation %s, and takes the last updated value", ruleset, kind.Text())
	}
	return "last_updated"
}
