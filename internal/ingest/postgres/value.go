package postgres

import (
	"strconv"
	"time"

	"github.com/tarndata/tarn/internal/ingest/connector"
	"github.com/tarndata/tarn/internal/schema"
)

// typeOf takes the id of a built-in type. What Tarn has no type for is text, as PostgreSQL prints it.
func typeOf(id, modifier string) schema.Type {
	switch id {
	case "16": // bool
		return schema.Boolean
	case "20", "21", "23", "26": // int8, int2, int4, oid
		return schema.Integer
	case "700", "701": // float4, float8
		return schema.Float
	case "1082": // date
		return schema.Date
	case "1114", "1184": // timestamp, timestamptz
		return schema.Datetime
	case "1700": // numeric
		const header = 4
		packed, _ := strconv.Atoi(modifier)
		if packed < header {
			return schema.Number
		}
		precision, scale := (packed-header)>>16, ((packed-header)&0x7ff^0x400)-0x400
		if precision = max(precision-min(scale, 0), scale); precision <= schema.MaxPrecision {
			return schema.NumberOf(precision, max(scale, 0))
		}
	}
	return schema.Text
}

// valueOf reads PostgreSQL's text under sessionSettings. nil is null.
func valueOf(raw []byte, kind schema.Kind) schema.Value {
	if raw == nil {
		return nil
	}
	switch kind {
	case schema.KindBoolean:
		return string(raw) == "t"
	case schema.KindInteger:
		if value, err := strconv.ParseInt(string(raw), 10, 64); err == nil {
			return value
		}
	case schema.KindFloat:
		if value, err := strconv.ParseFloat(string(raw), 64); err == nil {
			return value
		}
	case schema.KindNumber:
		if value, ok := schema.ParseDecimal(string(raw)); ok {
			return value
		}
	case schema.KindDate:
		if value, err := time.Parse(time.DateOnly, string(raw)); err == nil {
			return schema.DayOf(value)
		}
	case schema.KindDatetime:
		text := raw
		if end := len(raw) - len("+00"); end > 0 && string(raw[end:]) == "+00" {
			text = raw[:end]
		}
		if value, err := time.Parse(time.DateTime, string(text)); err == nil {
			return schema.InstantOf(value)
		}
	default:
		return string(raw)
	}
	return connector.Bad{Text: string(raw), Reason: "Tarn has no such " + kind.String() + "; make the field text under fields: to keep it"}
}
