package identity

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/define/model"
	"github.com/tarndata/tarn/internal/identity/learn"
	"github.com/tarndata/tarn/internal/identity/match"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

// source is an object that a ruleset reads.
type source struct {
	table *schema.Table
	// party names the id and the qualifier of the record that a row is, or belongs to.
	party []string
}

type compiler struct {
	*resolver
	definition *project.Identity
	mapped     model.Mapped
	problems   []project.Problem
}

// compile gives nil after a fault.
func compile(p *project.Project, definition *project.Identity, catalog step.Catalog) (*resolver, []project.Problem) {
	c := &compiler{
		resolver:   &resolver{id: step.ID(step.Identity, definition.Name), name: definition.Name, names: namesOf(definition)},
		definition: definition, mapped: model.Mapped{Model: model.Of(p), Catalog: catalog},
	}
	for _, object := range append([]string{c.names.of}, filledContacts(p)...) {
		c.addSource(object)
	}
	if project.HasFaults(c.problems) {
		return nil, c.problems
	}
	c.rules = match.Ruleset{Ignore: definition.Ignore, MaxPerValue: cmp.Or(definition.MaxPerValue, match.DefaultMaxPerValue)}
	for _, rule := range definition.Match {
		c.addRule(rule)
	}
	for _, name := range definition.OnePerProfile {
		c.rules.Guards = append(c.rules.Guards, c.guard(name))
	}
	c.outputs = c.outputTables()
	c.addPolicies()
	if project.HasFaults(c.problems) {
		return nil, c.problems
	}
	return c.resolver, c.problems
}

func (c *compiler) faultf(at project.Position, format string, args ...any) {
	c.problems = append(c.problems, project.Faultf(at, format, args...))
}

func (c *compiler) warnf(at project.Position, format string, args ...any) {
	c.problems = append(c.problems, project.Warningf(at, format, args...))
}

func (c *compiler) addSource(object string) {
	table, err := c.mapped.Table(model.Name(object))
	if err != nil {
		c.faultf(c.definition.At, "%v", err)
		return
	}
	party, ok := model.KeyOf(table)
	if !ok {
		c.faultf(c.definition.At, "identity needs %s to have a key of one field; build one with KEY()", table.Name)
		return
	}
	if len(c.sources) > 0 {
		own := party.Qualifier
		party = model.QualifiedField(table, partyID)
		party.Qualifier = cmp.Or(party.Qualifier, own)
	}
	if field, _ := table.Field(party.ID); field.Type.Kind != schema.KindText || party.Qualifier == "" {
		c.faultf(c.definition.At, "identity needs %s to have a text field %s; select one in the transform that writes it, or use a mapping",
			table.Name, cmp.Or(party.ID, partyID))
	}
	c.sources = append(c.sources, source{table, []string{party.ID, party.Qualifier}})
}

const learned = "learned" // the method of a probabilistic rule's fields

func (c *compiler) addRule(written *project.MatchRule) {
	rule := match.Rule{Name: written.Name, Learned: len(written.Probabilistic) > 0, Threshold: written.Threshold}
	for _, field := range written.All {
		rule.Criteria = append(rule.Criteria, c.criterion(field.Name, field.Method, field.At, field.Only...))
	}
	for _, name := range written.Probabilistic {
		rule.Criteria = append(rule.Criteria, c.criterion(name.Value, learned, name.At))
	}
	switch count := len(rule.Criteria); {
	case count == 0:
		c.faultf(written.At, "the rule %q compares no fields; name some under all: or probabilistic:", rule.Name)
	case rule.Learned && (count < 2 || count > learn.MaxFields):
		c.faultf(written.Place("probabilistic"), "a probabilistic rule weighs 2 to %d fields against each other, and %q has %d; for one field use all:",
			learn.MaxFields, rule.Name, count)
	}
	if rule.Learned && c.names.of == individual && !project.HasFaults(c.problems) {
		c.guardRelatives(&rule, written)
	}
	c.rules.Rules = append(c.rules.Rules, rule)
}

