package pipeline

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/step"
)

// homeKey has the lake's home when a delivery last saved. homeNote has it for the deliveries that never have.
const (
	homeKey  = "step.home"
	homeNote = "home"
)

// residence is a home, and whether the lake came there as a copy that may not yet deliver.
type residence struct {
	lake.Home
	CopyOf string `json:"copy_of,omitempty"`
}

func (r residence) String() string {
	text, _ := json.Marshal(r) // plain data always encodes
	return string(text)
}

// residenceAt gives the residence after an earlier one, and reports whether the lake may have gone back in time.
func residenceAt(present lake.Home, earlier string) (_ residence, restored bool) {
	var was residence
	if json.Unmarshal([]byte(earlier), &was) != nil || was.Mark == present.Mark || was.IsShared() != present.IsShared() { // `tarn migrate` moves
		return residence{present, was.CopyOf}, false
	}
	if present.Replaces(was.Home) {
		return residence{present, was.CopyOf}, true
	}
	return residence{present, was.Place}, false
}

// locate tells a delivery whether its lake was copied or restored since it last saved.
func (a *attempt) locate(ctx context.Context, env *step.DeliveryEnv) (lake.Home, error) {
	present, err := a.lake.Home(ctx)
	if err != nil {
		return present, err
	}
	notes, err := a.notes.all(ctx)
	if err != nil {
		return present, err
	}
	noted := notes[homeNote]
	own, restored := residenceAt(present, cmp.Or(env.Values[homeKey], noted))
	env.CopyOf, env.Restored = own.CopyOf, restored
	project, _ := residenceAt(present, noted)
	return present, a.noteHome(ctx, project)
}

func (a *attempt) noteHome(ctx context.Context, r residence) error {
	return a.notes.set(ctx, homeNote, r.String())
}
