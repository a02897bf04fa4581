package ingest

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/tarndata/tarn/internal/ingest/files"
	"github.com/tarndata/tarn/internal/ingest/files/source"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/schema"
)

// discoverFields gives a stream without fields the columns that it has stored, then those that its new files add.
// What cannot be read here is left for the run to report.
func (c *compiler) discoverFields(ctx context.Context, stored *schema.Table, state lake.StepState) {
	d := c.definition
	past, err := c.ledgerOf(state)
	if err != nil {
		c.faultf(c.source.At, "%v", err)
		return
	}
	before := past.Definition
	if before == nil && stored != nil {
		before = definitionOf(stored)
	}
	// Until a file has loaded, a discovered object holds only the key that was expected.
	if before != nil && (len(past.files) > 0 || !before.Discovered) {
		for _, r := range before.Fields {
			if !isReserved(r.Name) {
				d.Fields = append(d.Fields, recipe{Name: r.Name, Type: schema.Text, Source: cmp.Or(r.Source, r.Name)})
			}
		}
	}

	knowsLoaded := before != nil && before.Discovered && digest(before.Options) == digest(d.Options)
	var matched []*sourceFile
	if !c.detached {
		matched, _ = c.pattern.list(ctx)
	}
	c.inspected = map[string]stamp{}
	for _, file := range matched {
		c.inspected[file.path] = file.stamp
		if file.deletion || knowsLoaded && past.files[file.path].stamp == file.stamp.String() || file.isBeingWritten() {
			continue
		}
		headers, err := file.header(ctx, d.Options)
		if err != nil || len(d.Fields) > 0 && !c.holdsKey(headers) {
			break // it will fail, and hold back the rest
		}
		c.addColumns(headers)
	}

	if c.Open = len(d.Fields) == 0; c.Open {
		c.addColumns(c.source.Key.Values())
	}
}

func (f *sourceFile) header(ctx context.Context, options files.Options) ([]string, error) {
	location, done, err := f.local(ctx)
	if err != nil {
		return nil, err
	}
	defer done()
	return files.Header(ctx, location, f.options(options))
}

func (c *compiler) holdsKey(headers []string) bool {
	for _, name := range c.source.Key {
		column := name.Value
		if at := c.definition.index(column); at >= 0 {
			column = c.definition.Fields[at].Source
		}
		if len(headers) > 0 && !isRowKey(name) && !slices.ContainsFunc(headers, func(header string) bool { return sameColumn(header, column) }) {
			return false
		}
	}
	return true
}

// addColumns keeps apart the columns of one file, however alike their names are.
func (c *compiler) addColumns(headers []string) {
	d := c.definition
	named, read, spellings := map[string]bool{}, map[string]bool{}, map[string][]string{}
	trimmed := make([]string, len(headers))
	for i, header := range headers {
		loose := source.KeyOf(header).Loose()
		spellings[loose], trimmed[i] = append(spellings[loose], header), strings.TrimSpace(header)
	}
	for _, r := range d.Fields {
		key := source.KeyOf(r.Source)
		if named[schema.FieldID(r.Name)] = true; len(spellings[key.Loose()]) > 0 {
			read[slices.MaxFunc(spellings[key.Loose()], func(a, b string) int {
				return cmp.Compare(key.Match(source.KeyOf(a)), key.Match(source.KeyOf(b)))
			})] = true
		}
	}
	for i, stem := range schema.PlainFields(trimmed) {
		if read[headers[i]] || isReserved(stem) {
			continue
		}
		name := stem
		for n := 2; named[schema.FieldID(name)]; n++ {
			name = stem + "_" + strconv.Itoa(n)
		}
		named[schema.FieldID(name)] = true
		d.Fields = append(d.Fields, recipe{Name: name, Type: schema.Text, Source: headers[i]})
	}
}
