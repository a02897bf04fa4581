package plan

import "github.com/tarndata/tarn/internal/schema"

const (
	integerDigits = 19
	// productScale is the most decimals that a product too wide for 38 digits keeps: two quotients and a price.
	productScale = 22
)

// wholeDigits is how many digits an exact type has before the point.
func wholeDigits(t schema.Type) int {
	if t.Kind == schema.KindInteger {
		return integerDigits
	}
	return t.Precision - t.Scale
}

// numberWith is the number type with those digits, of which it gives up whole ones if there are too many.
func numberWith(whole, scale int) schema.Type {
	return schema.NumberOf(max(1, min(whole+scale, schema.MaxPrecision)), scale)
}

// Holds reports whether every value of the exact type from is a value of the exact type to.
func Holds(to, from schema.Type) bool {
	if to.Kind == schema.KindInteger && from.Kind == schema.KindNumber {
		return from.Scale == 0 && from.Precision < integerDigits
	}
	return to.Scale >= from.Scale && wholeDigits(to) >= wholeDigits(from)
}

// CommonType is the type that holds values of all the given ones, as UNION, CASE and join keys need.
// It keeps a flavor that they share, and is schema.Null only if they all are.
func CommonType(types ...schema.Type) (schema.Type, bool) {
	common := schema.Null
	for _, t := range types {
		switch {
		case t.Kind == schema.KindNull || t == common:
		case common.Kind == schema.KindNull:
			common = t
		case t.SameStorage(common):
			common = t.Plain()
		case t.IsExact() && common.IsExact():
			common = numberWith(max(wholeDigits(t), wholeDigits(common)), max(t.Scale, common.Scale))
		case t.IsNumeric() && common.IsNumeric():
			common = schema.Float
		case t.IsTime() && common.IsTime():
			common = schema.Datetime
		default:
			return schema.Null, false
		}
	}
	return common, true
}

// SumType is the type of SUM over a numeric type.
func SumType(t schema.Type) schema.Type {
	switch t.Kind {
	case schema.KindNumber:
		return schema.NumberOf(schema.MaxPrecision, t.Scale)
	case schema.KindFloat:
		return schema.Float
	}
	return schema.Integer
}
