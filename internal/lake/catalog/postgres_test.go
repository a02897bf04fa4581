package catalog

import (
	"context"
	"database/sql"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/tarndata/tarn/internal/schema"
	"github.com/tarndata/tarn/internal/testing/pgtest"
)

const (
	shortLease = 2 * time.Second
	patience   = time.Minute
)

func always(string) bool { return true }

// pair is two processes of one lake. The first has a short lease.
func pair(t *testing.T) (s store, stalling, other *Catalog) {
	t.Parallel()
	url := newSchema(t)
	s = store{t, func() (*Catalog, error) { return Connect(t.Context(), url, time.Minute) }}
	other = s.open()
	return s, store{t, func() (*Catalog, error) { return Connect(t.Context(), url, shortLease) }}.open(), other
}

// stall keeps a session silent, as if its process were stopped, while something else happens.
func stall(s *session, meanwhile func()) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	meanwhile()
}

func (s store) await(what string, holds func() bool) {
	s.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatalf("never saw %s", what)
		}
	}
}

func TestLeaseOutlastsItsTimeWhileItsProcessIsAwake(t *testing.T) {
	s, c, other := pair(t)
	lease, reader := must(c.LeaseWriting(t.Context(), always)), s.read(c)
	time.Sleep(2 * shortLease)
	var holder string
	if taken := must(other.LeaseWriting(t.Context(), func(name string) bool { holder = name; return false })); taken != nil || !strings.HasPrefix(holder, "tarn (process ") {
		t.Fatalf("another took the lease, or %q holds it", holder)
	}
	s.add(c, "a", "a1")
	s.check(reader.Lapsed())
	lease.Release()
	must(other.LeaseWriting(t.Context(), always)).Release()
}

func TestStaleHolderChangesNothing(t *testing.T) {
	s, c, other := pair(t)
	s.add(c, "a", "a1")
	ctx, update := t.Context(), s.next(c, "a", "stale")
	lease := must(c.LeaseWriting(ctx, always))
	defer lease.Release()
	bound, unbind := lease.Bind(ctx)
	defer unbind()
	// The other changes nothing, so only the fence can refuse what follows.
	stall(lease.session, func() { must(other.LeaseWriting(ctx, always)).Release() })
	_, expireErr := c.Expire(ctx, nil)
	for i, err := range []error{c.Commit(ctx, Commit{Updates: []Update{update}}), c.Commit(ctx, Commit{Step: "s"}), expireErr,
		c.ForgetStep(ctx, "s"), c.ForgetGarbage(ctx, 1), c.SetIndexes(ctx, "a0", nil), c.Redact(ctx), c.ConfirmWriter()} {
		if !errors.Is(err, ErrLeaseLost) {
			t.Errorf("change %d gave %v", i, err)
		}
	}
	<-bound.Done()
	s.equal("cause and position", []any{context.Cause(bound), must(other.Head(ctx))}, []any{ErrLeaseLost, int64(1)})
}

func TestStaleSenderCannotSave(t *testing.T) {
	s, c, other := pair(t)
	lease := must(c.Lease(t.Context(), "delivery:a"))
	defer lease.Release()
	must(other.Lease(t.Context(), "delivery:b")).Release()
	stall(lease.session, func() { must(other.Lease(t.Context(), "delivery:a")).Release() })
	s.equal("error", c.Commit(t.Context(), Commit{Step: "delivery:a", Lease: lease}), ErrLeaseLost)
}

