package spark

import (
	"fmt"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
)

// regexCall prints calls with a constant regular expression, which is translated from RE2's syntax to Java's.
func (p *printer) regexCall(c call) string {
	if !strings.HasPrefix(c.Func, "regexp_") {
		return ""
	}
	name := strings.ToUpper(c.Func)
	source, fixed := constant[string](c.Args[1])
	if !fixed {
		return p.refusef("%s with a computed regular expression", name)
	}
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return p.failf("%v", err)
	}
	if hasPart(tree, repeatsNothing) {
		return p.refusef("%s with %q, which repeats a part that can match nothing", name, source)
	}
	text, regex := c.sql[0], javaRegex(tree)
	switch c.Func {
	case "regexp_like":
		return "regexp_like(" + text + ", " + quoteText(regex) + ")"
	case "regexp_extract":
		group, _ := constant[int64](c.Args[2])
		return extract(text, regex, int(group))
	case "regexp_substr":
		return p.fill("CASE WHEN regexp_like($1, "+quoteText(regex)+") THEN "+extract("$1", regex, 0)+" END", text)
	case "regexp_replace":
		scope, _ := constant[string](c.Args[3])
		if scope != "g" || startsAtStart(tree) {
			return fmt.Sprintf("regexp_replace(%s, %s, concat(%s, %s))", text, quoteText(`\A(?<before>(?s:.*?))(`+regex+")"), quoteText("${before}"), replacement(c, 2))
		}
		if with, fixed := constant[string](c.Args[2]); !matchesNothing(tree) || fixed && with == "" && !hasPart(tree, isWordEdge) {
			return fmt.Sprintf("regexp_replace(%s, %s, %s)", text, quoteText(regex), replacement(c, 0))
		}
	}
	// The two libraries go on differently after an empty match.
	if matchesNothing(tree) {
		return p.refusef("%s with %q, which can match nothing (write + for *)", name, source)
	}
	switch c.Func {
	case "regexp_count":
		return "size(" + extractAll(text, regex) + ")"
	case "regexp_split":
		if hasPart(tree, looksBack) {
			return p.refusef(`%s with %q, which has ^ or \b`, name, source)
		}
		return "to_json(split(" + text + ", " + quoteText(regex) + ", -1))"
	}
	group, _ := constant[int64](c.Args[2])
	if group > 0 && !alwaysCaptures(tree, int(group)) {
		return p.refusef("%s of a group that a match of %q may lack", name, source)
	}
	return fmt.Sprintf("to_json(regexp_extract_all(%s, %s, %d))", text, quoteText(regex), group)
}

