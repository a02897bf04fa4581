package plan

import (
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/schema"
)

func aggregateFunctions() []*Function {
	spread := func(names, doc string) *Function { return define(names, "x:float", doc, gives(schema.Float)) }
	paired := func(names, doc string) *Function { return define(names, "x:float y:float", doc, gives(schema.Float)) }
	regression := func(name, doc string) *Function {
		return define(name, "y:float x:float", doc, func(c *call) Expr {
			return c.failf(schema.Float, "it is made of several aggregates, so it works only in SQL and in formulas")
		})
	}
	distinctly := func(name string, t schema.Type) func(*call) Expr {
		return func(c *call) Expr {
			c.distinct = true
			return Apply(name, t, c.args...)
		}
	}
	return group(GroupAggregate,
		define("count", "x*", "The number of rows, of values that are not null, or of different ones.", buildCount).
			writtenAs("COUNT(*)", "COUNT(x)", "COUNT(DISTINCT x, ...)"),
		define("count_if countif", "condition:boolean", "The number of rows for which it is true.", func(c *call) Expr {
			return Apply("count", schema.Integer, If(c.args[0], Bool(true), Null(schema.Boolean)))
		}),
		define("approx_count_distinct count_distinct", "x", "`COUNT(DISTINCT x)`, which is exact.", distinctly("count", schema.Integer)),
		define("sum", "x:numeric", "The exact total: an integer for integers, and 38 digits for numbers.", func(c *call) Expr {
			return Apply("sum", SumType(c.args[0].Type()), c.args...)
		}),
		define("avg average mean", "x:numeric", "`SUM(x) / COUNT(x)`.", func(c *call) Expr {
			return Apply("avg", quotientType(c.args[0].Type(), schema.Integer), c.args...)
		}),
		define("min", "x", "The smallest value.", likeFirst),
		define("max", "x", "The largest value.", likeFirst),
		define("any_value arbitrary", "x", "`MIN(x)`, so that the choice never changes.", func(c *call) Expr { return Apply("min", c.args[0].Type(), c.args...) }),
		define("min_by arg_min", "x by", "The `x` of the row with the smallest `by`; of several, the smallest.", likeFirst),
		define("max_by arg_max", "x by", "The `x` of the row with the largest `by`; of several, the largest.", likeFirst),
		define("median", "x:numeric", "The middle value, or the mean of the two middle ones.", func(c *call) Expr {
			return Apply("median", interpolatedType(c.args[0].Type()), c.args...)
		}),
		define("percentile_cont percentile quantile_cont", "x:numeric share:numeric", "The value that far, from 0 to 1, through the sorted values, interpolated.", func(c *call) Expr {
			return Apply("percentile_cont", interpolatedType(c.args[0].Type()), c.args[0], c.share(c.args[1]))
		}),
		define("percentile_disc quantile_disc percentile_approx approx_percentile", "x share:numeric", "The first sorted value that reaches that share of the rows.", func(c *call) Expr {
			return Apply("percentile_disc", c.args[0].Type(), c.args[0], c.share(c.args[1]))
		}),
		define("mode", "x", "The most common value; of several, the smallest.", likeFirst),
		spread("var_samp variance var", "The variance of a sample, as a float."),
		spread("var_pop varp variance_pop", "The variance of a population."),
		spread("stddev_samp stddev stdev std", "The standard deviation of a sample."),
		spread("stddev_pop stddevp stdevp", "The standard deviation of a population."),
		paired("corr", "Pearson's correlation. Null if either never varies."),
		paired("covar_samp", "The covariance of a sample."),
		paired("covar_pop", "The covariance of a population."),
		regression("regr_slope", "The slope of the least-squares line. Like the other `REGR_` functions, it reads the rows that have both values."),
		regression("regr_intercept", "Where that line meets `x` = 0."),
		regression("regr_r2", "The share of the variance of `y` that the line explains."),
		regression("regr_count", "The number of such rows."),
		regression("regr_avgx", "The mean of `x`."),
		regression("regr_avgy", "The mean of `y`."),
		regression("regr_sxx", "The sum of the squared distances of `x` from its mean."),
		regression("regr_syy", "The same for `y`."),
		regression("regr_sxy", "The sum of the products of those distances."),
		define("bool_and every logical_and", "condition:boolean", "Whether all are true.", gives(schema.Boolean)),
		define("bool_or logical_or", "condition:boolean", "Whether any is true.", gives(schema.Boolean)),
		define("list collect_list array_agg", "x", "The values as a list, sorted or in the order of an `ORDER BY` inside it. Empty if there are none.", gives(schema.List)),
		define("collect_set", "x", "The different values as a sorted list.", distinctly("list", schema.List)),
		define("string_agg listagg group_concat", "x separator:text?", "The values, ordered as in `LIST` and joined by a constant separator: by default a comma.", func(c *call) Expr {
			separator := c.arg(1, Text(","))
			if _, fixed := constant[string](separator); !fixed {
				return c.failf(schema.Text, "the separator must be a constant, such as ', '")
			}
			return Apply("string_agg", schema.Text, c.args[0], separator)
		}),
		define("grouping grouping_id", "x+", "A bit for each value that the row's grouping set leaves out; the first is the highest.", func(c *call) Expr {
			return c.failf(schema.Integer, "it belongs in a query with GROUP BY")
		}),
		define("only", "x", "The value of the group's one row. More rows are an error.", likeFirst),
	)
}