// guard ignores case, unless a rule says that the field's case matters.
func (c *compiler) guard(name project.Text) match.Criterion {
	method := project.Exact
	for _, rule := range c.definition.Match {
		for _, field := range rule.All {
			if field.Method == project.CaseSensitive && schema.SameField(field.Name, name.Value) {
				method = project.CaseSensitive
			}
		}
	}
	return c.criterion(name.Value, method, name.At)
}

// criterion resolves Field or Object.Field.
func (c *compiler) criterion(name, method string, at project.Position, only ...*project.Pair) match.Criterion {
	object, fieldName := 0, name
	if dot := strings.LastIndex(name, "."); dot >= 0 && c.sources[0].table.Index(name) < 0 {
		if object, fieldName = c.findSource(name[:dot], at), name[dot+1:]; object < 0 {
			return match.Criterion{}
		}
	}
	table := c.sources[object].table
	field, found := table.Field(fieldName)
	if !found {
		c.faultf(at, "%s has no field %s%s", table.Name.Object, fieldName, c.suggestField(table, fieldName))
		return match.Criterion{}
	}
	if !c.mapped.Fills(table, field.Name) {
		c.warnf(at, "%s.%s is not mapped, so it is always blank and never matches; map it under a mapping's fields:", table.Name.Object, field.Name)
	}
	slot := match.Slot{Object: object, Field: field.Name, Form: formOf(table, field, method), Loose: method == learned}
	for _, required := range only {
		slot.Only = append(slot.Only, c.requirement(table, required))
	}
	isIdentifier := strings.EqualFold(table.Name.Object, partyIdentification) && schema.SameField(field.Name, "IdentificationNumber")
	if slot.Form == match.AsPhone {
		slot.Context = fieldsAmong(table, "PhoneCountryCode")
	} else if isIdentifier && method != learned {
		slot.Context = fieldsAmong(table, "Name", "PartyIdentificationTypeId")
	}
	if isIdentifier && method == project.Fuzzy {
		c.faultf(at, "identifiers that differ by a slip belong to different parties; use exact or normalized")
	}
	kind := formOf(table, field, project.Normalized)
	return match.Criterion{
		Name: name, Slot: c.rules.AddSlot(slot), Fuzzy: method == project.Fuzzy,
		Selective: isIdentifier || kind == match.AsEmail || kind == match.AsPhone,
	}
}

func (c *compiler) requirement(table *schema.Table, required *project.Pair) match.Requirement {
	field, found := table.Field(required.Name)
	if !found {
		c.faultf(required.At, "only: takes other fields of %s, which has no %s%s", table.Name.Object, required.Name, schema.DidYouMean(required.Name, table.VisibleNames()))
	} else if !c.mapped.Fills(table, field.Name) {
		c.warnf(required.At, "%s.%s is not mapped, so it is never %q and the rule links nobody; map it under a mapping's fields:", table.Name.Object, field.Name, required.Value.Value)
	}
	return match.Requirement{Field: field.Name, Value: required.Value.Value}
}

func (c *compiler) findSource(written string, at project.Position) int {
	object := schema.ParseName(written).Object
	is := func(name string) bool { return strings.EqualFold(name, object) }
	if i := slices.IndexFunc(c.sources, func(s source) bool { return is(s.table.Name.Object) }); i >= 0 {
		return i
	}
	if i := slices.IndexFunc(contactObjects, is); i >= 0 {
		c.faultf(at, "nothing is mapped to %s yet; add a mapping with to: %[1]s", contactObjects[i])
	} else {
		c.faultf(at, "a rule cannot read %s%s; it reads the fields of %s, %s",
			written, schema.DidYouMean(object, contactObjects), c.names.of, strings.Join(contactObjects, ", "))
	}
	return -1
}

func (c *compiler) suggestField(table *schema.Table, name string) string {
	for _, other := range c.sources {
		if field, found := other.table.Field(name); found {
			return "; did you mean " + other.table.Name.Object + "." + field.Name + "?"
		}
	}
	return schema.DidYouMean(name, table.VisibleNames())
}

