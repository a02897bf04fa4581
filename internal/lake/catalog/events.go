package catalog

import (
	"context"
	"encoding/json"
	"time"

	"github.com/jackc/pgx/v5"
)

// Event is what one process of a PostgreSQL catalog tells the others. The catalog holds the truth, so an event says
// only that it is worth looking.
type Event string

// The events.
const (
	Committed     Event = "committed"
	CommandBegan  Event = "command_began"
	PausesChanged Event = "pauses_changed"
	// Listening comes from the listener itself, each time that it has connected. Any event may have been missed before.
	Listening Event = "listening"
)

const (
	channel     = "tarn"
	listenRetry = time.Second
)

type notice struct {
	Event   Event  `json:"event"`
	Lake    int32  `json:"lake"`
	Process string `json:"process"`
}

func (p *postgres) announce(t *transaction, event Event) {
	t.exec("SELECT pg_notify(?, ?)", channel, t.json(notice{event, p.key, p.process}))
}

// Announce sends an event that goes with no change.
func (c *Catalog) Announce(ctx context.Context, event Event) error {
	return c.write(ctx, unsynced, func(t *transaction) { c.announce(t, event) })
}

// Listen hears other processes' events until the context ends, and connects again whenever it must.
// It reports the first failure of each outage.
func (c *Catalog) Listen(ctx context.Context, hear func(Event), failed func(error)) {
	p, reported := c.dialect.(*postgres), false
	for {
		err := p.listen(ctx, func(event Event) {
			reported = false
			hear(event)
		})
		if !reported && ctx.Err() == nil {
			reported = true
			failed(p.named(err))
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(listenRetry):
		}
	}
}

func (p *postgres) listen(ctx context.Context, hear func(Event)) error {
	conn, err := pgx.ConnectConfig(ctx, p.config)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	// Asking again does nothing but show each side that the other is there.
	ask := func() error {
		ctx, done := context.WithTimeout(ctx, p.lease)
		defer done()
		_, err := conn.Exec(ctx, "LISTEN "+channel)
		return err
	}
	if err = p.configure(ctx, conn); err == nil {
		err = ask()
	}
	if err == nil {
		hear(Listening)
	}
	for err == nil {
		if err = p.hearForAWhile(ctx, conn, hear); err == nil {
			err = ask()
		}
	}
	return err
}

func (p *postgres) hearForAWhile(ctx context.Context, conn *pgx.Conn, hear func(Event)) error {
	while, done := context.WithTimeout(ctx, p.lease/beatsPerLease)
	defer done()
	for {
		sent, err := conn.WaitForNotification(while)
		if err != nil && while.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			return err
		}
		var n notice
		if json.Unmarshal([]byte(sent.Payload), &n) == nil && n.Lake == p.key && n.Process != p.process {
			hear(n.Event)
		}
	}
}