func TestStallInsideATransactionIsUndone(t *testing.T) {
	for name, stalled := range map[string]func(t *transaction, meanwhile func()){
		"between statements": func(_ *transaction, meanwhile func()) { meanwhile() },
		"within a result": func(t *transaction, meanwhile func()) {
			t.each("SELECT repeat('x', 100000) FROM generate_series(1, 2000)", nil, list(new(sql.RawBytes)), func() error {
				meanwhile()
				meanwhile = func() {}
				return nil
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			s, c, other := pair(t)
			s.add(other, "a", "a1")
			err := c.write(t.Context(), synced, func(tx *transaction) {
				position, _ := tx.advance()
				tx.drop(schema.Name{Layer: schema.Lake, Object: "a"}, position)
				stalled(tx, func() { s.add(other, "a", "a2") })
			})
			if !errors.Is(err, ErrUnreachable) {
				t.Errorf("the stalled transaction gave %v", err)
			}
			s.equal("files", s.paths(s.present(other), s.table(s.present(other), "a")), []string{"a1", "a2"})
		})
	}
}

func TestReadersPinUntilTheyCloseOrStall(t *testing.T) {
	s, c, other := pair(t)
	ctx := t.Context()
	s.add(other, "a", "a1")
	stalling := s.read(c)
	s.add(other, "a", "a2")
	closing := s.read(other)
	s.equal("the oldest pin", must(other.OldestPin(ctx)), int64(1))
	must(closing.Step(ctx, "s"))
	s.equal("purged beside a reader", must(other.Vacuum(ctx, true)), false)
	stall(stalling.held.(postgresRead).session, func() {
		s.await("the pin go", func() bool { return must(other.OldestPin(ctx)) == 2 })
	})
	s.equal("the stalled reader's error", stalling.Lapsed(), ErrLeaseLost)
	closing.Close()
	s.equal("the pin of no reader", must(other.OldestPin(ctx)), alive)
}

func TestListenerHearsOthersCommitsAndOutlastsItsConnection(t *testing.T) {
	s, c, other := pair(t)
	ctx, stop := context.WithCancel(t.Context())
	heard, ended := make(chan Event, 100), make(chan struct{})
	go func() {
		defer close(ended)
		c.Listen(ctx, func(event Event) { heard <- event }, func(error) { heard <- "failed" })
	}()
	defer func() { stop(); <-ended }()
	expect := func(events ...Event) {
		t.Helper()
		for _, want := range events {
			select {
			case got := <-heard:
				s.equal("event", got, want)
			case <-time.After(patience):
				t.Fatalf("never heard %s", want)
			}
		}
	}
	expect(Listening)
	s.add(c, "a", "own")
	s.add(postgresStore(t).open(), "a", "another lake's")
	s.check(other.Commit(ctx, Commit{Step: "no table"}))
	if other.Commit(ctx, Commit{Step: "s", Revision: 9, Updates: []Update{s.next(other, "a", "refused")}}) == nil {
		t.Fatal("no conflict")
	}
	s.check(other.Announce(ctx, CommandBegan))
	s.add(other, "a", "a2")
	expect(CommandBegan, Committed)

	pgtest.Exec(t, server.URL("postgres"), "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE query = 'LISTEN tarn'")
	expect("failed", Listening)
	s.add(other, "a", "a3")
	expect(Committed)
}

func TestErrorsNameTheCauseAndNotTheURL(t *testing.T) {
	t.Parallel()
	newSchema(t)
	for url, want := range map[string]string{
		server.URLOf("postgres", "hunter2", "postgres"):                 `password authentication failed for user "***"`,
		server.URL("hunter2"):                                           `database "***" does not exist`,
		server.URL("postgres") + "&search_path=hunter2":                 "has no schema to use",
		server.URL("postgres") + "&connect_timeout=hunter2":             "cannot be read as",
		strings.Replace(server.URL("hunter2"), "disable", "require", 1): "TLS could not be agreed",
		"mysql://hunter2": "must be a URL that starts with postgres://",
	} {
		_, err := Connect(t.Context(), url, 0)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
			continue
		}
		for _, part := range []string{"hunter2", pgtest.Password, "127.0.0.1"} {
			if strings.Contains(err.Error(), part) {
				t.Errorf("%q shows %s", err, part)
			}
		}
	}
}
