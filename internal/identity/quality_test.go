package identity_test

import (
	"errors"
	"io/fs"
	"testing"

	"github.com/tarndata/tarn/internal/identity/identitytest"
	"github.com/tarndata/tarn/internal/pipeline/pipelinetest"
	"github.com/tarndata/tarn/internal/testing/publicdata"
)

func TestLearnedRuleOnPublicData(t *testing.T) {
	t.Parallel()
	dir := publicdata.Need(t, "linkage")
	for _, c := range []struct {
		name  string
		read  func(string) (*identitytest.Labelled, error)
		least float64
	}{
		{"febrl3", identitytest.Febrl3, 0.99},
		{"fake_1000", identitytest.Fake1000, 0.90},
		{"historical", identitytest.Historical, 0.905},
	} {
		t.Run(c.name, func(t *testing.T) {
			set, err := c.read(dir)
			if errors.Is(err, fs.ErrNotExist) {
				t.Skip("needs the public linkage data under $TARN_TEST_DATA")
			} else if err != nil {
				t.Fatal(err)
			}
			p := pipelinetest.New(t, set.Project())
			p.Write("in/people.csv", set.CSV())
			p.Run()
			ids, profiles := storedIDs(p), make([]string, len(set.People))
			for i := range profiles {
				profiles[i] = ids[identitytest.ID(i)]
			}
			f1 := identitytest.F1(profiles, set.People)
			if t.Logf("F1 %.4f", f1); f1 < c.least {
				t.Errorf("want at least %g", c.least)
			}
		})
	}
}
