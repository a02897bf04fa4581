package identity

import (
	"regexp"
	"slices"

	"github.com/tarndata/tarn/internal/identity/match"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

// Fields that relatives do not share, by their names without case or punctuation.
var (
	// A telling field is enough to tell two relatives apart. A hinting one is often blank or alike.
	tellingName = regexp.MustCompile(`^((first|given|fore|f)names?|birthdate|birthday|dateofbirth|dob|identificationnumber|ssn)$`)
	hintingName = regexp.MustCompile(`^(middlenames?|gender(id)?|sex)$`)
	fullName    = regexp.MustCompile(`^(full|person|display|contact|customer)?name$`)
)

// fewestTelling is how many telling fields a model needs: with one, a relative cannot be told from a wrong value.
const fewestTelling = 2

// guardRelatives keeps a learned rule from taking a household for one person. Its model does that if it has enough
// personal fields. Otherwise each link must pass the rule's distinctions, which include the record's other telling fields.
func (c *compiler) guardRelatives(rule *match.Rule, written *project.MatchRule) {
	named := func(field string) bool {
		return slices.ContainsFunc(written.Personal, func(name project.Text) bool { return schema.SameField(name.Value, field) })
	}
	rule.NamedPersonal = written.Personal.Values()
	telling := 0
	var distinctions []match.Distinction
	for i := range rule.Criteria {
		criterion := &rule.Criteria[i]
		slot := c.rules.Slots[criterion.Slot]
		word := plainWord(slot.Field)
		tells := named(criterion.Name) || tellingName.MatchString(word)
		criterion.Personal = tells || hintingName.MatchString(word)
		switch {
		case !c.mapped.Fills(c.sources[slot.Object].table, slot.Field):
		case tells:
			telling++
			distinctions = append(distinctions, match.Distinction{Slot: criterion.Slot, Several: slot.Object > 0})
		case slot.Form == match.AsEmail, slot.Object == 0 && fullName.MatchString(word):
			distinctions = append(distinctions, match.Distinction{Slot: criterion.Slot, Several: true})
		}
	}
	if telling >= fewestTelling {
		return
	}
	own := c.sources[0].table
	for _, field := range own.Fields {
		if tellingName.MatchString(plainWord(field.Name)) && c.mapped.Fills(own, field.Name) {
			if d := (match.Distinction{Slot: c.criterion(field.Name, learned, written.At).Slot}); !slices.Contains(distinctions, d) {
				distinctions = append(distinctions, d)
			}
		}
	}
	rule.Cautious, rule.Distinctions = true, distinctions
	if len(distinctions) == 0 {
		c.warnf(written.Place("probabilistic"), "the rule %q links nobody, since no field tells relatives in one household apart; "+
			"map FirstName or BirthDate and add it to the rule, or list under personal: those of its fields that relatives do not share", rule.Name)
	}
}
