// Package sql reads the text of queries and formulas into syntax trees. It knows no names or types, and does no I/O.
package sql

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/tarndata/tarn/internal/compile/plan"
)

// The limits on one query or formula.
const (
	MaxBytes = 1 << 20
	MaxDepth = 250 // brackets, operators, subqueries and joins inside one another
	// MaxParameters is the most that PostgreSQL's protocol can carry.
	MaxParameters = 65535
)

// Pos is a byte offset in the text.
type Pos int

// At makes every syntax node that embeds a Pos a Node.
func (p Pos) At() Pos { return p }

// Error is a fault at a place in a query or formula. Line and Column count from 1; Column counts characters.
type Error struct {
	Line, Column int
	Message      string
	Offset       Pos
	Fault        Fault
	// Cause is what the catalog refused a name with, or nil. It is not wrapped, since the fault is still the query's.
	Cause error
}

// Fault is the kind of an Error, for programs to branch on.
type Fault uint8

// The faults.
const (
	BadSyntax Fault = iota
	NotAQuery
	UnknownObject
	UnknownColumn
	UnknownFunction
	UnknownParameter
	BadValue // a constant or a parameter does not convert
	DivisionByZero
	BadMeaning // any other fault of names or types
)

func (e *Error) Error() string {
	return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Message)
}

// ErrorAt places a message in the text.
func ErrorAt(text string, at Pos, message string) *Error {
	before := text[:min(int(at), len(text))]
	line := before[strings.LastIndexByte(before, '\n')+1:]
	return &Error{Line: strings.Count(before, "\n") + 1, Column: utf8.RuneCountInString(line) + 1, Message: message, Offset: Pos(len(before))}
}

// Statement is a whole query.
type Statement struct {
	Query *Query
	// Objects lists each use of a stored object, in order. Names that WITH defines are left out.
	Objects []*TableName
	// Parameters is the n of the highest $n.
	Parameters int
}

// ParseQuery reads one query, which may end in a semicolon. Its errors are *Error.
func ParseQuery(text string, dialect plan.Dialect) (*Statement, error) {
	p := newParser(text, dialect)
	p.refuseOtherStatements()
	query := p.query()
	if p.accept(";") && p.peek().kind != endOfText {
		p.fail(p.at(), "only one query can be given; remove what follows the semicolon")
	}
	if err := p.finish("the end of the query"); err != nil {
		return nil, err
	}
	return &Statement{Query: query, Objects: p.objects, Parameters: p.parameters}, nil
}

// ParseExpr reads one expression or formula. Its errors are *Error.
func ParseExpr(text string, dialect plan.Dialect) (Expr, error) {
	p := newParser(text, dialect)
	var e Expr
	if dialect == plan.StreamFormula {
		e = p.formulaStatement()
	} else {
		e = p.expr()
		p.accept(";")
	}
	if err := p.finish("an operator or the end of the expression"); err != nil {
		return nil, err
	}
	return e, nil
}
