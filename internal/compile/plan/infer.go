package plan

import (
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/schema"
)

// mixingFunctions give one type to their arguments of any type, as operators do.
var mixingFunctions = strings.Fields("coalesce nullif greatest least if isnull lag lead sequence generate_series")

// ArgumentType is the type that a call asks of its ith argument, which has none yet: that of the function's parameter, or
// else that of the arguments that it is compared or mixed with. It is schema.Null if nothing tells.
func ArgumentType(function string, types []schema.Type, i int) schema.Type {
	f := functionsByName[strings.ToLower(function)]
	if f == nil {
		return schema.Null
	}
	at := slices.IndexFunc(f.signatures, func(parameters []parameter) bool { return accepts(parameters, len(types)) })
	if at < 0 {
		return schema.Null
	}
	kindOf := func(i int) string { return f.signatures[at][min(i, len(f.signatures[at])-1)].kind }
	kind := kindOf(i)
	if kind != "" && kind != "numeric" {
		return parameterKinds[kind]
	}
	if kind == "" && f.Group != "Operators" && !slices.Contains(mixingFunctions, f.Name) {
		return schema.Null
	}
	var others []schema.Type
	for j, t := range types {
		if kindOf(j) == kind && (kind == "" || t.IsNumeric()) {
			others = append(others, t)
		}
	}
	switch common, _ := CommonType(others...); {
	case f.Name == "+" && common.IsTime():
		return schema.Integer
	case kind == "numeric" && common.Kind == schema.KindNull:
		return schema.Number
	default:
		return common
	}
}

// ExactNumber is the number that a text spells, with just the digits that it needs, or nil.
func ExactNumber(text string) *Literal {
	number := numberConstant(text)
	if number != nil && number.T == schema.Integer {
		number.T = schema.NumberOf(len(strings.TrimPrefix(schema.Format(number.Value), "-")), 0)
		number.Value, _ = ConvertValue(number.Value, number.T)
	}
	return number
}
