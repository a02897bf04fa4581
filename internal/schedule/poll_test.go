package schedule

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/tarndata/tarn/internal/testing/s3test"
)

func TestAStreamOnS3WakesWhenItsListingChanges(t *testing.T) {
	server := s3test.Start(t)
	proxy, location := server.NewProxy(), server.NewLocation(t)
	t.Cleanup(proxy.Close)
	s3test.Setenv(t, proxy.URL)
	t.Run("world", func(t *testing.T) {
		w := newWorld(t, "streams:\n  polled: {files: '"+location+"/*.csv', key: id}\n  asked: {files: '"+location+"/*.csv', key: id, schedule: manual}\n")
		server.Put(t, location+"/1.csv", "id\n1\n")
		w.start()
		p := &poller{Scheduler: w.s}
		expect := func(want ...string) {
			t.Helper()
			p.poll(t.Context())
			if got := w.pass(pollEvery); !slices.Equal(slices.Compact(got), want) {
				t.Fatalf("ran %v, want %v", got, want)
			}
		}
		expect()
		proxy.Take()
		if expect(); proxy.Take().Requests() != 1 {
			t.Error("a quiet stream cost more than its listing")
		}
		server.Put(t, location+"/2.csv", "id\n2\n")
		expect("polled")

		proxy.Intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(http.StatusForbidden) })
		server.Put(t, location+"/Deletion_3.csv", "1\n")
		expect("polled!")
		proxy.Intercept(nil)
		w.pass(2 * time.Minute)
		w.Expect("SELECT id FROM polled", "2")
	})
}
