package main

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// A block under a line that is only a name in backticks is that file. A console block holds commands, each with the
// output that it must give, if any is shown. A command that must fail says so in a comment, and `...` stands for any text.
var tutorialBlock = regexp.MustCompile("(?ms)(?:^`([^`\n]+)`\n\n)?^```(\\w+)\n(.*?)^```$")

func TestTutorial(t *testing.T) { follow(t, "tutorial.md") }

func TestRunningInProduction(t *testing.T) { follow(t, "production.md") }

func follow(t *testing.T, name string) {
	t.Parallel()
	page, err := os.ReadFile(filepath.Join("../../docs", name))
	if err != nil {
		t.Fatal(err)
	}
	p, compared := &installed{t: t, program: "sh", dir: filepath.Join(t.TempDir(), "project")}, 0
	p.save("tarn.yaml", "")
	for _, block := range tutorialBlock.FindAllStringSubmatch(string(page), -1) {
		if block[1] != "" {
			p.save(block[1], block[3])
		}
		if block[2] != "console" {
			continue
		}
		for _, entry := range regexp.MustCompile(`(?m)^\$ `).Split(block[3], -1)[1:] {
			line, want, _ := strings.Cut(entry, "\n")
			var stderr bytes.Buffer
			command := p.command("-c", line)
			command.Stderr = &stderr
			got, err := command.Output()
			mustFail := strings.Contains(line, "# exits 1")
			if mustFail {
				got = append(got, stderr.Bytes()...)
			}
			shown := regexp.MustCompile("(?s)^" + strings.NewReplacer(`\.\.\.`+"\n", ".*", `\.\.\.`, ".*").Replace(regexp.QuoteMeta(want)) + "$")
			if (err != nil) != mustFail || strings.Contains(stderr.String(), "warning") || want != "" && !shown.Match(got) {
				t.Fatalf("$ %s\n%v\n%s%s", line, err, got, &stderr)
			}
			compared += min(len(want), 1)
		}
	}
	if compared == 0 {
		t.Error("found no output to compare")
	}
}
