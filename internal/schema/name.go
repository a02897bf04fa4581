package schema

import "strings"

// Layer is the part of the pipeline that an object belongs to.
type Layer string

// The layers. Users cannot name objects in State, which holds what steps remember between runs.
const (
	Lake       Layer = "lake"
	Model      Layer = "model"
	Insight    Layer = "insight"
	Segment    Layer = "segment"
	Activation Layer = "activation"
	State      Layer = "state"
)

// PublicLayers are the layers that users can name.
var PublicLayers = []Layer{Lake, Model, Insight, Segment, Activation}

// Name identifies an object. Compare names through ID, which ignores case.
type Name struct {
	Layer  Layer  `json:"layer"`
	Object string `json:"object"`
}

func (n Name) String() string {
	if n.Layer == "" {
		return n.Object
	}
	return string(n.Layer) + "." + n.Object
}

// ID is the same for every spelling of the name.
func (n Name) ID() string { return strings.ToLower(n.String()) }

var layerSuffixes = map[string]Layer{"__dll": Lake, "__dlm": Model, "__cio": Insight}

// ParseName reads "layer.X" and Data 360's spellings. A bare name has no layer.
func ParseName(text string) Name {
	var name Name
	if prefix, rest, dotted := strings.Cut(text, "."); dotted {
		for _, layer := range PublicLayers {
			if strings.EqualFold(prefix, string(layer)) {
				name.Layer, text = layer, rest
			}
		}
	}
	for suffix, layer := range layerSuffixes {
		if stem, ok := cutSuffixFold(text, suffix); ok && (name.Layer == "" || name.Layer == layer) {
			if layer == Model {
				stem = unifiedName(cutNamespace(stem))
			}
			return Name{layer, stem}
		}
	}
	name.Object = text
	return name
}

// PlainField drops Data 360's decoration: F__c and ssot__F__c are both F.
func PlainField(name string) string {
	if stem, ok := cutSuffixFold(name, "__c"); ok {
		return cutNamespace(stem)
	}
	return name
}

// FieldID is the same for every spelling of a field's name.
func FieldID(name string) string { return strings.ToLower(PlainField(name)) }

// SameField reports whether two spellings name one field.
func SameField(a, b string) bool { return strings.EqualFold(PlainField(a), PlainField(b)) }

func cutSuffixFold(text, suffix string) (string, bool) {
	stem := len(text) - len(suffix)
	if stem > 0 && strings.EqualFold(text[stem:], suffix) {
		return text[:stem], true
	}
	return text, false
}

func cutNamespace(text string) string {
	const namespace = "ssot__"
	if len(text) > len(namespace) && strings.EqualFold(text[:len(namespace)], namespace) {
		return text[len(namespace):]
	}
	return text
}

// unifiedName gives Tarn's name for what a ruleset with an id writes in Data 360: UnifiedssotIndividualX and UnifiedLinkssotIndividualX.
func unifiedName(stem string) string {
	for _, of := range []string{"Individual", "Account"} {
		if prefix := "UnifiedLinkssot" + of; len(stem) >= len(prefix) && strings.EqualFold(stem[:len(prefix)], prefix) {
			return of + "IdentityLink" + stem[len(prefix):]
		}
	}
	if prefix := "Unifiedssot"; len(stem) > len(prefix) && strings.EqualFold(stem[:len(prefix)], prefix) {
		return "Unified" + stem[len(prefix):]
	}
	return stem
}
