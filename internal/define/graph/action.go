package graph

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tarndata/tarn/internal/define/graph/export"
	"github.com/tarndata/tarn/internal/schema"
)

// action is one type of node.
type action struct {
	name     string
	aliases  []string
	sources  int
	variadic bool
	// rowByRow is set where Data 360 documents that it can run the node incrementally.
	rowByRow bool
	build    func(*site) frame
}

var actions = []*action{
	{name: "load", rowByRow: true, build: load},
	{name: "filter", sources: 1, rowByRow: true, build: filter},
	{name: "sqlFilter", sources: 1, rowByRow: true, build: sqlFilter},
	{name: "formula", sources: 1, rowByRow: true, build: formula},
	{name: "computeRelative", sources: 1, build: computeRelative},
	{name: "join", sources: 2, build: join},
	{name: "update", sources: 2, build: update},
	{name: "appendV2", aliases: []string{"append"}, sources: 2, variadic: true, build: appendRows},
	{name: "aggregate", sources: 1, build: aggregate},
	{name: "schema", sources: 1, rowByRow: true, build: editSchema},
	{name: "typeCast", sources: 1, rowByRow: true, build: typeCast},
	{name: "bucket", sources: 1, rowByRow: true, build: bucket},
	{name: "bucketV2", sources: 1, rowByRow: true, build: bucketByTerms},
	{name: "split", sources: 1, rowByRow: true, build: split},
	{name: "flatten", sources: 1, build: flatten},
	{name: "flattenJson", sources: 1, build: flattenJSON},
	{name: "extractTable", sources: 1, build: extractTable},
	{name: "extractGrains", aliases: []string{"extract"}, sources: 1, rowByRow: true, build: extractGrains},
	{name: "formatDate", aliases: []string{"dateformatconversion"}, sources: 1, rowByRow: true, build: formatDate},
	{name: "outputD360", aliases: []string{"output"}, sources: 1, rowByRow: true, build: passThrough},
	{name: "save", sources: 1, rowByRow: true, build: passThrough},
}

// needsSalesforce says, by folded action, what only Salesforce has.
var needsSalesforce = map[string]string{
	"cdppredict": "an Einstein model", "recommendation": "an Einstein model", "discoverypredict": "an Einstein model",
	"smartdatadiscoverypredict": "an Einstein model", "detectsentiment": "its sentiment model",
	"predictmissingvalues": "its prediction model", "predictvalues": "its prediction model",
	"cluster": "its clustering model", "clustering": "its clustering model",
	"timeseries": "its forecasting model", "timeseriesv2": "its forecasting model",
	"extension": "a plug-in", "extensionfunction": "a plug-in", "jsonaggregate": "a plug-in",
}

func actionNamed(name string) (*action, error) {
	folded := export.Fold(name)
	var names []string
	for _, a := range actions {
		if export.Fold(a.name) == folded || slices.Contains(a.aliases, folded) {
			return a, nil
		}
		names = append(names, a.name)
	}
	if need := needsSalesforce[folded]; need != "" {
		return nil, fmt.Errorf("%s needs Salesforce to run %s, so Tarn cannot run it; remove the node, and load its results as a stream", name, need)
	}
	if name == "" {
		return nil, errors.New(`it has no "action"`)
	}
	return nil, fmt.Errorf("unknown action %q%s", name, suggest(name, names))
}

func (a *action) describeSources() string {
	if a == nil || a.variadic {
		return fmt.Sprintf("this node takes 2 to %d", mostSources)
	}
	return fmt.Sprintf("%s takes %d", a.name, a.sources)
}

func passThrough(s *site) frame { return *s.input() }

// suggest offers the nearest name, or else lists some.
func suggest(word string, names []string) string {
	if hint := schema.DidYouMean(word, names); hint != "" || len(names) == 0 {
		return hint
	}
	return "; the choices are " + someOf(names)
}
