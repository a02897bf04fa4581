package view

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

// keyWarnings says, before any data, why a declared key may not hold.
func keyWarnings(rows plan.Node, key []*plan.Column, facts *plan.Facts, object schema.Name, at project.Position) []project.Problem {
	audit := keyAudit{seen: map[*plan.Column]bool{}}
	for _, column := range key {
		audit.column(rows, column, true)
	}
	if grouping := groupingOf(rows); grouping != nil && !facts.IsUnique(rows, key) {
		audit.grouping(grouping, facts)
	}
	return riskWarnings(audit.risks, key, object, at)
}

// derivedKeyWarnings is keyWarnings for a key that follows from the query. That key holds, but may spread addresses.
func derivedKeyWarnings(rows plan.Node, key []*plan.Column, object schema.Name, at project.Position) []project.Problem {
	audit := keyAudit{seen: map[*plan.Column]bool{}}
	for _, column := range key {
		audit.column(rows, column, true)
	}
	return riskWarnings(slices.Compact(audit.contacts), key, object, at)
}

func riskWarnings(risks []string, key []*plan.Column, object schema.Name, at project.Position) (problems []project.Problem) {
	for _, risk := range risks {
		problems = append(problems, project.Warningf(at, "the key %s of %s %s", strings.Join(namesOf(key), ", "), object, risk))
	}
	return problems
}

// KeyFormulaWarnings is keyWarnings for a key that one formula computes from plain columns.
func KeyFormulaWarnings(formula plan.Expr, field string, object schema.Name, at project.Position) []project.Problem {
	rows, key := plan.Extend(&plan.Values{Cols: plan.ColumnsOf(formula)}, field, formula)
	return keyWarnings(rows, []*plan.Column{key}, plan.NewFacts(), object, at)
}

type keyAudit struct {
	seen  map[*plan.Column]bool // every column that the key is made from
	risks []string
	// contacts holds the risks that are about email addresses or phone numbers, one for each column.
	contacts []string
}

func (a *keyAudit) warnf(format string, args ...any) {
	if risk := fmt.Sprintf(format, args...); !slices.Contains(a.risks, risk) {
		a.risks = append(a.risks, risk)
	}
}

var contactName = regexp.MustCompile(`(?i)^(.*e_?mail(_?address)?|(.*[a-z_])?(phone|mobile)(_?number)?)$`)

// column examines what a column is made from. readable is false inside a hash.
func (a *keyAudit) column(n plan.Node, column *plan.Column, readable bool) {
	if a.seen[column] {
		return
	}
	a.seen[column] = true
	reported := len(a.contacts)
	if a.origin(n, column, readable); len(a.contacts) > reported {
		return // its source has the warning
	}
	if flavor := column.T.Flavor; readable && (flavor == "email" || flavor == "phone") ||
		readable && column.T.Kind == schema.KindText && contactName.MatchString(schema.PlainField(column.Name)) {
		risk := fmt.Sprintf("holds an email address or phone number (%s), which people change and share, and which then spreads to every system that stores the key; use a stable id", column.Name)
		a.warnf("%s", risk)
		a.contacts = append(a.contacts, risk)
	}
}

// origin follows a column down to the node that computes it.
func (a *keyAudit) origin(n plan.Node, column *plan.Column, readable bool) {
	for n != nil {
		position := slices.Index(n.Columns(), column)
		inputs := plan.Inputs(n)
		switch node := n.(type) {
		case *plan.Project:
			if node.Exprs[position] != plan.Expr(column) {
				a.expr(node.Input, node.Exprs[position], readable)
				return
			}
		case *plan.Union:
			for _, input := range inputs {
				a.column(input, input.Columns()[position], readable)
			}
			return
		case *plan.Window:
			if position >= len(node.Input.Columns()) && len(node.Partition) == 0 {
				a.warnf("uses %s, which is numbered across all rows and so changes between runs; use the sources' keys", column.Name)
			}
		}
		n = nil
		if i := slices.IndexFunc(inputs, func(input plan.Node) bool { return slices.Contains(input.Columns(), column) }); i >= 0 {
			n = inputs[i]
		}
	}
}

