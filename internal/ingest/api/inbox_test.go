package api

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func appendAll(t *testing.T, w *Writer, payloads ...string) {
	t.Helper()
	for _, payload := range payloads {
		_, err := w.Append(Upsert, []byte(payload))
		must(t, err)
	}
}

func read(t *testing.T, inbox Inbox, from Position) (*Batch, string) {
	t.Helper()
	batch, err := inbox.Read(from)
	must(t, err)
	var payloads []string
	for _, entry := range batch.Entries {
		payloads = append(payloads, string(entry.Payload))
	}
	return batch, strings.Join(payloads, " ")
}

func TestEveryEntryIsReadOnceWhileOthersAppend(t *testing.T) {
	const writers, each = 8, 40
	w := NewWriter(InboxOf(t.TempDir(), "clicks"))
	var appending sync.WaitGroup
	for writer := range writers {
		appending.Go(func() {
			for i := range each {
				if _, err := w.Append(Upsert, fmt.Appendf(nil, "%d:%03d", writer, i)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	var got []string
	for position := (Position{}); len(got) < writers*each && !t.Failed(); {
		batch, payloads := read(t, w.Inbox, position)
		got, position = append(got, strings.Fields(payloads)...), batch.Next
		must(t, w.Trim(position))
	}
	appending.Wait()
	slices.SortStableFunc(got, func(a, b string) int { return int(a[0]) - int(b[0]) })
	if left, _ := w.segments(); !slices.IsSorted(got) || len(slices.Compact(got)) != writers*each || len(left) > 0 {
		t.Errorf("read %v, and left %v", got, left)
	}
}

func TestLogSurvivesEveryTornTailAndDamagedByte(t *testing.T) {
	w := NewWriter(InboxOf(t.TempDir(), "clicks"))
	appendAll(t, w, "one", "two")
	path := w.path(w.active)
	whole, err := os.ReadFile(path)
	must(t, err)
	appendAll(t, NewWriter(w.Inbox), "restarted")
	frame := len(whole) / 2
	for at := range frame {
		must(t, os.WriteFile(path, whole[:frame+at], 0o666))
		if batch, got := read(t, w.Inbox, nil); got != "one restarted" || len(batch.Warnings) != min(at, 1) {
			t.Fatalf("cut at %d: read %q with %q", at, got, batch.Warnings)
		}
		damaged := slices.Clone(whole)
		damaged[at] ^= 0x40
		must(t, os.WriteFile(path, damaged, 0o666))
		if batch, got := read(t, w.Inbox, nil); got != "two restarted" || !strings.Contains(batch.Warnings[0], "damaged") {
			t.Fatalf("damage at %d: read %q with %q", at, got, batch.Warnings)
		}
	}
}

func TestScrubKeepsOnlyWhatWaits(t *testing.T) {
	w := NewWriter(InboxOf(t.TempDir(), "clicks"))
	appendAll(t, w, "secret")
	batch, _ := read(t, w.Inbox, nil)
	appendAll(t, w, "waiting")
	must(t, w.Scrub(batch.Next))
	appendAll(t, w, "later")
	content, err := os.ReadFile(w.path(w.active))
	if _, got := read(t, w.Inbox, batch.Next); err != nil || got != "waiting later" || bytes.Contains(content, []byte("secret")) {
		t.Errorf("read %q from %q, %v", got, content, err)
	}
}

func TestFullLogRefusesUntilTrimmed(t *testing.T) {
	w := NewWriter(InboxOf(t.TempDir(), "clicks"))
	w.Backlog = 10
	appendAll(t, w, "one")
	if _, err := w.Append(Upsert, []byte("two")); !errors.Is(err, ErrBacklog) {
		t.Fatalf("a full log gave %v", err)
	}
	batch, _ := read(t, w.Inbox, nil)
	must(t, w.Trim(batch.Next))
	appendAll(t, w, "three")
	if _, got := read(t, w.Inbox, batch.Next); got != "three" {
		t.Errorf("read %q", got)
	}
}

func TestJobClosedJustBeforeACrashGetsItsTurn(t *testing.T) {
	w := NewWriter(InboxOf(t.TempDir(), "clicks"))
	job, err := w.CreateJob(false)
	must(t, err)
	_, err = w.move(job.ID, UploadComplete, Result{}, Open)
	must(t, errors.Join(err, NewWriter(w.Inbox).RequeueJobs()))
	if _, got := read(t, w.Inbox, nil); got != job.ID {
		t.Errorf("read %q", got)
	}
}
