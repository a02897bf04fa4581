package plan

import (
	"strings"
	"testing"

	"github.com/tarndata/tarn/internal/schema"
)

func TestCommonType(t *testing.T) {
	for names, want := range map[string]string{
		"email email": "email", "email text": "text", "integer number(4,2)": "number(21,2)", "number(38,0) number": "number",
		"number float": "float", "date datetime": "datetime", "percent currency": "number", "text integer": "", "boolean date": "",
	} {
		types := []schema.Type{schema.Null}
		for _, name := range strings.Fields(names) {
			parsed, _ := schema.ParseType(name)
			types = append(types, parsed)
		}
		if got, ok := CommonType(types...); ok != (want != "") || ok && got.String() != want {
			t.Errorf("%s: got %s, %t; want %q", names, got, ok, want)
		}
	}
}

// Index lookups and clock bounds need the column itself on one side.
func TestComparingWithAConstantLeavesTheColumnAlone(t *testing.T) {
	for column, value := range map[*Column]Expr{
		NewColumn("amount", schema.NumberOf(18, 2)): Int(100),
		NewColumn("count", schema.Integer):          Text("5"),
		NewColumn("day", schema.Date):               Text("2026-08-14"),
		NewColumn("at", schema.Datetime):            Text("2026-08-14"),
		NewColumn("mail", schema.Email):             Text("a@example.com"),
	} {
		e, err := NewCall(SQL, "=", column, value)
		if err != nil {
			t.Fatal(err)
		}
		args := e.(*Call).Args
		if _, folded := args[1].(*Literal); args[0] != Expr(column) || !folded || !args[1].Type().SameStorage(column.T) {
			t.Errorf("%s is compared as %#v with %#v", column.Name, args[0], args[1])
		}
	}
}

func TestEveryParameterHasAKnownKind(t *testing.T) {
	for _, f := range functionTable {
		for _, parameters := range f.signatures {
			for _, p := range parameters {
				if _, known := parameterKinds[p.kind]; !known {
					t.Errorf("%s: %s has the kind %q", f.Name, p.name, p.kind)
				}
			}
		}
	}
}

func FuzzConvertText(f *testing.F) {
	for _, text := range []string{"-1.5e3", "2026-8-4 9:30:01.5+0200", "NaN", "yes", "1e-999"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, to := range []schema.Type{schema.Integer, schema.Number, schema.Float, schema.Boolean, schema.Date, schema.Datetime} {
			value, ok := ConvertValue(text, to)
			printed := schema.Format(value)
			if !ok || to.IsTime() && strings.Index(printed, "-") != len("2026") { // an offset can leave the years 0 to 9999
				continue
			}
			if again, _ := ConvertValue(printed, to); schema.Format(again) != printed {
				t.Errorf("%q as %s prints as %s, which reads back as %v", text, to, printed, again)
			}
		}
	})
}
