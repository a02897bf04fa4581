package kit

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/tarndata/tarn/internal/schema"
)

var (
	plainSource  = regexp.MustCompile(`^sourceField\['([^']*)'\]$`)
	bareSource   = regexp.MustCompile(`sourceField\[(\w+)\]`)
	sourceColumn = regexp.MustCompile(`sourceField\['([^']*)'\]`)
)

// column names the source's column of a field. It is empty for one that is computed.
func (o *lakeObject) column(f *sourceField) string {
	formula := formulaOf(f)
	if named := plainSource.FindStringSubmatch(formula); named != nil {
		return named[1]
	}
	stem, isCustom := strings.CutSuffix(f.Name, "_c")
	switch {
	case formula != "":
		return ""
	case isCustom && f.External == "" && o.isCRM(): // a lake object's name has no double underscore
		return stem + "__c"
	}
	return cmp.Or(f.External, f.Name)
}

// formulaOf quotes a column's name, which Data 360 does not ask for.
func formulaOf(f *sourceField) string {
	return bareSource.ReplaceAllString(strings.TrimSpace(f.Formula), "sourceField['$1']")
}

// formula converts each column of numbers that is added or compared, since Tarn's sourceField is text and 9 + 10 would give 910.
func (o *lakeObject) formula(f *sourceField) string {
	formula, operators := formulaOf(f), "<>"
	if o.typeOf(f).IsNumeric() {
		operators += "+"
	}
	var converted strings.Builder
	done := 0
	for _, at := range sourceColumn.FindAllStringSubmatchIndex(formula, -1) {
		before, after := strings.TrimRight(formula[:at[0]], " \t\n="), strings.TrimSpace(formula[at[1]:])
		isOperand := strings.ContainsAny(before[max(len(before)-1, 0):]+after[:min(len(after), 1)], operators)
		if isOperand && o.typeOfColumn(formula[at[2]:at[3]]).IsNumeric() {
			converted.WriteString(formula[done:at[0]] + "NUMBER(" + formula[at[0]:at[1]] + ")")
			done = at[1]
		}
	}
	return converted.String() + formula[done:]
}

func (o *lakeObject) typeOfColumn(column string) schema.Type {
	if f := find(o.fields, func(f *sourceField) bool { return strings.EqualFold(o.column(f), column) }); f != nil {
		return o.typeOf(f)
	}
	return schema.Null
}
