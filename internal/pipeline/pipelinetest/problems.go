package pipelinetest

import (
	"fmt"
	"strings"

	"github.com/tarndata/tarn/internal/pipeline"
)

// ExpectProblem demands that a check reports a fault or a warning with that text.
func (p *Project) ExpectProblem(want string) {
	p.t.Helper()
	p.With(func(opened *pipeline.Pipeline) error {
		p.t.Helper()
		problems, _, err := opened.Check(p.t.Context(), false)
		if got := fmt.Sprint(problems); !strings.Contains(got, want) {
			p.t.Errorf("check said %s\nwant: %s", got, want)
		}
		return err
	})
}
