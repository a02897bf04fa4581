package activate

import (
	"slices"

	"github.com/tarndata/tarn/internal/compile/bind"
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/define/view"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

func declareAction(action *project.Action) *step.Declaration {
	declaration := &step.Declaration{Kind: step.Action, Name: action.Name, At: action.At, Schedule: action.Scheduled}
	if !action.Broken {
		declaration.Compile = func(catalog step.Catalog) (*step.Compiled, []project.Problem) { return compileAction(action, catalog) }
	}
	return declaration
}

func compileAction(action *project.Action, catalog step.Catalog) (_ *step.Compiled, problems []project.Problem) {
	table, err := catalog.Table(schema.ParseName(action.Object.Value), schema.Model)
	if err != nil {
		return nil, []project.Problem{project.Faultf(action.Object.At, "%v", err)}
	}
	sender := &eventSender{outlet: outlet{name: action.Name, object: table.Name, to: action.To}, kinds: action.Events, backfill: action.Backfill}
	sender.fields, problems = actionFields(action, table)
	for _, name := range []string{DeltaType, eventField} {
		if schema.IndexOfField(sender.fields, name) >= 0 && (action.To.Format == project.JSON || len(action.To.Kafka) > 0) {
			problems = append(problems, project.Faultf(action.At, "each record gets a field %s, which %s has too; list the others under fields:", name, table.Name))
		}
	}
	if action.Where.IsSet() {
		scan := plan.NewScan(table)
		rows, value, err := bind.Expr(action.Where.Value, scan, bind.ExprOptions{
			Options: bind.Options{Dialect: plan.SQL, Catalog: step.Preferring{Catalog: catalog, Layer: schema.Model}}, Object: table.Name,
		})
		if err == nil {
			sender.where, err = plan.Condition(plan.SQL, value)
		}
		if err != nil {
			problems = append(problems, view.Fault(action.Where, err))
		} else if rows != plan.Node(scan) {
			problems = append(problems, project.Faultf(action.Where.At,
				"an action's condition sees one row, so it cannot hold a subquery or a window; compute that in a transform, and act on its output"))
		}
	}
	if project.HasFaults(problems) {
		return nil, problems
	}
	return &step.Compiled{Delivery: sender}, problems
}

// actionFields lists the key, then the fields that the action names. Without any, it lists all that * selects,
// with their qualifiers.
func actionFields(action *project.Action, table *schema.Table) (fields []string, problems []project.Problem) {
	add := func(name string) {
		if field, found := table.Field(name); found && !slices.Contains(fields, field.Name) {
			fields = append(fields, field.Name)
		}
	}
	for _, name := range table.Key {
		add(name)
	}
	for _, name := range action.Fields {
		if add(name.Value); table.Index(name.Value) < 0 {
			problems = append(problems, project.Faultf(name.At, "%s has no field %s%s", table.Name, name, schema.DidYouMean(name.Value, table.VisibleNames())))
		}
	}
	if len(action.Fields) == 0 {
		for _, name := range table.VisibleNames() {
			add(name)
			add(schema.QualifierOf(name))
		}
	}
	return fields, problems
}
