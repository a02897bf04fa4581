package importer

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/sql"
	"github.com/tarndata/tarn/internal/define/graph"
	"github.com/tarndata/tarn/internal/schema"
)

// sourcesOf lists the objects that a query reads, with the fields that it names and the types that their use shows.
// A source is open if the query's text does not settle its fields.
func sourcesOf(statement *sql.Statement, layer schema.Layer) (sources []*graph.Source) {
	byAlias := map[string]*graph.Source{}
	for _, object := range statement.Objects {
		name := schema.ParseName(strings.Join(object.Parts, "."))
		name.Layer = cmp.Or(name.Layer, layer)
		i := slices.IndexFunc(sources, func(s *graph.Source) bool { return s.Name.ID() == name.ID() })
		if i < 0 {
			i, sources = len(sources), append(sources, &graph.Source{Name: name})
		}
		byAlias[strings.ToLower(cmp.Or(object.Alias.Name, name.Object))] = sources[i]
	}
	open, nested := false, false
	var aliases []string
	graph.Inspect(statement.Query, func(part sql.Node) {
		switch part := part.(type) {
		case *sql.Select:
			for _, item := range part.Items {
				if column, ok := item.Expr.(*sql.Name); !ok || !schema.SameField(item.Alias, column.Parts[len(column.Parts)-1]) {
					aliases = append(aliases, schema.FieldID(item.Alias))
				}
				open = open || item.Expr == nil
			}
		case *sql.JSONTable, *sql.Unnest:
			nested = true
		}
	})
	use := func(e sql.Expr, t schema.Type) {
		name, ok := e.(*sql.Name)
		if !ok {
			return
		}
		field := name.Parts[len(name.Parts)-1]
		source := byAlias[strings.ToLower(schema.ParseName(strings.Join(name.Parts[:len(name.Parts)-1], ".")).Object)]
		if len(name.Parts) == 1 {
			if len(sources) != 1 || nested || slices.Contains(aliases, schema.FieldID(field)) {
				open = true
				return
			}
			source = sources[0]
		}
		if source != nil {
			used := &graph.Source{Fields: []graph.SourceField{{Name: field, Loaded: field, Type: t}}}
			if schema.SameField(field, "Id") {
				used.Key = field
			}
			source.Merge(used)
		}
	}
	graph.Inspect(statement.Query, func(part sql.Node) {
		use(part, schema.Null)
		args, t := typedArguments(part)
		for _, arg := range args {
			use(arg, t)
		}
	})
	for _, source := range sources {
		source.Open = open || len(source.Fields) == 0
	}
	return sources
}

// typedArguments gives the arguments of an operator or a function that takes one type, and that type.
func typedArguments(part sql.Node) ([]sql.Expr, schema.Type) {
	switch part := part.(type) {
	case *sql.Call:
		if slices.Contains([]string{"sum", "avg", "median", "abs", "round", "floor", "ceil"}, strings.ToLower(part.Name)) {
			return part.Args, schema.Number
		}
	case *sql.Operator:
		if part.Name == "*" || part.Name == "/" {
			return part.Args, schema.Number
		}
		if !slices.Contains([]string{"=", "<>", "<", "<=", ">", ">=", "between", "in"}, part.Name) {
			break
		}
		types := map[sql.LiteralKind]schema.Type{sql.Number: schema.Number, sql.Boolean: schema.Boolean, sql.Date: schema.Datetime, sql.Timestamp: schema.Datetime}
		for _, arg := range part.Args {
			if literal, ok := arg.(*sql.Literal); ok {
				return part.Args, types[literal.Kind]
			}
		}
	}
	return nil, schema.Null
}
