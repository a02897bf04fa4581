package spelling

import (
	"math/big"
	"regexp"
	"testing"
	"time"
)

var cleanNumber = regexp.MustCompile(`^-?\d{1,30}(\.\d{1,30})?(e-?\d{1,2})?$`)

// FuzzNumber holds clean numbers to math/big, and the quick path to the exact one.
func FuzzNumber(f *testing.F) {
	for _, seed := range []string{"1.5", "-0.125e3", "($1,234.50)", "1.234", "1 234,5 €", "12,34,567", "５%"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, mark := range []Reading{Point, Comma, Either} {
			n, ok := ParseNumber(text, mark)
			clean := mark != Comma && cleanNumber.MatchString(text)
			if !ok {
				if clean {
					t.Fatalf("%q was refused", text)
				}
				continue
			}
			unscaled, scale := n.Exact()
			got := new(big.Rat).SetFrac(unscaled, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil))
			if small, ok := n.Small(4); ok && big.NewRat(small, 10_000).Cmp(got) != 0 {
				t.Fatalf("%q is %s, but quickly %d", text, got, small)
			}
			if clean {
				if want, _ := new(big.Rat).SetString(text); got.Cmp(want) != 0 {
					t.Fatalf("%q was read as %s", text, got)
				}
			}
			if n.Shows == Either {
				_, asPoint := ParseNumber(text, Point)
				if _, asComma := ParseNumber(text, Comma); !asPoint || !asComma {
					t.Fatalf("%q is not ambiguous", text)
				}
			}
		}
	})
}

// FuzzTime checks that only real days are accepted, and holds RFC 3339 to the standard library.
func FuzzTime(f *testing.F) {
	for _, seed := range []string{"2026-03-04T09:30:00.5+01:00", "3/4/26 1:05 PM", "Wed, 4th March 2026", "20260304T093000Z"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		parsed, ok := ParseTime(text)
		if !ok {
			return
		}
		checkReal(t, parsed)
		if parsed.Shows == Either {
			checkReal(t, parsed.Swapped())
		}
		if want, err := time.Parse(time.RFC3339Nano, text); err == nil && !parsed.In(time.UTC).Equal(want.Truncate(time.Microsecond)) {
			t.Fatalf("%q was read as %s", text, parsed.In(time.UTC))
		}
	})
}

func FuzzPattern(f *testing.F) {
	f.Add("dd/MM/yyyy[ HH:mm]", "03/04/2026 10:00")
	f.Add("EEE, d MMM yy 'at' h:mm:ss.SSS a XXX", "Wed, 4 Mar 26 at 1:05:00.1 PM +01:00")
	f.Add("epoch_millis", "1e12")
	f.Add("excel", "46106.5")
	f.Fuzz(func(t *testing.T, format, text string) {
		if pattern, err := CompilePattern(format); err == nil {
			if parsed, ok := pattern.Parse(text); ok {
				checkReal(t, parsed)
			}
		}
	})
}

func checkReal(t *testing.T, parsed Time) {
	parsed.Offset = 0
	if shown := TimeOf(parsed.In(time.UTC)); shown.Year != parsed.Year || shown.Month != parsed.Month || shown.Day != parsed.Day || shown.Hour != parsed.Hour {
		t.Fatalf("%+v is not a real time", parsed)
	}
}
