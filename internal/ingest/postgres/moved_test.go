package postgres_test

import (
	"fmt"
	"testing"

	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/testing/pgtest"
)

// movedLake keeps its slot. The catalog's user is no superuser, and only owns its database.
func movedLake(t *testing.T, server *pgtest.Server) {
	w := newWorld(t, server, people)
	w.Run()
	role := w.database + "_lake"
	w.exec("CREATE ROLE " + role + " LOGIN PASSWORD 'open-sesame'")
	w.exec("CREATE DATABASE " + role + " OWNER " + role)
	w.define("", fmt.Sprintf("lake: {warehouse: %q, catalog: %q, lease: 1m}", t.TempDir(), server.URLOf(role, "open-sesame", role)))
	if _, err := pipeline.Migrate(t.Context(), w.Dir, pipeline.Options{}); err != nil {
		t.Fatal(err)
	}
	w.exec("DELETE FROM t WHERE id = 1")
	w.expectRun(pipeline.Incremental, "")
	w.With(func(p *pipeline.Pipeline) error { _, err := p.Maintain(t.Context(), true); return err })
	if w.Expect("SELECT * FROM t", "2,Bo"); len(w.slots()) != 1 {
		t.Errorf("the slots are %v", w.slots())
	}
}
