package pipeline

import (
	"context"
	"time"

	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/schema"
)

// StoredObject is an object as the catalog has it.
type StoredObject struct {
	*schema.Table
	// UUID changes when an object is dropped and made again.
	UUID             string
	Rows, Version    int64
	UpdatedAt        time.Time
	MetadataLocation string
}

func storedObject(t *lake.Table) StoredObject {
	return StoredObject{t.Schema, t.UUID, t.Rows, t.Version, t.UpdatedAt.UTC(), t.MetadataLocation}
}

// Stored lists the objects that have been built. It compiles nothing.
func (p *Pipeline) Stored(ctx context.Context) (objects []StoredObject, err error) {
	err = p.withView(ctx, func(view *lake.View) error {
		for _, table := range view.Tables() {
			if table.Schema.Name.Layer != schema.State {
				objects = append(objects, storedObject(table))
			}
		}
		return nil
	})
	return objects, err
}

// FindStored gives one of those.
func (p *Pipeline) FindStored(ctx context.Context, name schema.Name) (object StoredObject, err error) {
	err = p.withView(ctx, func(view *lake.View) error {
		table, err := p.Find(view, name)
		if err == nil {
			object = storedObject(table)
		}
		return err
	})
	return object, err
}

// ObjectVersion is one commit that changed an object's rows.
type ObjectVersion struct {
	Version  int64     `json:"version"`
	Time     time.Time `json:"time"`
	Step     string    `json:"step"`
	Note     string    `json:"note,omitempty"`
	Inserted int64     `json:"inserted"`
	Updated  int64     `json:"updated"`
	Deleted  int64     `json:"deleted"`
}

// Versions lists the commits of an object that are still kept.
func (p *Pipeline) Versions(ctx context.Context, object string) ([]ObjectVersion, error) {
	versions := []ObjectVersion{}
	err := p.withView(ctx, func(view *lake.View) error {
		table, err := p.Find(view, schema.ParseName(object))
		if err != nil {
			return err
		}
		commits, err := table.Commits(ctx)
		for _, c := range commits {
			versions = append(versions, ObjectVersion{c.Version, c.Time.UTC(), c.Step, c.Note, c.Inserted, c.Updated, c.Deleted})
		}
		return err
	})
	return versions, err
}
