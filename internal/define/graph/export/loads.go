package export

import (
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/schema"
)

// RenameLoads makes the graphs of a file read an object under its new name. Each keeps its prefix and suffix.
func RenameLoads(file string, old schema.Name, object string) (string, error) {
	transforms, err := Read(file)
	if err != nil || len(transforms) != 1 {
		return file, nil //nolint:nilerr // a check reports that
	}
	document := transforms[0].Document()
	body, err := ParseJSON(document)
	if err != nil {
		return "", err
	}
	for _, definition := range definitionsOf(body) {
		if definition.Nodes == nil {
			continue
		}
		for _, node := range definition.Nodes.items {
			dataset := node.Get("parameters").Get("dataset")
			if dataset == nil {
				dataset = node.Get("parameters")
			}
			written := dataset.Get("name", "sourceObjectName", "label").Text()
			if node.Get("action").Enum() != "load" || ObjectName(written, dataset.Get("type")).ID() != old.ID() {
				continue
			}
			renamed := rewriteStrings(dataset.source, func(key, text string, depth int) (string, bool) {
				isName := depth == 1 && text == written && slices.Contains([]string{"name", "sourceobjectname", "label"}, Fold(key))
				return quote(Respell(text, old, object)), isName
			})
			document = strings.ReplaceAll(document, node.source, strings.Replace(node.source, dataset.source, renamed, 1))
		}
	}
	return Rewrap(file, document)
}

// Respell puts another object in a spelling of a name, such as lake.orders or orders__dll.
func Respell(written string, old schema.Name, object string) string {
	var prefix, suffix string
	if layer, rest, dotted := strings.Cut(written, "."); dotted && strings.EqualFold(layer, string(old.Layer)) {
		prefix, written = layer+".", rest
	}
	if schema.ParseName(written).Layer != "" {
		suffix = written[strings.LastIndex(written, "__"):]
	}
	return prefix + object + suffix
}
