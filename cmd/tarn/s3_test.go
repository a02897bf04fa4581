package main

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/tarndata/tarn/internal/testing/pgtest"
	"github.com/tarndata/tarn/internal/testing/s3test"
)

// store is what one script has of S3: the folder $S3, behind a proxy of its own. $CATALOG is an empty PostgreSQL catalog.
type store struct {
	*s3test.Server
	proxy    *s3test.Proxy
	location string
}

func TestOnS3(t *testing.T) {
	t.Parallel()
	server := s3test.Start(t)
	catalog := pgtest.Start(t, pgtest.Options{}).Database(t, "lakes")
	onS3 := func(t *testing.T, more func(*testscript.Env, store) error) testscript.Params {
		params := scriptParams()
		usual := params.Setup
		params.Setup = func(env *testscript.Env) error {
			s := store{server, server.NewProxy(), server.NewLocation(t)}
			env.Defer(s.proxy.Close)
			env.Values[store{}] = s
			schema := "lake_" + path.Base(s.location)
			_, err := pgtest.Query(t.Context(), catalog, "CREATE SCHEMA "+schema)
			env.Vars = append(append(env.Vars, s3test.Env(s.proxy.URL)...),
				"S3="+s.location, "CATALOG="+catalog+"&search_path="+schema, "PYTHON="+os.Getenv("TARN_TEST_PYTHON"))
			return errors.Join(err, usual(env), more(env, s))
		}
		params.Cmds = map[string]func(*testscript.TestScript, bool, []string){"s3": func(ts *testscript.TestScript, _ bool, args []string) {
			ts.Value(store{}).(store).command(t, ts, args[0], args[1:])
		}}
		return params
	}

	// The scripts are as they stand. The settings are in a file of their own, and leave the cache no room, so that
	// every command reads from the store.
	t.Run("CoreWithPostgreSQL", func(t *testing.T) {
		const settings = `lake: {warehouse: "${S3}", catalog: "${CATALOG}", cache: 1KiB, lease: 1m}`
		params := onS3(t, func(env *testscript.Env, s store) error {
			has := func(name string) bool {
				_, err := os.Stat(filepath.Join(env.WorkDir, ".tarn", name))
				return err == nil
			}
			env.Defer(func() {
				if has("") && (has("warehouse") || has("catalog.db") || s.proxy.Take().Reads == 0) {
					t.Errorf("%s did not keep its lake where the settings say", filepath.Base(env.WorkDir))
				}
			})
			return errors.Join(os.MkdirAll(filepath.Join(env.WorkDir, "defs"), 0o755),
				os.WriteFile(filepath.Join(env.WorkDir, "defs", "lake.yaml"), []byte(settings), 0o644))
		})
		var err error
		if params.Files, err = filepath.Glob(params.Dir + "/core-*.txtar"); err != nil || len(params.Files) == 0 {
			t.Fatal("there are no core scripts", err)
		}
		params.Dir = ""
		testscript.Run(t, params)
	})
	t.Run("Own", func(t *testing.T) {
		params := onS3(t, func(*testscript.Env, store) error { return nil })
		params.Dir = "testdata/s3"
		testscript.Run(t, params)
	})
}

// command does a script's `s3 VERB ...`.
func (s store) command(t *testing.T, ts *testscript.TestScript, verb string, args []string) {
	switch verb {
	case "put": // LOCATION LINE...
		s.Put(t, args[0], strings.Join(args[1:], "\n")+"\n")
	case "upload": // LOCATION FILE
		s.Put(t, args[0], ts.ReadFile(args[1]))
	case "ls": // FOLDER
		fmt.Fprint(ts.Stdout(), strings.Join(append(s.List(t, args[0]), ""), "\n"))
	case "cat", "rm": // FOLDER TEXT, for the objects whose locations hold that text
		for _, object := range s.List(t, args[0]) {
			if !strings.Contains(object, args[1]) {
				continue
			}
			if verb == "rm" {
				s.Delete(t, object)
			} else {
				fmt.Fprint(ts.Stdout(), s.Get(t, object))
			}
		}
	case "traffic": // since it was last asked for
		fmt.Fprintf(ts.Stdout(), "%+v\n", s.proxy.Take())
	case "break": // METHOD TEXT, for the requests whose addresses hold that text
		s.proxy.Intercept(func(w http.ResponseWriter, r *http.Request, store http.Handler) {
			if (args[0] == "ANY" || args[0] == r.Method) && strings.Contains(r.URL.String(), args[1]) {
				panic(http.ErrAbortHandler)
			}
			store.ServeHTTP(w, r)
		})
	case "swap": // LOCATION LINE..., which replaces the object just before it is next read
		s.proxy.Intercept(func(w http.ResponseWriter, r *http.Request, store http.Handler) {
			if "s3:/"+r.URL.Path == args[0] {
				s.command(t, ts, "put", args)
			}
			store.ServeHTTP(w, r)
		})
	case "mend":
		s.proxy.Intercept(nil)
	default:
		ts.Fatalf("unknown verb %q", verb)
	}
}
