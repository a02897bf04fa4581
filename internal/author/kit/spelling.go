package kit

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/define/model"
	"github.com/tarndata/tarn/internal/schema"
)

// spelling keeps apart the names that differ in Data 360 and would be one in Tarn, which drops ssot__ and __c.
// It holds names in lower case.
type spelling struct {
	// objects has each custom X__dlm beside a standard X, and fields each custom OBJECT.X__c beside a standard X. Both become X_c.
	objects, fields map[string]bool
	// shadowed has each X__c beside an X_c__c, which Tarn would take it to mean.
	shadowed map[string]bool
}

const standardNamespace = "ssot__"

var (
	modelName = regexp.MustCompile(`(?i)\b\w+__dlm\b(\.\w+__c\b)?`)
	fieldName = regexp.MustCompile(`(?i)\b\w+__c\b`)
)

// Respelled gives a query or a graph the names that its objects and fields have in Tarn. Call it once every part is added.
func (k *Kit) Respelled(text string) string {
	return fieldName.ReplaceAllStringFunc(k.renamed(text), func(name string) string {
		if k.spelled().shadowed[strings.ToLower(name)] {
			return standardNamespace + name // which never means X_c
		}
		return name
	})
}

// renamed takes the kit's namespace off the names in a text, and gives custom objects and fields their own.
func (k *Kit) renamed(text string) string {
	s := k.spelled()
	return modelName.ReplaceAllStringFunc(k.unprefixed(text), func(name string) string {
		object, field, hasField := strings.Cut(name, ".")
		if s.objects[strings.ToLower(object)] {
			object = schema.ParseName(object).Object + "_c__dlm"
		}
		if s.fields[strings.ToLower(name)] {
			field = schema.CustomField(field) + "__c"
		}
		if hasField {
			return object + "." + field
		}
		return object
	})
}

// fieldOf is Tarn's name for a field of a model object that renamed has named.
func (k *Kit) fieldOf(object, field string) string {
	if layerOf(object) != schema.Model {
		return schema.PlainField(field)
	}
	return fieldPart(k.renamed(object + "." + field))
}

func (k *Kit) unprefixed(text string) string {
	if k.namespace == "" {
		return text
	}
	return regexp.MustCompile(`\b`+k.namespace).ReplaceAllLiteralString(text, "")
}

func (k *Kit) spelled() *spelling {
	if k.spelling != nil {
		return k.spelling
	}
	s, fields := &spelling{map[string]bool{}, map[string]bool{}, map[string]bool{}}, k.fieldsByObject()
	for object, own := range fields {
		for field := range own {
			if own[standardNamespace+field] && layerOf(object) == schema.Model {
				s.fields[object+"."+field] = true
			} else if own[schema.CustomField(field)+"__c"] {
				s.shadowed[field] = true
			}
		}
		s.objects[object] = layerOf(object) == schema.Model && fields[standardNamespace+object] != nil
	}
	for _, declared := range k.declared {
		if name := strings.ToLower(k.unprefixed(declared.name)); declared.onlySharesAStandardName(name) {
			s.objects[name] = true
		}
	}
	k.spelling = s
	return s
}

// onlySharesAStandardName holds for a custom object with a key of its own. Older orgs spell the standard objects without ssot__ too.
func (o declaredObject) onlySharesAStandardName(name string) bool {
	return slices.ContainsFunc(o.Fields, func(f declaredField) bool { return f.KeyOrder > 0 && !schema.SameField(f.Name, model.ID) }) &&
		slices.ContainsFunc(model.Standard(), func(standard *model.Object) bool { return strings.EqualFold(standard.Name+"__dlm", name) })
}

// fieldsByObject has every field that a part declares or maps, by its API name in lower case.
func (k *Kit) fieldsByObject() map[string]map[string]bool {
	fields := map[string]map[string]bool{}
	add := func(object, field string) {
		object, field = strings.ToLower(k.unprefixed(object)), strings.ToLower(k.unprefixed(field[strings.LastIndex(field, ".")+1:]))
		if fields[object] == nil {
			fields[object] = map[string]bool{}
		}
		fields[object][strings.TrimSuffix(field, "__c")+"__c"] = true
	}
	for _, f := range k.fieldMaps {
		object, _, _ := strings.Cut(f.Target, ".")
		add(object, f.Target)
	}
	for _, m := range k.objectMaps {
		for _, f := range m.Fields {
			add(m.Source, f.Source)
			add(m.Target, f.Target)
		}
	}
	for _, o := range k.declared {
		for _, f := range o.Fields {
			add(o.name, f.Name)
		}
	}
	for _, o := range k.sources {
		for _, f := range o.Fields {
			add(o.name, f.Name)
		}
	}
	for _, o := range k.described {
		for _, f := range o.fields {
			add(o.name, f.Name)
		}
	}
	return fields
}
