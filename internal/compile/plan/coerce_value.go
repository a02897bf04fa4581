package plan

import (
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tarndata/tarn/internal/schema"
)

// ConvertValue is what a Cast does to one value. Extra decimals are rounded half away from zero.
// It reports false for a value that does not convert; ConversionError then says so.
func ConvertValue(value schema.Value, to schema.Type) (schema.Value, bool) {
	if value == nil {
		return nil, true
	}
	if to.Kind == schema.KindText {
		return schema.Format(value), true
	}
	switch v := value.(type) {
	case string:
		return convertText(strings.TrimSpace(v), to)
	case int64:
		return convertExact(schema.Decimal{Unscaled: big.NewInt(v)}, to)
	case schema.Decimal:
		return convertExact(v, to)
	case float64:
		if to.Kind == schema.KindFloat {
			return v, true
		}
		// The shortest digits that read back as v, so that 0.1 stays 0.1.
		if number, ok := schema.ParseDecimal(schema.Format(v)); ok {
			return convertExact(number, to)
		}
	case bool:
		if v {
			return ConvertValue(int64(1), to)
		}
		return ConvertValue(int64(0), to)
	case schema.Day:
		return convertTime(v.Time(), to)
	case schema.Instant:
		return convertTime(v.Time(), to)
	}
	return nil, false
}

// ConversionError says that a value does not convert.
func ConversionError(value schema.Value, to schema.Type) error {
	if _, isText := value.(string); !isText && to.IsExact() {
		return fmt.Errorf("overflow: %s does not fit %s", ShowValue(value), to)
	}
	return fmt.Errorf("%w %s to %s", ErrConversion, ShowValue(value), to)
}

// ShowValue prints a value for a message: short, and text in quotes.
func ShowValue(value schema.Value) string {
	const longest = 80
	text := []rune(schema.Format(value))
	if len(text) > longest {
		text = append(text[:longest], '…')
	}
	if _, isText := value.(string); isText {
		return strconv.Quote(string(text))
	}
	return string(text)
}

func convertExact(number schema.Decimal, to schema.Type) (schema.Value, bool) {
	switch to.Kind {
	case schema.KindInteger:
		whole, _ := number.Rescale(0)
		return whole.Unscaled.Int64(), whole.Unscaled.IsInt64()
	case schema.KindNumber:
		scaled, _ := number.Rescale(to.Scale)
		return scaled, scaled.Fits(to.Precision)
	case schema.KindFloat:
		f, _ := number.Rat().Float64()
		return f, true
	case schema.KindBoolean:
		return number.Unscaled.Sign() != 0, true
	}
	return nil, false
}

func convertTime(t time.Time, to schema.Type) (schema.Value, bool) {
	if to.Kind == schema.KindDate {
		return schema.DayOf(t.UTC()), true
	}
	return schema.InstantOf(t), to.Kind == schema.KindDatetime
}

func convertText(text string, to schema.Type) (schema.Value, bool) {
	switch to.Kind {
	case schema.KindInteger, schema.KindNumber:
		if number, ok := parseNumber(text); ok {
			return convertExact(number, to)
		}
	case schema.KindFloat:
		f, err := strconv.ParseFloat(text, 64)
		return f, err == nil && !strings.ContainsAny(text, "xX_")
	case schema.KindBoolean:
		switch strings.ToLower(text) {
		case "true", "t", "yes", "y", "1":
			return true, true
		case "false", "f", "no", "n", "0":
			return false, true
		}
	case schema.KindDate, schema.KindDatetime:
		if t, ok := parseISOTime(text); ok {
			return convertTime(t, to)
		}
	}
	return nil, false
}

// parseNumber reads digits with an optional sign, point and exponent.
func parseNumber(text string) (schema.Decimal, bool) {
	const longest = 1000 // bounds the work that one value can ask for
	exponent := 0
	if at := strings.IndexAny(text, "eE"); at >= 0 {
		var err error
		if exponent, err = strconv.Atoi(text[at+1:]); err != nil || math.Abs(float64(exponent)) > longest {
			return schema.Decimal{}, false
		}
		text = text[:at]
	}
	if len(text) > longest {
		return schema.Decimal{}, false
	}
	number, ok := schema.ParseDecimal(text)
	if number.Scale -= exponent; ok && number.Scale < 0 {
		number, _ = number.Rescale(0)
	}
	return number, ok
}

var isoTime = regexp.MustCompile(`^(\d{4})[-/](\d\d?)[-/](\d\d?)(?:[Tt ]+(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d{1,9}))?)?)?` +
	` ?(?:[Zz]|UTC|GMT|([+-])([01]\d)(?::?([0-5]\d))?)?$`)

// parseISOTime reads a date with an optional time and offset. With no offset it is in UTC.
func parseISOTime(text string) (time.Time, bool) {
	for _, layout := range [...]string{time.DateOnly, time.RFC3339, time.DateTime} { // the common forms, quickly
		if len(text) == len(layout) || layout == time.RFC3339 && len(text) > len(time.DateTime) {
			if t, err := time.Parse(layout, text); err == nil {
				return t, true
			}
		}
	}
	parts := isoTime.FindStringSubmatch(text)
	if parts == nil {
		return time.Time{}, false
	}
	parts[7] += strings.Repeat("0", 9-len(parts[7]))
	var n [11]int
	for i, part := range parts {
		n[i], _ = strconv.Atoi(part) // a missing part is 0
	}
	t := time.Date(n[1], time.Month(n[2]), n[3], n[4], n[5], n[6], n[7], time.UTC)
	exists := int(t.Month()) == n[2] && t.Day() == n[3] && n[4] < 24 && n[5] < 60 && n[6] < 60
	offset := time.Duration(n[9])*time.Hour + time.Duration(n[10])*time.Minute
	if parts[8] == "-" {
		offset = -offset
	}
	return t.Add(-offset), exists
}
