package enginetest

import (
	"math"
	"math/big"
	"math/rand/v2"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

// sampler draws the values on which engines tend to differ.
type sampler struct{ *rand.Rand }

// Sample is rows of awkward values, in the columns that testdata/compared.txt describes. One value in twelve is null.
func Sample(seed uint64, rows int) *plan.Values {
	s := sampler{rand.New(rand.NewPCG(seed, 0))}
	table := Table("id:integer grp:integer s:text t:text sep:text i:integer j:integer big:integer "+
		"n:number m:number huge:number money:number(18,2) fine:number(38,18) f:float g:float wild:float "+
		"ok:boolean day:date at:datetime until:datetime zone:text digits:text moment:text json:text coded:text", "")
	for id := range rows {
		row := schema.Row{int64(id), int64(s.IntN(rows/8 + 1))}
		for _, column := range table.Cols[2:] {
			if row = append(row, s.value(column)); s.IntN(12) == 0 {
				row[len(row)-1] = nil
			}
		}
		table.Rows = append(table.Rows, row)
	}
	return table
}

func (s sampler) oneOf(choices string) string {
	all := strings.Split(choices, "|")
	return all[s.IntN(len(all))]
}

func (s sampler) someOf(most int, choices string) (text string) {
	for range s.IntN(most + 1) {
		text += s.oneOf(choices)
	}
	return text
}

// number has up to that many digits, which often end in a half or in zeros.
func (s sampler) number(digits, scale int) schema.Decimal {
	text := []byte(strings.Repeat("0", 1+s.IntN(digits)))
	significant := 1 + s.IntN(len(text))
	for i := range significant {
		text[i] = "012345678995"[s.IntN(12)]
	}
	unscaled, _ := new(big.Int).SetString(s.oneOf("|-")+string(text), 10)
	return schema.Decimal{Unscaled: unscaled, Scale: scale}
}

func (s sampler) value(column *plan.Column) schema.Value {
	switch column.Name {
	case "s":
		return s.someOf(6, "a|a|b|A|ab| |,|.|1|22|é|e\u0301|ß|İ|Σ|ǆ|ᾳ|😀|%|_|\\|'|\"|$1|${x}|\n|\x1f|\u2028|+|~|*|Hw|\\E")
	case "t":
		return s.someOf(3, "a|b|A|,|.|é|%|_|\\|😀| ")
	case "sep":
		return s.oneOf("|a|aa|,|.|\\|\\E|😀| ")
	case "i", "j":
		return int64(s.IntN(15) - 7)
	case "big":
		return int64(s.Uint64()) >> (1 + s.IntN(63))
	case "n", "m":
		return s.number(18, 9)
	case "huge":
		return s.number(37, 9)
	case "money":
		return s.number(12, 2)
	case "fine":
		return s.number(24, 18)
	case "f", "g":
		return Value(s.number(9, s.IntN(8)).String(), schema.Float).(float64) / []float64{1, 1, 3}[s.IntN(3)]
	case "wild":
		return []float64{math.Float64frombits(s.Uint64()), s.NormFloat64() * math.Pow10(s.IntN(50)-25), s.Float64(), math.Ldexp(1, s.IntN(90)-45),
			Value(s.oneOf("0|-0|NaN|Infinity|-Infinity|2e23|1e21|1e-7|0.5|2.5|-1|1.005"), schema.Float).(float64)}[s.IntN(5)]
	case "ok":
		return s.IntN(2) == 0
	case "day", "at", "until":
		return s.time(column.T)
	case "zone":
		return s.oneOf("UTC|Z|Europe/Paris|America/New_York|Asia/Kolkata|Australia/Lord_Howe|+05:30|-0330|GMT+5|UTC-11")
	case "digits":
		return s.oneOf("| |\u00a0") + s.oneOf("||-|+") + s.oneOf("0|7|12.5|.5|5.|0.0000000005|9223372036854775807.5|1,5|0x10|1d|inf|NaN|Yes|f|１|") + s.oneOf("|||e2|E-3|e400|e|\t")
	case "moment":
		return s.oneOf("2026-08-14|2024-2-29|2026/02/30|0001-01-01|14/08/2026|4 aug 26|20260814|2024-366") + s.oneOf("||||||T09:30|T23:59:59.1234567891| 9:30:60|  24:00| 12:05 AM|t02:30:00,5") +
			s.oneOf("||||||||Z| UTC|+02|-0530|+23:00| Europe/Paris| PST| ")
	case "json":
		if document := s.json(3); s.IntN(5) > 0 {
			return document
		}
		return s.someOf(5, `[|]|{|}|,|:|1|01|"a"|"|tru|null| `)
	}
	return s.someOf(4, "w6k=|YQ|YWJj|/w==|=|\n|%C3%A9|%ff|%2|+|é")
}

func (s sampler) time(t schema.Type) schema.Value {
	day := s.oneOf("2024-01-31|2024-02-29|2023-02-28|2026-03-29|2026-10-25|2026-03-08|2027-01-01|2000-12-31|1969-12-31|1582-10-10|0050-06-15")
	moment := Value(day+"T"+s.oneOf("00:00:00|01:30:00|02:30:00|12:00:00.25|23:59:59.999999"), schema.Datetime).(schema.Instant).Time().AddDate(0, 0, s.IntN(3)/2*s.IntN(400))
	if t.Kind == schema.KindDate {
		return schema.DayOf(moment)
	}
	return schema.InstantOf(moment)
}

func (s sampler) json(depth int) string {
	if depth == 0 || depth < 3 && s.IntN(2) == 0 {
		return s.oneOf(`1|1|-0|10|9|1.50|1e2|12345678901234567890.10|true|null|"a"|"a"|""|"1"|"null"|"\u00e9\n"|"[,\"]"|"a b"`)
	}
	isObject, parts := s.IntN(3) == 0, make([]string, s.IntN(4))
	for i := range parts {
		if parts[i] = s.json(depth - 1); isObject {
			parts[i] = s.oneOf(`"a":|"a" : |"\u0061":|"b":`) + parts[i]
		}
	}
	if isObject {
		return "{" + strings.Join(parts, ",") + "}"
	}
	return " [" + strings.Join(parts, s.oneOf(",|, ")) + "]"
}
