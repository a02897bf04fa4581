package pgcatalog

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"hash/crc32"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tarndata/tarn/internal/compile/sql"
	"github.com/tarndata/tarn/internal/schema"
)

// These make the catalog from the variable metadata.
var (
	//go:embed relations.sql
	relationsSQL string
	//go:embed functions.sql
	functionsSQL string
)

// standardSchema stands for information_schema, a name that the engine keeps for itself.
const standardSchema = "standard"

type names struct{ relations, functions map[string]bool }

// defined lists what those files make for clients. Their own helpers start with an underscore.
var defined = sync.OnceValue(func() names {
	found := names{map[string]bool{}, map[string]bool{}}
	for _, made := range regexp.MustCompile(`(?m)^CREATE (TABLE|VIEW|MACRO) ((?:[a-z]|_pg_)[\w.]*)`).FindAllStringSubmatch(relationsSQL+functionsSQL, -1) {
		if made[1] == "MACRO" {
			found.functions[made[2]] = true
		} else {
			found.relations[made[2]] = true
		}
	}
	return found
})

// The ids that PostgreSQL fixes, and some clients know by heart.
const catalogSchemaID, standardSchemaID, firstLayerID, firstObjectID = 11, 13000, 16384, 20000

var catalogIDs = map[string]uint32{"pg_type": 1247, "pg_attribute": 1249, "pg_proc": 1255, "pg_class": 1259, "pg_database": 1262,
	"pg_constraint": 2606, "pg_namespace": 2615}

type namespace struct {
	ID   uint32
	Name string
}

// relation takes three ids: its own, its key's index's and its key's constraint's.
type relation struct {
	ID, SchemaID uint32
	Schema, Name string
	Visible      bool
	Key          []int
	KeyNames     []string
}

type attribute struct {
	Column
	Relation uint32
	Number   int
	NotNull  bool
	Comment  string `json:",omitempty"`
}

type metadata struct {
	Path       []schema.Layer
	Schemas    []namespace
	Relations  []relation
	Attributes []attribute
	Types      []pgType
	Reserved   []string
}

func metadataOf(facts Facts) *string {
	m := metadata{Path: facts.Path, Types: types, Reserved: sql.ReservedWords(), Attributes: []attribute{},
		Schemas: []namespace{{catalogSchemaID, "pg_catalog"}, {standardSchemaID, "information_schema"}}}
	for i, name := range slices.Sorted(maps.Keys(defined().relations)) {
		r := relation{ID: cmp.Or(catalogIDs[name], uint32(10000+3*i)), SchemaID: catalogSchemaID, Schema: "pg_catalog", Name: name, Visible: true}
		if name, ok := strings.CutPrefix(name, standardSchema+"."); ok {
			r.SchemaID, r.Schema, r.Name, r.Visible = standardSchemaID, "information_schema", name, false
		}
		m.Relations = append(m.Relations, r)
	}
	objects := slices.SortedFunc(slices.Values(facts.Objects), func(a, b *schema.Table) int { return strings.Compare(a.Name.ID(), b.Name.ID()) })
	taken, shadowed := map[uint32]bool{}, map[string]bool{}
	for _, layer := range facts.Path {
		schemaID := uint32(firstLayerID + slices.Index(schema.PublicLayers, layer))
		m.Schemas = append(m.Schemas, namespace{schemaID, string(layer)})
		for _, object := range objects {
			if name := strings.ToLower(object.Name.Object); object.Name.Layer == layer {
				m.add(object, relation{ID: idOf(object.Name, taken), SchemaID: schemaID, Visible: !shadowed[name] && !defined().relations[name]})
				shadowed[name] = true
			}
		}
	}
	return asJSON(m)
}

// idOf follows from the name, so that a client may keep it while other objects come and go.
func idOf(name schema.Name, taken map[uint32]bool) uint32 {
	const slots = 1 << 29
	id := firstObjectID + crc32.ChecksumIEEE([]byte(name.ID()))%slots*3
	for taken[id] {
		id += 3
	}
	taken[id] = true
	return id
}

// add lists the fields that * selects, and after them the system fields that joins need: the key's, and a model object's qualifiers.
func (m *metadata) add(object *schema.Table, r relation) {
	listed := object.VisibleNames()
	for _, field := range object.Fields {
		isQualifier := object.Name.Layer == schema.Model && strings.HasPrefix(field.Name, schema.QualifierOf(""))
		if field.System && (isQualifier || slices.Contains(object.Key, field.Name)) {
			listed = append(listed, field.Name)
		}
	}
	for i, name := range listed {
		field, _ := object.Field(name)
		comment := field.Type.Flavor
		if field.Masked {
			comment = "masked"
		}
		m.Attributes = append(m.Attributes, attribute{ColumnOf(field), r.ID, i + 1, name == object.Identifier, comment})
	}
	for _, name := range object.Key {
		r.Key, r.KeyNames = append(r.Key, slices.Index(listed, name)+1), append(r.KeyNames, name)
	}
	if slices.Contains(r.Key, 0) { // the caller may not see all of it
		r.Key, r.KeyNames = nil, nil
	}
	r.Schema, r.Name = string(object.Name.Layer), object.Name.Object
	m.Relations = append(m.Relations, r)
}

func asJSON(value any) *string {
	content, _ := json.Marshal(value) // plain data always encodes
	text := string(content)
	return &text
}
