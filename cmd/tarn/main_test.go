package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestMain puts this binary on the PATH as tarn.
func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"tarn": main}) }

func TestScripts(t *testing.T) { testscript.Run(t, scriptParams(t)) }

func scriptParams(t *testing.T) testscript.Params {
	data, err := filepath.Abs(cmp.Or(os.Getenv("TARN_TEST_DATA"), "../../../shared/data"))
	if err != nil {
		t.Fatal(err)
	}
	return testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			env.Setenv("DATA", data)
			env.Setenv("TZ", "Pacific/Chatham") // the host's zone must never matter
			return nil
		},
		Condition: func(condition string) (bool, error) {
			if condition == "python" {
				return os.Getenv("TARN_TEST_PYTHON") != "", nil
			}
			if condition != "data" {
				return false, fmt.Errorf("unknown condition %q", condition)
			}
			_, err := os.Stat(data)
			return err == nil, nil
		},
	}
}
