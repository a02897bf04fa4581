// Package view turns definitions' queries into keyed objects: it is what every front end does last.
package view

import (
	"errors"

	"github.com/tarndata/tarn/internal/compile/bind"
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/compile/sql"
	"github.com/tarndata/tarn/internal/project"
)

// Query binds a definition's SQL. The plan is nil after a fault.
func Query(text project.Text, options bind.Options) (plan.Node, []project.Problem) {
	result, err := bind.Query(text.Value, options)
	if err != nil {
		return nil, []project.Problem{Fault(text, err)}
	}
	var problems []project.Problem
	for _, warning := range result.Warnings {
		problems = append(problems, project.Warningf(text.At, "%s", warning))
	}
	return result.Plan, problems
}

// Fault places an error in SQL or a formula within its file.
func Fault(text project.Text, err error) project.Problem {
	if within, ok := errors.AsType[*sql.Error](err); ok {
		return project.Faultf(text.Locate(within.Line, within.Column), "%s", within.Message)
	}
	return project.Faultf(text.At, "%v", err)
}

// DialectOf reads a definition's dialect setting.
func DialectOf(setting string) plan.Dialect {
	if setting == project.Data360 {
		return plan.Data360
	}
	return plan.SQL
}
