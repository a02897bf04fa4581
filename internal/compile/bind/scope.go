package bind

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/compile/sql"
	"github.com/tarndata/tarn/internal/schema"
)

// env is the place in a text where something is bound: what names mean there, and what is allowed.
type env struct {
	*binder
	fields []field
	dotted bool // the fields' names may contain dots, and the first of two like names wins
	outer  *env // where the enclosing query uses this one
	with   *namedQuery
	block  *block

	unordered bool // the query's rows feed another, so ORDER BY only matters with LIMIT
	dividing  bool // within an operand of Data 360's division

	clause  string // for messages
	allowed allowance
	// ungrouped holds, after GROUP BY, the columns that can no longer be read; an alias of that name wins over one.
	ungrouped columnSet
}

type allowance uint8

const (
	allowNeither    allowance = 0
	allowAggregates allowance = 1
	allowWindows    allowance = 2
)

func (e env) in(clause string, allowed allowance) env {
	e.clause, e.allowed = clause, allowed
	return e
}

// inner is the env of a subquery that may read this one's columns.
func (e env) inner() env { return env{binder: e.binder, outer: &e, with: e.with, unordered: true} }

// beside is the env of a query in FROM or WITH, which sees enclosing queries but not this one.
func (e env) beside() env {
	return env{binder: e.binder, outer: e.outer, with: e.with, unordered: true}
}

// source is a table in FROM. An alias hides the object's own name.
type source struct {
	alias  string
	object schema.Name
}

func (s *source) String() string {
	if s.alias != "" {
		return s.alias
	}
	return s.object.Object
}

func (s *source) isCalled(qualifier []string) bool {
	if s.alias != "" {
		return len(qualifier) == 1 && strings.EqualFold(qualifier[0], s.alias)
	}
	name := objectName(withoutDatabase(qualifier))
	return strings.EqualFold(name.Object, s.object.Object) &&
		(name.Layer == "" || s.object.Layer == "" || name.Layer == s.object.Layer)
}

// field is a column that can be named.
type field struct {
	name, id string
	column   *plan.Column
	source   *source
	system   bool // left out of every star
	merged   bool // USING replaced it, so only its table's name reaches it
}

func newField(name string, column *plan.Column, from *source) field {
	return field{name: name, id: nameID(name), column: column, source: from}
}

func fieldsOf(n plan.Node, from *source) []field {
	return mapSlice(n.Columns(), func(column *plan.Column) field { return newField(column.Name, column, from) })
}

// nameID is the same for every spelling of a name, even of one like Orders.ssot__Id__c.
func nameID(name string) string {
	return strings.Join(mapSlice(strings.Split(name, "."), schema.FieldID), ".")
}

// matches lists the positions of the fields that a name can mean. Where a table has X and X_c, X__c means the second.
func matches(fields []field, parts []string) []int {
	qualifier, name := parts[:len(parts)-1], parts[len(parts)-1]
	with := func(id string) (found []int) {
		for i := range fields {
			f := &fields[i]
			if f.id == id && (len(qualifier) == 0 && !f.merged || len(qualifier) > 0 && f.source.isCalled(qualifier)) {
				found = append(found, i)
			}
		}
		return found
	}
	if custom := schema.CustomField(name); custom != name {
		if found := with(nameID(custom)); len(found) > 0 {
			return found
		}
	}
	found := with(nameID(name))
	// Data 360's names for where a row came from, which only standard objects store.
	if origin := strings.TrimSuffix(nameID(name), "id"); len(found) == 0 && (origin == "datasource" || origin == "datasourceobject") {
		found = slices.DeleteFunc(with(origin), func(i int) bool { return !fields[i].system })
	}
	return found
}

