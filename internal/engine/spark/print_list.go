package spark

import (
	"fmt"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan/pattern"
	"github.com/tarndata/tarn/internal/schema"
)

// Lists and JSON are read with regular expressions. Spark's own functions would turn long numbers into floats, and
// accept text that is not JSON.

const (
	jsonString = `"(?:[^"\\]++|\\.)*+"`
	// deepestJSON bounds nesting, since a regular expression cannot count.
	deepestJSON = 32
)

func (p *printer) listCall(c call) string {
	s := c.sql
	switch c.Func {
	case "array":
		for i := range s {
			s[i] = p.jsonOf(s[i], c.typeOf(i))
		}
		return "concat('[', concat_ws(','" + strings.Join(append([]string{""}, s...), ", ") + "), ']')"
	case "json_text":
		return p.jsonOf(s[0], c.typeOf(0))
	case "json_object":
		return "concat(" + strings.Join(s, ", ") + ")"
	case "sequence":
		return p.sequence(c)
	case "string_split":
		return p.fill("to_json(CASE WHEN $2 IS NULL AND $1 IS NOT NULL THEN array($1) ELSE "+splitPlainly("$1", "$2")+" END)", s...)
	case "array_length":
		return "size(" + p.elementsOf(s[0]) + ")"
	case "array_join":
		return "array_join(" + strings.Join(append([]string{p.each(p.elementsOf(s[0]), p.textOf)}, s[1:]...), ", ") + ")"
	case "array_contains":
		return p.let(p.cast(s[1], c.typeOf(1), schema.Text, false), func(wanted string) string {
			return fmt.Sprintf("CASE WHEN %s IS NOT NULL THEN array_contains(%s, true) END", wanted,
				p.each(p.elementsOf(s[0]), func(element string) string { return p.comparedAs(element) + " <=> " + wanted }))
		})
	case "element_at":
		return p.let("try_element_at("+p.elementsOf(s[0])+", nullif("+p.small(s[1])+", 0))", p.textOf)
	case "array_distinct":
		return listOf("array_distinct(" + p.elementsOf(s[0]) + ")")
	case "array_sort":
		return p.sortedList(s[0])
	case "json_valid":
		return p.fill("CASE WHEN $1 IS NOT NULL THEN "+p.compactJSON("$1")+" IS NOT NULL END", s[0])
	case "json_value", "json_query", "json_elements":
		return p.atPath(c)
	}
	return ""
}

// listOf is the list of an array of JSON texts.
func listOf(elements string) string { return "concat('[', array_join(" + elements + ", ','), ']')" }

// compactJSON is a document without its spaces, or null for text that is not JSON.
//
// Strings and other scalars become the marks 1 and 2. Then, once per level, each container that holds only marks becomes
// a mark. A document ends as one mark.
func (p *printer) compactJSON(text string) string {
	const (
		validString = `"(?:[^"\\\x00-\x1f]++|\\["\\/bfnrt]|\\u\p{XDigit}{4})*+"`
		scalar      = `-?(?:0|[1-9]\d*+)(?:\.\d++)?+(?:[eE][+-]?\d++)?+|true|false|null`
		flat        = `\[(?:[\x01\x02](?:,[\x01\x02])*+)?\]|\{(?:\x01:[\x01\x02](?:,\x01:[\x01\x02])*+)?\}`
	)
	return p.let(text, func(text string) string {
		marks := replaceAll(replaceAll(replaceAll(replaceAll(text, `[\x01\x02]`, "\x03"), validString, "\x01"), scalar, "\x02"), `[ \t\r\n]++`, "")
		shape, level := p.newName("v"), p.newName("v")
		reduced := fmt.Sprintf("aggregate(sequence(0, %[1]d), %[2]s, (%[3]s, %[4]s) -> CASE WHEN %[3]s IS NULL OR octet_length(%[3]s) < 2 THEN %[3]s "+
			"WHEN NOT regexp_like(%[3]s, %[5]s) THEN '' WHEN %[4]s = %[1]d THEN %[6]s ELSE %[7]s END)", deepestJSON, marks, shape, level, quoteText(flat),
			p.raise(fmt.Sprintf("on Spark, JSON may nest at most %d levels deep; remove `engine: spark`", deepestJSON)), replaceAll(shape, flat, "\x02"))
		return fmt.Sprintf("CASE WHEN %s IN (%s, %s) THEN %s END", reduced, quoteText("\x01"), quoteText("\x02"),
			replaceAll(text, "("+jsonString+`)|[ \t\r\n]++`, "$1"))
	})
}

