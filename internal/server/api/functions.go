package api

import (
	"context"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/server/auth"
)

type functionEntry struct {
	Name    string   `json:"name"`
	Aliases []string `json:"aliases,omitempty"`
	Group   string   `json:"group"`
	Doc     string   `json:"doc"`
	Forms   []string `json:"forms" doc:"The ways to call it"`
}

type functionList struct {
	Functions []functionEntry `json:"functions"`
}

func (a *API) addFunctions() {
	add(a, auth.Query, "GET /functions", "listFunctions", "List the functions and operators of SQL and formulas",
		func(context.Context, *none) (list functionList, err error) {
			for _, f := range plan.Functions() {
				list.Functions = append(list.Functions, functionEntry{f.Name, f.Aliases, f.Group, f.Doc, f.Forms})
			}
			return list, nil
		})
}
