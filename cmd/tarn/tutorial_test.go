package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// A block under a line that is only a name in backticks is that file. A console block holds commands, each with the
// output that it must give, if any is shown.
var tutorialBlock = regexp.MustCompile("(?ms)(?:^`([^`\n]+)`\n\n)?^```(\\w+)\n(.*?)^```$")

func TestTutorial(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../docs/tutorial.md")
	if err != nil {
		t.Fatal(err)
	}
	dir, compared := t.TempDir(), 0
	for _, block := range tutorialBlock.FindAllStringSubmatch(string(page), -1) {
		if path := filepath.Join(dir, block[1]); block[2] != "console" {
			if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
				t.Fatal(err)
			}
			if err := os.WriteFile(path, []byte(block[3]), 0o644); err != nil {
				t.Fatal(err)
			}
			continue
		}
		for _, entry := range regexp.MustCompile(`(?m)^\$ `).Split(block[3], -1)[1:] {
			line, want, _ := strings.Cut(entry, "\n")
			var stderr bytes.Buffer
			command := exec.Command("sh", "-c", line)
			command.Dir, command.Stderr = dir, &stderr
			got, err := command.Output()
			if err != nil || strings.Contains(stderr.String(), "warning") || want != "" && string(got) != want {
				t.Fatalf("$ %s\n%v\n%s%s", line, err, got, &stderr)
			}
			compared += min(len(want), 1)
		}
	}
	if compared == 0 {
		t.Error("found no output to compare")
	}
}
