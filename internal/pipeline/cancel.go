package pipeline

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"time"
)

// cancelNote starts the name of a note that changes with each request to cancel a step. Alone, it cancels all.
const cancelNote = "cancel:"

// cancelPoll is how often a step that takes long looks for such a request.
const cancelPoll = 250 * time.Millisecond

// ErrCanceled is the error of a step, or of a whole run, that somebody canceled.
var ErrCanceled = errors.New("it was canceled, and committed nothing; `tarn run` starts it again")

// Cancel stops the work under way on the definitions with that name, or all work for none, in any process of the lake.
// A server tries such a step again when its input changes; Pause keeps it from that.
func (p *Pipeline) Cancel(ctx context.Context, name string) error {
	ids, err := p.stepsNamed(name)
	if err != nil {
		return err
	}
	notes := map[string]string{}
	for _, id := range ids {
		notes[cancelNote+id] = strings.ToLower(rand.Text()[:8])
	}
	return p.lake.SetNotes(ctx, notes, "")
}

// watchForCancel gives a context that ends if the step is canceled after its run began.
func (a *attempt) watchForCancel(ctx context.Context) (_ context.Context, done func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	before, err := a.notes.all(ctx)
	if err != nil { // the step meets that too
		return ctx, func() { cancel(nil) }
	}
	id := a.ID()
	watch := time.AfterFunc(cancelPoll, func() {
		for ticks := time.Tick(cancelPoll); ; {
			now, err := a.lake.Notes(ctx, cancelNote)
			if all := now[""] != before[cancelNote]; err == nil && (all || now[id] != before[cancelNote+id]) {
				a.canceledAll.Store(all)
				cancel(ErrCanceled)
			}
			select {
			case <-ctx.Done():
				return
			case <-ticks:
			}
		}
	})
	return ctx, func() { watch.Stop(); cancel(nil) }
}
