package ingest

import (
	"fmt"

	"github.com/tarndata/tarn/internal/ingest/connector"
	"github.com/tarndata/tarn/internal/ingest/files"
	"github.com/tarndata/tarn/internal/schema"
)

// converter gives a source's values the type of a stream's field.
type converter struct {
	recipe
	// parse is nil where the source has the field's kind already.
	parse   func(text string) (schema.Value, string)
	rounded int64
}

func newConverter(field recipe, from schema.Type) (c *converter, err error) {
	c = &converter{recipe: field}
	if from.Kind != field.Type.Kind || field.Type == schema.List && from != schema.List {
		c.parse, err = files.NewParser(field.column())
	}
	return c, err
}

// convert gives the value, or the reason why there is none.
func (c *converter) convert(value schema.Value) (schema.Value, string) {
	if value == nil {
		return nil, ""
	}
	if c.parse != nil {
		return c.parse(textOf(value))
	}
	switch v := value.(type) {
	case connector.Bad:
		return nil, v.Reason
	case schema.Decimal:
		scaled, exact := v.Rescale(c.Type.Scale)
		if !scaled.Fits(c.Type.Precision) {
			return nil, fmt.Sprintf("too large for %s", c.Type)
		}
		if !exact {
			c.rounded++
		}
	}
	return value, ""
}

func textOf(value schema.Value) string {
	if bad, isBad := value.(connector.Bad); isBad {
		return bad.Text
	}
	return schema.Format(value)
}
