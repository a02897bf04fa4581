package ingest

import (
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

// An event's sequence is its file's place in the load, shifted by this, plus its row's number in the file.
const fileShift = 40

func firstSequence(file int) int64 { return int64(file) << fileShift }

// placeOf is the place in the load of a sequence's file.
func placeOf(sequence schema.Value) int { return int(sequence.(int64) >> fileShift) }

// rowNumber is the number in its file of a sequence's row.
func rowNumber(sequence *plan.Column) plan.Expr {
	return &plan.Call{Func: "%", Args: []plan.Expr{sequence, plan.Int(firstSequence(1))}, T: schema.Integer}
}

// fileStart is the firstSequence of a sequence's file.
func fileStart(sequence *plan.Column) plan.Expr {
	return &plan.Call{Func: "-", Args: []plan.Expr{sequence, rowNumber(sequence)}, T: schema.Integer}
}

// inFiles holds for the sequences of the files from one place up to another.
func inFiles(sequence *plan.Column, from, upTo int) plan.Expr {
	return plan.And(plan.Compare(">=", sequence, plan.Int(firstSequence(from))), plan.Compare("<", sequence, plan.Int(firstSequence(upTo))))
}

// inPlaces holds for the sequences of the files at those places, which ascend.
func inPlaces(sequence *plan.Column, places []int) plan.Expr {
	ranges := []plan.Expr{plan.Bool(false)}
	for from, i := 0, 1; i <= len(places); i++ {
		if i == len(places) || places[i] > places[i-1]+1 {
			ranges, from = append(ranges, inFiles(sequence, places[from], places[i-1]+1)), i
		}
	}
	return plan.Or(ranges...)
}