// childrenOf is the array of the elements, or the "key":value members, of a compact container.
func childrenOf(container string) string {
	nested := ""
	for range deepestJSON - 1 {
		nested = `|[\[{](?:` + jsonString + `|[^"\[\]{}]++` + nested + `)*+[\]}]`
	}
	return extractAll("substring("+container+", 2)", `(?:`+jsonString+`|[^"\[\]{},]++`+nested+`)++`)
}

// elementsOf is the array of a list's elements, as compact JSON. It is null for text that is not a JSON array.
func (p *printer) elementsOf(list string) string {
	return childrenOf("nullif(" + extract(p.compactJSON(list), `(?s)\A\[.*`, 0) + ", '')")
}

// textOf is a string's own text, null for null, and any other element's JSON. It repeats the element.
func (p *printer) textOf(element string) string {
	return fmt.Sprintf(`CASE WHEN %[1]s = 'null' THEN NULL WHEN NOT startswith(%[1]s, '"') THEN %[1]s `+
		`WHEN contains(%[1]s, '\\') THEN from_json(concat('[', %[1]s, ']'), 'array<string>')[0] ELSE substring(%[1]s, 2, length(%[1]s) - 2) END`, element)
}

// comparedAs is an element's text, with a number in plain digits as Tarn prints it.
func (p *printer) comparedAs(element string) string {
	return fmt.Sprintf("CASE WHEN %s THEN '0' WHEN %s THEN %s ELSE %s END",
		matches(element, `-?0(?:\.0++)?`), matches(element, `-?\d++\.\d++`), withoutTrailingZeros(element), p.textOf(element))
}

// jsonOf prints a value as an element of a list.
func (p *printer) jsonOf(sql string, t schema.Type) string {
	text := p.cast(sql, t, schema.Text, false)
	switch {
	case t.Flavor == schema.List.Flavor:
		text = listOf(p.elementsOf(sql))
	case t.Kind == schema.KindText:
		text = p.quotedJSON(text)
	case t.IsTime():
		text = `concat('"', ` + text + `, '"')`
	case t.Kind == schema.KindFloat:
		text = replaceAll(text, `NaN|-?Infinity`, `"$0"`)
	}
	return "coalesce(" + text + ", 'null')"
}

// quotedJSON escapes as Go does, which is Spark's way but for the case of hexadecimal digits and for two line separators.
func (p *printer) quotedJSON(text string) string {
	escaped := p.each(extractAll("to_json(array("+text+"))", `\\u....|\\.|[^\\]++`), func(part string) string {
		return fmt.Sprintf(`CASE WHEN startswith(%[1]s, '\\') THEN lower(%[1]s) ELSE %[1]s END`, part)
	})
	bare := "nullif(" + extract("array_join("+escaped+", '')", `(?s)\A\[(".*)\]\z`, 1) + ", '')"
	return fmt.Sprintf("replace(replace(%s, %s, %s), %s, %s)", bare, quoteText("\u2028"), quoteText(`\u2028`), quoteText("\u2029"), quoteText(`\u2029`))
}

// sortedList puts nulls first, then numbers, then the rest by their text. Equal elements keep their order.
func (p *printer) sortedList(list string) string {
	element, place := p.newName("v"), p.newName("v")
	isNumber := matches(element, `-?\d.*`)
	keyed := fmt.Sprintf("transform(%[1]s, (%[2]s, %[3]s) -> named_struct('rank', CASE WHEN %[2]s = 'null' THEN 0 WHEN %[4]s THEN 1 ELSE 2 END, "+
		"'number', CASE WHEN %[4]s THEN CAST(%[2]s AS double) END, 'text', %[5]s, 'place', %[3]s, 'element', %[2]s))",
		p.elementsOf(list), element, place, isNumber, p.textOf(element))
	return listOf("sort_array(" + keyed + ").element")
}

