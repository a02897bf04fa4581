package spark

import (
	"fmt"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/tarndata/tarn/internal/schema"
)

// longestMadeText bounds REPEAT and the paddings.
const longestMadeText = 1 << 20

func (p *printer) textCall(c call) string {
	s := c.sql
	tooLong := func() string {
		return p.raise(fmt.Sprintf("overflow: the text would be longer than %d characters; check the count", longestMadeText))
	}
	switch c.Func {
	case "concat", "concat_ws", "length", "octet_length", "replace", "translate", "contains", "instr", "ascii", "levenshtein", "md5", "sha1", "hex":
		return c.Func + "(" + strings.Join(s, ", ") + ")"
	case "starts_with", "ends_with":
		return p.fill(strings.ReplaceAll(c.Func, "_", "")+"($1, $2)", s...)
	case "key":
		return p.key(c)
	case "like", "ilike":
		return p.like(c)
	case "lower":
		return lower(s[0])
	case "upper":
		return p.upper(s[0])
	case "proper":
		return p.proper(s[0])
	case "trim":
		return p.fill("btrim($1, $2)", s...)
	case "ltrim":
		return p.fill("TRIM(LEADING $2 FROM $1)", s...)
	case "rtrim":
		return p.fill("TRIM(TRAILING $2 FROM $1)", s...)
	case "zero_as_one":
		return p.fill("CASE WHEN $1 = 0 THEN 1L ELSE $1 END", s...)
	case "substring":
		if len(s) == 2 {
			return p.fill("substring($1, $2)", s[0], p.small(s[1]))
		}
		return p.fill("substring($1, $2, CASE WHEN $2 = 0 THEN $3 - 1 ELSE $3 END)", s[0], p.small(s[1]), p.small(s[2]))
	case "left":
		return p.fill("substring($1, 1, CASE WHEN $2 < 0 THEN length($1) + $2 ELSE $2 END)", s[0], p.small(s[1]))
	case "right":
		return p.fill("CASE WHEN $2 < 0 THEN substring($1, 1 - $2) ELSE substring($1, -$2, $2) END", s[0], p.small(s[1]))
	case "lpad", "rpad":
		return p.fill(fmt.Sprintf("CASE WHEN $2 > %d AND $2 > length($1) AND $3 <> '' THEN %s ELSE %s($1, $2, $3) END", longestMadeText, tooLong(), c.Func),
			s[0], p.small(s[1]), s[2])
	case "repeat":
		return p.fill(fmt.Sprintf("CASE WHEN $2 > 1 AND CAST(length($1) AS long) * $2 > %d THEN %s ELSE repeat($1, $2) END", longestMadeText, tooLong()), s[0], p.small(s[1]))
	case "reverse": // keeps a letter and its accents together
		return p.fill("CASE WHEN length($1) = octet_length($1) THEN reverse($1) ELSE array_join(reverse("+extractAll("$1", `\X`)+"), '') END", s...)
	case "strip_accents":
		return p.stripAccents(s[0])
	case "instr_nth":
		return p.nthPlace(s)
	case "split_part":
		return p.strict("CASE WHEN $3 = 0 THEN '' ELSE coalesce(try_element_at("+splitPlainly("$1", "$2")+", $3), '') END", s[0], s[1], p.small(s[2]))
	case "substring_index":
		const kept = "CASE WHEN $2 = '' THEN '' WHEN $3 >= 0 THEN array_join(slice($1, 1, least($3, size($1))), $2) " +
			"ELSE array_join(slice($1, greatest($3, -size($1)), size($1)), $2) END"
		return p.strict(kept, p.fill(splitPlainly("$1", "$2"), s[0], s[1]), s[1], p.small(s[2]))
	case "chr":
		return p.fill("CASE WHEN $1 BETWEEN 0 AND 1114111 AND $1 NOT BETWEEN 55296 AND 57343 "+
			"THEN substring(decode(unhex(concat('00000020', lpad(hex($1), 8, '0'))), 'UTF-32'), 2) END", s...)
	case "soundex":
		return "soundex(upper(" + replaceAll(s[0], "[^A-Za-z\u0131\u017f]", "") + "))"
	}
	return p.encodingCall(c)
}

