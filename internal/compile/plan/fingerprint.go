package plan

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/tarndata/tarn/internal/schema"
)

// Fingerprint is equal for plans that compute alike, whatever their columns are called.
func Fingerprint(roots ...Node) string {
	hash := sha256.New()
	names := newCanonicalNames()
	numbers := map[Node]int{}
	for i, n := range Nodes(roots...) {
		numbers[n] = i
		line := []any{fmt.Sprintf("%T", n), names.details(n), names.list(Exprs(n.Columns())), names.list(ExprsOf(n))}
		for _, input := range Inputs(n) {
			line = append(line, numbers[input])
		}
		_, _ = fmt.Fprintln(hash, line...)
	}
	for _, root := range roots {
		_, _ = fmt.Fprintln(hash, numbers[root])
	}
	return hex.EncodeToString(hash.Sum(nil)[:16])
}

// canonicalNames numbers columns in order of first sight.
type canonicalNames map[*Column]int

func newCanonicalNames() canonicalNames { return canonicalNames{} }

func (names canonicalNames) expr(e Expr) string {
	switch e := e.(type) {
	case *Column:
		if _, seen := names[e]; !seen {
			names[e] = len(names)
		}
		return fmt.Sprintf("#%d:%s", names[e], e.T.Plain())
	case *Literal:
		return fmt.Sprintf("%q:%s", schema.FormatKey(e.Value), e.T.Plain())
	case *Call:
		return fmt.Sprintf("%s(%s):%s", e.Func, names.list(e.Args), e.T.Plain())
	case *Cast:
		return fmt.Sprintf("cast(%s,%t):%s", names.expr(e.Arg), e.Try, e.T.Plain())
	case *Case:
		var parts []Expr
		for _, when := range e.Whens {
			parts = append(parts, when.Condition, when.Result)
		}
		return fmt.Sprintf("case(%s):%s", names.list(append(parts, e.Else)), e.T.Plain())
	case *Clock:
		return "clock:" + e.T.String()
	}
	return ""
}

func (names canonicalNames) list(exprs []Expr) string {
	texts := make([]string, len(exprs))
	for i, e := range exprs {
		texts[i] = names.expr(e)
	}
	return strings.Join(texts, ",")
}

func (names canonicalNames) order(keys []SortKey) (parts []any) {
	for _, key := range keys {
		parts = append(parts, names.expr(key.Col), key.Descending, key.NullsFirst)
	}
	return parts
}

// details prints what a node's columns and expressions leave unsaid.
func (names canonicalNames) details(n Node) string {
	var parts []any
	switch n := n.(type) {
	case *Scan:
		parts = append(parts, n.Table.Name.ID())
		for _, field := range n.Fields {
			parts = append(parts, schema.FieldID(field))
		}
	case *Values:
		for _, row := range n.Rows {
			parts = append(parts, schema.FormatKey(row...))
		}
	case *Join:
		parts = append(parts, n.Kind)
		for _, key := range n.Keys {
			parts = append(parts, names.expr(key.Left), names.expr(key.Right), key.NullsEqual)
		}
		if n.Nearest != nil {
			parts = append(parts, names.expr(n.Nearest.Left), n.Nearest.Operator, names.expr(n.Nearest.Right))
		}
	case *Aggregate:
		for _, measure := range n.Measures {
			parts = append(parts, measure.Func, len(measure.Args), measure.Distinct)
		}
	case *Window:
		parts = append(parts, names.list(Exprs(n.Partition)))
		for _, f := range n.Funcs {
			parts = append(parts, f.Func, len(f.Args), f.Distinct, f.IgnoreNulls, names.order(f.Order))
			if f.Frame != nil {
				parts = append(parts, *f.Frame)
			}
		}
	case *Sort:
		parts = append(parts, n.Limit, n.Offset, names.order(n.Order))
	case *Ancestors:
		parts = append(parts, names.expr(n.Self), names.expr(n.Parent))
	}
	return fmt.Sprintf("%q", fmt.Sprintln(parts...))
}
