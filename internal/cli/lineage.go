package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tarndata/tarn/internal/compile/lineage"
	"github.com/tarndata/tarn/internal/pipeline"
)

func (a *app) lineageCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "lineage OBJECT[.FIELD]",
		Short: "Follow a field up to its sources, and down to all that is made of it",
		Long: `Each link says how the values pass: copied, cleaned, computed, combined, aggregated, tested or counted.
A field that only decides which rows there are, in a filter or a join, makes no link.`,
		Example:           "  tarn lineage people.email\n  tarn lineage insight.lifetime_value",
		Args:              one("an object's name, or OBJECT.FIELD"),
		ValidArgsFunction: a.completing(true),
		RunE: a.reading(func(ctx context.Context, p *pipeline.Pipeline, args []string) error {
			fields, err := p.Trace(ctx, args[0], "")
			if err != nil {
				return err
			}
			return a.report(map[string]any{"fields": fields}, func() error {
				for _, f := range fields {
					a.printf("%s\n", f.Field)
					a.printTree("<-", f.Field, f.Up, func(link lineage.Link) (near, far lineage.Field) { return link.To, link.From })
					a.printTree("->", f.Field, f.Down, func(link lineage.Link) (near, far lineage.Field) { return link.From, link.To })
				}
				return nil
			})
		}),
	}
}

// printTree shows what lies beyond a field only where it first meets that field.
func (a *app) printTree(arrow string, root lineage.Field, links []lineage.Link, ends func(lineage.Link) (near, far lineage.Field)) {
	seen := map[lineage.Field]bool{}
	var visit func(lineage.Field, int)
	visit = func(field lineage.Field, depth int) {
		if seen[field.ID()] {
			return
		}
		seen[field.ID()] = true
		for _, link := range links {
			if near, far := ends(link); near.ID() == field.ID() {
				a.printf("%s%s %s (%s)\n", strings.Repeat("  ", depth), arrow, far, link.Kind)
				visit(far, depth+1)
			}
		}
	}
	visit(root, 1)
}
