package main

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// installed is a project that is used only through one build of tarn, as a user would use it.
type installed struct {
	t       *testing.T
	program string
	dir     string
	url     string // of its last server
	env     []string
}

func install(t *testing.T, program string) *installed {
	return &installed{t: t, program: program, dir: t.TempDir()}
}

func (p *installed) save(name, content string) {
	p.t.Helper()
	path := filepath.Join(p.dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		p.t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		p.t.Fatal(err)
	}
}

func (p *installed) command(args ...string) *exec.Cmd {
	command := exec.CommandContext(p.t.Context(), p.program, args...)
	command.Dir, command.Env = p.dir, append(os.Environ(), p.env...)
	return command
}

// try gives what a command printed, and its error stream as the error if it failed.
func (p *installed) try(args ...string) (stdout, failure string) {
	command := p.command(args...)
	var stderr bytes.Buffer
	command.Stderr = &stderr
	output, err := command.Output()
	if err != nil {
		return string(output), err.Error() + ": " + stderr.String()
	}
	return string(output), ""
}

func (p *installed) must(args ...string) string {
	p.t.Helper()
	stdout, failure := p.try(args...)
	if failure != "" {
		p.t.Fatalf("tarn %s: %s%s", strings.Join(args, " "), failure, stdout)
	}
	return stdout
}

// serve gives a function that posts to a new server, and one that stops it.
func (p *installed) serve(token string) (post func(path, body string) (int, string), stop func()) {
	p.t.Helper()
	server := p.command("serve", "--listen", "127.0.0.1:0", "--json")
	stdout, _ := server.StdoutPipe()
	if err := server.Start(); err != nil {
		p.t.Fatal(err)
	}
	stop = func() { _, _ = server.Process.Signal(os.Interrupt), server.Wait() }
	p.t.Cleanup(stop)
	var announced struct{ URL string }
	if err := json.NewDecoder(stdout).Decode(&announced); err != nil {
		p.t.Fatalf("the server did not start: %v", err)
	}
	p.url = announced.URL
	return func(path, body string) (int, string) {
		p.t.Helper()
		request, _ := http.NewRequestWithContext(p.t.Context(), http.MethodPost, announced.URL+path, strings.NewReader(body))
		request.Header.Set("Authorization", "Bearer "+token)
		request.Header.Set("Content-Type", "application/json")
		reply, err := http.DefaultClient.Do(request)
		if err != nil {
			p.t.Fatal(err)
		}
		defer reply.Body.Close()
		answer, _ := io.ReadAll(reply.Body)
		return reply.StatusCode, string(answer)
	}, stop
}
