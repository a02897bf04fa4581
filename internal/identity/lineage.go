package identity

import (
	"github.com/tarndata/tarn/internal/compile/lineage"
	"github.com/tarndata/tarn/internal/define/model"
	"github.com/tarndata/tarn/internal/schema"
)

// Links implements lineage.Tracer. A unified id is a hash of a record's id, and any other field is a copy.
func (r *resolver) Links() (links []lineage.Link) {
	record := lineage.FieldOf(r.sources[0].table, r.sources[0].party[0])
	for i, output := range r.outputs {
		source := r.sources[max(0, i-1)].table // the unified object and the links come from the same one
		for _, field := range output.table.Fields {
			to := lineage.FieldOf(output.table, field.Name)
			own, copied := source.Field(field.Name)
			switch {
			case field.Name == output.profile:
				links = append(links, lineage.Link{From: record, To: to, Kind: lineage.Computed})
			case field.Name == model.SourceRecordID:
				links = append(links, lineage.Link{From: record, To: to, Kind: lineage.Copied})
			case copied && field.Name != schema.QualifierOf(output.profile):
				links = append(links, lineage.Link{From: lineage.FieldOf(source, own.Name), To: to, Kind: lineage.Copied})
			}
		}
	}
	return links
}
