package duck

import (
	"bytes"
	"encoding/json"
	"math"
	"strings"

	"github.com/tidwall/gjson"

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
