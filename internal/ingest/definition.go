package ingest

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/ingest/files"
	"github.com/tarndata/tarn/internal/ingest/files/source"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

// definition is the part of a stream that decides its rows. It is stored with them, to tell what an edit changed.
type definition struct {
	Fields     []recipe      `json:"fields"`
	Key        []string      `json:"key"`
	Modified   string        `json:"modified,omitempty"`
	Write      string        `json:"write"`
	Options    files.Options `json:"options"`
	Discovered bool          `json:"discovered,omitempty"` // the fields are the files' columns
	Shape      string        `json:"shape"`                // a digest of the object's schema, with its qualifier
}

// recipe says how a field gets its value: from a column, from a formula, or, with neither, as the row's number.
type recipe struct {
	Name     string      `json:"name"`
	Type     schema.Type `json:"type"`
	Source   string      `json:"source,omitempty"`
	Format   string      `json:"format,omitempty"`
	Timezone string      `json:"timezone,omitempty"`
	Formula  string      `json:"formula,omitempty"`
	// Plan is a digest of the formula without its spelling, and Inputs one of what it reads.
	Plan   string `json:"plan,omitempty"`
	Inputs string `json:"inputs,omitempty"`
}

func digest(value any) string {
	text, _ := json.Marshal(value) // plain data always encodes
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:16])
}

// looseName is the same for headers that differ only by case and spaces.
func looseName(header string) string {
	return schema.FieldID(strings.Join(strings.Fields(header), ""))
}

// sameColumn reports whether the reader takes one header for the other, in a file that has only one of them.
func sameColumn(a, b string) bool { return source.KeyOf(a).Match(source.KeyOf(b)) != source.Different }

func (r recipe) sameSource(other recipe) bool {
	return sameColumn(r.Source, other.Source) && r.sameFormula(other)
}

func (r recipe) column() files.Column {
	return files.Column{Source: r.Source, Name: r.Name, Type: r.Type, Format: r.Format, Timezone: r.Timezone}
}

// sameFormula goes by the text as well as the plan, which a new release may build differently.
func (r recipe) sameFormula(other recipe) bool {
	return r.Inputs == other.Inputs && (r.Formula == other.Formula || r.Plan == other.Plan)
}

// readsLike reports whether both give the same value from any row.
func (r recipe) readsLike(other recipe) bool {
	return r.Type == other.Type && looseName(r.Source) == looseName(other.Source) &&
		r.Format == other.Format && r.Timezone == other.Timezone && r.sameFormula(other)
}

func (d *definition) equal(other *definition) bool {
	return d.Shape == other.Shape && d.Write == other.Write && d.Modified == other.Modified && d.Discovered == other.Discovered &&
		digest(d.Options) == digest(other.Options) && slices.EqualFunc(d.Fields, other.Fields, recipe.readsLike)
}

func (d *definition) index(name string) int {
	return schema.IndexOfFieldFunc(d.Fields, name, func(r recipe) string { return r.Name })
}

func (d *definition) indexOfSource(header string) int {
	loose := looseName(header)
	return slices.IndexFunc(d.Fields, func(r recipe) bool { return r.Source != "" && looseName(r.Source) == loose })
}

func (d *definition) names() []string {
	names := make([]string, len(d.Fields))
	for i, r := range d.Fields {
		names[i] = r.Name
	}
	return names
}

func (d *definition) schemaFields() []schema.Field {
	fields := make([]schema.Field, len(d.Fields))
	for i, r := range d.Fields {
		fields[i] = schema.Field{Name: r.Name, Type: r.Type}
	}
	return fields
}

// definitionOf guesses the definition of an object that something else wrote, or whose record is gone.
func definitionOf(stored *schema.Table) *definition {
	d := &definition{Key: stored.Key, Write: project.Upsert}
	for _, field := range stored.Fields {
		if !field.System {
			d.Fields = append(d.Fields, recipe{Name: field.Name, Type: field.Type, Source: field.Name})
		} else if field.Name == project.RowKey {
			d.Fields = append(d.Fields, recipe{Name: field.Name, Type: field.Type})
		}
	}
	return d
}
