package pipeline

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tarndata/tarn/internal/activate"
	"github.com/tarndata/tarn/internal/define/check"
	"github.com/tarndata/tarn/internal/ingest"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/render"
	"github.com/tarndata/tarn/internal/schema"
)

// MaintainReport says what Maintain did.
type MaintainReport struct {
	lake.MaintainReport
	Warnings []string `json:"warnings,omitempty"`
}

// Maintain compacts, expires and cleans up now. A purge also removes every trace of deleted and replaced rows.
func (p *Pipeline) Maintain(ctx context.Context, purge bool) (*MaintainReport, error) {
	if err := p.requireWellFormed(); err != nil {
		return nil, err
	}
	if err := p.refuseInBranch("a purge"); err != nil && purge {
		return nil, err
	}
	var report MaintainReport
	err := p.exclusively(ctx, func() (err error) {
		lake.FreeReserve(p.root)
		if err := p.withView(ctx, func(view *lake.View) error { return p.forgetRemoved(ctx, view, purge) }); err != nil {
			return err
		}
		if purge {
			if report.Warnings, err = p.preparePurge(ctx); err != nil {
				return err
			}
		}
		report.MaintainReport, err = p.lake.Maintain(ctx, lake.MaintainOptions{Retention: p.Project.Lake.Retention, Purge: purge})
		if report.LackedRoom {
			report.Warnings = append(report.Warnings, "the disk is too full to compact everything; a shorter `lake: retention:`, or --purge, frees more")
		}
		return err
	})
	return &report, err
}

// Purges grows with each purge and erasure, by any process. Rows that were read before it grew must not be given out.
func (p *Pipeline) Purges(ctx context.Context) (int64, error) { return p.lake.Purges(ctx) }

// forgetRemoved frees what derived steps that are no longer defined remembered. Their objects stay until dropped,
// and so does what cannot be rebuilt: all that a stream knows, and what an activation's destination holds.
func (p *Pipeline) forgetRemoved(ctx context.Context, view *lake.View, purge bool) error {
	declared, _ := p.declare()
	err := p.assumeRenames(ctx, view, declared)
	if err != nil || slices.ContainsFunc(declared, func(n *node) bool { return project.HasFaults(n.problems) }) {
		return err // a faulty renamed_from: may be meant for any of them
	}
	ids, err := view.Steps(ctx)
	if err != nil {
		return err
	}
	for _, id := range ids {
		defined := slices.ContainsFunc(declared, func(n *node) bool { return id == n.ID() || id == deliveryID(n.ID()) })
		if defined || !isRebuildable(id) {
			continue
		}
		name, delivers := strings.CutPrefix(id, deliveryID(step.ID(step.Activation, "")))
		if delivers && (!purge || view.Table(schema.Name{Layer: schema.Activation, Object: name}) != nil) {
			continue
		}
		if err := p.forget(ctx, view, id); err != nil {
			return err
		}
	}
	if err := p.forgetRemovedChecks(ctx, view); err != nil {
		return err
	}
	return p.forgetHolds(ctx, func(id string) bool {
		return !slices.ContainsFunc(declared, func(n *node) bool { return id == n.ID() || id == deliveryID(n.ID()) })
	})
}

func (p *Pipeline) forgetRemovedChecks(ctx context.Context, view *lake.View) error {
	var drops []schema.Name
	for _, table := range view.Tables() {
		name := table.Schema.Name
		if of, isCheck := check.NameOf(name); isCheck && !slices.ContainsFunc(p.Project.Checks, func(c *project.Check) bool { return strings.EqualFold(c.Name, of) }) {
			drops = append(drops, name)
		}
	}
	if len(drops) == 0 {
		return nil
	}
	return p.lake.Commit(ctx, lake.Commit{Drops: drops})
}

