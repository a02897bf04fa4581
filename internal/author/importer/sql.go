package importer

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/compile/sql"
	"github.com/tarndata/tarn/internal/define/graph"
	"github.com/tarndata/tarn/internal/define/graph/export"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

func (im *importer) streamingTransform(name string, definition export.Definition) []*transform {
	target := export.ObjectName(cmp.Or(definition.Target, name), nil)
	return im.sqlTransform(name, definition.SQL.Text(), definition.SQL.Line, plan.Streaming, target, definition.Object(target))
}

// manifestTransforms gives a transform for each table of a DCSQL manifest. The other nodes that it reads become its
// WITH clause.
func (im *importer) manifestTransforms(name string, definition export.Definition) (transforms []*transform) {
	nodes := definition.Manifest.Get("nodes").Members()
	if len(nodes) > graph.MaxNodes {
		im.note(project.Faultf(im.at(definition.Manifest.Line), "%s has %d nodes, and the most is %d; split it", name, len(nodes), graph.MaxNodes))
		return nil
	}
	tables := slices.DeleteFunc(slices.Clone(nodes), func(node *export.Value) bool { return !isTable(node) })
	if len(tables) == 0 {
		im.note(project.Faultf(im.at(definition.Manifest.Line), `%s writes nothing; give a node "relation_name" and "materialized": "table"`, name))
	}
	for _, node := range tables {
		_, keepsRows, err := graph.WriteMode(node.Get("config").Get("writeMode"))
		if codeOf(node) == "" {
			err = errors.New("it has no SQL: it runs custom code, which needs Salesforce; load its results as a stream")
		}
		if err != nil {
			im.note(project.Faultf(im.at(node.Line), "node %s: %v", node.Key, err))
			continue
		}
		target := relationOf(node)
		for _, t := range im.sqlTransform(name, queryOf(node, nodes), node.Line, plan.Data360, target, definition.Object(target)) {
			if keepsRows {
				t.settings = append(t.settings, project.Item{Key: "write", Value: project.Upsert})
			}
			transforms = append(transforms, t)
		}
	}
	return transforms
}

func isTable(node *export.Value) bool {
	materialized := node.Get("config").Get("materialized").Enum()
	return materialized == "table" || materialized != "ephemeral" && node.Get("relation_name").Text() != ""
}

func nameOf(node *export.Value) string { return cmp.Or(node.Get("name").Text(), node.Key) }

func codeOf(node *export.Value) string {
	return strings.TrimSuffix(strings.TrimSpace(node.Get("compiled_code", "compiled_sql").Text()), ";")
}

// relationOf names the object that a node writes, without the quotes and schema that dbt puts around it.
func relationOf(node *export.Value) schema.Name {
	relation := cmp.Or(node.Get("relation_name").Text(), nameOf(node))
	return export.ObjectName(strings.Trim(relation[strings.LastIndexByte(relation, '.')+1:], "\"`"), nil)
}

func quoted(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

var leadingWith = regexp.MustCompile(`(?i)^with\s+`)

func queryOf(table *export.Value, nodes []*export.Value) string {
	var named []string
	visited := map[*export.Value]bool{table: true}
	var addReadBy func(*export.Value)
	addReadBy = func(reader *export.Value) {
		statement, err := sql.ParseQuery(codeOf(reader), plan.Data360)
		if err != nil { // reported for the whole query
			return
		}
		for _, object := range statement.Objects {
			i := slices.IndexFunc(nodes, func(node *export.Value) bool { return strings.EqualFold(nameOf(node), strings.Join(object.Parts, ".")) })
			if i < 0 || visited[nodes[i]] {
				continue
			}
			node, code := nodes[i], codeOf(nodes[i])
			if visited[node] = true; isTable(node) {
				code = fmt.Sprintf("SELECT * FROM %s.%s", relationOf(node).Layer, quoted(relationOf(node).Object))
			} else {
				addReadBy(node)
			}
			named = append(named, fmt.Sprintf("%s AS (\n%s\n)", quoted(nameOf(node)), code))
		}
	}
	addReadBy(table)
	switch code := codeOf(table); {
	case len(named) == 0:
		return code
	case leadingWith.MatchString(code):
		return "WITH " + strings.Join(named, ",\n") + ",\n" + leadingWith.ReplaceAllString(code, "")
	default:
		return "WITH " + strings.Join(named, ",\n") + "\n" + code
	}
}

func (im *importer) sqlTransform(name, query string, line int, dialect plan.Dialect, target schema.Name, object export.DataObject) []*transform {
	statement, err := sql.ParseQuery(query, dialect)
	if err != nil {
		im.note(project.Faultf(im.at(line), "the SQL of %s, at %v", name, err))
		return nil
	}
	var problems []project.Problem
	graph.Inspect(statement.Query, func(part sql.Node) {
		if call, ok := part.(*sql.Call); ok {
			if err := checkFunction(call.Name); err != nil {
				problems = append(problems, project.Faultf(im.at(line), "the SQL of %s: %v", name, err))
			}
		}
	})
	if !im.note(slices.Compact(problems)...) {
		return nil
	}
	t := &transform{name: name, fileKey: "sql_file", content: query, writes: []schema.Name{target}, sources: sourcesOf(statement, target.Layer)}
	if dialect == plan.Streaming {
		t.settings = append(t.settings, project.Item{Key: "type", Value: project.Streaming})
	} else {
		t.settings = append(t.settings, project.Given("dialect", project.Data360))
	}
	t.settings = append(t.settings, project.Given("target", target.String()), project.OneOrList("key", object.Key),
		project.Given("category", string(object.Category)), project.Given("event_time", object.EventTime))
	if target.Layer == schema.Model {
		t.settings = append(t.settings, project.Given("qualifier", name))
	}
	if len(object.Key) == 0 {
		t.toSupply = append(t.toSupply, fmt.Sprintf("transform %s: the file does not name the key of %s; add key: unless it is the source's key, selected unchanged", name, target))
	}
	return []*transform{t}
}

// binderFunctions are understood by the binder, and so are not in the function table.
var binderFunctions = []string{"explode", "window", "current"}

func checkFunction(name string) error {
	lower := strings.ToLower(name)
	if slices.Contains(binderFunctions, lower) || slices.ContainsFunc(plan.Functions(), func(f plan.Function) bool { return f.Name == lower || slices.Contains(f.Aliases, lower) }) {
		return nil
	}
	_, err := plan.NewCall(plan.SQL, name)
	return err
}
