package data360

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/define/graph/export"
	"github.com/tarndata/tarn/internal/schema"
)

// parameter is a value for :name or ? in a query.
type parameter struct {
	Name string `json:"name"`
	Type string `json:"type"`
	// Value is text, or a number or a boolean as JSON has it.
	Value json.RawMessage `json:"value"`
}

var parameterTypes = map[string]schema.Type{
	"": schema.Text, "unspecified": schema.Text, "varchar": schema.Text, "char": schema.Text, "bool": schema.Boolean, "boolean": schema.Boolean,
	"smallint": schema.Integer, "integer": schema.Integer, "bigint": schema.Integer, "numeric": schema.NumberOf(schema.MaxPrecision, 9),
	"float": schema.Float, "float4": schema.Float, "float8": schema.Float, "double": schema.Float, "date": schema.Date, "timestamp": schema.Datetime, "timestamptz": schema.Datetime,
}

// literal is SQL for the value. Whatever the value holds, it stays inside the quotes: in queries, a backslash is plain.
func (p parameter) literal() (string, error) {
	t, known := parameterTypes[export.Fold(p.Type)]
	if !known {
		return "", badRequest("the parameter %s has the type %s, which Tarn lacks; send it as Varchar", p.Name, p.Type)
	}
	value := gjson.ParseBytes(p.Value)
	text := value.Raw
	switch value.Type {
	case gjson.Null:
		if t == schema.Text { // as clients send any null
			return " NULL ", nil
		}
		return fmt.Sprintf(" CAST(NULL AS %s) ", t), nil
	case gjson.String:
		text = value.Str
	}
	if whole, err := strconv.ParseUint(text, 10, 63); err == nil && (t.Kind == schema.KindInteger || t.Kind == schema.KindNumber && value.Type == gjson.Number) {
		return fmt.Sprintf(" %d ", whole), nil // which LIMIT takes too
	}
	if _, ok := plan.ConvertValue(text, t); !ok || value.Type == gjson.JSON {
		return "", badRequest("the parameter %s is not of type %s", p.Name, p.Type)
	}
	quoted := " '" + strings.ReplaceAll(text, "'", "''") + "' "
	if t == schema.Text {
		return quoted, nil
	}
	return fmt.Sprintf(" CAST(%sAS %s) ", quoted, t), nil
}

// withParameters puts in the value of each :name, and of each ? in turn.
func withParameters(sql string, parameters []parameter) (_ string, err error) {
	const mostAdded = 4 << 20
	added, position := 0, 0
	sql = sqlPart.ReplaceAllStringFunc(sql, func(part string) string {
		name, isNamed := strings.CutPrefix(part, ":")
		if !isNamed && part != "?" || part == "::" || err != nil {
			return part
		}
		i := slices.IndexFunc(parameters, func(p parameter) bool { return p.Name == name })
		if !isNamed {
			i, position = position, position+1
		}
		switch {
		case i < 0:
			err = badRequest("the query uses :%s; give it under sqlParameters", name)
			return part
		case i >= len(parameters):
			err = badRequest("the query has more ? than its %d parameters; give one for each", len(parameters))
			return part
		}
		p := parameters[i]
		p.Name = cmp.Or(p.Name, strconv.Itoa(i+1))
		part, err = p.literal()
		if added += len(part); added > mostAdded {
			err = cmp.Or(err, badRequest("the parameters make the query longer than %d bytes; use fewer", mostAdded))
		}
		return part
	})
	return sql, err
}