func isRebuildable(stepID string) bool {
	kinds := []step.Kind{step.Transform, step.Mapping, step.Insight, step.Segment, step.Activation, step.Action}
	return slices.ContainsFunc(kinds, func(kind step.Kind) bool {
		return strings.HasPrefix(stepID, step.ID(kind, "")) || strings.HasPrefix(stepID, deliveryID(step.ID(kind, "")))
	})
}

// forget removes the step's record first, so that after a crash in between it rebuilds.
func (p *Pipeline) forget(ctx context.Context, view *lake.View, stepID string, objects ...schema.Name) error {
	if err := p.retireLinks(ctx, stepID, objects); err != nil {
		return err
	}
	if err := p.lake.ForgetStep(ctx, stepID); err != nil {
		return err
	}
	return p.lake.Commit(ctx, lake.Commit{Drops: append(stateTablesOf(view, stepID), objects...)})
}

// preparePurge drops the rejects, and names the objects that may still hold rows which their sources have lost.
func (p *Pipeline) preparePurge(ctx context.Context) (warnings []string, err error) {
	statuses, err := p.Status(ctx)
	if err != nil {
		return nil, err
	}
	for _, status := range statuses {
		switch {
		case status.State == Undefined:
			warnings = append(warnings, fmt.Sprintf("%s has no definition, so deletes do not reach it; `tarn drop %s`, and purge again", status.Object, status.Object))
		case status.State != Fresh && status.Rows > 0:
			warnings = append(warnings, fmt.Sprintf("%s is %s, so deletes may not have reached it; `tarn run %s`, and purge again", status.Object, status.State, status.Name))
		}
	}
	branches, err := p.Branches(ctx)
	if err != nil {
		return nil, err
	}
	for _, b := range branches {
		warnings = append(warnings, fmt.Sprintf("the branch %s keeps the rows that it began with; `tarn branch --drop %[1]s`, and purge again", b.Dir))
	}
	kept, err := p.prepareDeliveries(ctx, activate.History, func(*lake.Table) bool { return true })
	if err != nil {
		return nil, err
	}
	for _, id := range slices.Sorted(maps.Keys(kept)) {
		if kept[id] > 0 {
			warnings = append(warnings, fmt.Sprintf("%s has not sent all its changes, so it keeps %s until it has; purge again after that",
				strings.Replace(id, ":", " ", 1), render.Counted(kept[id], "key")))
		}
	}
	refused, err := p.redactRefusals(ctx, func(*lake.Table) bool { return true })
	if err != nil {
		return nil, err
	}
	for _, keys := range refused {
		warnings = append(warnings, "the purge leaves "+keys)
	}
	for _, t := range p.Project.Transforms {
		if t.Write == project.Upsert || t.Write == project.History {
			warnings = append(warnings, fmt.Sprintf("transform %s has write: %s, so it keeps rows whose sources were deleted; run it once with write: replace and --accept to lose them", t.Name, t.Write))
		}
	}
	for _, stream := range p.Project.Streams {
		if stream.API == nil {
			continue
		}
		failed, err := ingest.InboxOf(p.Project, stream.Name).PurgeOpenJobs()
		if err != nil {
			return nil, err
		}
		for _, id := range failed {
			warnings = append(warnings, fmt.Sprintf("the open bulk job %s of stream %s lost its files and has failed; send them again in a new job", id, stream.Name))
		}
	}
	if err := p.forgetHolds(ctx, func(string) bool { return true }); err != nil { // they may quote values
		return nil, err
	}
	return warnings, p.withView(ctx, func(view *lake.View) error {
		var rejects []schema.Name
		for _, table := range view.Tables() {
			if stream, ok := strings.CutPrefix(table.Writer, step.ID(step.Stream, "")); ok {
				rejects = append(rejects, ingest.RejectsTable(stream))
				state, err := view.Step(ctx, table.Writer)
				if err == nil {
					err = ingest.Scrub(ingest.InboxOf(p.Project, stream), state.Values)
				}
				if err != nil {
					return err
				}
			}
		}
		return p.lake.Commit(ctx, lake.Commit{Drops: rejects})
	})
}

