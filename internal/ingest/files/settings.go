package files

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tarndata/tarn/internal/ingest/files/source"
	"github.com/tarndata/tarn/internal/ingest/files/spelling"
)

// Check reports the settings that no file could be read with.
func (o Options) Check() error {
	var delimiter, encoding, skipRows error
	if o.Delimiter != "" {
		_, delimiter = source.FindDelimiter(o.Delimiter)
	}
	if o.Encoding != "" {
		_, encoding = source.FindEncoding(o.Encoding)
	}
	if o.SkipRows != nil && *o.SkipRows < 0 {
		skipRows = errors.New("skip_rows cannot be negative")
	}
	_, decimal := o.mark()
	return errors.Join(delimiter, encoding, decimal, skipRows)
}

func (o Options) mark() (spelling.Reading, error) {
	switch strings.ToLower(o.Decimal) {
	case "":
		return spelling.Either, nil
	case ".", "point", "dot", "period":
		return spelling.Point, nil
	case ",", "comma":
		return spelling.Comma, nil
	}
	return 0, fmt.Errorf(`decimal must be "." or ",", not %q`, o.Decimal)
}

func (o Options) request(columns []Column) source.Request {
	request := source.Request{Settings: source.Settings{Delimiter: o.Delimiter, Encoding: o.Encoding, Sheet: o.Sheet, Records: o.Records, SkipRows: o.SkipRows}}
	request.Folder = o.Folder
	for _, column := range columns {
		request.Wanted = append(request.Wanted, column.header())
	}
	return request
}

// Check reports a format or a time zone that cannot be used.
func (c Column) Check() error {
	_, format := c.pattern()
	_, zone := c.zone()
	return errors.Join(format, zone)
}

func (c Column) header() string {
	if c.Source == "" {
		return c.Name
	}
	return c.Source
}

func (c Column) label() string {
	if c.Name == "" {
		return c.Source
	}
	return c.Name
}

func (c Column) pattern() (*spelling.Pattern, error) {
	if c.Format == "" {
		return nil, nil
	}
	return spelling.CompilePattern(c.Format)
}

func (c Column) zone() (*time.Location, error) {
	zone, err := time.LoadLocation(c.Timezone)
	if err != nil || c.Timezone == "Local" {
		return nil, fmt.Errorf("unknown timezone %q; use a name such as Europe/Oslo or UTC", c.Timezone)
	}
	return zone, nil
}
