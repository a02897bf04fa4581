package activate

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/compile/bind"
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/compile/sql"
	"github.com/tarndata/tarn/internal/define/model"
	"github.com/tarndata/tarn/internal/define/view"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

// sentField is one that an activation sends.
type sentField struct {
	schema.Field
	value plan.Expr
}

// aliased matches a formula, and the name that it is sent under.
var aliased = regexp.MustCompile(`(?is)^(.*\S)\s+AS\s+(?:([\pL_][\pL\pN_]*)|"([^"]+)")\s*$`)

// reservedNames have a meaning of their own in what is sent, or in the feed.
var reservedNames = []string{DeltaType, eventField, "_version", "_change_type", "_file", "_position", unsentField}

// fields resolves what the activation sends, apart from a member's ids. A field keeps its own name, unless that is
// taken: Object.Field is then Object_Field.
func (c *compiler) fields() (fields []sentField) {
	names := append([]string{model.ID, schema.QualifierOf(model.ID)}, reservedNames...)
	taken := func(name string) bool { return schema.IsSystemName(name) || schema.IndexOfField(names, name) >= 0 }
	add := func(written project.Text) {
		formula, name := c.splitAlias(written)
		var value plan.Expr
		if name != "" {
			value = c.computed(formula)
		} else if object, column := c.plainField(written); column != nil && !slices.Contains(c.key(), column) {
			if name, value = column.Name, c.screened(column); taken(name) {
				name = object + "_" + name
			}
		}
		if value == nil {
			return
		} else if taken(name) {
			c.faultf(written.At, "the name %s is taken; remove this field, or give it another name with AS", name)
		}
		names, fields = append(names, name), append(fields, sentField{schema.Field{Name: name, Type: value.Type()}, value})
	}
	for _, written := range c.Fields {
		add(written)
	}
	if c.Key.IsSet() && schema.IndexOfField(names, c.keyName()) < 0 && !project.HasFaults(c.problems) {
		add(c.Key)
	}
	return fields
}

func (c *compiler) splitAlias(written project.Text) (formula project.Text, name string) {
	parts := aliased.FindStringSubmatch(written.Value)
	if parts == nil || c.of.Index(written.Value) >= 0 {
		return written, ""
	}
	written.Value = parts[1]
	return written, parts[2] + parts[3]
}

// plainField is resolve, with advice for a formula that lacks its name.
func (c *compiler) plainField(written project.Text) (object string, _ *plan.Column) {
	syntax, err := sql.ParseExpr(written.Value, plan.SQL)
	if _, isName := syntax.(*sql.Name); c.of.Index(written.Value) < 0 && (err == nil && !isName || strings.ContainsAny(written.Value, "()")) {
		c.faultf(written.At, `a computed field needs a name, and quotes if it has a comma, as in "CONCAT(FirstName, LastName) AS name"`)
		return "", nil
	}
	return c.resolve(written)
}

// computed binds a formula over the fields that could be sent as they are. Each is screened first, so that no function
// gets an address past an opt-out. It is nil after a fault.
func (c *compiler) computed(formula project.Text) plan.Expr {
	syntax, err := sql.ParseExpr(formula.Value, plan.SQL)
	if err != nil {
		c.problems = append(c.problems, view.Fault(formula, err))
		return nil
	}
	names, ofOneRow := namesIn(syntax)
	if !ofOneRow {
		c.faultf(formula.At, "a field's formula sees one member, so it cannot hold a subquery or a window; compute that in an insight, and name its measure")
		return nil
	}
	var inputs []*plan.Column
	values := map[*plan.Column]plan.Expr{}
	for _, name := range names {
		place := sql.ErrorAt(formula.Value, name.At(), "")
		written := project.Text{Value: strings.Join(name.Parts, "."), At: formula.Locate(place.Line, place.Column)}
		if slices.ContainsFunc(inputs, func(input *plan.Column) bool { return input.Name == written.Value }) || isClock(written.Value) {
			continue
		}
		_, column := c.resolve(written)
		if column == nil {
			return nil
		}
		input := plan.NewColumn(written.Value, column.T)
		inputs, values[input] = append(inputs, input), c.screened(column)
	}
	member := plan.Empty(inputs)
	rows, value, err := bind.Expr(formula.Value, member, bind.ExprOptions{Options: bind.Options{Dialect: plan.SQL}})
	switch {
	case err != nil:
		c.problems = append(c.problems, view.Fault(formula, err))
		return nil
	case rows != member:
		c.faultf(formula.At, "a field's formula must give one value for each member")
		return nil
	case value.Type() == schema.Null:
		return plan.Null(schema.Text)
	}
	return plan.Substitute(value, values)
}

