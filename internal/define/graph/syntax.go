package graph

import (
	"reflect"

	"github.com/tarndata/tarn/internal/compile/sql"
)

// Inspect calls visit on each part of a query's or a formula's syntax, outermost first.
func Inspect(syntax sql.Node, visit func(sql.Node)) { inspect(reflect.ValueOf(syntax), visit) }

func inspect(v reflect.Value, visit func(sql.Node)) {
	switch v.Kind() {
	case reflect.Interface:
		inspect(v.Elem(), visit)
	case reflect.Pointer:
		if part, ok := reflect.TypeAssert[sql.Node](v); ok && !v.IsNil() {
			visit(part)
		}
		inspect(v.Elem(), visit)
	case reflect.Slice:
		for i := range v.Len() {
			inspect(v.Index(i), visit)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if v.Type().Field(i).IsExported() {
				inspect(v.Field(i), visit)
			}
		}
	default:
	}
}
