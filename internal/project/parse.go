package project

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

// Limits on one file, far above real use. Aliases count each time they are used.
const (
	maxDepth = 100
	maxNodes = 1_000_000
)

// yamlFile turns the parser's syntax tree into nodes.
type yamlFile struct {
	name    string
	lines   []string
	anchors map[string]*node
	fault   *Problem
}

// parseYAML gives a node per document that holds something, or the first fault of syntax.
func parseYAML(name, text string) (documents []*node, fault *Problem) {
	f := &yamlFile{name: name, lines: strings.Split(text, "\n"), anchors: map[string]*node{}}
	defer func() {
		if recover() != nil { // the parser panics on some malformed input
			f.failf(Position{File: name, Line: 1}, "this is not valid YAML; check its indentation, quotes and brackets")
			documents, fault = nil, f.fault
		}
	}()
	tokens := lexer.Tokenize(text)
	if f.checkNesting(tokens); f.fault != nil {
		return nil, f.fault
	}
	parsed, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		f.explain(err)
		return nil, f.fault
	}
	for _, document := range parsed.Docs {
		if _, directive := document.Body.(*ast.DirectiveNode); document.Body == nil || directive {
			continue
		}
		if root := f.convert(document.Body, 0); !root.isNull() {
			documents = append(documents, root)
		}
	}
	if f.fault != nil {
		return nil, f.fault
	}
	return documents, nil
}

func (f *yamlFile) failf(at Position, format string, args ...any) {
	if f.fault == nil {
		problem := Faultf(at, format, args...)
		f.fault = &problem
	}
}

func (f *yamlFile) place(t *token.Token) Position {
	if t == nil || t.Position == nil {
		return Position{File: f.name, Line: 1}
	}
	return Position{f.name, t.Position.Line, t.Position.Column}
}

func (f *yamlFile) line(number int) string {
	if number < 1 || number > len(f.lines) {
		return ""
	}
	return f.lines[number-1]
}

// checkNesting refuses depth before the parser, whose cost grows with its square.
func (f *yamlFile) checkNesting(tokens token.Tokens) {
	brackets, dashes := 0, 0
	for _, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets--
		case token.SequenceEntryType, token.MappingKeyType:
			dashes++
		default:
			dashes = 0
		}
		if brackets+dashes > maxDepth {
			f.failf(f.place(t), "this is nested more than %d levels deep; flatten it", maxDepth)
			return
		}
	}
}

var (
	tabIndent      = regexp.MustCompile(`^ *\t`)
	bareReference  = regexp.MustCompile(`(^|[^"'])\$\{\w+\}`)
	bareIndicator  = regexp.MustCompile("[:-] +[*&@%`!]")
	secondColon    = regexp.MustCompile(`^[^{'"]*: +[^{'"].*:( |$)`)
	escapedInQuote = regexp.MustCompile(`"[^"]*\\[^"]*"`)
	sizedNumber    = regexp.MustCompile(`^(?i)\w+\s*\(\s*\d+,\d+\s*\)$`)
)

// explain words a syntax error for people who did not set out to learn YAML. The line is not repeated: it may hold a secret.
func (f *yamlFile) explain(err error) {
	at, message := Position{File: f.name, Line: 1}, "it cannot be parsed"
	if syntax, ok := errors.AsType[yaml.Error](err); ok {
		at, message = f.place(syntax.GetToken()), syntax.GetMessage()
	}
	line := f.line(at.Line)
	hint := "check the indentation, quotes and brackets here and on the lines around"
	switch {
	case tabIndent.MatchString(line):
		message, hint = "this line is indented with a tab", "indent with spaces"
	case strings.HasPrefix(line, "<<<<<<<") || strings.HasPrefix(line, "=======") || strings.HasPrefix(line, ">>>>>>>"):
		message, hint = "this line marks a merge conflict", "resolve it"
	case strings.HasPrefix(line, "```"):
		message, hint = "this line is a Markdown fence", "remove it, and the one that closes it"
	case strings.Contains(f.line(at.Line-1)+line+f.line(at.Line+1), "\u00a0"):
		hint = "replace the no-break spaces on or next to this line with ordinary ones"
	case bareReference.MatchString(line):
		hint = `put a value that holds ${NAME} in quotes`
	case bareIndicator.MatchString(line):
		hint = "put a value that starts with * & @ % ` or ! in quotes"
	case escapedInQuote.MatchString(line):
		hint = `a \ starts an escape inside double quotes, so use single quotes or /`
	case secondColon.MatchString(line):
		hint = `put a value that holds ": " in quotes`
	}
	f.failf(at, "not valid YAML: %s; %s", message, hint)
}

