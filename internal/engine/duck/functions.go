package duck

import (
	"fmt"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

// templates give the SQL of the calls that DuckDB computes, by name and number of arguments.
var templates = map[string]string{
	"not/1":     "(NOT $1)",
	"is_null/1": "($1 IS NULL)",
	"same/2":    "($1 IS NOT DISTINCT FROM $2)",
	"nullif/2":  "CASE WHEN $1 = $2 THEN NULL ELSE $1 END",
	"like/2":    "($1 LIKE $2)",
	"like/3":    "($1 LIKE $2 ESCAPE $3)",
	"ilike/2":   "($1 ILIKE $2)",
	"ilike/3":   "($1 ILIKE $2 ESCAPE $3)",

	"octet_length/1": "strlen($1)",
	"substring/3":    "substring($1, $2, CASE WHEN $3 < 0 THEN 0 WHEN $3 > 2147483647 THEN 2147483647 ELSE $3 END)",
	"zero_as_one/1":  "CASE WHEN $1 = 0 THEN 1 ELSE $1 END",

	"regexp_like/2":        "regexp_matches($1, $2)",
	"regexp_extract/3":     "regexp_extract($1, $2, CAST($3 AS INTEGER))",
	"regexp_substr/2":      "CASE WHEN regexp_matches($1, $2) THEN regexp_extract($1, $2) END",
	"regexp_extract_all/3": "CAST(to_json(regexp_extract_all($1, $2, CAST($3 AS INTEGER))) AS VARCHAR)",
	"regexp_count/2":       "len(regexp_extract_all($1, $2))",
	"regexp_split/2":       "CAST(to_json(string_split_regex($1, $2)) AS VARCHAR)",
	"string_split/2":       "CAST(to_json(string_split($1, $2)) AS VARCHAR)",

	"hash/1":          "('0x' || left(md5($1), 15))",
	"encode_base64/1": "to_base64(encode($1))",

	// The 90 bits that lie before the point once a float is scaled. No step rounds.
	"float_part/2": "CAST(trunc($1 * $2) - trunc($1 * $2 / 1237940039285380274899124224e0) * 1237940039285380274899124224e0 AS HUGEINT)",

	"negate/1": "(- $1)",
	"pmod/2":   "CASE WHEN sign($1 % nullif($2, 0)) = -sign($2) THEN $1 % nullif($2, 0) + $2 ELSE $1 % nullif($2, 0) END",
	"sqrt/1":   "CASE WHEN $1 >= 0 THEN sqrt($1) END",
	"ln/1":     "CASE WHEN $1 > 0 THEN ln($1) END",
	"log10/1":  "CASE WHEN $1 > 0 THEN log10($1) END",
	"log2/1":   "CASE WHEN $1 > 0 THEN log2($1) END",
	"log/2":    "CASE WHEN $1 > 0 AND $1 <> 1 AND $2 > 0 THEN log2($2) / log2($1) END",
	"asin/1":   "CASE WHEN abs($1) <= 1 THEN asin($1) END",
	"acos/1":   "CASE WHEN abs($1) <= 1 THEN acos($1) END",

	"whole_units/3":  "date_sub($1, $2, $3)",
	"window_start/2": "make_timestamp(epoch_us($1) - (epoch_us($1) % $2 + $2) % $2)",
}

// sameInDuckDB are the calls that DuckDB computes under the same name.
var sameInDuckDB = strings.Fields(`concat_ws length lower upper trim ltrim rtrim substring left right reverse replace translate
	strip_accents contains starts_with ends_with split_part instr ascii jaro_winkler_similarity regexp_replace md5 sha1 sha256 hex url_encode
	abs sign ceil floor power cbrt exp sin cos tan atan atan2 degrees radians isnan last_day`)

// goBodies are the calls that Go computes.
var goBodies = map[string]goBody{
	"proper": onText(proper), "soundex": onText(soundex), "compress": onText(compress),
	"decode_base64": onText(decodeBase64), "url_decode": onText(decodeURL), "sha2": sha2, "chr": character,
	"instr_nth": nthPlace, "substring_index": substringIndex, "levenshtein": levenshtein,
	"repeat": repeat, "lpad": pad(true), "rpad": pad(false),

	"interpolate": interpolate, "width_bucket": widthBucket, "div": divideWhole, "format_number": formatNumber,
	"square_part": squarePart, "variance_of_totals": varianceOfTotals,
	"float_of_totals": floatOfTotals, "covariance_of_totals": covarianceOfTotals, "correlation_of_totals": correlationOfTotals,
	"round": roundWith(roundHalfAway), "bround": roundWith(roundHalfEven), "trunc": roundWith(roundTowardsZero),

	"format_time": formatTime, "parse_time": parseTime(false), "try_parse_time": parseTime(true), "make_time": makeTime,
	"from_epoch": fromEpoch, "convert_timezone": convertZone, "months_between": monthsBetween, "next_day": nextDay,

	"sequence": sequence, "array_join": arrayJoin, "array_contains": arrayContains, "array_length": arrayLength,
	"element_at": elementAt, "array_distinct": arrayDistinct, "array_sort": arraySort,
	"json_value": jsonValue, "json_query": jsonQuery, "json_elements": jsonElements, "json_valid": jsonValid,
}

// helperBodies are what the printer calls for operators, casts and lists.
var helperBodies = map[string]goBody{
	"multiply": multiplyRounded, "divide": divideExactly, "cast": castValue, "try_cast": tryCastValue,
	"json": jsonElement, "json_list": jsonList, "list_texts": listTexts,
}

// dateParts are the parts for which DuckDB's date_part has another name or meaning.
var dateParts = map[string]string{
	"dayofweek":   "dayofweek($1) + 1",
	"millisecond": "millisecond($1) % 1000",
	"microsecond": "microsecond($1) % 1000000",
	"epoch":       "(epoch_us($1) - (epoch_us($1) % 1000000 + 1000000) % 1000000) // 1000000",
	"epoch_ms":    "(epoch_us($1) - (epoch_us($1) % 1000 + 1000) % 1000) // 1000",
}

// intervals give so many of a unit.
var intervals = map[string]string{
	"year": "to_months(CAST($1 * 12 AS INTEGER))", "quarter": "to_months(CAST($1 * 3 AS INTEGER))", "month": "to_months(CAST($1 AS INTEGER))",
	"week": "to_days(CAST($1 * 7 AS INTEGER))", "day": "to_days(CAST($1 AS INTEGER))",
	"hour": "to_hours($1)", "minute": "to_minutes($1)",
	"second": "to_microseconds($1 * 1000000)", "millisecond": "to_microseconds($1 * 1000)", "microsecond": "to_microseconds($1)",
}

// timeCall prints the calls whose SQL depends on a unit of time.
func (p *printer) timeCall(c *plan.Call, args []string) (string, bool) {
	switch c.Func {
	case "date_part":
		if template, ok := dateParts[unitOf(c.Args[0])]; ok {
			return as(p.fill(template, args[1:]), c.T), true
		}
		return as(fmt.Sprintf("date_part(%s, %s)", args[0], args[1]), c.T), true
	case "date_trunc":
		return as(fmt.Sprintf("date_trunc(%s, %s)", args[0], args[1]), c.T), true
	case "date_diff":
		start := func(t string) string { return fmt.Sprintf("date_trunc(%s, %s)", args[0], as(t, schema.Datetime)) }
		return fmt.Sprintf("date_sub(%s, %s, %s)", args[0], start(args[1]), start(args[2])), true
	case "add_interval":
		if template, ok := intervals[unitOf(c.Args[2])]; ok {
			return as(args[0]+" + "+p.fill(template, args[1:2]), c.T), true
		}
	}
	return "", false
}

func unitOf(e plan.Expr) string {
	if literal, ok := e.(*plan.Literal); ok {
		return schema.Format(literal.Value)
	}
	return ""
}