func (p *printer) encodingCall(c call) string {
	text := func(bytes string) string { return "try_validate_utf8(CAST(" + bytes + " AS string))" }
	switch c.Func {
	case "sha256":
		return p.fill("sha2($1, 256)", c.sql...)
	case "sha2":
		return p.fill("sha2($1, CAST($2 AS int))", c.sql...)
	case "hash":
		return p.fill("conv(left(md5($1), 15), 16, 10)", c.sql...)
	case "encode_base64":
		return replaceAll("base64(CAST("+c.sql[0]+" AS binary))", `[\r\n]`, "")
	case "decode_base64":
		bare := replaceAll("TRIM(TRAILING "+quoteText("=\r\n")+" FROM "+c.sql[0]+")", `[\r\n]`, "")
		return p.fill("CASE WHEN length($1) % 4 <> 1 AND "+matches("$1", `[A-Za-z0-9+/]*+`)+" THEN "+text("unbase64($1)")+" END", bare)
	case "url_encode":
		return p.fill("replace(replace(replace(url_encode($1), '+', '%20'), '*', '%2A'), '%7E', '~')", c.sql...)
	case "url_decode":
		digits := p.each(extractAll("$1", `%..|[^%]++`), func(part string) string {
			return fmt.Sprintf("CASE WHEN startswith(%[1]s, '%%') THEN substring(%[1]s, 2) ELSE hex(replace(%[1]s, '+', ' ')) END", part)
		})
		return p.fill("CASE WHEN "+matches("$1", `(?:%\p{XDigit}{2}|[^%]++)*+`)+" THEN "+text("unhex(array_join("+digits+", ''))")+" END", c.sql...)
	}
	return ""
}

// key prints what schema.FormatKey does.
func (p *printer) key(c call) string {
	parts := make([]string, len(c.sql))
	for i, arg := range c.sql {
		part := p.cast(arg, c.typeOf(i), schema.Text, false)
		if c.typeOf(i).Kind == schema.KindText {
			part = `replace(replace(` + part + `, '\\', '\\\\'), '_', concat('\\', '_'))`
		}
		parts[i] = `coalesce(` + part + `, '\\N')`
	}
	return "concat_ws('_', " + strings.Join(parts, ", ") + ")"
}

// like rewrites the pattern for a backslash as its escape. Spark always has an escape, and lets it escape only wildcards.
func (p *printer) like(c call) string {
	text, pattern, escape := c.sql[0], c.sql[1], ""
	if len(c.Args) > 2 {
		escape, _ = constant[string](c.Args[2])
	}
	if c.Func == "ilike" {
		text, pattern = lower(text), lower(pattern)
	}
	if escape == "" {
		return "(" + text + " LIKE replace(" + pattern + `, '\\', '\\\\'))`
	}
	if strings.ContainsAny(escape, "%_'") || escape < " " {
		return p.refusef("LIKE with ESCAPE %q", escape)
	}
	e := quoteRegex(escape)
	return "(" + text + " LIKE " + replaceAll(pattern, "(?s)("+e+"[%_"+e+"])|"+e+"(.)", "$1$2") + " ESCAPE " + quoteText(escape) + ")"
}

// lower maps one character to one, whatever its neighbours are. Spark would treat two letters otherwise.
func lower(text string) string { return "lower(replace(replace(" + text + ", 'İ', 'i'), 'Σ', 'σ'))" }

// upper maps one character to one, where Spark would give SS for ß.
func (p *printer) upper(text string) string {
	each := p.each(extractAll("$1", `(?s).`), func(letter string) string { return oneCapital("replace(" + letter + ", 'ß', 'ẞ')") })
	return p.fill("CASE WHEN length(upper($1)) = length($1) THEN upper($1) ELSE array_join("+each+", '') END", text)
}

