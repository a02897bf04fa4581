package salesforce_test

import (
	"net/http"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	"github.com/tarndata/tarn/internal/ingest/salesforce/orgtest"
	"github.com/tarndata/tarn/internal/pipeline"
)

// staysInBatch serves, and demands a reason with those words, and that polling keeps the object current.
func (w *world) staysInBatch(words ...string) {
	w.t.Helper()
	w.insert(values{})
	stop := w.serve()
	w.equalsOrg()
	w.until(func() (bool, any) {
		status := w.status()
		return status.Processing == pipeline.Batch && strings.Contains(status.Reason, words[0]), status
	})
	stop()
	w.insert(values{})
	w.load()
	w.equalsOrg()
	w.mentions(w.status().Reason, words...)
	if delivered := w.org.Delivered(); delivered > 0 {
		w.t.Errorf("%d events were delivered", delivered)
	}
}

// streamsAfterRemedy demands that the stream now follows events.
func (w *world) streamsAfterRemedy() {
	w.t.Helper()
	w.serve()
	w.awaitSubscriber()
	w.insert(values{})
	w.equalsOrg()
}

func TestBatchReasonObjectHasNoChangeEvents(t *testing.T) {
	w := newWorld(t, "LoginHistory")
	w.org.Define(orgtest.Object{Name: "LoginHistory", Prefix: "0Ya", NoEvents: true})
	w.staysInBatch("LoginHistory does not support change events", "schedule:")
}

func TestBatchReasonDerivedField(t *testing.T) {
	w := newWorld(t, "Account")
	w.staysInBatch("derived fields", "(LastActivityDate)", "fields:", "formulas: refresh")
	w.define("    fields: {Id: text, Name: text}\n")
	w.streamsAfterRemedy()
}

func TestBatchReasonFormulaFields(t *testing.T) {
	w := newWorld(t, "Contact")
	w.org.AddFields("Contact", orgtest.Field{Name: "Age__c", Type: "double", Formula: true}, orgtest.Field{Name: "Score__c", Type: "double", Formula: true})
	w.staysInBatch("formula fields are included (Age__c, Score__c)", "formulas: refresh")
	w.define("", "formulas: refresh")
	w.streamsAfterRemedy()
}

func TestBatchReasonObjectInDevelopment(t *testing.T) {
	w := newWorld(t, "Thing__c")
	w.custom("Name", func(o *orgtest.Object) { o.InDevelopment = true })
	w.staysInBatch("Thing__c is still in development", "Deployed")
	w.org.Alter("Thing__c", func(o *orgtest.Object) { o.InDevelopment = false })
	w.org.Fail("EntityDefinition", 1000, http.StatusBadRequest, "INVALID_TYPE") // a user who may not view the setup
	w.streamsAfterRemedy()
}

func TestBatchReasonWhereFilter(t *testing.T) {
	w := newWorld(t, "Contact", "where: Title = null")
	w.staysInBatch("where: filter", "filter in a transform")
	w.define("")
	w.streamsAfterRemedy()
}

func TestBatchReasonMissingPermission(t *testing.T) {
	w := newWorld(t, "Contact")
	w.org.Set(func(b *orgtest.Behaviour) { b.NoViewAll = true })
	w.staysInBatch("a permission is missing", "View All")
	w.org.Set(func(b *orgtest.Behaviour) { b.NoViewAll = false })
	w.streamsAfterRemedy()
}

func TestBatchReasonObjectNotSelectedInSetup(t *testing.T) {
	w := newWorld(t, "Contact")
	w.org.Alter("Contact", func(o *orgtest.Object) { o.NotSelected = true })
	w.staysInBatch("select Contact under Change Data Capture in Setup")
}

func TestBatchReasonFieldHiddenFromEvents(t *testing.T) {
	w := newWorld(t, "Contact")
	w.org.Set(func(b *orgtest.Behaviour) { b.HiddenInEvents = []string{"Title"} })
	w.staysInBatch("lack some fields (Title)", "refresh_fields:")
	w.define("", "refresh_fields: Title")
	w.streamsAfterRemedy()
}

func TestBatchReasonEventAllocationUsedUp(t *testing.T) {
	w := newWorld(t, "Contact")
	w.org.Set(func(b *orgtest.Behaviour) { b.OutOfEvents = true })
	w.staysInBatch("allocation of events", "stream fewer objects")
}

func TestBatchReasonPubSubOutOfReach(t *testing.T) {
	w := newWorld(t, "Contact")
	w.org.Fail("GetTopic", 1000, int(codes.Unavailable), "service.unavailable")
	w.staysInBatch("Pub/Sub API is out of reach", "check pubsub:")
	w.expectRequests("GetTopic", 3)
}

func TestBatchReasonPubSubUnknown(t *testing.T) {
	newWorld(t, "Contact", "pubsub:").staysInBatch("the org is not under salesforce.com", "set pubsub:")
}

func TestBatchReasonStreamingOff(t *testing.T) {
	w := newWorld(t, "Contact", "streaming: off")
	w.staysInBatch("streaming: is off", "auto")
	w.expectRequests("GetTopic", 0)
}
