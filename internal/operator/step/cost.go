package step

import (
	"cmp"

	"github.com/tarndata/tarn/internal/schema"
)

// Reread is a part of a step whose cost does not follow the change.
type Reread struct {
	// After lists the inputs whose changes bring it about. With none, the clock does.
	After []schema.Name
	// Reads lists the objects and State tables that it reads again: Whole, or else the touched groups.
	Reads []schema.Name
	Whole bool
	// Groups, if set, is a State table with a row for each group.
	Groups schema.Name
	// Cause, Effect and Advice are the parts of Why.
	Cause, Effect, Advice string
}

// Why says what is read again, and how to avoid it.
func (r Reread) Why() string { return r.Cause + ", so " + r.Effect + "; " + r.Advice }

// Rereader is an Operator that knows its rereads before any data.
type Rereader interface {
	Rereads() []Reread
}

// GroupLimits are the sizes at which an operator changes how it follows a group. Tests shrink them.
type GroupLimits struct {
	// Large is the most rows of a group that is read whole, and not kept in order.
	Large int64
	// Reserve is how many rows are kept past the first ones of a group, where only those are wanted.
	Reserve int64
	// Walked is how many ordered rows may always be fetched one by one.
	Walked int64
}

// OrDefault gives the usual limits for the zero value.
func (l GroupLimits) OrDefault() GroupLimits {
	return cmp.Or(l, GroupLimits{Large: 500, Reserve: 100, Walked: 20_000})
}