func (a *keyAudit) expr(over plan.Node, e plan.Expr, readable bool) {
	plan.Visit(e, func(part plan.Expr) {
		switch part := part.(type) {
		case *plan.Clock:
			a.warnf("uses the current time, a value that changes between runs, so each run would replace every row; leave it out")
		case *plan.Call:
			readable = readable && !slices.Contains([]string{"md5", "sha1", "sha256"}, part.Func)
			if part.Func == "concat" || part.Func == "||" {
				a.concatenation(part)
			}
		}
	})
	for _, column := range plan.ColumnsOf(e) {
		a.column(over, column, readable)
	}
}

func (a *keyAudit) concatenation(call *plan.Call) {
	var previous []*plan.Column
	for _, part := range concatenated(call) {
		read := plan.ColumnsOf(part)
		if literal, ok := part.(*plan.Literal); ok && literal.Value == "" {
			continue
		}
		if len(read) > 0 && len(previous) > 0 {
			a.warnf("joins %s and %s with no separator, so 1+23 and 12+3 collide; use KEY(...)", previous[0].Name, read[0].Name)
		}
		previous = read
		if cast, ok := part.(*plan.Cast); ok {
			part = cast.Arg
		}
		if part.Type().IsTime() && len(read) > 0 {
			a.warnf("uses the %s %s with no fixed format, and other systems print it differently; use KEY(...) or DATE_FORMAT", part.Type(), read[0].Name)
		}
	}
}

func concatenated(e plan.Expr) (parts []plan.Expr) {
	call, ok := e.(*plan.Call)
	if !ok || call.Func != "concat" && call.Func != "||" {
		return []plan.Expr{e}
	}
	for _, arg := range call.Args {
		parts = append(parts, concatenated(arg)...)
	}
	return parts
}

// groupingOf is the aggregate whose groups are the plan's rows, if there is one.
func groupingOf(n plan.Node) *plan.Aggregate {
	switch n := n.(type) {
	case *plan.Aggregate:
		if len(n.Measures) > 0 {
			return n
		}
	case *plan.Project, *plan.Filter, *plan.Sort:
		return groupingOf(plan.Inputs(n)[0])
	}
	return nil
}

// grouping warns of groups that the key leaves out, unless the key already fixes them.
func (a *keyAudit) grouping(n *plan.Aggregate, facts *plan.Facts) {
	var used, missing []*plan.Column
	for _, group := range n.Groups {
		if a.seen[group] {
			used = append(used, group)
		}
	}
	fixed := determined(n.Input, used, facts)
	for _, group := range n.Groups {
		if !slices.Contains(fixed, group) {
			missing = append(missing, group)
		}
	}
	if len(missing) > 0 {
		a.warnf("leaves out the grouping column %s, so two groups can share a key; add it to the key", strings.Join(namesOf(missing), ", "))
	}
}

// Narrowed is a key without the columns that its others fix, as a customer's id fixes the name beside it. Outer joins
// can make that untrue, so it is for proposing a key, and not for deriving one.
func Narrowed(rows plan.Node, key []*plan.Column, facts *plan.Facts) []*plan.Column {
	for i := len(key) - 1; i >= 0 && len(key) > 1; i-- {
		if others := slices.Delete(slices.Clone(key), i, i+1); slices.Contains(determined(rows, others, facts), key[i]) {
			key = others
		}
	}
	return key
}

// determined adds to some columns those that they fix: through sources' keys, join equalities and formulas.
func determined(root plan.Node, fixed []*plan.Column, facts *plan.Facts) []*plan.Column {
	fixed = slices.Clone(fixed)
	implies := func(given []*plan.Column, follow ...*plan.Column) {
		if plan.Covers(fixed, given) {
			fixed = plan.ColumnsOf(plan.Exprs(append(fixed, follow...))...)
		}
	}
	for known := -1; known < len(fixed); {
		known = len(fixed)
		for _, n := range plan.Nodes(root) {
			for _, key := range facts.Keys(n) {
				implies(key, n.Columns()...)
			}
			switch n := n.(type) {
			case *plan.Join:
				for _, key := range n.Keys {
					implies([]*plan.Column{key.Left}, key.Right)
					implies([]*plan.Column{key.Right}, key.Left)
				}
			case *plan.Project:
				for i, e := range n.Exprs {
					implies(plan.ColumnsOf(e), n.Cols[i])
					if source, ok := e.(*plan.Column); ok {
						implies(n.Cols[i:i+1], source)
					}
				}
			}
		}
	}
	return fixed
}
