package pattern

import (
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/tarndata/tarn/internal/schema"
)

var moment = time.Date(2026, time.August, 4, 0, 5, 9, 120_000_000, time.UTC)

func TestTimesReadBackInEveryStyle(t *testing.T) {
	for layout, want := range map[string]string{
		"yyyyMMddHHmmssSSS":                 "20260804000509120",
		"d MMMM yyyy, h:mm:ss.SS a":         "4 August 2026, 12:05:09.12 AM",
		"EEE yy-DDD kk:mm:ss.SSSxxx":        "Tue 26-216 24:05:09.120+00:00",
		"%FT%T.%f%z":                        "2026-08-04T00:05:09.120000+0000",
		"%d'%m'x%Y [%H%M%S.%g]":             "04'08'x2026 [000509.120]",
		`YYYY-MM-DD"T"HH24:MI:SS.MS`:        "2026-08-04T00:05:09.120",
		"Dy, dd Mon yyyy hh12:mi:ss.us a.m": "",
		"yyyy 'at":                          "",
		"yyyy[[MM]]":                        "",
		"%Q":                                "",
	} {
		java, err := ToJava(layout, false)
		var compiled Time
		if err == nil {
			compiled, err = CompileTime(java)
		}
		if got := compiled.Format(moment); got != want || (err == nil) != (want != "") {
			t.Errorf("%s (%s): got %q, %v; want %q", layout, java, got, err, want)
		}
		if got, ok := compiled.Parse(want); err == nil && (!ok || !got.Equal(moment)) {
			t.Errorf("%s reads %q as %v, %t", layout, want, got, ok)
		}
	}
}

func TestTimesThatDoNotExistAreNotRead(t *testing.T) {
	for text, layout := range map[string]string{
		"2026-13-01": "yyyy-MM-dd", "2026-366": "yyyy-DDD", "2026-08-04 x": "yyyy-MM-dd", "24:00": "HH:mm",
		"26-08-04": "yyyy-MM-dd", "2026 Mars": "yyyy z", "2026 Local": "yyyy z", "": "yyyy",
	} {
		compiled, _ := CompileTime(layout)
		if got, ok := compiled.Parse(text); ok {
			t.Errorf("%q by %s is %v", text, layout, got)
		}
	}
}

func FuzzPatterns(f *testing.F) {
	f.Add("yyyy-MM-dd['T'HH:mm:ss.SSS a XXX]", "2026-08-04T00:05:09.120 AM +02:00")
	f.Add("%d/%m/%Y 'x'", "04/08/2026 'x'")
	f.Add("FM$9,990.00", "-1234.565")
	f.Add("#,##0.0#%;(#)", "0.5")
	f.Add("$.a[*]['b'][-1].*", `{"a":[{"b":[[1]]}]}`)
	f.Fuzz(func(t *testing.T, layout, text string) {
		for _, preferPostgres := range []bool{false, true} {
			java, err := ToJava(layout, preferPostgres)
			if compiled, compileErr := CompileTime(java); err == nil && compileErr == nil {
				compiled.Parse(text)
				compiled.Parse(compiled.Format(moment))
			} else if err == nil && java != layout && preferPostgres && !javaOnly.MatchString(layout) {
				t.Errorf("%q became %q, which does not compile: %v", layout, java, compileErr)
			}
		}
		java, _, _ := NumberToJava(layout)
		for _, layout := range []string{layout, java} {
			number, isNumber := schema.ParseDecimal(text)
			if compiled, err := CompileNumber(layout); err == nil && isNumber && compiled.Format(number) == "" {
				t.Errorf("%s by %q is empty", text, layout)
			}
		}
		if path, err := CompilePath(layout); err == nil && gjson.Valid(text) {
			if found := path.Select(gjson.Parse(text)); len(found) > 1 && !path.IsPlural() {
				t.Errorf("%q selects %d values", layout, len(found))
			}
		}
	})
}
