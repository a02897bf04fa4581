// Package bind turns queries and formulas into typed plans: it resolves names, checks types, and turns subqueries
// into joins. Every error in the text is a *sql.Error. The package does no I/O of its own.
package bind

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/compile/sql"
	"github.com/tarndata/tarn/internal/schema"
)

// Catalog finds objects. A name that was written bare has no layer. The error is shown as it is.
type Catalog interface {
	Table(name schema.Name) (*schema.Table, error)
}

// Options say how to read a text. Without a Catalog it can name no object.
type Options struct {
	Dialect plan.Dialect
	// OfInsight lets FIRST and LAST carry a group's one value, as in Data 360's insights. Of several, they give the least.
	OfInsight bool
	Catalog   Catalog
	// Client is set for a query that came by PostgreSQL's protocol.
	Client *Client
}

// Result is a bound query. Its columns carry the output names, which may repeat.
type Result struct {
	Plan     plan.Node
	Warnings []string
}

// Query binds a SELECT query.
func Query(text string, o Options) (*Result, error) {
	statement, err := sql.ParseQuery(text, o.Dialect)
	if err != nil {
		return nil, err
	}
	b := newBinder(text, o)
	root := env{binder: b}.query(statement.Query)
	if b.err != nil {
		return nil, b.err
	}
	if o.Client != nil && o.Client.Describe {
		return &Result{Plan: plan.Empty(withTypedNulls(root).Columns())}, nil
	}
	return &Result{Plan: withTypedNulls(root), Warnings: b.qualifierWarnings(root)}, nil
}

// withTypedNulls makes text of a column that is a bare NULL, because every stored field needs a type.
func withTypedNulls(root plan.Node) plan.Node {
	columns := root.Columns()
	typed := &plan.Project{Input: root, Cols: slices.Clone(columns), Exprs: plan.Exprs(columns)}
	result := root
	for i, column := range columns {
		if column.T.Kind == schema.KindNull {
			typed.Cols[i], typed.Exprs[i], result = plan.NewColumn(column.Name, schema.Text), plan.Null(schema.Text), typed
		}
	}
	return result
}

// Tables lists the objects that a query names, each spelling once, without binding it.
func Tables(text string, dialect plan.Dialect) ([]schema.Name, error) {
	statement, err := sql.ParseQuery(text, dialect)
	if err != nil {
		return nil, err
	}
	var names []schema.Name
	seen := map[string]bool{}
	for _, object := range statement.Objects {
		if name := objectName(object.Parts); !seen[name.ID()] {
			seen[name.ID()] = true
			names = append(names, name)
		}
	}
	return names, nil
}

func objectName(parts []string) schema.Name { return schema.ParseName(strings.Join(parts, ".")) }

// binder holds what one text's scopes share. It keeps its first error; after that, binding yields
// well-formed stand-ins, so that callers need not check each step.
type binder struct {
	Options
	text string
	err  error

	subqueries map[*plan.Column]*subquery // by the column that stands for each one's value
	origins    map[plan.Node]plan.Node    // a node that subqueries were joined to, as it was before
	unsupplied map[plan.Node]plan.Node    // the same rows, before the values of subqueries were added
	groupings  [][]*plan.Column           // as written in GROUP BY
	facts      *plan.Facts
	sizes      sizes
	untyped    map[plan.Expr]*Parameter // the constants that stand for parameters of no stated type

	sourceField, formulaField func(name string) (plan.Expr, error)
}

func newBinder(text string, o Options) *binder {
	return &binder{
		Options: o, text: text, facts: plan.NewFacts(), sizes: newSizes(), untyped: map[plan.Expr]*Parameter{},
		subqueries: map[*plan.Column]*subquery{}, origins: map[plan.Node]plan.Node{}, unsupplied: map[plan.Node]plan.Node{},
	}
}

// fail records an error, and returns a stand-in for the value that could not be bound.
func (b *binder) fail(at sql.Node, format string, args ...any) plan.Expr {
	return b.failAs(sql.BadMeaning, at, format, args...)
}

func (b *binder) failAs(fault sql.Fault, at sql.Node, format string, args ...any) plan.Expr {
	if b.err == nil {
		reason := fmt.Errorf(format, args...)
		err := sql.ErrorAt(b.text, at.At(), reason.Error())
		err.Fault, err.Cause, b.err = fault, errors.Unwrap(reason), err
	}
	return plan.Null(schema.Null)
}

// failRows is fail with a stand-in for rows.
func (b *binder) failRows(at sql.Node, format string, args ...any) plan.Node {
	b.fail(at, format, args...)
	return standInRows()
}

func standInRows() plan.Node { return plan.Empty([]*plan.Column{plan.NewColumn("", schema.Null)}) }

// check places an error from the function table in the text.
func (b *binder) check(at sql.Node, value plan.Expr, err error) plan.Expr {
	switch {
	case err == nil:
		return value
	case errors.Is(err, plan.ErrUnknownFunction):
		return b.failAs(sql.UnknownFunction, at, "%v", err)
	case errors.Is(err, plan.ErrConversion):
		return b.failAs(sql.BadValue, at, "%v", err)
	case errors.Is(err, plan.ErrDivisionByZero):
		return b.failAs(sql.DivisionByZero, at, "%v", err)
	}
	return b.fail(at, "%v", err)
}

func (b *binder) apply(at sql.Node, function string, args ...plan.Expr) plan.Expr {
	if b.err != nil {
		return plan.Null(schema.Null)
	}
	if b.Client != nil && slices.Contains([]string{"||", "concat", "concat_ws"}, strings.ToLower(function)) {
		args = mapSlice(args, func(arg plan.Expr) plan.Expr { return b.postgresText(at, arg) })
	}
	value, err := withArguments(b, at, function, args, func(args []plan.Expr) (plan.Expr, error) {
		return plan.NewCall(b.Dialect, function, args...)
	})
	return b.check(at, value, err)
}

func (b *binder) cast(at sql.Node, value plan.Expr, to schema.Type, try bool) plan.Expr {
	if b.Client != nil && to.Kind == schema.KindText {
		value = b.postgresText(at, value)
	}
	value, err := plan.NewCast(b.Dialect, b.infer(at, value, to), to, try)
	return b.check(at, value, err)
}
