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

// parameter is a value for :name in a query.
type parameter struct {
	Name string `json:"name"`
	Type string `json:"type"`
	// Value is text, or a number or a boolean as JSON has it.
	Value json.RawMessage `json:"value"`
}

var parameterTypes = map[string]schema.Type{
	"": schema.Text, "unspecified": schema.Text, "varchar": schema.Text, "char": schema.Text, "bool": schema.Boolean, "boolean": schema.Boolean,
	"smallint": schema.Integer, "integer": schema.Integer, "bigint": schema.Integer, "numeric": schema.NumberOf(schema.MaxPrecision, 9),
	"float": schema.Float, "double": schema.Float, "date": schema.Date, "timestamp": schema.Datetime, "timestamptz": schema.Datetime,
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

func withParameters(sql string, parameters []parameter) (_ string, err error) {
	const mostAdded = 4 << 20
	added := 0
	sql = sqlPart.ReplaceAllStringFunc(sql, func(part string) string {
		name, isParameter := strings.CutPrefix(part, ":")
		if !isParameter || part == "::" || err != nil {
			return part
		}
		i := slices.IndexFunc(parameters, func(p parameter) bool { return p.Name == name })
		if i < 0 {
			err = badRequest("the query uses :%s; give it under sqlParameters", name)
			return part
		}
		part, err = parameters[i].literal()
		if added += len(part); added > mostAdded {
			err = cmp.Or(err, badRequest("the parameters make the query longer than %d bytes; use fewer", mostAdded))
		}
		return part
	})
	return sql, err
}
