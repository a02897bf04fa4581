package data360

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/schema"
	"github.com/tarndata/tarn/internal/server/route"
)

const (
	modelType   = "DataModelObject"
	insightType = "CalculatedInsight"
)

var (
	entityTypes = map[schema.Layer]string{schema.Lake: "DataLakeObject", schema.Model: modelType, schema.Insight: insightType}
	categories  = map[schema.Category]string{schema.Profile: "Profile", schema.Engagement: "Engagement"}
)

func categoryOf(table *schema.Table) string { return cmp.Or(categories[table.Category], "Related") }

// metadata describes the stored objects of one type, or of the type that the request gives.
func (a *API) metadata(onlyType string) answer {
	return func(r *http.Request) (any, error) {
		objects, err := a.Scheduler.Pipeline().Stored(r.Context())
		if err != nil {
			return nil, err
		}
		parameters := r.URL.Query()
		name := schema.ParseName(cmp.Or(r.PathValue("object"), parameters.Get("entityName")))
		allows := func(wanted, actual string) bool { return wanted == "" || strings.EqualFold(wanted, actual) }
		entities := []route.Object{}
		for _, o := range objects {
			if entityType, known := entityTypes[o.Name.Layer]; known && allows(cmp.Or(onlyType, parameters.Get("entityType")), entityType) &&
				allows(parameters.Get("entityCategory"), categoryOf(o.Table)) && allows(name.Object, o.Name.Object) && allows(string(name.Layer), string(o.Name.Layer)) {
				entities = append(entities, entityOf(o.Table, objects))
			}
		}
		if len(entities) == 0 && r.PathValue("object") != "" {
			return nil, route.Errorf(http.StatusNotFound, "no %s is named %s; this route without a name lists them", onlyType, r.PathValue("object"))
		}
		return route.Object{"metadata": entities}, nil
	}
}

func entityOf(table *schema.Table, objects []pipeline.StoredObject) route.Object {
	fields, measures, keys, relationships := []route.Object{}, []route.Object{}, []route.Object{}, []route.Object{}
	for _, field := range table.Fields {
		if strings.HasPrefix(field.Name, "_") && field.Name != schema.JoinedKey {
			continue
		}
		described := route.Object{"name": fieldName(field.Name, ""), "displayName": field.Name, "type": wireTypes[field.Type.Kind].metadata}
		if qualifier, has := table.Field(schema.QualifierOf(field.Name)); has {
			described["keyQualifier"] = fieldName(qualifier.Name, "")
		}
		if field.Rollup != "" {
			described["rollupable"], measures = field.Rollup != schema.RollupNone, append(measures, described)
		} else if !field.System || table.Name.Layer != schema.Insight {
			fields = append(fields, described)
		}
		if slices.Contains(table.Key, field.Name) && !strings.HasPrefix(field.Name, schema.QualifierOf("")) {
			keys = append(keys, route.Object{"name": described["name"], "displayName": field.Name, "indexOrder": strconv.Itoa(len(keys) + 1)})
		}
		for _, target := range objects {
			if references(field, target.Table) && len(target.Key) > 0 {
				relationships = append(relationships, route.Object{
					"fromEntity": objectName(table.Name), "fromEntityAttribute": described["name"],
					"toEntity": objectName(target.Name), "toEntityAttribute": fieldName(target.Key[0], ""), "cardinality": "NTOONE",
				})
			}
		}
	}
	entity := route.Object{"name": objectName(table.Name), "displayName": table.Name.Object, "relationships": relationships}
	if table.Name.Layer == schema.Insight {
		entity["dimensions"], entity["measures"] = fields, measures
	} else {
		entity["fields"], entity["primaryKeys"], entity["category"], entity["indexes"] = fields, keys, categoryOf(table), []route.Object{}
	}
	return entity
}

func references(field schema.Field, target *schema.Table) bool {
	return target.Name.Layer == schema.Model && strings.EqualFold(field.References, target.Name.Object)
}
