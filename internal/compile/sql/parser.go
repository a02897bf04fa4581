package sql

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

// parser descends without backtracking. It keeps its first error and from then on sees only the end of the text,
// so rules need not check for failure: every loop ends, and the partial tree is thrown away.
type parser struct {
	text    string
	dialect plan.Dialect
	tokens  []token
	index   int
	err     *Error

	depth   int // of the rule being read
	deepest int // of any node in the chain being read

	withNames  []*withName
	objects    []*TableName
	parameters int
}

// withName is an entry of WITH that is in scope.
type withName struct {
	name string
	read bool
}

var tooDeep = fmt.Sprintf("this is nested more than %d levels deep; split it into steps", MaxDepth)

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for _, w := range strings.Fields(words) {
		set[w] = true
	}
	return set
}

var (
	// reserved words name a column only in quotes or after a dot.
	reserved = wordSet(`AND AS BETWEEN CASE DISTINCT ELSE EXCEPT FALSE FROM HAVING IN INTERSECT IS JOIN LIKE NOT NULL
		ON OR SELECT THEN TRUE UNION USING WHEN WHERE WITH`)
	// clauseWords and joinWords name columns, but need AS to be an alias.
	clauseWords = wordSet(`FETCH GROUP INTO LIMIT OFFSET ORDER QUALIFY WINDOW`)
	joinWords   = wordSet(`ANTI ASOF CROSS FULL INNER LATERAL LEFT NATURAL OUTER RIGHT SEMI`)

	keywords = strings.Fields(`SELECT FROM WHERE GROUP HAVING ORDER LIMIT OFFSET QUALIFY UNION EXCEPT INTERSECT JOIN
		INNER LEFT RIGHT USING BETWEEN LIKE WHEN THEN ELSE DESC DISTINCT PARTITION`)
)

func newParser(text string, dialect plan.Dialect) *parser {
	tokens, err := tokenize(text, dialect)
	return &parser{text: text, dialect: dialect, tokens: tokens, err: err}
}

func (p *parser) tokenAt(index int) token {
	if p.err != nil || index >= len(p.tokens) {
		return token{kind: endOfText, at: Pos(len(p.text))}
	}
	return p.tokens[index]
}

func (p *parser) ahead(n int) token { return p.tokenAt(p.index + n) }
func (p *parser) peek() token       { return p.ahead(0) }
func (p *parser) at() Pos           { return p.peek().at }

func (p *parser) take() token {
	t := p.peek()
	if t.kind != endOfText {
		p.index++
	}
	return t
}

// sees reports whether these words or symbols come next, in this order.
func (p *parser) sees(keys ...string) bool {
	for i, key := range keys {
		if p.ahead(i).key != key {
			return false
		}
	}
	return true
}

func (p *parser) seesAny(keys ...string) bool { return slices.Contains(keys, p.peek().key) }

func (p *parser) accept(keys ...string) bool {
	if !p.sees(keys...) {
		return false
	}
	p.index += len(keys)
	return true
}

func (p *parser) acceptAny(keys ...string) bool { return p.seesAny(keys...) && p.accept(p.peek().key) }

func (p *parser) expect(key string) {
	switch {
	case p.accept(key):
	case slices.Contains(symbols, key):
		p.expected(fmt.Sprintf("%q", key))
	default:
		p.expected(key)
	}
}

func (p *parser) fail(at Pos, format string, args ...any) {
	if p.err == nil {
		p.err = ErrorAt(p.text, at, fmt.Sprintf(format, args...))
	}
}

func (p *parser) expected(what string) {
	t := p.peek()
	if t.kind == endOfText {
		p.fail(t.at, "expected %s, but the text ends here%s", what, p.misspeltKeyword())
	} else {
		p.fail(t.at, "expected %s, but found %.40q%s", what, t.text, p.misspeltKeyword())
	}
}

// misspeltKeyword also looks one word back, because a misspelt keyword passes for an alias.
func (p *parser) misspeltKeyword() string {
	const shortestWorthGuessing = 4
	for _, index := range []int{p.index, max(p.index-1, 0)} {
		t := p.tokenAt(index)
		if t.kind != word || len(t.text) < shortestWorthGuessing || reserved[t.key] || slices.Contains(keywords, t.key) {
			continue
		}
		if hint := schema.DidYouMean(t.text, keywords); hint != "" && index == p.index {
			return hint
		} else if hint != "" {
			return fmt.Sprintf(" after %q%s", t.text, hint)
		}
	}
	return ""
}

func (p *parser) finish(what string) error {
	if p.peek().kind != endOfText {
		p.expected(what)
	}
	if p.err != nil {
		return p.err
	}
	return nil
}

// nest enters a rule that can contain itself. Call the result on leaving it.
func (p *parser) nest() (leave func()) {
	outer := p.deepest
	p.deepest = p.depth
	p.depth++
	p.deepen()
	return func() {
		p.depth--
		p.deepest = max(p.deepest, outer)
	}
}

// deepen counts a node that wraps what the rule has read so far, as the second + of a + b + c does.
func (p *parser) deepen() {
	if p.deepest++; p.deepest > MaxDepth {
		p.fail(p.at(), "%s", tooDeep)
	}
}

func (t token) isName() bool {
	return t.kind == word || t.kind == doubleQuoted || t.kind == backQuoted
}

// identifier takes any word, even a reserved one: it is for places where nothing else can stand.
func (p *parser) identifier(what string) string {
	if t := p.peek(); !t.isName() {
		p.expected(what)
	} else if t.text == "" {
		p.fail(t.at, "a name cannot be empty; write empty text as ''")
	}
	return p.take().text
}

func commaList[T any](p *parser, item func() T) []T {
	items := []T{item()}
	for p.accept(",") {
		items = append(items, item())
	}
	return items
}

func bracketed[T any](p *parser, item func() T) []T {
	p.expect("(")
	items := commaList(p, item)
	p.expect(")")
	return items
}

func (p *parser) columnName() *Name {
	return &Name{Pos: p.at(), Quoted: p.peek().kind != word, Parts: []string{p.identifier("a column name")}}
}
