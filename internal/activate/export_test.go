package activate

import (
	"testing"
	"time"

	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

// CopyTo publishes an activation's object to a second folder.
func CopyTo(dir, place, name string, fields ...string) step.Delivery {
	to := project.Destination{Files: place, Format: "csv"}
	folder, _ := openFolder(&project.Project{Dir: dir}, place)
	return &filePublisher{outlet: outlet{name: name, object: schema.Name{Layer: schema.Activation, Object: name}, fields: fields, to: to}, folder: folder}
}

// Hurry shortens the waits for one test, which must not be parallel.
func Hurry(t *testing.T) {
	usual := policy
	t.Cleanup(func() { policy = usual })
	policy.timeout, policy.backOff = time.Second, time.Millisecond
}

// OneBatchPerRun makes every destination count as slow, until the end of a test that has called Hurry.
func OneBatchPerRun() { policy.turn = 0 }

func TestRetryAfter(t *testing.T) {
	now := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	for header, want := range map[string]time.Duration{
		"": 0, "soon": 0, "-5": 0, "7": 7 * time.Second, "9000000000000000000": time.Hour,
		"Sun, 01 Mar 2026 12:01:00 GMT": time.Minute, "Sun, 01 Mar 2026 11:00:00 GMT": 0,
	} {
		if got := retryAfter(header, now); got != want {
			t.Errorf("%q gives %s, want %s", header, got, want)
		}
	}
}
