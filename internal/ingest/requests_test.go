package ingest

import (
	"encoding/json"
	"errors"
	"testing"

	"github.com/tarndata/tarn/internal/ingest/api"
)

func TestJobOutlastsOtherServersCommitsUntilItsOwnHasEndedIt(t *testing.T) {
	own, other := api.NewWriter(api.InboxOf(t.TempDir(), "s")), api.InboxOf(t.TempDir(), "s")
	job, err := own.CreateJob(false)
	if err != nil {
		t.Fatal(err)
	}
	_, closeErr := own.CloseJob(job.ID)
	_, claimErr := own.ClaimJob(job.ID)
	batch, err := own.Read(nil)
	if err := errors.Join(closeErr, claimErr, err); err != nil {
		t.Fatal(err)
	}
	// Its server commits the job and dies. Another then commits twice.
	r := receipt{Applied: batch.Next, appliedJob: appliedJob{job.ID, api.Result{Rows: 3}, batch.Segment}}
	settleIn := func(inbox api.Inbox) {
		text, _ := json.Marshal(r)
		if err := settle(inbox, map[string]string{receiptKey: string(text)}, api.Inbox.Trim); err != nil {
			t.Fatal(err)
		}
		r = receipt{Applied: r.Applied, Elsewhere: r.foreignJobs(inbox)}
	}
	settleIn(other)
	settleIn(other)
	settleIn(own.Inbox)
	if job, err = own.Job(job.ID); err != nil || job.State != api.JobComplete || job.Rows != 3 || len(r.jobs()) > 0 {
		t.Errorf("the job is %+v (%v), and the receipt %+v", job, err, r)
	}
}
