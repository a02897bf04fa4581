package kit

import (
	"cmp"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/define/graph/export"
	"github.com/tarndata/tarn/internal/project"
)

// A kit describes a stream by a streamTemplate and a sourceObject, and its mappings by fieldMaps. Metadata that was retrieved
// from an org has a streamDefinition, a transport, and an objectMap into the lake object and out of it, or only some of those.

type streamTemplate struct {
	part
	Source      string `xml:"dataSourceObject"`
	Category    string `xml:"objectCategory"`
	RefreshMode string `xml:"refreshMode"`
	Filter      string `xml:"filterCriteria"`
	Parameters  []struct {
		Name  string `xml:"paramName"`
		Value string `xml:"value"`
	} `xml:"dataConnectionSourceParameters"`
}

// sourceObject has fields only in a kit, which repeats it for each part that needs it.
type sourceObject struct {
	part
	DataSource string         `xml:"dataSource"`
	External   string         `xml:"externalRecordIdentifier"`
	Label      string         `xml:"masterLabel"`
	Lake       string         `xml:"sourceObject"`
	Category   string         `xml:"objectCategory"`
	Fields     []*sourceField `xml:"dataSourceFields"`
}

func (o *sourceObject) lakeName() string {
	return objectName(cmp.Or(o.Lake, strings.ReplaceAll(o.Label, " ", "_"), o.name))
}

type sourceField struct {
	Name       string `xml:"fullName"`
	Datatype   string `xml:"datatype"` // empty if nothing says
	DateFormat string `xml:"dateFormat"`
	External   string `xml:"externalName"`
	Formula    string `xml:"fieldFormula"`
	EventDate  bool   `xml:"isEventDate"`
	Modified   bool   `xml:"isRecordModified"`
	KeyOrder   int    `xml:"primaryIndexOrder"`
}

type streamDefinition struct {
	part
	DataSource string `xml:"dataSource"`
	Connector  string `xml:"dataConnectorType"`
	FileName   string `xml:"fileNameWildcard"`
	Lake       string `xml:"mktDataLakeObject"`
	Transport  string `xml:"mktDataTranObject"`
}

// transport has the fields of a stream's source.
type transport struct {
	part
	DataSource string         `xml:"dataSource"`
	Source     string         `xml:"dataSourceObject"`
	Category   string         `xml:"objectCategory"`
	Fields     []*sourceField `xml:"mktDataTranFields"`
}

type objectMap struct {
	part
	Source string     `xml:"sourceObjectName"`
	Target string     `xml:"targetObjectName"`
	Fields []fieldMap `xml:"fieldSourceTargetMaps"`
}

// fieldMap is one field of a mapping. Both sides are OBJECT.FIELD, or within an objectMap perhaps only FIELD.
type fieldMap struct {
	part
	Source    string `xml:"sourceField"`
	Target    string `xml:"targetField"`
	IsFormula bool   `xml:"isSourceFormula"`
	Formula   string `xml:"sourceFormula"` // or else the source's column
	Filtered  bool   `xml:"filterApplied"`
	Operator  string `xml:"filterOperationType"`
	Value     string `xml:"filterValue"`
}

// declaredObject is some of a lake or model object, whose suffix is in its name.
type declaredObject struct {
	part
	ModelCategory string          `xml:"mktDataModelAttributes>objectCategory"`
	LakeCategory  string          `xml:"mktDataLakeAttributes>objectCategory"`
	Fields        []declaredField `xml:"fields"`
}

type declaredField struct {
	Name         string `xml:"fullName"`
	Type         string `xml:"type"`
	KeyOrder     int    `xml:"mktDataModelFieldAttributes>primaryIndexOrder"`
	LakeKeyOrder int    `xml:"mktDataLakeFieldAttributes>primaryIndexOrder"`
	EventDate    bool   `xml:"mktDataLakeFieldAttributes>isEventDate"`
	Modified     bool   `xml:"mktDataLakeFieldAttributes>isRecordModified"`
}

type relationship struct {
	part
	Source   string `xml:"sourceFieldName"`
	Target   string `xml:"targetFieldName"`
	Creation string `xml:"definitionCreationType"`
}

type listedPart struct {
	part
	Kind string `xml:"referenceObjectType"`
	Name string `xml:"referenceObjectName"`
}

// wrappers only say which other parts belong together.
var wrappers = strings.Fields(`DataPackageKitDefinition DataKitObjectDependency DataSource DataSourceBundleDefinition DataSourceTenant`)

var meaningless = map[string]string{
	"DataSpaceMember": "data space membership", "MktDataConnection": "connection", "InternalDataConnector": "connection",
	"ActivationTarget": "connection", "DataActionTarget": "connection",
	"CopyFieldEnrichment": "CRM enrichment", "IRRelatedListEnrichment": "CRM enrichment", "RelatedListEnrichment": "CRM enrichment",
	"DataSemanticSearch": "search configuration", "MlRetriever": "retriever", "MlConfiguredModel": "prediction model", "MlPredictionJob": "prediction job",
}

