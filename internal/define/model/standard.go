package model

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/goccy/go-yaml"

	"github.com/tarndata/tarn/internal/schema"
)

//go:embed standard.yaml
var standardYAML []byte

// The fields that every standard object has beside its own.
const (
	ID                 = "Id"
	lastModified       = "LastModifiedDate"
	dataSourceID       = "DataSourceId"
	dataSourceObjectID = "DataSourceObjectId"
	OrganizationID     = "InternalOrganizationId"
)

// Standard lists the standard objects. They are shared: do not change them.
var Standard = sync.OnceValue(func() []*Object {
	objects, err := readStandard()
	if err != nil {
		panic(fmt.Sprintf("the built-in model is malformed: %v", err))
	}
	return objects
})

func readStandard() ([]*Object, error) {
	var file struct {
		Common  yaml.MapSlice
		Objects []struct {
			Name, Address string
			Category      schema.Category
			EventTime     string `yaml:"event_time"`
			Fields        yaml.MapSlice
		}
	}
	if err := yaml.UnmarshalWithOptions(standardYAML, &file, yaml.Strict()); err != nil {
		return nil, err
	}
	var objects []*Object
	for _, written := range file.Objects {
		object := &Object{
			Name: written.Name, IsStandard: true, Category: written.Category, EventTime: written.EventTime,
			Key: []string{ID}, Fields: []Field{{Name: ID, Type: schema.Text}}, Address: alternatives(written.Address),
		}
		for _, item := range slices.Concat(written.Fields, file.Common) {
			field, spelling := Field{Name: fmt.Sprint(item.Key), Type: schema.Text}, fmt.Sprint(item.Value)
			if targets, refers := strings.CutPrefix(spelling, "->"); refers {
				field.Targets = alternatives(targets)
			} else if err := field.Type.UnmarshalText([]byte(spelling)); err != nil {
				return nil, err
			}
			object.Fields = append(object.Fields, field)
		}
		for _, name := range []string{dataSourceID, dataSourceObjectID, OrganizationID} {
			object.Fields = append(object.Fields, Field{Name: name, Type: schema.Text, System: true})
		}
		objects = append(objects, object)
	}
	return objects, nil
}

func alternatives(text string) []string { return strings.Fields(strings.ReplaceAll(text, "|", " ")) }