func isClock(name string) bool {
	return strings.EqualFold(name, "current_date") || strings.EqualFold(name, "current_timestamp")
}

// namesIn lists the fields that a formula reads, and reports whether it reads no other row.
func namesIn(syntax sql.Expr) (names []*sql.Name, ofOneRow bool) {
	var parts []sql.Expr
	switch e := syntax.(type) {
	case *sql.Name:
		return []*sql.Name{e}, true
	case *sql.Subquery:
		return nil, false
	case *sql.Operator:
		parts = e.Args
	case *sql.Tuple:
		parts = e.Items
	case *sql.Cast:
		parts = []sql.Expr{e.Arg}
	case *sql.Call:
		if parts = e.Args; e.Over != nil {
			return nil, false
		}
	case *sql.Case:
		parts = []sql.Expr{e.Operand, e.Else}
		for _, when := range e.Whens {
			parts = append(parts, when.Condition, when.Result)
		}
	case *sql.Interval:
		for _, part := range e.Parts {
			parts = append(parts, part.Amount)
		}
	}
	for _, part := range parts {
		inner, ofOneRow := namesIn(part)
		if names = append(names, inner...); !ofOneRow {
			return nil, false
		}
	}
	return names, true
}

// keyName is the name under which the key is sent.
func (c *compiler) keyName() string {
	if _, name := c.splitAlias(c.Key); name != "" {
		return name
	}
	return c.Key.Value[strings.LastIndex(c.Key.Value, ".")+1:]
}

// byMember gives the object with a row for each member, and the fields that are sent.
func (c *compiler) byMember(name schema.Name, fields []sentField) (_ *schema.Table, _ plan.Node, sent []string) {
	var stored []schema.Field
	var values []plan.Expr
	for _, field := range fields {
		stored, values = append(stored, field.Field), append(values, field.value)
	}
	table := model.MemberTable(name, c.of, stored...)
	return table, model.MemberRows(table, c.rows, c.key(), values...), table.FieldNames()[:len(table.Key)+len(fields)]
}

// byKey keeps a row for each value of the key: that of the first member who has it. So a value leaves only with its
// last holder. The member's ids stay as system fields, by which an erasure knows whose values a row has.
func (c *compiler) byKey(members *schema.Table, rows plan.Node, ofMembers []string) (_ *schema.Table, _ plan.Node, sent []string) {
	ids := members.Key
	at := schema.IndexOfField(ofMembers, c.keyName())
	if at < 0 || ofMembers[at] == ids[1] {
		c.faultf(c.Key.At, "key: must name one of the fields that are sent; give it a name with AS under fields:, and write that here")
		return nil, nil, nil
	}
	key := ofMembers[at]
	isAskedFor := func(id string) bool {
		return slices.ContainsFunc(c.Fields, func(written project.Text) bool { return schema.SameField(written.Value, id) })
	}
	sent = []string{key}
	var unsent []string
	for _, name := range ofMembers {
		switch {
		case name == key:
		case slices.Contains(ids, name) && !isAskedFor(name):
			unsent = append(unsent, name)
		default:
			sent = append(sent, name)
		}
	}
	shape := schema.Shape{Name: members.Name, Key: []string{key}, NullableKey: true}
	for _, name := range slices.Concat(sent, unsent) {
		field, _ := members.Field(name)
		field.System = slices.Contains(unsent, name)
		shape.Fields = append(shape.Fields, field)
	}
	table, value := shape.Table(), plan.Find(rows, key)
	filled := plan.NotNull(value)
	if value.T.Kind == schema.KindText {
		filled = plan.Compare("<>", tidied(value), plan.Text(""))
	}
	first := firstOf(plan.Where(rows, filled), []*plan.Column{value}, plan.Ascending(plan.FindAll(rows, ids)...))
	return table, plan.WithSystemFields(plan.Select(first, plan.FindAll(first, ofMembers)...), table, plan.Origin{}), sent
}