// Drop removes an object that nothing defines, with what its last writer remembered and what its source keeps for it.
func (p *Pipeline) Drop(ctx context.Context, object string) (schema.Name, error) {
	return p.drop(ctx, object, func(unreleased error) error {
		return fmt.Errorf("%w; nothing was dropped, so try again, or use `tarn drop --force` if the source is gone for good", unreleased)
	})
}

// ForceDrop is Drop even if the source cannot be told, of which it warns.
func (p *Pipeline) ForceDrop(ctx context.Context, object string, warn func(string)) (schema.Name, error) {
	return p.drop(ctx, object, func(unreleased error) error { warn(unreleased.Error()); return nil })
}

func (p *Pipeline) drop(ctx context.Context, object string, onUnreleased func(error) error) (dropped schema.Name, err error) {
	if err := p.requireWellFormed(); err != nil {
		return dropped, err
	}
	declared, _ := p.declare()
	err = p.exclusively(ctx, func() error {
		err := p.withView(ctx, func(view *lake.View) error {
			table, err := p.Find(view, schema.ParseName(object))
			if err != nil {
				return err
			}
			dropped = table.Schema.Name
			if writer := writerOf(declared, dropped); writer != nil {
				return fmt.Errorf("%s is written by %s (%s); remove that definition first", dropped, writer.label(), writer.At)
			}
			if _, err := p.prepareDeliveries(ctx, activate.Keys, named(dropped)); err != nil {
				return err
			}
			if slices.ContainsFunc(declared, func(n *node) bool { return n.ID() == table.Writer }) { // it writes elsewhere now
				return p.lake.Commit(ctx, lake.Commit{Drops: []schema.Name{dropped}})
			}
			if stream, ok := strings.CutPrefix(table.Writer, step.ID(step.Stream, "")); ok && !p.IsBranch() {
				state, err := view.Step(ctx, table.Writer)
				if err == nil {
					if err = ingest.Release(ctx, p.Project, stream, state.Values); err != nil {
						err = onUnreleased(err)
					}
				}
				if err != nil {
					return err
				}
				if err := ingest.InboxOf(p.Project, stream).Remove(); err != nil {
					return err
				}
			}
			return p.forget(ctx, view, table.Writer, dropped)
		})
		if err != nil {
			return err
		}
		return p.tidy(ctx)
	})
	return dropped, err
}

func (p *Pipeline) tidy(ctx context.Context) error {
	return p.lake.Tidy(ctx, p.Project.Lake.Retention)
}

func named(name schema.Name) func(*lake.Table) bool {
	return func(table *lake.Table) bool { return table.Schema.Name.ID() == name.ID() }
}

// Publish is Flush for one object.
func (p *Pipeline) Publish(ctx context.Context, name schema.Name) {
	p.Flush(ctx, func(table *lake.Table) bool {
		stored := table.Schema.Name
		return strings.EqualFold(stored.Object, name.Object) && (name.Layer == "" || name.Layer == stored.Layer)
	})
}

// flushWait is how long a reader waits for its turn to flush.
const flushWait = 2 * time.Second

// Flush brings what other engines see of some objects up to date, if it can without a long wait. Otherwise they see an
// earlier version, until whoever is writing has flushed.
func (p *Pipeline) Flush(ctx context.Context, which func(*lake.Table) bool) {
	lags := false
	_ = p.withView(ctx, func(view *lake.View) error { // the caller's own read meets an error too
		lags = slices.ContainsFunc(view.Tables(), func(table *lake.Table) bool { return table.Unflushed() > 0 && which(table) })
		return nil
	})
	if !lags {
		return
	}
	waiting, done := context.WithTimeout(ctx, flushWait)
	defer done()
	if unlock, err := p.lake.Lock(waiting, nil); err == nil {
		defer unlock()
		_ = p.lake.Flush(ctx, which) // as on a read-only disk
	}
}