// mapping lists the characters of a range for which convert gives another, and those others.
func mapping(first, last rune, convert func(rune) rune) (from, to string) {
	for r := first; r <= last; r++ {
		if other := convert(r); other >= 0 {
			from, to = from+string(r), to+string(other)
		}
	}
	return from, to
}

// oneCapital is a character in upper case. Of those that Spark would make several, only Greek ones have a capital.
func oneCapital(letter string) string {
	from, to := mapping(0x1f80, 0x1ff3, func(r rune) rune {
		if unicode.ToUpper(r) == r {
			return -1
		}
		return unicode.ToUpper(r)
	})
	return fmt.Sprintf("CASE WHEN length(upper(%[1]s)) = 1 THEN upper(%[1]s) ELSE translate(%[1]s, %[2]s, %[3]s) END", letter, quoteText(from), quoteText(to))
}

// proper cuts after each character that is in no word. Each part then has one capital, at its start.
func (p *printer) proper(text string) string {
	from, to := mapping(0, 0x10ff, func(r rune) rune {
		if unicode.ToTitle(r) == unicode.ToUpper(r) {
			return -1
		}
		return unicode.ToTitle(r)
	})
	return "array_join(" + p.each(extractAll(text, `(?s)(?=.)[\p{L}\p{Nd}\p{M}]*+.?`), func(part string) string {
		first := "left(" + part + ", 1)"
		return fmt.Sprintf("concat(CASE WHEN contains(%[1]s, %[3]s) THEN translate(%[3]s, %[1]s, %[2]s) ELSE %[4]s END, %[5]s)",
			quoteText(from), quoteText(to), first, oneCapital(first), lower("substring("+part+", 2)"))
	}) + ", '')"
}

// stripAccents spells out Unicode's decompositions, since Spark has no function for them.
func (p *printer) stripAccents(text string) string {
	const lastComposed = 0x2fa1d
	var from, to []rune
	for r := rune(0xc0); r <= lastComposed; r++ {
		decomposed := norm.NFD.PropertiesString(string(r)).Decomposition()
		bare := []rune(strings.Map(func(r rune) rune {
			if unicode.IsMark(r) {
				return -1
			}
			return r
		}, string(decomposed)))
		if len(bare) == 1 {
			from, to = append(from, r), append(to, bare[0])
		}
	}
	apart := p.raise("STRIP_ACCENTS on Spark cannot join the Korean letters of ", shown("$1"), " into syllables; remove `engine: spark`")
	return p.fill(fmt.Sprintf("CASE WHEN regexp_like($1, %s) THEN %s ELSE translate(%s, %s, %s) END",
		quoteText(`[\u1161-\u1175\u11a8-\u11c2]`), apart, replaceAll("$1", `\p{M}`, ""), quoteText(string(from)), quoteText(string(to))), text)
}

// splitPlainly is the array of the parts between separators. An empty separator parts the characters.
func splitPlainly(text, separator string) string {
	return fmt.Sprintf(`CASE WHEN %[2]s <> '' THEN split(%[1]s, concat('\\Q', replace(%[2]s, '\\E', '\\E\\\\E\\Q'), '\\E'), -1) `+
		`WHEN %[2]s = '' THEN %[3]s END`, text, separator, extractAll(text, `(?s).|\A\z`))
}

// nthPlace is INSTR with a start and an occurrence. Occurrences may overlap, and a start of 0 means 1.
func (p *printer) nthPlace(args []string) string {
	const last = "(length($1) - length($2) + 1)"
	const places = "CASE WHEN $3 >= 0 AND greatest($3, 1) <= " + last + " THEN sequence(greatest($3, 1), " + last + ") " +
		"WHEN $3 < 0 AND least(length($1) + $3 + 1, " + last + ") >= 1 THEN sequence(least(length($1) + $3 + 1, " + last + "), 1) END"
	at := p.newName("v")
	return p.strict(fmt.Sprintf("coalesce(get(filter(%s, %s -> substring($1, %[2]s, length($2)) = $2), $4 - 1), 0)", places, at),
		args[0], args[1], p.small(args[2]), p.small(args[3]))
}
