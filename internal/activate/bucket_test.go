package activate_test

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"path"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tarndata/tarn/internal/activate"
	"github.com/tarndata/tarn/internal/pipeline/pipelinetest"
	"github.com/tarndata/tarn/internal/testing/s3test"
)

func TestPublishingToS3(t *testing.T) {
	server := s3test.Start(t)
	proxy := server.NewProxy()
	defer proxy.Close()
	s3test.Setenv(t, proxy.URL)

	// interrupt stops the second of three publishes somewhere, and reports whether there was such a place.
	// Meanwhile a reader takes each file away as it appears.
	check := func(t *testing.T, interrupt func(*harness) bool) bool {
		p, location := pipelinetest.New(t, activation("to: {files: out}")), server.NewLocation(t)
		h := &harness{project: p, delivery: activate.CopyTo(p.Dir, location, "out", "Id", "KQ_Id", "FirstName")}
		taken := map[string]string{}
		take := func() {
			for _, object := range server.List(t, location) {
				if name := path.Base(object); !strings.HasPrefix(name, ".") {
					content := server.Get(t, object)
					if earlier, again := taken[name]; again && earlier != content {
						t.Fatalf("%s came twice, with other rows", name)
					}
					taken[name] = content
					p.Write("taken/"+name, content)
					server.Delete(t, object)
				}
			}
		}
		interrupted := false
		for round, rows := range [][]string{{"a,Ana", "b,Bo"}, {"a,Anna", "c,Cy"}, {"b,Bob"}} {
			if p.Upsert("people", "id,name", rows...); round == 2 {
				p.Delete("people", "c")
			}
			if p.Run(); round == 1 {
				interrupted = interrupt(h)
			} else if err := h.deliver(t.Context(), 0, false); err != nil {
				t.Fatal(err)
			}
			take()
		}
		if got, want := replay(t, p, "taken"), replay(t, p, "out"); !maps.Equal(got, want) || server.List(t, location) != nil {
			t.Fatalf("got %v, want %v; %v is left", got, want, server.List(t, location))
		}
		return interrupted
	}

	for _, crash := range []struct {
		save  int
		saved bool
	}{{1, false}, {1, true}, {2, false}} {
		t.Run(fmt.Sprint("Crash", crash), func(t *testing.T) {
			if !check(t, func(h *harness) bool { return errors.Is(h.deliver(t.Context(), crash.save, crash.saved), errCrash) }) {
				t.Error("there was no crash")
			}
		})
	}
	t.Run("EachRequestFailsInTurn", func(t *testing.T) {
		failFrom := func(n int64) func(*harness) bool {
			return func(h *harness) bool {
				var requests atomic.Int64
				proxy.Intercept(func(w http.ResponseWriter, r *http.Request, store http.Handler) {
					if requests.Add(1) >= n {
						w.WriteHeader(http.StatusForbidden)
						return
					}
					store.ServeHTTP(w, r)
				})
				defer proxy.Intercept(nil)
				return h.deliver(t.Context(), 0, false) != nil
			}
		}
		n := int64(1)
		for check(t, failFrom(n)) {
			n++
		}
		if n < 4 {
			t.Errorf("only %d requests failed", n-1)
		}
	})
}
