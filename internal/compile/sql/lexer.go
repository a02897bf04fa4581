package sql

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tarndata/tarn/internal/compile/plan"
)

type tokenKind uint8

const (
	endOfText tokenKind = iota
	word
	doubleQuoted
	backQuoted
	singleQuoted
	number
	symbol
	parameter
)

type token struct {
	kind    tokenKind
	at      Pos
	text    string // without quotes and escapes
	key     string // a word in upper case, or a symbol; empty for other kinds
	end     Pos
	closing int // for "(", the index of its ")", if it has one
}

// Longer symbols come before their prefixes.
var symbols = strings.Fields(`<=> ->> !~* <> <= >= != == || && :: -> !~ ~* ~ ( ) [ ] { } , . ; + - * / % ^ = < > ! ? :`)

type lexer struct {
	text   string
	offset int
	// Formulas come from languages in which a backslash escapes a quote.
	backslashEscapes bool
	// In stream formulas, -- is two minus signs and // starts a comment.
	lineComment string
	postgres    bool
}

// tokenize ends the list with an endOfText token.
func tokenize(text string, dialect plan.Dialect) ([]token, *Error) {
	if len(text) > MaxBytes {
		return nil, ErrorAt(text, 0, fmt.Sprintf("the text is %d bytes long, and the limit is %d; split it into steps", len(text), MaxBytes))
	}
	for i, r := range text {
		if r == 0 || r == utf8.RuneError && !strings.HasPrefix(text[i:], "\uFFFD") {
			return nil, ErrorAt(text, Pos(i), "this is not UTF-8 text; save the file as UTF-8")
		}
	}
	l := lexer{text: text, backslashEscapes: dialect == plan.BatchFormula, lineComment: "--", postgres: dialect == plan.Data360}
	if dialect == plan.StreamFormula {
		l.backslashEscapes, l.lineComment = true, "//"
	}
	var tokens []token
	var open []int
	for {
		t, err := l.next()
		if err != nil {
			return nil, err
		}
		if t.end = Pos(l.offset); t.key == "(" {
			if open = append(open, len(tokens)); len(open) > MaxDepth {
				return nil, ErrorAt(text, t.at, tooDeep)
			}
		} else if t.key == ")" && len(open) > 0 {
			tokens[open[len(open)-1]].closing = len(tokens)
			open = open[:len(open)-1]
		}
		if tokens = append(tokens, t); t.kind == endOfText {
			return tokens, nil
		}
	}
}

func (l *lexer) rest() string { return l.text[l.offset:] }

func (l *lexer) skipWhile(wanted func(rune) bool) {
	l.offset = len(l.text) - len(strings.TrimLeftFunc(l.rest(), wanted))
}

func (l *lexer) skipBlanks() *Error {
	for {
		l.skipWhile(func(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' })
		switch {
		case strings.HasPrefix(l.rest(), l.lineComment):
			l.skipWhile(func(r rune) bool { return r != '\n' && r != '\r' })
		case strings.HasPrefix(l.rest(), "/*"):
			length := strings.Index(l.rest()[2:], "*/")
			if length < 0 {
				return ErrorAt(l.text, Pos(l.offset), "this comment never ends; add */")
			}
			l.offset += length + len("/**/")
		default:
			return nil
		}
	}
}

func (l *lexer) next() (token, *Error) {
	if err := l.skipBlanks(); err != nil {
		return token{}, err
	}
	at, rest := Pos(l.offset), l.rest()
	if l.postgres {
		if t, err := l.postgresToken(); t.kind != endOfText || err != nil {
			return t, err
		}
	}
	first, _ := utf8.DecodeRuneInString(rest)
	switch {
	case rest == "":
		return token{kind: endOfText, at: at}, nil
	case first == '\'':
		return l.quoted(singleQuoted, l.backslashEscapes)
	case first == '"':
		return l.quoted(doubleQuoted, l.backslashEscapes)
	case first == '`':
		return l.quoted(backQuoted, false)
	case isDigit(first) || first == '.' && startsWithDigit(rest[1:]):
		return l.number()
	case first == '_' || unicode.IsLetter(first):
		l.skipWhile(isWordPart)
		text := l.text[at:l.offset]
		return token{kind: word, at: at, text: text, key: strings.ToUpper(text)}, nil
	}
	for _, s := range symbols {
		if strings.HasPrefix(rest, s) {
			l.offset += len(s)
			return token{kind: symbol, at: at, text: s, key: s}, nil
		}
	}
	advice := "put text in single quotes, and an unusual name in double quotes"
	if strings.ContainsRune("‘’“”", first) {
		advice = `use a straight quote, ' or "`
	}
	return token{}, ErrorAt(l.text, at, fmt.Sprintf("unexpected character %q; %s", first, advice))
}

func isDigit(r rune) bool { return '0' <= r && r <= '9' }

func startsWithDigit(text string) bool { return text != "" && isDigit(rune(text[0])) }

func isWordPart(r rune) bool {
	return r == '_' || r == '$' || unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
}

func (l *lexer) number() (token, *Error) {
	at := Pos(l.offset)
	l.skipWhile(isDigit)
	if strings.HasPrefix(l.rest(), ".") {
		l.offset++
		l.skipWhile(isDigit)
	}
	for _, exponent := range []string{"e", "e+", "e-", "E", "E+", "E-"} {
		if digits, ok := strings.CutPrefix(l.rest(), exponent); ok && startsWithDigit(digits) {
			l.offset += len(exponent)
			l.skipWhile(isDigit)
			break
		}
	}
	end := l.offset
	if l.skipWhile(isWordPart); l.offset > end {
		return token{}, ErrorAt(l.text, at, fmt.Sprintf(
			"%.40s is not a number; put a name that starts with a digit in double quotes", l.text[at:l.offset]))
	}
	return token{kind: number, at: at, text: l.text[at:end]}, nil
}

// Any other escape keeps its backslash, so that patterns such as '\d+' mean what they say.
var escapes = map[byte]byte{'\\': '\\', '\'': '\'', '"': '"', 'n': '\n', 'r': '\r', 't': '\t'}

func (l *lexer) quoted(kind tokenKind, backslashEscapes bool) (token, *Error) {
	at, quote := Pos(l.offset), l.text[l.offset]
	var value []byte
	for i := l.offset + 1; i < len(l.text); i++ {
		c, following := l.text[i], byte(0)
		if i+1 < len(l.text) {
			following = l.text[i+1]
		}
		switch {
		case c == '\\' && backslashEscapes && escapes[following] != 0:
			c = escapes[following]
			i++
		case c == quote && following == quote:
			i++
		case c == quote:
			l.offset = i + 1
			return token{kind: kind, at: at, text: string(value)}, nil
		}
		value = append(value, c)
	}
	return token{}, ErrorAt(l.text, at, fmt.Sprintf("this quote is never closed; add %c", quote))
}