// own finds a name among this env's fields alone. It is nil if there is none.
func (e env) own(name *sql.Name) *plan.Column {
	written := strings.Join(name.Parts, ".")
	if e.dotted {
		if i := slices.IndexFunc(e.fields, func(f field) bool { return f.name == written }); i >= 0 {
			return e.fields[i].column
		}
		if found := matches(e.fields, []string{written}); len(found) > 0 {
			return e.fields[found[0]].column
		}
	}
	found := matches(e.fields, name.Parts)
	if len(found) == 0 {
		return nil
	}
	first := e.fields[found[0]]
	if len(found) > 1 && !e.dotted {
		if a, b := first.source.String(), e.fields[found[1]].source.String(); a != "" && b != "" && !strings.EqualFold(a, b) {
			e.fail(name, "%q is ambiguous; write %s.%s or %s.%s", written, a, first.name, b, first.name)
		} else {
			e.fail(name, "%q is ambiguous, because two columns have that name; give them, or their tables, different aliases", written)
		}
	}
	return first.column
}

// column finds a name here or in an enclosing query. It is nil if there is none.
func (e env) column(name *sql.Name) *plan.Column {
	for scope := &e; scope != nil; scope = scope.outer {
		if column := scope.own(name); column != nil {
			return column
		}
	}
	return nil
}

var bareClocks = map[string]bool{"current_date": true, "current_timestamp": true, "localtimestamp": true}

func (e env) name(name *sql.Name) plan.Expr {
	column := e.column(name)
	if column == nil || e.ungrouped[column] {
		if alias := e.alias(name); alias != nil {
			return e.useOutput(name, alias)
		}
	}
	written := strings.ToLower(strings.Join(name.Parts, "."))
	constant, isConstant := e.Client.constant(written)
	switch {
	case column != nil:
		return column
	case isConstant && !name.Quoted && written != "version":
		return constant
	case e.Dialect == plan.StreamFormula:
		return e.fail(name, "write sourceField['%s'] for a column of the source, or put text in quotes", strings.Join(name.Parts, "."))
	case bareClocks[written] && !name.Quoted:
		return e.apply(name, written)
	case written == "window.start" || written == "window.end":
		return e.timeWindowEdge(name, written == "window.end")
	}
	return e.unknownColumn(name)
}

func (e env) unknownColumn(name *sql.Name) plan.Expr {
	qualifier, last := name.Parts[:len(name.Parts)-1], name.Parts[len(name.Parts)-1]
	if e.dotted {
		if len(e.fields) == 0 || len(qualifier) == 0 || !e.fields[0].source.isCalled(qualifier) {
			last = strings.Join(name.Parts, ".")
		}
		qualifier = nil
	}
	var candidates, visible []string
	for scope := &e; scope != nil; scope = scope.outer {
		for _, f := range scope.fields {
			if len(qualifier) == 0 || f.source.isCalled(qualifier) {
				if candidates = append(candidates, f.name); !f.system {
					visible = append(visible, f.name)
				}
			}
		}
	}
	if len(qualifier) > 0 && len(candidates) == 0 {
		return e.unknownTable(name, qualifier)
	}
	if len(qualifier) == 0 {
		candidates = append(candidates, mapSlice(e.block.outputs, func(o *output) string { return o.name })...)
	}
	hint := schema.DidYouMean(schema.PlainField(last), candidates)
	if hint == "" && len(visible) > 0 {
		hint = "; the columns are " + someOf(visible)
	}
	if name.Quoted && len(name.Parts) == 1 {
		hint += "; if you meant text, put it in single quotes"
	}
	return e.failAs(sql.UnknownColumn, name, "unknown column %q%s", strings.Join(name.Parts, "."), hint)
}

func (e env) unknownTable(at sql.Node, qualifier []string) plan.Expr {
	written := strings.Join(qualifier, ".")
	var tables []string
	for scope := &e; scope != nil; scope = scope.outer {
		for _, f := range scope.fields {
			if f.source.alias != "" && (&source{object: f.source.object}).isCalled(qualifier) {
				return e.fail(at, "%q has the alias %q here; write that instead", written, f.source.alias)
			}
			if table := f.source.String(); table != "" && !slices.Contains(tables, table) {
				tables = append(tables, table)
			}
		}
	}
	hint := schema.DidYouMean(objectName(qualifier).Object, tables)
	if hint == "" && len(tables) > 0 {
		hint = "; the tables here are " + someOf(tables)
	}
	return e.fail(at, "no table here is called %q%s", written, hint)
}

func someOf(names []string) string {
	const most = 12
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}
