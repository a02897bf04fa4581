package main

import (
	"bytes"
	"flag"
	"os/exec"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

var kills = flag.Int("kills", 30, "how many processes the crash test kills")

// TestKills ends run and maintain at random moments, some of them while another wants the project too.
func TestKills(t *testing.T) {
	t.Parallel()
	l := newLedger(t, 1)
	l.change()
	started := time.Now()
	if output, err := exec.Command("tarn", "-C", l.Dir, "run").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	lifetime := time.Since(started) // only aims the kills
	var killed atomic.Int64
	for killed.Load() < int64(*kills) && !t.Failed() {
		l.change()
		var racing sync.WaitGroup
		for range 1 + l.random.IntN(3) {
			command := exec.Command("tarn", "-C", l.Dir, []string{"run", "run", "maintain"}[l.random.IntN(3)])
			var output bytes.Buffer
			command.Stderr = &output
			if err := command.Start(); err != nil {
				t.Fatal(err)
			}
			timer := time.AfterFunc(time.Duration((0.2+1.3*l.random.Float64())*float64(lifetime)), func() { _ = command.Process.Kill() })
			racing.Go(func() {
				err := command.Wait()
				if timer.Stop(); !command.ProcessState.Exited() {
					killed.Add(1)
				} else if err != nil {
					t.Errorf("%v: %v\n%s", command.Args, err, &output)
				}
			})
		}
		racing.Wait()
		l.Verify()
		l.Run()
		l.expectRows()
		l.ExpectFeedReplays("entries")
		l.ExpectFeedReplays("balances")
	}
	l.Verify()
}
