package scaffold

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/tarndata/tarn/internal/ingest"
	"github.com/tarndata/tarn/internal/ingest/connector"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

// SourceRequest asks for a stream that reads a CRM's object or a database's table.
type SourceRequest struct {
	// Kind is the stream's key for the connector, such as postgres, and Settings what goes under it.
	Kind     string
	Settings project.Map
	Object   string // names the stream, unless Name does
	Name     string
	Key      []string
	// Qualifier tells this source's ids from others' in the model. With mappings it is the stream's name by default.
	Qualifier string
	// Accept is asked whether to write the standard mappings to those model objects too, if there are any.
	Accept func(objects []string) bool
}

// AddedSource is the stream that was written.
type AddedSource struct {
	Name   string         `json:"name"`
	Key    []string       `json:"key"`
	Fields []schema.Field `json:"fields"`
	// Batch says why the stream would not stream, with the remedy.
	Batch string `json:"batch,omitempty"`
	// Offered lists the model objects that standard mappings lead to, and Mappings names those that were written.
	Offered  []string `json:"offered,omitempty"`
	Mappings []string `json:"mappings,omitempty"`
}

// AddSource asks a source what it holds, and writes its stream into the project, which is started if need be.
// It writes no fields, since they come from the source.
func AddSource(ctx context.Context, dir string, request SourceRequest) (*AddedSource, error) {
	added := &AddedSource{Name: cmp.Or(request.Name, nameFor(schema.PlainField(request.Object[strings.LastIndex(request.Object, ".")+1:])))}
	if _, err := os.Stat(filepath.Join(dir, project.MainFile)); errors.Is(err, fs.ErrNotExist) {
		if err := Init(dir); err != nil {
			return nil, err
		}
	}
	draft := project.NewDraft(dir)
	if other, taken := draft.Find("streams", added.Name); taken {
		return nil, fmt.Errorf("there is a stream named %s already (%s); choose another name with --name", other.Name, other.At)
	}
	definition := project.Map{{Key: request.Kind, Value: request.Settings}, project.Given("qualifier", request.Qualifier)}
	if len(request.Key) > 0 {
		definition = append(definition, project.Item{Key: "key", Value: request.Key})
	}
	if err := draft.Set("streams", added.Name, definition); err != nil {
		return nil, err
	}
	answer, err := added.inspect(ctx, draft)
	if err != nil {
		return nil, err
	}
	var mappings []connector.Mapping
	if mapper, maps := answer.Source.(connector.Mapper); maps {
		mappings = mapper.Mappings(answer.Described)
	}
	for _, mapping := range mappings {
		added.Offered = append(added.Offered, mapping.To)
	}
	if len(mappings) > 0 && request.Accept != nil && request.Accept(added.Offered) {
		definition[1] = project.Given("qualifier", cmp.Or(request.Qualifier, strings.ToUpper(added.Name)))
		if err := cmp.Or(draft.Set("streams", added.Name, definition), added.addMappings(draft, mappings)); err != nil {
			return nil, err
		}
	}
	return added, draft.Save()
}

func (a *AddedSource) inspect(ctx context.Context, draft *project.Draft) (*ingest.Answer, error) {
	loaded, problems := draft.Load()
	for _, s := range loaded.Streams {
		if s.Name != a.Name || s.Broken {
			continue
		}
		answer := ingest.Ask(ctx, s)
		if answer.Source.Close(); answer.Err != nil {
			return nil, answer.Err
		}
		if len(answer.Described.Key)+len(s.Key) == 0 {
			return nil, errors.New("the source has no primary key; name the field or fields that tell rows apart with --key")
		}
		var stream *ingest.Stream
		if stream, problems = ingest.CompileWith(ctx, loaded, s, nil, lake.StepState{}, answer); stream == nil {
			break
		}
		for _, field := range stream.Table.Fields {
			if !field.System {
				a.Fields = append(a.Fields, field)
			}
		}
		a.Key, a.Batch = stream.Table.Key, answer.Described.Obstacle
		return answer, nil
	}
	faults := []error{errors.New("the stream was not added")}
	for _, problem := range problems {
		if !problem.Warning {
			faults = append(faults, problem)
		}
	}
	return nil, errors.Join(faults...)
}

func (a *AddedSource) addMappings(draft *project.Draft, mappings []connector.Mapping) error {
	for _, mapping := range mappings {
		stem := a.Name + "_" + strings.ToLower(strings.TrimPrefix(mapping.To, "ContactPoint"))
		name := stem
		for n := 2; ; n++ {
			if _, taken := draft.Find("mappings", name); !taken {
				break
			}
			name = fmt.Sprintf("%s_%d", stem, n)
		}
		var fields project.Map
		for _, pair := range mapping.Fields {
			fields = append(fields, project.Item{Key: pair[0], Value: pair[1]})
		}
		if err := draft.Set("mappings", name, project.Map{project.Given("from", a.Name), project.Given("to", mapping.To), {Key: "fields", Value: fields}}); err != nil {
			return err
		}
		a.Mappings = append(a.Mappings, name)
	}
	return nil
}
