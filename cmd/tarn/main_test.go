package main

import (
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/testing/publicdata"
)

// TestMain puts this binary on the PATH as tarn.
func TestMain(m *testing.M) {
	pipeline.ServeIfQueryEngine()
	testscript.Main(m, map[string]func(){"tarn": main})
}

func TestScripts(t *testing.T) { testscript.Run(t, scriptParams()) }

func scriptParams() testscript.Params {
	data, hasData := publicdata.Find(".")
	return testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			env.Setenv("DATA", data)
			env.Setenv("TZ", "Pacific/Chatham") // the host's zone must never matter
			return nil
		},
		Condition: func(condition string) (bool, error) {
			switch condition {
			case "python":
				return os.Getenv("TARN_TEST_PYTHON") != "", nil
			case "tmpfs":
				return exec.Command("unshare", "-rm", "mount", "-t", "tmpfs", "tmpfs", os.TempDir()).Run() == nil, nil
			case "data":
				return hasData, nil
			}
			return false, fmt.Errorf("unknown condition %q", condition)
		},
	}
}
