package step

import (
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/hold"
)

// Keeper is an Operator whose outputs may hold rows that its inputs no longer give.
type Keeper interface {
	// CheckEdit shows the gate what a rebuild under the present definition would lose of those.
	CheckEdit(view *lake.View, gate hold.Gate) error
}

// Sparer is an Operator whose Advance may compute values that a Rebuild never does.
type Sparer interface {
	// RebuildMayPass reports whether a rebuild might get past an error of Advance.
	RebuildMayPass(err error) bool
}