func fieldsAmong(table *schema.Table, names ...string) (found []string) {
	for _, name := range names {
		if field, ok := table.Field(name); ok {
			found = append(found, field.Name)
		}
	}
	return found
}

// What a text field holds is also told from its name, without case or punctuation.
var (
	emailName   = regexp.MustCompile(`email(address)?$`)
	phoneName   = regexp.MustCompile(`(phone|mobile)(number)?$`)
	addressName = regexp.MustCompile(`(address|street)(line)?\d?$`)
)

func plainWord(field string) string {
	return strings.NewReplacer("_", "", " ", "").Replace(schema.FieldID(field))
}

func formOf(table *schema.Table, field schema.Field, method string) match.Form {
	name, isText := plainWord(field.Name), field.Type.Kind == schema.KindText
	switch {
	case method == project.CaseSensitive:
		return match.AsWritten
	case method == project.Exact, !isText && method == project.Normalized:
		return match.AsExact
	case !isText:
		return match.AsText
	case field.Type == schema.Email || emailName.MatchString(name):
		return match.AsEmail
	case field.Type == schema.Phone || phoneName.MatchString(name):
		return match.AsPhone
	case addressName.MatchString(name), strings.EqualFold(table.Name.Object, contactPointAddress) && name == "cityname":
		return match.AsAddress
	case strings.EqualFold(table.Name.Object, "Account") && name == "name":
		return match.AsCompany
	}
	return match.AsText
}

// addPolicies decides how each field of the unified object picks its value.
func (c *compiler) addPolicies() {
	table := c.sources[0].table
	for _, rule := range c.definition.Reconcile {
		if field, found := table.Field(rule.Name); !strings.EqualFold(rule.Name, "default") && (!found || !c.isReconciled(field)) {
			c.faultf(rule.At, "%s has no field %s to reconcile%s", c.names.of, rule.Name, schema.DidYouMean(rule.Name, table.VisibleNames()))
		}
		if rule.Rule == project.LastUpdated && !c.mapped.Fills(table, lastModified) {
			c.warnf(rule.At, "last_updated needs %s.%s, which is not mapped, so values are picked alphabetically; map it", c.names.of, lastModified)
		}
		for _, name := range rule.Sources {
			if known := c.sourceObjects(); len(known) > 0 && !slices.Contains(known, c.sourceObject(name.Value)) {
				c.faultf(name.At, "%s is not mapped to %s; its sources are %s", name, c.names.of, strings.Join(known, ", "))
			}
		}
	}
	for _, field := range table.Fields {
		if c.isReconciled(field) {
			rule := c.definition.ReconcileFor(field.Name)
			p := policy{Field: field.Name, Rule: rule.Rule}
			for _, name := range rule.Sources {
				p.Sources = append(p.Sources, c.sourceObject(name.Value))
			}
			c.policies = append(c.policies, p)
		}
	}
}

// isReconciled leaves out the key, and the system fields: a reference's qualifier goes with the reference.
func (c *compiler) isReconciled(field schema.Field) bool {
	return !field.System && !slices.Contains(c.sources[0].party, field.Name) && !schema.SameField(field.Name, model.ID) &&
		!strings.HasPrefix(field.Name, schema.QualifierOf(""))
}

func (c *compiler) sourceObjects() (objects []string) {
	for _, mapping := range c.mapped.Object(c.names.of).Mappings {
		objects = append(objects, strings.ToLower(schema.ParseName(mapping.From.Value).Object))
	}
	return objects
}

// sourceObject reads the name of a lake object, or of a mapping from one, as DataSourceObject has it, in lower case.
func (c *compiler) sourceObject(written string) string {
	object, known := strings.ToLower(schema.ParseName(written).Object), c.sourceObjects()
	for i, mapping := range c.mapped.Object(c.names.of).Mappings {
		if !slices.Contains(known, object) && strings.EqualFold(mapping.Name, written) {
			return known[i]
		}
	}
	return object
}
