package lake

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"github.com/tarndata/tarn/internal/lake/catalog"
	"github.com/tarndata/tarn/internal/schema"
)

// evolve gives a table's snapshot under a new schema. A field keeps its id if it keeps its name and its stored values still serve.
// Ids are never used twice, so old files never show their values under a new field.
func evolve(base *Table, shape *schema.Table) (catalog.Snapshot, error) {
	return evolveRenaming(base, shape, nil)
}

// evolveRenaming also lets a field keep its id under a new name: see Write.Formerly.
func evolveRenaming(base *Table, shape *schema.Table, formerly map[string]string) (catalog.Snapshot, error) {
	if err := checkSchema(shape); err != nil {
		return catalog.Snapshot{}, err
	}
	next := catalog.Snapshot{Schema: &schema.Table{}}
	if base != nil {
		if base.Schema.Name.ID() != shape.Name.ID() {
			return next, fmt.Errorf("%s cannot be written over %s", shape.Name, base.Schema.Name)
		}
		next = *base.snapshot
	} else {
		next.UUID = uuid.NewString()
		next.Folder = tableFolder(shape.Name, next.UUID)
	}
	old := next
	next.Schema, next.FieldIDs = shape, make([]int, len(shape.Fields))
	for i, field := range shape.Fields {
		at := old.Schema.Index(field.Name)
		name, renamed := formerly[field.Name]
		if renamed = renamed && at < 0 && shape.Index(name) < 0; renamed {
			at = old.Schema.Index(name)
		}
		// Where two new fields spell one old name, the closer spelling has it.
		if at >= 0 && keepsValues(base, at, field.Type) && (renamed || shape.Index(old.Schema.Fields[at].Name) == i) {
			next.FieldIDs[i] = old.FieldIDs[at]
		} else {
			next.LastFieldID++
			next.FieldIDs[i] = next.LastFieldID
		}
	}
	if base != nil && !slices.Equal(columnsOf(&old), columnsOf(&next)) {
		next.SchemaID++
	}
	next.Traces = next.Traces || !containsAll(next.FieldIDs, old.FieldIDs)
	return next, nil
}

// keepsValues reports whether a field's files can be read as another type. As in Iceberg, a number may gain digits
// before the point; but not an indexed one, since its codes depend on its width.
func keepsValues(base *Table, at int, to schema.Type) bool {
	from, id := base.Schema.Fields[at].Type, base.snapshot.FieldIDs[at]
	if from.SameStorage(to) {
		return true
	}
	widens := from.Kind == schema.KindNumber && to.Kind == schema.KindNumber && from.Scale == to.Scale && from.Precision < to.Precision
	return widens && !slices.Contains(keyIDs(base.snapshot), id) &&
		!slices.ContainsFunc(base.knownIndexes(), func(i catalog.Index) bool { return slices.Contains(i.FieldIDs, id) })
}

func checkSchema(shape *schema.Table) error {
	if len(shape.Fields) == 0 {
		return fmt.Errorf("%s has no fields", shape.Name)
	}
	for i, field := range shape.Fields {
		if field.Type.Kind == schema.KindNull {
			return fmt.Errorf("%s of %s is always null, so it has no type; cast it to one", field.Name, shape.Name)
		}
		if shape.Index(field.Name) != i {
			return fmt.Errorf("%s has two fields named %s", shape.Name, field.Name)
		}
	}
	for _, name := range shape.Key {
		if shape.Index(name) < 0 {
			return fmt.Errorf("%s has no field %s for its key", shape.Name, name)
		}
	}
	return nil
}

// sameKey reports whether rows of two snapshots of a table are told apart by the same fields.
func sameKey(a, b *catalog.Snapshot) bool {
	identifier := func(s *catalog.Snapshot) int {
		if i := s.Schema.Index(s.Schema.Identifier); i >= 0 {
			return s.FieldIDs[i]
		}
		return 0
	}
	return slices.Equal(keyIDs(a), keyIDs(b)) && identifier(a) == identifier(b)
}

// sameSchema compares schemas as the catalog stores them.
func sameSchema(a, b *schema.Table) bool {
	first, _ := json.Marshal(a)
	second, _ := json.Marshal(b)
	return bytes.Equal(first, second)
}
