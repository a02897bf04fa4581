// Package export finds the transforms in a file from Data 360 or CRM Analytics, whatever wraps them. It does no I/O.
package export

import (
	"encoding/xml"
	"html"
	"regexp"
	"slices"
	"strings"
)

// MaxBytes is the size of the largest file that Read accepts.
const MaxBytes = 16 << 20

// Transform is one transform or recipe.
type Transform struct {
	// Name is empty when the file does not give one.
	Name        string
	Definitions []Definition
	// Body is all that the file says about this transform. Read finds the same transform in its Source.
	Body *Value

	escaped bool // Body's Source holds entities that its values do not
}

// Definition is one node graph, streaming query or SQL manifest: exactly one of Nodes, SQL and Manifest is set.
type Definition struct {
	Name                 string
	Nodes, SQL, Manifest *Value
	// Target is the object that SQL writes, with its suffix.
	Target  string
	Objects []DataObject
}

// Read lists the transforms in a file, and fails if there is none. Its errors are *Error.
func Read(text string) ([]Transform, error) {
	if len(text) > MaxBytes {
		return nil, &Error{1, "the file is larger than 16 MiB; export one transform at a time"}
	}
	documents, err := documentsOf(strings.TrimPrefix(text, "\uFEFF"))
	if err != nil {
		return nil, err
	}
	var transforms []Transform
	for _, document := range documents {
		transforms = append(transforms, find(document, 0)...)
	}
	if len(transforms) == 0 {
		return nil, &Error{1, `it holds no transform: expected "nodes", "definition", "definitions", "recipeDefinition" or "dataTransforms"`}
	}
	for i, transform := range transforms {
		if isEscaped(transform.Body) {
			transform.Body.walk(func(v *Value) { v.text = unescape(v.text) })
			transforms[i].Definitions, transforms[i].escaped = definitionsOf(transform.Body), true
		}
	}
	return transforms, nil
}

func documentsOf(text string) ([]*Value, error) {
	if strings.HasPrefix(strings.TrimSpace(text), "<") {
		return payloadsOf(text)
	}
	document, err := parseEscaped(text)
	return []*Value{document}, err
}

// parseEscaped reads JSON whose own quotes may be written as entities.
func parseEscaped(text string) (*Value, error) {
	if !strings.Contains(text, `"`) {
		text = unescape(text)
	}
	return ParseJSON(text)
}

// payloadsOf reads the JSON that the elements of a data kit's XML hold.
func payloadsOf(text string) ([]*Value, error) {
	var payloads []*Value
	decoder := xml.NewDecoder(strings.NewReader(text))
	decoder.Entity = xml.HTMLEntity
	for decoder.InputOffset() < int64(len(text)) {
		line, _ := decoder.InputPos()
		token, err := decoder.Token()
		if err != nil {
			return nil, &Error{line, "this is not valid XML: " + err.Error() + "; export it again"}
		}
		if content, ok := token.(xml.CharData); ok {
			if payload, err := parseEscaped(string(content)); err == nil && payload.kind == Object {
				payload.walk(func(v *Value) { v.Line += line - 1 })
				payloads = append(payloads, payload)
			}
		}
	}
	return payloads, nil
}

// find looks through list responses, command output and strings of JSON for transforms.
func find(v *Value, depth int) (transforms []Transform) {
	const deepestWrapping = 8
	if depth > deepestWrapping {
		return nil
	}
	if strings.HasPrefix(v.text, "{") {
		v = v.Parsed()
	}
	if definitions := definitionsOf(v); len(definitions) > 0 {
		return []Transform{{Name: v.Get("name", "developerName", "label").Text(), Definitions: definitions, Body: v}}
	}
	for _, item := range v.items {
		transforms = append(transforms, find(item, depth+1)...)
	}
	return transforms
}

func definitionsOf(body *Value) (definitions []Definition) {
	// A response may repeat its first definition under "definition".
	candidates := body.Get("definitions").Parsed().Items()
	if len(candidates) == 0 {
		candidates = []*Value{body.Get("definition", "recipeDefinition").Parsed()}
	}
	for _, v := range append(slices.Clip(candidates), body) {
		if v == body && len(definitions) > 0 {
			break
		}
		definition := Definition{Name: v.Get("name").Text(), Objects: dataObjectsOf(v, body)}
		switch {
		case v.Get("manifest").Get("nodes") != nil:
			definition.Manifest = v.Get("manifest")
		case v.Get("nodes") != nil:
			definition.Nodes = v.Get("nodes")
		case v.Get("expression") != nil && (v.Get("targetDlo", "targetDmo") != nil || v != body):
			definition.SQL, definition.Target = v.Get("expression"), targetOf(v)
		default:
			continue
		}
		definitions = append(definitions, definition)
	}
	return definitions
}

func targetOf(definition *Value) string {
	if lake := definition.Get("targetDlo").Text(); lake != "" {
		return lake
	}
	model := definition.Get("targetDmo").Text()
	if model != "" && !strings.HasSuffix(strings.ToLower(model), "__dlm") {
		model += "__dlm"
	}
	return model
}

var entity = regexp.MustCompile(`&(#\d{1,7}|#x[0-9a-fA-F]{1,6}|quot|apos|lt|gt|amp);`)

func unescape(text string) string { return entity.ReplaceAllStringFunc(text, html.UnescapeString) }

// isEscaped tells a response that Salesforce HTML-escaped from a graph that merely handles entities: the one has no
// raw quote or angle bracket anywhere. An editor's export is never escaped, so there a lone &amp; is data.
func isEscaped(body *Value) bool {
	fromAPI, escaped, raw := body.Get("nodes") == nil, false, false
	body.walk(func(v *Value) {
		raw = raw || strings.ContainsAny(v.text, `'"<>`)
		for _, found := range entity.FindAllString(v.text, -1) {
			escaped = escaped || fromAPI || found != "&amp;"
		}
	})
	return escaped && !raw
}