func (f *yamlFile) convert(source ast.Node, depth int) *node {
	n := &node{at: f.place(source.GetToken()), size: 1, lines: f.lines}
	if depth > maxDepth {
		f.failf(n.at, "this is nested more than %d levels deep; flatten it", maxDepth)
	}
	if f.fault != nil {
		return n
	}
	switch source := source.(type) {
	case *ast.AnchorNode:
		n = f.convert(source.Value, depth)
		f.anchors[source.Name.GetToken().Value] = n
	case *ast.AliasNode:
		name := source.Value.GetToken().Value
		if anchored := f.anchors[name]; anchored != nil {
			return anchored
		}
		f.failf(n.at, "*%s refers to an anchor &%s, and there is none before it; if it is meant as text, put it in quotes", name, name)
	case *ast.TagNode:
		if !strings.HasPrefix(source.Start.Value, "!!") {
			f.failf(n.at, "the YAML tag %s means nothing here; if it is meant as text, put the value in quotes", source.Start.Value)
		}
		*n = *f.convert(source.Value, depth)
		n.quoted = n.quoted || source.Start.Value == "!!str"
	case *ast.MappingKeyNode:
		return f.convert(source.Value, depth)
	case *ast.MappingNode:
		n.flow = source.IsFlowStyle
		f.convertMap(n, source.Values, depth)
	case *ast.MappingValueNode:
		f.convertMap(n, []*ast.MappingValueNode{source}, depth)
	case *ast.SequenceNode:
		n.kind, n.flow = listNode, source.IsFlowStyle
		for _, value := range source.Values {
			item := f.convert(value, depth+1)
			n.items, n.size = append(n.items, item), n.size+item.size
		}
	case *ast.LiteralNode:
		n.text, n.quoted = source.Value.Value, true
		n.at.Line, n.at.Column = n.at.Line+1, 1
	default:
		f.convertScalar(n, source.GetToken())
	}
	if n.size > maxNodes {
		f.failf(n.at, "this holds more than %d values once its aliases are expanded; split it", maxNodes)
	}
	return n
}

func (f *yamlFile) convertScalar(n *node, t *token.Token) {
	switch t.Type {
	case token.ImplicitNullType:
	case token.SingleQuoteType, token.DoubleQuoteType:
		n.text, n.quoted = t.Value, true
		n.at.Column++
	default:
		n.text = t.Value
		written := strings.Split(strings.TrimSpace(t.Origin), "\n")
		for i := range written {
			written[i] = strings.TrimSpace(written[i])
		}
		// The lexer drops tabs inside a plain value, which would join two words of a query.
		if folded := strings.Join(written, " "); strings.Contains(folded, "\t") && withoutSpace(folded) == withoutSpace(n.text) {
			n.text = folded
		}
		// It also counts the spaces after a value into the value's column.
		line := []rune(f.line(n.at.Line))
		upTo := string(line[:min(len(line), max(0, n.at.Column-1)+utf8.RuneCountInString(written[0]))])
		if start := strings.LastIndex(upTo, written[0]); start >= 0 {
			n.at.Column = utf8.RuneCountInString(upTo[:start]) + 1
		}
	}
}

func withoutSpace(text string) string { return strings.Join(strings.Fields(text), "") }

func (f *yamlFile) convertMap(n *node, pairs []*ast.MappingValueNode, depth int) {
	n.kind = mapNode
	for _, pair := range pairs {
		key, value := f.convert(pair.Key, depth+1), f.convert(pair.Value, depth+1)
		n.size += value.size
		if key.kind != scalarNode {
			f.failf(key.at, "a key must be a name, not %s; put text that starts with { or [ in quotes", key.describe())
		}
		if f.fault != nil {
			return
		}
		if key.quoted {
			key.at.Column--
		}
		stray := n.flow && value.isBlank() && (pair.Start == nil || pair.Start.Type != token.MappingValueType)
		switch {
		case pair.Key.IsMergeKey():
			f.merge(n, value)
		case stray && rejoinType(n, key.text):
		default:
			n.entries = append(n.entries, entry{key: key.text, at: key.at, value: value, stray: stray})
		}
	}
	dropOverridden(n)
	if !n.flow && len(pairs) > 0 {
		n.at = f.place(pairs[0].Key.GetToken())
	}
}

// rejoinType mends number(18,2), which YAML splits at the comma inside { }.
func rejoinType(n *node, rest string) bool {
	if len(n.entries) == 0 {
		return false
	}
	previous := n.entries[len(n.entries)-1].value
	if previous.kind != scalarNode || previous.quoted || !sizedNumber.MatchString(previous.text+","+rest) {
		return false
	}
	previous.text += "," + rest
	return true
}

func (f *yamlFile) merge(into, from *node) {
	sources := from.items
	if from.kind != listNode {
		sources = []*node{from}
	}
	for _, source := range sources {
		if source.kind != mapNode {
			f.failf(from.at, "<<: takes a map or a list of maps, such as <<: *defaults")
		}
		for _, e := range source.entries {
			e.merged = true
			into.entries = append(into.entries, e)
		}
	}
}

// dropOverridden applies the rule of merge keys: a map's own keys win, and then the earlier merge.
func dropOverridden(n *node) {
	taken := map[string]bool{}
	for _, e := range n.entries {
		taken[e.key] = taken[e.key] || !e.merged
	}
	n.entries = slices.DeleteFunc(n.entries, func(e entry) bool {
		overridden := e.merged && taken[e.key]
		taken[e.key] = true
		return overridden
	})
}
