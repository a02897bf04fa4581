// Package schema defines Tarn's types, values, names and table shapes. It does no I/O.
package schema

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Kind is how a value is stored and compared.
type Kind uint8

// The kinds. KindNull is the type of a bare NULL, which fits any other.
const (
	KindNull Kind = iota
	KindText
	KindInteger
	KindNumber
	KindFloat
	KindBoolean
	KindDate
	KindDatetime
)

// MaxPrecision is the most digits that a number holds.
const MaxPrecision = 38

// Type is a kind with its details. Types are comparable with ==; see also SameStorage.
type Type struct {
	Kind      Kind
	Precision int    // numbers only
	Scale     int    // numbers only
	Flavor    string // email, phone, url, list, percent or currency: meaning that leaves storage alone
}

// The types that need no parameters.
var (
	Null     = Type{Kind: KindNull}
	Text     = Type{Kind: KindText}
	Integer  = Type{Kind: KindInteger}
	Number   = NumberOf(MaxPrecision, 9)
	Float    = Type{Kind: KindFloat}
	Boolean  = Type{Kind: KindBoolean}
	Date     = Type{Kind: KindDate}
	Datetime = Type{Kind: KindDatetime}
	Email    = Type{Kind: KindText, Flavor: "email"}
	Phone    = Type{Kind: KindText, Flavor: "phone"}
	URL      = Type{Kind: KindText, Flavor: "url"}
	// List is a multi-value field: text that holds a JSON array.
	List     = Type{Kind: KindText, Flavor: "list"}
	Percent  = Type{Kind: KindNumber, Precision: MaxPrecision, Scale: 9, Flavor: "percent"}
	Currency = Type{Kind: KindNumber, Precision: MaxPrecision, Scale: 9, Flavor: "currency"}
)

// NumberOf is the exact decimal type with the given digits, of which scale follow the point.
func NumberOf(precision, scale int) Type {
	return Type{Kind: KindNumber, Precision: precision, Scale: scale}
}

var kindNames = [...]string{"null", "text", "integer", "number", "float", "boolean", "date", "datetime"}

func (k Kind) String() string { return kindNames[k] }

// String is the type as users write it. ParseType reads it back.
func (t Type) String() string {
	switch {
	case t.Flavor != "":
		return t.Flavor
	case t.Kind == KindNumber && t != Number:
		return fmt.Sprintf("number(%d,%d)", t.Precision, t.Scale)
	}
	return t.Kind.String()
}

// Plain is the type without its flavor.
func (t Type) Plain() Type {
	t.Flavor = ""
	return t
}

// SameStorage reports whether values of both types are stored alike.
func (t Type) SameStorage(other Type) bool { return t.Plain() == other.Plain() }

// IsNumeric reports whether the type is an integer, a number or a float.
func (t Type) IsNumeric() bool { return t.IsExact() || t.Kind == KindFloat }

// IsExact reports whether the type is an integer or a number.
func (t Type) IsExact() bool { return t.Kind == KindInteger || t.Kind == KindNumber }

// IsTime reports whether the type is a date or a datetime.
func (t Type) IsTime() bool { return t.Kind == KindDate || t.Kind == KindDatetime }

var (
	namedTypes = []Type{Text, Integer, Number, Float, Boolean, Date, Datetime, Email, Phone, URL, List, Percent, Currency}
	sizedType  = regexp.MustCompile(`^number\s*\(\s*(\d{1,3})\s*(?:,\s*(\d{1,3})\s*)?\)$`)
)

// ParseType reads a type as users write it, ignoring case.
func ParseType(text string) (Type, error) {
	spelling := strings.ToLower(strings.TrimSpace(text))
	if parts := sizedType.FindStringSubmatch(spelling); parts != nil {
		precision, _ := strconv.Atoi(parts[1])
		scale, _ := strconv.Atoi(parts[2])
		if precision < 1 || precision > MaxPrecision || scale > precision {
			return Type{}, fmt.Errorf("%s is out of range: use 1 to %d digits, and no more decimals than digits", text, MaxPrecision)
		}
		return NumberOf(precision, scale), nil
	}
	names := make([]string, len(namedTypes))
	for i, candidate := range namedTypes {
		if names[i] = candidate.String(); names[i] == spelling {
			return candidate, nil
		}
	}
	return Type{}, fmt.Errorf("unknown type %q%s; the types are %s and number(p,s)",
		text, DidYouMean(spelling, names), strings.Join(names, ", "))
}

// MarshalText stores the type as users write it.
func (t Type) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText reads what MarshalText wrote.
func (t *Type) UnmarshalText(text []byte) (err error) {
	*t, err = ParseType(string(text))
	return err
}
