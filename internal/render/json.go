package render

import (
	"bufio"
	"bytes"
	"encoding/json"
	"math"
	"slices"
	"strconv"

	"github.com/tarndata/tarn/internal/schema"
)

type jsonWriter struct {
	out     *bufio.Writer
	names   []string
	asArray bool
	rows    int64
	line    []byte
}

func newJSON(out *bufio.Writer, fields []schema.Field, asArray bool) Writer {
	return &jsonWriter{out: out, names: DistinctNames(fields), asArray: asArray}
}

// DistinctNames numbers repeated names, for formats that cannot hold them.
func DistinctNames(fields []schema.Field) []string {
	var names []string
	for _, field := range fields {
		name := field.Name
		for n := 2; slices.ContainsFunc(names, func(taken string) bool { return schema.SameField(taken, name) }); n++ {
			name = field.Name + "_" + strconv.Itoa(n)
		}
		names = append(names, name)
	}
	return names
}

func (w *jsonWriter) Row(row schema.Row) error {
	switch {
	case !w.asArray:
		w.line = append(AppendObject(w.line[:0], w.names, row), '\n')
	case w.rows == 0:
		w.line = AppendObject(append(w.line[:0], "[\n"...), w.names, row)
	default:
		w.line = AppendObject(append(w.line[:0], ",\n"...), w.names, row)
	}
	w.rows++
	_, err := w.out.Write(w.line)
	return err
}

func (w *jsonWriter) Close() error {
	switch {
	case w.asArray && w.rows == 0:
		_, _ = w.out.WriteString("[]\n")
	case w.asArray:
		_, _ = w.out.WriteString("\n]\n")
	}
	return w.out.Flush()
}

// AppendObject adds a row as a compact JSON object.
func AppendObject(to []byte, names []string, row schema.Row) []byte {
	to = append(to, '{')
	for i, name := range names {
		if i > 0 {
			to = append(to, ',')
		}
		to = AppendValue(append(AppendValue(to, name), ':'), row[i])
	}
	return append(to, '}')
}

// AppendValue adds a value as JSON. Numbers keep every digit; a float that JSON cannot hold becomes text.
func AppendValue(to []byte, value schema.Value) []byte {
	switch v := value.(type) {
	case nil:
		return append(to, "null"...)
	case int64, bool, schema.Decimal:
		return append(to, schema.Format(v)...)
	case float64:
		if !math.IsNaN(v) && !math.IsInf(v, 0) {
			return append(to, schema.Format(v)...)
		}
	}
	buffer := bytes.NewBuffer(to)
	encoder := json.NewEncoder(buffer)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(schema.Format(value)) // a string always encodes
	return bytes.TrimSuffix(buffer.Bytes(), []byte("\n"))
}
