package graph

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/define/graph/export"
	"github.com/tarndata/tarn/internal/project"
)

// mostDefinitions is Data 360's limit for one transform.
const mostDefinitions = 5

// Data360Notes lists, as faults, what Salesforce documents that it refuses in a graph, and warns if it would run the
// graph in full. The rules on keys and layers hold for every transform, so the pipeline checks those.
func Data360Notes(t *project.Transform) (notes []project.Problem) {
	g, _ := Read(t.Graph)
	if g == nil {
		return nil
	}
	var definitions []*export.Definition
	var acrossRows []string
	for _, n := range g.nodes {
		if !slices.Contains(definitions, n.definition) {
			definitions = append(definitions, n.definition)
		}
		switch {
		case n.is("save"):
			notes = append(notes, g.faultf(n, "Data 360 refuses a CRM Analytics dataset as a target; there, use an outputD360 node"))
		case n.action != nil && !n.action.rowByRow:
			acrossRows = append(acrossRows, fmt.Sprintf("%s (%s)", n.id, n.action.name))
		case n.parameters.Kind() == export.Object && clockCall.MatchString(n.parameters.Source()):
			acrossRows = append(acrossRows, n.id+" (reads the time)")
		}
	}
	if len(definitions) > mostDefinitions {
		notes = append(notes, project.Faultf(t.At, "Data 360 refuses more than %d definitions in a transform, and this has %d", mostDefinitions, len(definitions)))
	}
	modes := g.writeModes()
	if len(modes) > 1 && !t.Has("write") {
		notes = append(notes, project.Faultf(t.At, "Data 360 refuses mixed write modes (%s); there, give all outputs one mode, or split the transform", strings.Join(modes, ", ")))
	}
	if len(acrossRows) > 0 {
		notes = append(notes, project.Warningf(t.At, "Data 360 would run it in full every time, because of the nodes %s", someOf(acrossRows)))
	}
	if t.Write == project.Upsert || !t.Has("write") && !slices.Equal(modes, []string{overwrite}) {
		notes = append(notes, project.Warningf(t.At, "Data 360 would run it in full every time, because only the write mode %s is incremental there", overwrite))
	}
	return notes
}

var clockCall = regexp.MustCompile(`(?i)\b(now\s*\(|current_date\b|current_timestamp\b)`)
