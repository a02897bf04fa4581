package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tarndata/tarn/internal/compile/lineage"
	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/read/access"
	"github.com/tarndata/tarn/internal/render"
	"github.com/tarndata/tarn/internal/schema"
)

func (a *app) describeCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "describe OBJECT",
		Short:             "Show an object's key, fields, size, writer and readers",
		Example:           "  tarn describe orders\n  tarn describe orders --json      metadata_location opens it in other engines",
		Args:              one("an object's name"),
		ValidArgsFunction: a.completing(true),
		RunE: a.reading(func(ctx context.Context, p *pipeline.Pipeline, args []string) error {
			p.Publish(pipeline.Unrestricted(ctx), schema.ParseName(args[0]))
			d, err := p.Describe(ctx, args[0])
			if err != nil {
				return err
			}
			rights, err := p.Rights(ctx)
			if err != nil {
				return err
			}
			return a.report(d, func() error { return a.description(d, rights) })
		}),
	}
}

func (a *app) description(d *pipeline.Description, rights *access.Rights) error {
	category := string(d.Category)
	if d.EventTime != "" {
		category += ", with the event time " + d.EventTime
	}
	noLocation := "none: it has not been built"
	if !d.UpdatedAt.IsZero() {
		noLocation = "none: its files are not masked"
	}
	for _, line := range [][2]string{
		{"name", d.Name},
		{"key", cmp.Or(strings.Join(d.Key, ", "), "none: it has one row")},
		{"category", category},
		{"rows", render.Count(d.Rows)},
		{"version", render.Count(d.Version)},
		{"writer", cmp.Or(d.Writer, "none: its definition was removed")},
		{"readers", cmp.Or(strings.Join(d.Readers, ", "), "none")},
		{"metadata_location", cmp.Or(d.MetadataLocation, noLocation)},
	} {
		a.printf("%-18s %s\n", line[0], line[1])
	}
	var rows [][]string
	for _, field := range slices.Concat(d.Fields, d.SystemFields) {
		var notes []string
		if slices.Contains(d.Key, field.Name) {
			notes = append(notes, "key")
		}
		if field.References != "" {
			notes = append(notes, "references "+field.References)
		}
		if field.Masked {
			note := "masked"
			for _, cause := range rights.Because(lineage.Field{Object: d.Name, Name: field.Name}) {
				note += " through " + cause.String()
			}
			notes = append(notes, note)
		}
		if field.System {
			notes = append(notes, "system")
		}
		rows = append(rows, []string{field.Name, field.Type.String(), strings.Join(notes, ", ")})
	}
	a.printf("\n")
	return a.table([]string{"field", "type", "notes"}, rows)
}
