package activate

import (
	"context"
	"fmt"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/render"
	"github.com/tarndata/tarn/internal/schema"
)

// resend offers again what was set aside. All other changes have been sent, so the present rows say what is true.
func (a *attempt) resend(ctx context.Context) error {
	if err := a.requireFields(); err != nil {
		return err
	}
	all, err := a.recall(ctx, func(rows plan.Node) plan.Expr { return a.wanted(events{row: rows.Columns()}, nil) })
	if err != nil {
		return err
	}
	a.resending = true
	var outdated int64
	var due []event
	removed := &plan.Values{Cols: plan.FindAll(plan.NewScan(a.Table.Schema), a.fields)}
	for _, r := range all {
		kind := a.kindNow(r)
		if kind == "" || asideName(r.row[:len(a.Table.Schema.Key)]) != r.name { // or the key was edited
			a.aside.remove(r.name)
			outdated++
			continue
		}
		if due = append(due, a.extraEvent(kind, r.row)); kind == deleted && a.audience {
			removed.Rows = append(removed.Rows, r.row)
		}
	}
	if outdated > 0 {
		a.result.Warnings = append(a.result.Warnings, fmt.Sprintf("%s had been overtaken by later changes, and did not go again", render.Counted(outdated, "record")))
		err = a.save(ctx)
	}
	for i := 0; i < len(due) && err == nil; i++ {
		err = a.add(ctx, due[i])
	}
	if err == nil && len(removed.Rows) > 0 {
		err = a.addSharers(ctx, removed)
	}
	if err != nil {
		return err
	}
	return a.flush(ctx, false)
}

// kindNow is the event that a record comes to, if any.
func (a *attempt) kindNow(r recalled) string {
	switch wasRemoval := r.Kind == deleted; {
	case !r.present && (a.audience || wasRemoval):
		return deleted
	case wasRemoval && a.audience:
		return inserted
	case !wasRemoval && r.meets:
		return r.Kind
	}
	return ""
}

func (a *attempt) addSharers(ctx context.Context, removed plan.Node) error {
	sharers, err := a.sharers(ctx, removed)
	if err != nil || plan.IsEmpty(sharers) {
		return err
	}
	return a.Session.Each(ctx, sharers, func(row schema.Row) error { return a.add(ctx, a.extraEvent(updated, row)) })
}
