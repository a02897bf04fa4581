package activate

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

// An answer such as 400 may mean a bad record, or a receiver that takes nothing just now. So a refused batch goes again
// in halves, and an event that is refused alone is only doubted: the position stays before it. It is set aside when the
// receiver has accepted another event, the witness, and has then refused this one again.

// mostDoubts is how many events in a row are tried before the receiver itself is in doubt.
const mostDoubts = 25

var errNoWitness = errors.New("the receiver has accepted nothing")

// doubt is an event that was refused, or that was not tried because an earlier one of its key was.
type doubt struct {
	event
	refusal *refusal
}

// offer sends a batch, or as much of it as the receiver takes.
func (a *attempt) offer(ctx context.Context, batch []event, last bool) error {
	doubts := len(a.doubted) > 0
	switch {
	case doubts && len(batch) > 1:
		return a.offerHalves(ctx, batch, last)
	case slices.ContainsFunc(a.doubted, batch[0].sharesKey):
		return a.doubt(ctx, doubt{event: batch[0]})
	}
	err := a.post(ctx, batch, last && !doubts)
	switch refused := contentRefusal(err); {
	case err == nil:
		if err := a.judgeDoubts(ctx); err != nil {
			return err
		}
		return a.accepted(ctx, batch...)
	case refused == nil:
		return err
	case len(batch) > 1:
		return a.offerHalves(ctx, batch, last)
	case a.resending || refused.certain && !doubts:
		return a.setAside(ctx, batch[0], refused)
	default:
		return a.doubt(ctx, doubt{batch[0], refused})
	}
}

func (e event) sharesKey(d doubt) bool {
	return schema.FormatKey(e.key...) == schema.FormatKey(d.key...)
}

func (a *attempt) offerHalves(ctx context.Context, batch []event, last bool) error {
	half := len(batch) / 2
	if err := a.offer(ctx, batch[:half], false); err != nil {
		return err
	}
	return a.offer(ctx, batch[half:], last)
}

func (a *attempt) doubt(ctx context.Context, d doubt) error {
	a.doubted = append(a.doubted, d)
	refused := 0
	for _, d := range a.doubted {
		if d.refusal != nil {
			refused++
		}
	}
	if refused < mostDoubts && len(a.doubted) < batchEvents {
		return nil
	}
	return a.askWitness(ctx)
}

// askWitness sends the last accepted event again, which changes nothing for the receiver.
func (a *attempt) askWitness(ctx context.Context) error {
	if a.witness == nil {
		return errNoWitness
	} else if err := a.post(ctx, []event{*a.witness}, false); err != nil {
		return err
	}
	return a.judgeDoubts(ctx)
}

// judgeDoubts follows an accepted request. It leaves no event in doubt, unless it fails.
func (a *attempt) judgeDoubts(ctx context.Context) (err error) {
	doubted := a.doubted
	a.doubted = nil
	for _, d := range doubted {
		if d.refusal == nil || len(a.doubted) > 0 {
			err = a.offer(ctx, []event{d.event}, false)
		} else if err = a.post(ctx, []event{d.event}, false); err == nil {
			err = a.accepted(ctx, d.event)
		} else if refused := contentRefusal(err); refused != nil {
			err = a.setAside(ctx, d.event, refused)
		}
		if err != nil {
			return err
		}
	}
	if len(a.doubted) > 0 {
		return a.askWitness(ctx)
	}
	return nil
}

// findWitness settles the doubts that no later event will. If nothing was accepted in this run, an activation states
// some other member again. An action makes up no event, so its doubts wait for the next.
func (a *attempt) findWitness(ctx context.Context) error {
	if a.witness != nil {
		return a.askWitness(ctx)
	}
	first := a.doubted[0]
	if !a.audience {
		return first.refusal
	}
	others, err := a.otherMembers(ctx)
	if err != nil {
		return err
	}
	for _, member := range others {
		if err := a.post(ctx, []event{member}, false); err == nil {
			return a.judgeDoubts(ctx)
		} else if contentRefusal(err) == nil {
			return err
		}
	}
	later := a.doubted[1:]
	if len(others) > 0 || !slices.ContainsFunc(later, first.sharesKey) {
		return first.refusal
	}
	// With nobody else to ask about, a member's later change must get its turn, and says all that the first did.
	a.doubted = nil
	err = a.pass(ctx, first.event)
	for i := 0; i < len(later) && err == nil; i++ {
		err = a.offer(ctx, []event{later[i].event}, false)
	}
	if err == nil && len(a.doubted) > 0 {
		return a.findWitness(ctx)
	}
	return err
}

// otherMembers has an update for a few members of whom nothing was refused. They lie apart, as bad records often do not:
// in the stored order, and since that may be any, also in the order of keys, in which the refusals came.
func (a *attempt) otherMembers(ctx context.Context) (members []event, err error) {
	for _, offset := range []int64{a.Table.Rows / 2, a.Table.Rows / 8 * 7, 0} {
		rows, err := a.Table.Slice(ctx, a.Session, a.fields, offset, int64(len(a.doubted)+a.aside.count()+len(members)+1))
		if err != nil {
			return nil, err
		}
		key := plan.Ascending(rows.Columns()[:len(a.Table.Schema.Key)]...)
		var first, last *event
		err = a.Session.Each(ctx, plan.OrderBy(rows, key...), func(row schema.Row) error {
			member := a.extraEvent(updated, row)
			_, isAside := a.aside.find(member.key)
			isChosen := slices.ContainsFunc(members, func(other event) bool { return other.id == member.id })
			if !isAside && !isChosen && !slices.ContainsFunc(a.doubted, member.sharesKey) {
				first, last = cmp.Or(first, &member), &member
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		if first != nil {
			members = append(members, *first)
		}
		if last != first {
			members = append(members, *last)
		}
	}
	return members, nil
}

func (a *attempt) setAside(ctx context.Context, e event, refused *refusal) error {
	record := a.newRecord(e.kind, a.eventSender.fields, e.row, refused)
	earlier, found := a.aside.find(e.key)
	record.Unknown = found && earlier.Unknown || !found && a.audience && e.kind == inserted && !a.progress.Replaces
	if found && earlier.Kind == inserted && e.kind == updated {
		record.Kind = inserted
	}
	if record.Unknown && e.kind == deleted { // there is nothing to remove
		a.aside.clear(e.key)
	} else if err := a.putAside(a.name, e.key, record); err != nil {
		return err
	}
	return a.pass(ctx, e)
}
