package salesforce_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tarndata/tarn/internal/ingest/salesforce/orgtest"
)

func TestALargePollGoesThroughBulk(t *testing.T) {
	w := newWorld(t, "Contact")
	w.org.Set(func(b *orgtest.Behaviour) { b.PageSize = 200 })
	gone := w.people(1)[0]
	w.load()
	w.people(2500)
	w.org.Delete(gone)
	w.poll()
	w.equalsOrg("LastName")
	w.expectRequests("POST /services/data/v", 2)
	if pages := len(w.org.Requests("/query/01g")); pages > 0 {
		t.Errorf("the poll read %d more pages through REST", pages)
	}

	w.org.Set(func(b *orgtest.Behaviour) { b.OutOfJobs, b.RequestsUsed, b.RequestsAllowed = true, 80, 100 })
	w.fails("this query needs 12 more")
	w.expectRequests("/query/01g", 0)
}

func TestABulkJobOutlastsAnOutage(t *testing.T) {
	w := newWorld(t, "Contact")
	w.people(3)
	var asked []time.Time
	w.org.Set(func(b *orgtest.Behaviour) {
		b.RetryAfter, b.Before = "1", func(request string) {
			if strings.Contains(request, "/results") {
				asked = append(asked, time.Now())
			}
		}
	})
	w.org.Fail("/results", 5, http.StatusTooManyRequests, "TOO_MANY_REQUESTS")
	w.load()
	w.equalsOrg("LastName")
	if w.expectRequests("POST /services/data/v", 1); asked[1].Sub(asked[0]) < time.Second {
		t.Error("it asked again sooner than Retry-After allows")
	}
}

func TestPersonAccountsNeedContactSelected(t *testing.T) {
	w := newWorld(t, "Account", "formulas: refresh")
	w.org.Alter("Account", func(o *orgtest.Object) {
		o.Fields = append(o.Fields, orgtest.Fields("IsPersonAccount:boolean PersonHasOptedOutOfEmail:boolean")...)
	})
	w.org.Alter("Contact", func(o *orgtest.Object) { o.NotSelected = true })
	stop := w.serve()
	w.until(func() (bool, any) { return strings.Contains(w.status().Reason, "select Contact too"), w.status() })
	stop()
	w.org.Alter("Contact", func(o *orgtest.Object) { o.NotSelected = false })
	w.stream()
}