func windowFunctions() []*Function {
	return group(GroupWindow,
		define("row_number", "", "The row's place in its partition, from 1.", gives(schema.Integer)),
		define("rank", "", "The place of the first row that ties with this one.", gives(schema.Integer)),
		define("dense_rank", "", "The rank without gaps.", gives(schema.Integer)),
		define("percent_rank", "", "(rank - 1) / (rows - 1), as a float.", gives(schema.Float)),
		define("cume_dist", "", "The share of rows up to this one and its ties, as a float.", gives(schema.Float)),
		define("ntile", "buckets:integer", "The row's bucket, from 1, when the rows are dealt evenly into that many.", func(c *call) Expr {
			return Apply("ntile", schema.Integer, c.positive(c.args[0]))
		}),
		define("lag", "x rows:integer? otherwise?", "The value one row, or that many rows, earlier; if there is no such row, `otherwise` or null.", buildOffset),
		define("lead", "x rows:integer? otherwise?", "The value one row, or that many rows, later.", buildOffset),
		define("first_value", "x", "The value in the frame's first row.", likeFirst),
		define("last_value", "x", "The value in the frame's last row.", likeFirst),
		define("nth_value", "x n:integer", "The value in the frame's `n`th row.", func(c *call) Expr {
			return Apply("nth_value", c.args[0].Type(), c.args[0], c.positive(c.args[1]))
		}),
	)
}

func likeFirst(c *call) Expr { return Apply(c.function.Name, c.args[0].Type(), c.args...) }

func buildCount(c *call) Expr {
	if len(c.args) < 2 {
		return Apply("count", schema.Integer, c.args...)
	}
	present := make([]Expr, len(c.args))
	for i, arg := range c.args {
		present[i] = NotNull(arg)
	}
	return Apply("count", schema.Integer, If(And(present...), Key(c.args...), Null(schema.Text)))
}

func interpolatedType(t schema.Type) schema.Type {
	if t.Kind == schema.KindFloat {
		return t
	}
	return schema.NumberOf(schema.MaxPrecision, max(schema.Number.Scale, t.Scale))
}

func (c *call) share(e Expr) Expr {
	t := schema.NumberOf(19, 18)
	share := c.convert(e, t, true)
	if number, fixed := constant[schema.Decimal](share); !fixed || number.Unscaled.Sign() < 0 || number.Rat().Cmp(big.NewRat(1, 1)) > 0 {
		return c.failf(t, "the share must be a constant from 0 to 1")
	}
	return share
}

func (c *call) positive(e Expr) Expr {
	if n, _ := constant[int64](e); n < 1 {
		return c.failf(schema.Integer, "expected a constant of 1 or more, but found %s", describe(e))
	}
	return e
}

func buildOffset(c *call) Expr {
	if len(c.args) < 3 {
		return likeFirst(c)
	}
	values, t := c.alternatives([]Expr{c.args[0], c.args[2]})
	return Apply(c.function.Name, t, values[0], c.args[1], values[1])
}

// Picks reports whether the measure, or window function, gives one of its first argument's own values.
func (m Measure) Picks() bool {
	return slices.Contains([]string{"min", "max", "min_by", "max_by", "only", "mode", "lag", "lead", "first_value", "last_value", "nth_value"}, m.Func)
}

// ValueKey is one key of an ORDER BY inside an aggregate.
type ValueKey struct {
	Value                  Expr
	Descending, NullsFirst bool
}

// ownArguments counts the arguments of the measures that take an order. Three more follow for each of its keys.
var ownArguments = map[string]int{"list": 1, "string_agg": 2}

// InOrder sorts the values of a list or of a joined text by keys. Ties go by the values.
func (m Measure) InOrder(keys []ValueKey) (Measure, error) {
	if ownArguments[m.Func] == 0 {
		return m, fmt.Errorf("%s takes its own values in ascending order, and no other; remove ORDER BY, or pick rows with a window function", strings.ToUpper(m.Col.Name))
	}
	if m.Distinct && (len(keys) > 1 || !Equal(keys[0].Value, m.Args[0])) {
		return m, errors.New("with DISTINCT, the values can only be ordered by themselves; remove one of the two")
	}
	for _, key := range keys {
		m.Args = append(slices.Clip(m.Args), key.Value, Bool(key.Descending), Bool(key.NullsFirst))
	}
	return m, nil
}

// ValueOrder gives the keys that InOrder set.
func (m Measure) ValueOrder() (keys []ValueKey) {
	if own := ownArguments[m.Func]; own > 0 {
		for key := range slices.Chunk(m.Args[own:], 3) {
			descending, _ := constant[bool](key[1])
			nullsFirst, _ := constant[bool](key[2])
			keys = append(keys, ValueKey{key[0], descending, nullsFirst})
		}
	}
	return keys
}