func (p *printer) sequence(c call) string {
	const longest = 1_000_000
	ofDays := c.typeOf(0).Kind == schema.KindDate
	from, to, step := c.sql[0], c.sql[1], "CASE WHEN $2 < $1 THEN -1L ELSE 1L END"
	if ofDays {
		from, to = "CAST(unix_date("+from+") AS long)", "CAST(unix_date("+to+") AS long)"
	}
	args := []string{from, to}
	if len(c.sql) > 2 {
		args, step = append(args, c.sql[2]), "$3"
	}
	elements := p.each("sequence($1, $2, "+step+")", func(n string) string {
		if ofDays {
			return p.jsonOf("date_from_unix_date(CAST("+n+" AS int))", schema.Date)
		}
		return as(n, schema.Text)
	})
	return p.strict(fmt.Sprintf("CASE WHEN %[1]s = 0 THEN %[2]s WHEN $1 <> $2 AND ($2 < $1) <> (%[1]s < 0) THEN '[]' "+
		"WHEN (CAST($2 AS decimal(20,0)) - $1) / %[1]s >= %[3]d THEN %[4]s ELSE %[5]s END", step,
		p.raise("the step of a SEQUENCE is 0; give it another"), longest,
		p.raise("a SEQUENCE has more than a million elements; narrow it, or use a larger step"), listOf(elements)), args...)
}

// atPath prints the functions of a document and a path. With a wildcard, the value found is the list of matches.
func (p *printer) atPath(c call) string {
	text, fixed := constant[string](c.Args[1])
	path, err := pattern.CompilePath(text)
	if isNullConstant(c.Args[1]) {
		return as("NULL", c.T)
	} else if !fixed || err != nil {
		return p.refusef("%s with a computed path", strings.ToUpper(c.Func))
	}
	found := p.fill("CASE WHEN $1 IS NOT NULL THEN array($1) END", p.compactJSON(c.sql[0]))
	for _, part := range path.Parts() {
		found = "flatten(" + p.each(found, func(value string) string { return p.selected(value, part) }) + ")"
	}
	if path.IsPlural() {
		return listOf(found)
	}
	switch found = "get(" + found + ", 0)"; c.Func {
	case "json_value":
		return p.let(found, p.textOf)
	case "json_elements":
		return p.fill("CASE WHEN $1 = 'null' THEN '[]' WHEN startswith($1, '[') THEN $1 ELSE concat('[', $1, ']') END", found)
	}
	return found
}

// selected is the array of what one step of a path finds in a value.
func (p *printer) selected(value string, part pattern.PathPart) string {
	children, member := childrenOf(value), p.newName("v")
	values := func(members string) string {
		return p.each(members, func(member string) string { return replaceAll(member, `\A`+jsonString+":", "") })
	}
	when := func(opening, found string) string {
		return fmt.Sprintf(" WHEN startswith(%s, '%s') THEN %s", value, opening, found)
	}
	var cases string
	switch {
	case part.All:
		cases = when("[", children) + when("{", values(children))
	case part.ByIndex && part.Index < 0:
		cases = when("[", fmt.Sprintf("slice(%s, %d, 1)", children, part.Index))
	case part.ByIndex:
		cases = when("[", fmt.Sprintf("slice(%s, %d, 1)", children, part.Index+1))
	default:
		key := p.textOf(extract(member, `\A`+jsonString, 0))
		cases = when("{", values(fmt.Sprintf("slice(filter(%s, %s -> %s = %s), 1, 1)", children, member, key, quoteText(part.Key))))
	}
	return "CASE" + cases + " ELSE CAST(array() AS array<string>) END"
}
