package kafka

import (
	"cmp"
	"encoding/base64"
	"math/big"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/twmb/avro"

	"github.com/tarndata/tarn/internal/schema"
)

// note is what a schema, Avro's or Kafka Connect's, says of one member. Without a schema it is the zero value.
type note struct {
	kind             string // such as long or int64
	name             string // of its logical type, without the package
	precision, scale int
	order            int
	within           notes
}

type notes map[string]note

func (n notes) or(other notes) notes {
	if n == nil {
		return other
	}
	return n
}

// logicalName is empty for a name that is not one of Connect's or Debezium's types.
func logicalName(full string) string {
	if strings.HasPrefix(full, "org.apache.kafka.connect.data.") || strings.HasPrefix(full, "io.debezium.") {
		return full[strings.LastIndex(full, ".")+1:]
	}
	return ""
}

func connectNotes(declared gjson.Result) (all notes) {
	for i, field := range declared.Get("fields").Array() {
		if all == nil {
			all = notes{}
		}
		all[field.Get("field").Str] = note{
			kind: field.Get("type").Str, name: logicalName(field.Get("name").Str), order: i, within: connectNotes(field),
			precision: int(field.Get(`parameters.connect\.decimal\.precision`).Int()), scale: int(field.Get("parameters.scale").Int()),
		}
	}
	return all
}

// avroNote is given the named types so far, since a later use of one has only its name.
func avroNote(node *avro.SchemaNode, named map[string]note) note {
	var branches []*avro.SchemaNode
	for i := range node.Branches {
		if node.Branches[i].Type != "null" {
			branches = append(branches, &node.Branches[i])
		}
	}
	if known, isReference := named[node.Type[strings.LastIndex(node.Type, ".")+1:]]; isReference {
		return known
	} else if len(branches) == 1 {
		return avroNote(branches[0], named)
	}
	connectName, _ := node.Props["connect.name"].(string)
	n := note{kind: node.Type, name: cmp.Or(node.LogicalType, logicalName(connectName)), precision: node.Precision, scale: node.Scale}
	for i := range node.Fields {
		if n.within == nil {
			n.within = notes{}
		}
		field := avroNote(&node.Fields[i].Type, named)
		field.order = i
		n.within[node.Fields[i].Name] = field
	}
	if node.Name != "" {
		named[node.Name] = n
	}
	return n
}

// typeOf is false where nothing says yet. JSON's numbers are exact, since a later one may have decimals.
func (n note) typeOf(value gjson.Result) (schema.Type, bool) {
	switch name := strings.ToLower(n.name); {
	case name == "date":
		return schema.Date, true
	case strings.Contains(name, "timestamp"):
		return schema.Datetime, true
	case strings.Contains(name, "time"):
		return schema.Text, true
	case name == "decimal" && n.precision > 0 && n.precision <= schema.MaxPrecision && n.scale >= 0:
		return schema.NumberOf(n.precision, n.scale), true
	case strings.HasSuffix(name, "decimal"):
		return schema.Number, true
	case strings.HasPrefix(n.kind, "int") || n.kind == "long":
		return schema.Integer, true
	case strings.HasPrefix(n.kind, "float") || n.kind == "double":
		return schema.Float, true
	case n.kind == "boolean" || n.kind == "" && value.IsBool():
		return schema.Boolean, true
	case n.kind == "" && value.Type == gjson.Number:
		return schema.Number, true
	}
	return schema.Text, n.kind != "" || value.Type != gjson.Null
}

const timeOfDay = "15:04:05.999999999"

// valueOf gives a member as text that a stream's field can read, or null.
func (n note) valueOf(value gjson.Result) schema.Value {
	switch {
	case value.Type == gjson.Null:
		return nil
	case n.name == "Decimal" && value.Type == gjson.String:
		return decimalText(value.Str, n.scale)
	case n.name == "VariableScaleDecimal" && value.IsObject():
		return decimalText(value.Get("value").Str, int(value.Get("scale").Int()))
	case value.Type == gjson.String:
		return strings.ToValidUTF8(value.Str, "\uFFFD")
	case value.Type == gjson.JSON:
		return value.Get("@ugly").Raw
	case value.Type != gjson.Number:
		return value.Raw
	}
	const secondsPerDay = 24 * 60 * 60
	switch count := value.Int(); n.name {
	case "Date":
		return time.Unix(count*secondsPerDay, 0).UTC().Format(time.DateOnly)
	case "Timestamp":
		return time.UnixMilli(count).UTC().Format(time.RFC3339Nano)
	case "MicroTimestamp":
		return time.UnixMicro(count).UTC().Format(time.RFC3339Nano)
	case "NanoTimestamp":
		return time.Unix(0, count).UTC().Format(time.RFC3339Nano)
	case "Time":
		return time.UnixMilli(count).UTC().Format(timeOfDay)
	case "MicroTime":
		return time.UnixMicro(count).UTC().Format(timeOfDay)
	case "NanoTime":
		return time.Unix(0, count).UTC().Format(timeOfDay)
	}
	return value.Raw
}

// decimalText reads digits in two's complement, in base64. Other text stays, for the field to read or reject.
func decimalText(encoded string, scale int) string {
	const mostDigits = 1000
	content, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || len(content) == 0 || max(scale, -scale) > mostDigits {
		return encoded
	}
	digits := new(big.Int).SetBytes(content)
	if content[0] >= 0x80 {
		digits.Sub(digits, new(big.Int).Lsh(big.NewInt(1), uint(8*len(content))))
	}
	if scale < 0 {
		return digits.String() + strings.Repeat("0", -scale)
	}
	return schema.Format(schema.Decimal{Unscaled: digits, Scale: scale})
}
