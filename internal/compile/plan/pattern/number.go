package pattern

import (
	"errors"
	"math/big"
	"regexp"
	"strings"

	"github.com/tarndata/tarn/internal/schema"
)

// Number is a compiled Java number pattern, such as $#,##0.00.
type Number struct {
	positive, negative           [2]string // before and after the digits
	fewestWhole, groupSize       int
	fewestDecimals, mostDecimals int
	percent                      bool
}

var numberPattern = regexp.MustCompile(`^([^#0,.;]*)([#0,]*)(?:\.([#0]*))?([^#0,.;]*)(;([^#0,.;]*)[#0,.]+([^#0,.;]*))?$`)

// CompileNumber reads a Java number pattern, which may have a second one for negative numbers after a semicolon.
func CompileNumber(pattern string) (Number, error) {
	parts := numberPattern.FindStringSubmatch(pattern)
	if parts == nil || !strings.ContainsAny(pattern, "#0") {
		return Number{}, errors.New("write 0 for a digit and # for an optional one, as in #,##0.00")
	}
	unquote := func(text string) string { return strings.ReplaceAll(text, "'", "") }
	n := Number{
		positive:    [2]string{unquote(parts[1]), unquote(parts[4])},
		negative:    [2]string{"-" + unquote(parts[1]), unquote(parts[4])},
		fewestWhole: strings.Count(parts[2], "0"), fewestDecimals: strings.Count(parts[3], "0"), mostDecimals: len(parts[3]),
		percent: strings.Contains(quotedText.ReplaceAllString(parts[1]+parts[4], ""), "%"),
	}
	if parts[5] != "" {
		n.negative = [2]string{unquote(parts[6]), unquote(parts[7])}
	}
	if comma := strings.LastIndex(parts[2], ","); comma >= 0 {
		n.groupSize = len(parts[2]) - comma - 1
	}
	if n.fewestDecimals == 0 {
		n.fewestWhole = max(n.fewestWhole, 1)
	}
	return n, nil
}

// Grouped is the pattern with thousands separators and exactly that many decimals.
func Grouped(decimals int) Number {
	return Number{negative: [2]string{"-"}, fewestWhole: 1, groupSize: 3, fewestDecimals: decimals, mostDecimals: decimals}
}

// Format prints a number, with halves rounded to even.
func (n Number) Format(number schema.Decimal) string {
	if n.percent {
		number.Scale -= 2
	}
	number = RoundEven(number, n.mostDecimals)
	digits := new(big.Int).Abs(number.Unscaled).String()
	digits = strings.Repeat("0", max(0, n.mostDecimals-len(digits))) + digits
	whole, decimals := strings.TrimLeft(digits[:len(digits)-n.mostDecimals], "0"), digits[len(digits)-n.mostDecimals:]
	whole = strings.Repeat("0", max(0, n.fewestWhole-len(whole))) + whole
	for at := len(whole) - n.groupSize; n.groupSize > 0 && at > 0; at -= n.groupSize {
		whole = whole[:at] + "," + whole[at:]
	}
	if decimals = decimals[:max(n.fewestDecimals, len(strings.TrimRight(decimals, "0")))]; decimals != "" {
		whole += "." + decimals
	}
	if number.Unscaled.Sign() < 0 {
		return n.negative[0] + whole + n.negative[1]
	}
	return n.positive[0] + whole + n.positive[1]
}

// RoundEven gives the number with that many decimals, and halves rounded to the even neighbour.
func RoundEven(number schema.Decimal, scale int) schema.Decimal {
	rounded, exact := number.Rescale(scale)
	if exact || rounded.Unscaled.Bit(0) == 0 {
		return rounded
	}
	twice := schema.Decimal{Unscaled: new(big.Int).Lsh(number.Unscaled, 1), Scale: number.Scale}
	if _, half := twice.Rescale(scale); half {
		rounded.Unscaled = new(big.Int).Sub(rounded.Unscaled, big.NewInt(int64(number.Unscaled.Sign())))
	}
	return rounded
}

var postgresNumber = regexp.MustCompile(`^(FM)?(\$?)([90,G]*)(?:[.D]([90]+))?$`)

// NumberToJava rewrites a PostgreSQL number pattern as Java's, and counts its decimals.
func NumberToJava(pattern string) (java string, decimals int, err error) {
	parts := postgresNumber.FindStringSubmatch(strings.ToUpper(pattern))
	if parts == nil {
		return "", 0, errors.New("write 9 for a digit and 0 for one that always shows, as in FM9,990.00")
	}
	whole := strings.NewReplacer("9", "#", "G", ",").Replace(parts[3])
	if zero := strings.Index(whole, "0"); zero >= 0 {
		whole = whole[:zero] + strings.ReplaceAll(whole[zero:], "#", "0")
	}
	shown := len(parts[4])
	if parts[1] != "" {
		shown = strings.LastIndex(parts[4], "0") + 1
	}
	return parts[2] + whole + "." + strings.Repeat("0", shown) + strings.Repeat("#", len(parts[4])-shown), len(parts[4]), nil
}
