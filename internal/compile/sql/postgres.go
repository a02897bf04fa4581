package sql

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tarndata/tarn/internal/compile/plan"
)

// This file has the syntax that only PostgreSQL's dialect has.

var (
	// The parser takes few of these. The others are for queries of the catalog.
	postgresSymbols = strings.Fields(`!~~* !~~ ~~* ~~ @> <@ => << >>`)
	dollarQuote     = regexp.MustCompile(`^\$(?:[\pL_][\pL\d_]*)?\$`)
	textEscape      = regexp.MustCompile(`^\\(?:([0-7]{1,3})|x([[:xdigit:]]{1,2})|u([[:xdigit:]]{4})|U([[:xdigit:]]{8})|((?s).))`)
)

// postgresToken is the zero token if none of that dialect's own comes next.
func (l *lexer) postgresToken() (token, *Error) {
	at, rest := Pos(l.offset), l.rest()
	switch {
	case rest == "":
		return token{}, nil
	case strings.HasPrefix(rest, "E'"), strings.HasPrefix(rest, "e'"):
		return l.escapedText()
	case rest[0] == '$' && startsWithDigit(rest[1:]):
		l.offset++
		l.skipWhile(isDigit)
		if n, err := strconv.Atoi(l.text[at+1 : l.offset]); err != nil || n < 1 || n > MaxParameters {
			return token{}, ErrorAt(l.text, at, fmt.Sprintf("parameters are numbered from $1 to $%d", MaxParameters))
		}
		return token{kind: parameter, at: at, text: l.text[at:l.offset]}, nil
	case rest[0] == '$' && dollarQuote.MatchString(rest):
		quote := dollarQuote.FindString(rest)
		text, _, closed := strings.Cut(rest[len(quote):], quote)
		if !closed {
			return token{}, ErrorAt(l.text, at, fmt.Sprintf("this quote is never closed; add %.40s", quote))
		}
		l.offset += len(text) + 2*len(quote)
		return token{kind: singleQuoted, at: at, text: text}, nil
	case (rest[0] == '&' || rest[0] == '|') && !strings.HasPrefix(rest[1:], rest[:1]):
		l.offset++
		return token{kind: symbol, at: at, text: rest[:1], key: rest[:1]}, nil
	}
	for _, s := range postgresSymbols {
		if strings.HasPrefix(rest, s) {
			l.offset += len(s)
			return token{kind: symbol, at: at, text: s, key: s}, nil
		}
	}
	return token{}, nil
}

