//go:build unix

package main

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/testing/pgtest"
)

// migrateALake moves a local project with the commands, and expects its next run to go on where the last ended.
func migrateALake(t *testing.T, catalog, warehouse string) {
	t.Setenv("CATALOG_URL", catalog)
	l := newLedger(t, 2)
	tarn := func(succeeds bool, want string, args ...string) string {
		t.Helper()
		output, err := exec.Command("tarn", append([]string{"-C", l.Dir}, args...)...).CombinedOutput()
		if succeeds != (err == nil) || !strings.Contains(string(output), want) || strings.Contains(string(output), pgtest.Password) {
			t.Fatalf("tarn %v gave %v, want %q:\n%s", args, err, want, output)
		}
		return string(output)
	}
	for range 3 {
		l.change()
		l.Run()
	}
	l.change()
	l.Run("entries")
	tarn(true, "Paused", "pause", "balances")
	tarn(false, "nowhere to move", "migrate")
	past := func() string { return tarn(true, "", "history", "--json") + tarn(true, "", "changes", "balances") }
	before := past()

	l.Write("tarn.yaml", ledgerProject+fmt.Sprintf("lake: {warehouse: %q, catalog: \"${CATALOG_URL}\", lease: 1m}\n", warehouse))
	tarn(false, "tarn migrate", "run")
	tarn(false, "tarn migrate", "status")
	tarn(true, "with its catalog in PostgreSQL", "migrate")
	tarn(true, "Copied 0 files", "migrate")
	if after := past(); after != before {
		t.Errorf("the past was\n%s\nand is\n%s", before, after)
	}
	tarn(true, "Paused: transform balances.", "resume", "entries")
	if report := l.Run(); report.Step("entries").Mode != pipeline.Skipped || report.Step("balances").Mode != pipeline.Incremental {
		t.Errorf("the next run was %+v", report.Steps)
	}
	l.change()
	l.Run()
	l.expectRows()
	l.Verify()
	l.ExpectFeedReplays("balances")
}
