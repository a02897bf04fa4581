package schema

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
)

// Value is one cell: nil, string, int64, Decimal, float64, bool, Day or Instant.
type Value = any

// Row is one value per field, in field order.
type Row = []Value

// Day is a calendar day, counted from 1970-01-01.
type Day int32

// Instant is a moment, in microseconds from 1970-01-01T00:00:00Z.
type Instant int64

const secondsPerDay = 24 * 60 * 60

// DayOf is the calendar day that t shows in its own zone.
func DayOf(t time.Time) Day {
	year, month, day := t.Date()
	return Day(time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix() / secondsPerDay)
}

// InstantOf cuts t to microseconds.
func InstantOf(t time.Time) Instant { return Instant(t.UnixMicro()) }

// Time is the day's midnight in UTC.
func (d Day) Time() time.Time { return time.Unix(int64(d)*secondsPerDay, 0).UTC() }

// Time is the instant in UTC.
func (i Instant) Time() time.Time { return time.UnixMicro(int64(i)).UTC() }

func (d Day) String() string { return d.Time().Format(time.DateOnly) }

func (i Instant) String() string { return i.Time().Format("2006-01-02T15:04:05.999999Z") }

// Decimal is the exact number Unscaled / 10^Scale. Its digits are never changed in place.
type Decimal struct {
	Unscaled *big.Int
	Scale    int
}

var powersOfTen = func() (powers [2*MaxPrecision + 1]*big.Int) {
	powers[0] = big.NewInt(1)
	for i := 1; i < len(powers); i++ {
		powers[i] = new(big.Int).Mul(powers[i-1], big.NewInt(10))
	}
	return powers
}()

func powerOfTen(n int) *big.Int {
	if n < len(powersOfTen) {
		return powersOfTen[n]
	}
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil)
}

// ParseDecimal reads plain digits with an optional sign and point.
func ParseDecimal(text string) (Decimal, bool) {
	whole, fraction, _ := strings.Cut(text, ".")
	if strings.ContainsAny(fraction, "+-") {
		return Decimal{}, false
	}
	digits := whole + fraction
	if small, err := strconv.ParseInt(digits, 10, 64); err == nil {
		return Decimal{big.NewInt(small), len(fraction)}, true
	}
	unscaled, ok := new(big.Int).SetString(digits, 10)
	return Decimal{unscaled, len(fraction)}, ok
}

// Rescale gives the number with that many decimals, rounding half away from zero, and whether nothing was lost.
func (d Decimal) Rescale(scale int) (result Decimal, exact bool) {
	switch {
	case scale == d.Scale:
		return d, true
	case scale > d.Scale:
		return Decimal{new(big.Int).Mul(d.Unscaled, powerOfTen(scale-d.Scale)), scale}, true
	}
	divisor := powerOfTen(d.Scale - scale)
	quotient, remainder := new(big.Int).QuoRem(d.Unscaled, divisor, new(big.Int))
	exact = remainder.Sign() == 0
	if remainder.Lsh(remainder, 1).CmpAbs(divisor) >= 0 {
		quotient.Add(quotient, big.NewInt(int64(d.Unscaled.Sign())))
	}
	return Decimal{quotient, scale}, exact
}

// Fits reports whether the number has at most that many digits at its own scale.
func (d Decimal) Fits(precision int) bool { return d.Unscaled.CmpAbs(powerOfTen(precision)) < 0 }

// Rat is the number as an exact fraction.
func (d Decimal) Rat() *big.Rat { return new(big.Rat).SetFrac(d.Unscaled, powerOfTen(d.Scale)) }

// String has no exponent and no trailing zeros.
func (d Decimal) String() string {
	digits := new(big.Int).Abs(d.Unscaled).String()
	if d.Scale > 0 {
		digits = strings.Repeat("0", max(0, d.Scale+1-len(digits))) + digits
		point := len(digits) - d.Scale
		digits = strings.TrimSuffix(digits[:point]+"."+strings.TrimRight(digits[point:], "0"), ".")
	}
	if d.Unscaled.Sign() < 0 {
		return "-" + digits
	}
	return digits
}

// Format prints a value as CSV output and keys show it. Null prints as nothing.
func Format(value Value) string {
	switch v := value.(type) {
	case nil:
		return ""
	case string:
		return v
	case int64:
		return strconv.FormatInt(v, 10)
	case bool:
		return strconv.FormatBool(v)
	case float64:
		return formatFloat(v)
	}
	return fmt.Sprint(value)
}

func formatFloat(f float64) string {
	switch {
	case f == 0:
		return "0"
	case math.IsInf(f, 1):
		return "Infinity"
	case math.IsInf(f, -1):
		return "-Infinity"
	}
	return strconv.FormatFloat(f, 'f', -1, 64)
}

var keyEscaper = strings.NewReplacer(`\`, `\\`, `_`, `\_`)

// FormatKey joins parts as KEY() does: different parts never give the same text.
func FormatKey(parts ...Value) string {
	texts := make([]string, len(parts))
	for i, part := range parts {
		if part == nil {
			texts[i] = `\N`
		} else {
			texts[i] = keyEscaper.Replace(Format(part))
		}
	}
	return strings.Join(texts, "_")
}
