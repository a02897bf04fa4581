package schema

import (
	"slices"
	"strings"
)

// CustomField is the name under which X__c is stored beside X: X_c, as Data 360 spells a CRM's custom field.
// A name without the suffix stays as it is.
func CustomField(name string) string {
	if plain := PlainField(name); plain != name && !strings.HasPrefix(strings.ToLower(name), "ssot__") {
		return plain + "_c"
	}
	return name
}

// PlainFields gives the names under which a source's columns are stored: X__c is X, except beside X.
func PlainFields(columns []string) []string {
	written := make(map[string]bool, len(columns))
	for _, column := range columns {
		written[strings.ToLower(column)] = true
	}
	names := make([]string, len(columns))
	for i, column := range columns {
		if names[i] = PlainField(column); written[strings.ToLower(names[i])] {
			names[i] = PlainField(CustomField(column))
		}
	}
	return names
}

// IndexOfField is the position of the field that a name means, or -1. X__c means X_c if there is one, and otherwise X.
func IndexOfField(fields []string, name string) int {
	return IndexOfFieldFunc(fields, name, func(field string) string { return field })
}

// IndexOfFieldFunc is IndexOfField for things that have names.
func IndexOfFieldFunc[T any](fields []T, name string, nameOf func(T) string) int {
	if at := slices.IndexFunc(fields, func(f T) bool { return nameOf(f) == name }); at >= 0 {
		return at
	}
	if custom := CustomField(name); custom != name {
		if at := slices.IndexFunc(fields, func(f T) bool { return strings.EqualFold(nameOf(f), custom) }); at >= 0 {
			return at
		}
	}
	return slices.IndexFunc(fields, func(f T) bool { return SameField(nameOf(f), name) })
}
