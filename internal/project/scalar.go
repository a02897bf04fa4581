package project

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tarndata/tarn/internal/schema"
)

// isScalar reports whether values of the type are written as one value.
func isScalar(t reflect.Type) bool {
	switch t {
	case reflect.TypeFor[Text](), reflect.TypeFor[schema.Type](), reflect.TypeFor[time.Time]():
		return true
	}
	return t.Kind() != reflect.Struct && t.Kind() != reflect.Slice && t.Kind() != reflect.Pointer
}

func (d *decoder) decodeScalar(e entry, target reflect.Value, choices []string) {
	text := strings.TrimSpace(e.value.text)
	var err error
	switch value := target.Addr().Interface().(type) {
	case *Text:
		*value = e.value.asText()
	case *schema.Type:
		*value, err = schema.ParseType(text)
	case *time.Time:
		*value, err = parseTime(text)
	case *time.Duration:
		*value, err = ParseDuration(text)
	case *Bytes:
		*value, err = ParseBytes(text)
	case *Limit:
		*value, err = ParseLimit(text)
	case *bool:
		*value, err = parseBool(text)
	case *int:
		if *value, err = strconv.Atoi(strings.ReplaceAll(text, "_", "")); err != nil || *value < 0 {
			err = fmt.Errorf("%q is not a whole number of 0 or more", text)
		}
	case *float64:
		if *value, err = strconv.ParseFloat(text, 64); err != nil || math.IsNaN(*value) {
			err = fmt.Errorf("%q is not a number such as 0.9", text)
		}
	default:
		if choices == nil {
			target.SetString(e.value.text)
		} else if text, err = choose(text, choices); err == nil {
			target.SetString(text)
		}
	}
	if err != nil {
		d.faultf(e.at, "%s: %v", e.key, err)
	}
}

func choose(text string, choices []string) (string, error) {
	for _, choice := range choices {
		if strings.EqualFold(text, choice) {
			return choice, nil
		}
	}
	return "", fmt.Errorf("%q%s is not %s", text, schema.DidYouMean(text, choices), listOf(choices, "%s", "or"))
}

func parseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, fmt.Errorf("%q is not true or false", text)
}

func parseTime(text string) (time.Time, error) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly} {
		if t, err := time.Parse(layout, strings.Replace(text, " ", "T", 1)); err == nil {
			return t.UTC(), nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is not a time such as 2026-08-14T09:30:00Z", text)
}

var (
	amountAndUnit = regexp.MustCompile(`^\s*(\d+(?:\.\d+)?)\s*([a-z]*)`)
	errTooLarge   = errors.New("the amount is too large")

	durationUnits = map[string]float64{
		"s": 1e9, "second": 1e9, "m": 60e9, "min": 60e9, "minute": 60e9, "h": 3600e9, "hour": 3600e9,
		"d": 86400e9, "day": 86400e9, "w": 7 * 86400e9, "week": 7 * 86400e9,
	}
	byteUnits = map[string]float64{
		"kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12, "kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40,
		"b": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40,
	}
)

// ParseDuration reads a length of time such as 7d, 12h, 1d12h, "30 days" or 0.
func ParseDuration(text string) (time.Duration, error) {
	amount, err := sumUnits(text, durationUnits, "a length of time such as 7d, 12h, 30m or 0")
	return time.Duration(amount), err
}

// ParseBytes reads a size such as 2GiB or 500MB.
func ParseBytes(text string) (Bytes, error) {
	amount, err := sumUnits(text, byteUnits, "a size such as 2GiB or 500MB")
	return Bytes(amount), err
}

func sumUnits(text string, units map[string]float64, wanted string) (int64, error) {
	rest, total := strings.ToLower(strings.TrimSpace(text)), 0.0
	for rest != "0" {
		parts := amountAndUnit.FindStringSubmatch(rest)
		if parts == nil {
			return 0, fmt.Errorf("%q is not %s", text, wanted)
		}
		unit := units[parts[2]]
		if unit == 0 && len(parts[2]) > 2 {
			unit = units[strings.TrimSuffix(parts[2], "s")]
		}
		if unit == 0 {
			return 0, fmt.Errorf("%q is not %s", text, wanted)
		}
		amount, _ := strconv.ParseFloat(parts[1], 64) // overflow gives infinity, caught below
		if total += amount * unit; total >= math.MaxInt64 {
			return 0, errTooLarge
		}
		if rest = rest[len(parts[0]):]; rest == "" {
			break
		}
	}
	return int64(total), nil
}
