package salesforce

import (
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/tarndata/tarn/internal/ingest/connector"
	"github.com/tarndata/tarn/internal/ingest/salesforce/rest"
	"github.com/tarndata/tarn/internal/schema"
)

// typeOf goes by describe alone. Compound fields are read through their parts, and file contents not at all.
func typeOf(field rest.Field) (t schema.Type, readable bool) {
	switch field.Type {
	case "address", "location", "base64", "complexvalue":
		return t, false
	case "boolean":
		return schema.Boolean, true
	case "int", "long":
		return schema.Integer, true
	case "double": // the API stores more decimals than a field shows
		return schema.NumberOf(schema.MaxPrecision, min(max(field.Scale, schema.Number.Scale), 18)), true
	case "currency":
		return schema.Currency, true
	case "percent":
		return schema.Percent, true
	case "date":
		return schema.Date, true
	case "datetime":
		return schema.Datetime, true
	case "email":
		return schema.Email, true
	case "phone":
		return schema.Phone, true
	case "url":
		return schema.URL, true
	}
	return schema.Text, true
}

// column turns a field's text into its value. All three APIs go through it, so a row is the same by any of them.
type column struct {
	connector.Field
	orgType string
}

func (c column) value(text string) schema.Value {
	if text == "" {
		return nil
	}
	switch c.Type.Kind {
	case schema.KindText:
		if c.orgType == "id" || c.orgType == "reference" {
			return longID(text)
		}
		return strings.ToValidUTF8(text, "\uFFFD")
	case schema.KindBoolean:
		if truth, err := strconv.ParseBool(text); err == nil {
			return truth
		}
	case schema.KindInteger:
		if number, ok := parseNumber(text); ok {
			if whole, exact := number.Rescale(0); exact && whole.Unscaled.IsInt64() {
				return whole.Unscaled.Int64()
			}
		}
	case schema.KindNumber:
		if number, ok := parseNumber(text); ok {
			if number, _ = number.Rescale(c.Type.Scale); number.Fits(c.Type.Precision) {
				return number
			}
		}
	case schema.KindDate:
		if date, err := time.Parse(time.DateOnly, text); err == nil {
			return schema.DayOf(date)
		}
	case schema.KindDatetime:
		if t, ok := rest.ParseTime(text); ok {
			return schema.InstantOf(t)
		}
	}
	return connector.Bad{Text: text, Reason: "the org's value does not fit the type " + c.Type.String()}
}

// parseNumber reads decimals exactly, also as Java prints them: 47.0, 1.2345678E7.
func parseNumber(text string) (schema.Decimal, bool) {
	digits, exponent, scientific := strings.Cut(strings.ToUpper(text), "E")
	number, ok := schema.ParseDecimal(digits)
	if !ok || !scientific {
		return number, ok
	}
	const largestOfDoubles = 324
	shift, err := strconv.Atoi(exponent)
	if err != nil || shift > largestOfDoubles || shift < -largestOfDoubles {
		return number, false
	}
	if number.Scale -= shift; number.Scale < 0 {
		power := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(-number.Scale)), nil)
		number = schema.Decimal{Unscaled: power.Mul(power, number.Unscaled)}
	}
	return number, true
}

// longID gives an id its 18-character form, whose last three characters record the case of the others.
func longID(id string) string {
	const short, alphabet = 15, "ABCDEFGHIJKLMNOPQRSTUVWXYZ012345"
	if len(id) != short {
		return id
	}
	var upper [3]int
	for i := range short {
		if 'A' <= id[i] && id[i] <= 'Z' {
			upper[i/5] |= 1 << (i % 5)
		}
	}
	return id + string([]byte{alphabet[upper[0]], alphabet[upper[1]], alphabet[upper[2]]})
}

// eventText spells an event's value as a query would.
func (c column) eventText(value any) string {
	if milliseconds, ok := value.(int64); ok && (c.Type.IsTime() || c.orgType == "time") {
		value = time.UnixMilli(milliseconds)
	}
	switch v := value.(type) {
	case nil:
		return ""
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64)
	case time.Duration:
		return c.eventText(v.Milliseconds())
	case time.Time:
		switch c.orgType {
		case "date":
			return v.UTC().Format(time.DateOnly)
		case "time":
			return v.UTC().Format("15:04:05.000Z")
		}
		return v.UTC().Format(time.RFC3339Nano)
	}
	return fmt.Sprint(value)
}
