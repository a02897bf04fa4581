package main

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

// unreliableReceiver misbehaves by a fixed script, and keeps each key's values in the order that they first came.
type unreliableReceiver struct {
	t        *testing.T
	mu       sync.Mutex
	sender   *os.Process
	requests int
	byID     map[string]string
	byKey    map[string][]string
}

const webhookSecret = "shared secret"

func (r *unreliableReceiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body, _ := io.ReadAll(request.Body)
	mac := hmac.New(sha256.New, []byte(webhookSecret))
	mac.Write(body)
	if request.Header.Get("x-signature") != base64.StdEncoding.EncodeToString(mac.Sum(nil)) {
		r.t.Error("a request has the wrong signature")
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.requests++
	switch r.requests {
	case 1, 7:
		w.WriteHeader(http.StatusInternalServerError)
	case 3:
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(http.StatusTooManyRequests)
	case 4, 9: // it takes the events and stalls, and the sender dies before it hears
		r.accept(body)
		fallthrough
	case 6:
		_ = r.sender.Kill()
		<-request.Context().Done()
	default:
		r.accept(body)
	}
}

func (r *unreliableReceiver) accept(body []byte) {
	var payload struct {
		Events []struct{ EventUUID, EventPrompt, PayloadCurrentValue, PayloadPrevValue string }
	}
	if err := json.Unmarshal(body, &payload); err != nil {
		r.t.Error(err)
	}
	for _, event := range payload.Events {
		content := event.EventPrompt + event.PayloadCurrentValue + event.PayloadPrevValue
		if earlier, repeated := r.byID[event.EventUUID]; repeated {
			if earlier != content {
				r.t.Errorf("one id stands for %s and for %s", earlier, content)
			}
			continue
		}
		var row struct{ ID, Value string }
		if err := json.NewDecoder(strings.NewReader(event.PayloadCurrentValue + event.PayloadPrevValue)).Decode(&row); err != nil {
			r.t.Error(err)
		}
		r.byID[event.EventUUID], r.byKey[row.ID] = content, append(r.byKey[row.ID], event.EventPrompt+" "+row.Value)
	}
}

func TestEveryEventArrivesDespiteFailuresAndKills(t *testing.T) {
	t.Parallel()
	const keys = 300
	receiver := &unreliableReceiver{t: t, byID: map[string]string{}, byKey: map[string][]string{}}
	server, dir := httptest.NewServer(receiver), t.TempDir()
	defer server.Close()
	write := func(name, content string) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	run := func() (succeeded bool) {
		command := exec.CommandContext(t.Context(), "tarn", "-C", dir, "run")
		command.Env = append(os.Environ(), "HOOK="+server.URL, "HOOK_SECRET="+webhookSecret)
		receiver.mu.Lock()
		err := command.Start()
		receiver.sender = command.Process
		receiver.mu.Unlock()
		if err != nil {
			t.Fatal(err)
		}
		return command.Wait() == nil
	}
	write("tarn.yaml", `
streams:
  rows: {files: "*.csv", key: id, fields: {id: text, value: text}}
actions:
  tell: {object: rows, to: {webhook: "${HOOK}", secret: "${HOOK_SECRET}"}}`)
	if !run() {
		t.Fatal("the first run failed")
	}
	killed := 0
	for _, file := range [][3]string{{"1.csv", "id,value\n", ",a"}, {"2.csv", "id,value\n", ",b"}, {"3.csv", "id,value\n", ",c"}, {"Deletion_4.csv"}} {
		content := file[1]
		for key := range keys {
			content += fmt.Sprintln(fmt.Sprint(key) + file[2])
		}
		if write(file[0], content); !run() {
			killed++
		}
	}
	if !run() || killed != 3 || len(receiver.byKey) != keys {
		t.Fatalf("after %d kills and %d requests, %d keys have arrived", killed, receiver.requests, len(receiver.byKey))
	}
	for key, got := range receiver.byKey {
		if !slices.Equal(got, []string{"INSERT a", "UPDATE b", "UPDATE c", "DELETE c"}) {
			t.Fatalf("key %s got %v", key, got)
		}
	}
}
