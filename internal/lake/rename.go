package lake

import (
	"context"
	"fmt"
	"maps"

	"github.com/tarndata/tarn/internal/lake/catalog"
	"github.com/tarndata/tarn/internal/schema"
)

// Rename gives steps and their tables new names. A table keeps its identity, its files, its versions and its readers' cursors.
type Rename = catalog.Rename

// Assume has the view show the lake as it will be after a rename. The new names must be free.
func (v *View) Assume(r Rename) {
	v.renames, v.tables = append(v.renames, r), maps.Clone(v.tables)
	for _, table := range v.Tables() {
		old := table.Schema.Name.ID()
		name, renamed := r.Tables[old]
		writer, moved := r.Steps[table.Writer]
		if !renamed && !moved {
			continue
		}
		snapshot := *table.snapshot
		if renamed {
			snapshot.Schema = named(snapshot.Schema, name)
		}
		if moved {
			snapshot.Writer = writer
		}
		delete(v.tables, old)
		table = v.newTable(&snapshot)
		v.tables[snapshot.Schema.Name.ID()], v.assumed = table, append(v.assumed, table)
	}
}

func named(shape *schema.Table, name schema.Name) *schema.Table {
	renamed := *shape
	renamed.Name = name
	return &renamed
}

// Assumed lists the renames that the view shows, and that are not committed.
func (v *View) Assumed() []Rename { return v.renames }

// CommitRenames makes real all that a view assumes, at once. It copies no rows. The caller has the Lock.
func (l *Lake) CommitRenames(ctx context.Context, v *View) error {
	var drafts []*draft
	for _, table := range v.assumed {
		d, err := l.newDraft(ctx, table, *table.snapshot)
		if err != nil {
			return fmt.Errorf("rename %s: %w", table.Schema.Name, err)
		}
		drafts = append(drafts, d)
	}
	return l.commitDrafts(ctx, drafts, func() error {
		commit := catalog.Commit{Renames: v.renames}
		for _, d := range drafts {
			commit.Updates = append(commit.Updates, d.update())
		}
		return l.catalog.Commit(ctx, commit)
	})
}

// Step is a step's state: revision 0 and empty maps if it never committed.
func (v *View) Step(ctx context.Context, id string) (StepState, error) {
	stored := id
	for _, r := range v.renames {
		for old, now := range r.Steps {
			if now == id {
				stored = old
			} else if old == id {
				return StepState{Cursors: map[string]int64{}, Values: map[string]string{}}, nil
			}
		}
	}
	state, err := v.reader.Step(ctx, stored)
	if pending := v.steps[id]; pending != nil {
		if state.Revision++; pending.Cursors != nil {
			state.Cursors = maps.Clone(pending.Cursors)
		}
		for _, name := range pending.Unset {
			delete(state.Values, name)
		}
		maps.Copy(state.Values, pending.Set)
	}
	for _, r := range v.renames {
		maps.Copy(state.Values, r.Set[id])
		for old, name := range r.Tables {
			if version, reads := state.Cursors[old]; reads {
				delete(state.Cursors, old)
				state.Cursors[name.ID()] = version
			}
		}
	}
	return state, err
}

// Steps lists the ids of the steps that have committed.
func (v *View) Steps(ctx context.Context) ([]string, error) {
	ids, err := v.reader.Steps(ctx)
	for _, r := range v.renames {
		for i, id := range ids {
			if now, renamed := r.Steps[id]; renamed {
				ids[i] = now
			}
		}
	}
	return ids, err
}

// usePresentNames shows past tables under the names that they have since been given.
func (v *View) usePresentNames(ctx context.Context) error {
	present, err := v.reader.Snapshots(ctx, v.reader.Position)
	names := map[string]schema.Name{}
	for _, snapshot := range present {
		names[snapshot.UUID] = snapshot.Schema.Name
	}
	var renamed []*Table
	for id, table := range v.tables {
		if name, lives := names[table.UUID]; lives && name.ID() != id {
			snapshot := *table.snapshot
			snapshot.Schema = named(snapshot.Schema, name)
			renamed = append(renamed, v.newTable(&snapshot))
			delete(v.tables, id)
		}
	}
	for _, table := range renamed {
		v.tables[table.Schema.Name.ID()] = table
	}
	return err
}
