package duck

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/tarndata/tarn/internal/compile/plan/pattern"
	"github.com/tarndata/tarn/internal/schema"
)

// Lists and JSON are read here and not by DuckDB, which would turn long numbers into floats.

// parseJSON gives a result that does not exist for text that is not JSON.
func parseJSON(text string) gjson.Result {
	if !json.Valid([]byte(text)) { // unlike gjson's check, this one bounds the depth
		return gjson.Result{}
	}
	return gjson.Parse(text)
}

// elementsOf reads a list. Text that is not a JSON array is no list.
func elementsOf(list schema.Value) ([]gjson.Result, bool) {
	if parsed := parseJSON(list.(string)); parsed.IsArray() {
		return parsed.Array(), true
	}
	return nil, false
}

func compact(element gjson.Result) string {
	var buffer bytes.Buffer
	if json.Compact(&buffer, []byte(element.Raw)) != nil {
		return "null"
	}
	return buffer.String()
}

// textOf is a string's own text, null for null, and any other element's JSON.
func textOf(element gjson.Result) schema.Value {
	switch element.Type {
	case gjson.Null:
		return nil
	case gjson.String:
		return element.Str
	}
	return compact(element)
}

func encodeJSON(value schema.Value) string {
	switch v := value.(type) {
	case nil:
		return "null"
	case int64, bool, schema.Decimal:
		return schema.Format(v)
	case float64:
		if !math.IsNaN(v) && !math.IsInf(v, 0) {
			return schema.Format(v)
		}
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(schema.Format(value)) // a string always encodes
	return strings.TrimSuffix(text.String(), "\n")
}

func listOf[T any](elements []T, encode func(T) string) string {
	texts := make([]string, len(elements))
	for i, element := range elements {
		texts[i] = encode(element)
	}
	return "[" + strings.Join(texts, ",") + "]"
}

// onList makes the body of a function whose first argument is a list.
func onList(body func(elements []gjson.Result, args schema.Row) schema.Value) goBody {
	return func(args schema.Row, _ schema.Type) (schema.Value, error) {
		if elements, ok := elementsOf(args[0]); ok {
			return body(elements, args), nil
		}
		return nil, nil
	}
}

func jsonElement(args schema.Row, _ schema.Type) (schema.Value, error) {
	return encodeJSON(args[0]), nil
}

var (
	jsonList = onList(func(elements []gjson.Result, _ schema.Row) schema.Value { return listOf(elements, compact) })
	// listTexts makes each element a string or null, which DuckDB then reads unchanged.
	listTexts = onList(func(elements []gjson.Result, _ schema.Row) schema.Value {
		return listOf(elements, func(element gjson.Result) string { return encodeJSON(textOf(element)) })
	})
)

var (
	arrayLength = onList(func(elements []gjson.Result, _ schema.Row) schema.Value { return int64(len(elements)) })

	arrayJoin = onList(func(elements []gjson.Result, args schema.Row) schema.Value {
		var texts []string
		for _, element := range elements {
			if text, ok := textOf(element).(string); ok {
				texts = append(texts, text)
			} else if len(args) > 2 {
				texts = append(texts, args[2].(string))
			}
		}
		return strings.Join(texts, args[1].(string))
	})

	arrayContains = onList(func(elements []gjson.Result, args schema.Row) schema.Value {
		wanted := schema.Format(args[1])
		return slices.ContainsFunc(elements, func(element gjson.Result) bool {
			if number, ok := schema.ParseDecimal(element.Raw); ok {
				return number.String() == wanted
			}
			return textOf(element) == wanted
		})
	})

	elementAt = onList(func(elements []gjson.Result, args schema.Row) schema.Value {
		n, count := args[1].(int64), int64(len(elements))
		if n < 0 {
			n += count + 1
		}
		if n < 1 || n > count {
			return nil
		}
		return textOf(elements[n-1])
	})

	arrayDistinct = onList(func(elements []gjson.Result, _ schema.Row) schema.Value {
		seen := map[string]bool{}
		return listOf(slices.DeleteFunc(elements, func(element gjson.Result) bool {
			text := compact(element)
			repeated := seen[text]
			seen[text] = true
			return repeated
		}), compact)
	})

	arraySort = onList(func(elements []gjson.Result, _ schema.Row) schema.Value {
		rank := func(element gjson.Result) int {
			return slices.Index([]gjson.Type{gjson.Number, gjson.Null}, element.Type)
		}
		slices.SortStableFunc(elements, func(a, b gjson.Result) int {
			return cmp.Or(cmp.Compare(rank(b), rank(a)), cmp.Compare(a.Num, b.Num), cmp.Compare(schema.Format(textOf(a)), schema.Format(textOf(b))))
		})
		return listOf(elements, compact)
	})
)

func sequence(args schema.Row, _ schema.Type) (schema.Value, error) {
	const longest = 1_000_000
	_, ofDays := args[0].(schema.Day)
	number := func(value schema.Value) int64 {
		if ofDays {
			return int64(value.(schema.Day))
		}
		return value.(int64)
	}
	from, to, step := number(args[0]), number(args[1]), int64(1)
	if len(args) > 2 {
		step = args[2].(int64)
	} else if to < from {
		step = -1
	}
	if step == 0 {
		return nil, errors.New("the step of a SEQUENCE is 0; give it another")
	}
	if from != to && (to < from) != (step < 0) {
		return "[]", nil
	}
	steps := new(big.Int).Sub(big.NewInt(to), big.NewInt(from))
	if steps.Quo(steps, big.NewInt(step)).Cmp(big.NewInt(longest)) >= 0 {
		return nil, fmt.Errorf("the SEQUENCE from %v to %v has more than a million elements; narrow it, or use a larger step", args[0], args[1])
	}
	elements := make([]schema.Value, steps.Int64()+1)
	for i := range elements {
		if elements[i] = from + int64(i)*step; ofDays {
			elements[i] = schema.Day(from + int64(i)*step)
		}
	}
	return listOf(elements, encodeJSON), nil
}

var jsonPaths = remembered(pattern.CompilePath)

// onPath makes the body of a function of a document and a path. With a wildcard, the value found is the list of matches.
func onPath(body func(found gjson.Result) schema.Value) goBody {
	return func(args schema.Row, _ schema.Type) (schema.Value, error) {
		path, err := jsonPaths(args[1].(string))
		document := parseJSON(args[0].(string))
		if err != nil || !document.Exists() {
			return nil, err
		}
		switch found := path.Select(document); {
		case path.IsPlural():
			return body(gjson.Parse(listOf(found, compact))), nil
		case len(found) > 0:
			return body(found[0]), nil
		}
		return nil, nil
	}
}

var (
	jsonValue    = onPath(textOf)
	jsonQuery    = onPath(func(found gjson.Result) schema.Value { return compact(found) })
	jsonElements = onPath(func(found gjson.Result) schema.Value { return listOf(found.Array(), compact) })
	jsonValid    = onText(func(text string) schema.Value { return json.Valid([]byte(text)) })
)
