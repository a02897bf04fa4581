package plan

import (
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan/pattern"
	"github.com/tarndata/tarn/internal/schema"
)

func listFunctions() []*Function {
	list := gives(schema.List)
	return group("Lists and JSON",
		define("array list_value json_array", "element*", "A list of the values.", list),
		define("sequence", "from to step:integer?", "The integers, or dates, from `from` to `to`. The step is 1 or -1 by default. At most a million.", buildSequence),
		define("split", "s:text separator:text", "The list of parts. The separator is plain text in SQL, and a regular expression elsewhere.", func(c *call) Expr {
			if c.dialect.loose() {
				return buildRegexpSplit(c)
			}
			return Apply("string_split", schema.List, c.args...)
		}),
		define("string_split string_to_array", "s:text separator:text", "The list of parts between plain separators.", list),
		define("regexp_split regexp_split_to_array", "s:text regex:text", "The list of parts between matches.", buildRegexpSplit),
		define("array_join array_to_string", "list:list separator:text for_null:text?", "The elements joined. Nulls are skipped, unless a text for them is given.", gives(schema.Text)),
		define("array_contains list_contains", "list:list x", "Whether an element equals `x`.", gives(schema.Boolean)),
		define("array_length size array_size cardinality json_array_length", "list:list", "The number of elements.", gives(schema.Integer)),
		define("element_at list_extract", "list:list n:integer", "The `n`th element as text, from 1, or from the end if negative. Null if there is none.", gives(schema.Text)),
		define("array_distinct list_distinct", "list:list", "The list without repeats.", list),
		define("array_sort sort_array list_sort", "list:list", "The list in order: nulls, then numbers, then the rest by their text.", list),
		define("explode unnest", "list:list", "A row per element. It must be the whole of a formula or a select item.", makesRows),
		define("generate_series", "from to step?", "A row per integer or time from `from` to `to`. The step is 1 by default, and may be an interval.", makesRows),
		define("json_value get_json_object json_extract_string", "json:text path:text", "The value at a path such as `$.items[0].name`, as text. Null if there is none, or the text is not JSON.",
			readsJSON(schema.Text)),
		define("json_query json_extract", "json:text path:text", "The value at a path, as JSON.", readsJSON(schema.Text)),
		define("json_elements", "json:text path:text?", "The list that a path selects: an array's elements, or else the values found. `[*]` and `.*` select all.", readsJSON(schema.List)),
		define("json_object json_build_object", "member*", "A JSON object, as text. Null if a name is.", buildObject).
			writtenAs("JSON_OBJECT(name, value, ...)", "JSON_OBJECT(name VALUE value, ...)"),
		define("json_valid", "s:text", "Whether the text is JSON.", gives(schema.Boolean)),
	)
}

func makesRows(c *call) Expr {
	return c.failf(schema.Text, "it makes rows, so it must be the outermost function; give it a field of its own")
}

func buildSequence(c *call) Expr {
	kind := "integer"
	if c.args[0].Type().IsTime() || c.args[1].Type().IsTime() {
		kind = "date"
	}
	c.args[0], c.args[1] = c.as(kind, c.args[0]), c.as(kind, c.args[1])
	return Apply("sequence", schema.List, c.args...)
}

func buildRegexpSplit(c *call) Expr {
	return Apply("regexp_split", schema.List, c.args[0], c.regex(c.args[1], ""))
}

func readsJSON(t schema.Type) func(*call) Expr {
	return func(c *call) Expr {
		path := c.arg(1, Text("$"))
		if text, fixed := constant[string](path); fixed {
			if _, err := pattern.CompilePath(text); err != nil {
				return c.failf(t, "%w", err)
			}
		}
		return Apply(c.function.Name, t, c.args[0], path)
	}
}

func buildObject(c *call) Expr {
	if len(c.args)%2 != 0 {
		return c.failf(schema.Text, "it takes a name and a value for each member; add the last value")
	}
	parts := []Expr{Text("{"), Text("")}
	for member := range slices.Chunk(c.args, 2) {
		name, value := c.as("text", member[0]), Apply("json_text", schema.Text, member[1])
		if nested, ok := member[1].(*Call); ok && (nested.Func == "json_object" || nested.Func == "json_query") {
			value = Coalesce(nested, Text("null"))
		}
		parts = append(parts, If(NotNull(name), Apply("json_text", schema.Text, name), Null(schema.Text)), Text(":"), value, Text(","))
	}
	parts[len(parts)-1] = Text("}")
	return Apply("json_object", schema.Text, parts...)
}
