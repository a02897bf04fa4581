package why

import (
	"fmt"
	"strings"
	"time"

	"github.com/tarndata/tarn/internal/render"
	"github.com/tarndata/tarn/internal/schema"
)

// Value is one field's value.
type Value struct {
	Name  string
	Value schema.Value
}

// Values encode as one JSON object, in order.
type Values []Value

func valuesOf(names []string, row schema.Row) Values {
	values := make(Values, len(names))
	for i, name := range names {
		values[i] = Value{name, row[i]}
	}
	return values
}

// MarshalJSON keeps numbers exact.
func (v Values) MarshalJSON() ([]byte, error) {
	names, row := make([]string, len(v)), make(schema.Row, len(v))
	for i, value := range v {
		names[i], row[i] = value.Name, value.Value
	}
	return render.AppendObject(nil, names, row), nil
}

func (v Values) String() string {
	parts := make([]string, len(v))
	for i, value := range v {
		parts[i] = value.Name + " = " + shown(value.Value)
	}
	return strings.Join(parts, ", ")
}

func shown(value schema.Value) string {
	const longest = 80
	switch value := value.(type) {
	case nil:
		return "null"
	case string:
		if text := []rune(value); len(text) > longest {
			value = string(text[:longest]) + "…"
		}
		return "'" + render.Printable(value) + "'"
	}
	return schema.Format(value)
}

// String is the explanation for people, with each source indented under what it feeds.
func (r *Row) String() string {
	var text strings.Builder
	r.write(&text, "", "")
	return text.String()
}

func (r *Row) write(text *strings.Builder, indent, lead string) {
	fmt.Fprintf(text, "%s%s%s %s%s\n", indent, lead, r.Object, r.Key, r.standing())
	indent += "  "
	line := func(format string, args ...any) { fmt.Fprintf(text, indent+format+"\n", args...) }
	if len(r.Values) > 0 {
		line("%s", r.Values)
	}
	for _, change := range r.History {
		line("%s", change.describe(r.Writer))
	}
	writeVerdicts(text, indent, r.Checks)
	if r.Details != nil {
		for detail := range strings.Lines(r.Details.String()) {
			line("%s", strings.TrimSuffix(detail, "\n"))
		}
	}
	for _, source := range r.Sources {
		source.write(text, indent, "from ")
	}
	for _, note := range r.Notes {
		line("(%s)", note)
	}
}

func (r *Row) standing() string {
	switch ofMembers := isOfMembers(schema.ParseName(r.Object), len(r.Key)); {
	case ofMembers && r.Present:
		return ": a member"
	case ofMembers:
		return ": not a member"
	case !r.Present:
		return ": deleted"
	}
	return ""
}

func (c Change) describe(writer string) string {
	text := fmt.Sprintf("version %d: %s at %s", c.Version, c.Type, c.Time.Format(time.RFC3339))
	if writer != "" {
		text += " by " + writer
	}
	if c.Run != 0 {
		text += fmt.Sprintf(" in run %d", c.Run)
	}
	if c.Load != "" {
		text += " (" + c.Load + ")"
	}
	for i, before := range c.Before {
		text += fmt.Sprintf("; %s %s -> %s", before.Name, shown(before.Value), shown(c.After[i].Value))
	}
	return text
}

func writeVerdicts(text *strings.Builder, indent string, verdicts []Verdict) {
	for _, verdict := range verdicts {
		outcome := "missed"
		if verdict.Met {
			outcome = "met"
		}
		fmt.Fprintf(text, "%s%-6s %s", indent, outcome, verdict.Criterion)
		for _, values := range verdict.Evidence {
			fmt.Fprintf(text, "  [%s]", values)
		}
		text.WriteByte('\n')
		writeVerdicts(text, indent+"  ", verdict.Parts)
	}
}
