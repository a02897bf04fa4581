package plan

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
)

var updateReference = flag.Bool("update", false, "rewrite docs/functions.md")

const referencePath = "../../../docs/functions.md"

func inCode(texts []string, separator string) string {
	return "`" + strings.Join(texts, "`"+separator+"`") + "`"
}

// functionTables prints the function table, a section per group.
func functionTables() string {
	var page strings.Builder
	section := ""
	for _, f := range Functions() {
		if f.Group != section {
			section = f.Group
			fmt.Fprintf(&page, "\n## %s\n\n| Write | Also | Gives |\n|---|---|---|\n", section)
		}
		also := ""
		if len(f.Aliases) > 0 {
			also = strings.ToUpper(inCode(f.Aliases, ", "))
		}
		cells := strings.NewReplacer("|", `\|`)
		fmt.Fprintf(&page, "| %s | %s | %s |\n", cells.Replace(inCode(f.Forms, "<br>")), also, cells.Replace(f.Doc))
	}
	page.WriteString("\n## Refused\n\n| Function | Why, and what to write |\n|---|---|\n")
	for _, refusal := range Refusals() {
		fmt.Fprintf(&page, "| %s | It %s. |\n", strings.ToUpper(inCode(refusal.Names, ", ")), refusal.Reason)
	}
	return page.String()
}

func TestTheReferenceIsCurrent(t *testing.T) {
	const marker = "<!-- The rest is generated: go test ./internal/compile/plan -run Reference -update -->\n"
	page, err := os.ReadFile(referencePath)
	if err != nil {
		t.Fatal(err)
	}
	written, generated, _ := strings.Cut(string(page), marker)
	if *updateReference {
		if err := os.WriteFile(referencePath, []byte(written+marker+functionTables()), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if generated != functionTables() {
		t.Error("docs/functions.md is out of date: run go test ./internal/compile/plan -run Reference -update")
	}
}
