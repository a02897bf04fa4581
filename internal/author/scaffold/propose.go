package scaffold

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/tarndata/tarn/internal/ingest/files"
	"github.com/tarndata/tarn/internal/schema"
)

// Proposal is the stream that Add would write for a file, for someone to review.
type Proposal struct {
	Name string `json:"name"`
	// Settings lacks the place of the files.
	Settings json.RawMessage `json:"settings"`
	Key      []string        `json:"key"`
	KeyGuess *KeyGuess       `json:"key_guess,omitempty" doc:"Set if the file does not settle the key"`
	Fields   []ProposedField `json:"fields"`
	Rows     int64           `json:"rows"`
	Notes    []string        `json:"notes,omitempty"`
}

// ProposedField is one column of the file.
type ProposedField struct {
	Name     string             `json:"name"`
	Type     schema.Type        `json:"type"`
	Column   string             `json:"column"`
	Unique   bool               `json:"unique" doc:"It has no null and no repeat, so it can be the key"`
	Examples []string           `json:"examples"`
	Dates    *files.UnclearDate `json:"dates,omitempty" doc:"Set if it is text only because the day or the month may come first"`
}

// Propose infers a stream from the whole of a file, and writes nothing.
func Propose(ctx context.Context, request Request) (*Proposal, error) {
	added := &Added{}
	inferred, err := added.infer(ctx, request.Path, request)
	if err != nil {
		return nil, err
	}
	p := &Proposal{Name: nameFor(request.Path), Key: added.Key, KeyGuess: added.KeyGuess, Rows: added.Rows, Notes: inferred.Notes}
	if p.Settings, err = json.Marshal(added.definition(inferred)[1:]); err != nil {
		return nil, err
	}
	for _, column := range inferred.Columns {
		field := ProposedField{column.Name, column.Type, column.Source, slices.Contains(inferred.KeyCandidates, column.Name), []string{}, nil}
		if dates, unclear := inferred.UnclearDates[column.Name]; unclear {
			field.Dates, p.Notes = &dates, slices.DeleteFunc(p.Notes, func(note string) bool { return note == dates.Note })
		}
		p.Fields = append(p.Fields, field)
	}
	return p, p.findExamples(ctx, request.Path, inferred)
}

// findExamples takes a few different values of each column from the first rows, as the file spells them.
func (p *Proposal) findExamples(ctx context.Context, path string, inferred *files.Inferred) error {
	const rowsSearched, examples, longest = 200, 3, 60
	asText := make([]files.Column, len(inferred.Columns))
	for i, column := range inferred.Columns {
		asText[i] = files.Column{Source: column.Source, Name: column.Name, Type: schema.Text}
	}
	enough, rows := errors.New("enough rows"), 0
	_, err := files.Read(ctx, path, inferred.Options, asText, nil, func(record *files.Record) error {
		for i, value := range record.Values {
			text, _ := value.(string)
			if field := &p.Fields[i]; text != "" && len(field.Examples) < examples {
				if text = fmt.Sprintf("%.*s", longest, text); !slices.Contains(field.Examples, text) {
					field.Examples = append(field.Examples, text)
				}
			}
		}
		if rows++; rows == rowsSearched {
			return enough
		}
		return nil
	})
	if errors.Is(err, enough) {
		return nil
	}
	return err
}
