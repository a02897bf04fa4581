package duck

import "github.com/tarndata/tarn/internal/plan"

// templates give the SQL of the calls that DuckDB computes, by name and number of arguments.
var templates = map[string]string{
	"not/1":     "(NOT $1)",
	"is_null/1": "($1 IS NULL)",
	"same/2":    "($1 IS NOT DISTINCT FROM $2)",
	"negate/1":  "(- $1)",
}

// goBodies are the calls that Go computes.
var goBodies = map[string]goBody{}

func (p *printer) specialized(*plan.Call, []string) (string, bool) { return "", false }