// escapedText reads E'...', in which a backslash escapes.
func (l *lexer) escapedText() (token, *Error) {
	at := Pos(l.offset)
	var value []byte
	for l.offset += len("E'"); l.rest() != "" && l.rest() != `\`; {
		switch rest := l.rest(); {
		case rest[0] == '\\':
			parts := textEscape.FindStringSubmatch(rest[:min(len(rest), len(`\U0010FFFF`))])
			value, l.offset = appendEscaped(value, parts), l.offset+len(parts[0])
		case strings.HasPrefix(rest, "''"):
			value, l.offset = append(value, '\''), l.offset+2
		case rest[0] != '\'':
			value, l.offset = append(value, rest[0]), l.offset+1
		case !utf8.Valid(value) || strings.Contains(string(value), "\x00"):
			return token{}, ErrorAt(l.text, at, `these escapes do not spell UTF-8 text without a zero byte; write a character as \uXXXX`)
		default:
			l.offset++
			return token{kind: singleQuoted, at: at, text: string(value)}, nil
		}
	}
	return token{}, ErrorAt(l.text, at, "this quote is never closed; add '")
}

func appendEscaped(to []byte, parts []string) []byte {
	octal, _ := strconv.ParseUint(parts[1], 8, 16)
	hex, _ := strconv.ParseUint(parts[2]+parts[3]+parts[4], 16, 32)
	switch {
	case parts[1]+parts[2] != "":
		return append(to, byte(octal+hex))
	case parts[5] == "" && utf8.ValidRune(rune(hex)):
		return utf8.AppendRune(to, rune(hex))
	case parts[5] == "":
		return append(to, 0) // which is refused
	}
	if i := strings.Index("bfnrt", parts[5]); i >= 0 {
		return append(to, "\b\f\n\r\t"[i])
	}
	return append(to, parts[5]...)
}

func (p *parser) parameter() *Parameter {
	t := p.take()
	number, _ := strconv.Atoi(t.text[1:]) // the lexer has checked it
	p.parameters = max(p.parameters, number)
	return &Parameter{t.at, number}
}

var postgresPostfixes = map[string]infix{"ISNULL": {"is_null", isLevel}, "NOTNULL": {"is_null", isLevel}, "COLLATE": {"collate", signLevel}}

// collation takes the names of the only order that text has.
func (p *parser) collation() {
	p.acceptCatalogPrefix()
	at := p.at()
	if name := p.identifier("a collation"); !slices.Contains([]string{"c", "posix", "default", "ucs_basic"}, strings.ToLower(name)) {
		p.fail(at, `text sorts by code point, as under COLLATE "C"; to ignore case, sort by LOWER(x)`)
	}
}

// acceptCatalogPrefix skips the schema of a built-in function or type.
func (p *parser) acceptCatalogPrefix() bool {
	return p.dialect == plan.Data360 && p.accept("PG_CATALOG", ".")
}

// arrayValue reads ($1), or ('{a,b}') if text is allowed, each perhaps cast. It is nil if anything else comes next.
func (p *parser) arrayValue(allowsText bool) *Quantified {
	value := 1
	cast := p.sees("(", "CAST", "(")
	if cast {
		value = 3
	}
	t, following := p.ahead(value), p.ahead(value+1).key
	isArray := t.kind == parameter || allowsText && t.kind == singleQuoted && p.dialect == plan.Data360
	if !isArray || following != ")" && following != "::" && following != "AS" {
		return nil
	}
	p.index += value
	array := &Quantified{Array: p.primary()}
	if p.acceptAny("::", "AS") {
		p.acceptCatalogPrefix()
		array.Element = p.typeName()
		p.expect("[")
		p.expect("]")
	}
	if cast {
		p.expect(")")
	}
	p.expect(")")
	return array
}

// TokenKind says what a Token is.
type TokenKind uint8

// The kinds of token.
const (
	WordToken TokenKind = iota + 1
	QuotedToken
	TextToken
	NumberToken
	SymbolToken
	ParameterToken
)

// Token is a part of a text in PostgreSQL's dialect, for those who read what is not a query of the lake.
type Token struct {
	Kind    TokenKind
	Pos     // of its first byte
	End     Pos
	Text    string // without quotes and escapes
	Keyword string // a word in upper case, or a symbol; empty for other kinds
}

// Name is what a word or a quoted name means to PostgreSQL, which folds words to lower case. It is empty for other kinds.
func (t Token) Name() string {
	switch t.Kind {
	case WordToken:
		return strings.ToLower(t.Text)
	case QuotedToken:
		return t.Text
	default:
		return ""
	}
}

var tokenKinds = [...]TokenKind{word: WordToken, doubleQuoted: QuotedToken, backQuoted: QuotedToken, singleQuoted: TextToken,
	number: NumberToken, symbol: SymbolToken, parameter: ParameterToken}

// Tokens reads a text in PostgreSQL's dialect, without its comments. Its errors are *Error.
func Tokens(text string) ([]Token, error) {
	read, err := tokenize(text, plan.Data360)
	if err != nil {
		return nil, err
	}
	tokens := make([]Token, len(read)-1)
	for i, t := range read[:len(tokens)] {
		tokens[i] = Token{tokenKinds[t.kind], t.at, t.end, t.text, t.key}
	}
	return tokens, nil
}

// ParseArray reads PostgreSQL's text of an array of one dimension, such as {a,"b c",NULL}. A null is nil.
func ParseArray(text string) (elements []*string, ok bool) {
	rest, opened := strings.CutPrefix(strings.TrimSpace(text), "{")
	if !opened || strings.TrimSpace(rest) == "}" {
		return nil, opened
	}
	for {
		parts := arrayElement.FindStringSubmatch(rest)
		if parts == nil {
			return nil, false
		}
		element := arrayEscape.ReplaceAllString(parts[1]+parts[2], "$1")
		if elements = append(elements, &element); strings.EqualFold(parts[2], "null") {
			elements[len(elements)-1] = nil
		}
		if rest = rest[len(parts[0]):]; parts[3] == "}" {
			return elements, rest == ""
		}
	}
}

var (
	arrayElement = regexp.MustCompile(`(?s)^\s*(?:"((?:[^"\\]|\\.)*)"|((?:[^"\\{},\s]|\\.)(?:[^"\\{},]|\\.)*?))\s*([,}])`)
	arrayEscape  = regexp.MustCompile(`(?s)\\(.)`)
)

// ReservedWords lists, in lower case, those that need quotes to be a name everywhere.
func ReservedWords() (words []string) {
	for _, set := range []map[string]bool{reserved, clauseWords, joinWords} {
		for word := range set {
			words = append(words, strings.ToLower(word))
		}
	}
	slices.Sort(words)
	return words
}
