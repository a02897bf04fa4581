package api

import (
	"context"

	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/server/auth"
	"github.com/tarndata/tarn/internal/server/query"
)

type senderPath struct {
	Name string `path:"name" doc:"An activation or an action. Where both have the name, action.NAME is the action"`
}

type discardReport struct {
	Discarded int64 `json:"discarded"`
}

// addRefusals is for admins alone, since a receiver's words may quote any value.
func (a *API) addRefusals() {
	add(a, auth.Admin, "GET /runs/refused/{name}", "refused", "Read the records that a destination refused",
		func(ctx context.Context, in *struct {
			Name string `path:"name"`
			Paging
		}) (page Page, err error) {
			err = query.Logged(ctx, a.Queries.Log, func(ctx context.Context) error {
				return a.Scheduler.Pipeline().Refused(ctx, in.Name, page.filler(ctx, in.Offset, in.Limit))
			})
			return page, err
		})
	add(a, auth.Admin, "POST /runs/refused/{name}", "resend", "Send what waits for a destination, and what it refused",
		func(ctx context.Context, in *senderPath) (*pipeline.RunReport, error) {
			return a.Scheduler.Pipeline().Resend(ctx, in.Name)
		})
	add(a, auth.Admin, "DELETE /runs/refused/{name}", "discardRefused", "Forget the records that a destination refused",
		func(ctx context.Context, in *senderPath) (r discardReport, err error) {
			r.Discarded, err = a.Scheduler.Pipeline().DiscardRefused(ctx, in.Name)
			return r, err
		})
}
