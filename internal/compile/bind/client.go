package bind

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/compile/sql"
	"github.com/tarndata/tarn/internal/schema"
)

// Database is the one that PostgreSQL's clients connect to.
const Database = "tarn"

// Client is what a session of PostgreSQL's protocol adds to a query. Its columns are named as PostgreSQL names them.
type Client struct {
	// Parameters has one for each of $1, $2 and so on.
	Parameters []*Parameter
	// Describe asks only for the columns and the parameters' types. The plan then reads nothing.
	Describe bool
	// Path lists the layers in which a bare name is looked for first.
	Path []schema.Layer
	// Constants gives the values of version(), current_user and the like, by name.
	Constants map[string]string
}

func (c *Client) constant(name string) (plan.Expr, bool) {
	if c == nil {
		return nil, false
	}
	value, known := c.Constants[name]
	return plan.Text(value), known
}

// withoutDatabase drops the database from an object's name, and the schema public, which stands for any layer.
func withoutDatabase(parts []string) []string {
	if len(parts) == 3 && strings.EqualFold(parts[0], Database) {
		parts = parts[1:]
	}
	if len(parts) == 2 && strings.EqualFold(parts[0], "public") {
		parts = parts[1:]
	}
	return parts
}

func (b *binder) findObject(parts []string) (*schema.Table, error) {
	if b.Client == nil {
		return b.Catalog.Table(objectName(parts))
	}
	name := objectName(withoutDatabase(parts))
	usual, err := b.Catalog.Table(name)
	if name.Layer != "" {
		return usual, err
	}
	for _, layer := range b.Client.Path {
		if err == nil && layer == usual.Name.Layer {
			break
		}
		if err == nil && slices.Index(schema.PublicLayers, layer) < slices.Index(schema.PublicLayers, usual.Name.Layer) {
			continue // it was searched, and a miss is slow
		}
		if table, err := b.Catalog.Table(schema.Name{Layer: layer, Object: name.Object}); err == nil {
			return table, nil
		}
	}
	return usual, err
}

// postgresName names a selected column, for programs that read a row by name.
func (e env) postgresName(item sql.SelectItem, value plan.Expr) string {
	if item.AliasQuoted {
		return item.Alias
	}
	if _, isName := item.Expr.(*sql.Name); isName && item.Alias == "" {
		if name, invented := e.nameFor(item.Expr, value); !invented {
			return name
		}
	}
	return cmp.Or(strings.ToLower(item.Alias), e.nameInside(item.Expr, value), nameOfForm(item.Expr), "?column?")
}

// nameInside is the name of the column, function or subquery that gives an expression's value, if one does.
func (e env) nameInside(syntax sql.Expr, value plan.Expr) string {
	switch syntax := syntax.(type) {
	case *sql.Name:
		if column := e.column(syntax); column != nil {
			return column.Name
		}
		return strings.ToLower(syntax.Parts[len(syntax.Parts)-1])
	case *sql.Call:
		written := e.text[syntax.Pos:] // EXTRACT and the like have another name in the tree
		name := written[:len(written)-len(strings.TrimLeftFunc(written, func(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }))]
		if strings.EqualFold(name, "trim") {
			return cmp.Or(map[string]string{"ltrim": "ltrim", "rtrim": "rtrim"}[syntax.Name], "btrim")
		}
		return strings.ToLower(name)
	case *sql.Cast:
		return e.nameInside(syntax.Arg, value)
	case *sql.Case:
		return e.nameInside(syntax.Else, nil)
	case *sql.Subquery:
		if column, ok := value.(*plan.Column); ok && syntax.Kind == sql.Scalar {
			return column.Name
		} else if syntax.Kind == sql.Exists {
			return "exists"
		}
	}
	return ""
}

var storedTypeNames = map[string]string{"int": "int4", "integer": "int4", "bigint": "int8", "smallint": "int2", "decimal": "numeric",
	"float": "float8", "double": "float8", "real": "float4", "boolean": "bool", "character": "varchar"}

func nameOfForm(syntax sql.Expr) string {
	switch syntax := syntax.(type) {
	case *sql.Cast:
		return cmp.Or(storedTypeNames[syntax.Spelling], syntax.Spelling)
	case *sql.Case:
		return "case"
	case *sql.Literal:
		if i := slices.Index([]sql.LiteralKind{sql.Date, sql.Timestamp}, syntax.Kind); i >= 0 {
			return []string{"date", "timestamp"}[i]
		}
	}
	return ""
}
