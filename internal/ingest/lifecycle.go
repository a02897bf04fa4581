package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/ingest/connector"
	"github.com/tarndata/tarn/internal/ingest/postgres"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/hold"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/secret"
)

// pendingSource says whether a snapshot is due. Only the source knows whether anything else is.
func (s *Stream) pendingSource(past *ledger, state lake.StepState, full bool) (*Work, error) {
	last, err := readLink(state.Values)
	if err = cmp.Or(err, s.wiring.trouble); err != nil {
		return nil, err
	}
	w, now := &Work{past: past, link: &last, revision: state.Revision, Full: true}, s.wiring.described
	switch {
	case past.Definition == nil:
		w.makeFull(step.FirstBuild)
	case last.Subject == s.wiring.subject && s.fieldsChangedSince(last.Described):
		w.Reason = "the source's fields changed"
	case !past.Definition.equal(s.definition) || last.Described == nil:
		w.makeFull(step.DefinitionChanged)
	case full:
		w.makeFull(step.Forced)
	case now.Identity != last.Described.Identity:
		w.makeFull(step.Replaced)
	case last.Reload != "":
		w.Reason = last.Reload
	default:
		w.Full, w.Reason = false, "whatever has changed at the source"
	}
	for key := range state.Values {
		if strings.HasPrefix(key, filePrefix) {
			w.forget = append(w.forget, key)
		}
	}
	return w, nil
}

func (s *Stream) fieldsChangedSince(before *connector.Description) bool {
	return slices.ContainsFunc(s.wiring.request.Fields, func(f connector.Field) bool { return !slices.Contains(before.Fields, f) })
}

// Reading is the Outcome of reading a source.
type Reading struct {
	*Outcome
	// Full is set for a snapshot. Reason is empty if the source gave nothing.
	Full   bool
	Reason string
	Cause  step.Cause
	// Follows is set when the stream can be followed from here.
	Follows bool
	link    link
	// first is set when no earlier position was committed.
	first   bool
	repeats bool
}

func (r *Reading) record(last link) {
	if next := r.link.String(); next != last.String() {
		r.Set[linkKey] = next
	}
}

// Read stages a snapshot, or what has changed since the committed position. The stream must have been compiled with a
// fresh Answer.
func (s *Stream) Read(ctx context.Context, env Env, work *Work) (_ *Reading, err error) {
	w, last := s.wiring, *work.link
	defer func() {
		if !errors.As(err, new(*hold.Hold)) { // a hold quotes no setting, and must keep its type
			err = secret.HideError(err, w.secrets...)
		}
	}()
	if last.Owner == "" {
		last.Named, err = freeName(ctx, env.View, s.source.Name)
	}
	if err == nil && work.Full && !w.described.Log {
		err = s.checkSourceEdit(ctx, env, work)
	}
	if err != nil {
		return nil, err
	}
	next := link{Subject: w.subject, Described: w.described, Named: last.Named, Refused: last.Refused}
	if next.Owner, err = ownerOf(w.project, s.source.Name, last); err != nil {
		return nil, err
	}
	source, request := w.answer.Source, w.request
	request.Owner, request.Forced = next.Owner, w.answer.AcceptsLoss
	if kindOf(last.Subject) == kindOf(w.subject) {
		request.From = last.Position
	}
	var warnings []string
	var address string
	if s.source.Postgres != nil {
		address = postgres.WithoutPassword(s.source.Postgres.URL)
	}
	if last.Postgres != address && last.Postgres != "" && last.Owner == next.Owner {
		if err := last.release(ctx, w.project, s.source.Name); err != nil {
			warnings = append(warnings, "at the stream's earlier address "+err.Error())
		} else {
			request.From = ""
		}
	}
	attempt := func(full bool, read func(context.Context, connector.Request, connector.Sink) (connector.Position, error)) (*Reading, error) {
		return s.stageSource(ctx, env, work, full, &warnings, func(sink connector.Sink) (err error) {
			next.Position, err = read(ctx, request, sink)
			return err
		})
	}

	var r *Reading
	full, reason := work.Full, work.Reason
	if !full {
		if r, err = attempt(false, source.CatchUp); errors.Is(err, connector.ErrReload) {
			full, reason = true, w.causeOfReload(err)
		}
	}
	if full {
		next.Refused = ""
		r, err = attempt(true, source.Snapshot)
		if refusal, refused := errors.AsType[*connector.Ineligible](err); refused && request.Eligible {
			request.Eligible, next.Refused = false, secret.Hide(refusal.Reason, w.secrets...)
			r, err = attempt(true, source.Snapshot)
		}
	}
	if holder, holds := source.(connector.Holder); holds && err != nil && next.Position != "" && last.Position == "" {
		err = errors.Join(err, holder.Release(ctx, next.Owner)) // with no commit, no drop would find it
	}
	if err != nil {
		return nil, err
	}
	if next.Repeats = r.repeats || !full && last.Repeats; postgres.HasSlot(next.Position) {
		next.Postgres = address
	}
	if r.Warnings, r.Follows, r.link = warnings, request.Eligible, next; full {
		r.Reason, r.Note = reason, "snapshot: "+reason
	}
	r.first = last.Position == ""
	r.record(last)
	return r, nil
}

// Abandon releases what the source has begun to keep for a first Reading that is not committed, which no drop would find.
func (s *Stream) Abandon(ctx context.Context, r *Reading) error {
	holder, holds := s.wiring.answer.Source.(connector.Holder)
	if !holds || !r.first || r.link.Position == "" {
		return nil
	}
	return secret.HideError(holder.Release(ctx, r.link.Owner), s.wiring.secrets...)
}

// kindOf keeps one connector from being given another's position. A subject starts with its connector's name.
func kindOf(subject string) string {
	kind, _, _ := strings.Cut(subject, " ")
	return kind
}

func (w *wiring) causeOfReload(err error) string {
	cause := strings.Trim(strings.Replace(err.Error(), connector.ErrReload.Error(), "", 1), ":;, ")
	return secret.Hide(cmp.Or(cause, connector.ErrReload.Error()), w.secrets...)
}

// Acknowledge lets the source forget what a committed Reading holds. Should that fail, the next one makes up for it.
func (s *Stream) Acknowledge(ctx context.Context, r *Reading) error {
	holder, holds := s.wiring.answer.Source.(connector.Holder)
	if !holds || r.link.Position == "" {
		return nil
	}
	return secret.HideError(holder.Acknowledge(ctx, r.link.Position), s.wiring.secrets...)
}

// WhyBatch says, with the remedy, what keeps the stream from being followed. It is empty if nothing is known to.
func (s *Stream) WhyBatch(committed map[string]string) string {
	last, _ := readLink(committed) // compiling has read it
	switch schedule := s.source.Scheduled; {
	case s.wiring.obstacle != "":
		return s.wiring.obstacle
	case schedule.IsCron() || schedule.IsManual():
		return fmt.Sprintf("its schedule is %q; remove schedule: to let it stream", schedule.Schedule)
	case last.Subject != s.wiring.subject:
		return "the first load is a batch; `tarn run` or `tarn serve` does it"
	}
	return last.Refused
}