// replacement rewrites RE2's \1 as Java's $1, for a regular expression that has that many more groups at its start.
func replacement(c call, shift int) string {
	text, fixed := constant[string](c.Args[2])
	if !fixed { // its backslashes are doubled already, and it names no group
		return fmt.Sprintf("replace(%s, %s, %s)", c.sql[2], quoteText("$"), quoteText(`\$`))
	}
	var java strings.Builder
	escaped := false
	for _, r := range text {
		isDigit := r >= '0' && r <= '9'
		switch {
		case escaped && isDigit:
			fmt.Fprintf(&java, "$%d", int(r-'0')+shift)
		case escaped || isDigit || r == '$': // a plain digit must not lengthen a group's number
			java.WriteString(`\` + string(r))
		case r != '\\':
			java.WriteRune(r)
		}
		escaped = !escaped && r == '\\'
	}
	return quoteText(java.String())
}

func hasPart(tree *syntax.Regexp, test func(*syntax.Regexp) bool) bool {
	return test(tree) || slices.ContainsFunc(tree.Sub, func(part *syntax.Regexp) bool { return hasPart(part, test) })
}

func matchesNothing(tree *syntax.Regexp) bool {
	switch tree.Op {
	case syntax.OpLiteral, syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL, syntax.OpNoMatch:
		return false
	case syntax.OpConcat:
		return !slices.ContainsFunc(tree.Sub, func(part *syntax.Regexp) bool { return !matchesNothing(part) })
	case syntax.OpAlternate, syntax.OpCapture, syntax.OpPlus:
		return slices.ContainsFunc(tree.Sub, matchesNothing)
	case syntax.OpRepeat:
		return tree.Min == 0 || matchesNothing(tree.Sub[0])
	}
	return true
}

func repeatsNothing(tree *syntax.Regexp) bool {
	return (tree.Op == syntax.OpStar || tree.Op == syntax.OpPlus || tree.Op == syntax.OpRepeat) && matchesNothing(tree.Sub[0])
}

func isWordEdge(tree *syntax.Regexp) bool {
	return tree.Op == syntax.OpWordBoundary || tree.Op == syntax.OpNoWordBoundary
}

func looksBack(tree *syntax.Regexp) bool {
	return isWordEdge(tree) || tree.Op == syntax.OpBeginText || tree.Op == syntax.OpBeginLine
}

func startsAtStart(tree *syntax.Regexp) bool {
	return tree.Op == syntax.OpBeginText || tree.Op == syntax.OpConcat && startsAtStart(tree.Sub[0])
}

func alwaysCaptures(tree *syntax.Regexp, group int) bool {
	required := tree.Op == syntax.OpConcat || tree.Op == syntax.OpCapture || tree.Op == syntax.OpPlus || tree.Op == syntax.OpRepeat && tree.Min > 0
	return tree.Op == syntax.OpCapture && tree.Cap == group ||
		required && slices.ContainsFunc(tree.Sub, func(part *syntax.Regexp) bool { return alwaysCaptures(part, group) })
}

// quoteRegex matches exactly that text, also inside a class.
func quoteRegex(text string) string {
	var regex strings.Builder
	for _, r := range text {
		regex.WriteString(quoteRune(r))
	}
	return regex.String()
}

func quoteRune(r rune) string {
	if r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)) {
		return string(r)
	}
	return fmt.Sprintf(`\x{%X}`, r)
}

// javaRegex spells out every class, anchor and flag, since Java gives many of them another meaning.
func javaRegex(tree *syntax.Regexp) string {
	parts := make([]string, len(tree.Sub))
	for i, part := range tree.Sub {
		parts[i] = javaRegex(part)
	}
	switch tree.Op {
	case syntax.OpLiteral:
		return javaLiteral(tree)
	case syntax.OpCharClass:
		if len(tree.Rune) == 0 {
			return "(?!)"
		}
		for pair := range slices.Chunk(tree.Rune, 2) {
			parts = append(parts, quoteRune(pair[0])+"-"+quoteRune(pair[1]))
		}
		return "[" + strings.Join(parts, "") + "]"
	case syntax.OpCapture:
		return "(" + parts[0] + ")"
	case syntax.OpConcat:
		return strings.Join(parts, "")
	case syntax.OpAlternate:
		return "(?:" + strings.Join(parts, "|") + ")"
	case syntax.OpStar, syntax.OpPlus, syntax.OpQuest, syntax.OpRepeat:
		times := map[syntax.Op]string{syntax.OpStar: "*", syntax.OpPlus: "+", syntax.OpQuest: "?"}[tree.Op]
		if tree.Op == syntax.OpRepeat {
			times = strings.Replace(fmt.Sprintf("{%d,%d}", tree.Min, tree.Max), "-1", "", 1)
		}
		if tree.Flags&syntax.NonGreedy != 0 {
			times += "?"
		}
		return "(?:" + parts[0] + ")" + times
	}
	return map[syntax.Op]string{
		syntax.OpNoMatch: "(?!)", syntax.OpEmptyMatch: "(?:)", syntax.OpAnyChar: `(?s:.)`, syntax.OpAnyCharNotNL: `[^\n]`,
		syntax.OpBeginText: `\A`, syntax.OpEndText: `\z`, syntax.OpBeginLine: `(?:\A|(?<=\n))`, syntax.OpEndLine: `(?=\n|\z)`,
		syntax.OpWordBoundary: `(?:(?<=\w)(?!\w)|(?<!\w)(?=\w))`, syntax.OpNoWordBoundary: `(?:(?<=\w)(?=\w)|(?<!\w)(?!\w))`,
	}[tree.Op]
}

func javaLiteral(tree *syntax.Regexp) string {
	if tree.Flags&syntax.FoldCase == 0 {
		return quoteRegex(string(tree.Rune))
	}
	var regex strings.Builder
	for _, r := range tree.Rune {
		regex.WriteString("[" + quoteRune(r))
		for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
			regex.WriteString(quoteRune(other))
		}
		regex.WriteString("]")
	}
	return regex.String()
}