func (k *Kit) addXML(p part, text string) (bool, error) {
	var root struct {
		XMLName xml.Name
		Payload string `xml:"entityPayload"`
		Kind    string `xml:"sourceObjectType"`
		Label   string `xml:"masterLabel"`
	}
	err := xml.Unmarshal([]byte(text), &root)
	k.present[root.XMLName.Local+" "+p.name] = true
	switch kind, owner := root.XMLName.Local, path.Base(path.Dir(path.Dir(p.file))); {
	case kind == "DataPackageKitObject":
		listed := listedPart{part: p}
		if err = xml.Unmarshal([]byte(text), &listed); listed.Kind == "DataKitObjectTemplate" || listed.Kind == "DataCalcInsightTemplate" {
			k.listed = append(k.listed, listed) // the lack of any other kind shows where it is used
		}
	case kind == "DataStreamTemplate":
		k.templates, err = appendXML(k.templates, streamTemplate{part: p}, text)
	case kind == "DataSourceObject":
		k.sources, err = appendXML(k.sources, &sourceObject{part: p}, text)
	case kind == "DataStreamDefinition":
		k.definitions, err = appendXML(k.definitions, streamDefinition{part: p}, text)
	case kind == "MktDataTranObject":
		k.transports, err = appendXML(k.transports, transport{part: p}, text)
	case kind == "ObjectSourceTargetMap":
		k.objectMaps, err = appendXML(k.objectMaps, objectMap{part: p}, text)
	case kind == "DataSrcDataModelFieldMap":
		if k.fieldMaps, err = appendXML(k.fieldMaps, fieldMap{part: p}, text); err == nil {
			k.namespace = cmp.Or(k.namespace, namespaceOf(k.fieldMaps[len(k.fieldMaps)-1].Source))
		}
	case kind == "FieldSrcTrgtRelationship":
		k.relationships, err = appendXML(k.relationships, relationship{part: p}, text)
	case kind == "DataCalcInsightTemplate", kind == "MktCalcInsightObjectDef":
		k.insights, err = appendXML(k.insights, insight{part: p}, text)
	case kind == "MarketSegmentDefinition":
		err = k.addSegmentXML(p, text)
	case kind == "CustomObject" && layerOf(p.name) != "":
		k.declared, err = appendXML(k.declared, declaredObject{part: p}, text)
	case kind == "CustomField" && layerOf(owner) != "":
		object := declaredObject{part: part{p.file, owner}}
		object.Fields, err = appendXML(nil, declaredField{}, text)
		k.declared = append(k.declared, object)
	case kind == "DataKitObjectTemplate":
		if !k.addTemplate(p, root.Kind, root.Label, root.Payload, text) {
			return false, nil
		}
	case !slices.Contains(wrappers, kind):
		return false, nil
	}
	if err != nil {
		return true, fmt.Errorf("this is not valid XML: %w; retrieve it again", err)
	}
	return true, nil
}

func appendXML[T any](all []T, one T, text string) ([]T, error) {
	if err := xml.Unmarshal([]byte(text), &one); err != nil {
		return all, err
	}
	return append(all, one), nil
}

var prefixed = regexp.MustCompile(`^([A-Za-z]\w*?__)\w+\.([A-Za-z]\w*?__)\w+__c$`)

func namespaceOf(sourceField string) string {
	if prefixes := prefixed.FindStringSubmatch(sourceField); prefixes != nil && prefixes[1] == prefixes[2] {
		return prefixes[1]
	}
	return ""
}

// addTemplate takes the wrapper of a part in JSON. It is false for a transform.
func (k *Kit) addTemplate(p part, kind, label, payload, text string) bool {
	if transforms, _ := export.Read(text); len(transforms) > 0 {
		return false
	}
	inner, err := export.ParseJSON(payload)
	switch {
	case err == nil && k.addJSON(p, inner):
	case kind == "IdentityResolution", kind == "MarketSegment", kind == "MktDataTransform":
		k.refused = append(k.refused, project.Faultf(p.at(), "the %s %s is left out, since Tarn cannot read its entityPayload; retrieve it again", kind, label))
	case meaningless[kind] == "" && (strings.Contains(kind, "Activation") || kind == "DataAction"):
		k.refused = append(k.refused, project.Faultf(p.at(), "the %s %s is left out, since Tarn's destinations are its own; write it under activations: or actions:", kind, label))
	case kind == "DataSpaceMember" && !isEmpty(inner.Get("filter", "filters")):
		k.refused = append(k.refused, project.Faultf(p.at(), "the data space's filter on %s is left out, so every row is mapped; add it as where: to that object's mappings", objectName(label)))
	default:
		k.Ignored[cmp.Or(meaningless[kind], kind, "unnamed part")]++
	}
	return true
}

// addSegmentXML restates a segment as the Connect API has it. A SQL segment's criteria are XML within the XML.
func (k *Kit) addSegmentXML(p part, text string) error {
	var segment struct {
		Of      string `xml:"segmentOn" json:"segmentOnApiName"`
		Kind    string `xml:"segmentType" json:"segmentType"`
		Include string `xml:"includeCriteria" json:"includeCriteria"`
		Exclude string `xml:"excludeCriteria" json:"excludeCriteria"`
		Rank    string `xml:"groupSortLimitFilterCriteria" json:"groupSortLimitFilterCriteria"`
		Dbt     struct {
			Models []struct {
				SQL string `xml:"sql" json:"sql"`
			} `xml:"models>model" json:"models"`
		} `xml:"-" json:"includeDbt"`
	}
	if err := xml.Unmarshal([]byte(text), &segment); err != nil {
		return err
	}
	if xml.Unmarshal([]byte(segment.Include), &segment.Dbt) == nil && len(segment.Dbt.Models) > 0 {
		segment.Include = ""
	}
	restated, _ := json.Marshal(segment) // plain data always encodes
	v, err := export.ParseJSON(string(restated))
	k.segments = append(k.segments, payload{p, v})
	return err
}
