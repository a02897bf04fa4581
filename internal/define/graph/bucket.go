package graph

import (
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/define/graph/export"
	"github.com/tarndata/tarn/internal/schema"
)

// bucket labels each value by the first bucket that holds it. A range holds both its bounds.
func bucket(s *site) frame {
	var added []field
	for _, definition := range s.parameters.Get("fields").Items() {
		setup := definition.Get("bucketsSetup")
		source := s.source(setup, "sourceField")
		value := s.expect(s.input(), source, s.declaredType(setup.Get("sourceField").Get("type")))
		label := s.label(source, setup, func(bucket *export.Value) plan.Expr {
			if values := bucket.Get("sourceValues"); values != nil {
				return s.equalsAny(value, values.Items())
			}
			return s.within(value, bucket.Get("rangeStart"), bucket.Get("rangeEnd"))
		})
		added = append(added, field{s.required(definition, "name"), s.convert(label, definition)})
	}
	return s.input().with(added...)
}

// bucketByTerms is bucket with a filter's conditions for each bucket.
func bucketByTerms(s *site) frame {
	if s.parameters.Get("multiValueResult").Bool() {
		s.failf("a bucket with a multi-value result is not supported; use one field per bucket")
	}
	source := s.source(s.parameters, "sourceField")
	label := s.label(source, s.parameters, func(bucket *export.Value) plan.Expr {
		var terms []plan.Expr
		for _, term := range bucket.Get("terms").Items() {
			terms = append(terms, s.term(source, term))
		}
		if len(terms) == 0 {
			return plan.Bool(false)
		}
		return s.combine(terms, bucket.Get("booleanLogic").Text())
	})
	return s.input().with(field{s.required(s.parameters, "targetField"), s.convert(label, s.parameters.Get("targetField"))})
}

func (s *site) label(source *plan.Column, setup *export.Value, holds func(bucket *export.Value) plan.Expr) plan.Expr {
	if setup.Get("algorithm").Get("type").Enum() == "typographicclustering" {
		s.failf("TypographicClustering needs Salesforce to run its clustering model, so Tarn cannot run it; list each bucket's sourceValues instead")
	}
	labelOf := func(v *export.Value) plan.Expr {
		if v.Text() == "" {
			return plan.Null(schema.Text)
		}
		return plan.Text(v.Text())
	}
	whens := []plan.When{{Condition: plan.IsNull(source), Result: labelOf(setup.Get("nullBucketValue", "nullBucket"))}}
	for _, bucket := range setup.Get("buckets").Items() {
		whens = append(whens, plan.When{Condition: holds(bucket), Result: labelOf(bucket.Get("value"))})
	}
	if setup.Get("isPassthroughEnabled", "passthroughEnabled").Bool() {
		return s.cases(whens, s.cast(source, schema.Text))
	}
	return s.cases(whens, labelOf(setup.Get("defaultBucketValue", "defaultBucket")))
}
