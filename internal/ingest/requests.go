package ingest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/ingest/api"
	"github.com/tarndata/tarn/internal/ingest/files"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

// An API stream loads each request, and each file of a bulk job, as a file stream loads a file that then goes away.

// receiptKey is where a stream's step state keeps its receipt.
const receiptKey = "inbox"

// receipt says how much of the inbox is applied. It is committed with the rows, so each entry applies exactly once.
type receipt struct {
	Applied api.Position `json:"applied"`
	// The job that the commit applied, if any.
	appliedJob
	// Elsewhere holds jobs that other servers of a shared lake applied, and may have died before they ended them.
	Elsewhere []appliedJob `json:"elsewhere,omitempty"`
}

type appliedJob struct {
	Job     string     `json:"job,omitempty"`
	Result  api.Result `json:"result,omitzero"`
	Segment string     `json:"segment,omitempty"`
}

func (r receipt) jobs() []appliedJob {
	return slices.DeleteFunc(append([]appliedJob{r.appliedJob}, r.Elsewhere...), func(j appliedJob) bool { return j.Job == "" })
}

// foreignJobs lists the jobs that settling this inbox does not end.
func (r receipt) foreignJobs(inbox api.Inbox) []appliedJob {
	return slices.DeleteFunc(r.jobs(), func(j appliedJob) bool { return j.Segment == "" || inbox.Owns(j.Segment) })
}

func readReceipt(values map[string]string) (r receipt, err error) {
	if text := values[receiptKey]; text != "" {
		if err := json.Unmarshal([]byte(text), &r); err != nil {
			return r, fmt.Errorf("the record of the stream's requests is damaged; restore .tarn from a backup: %w", err)
		}
	}
	return r, nil
}

// InboxOf is where the requests to a stream wait.
func InboxOf(p *project.Project, stream string) api.Inbox {
	return api.InboxOf(filepath.Join(p.Dir, project.StateDir), schema.ParseName(stream).Object)
}

func (c *compiler) compileAPI(p *project.Project) {
	s, inbox := c.source, InboxOf(p, c.source.Name)
	c.inbox = &inbox
	c.definition = &definition{Write: s.Write, Options: files.Options{Delimiter: ",", Encoding: "utf-8", Decimal: ".", SkipRows: new(0)}}
	if len(s.Fields) == 0 {
		c.faultf(s.Place("api"), "an API stream needs fields:; list them, or `tarn import` the connector's schema file")
	}
	if s.Write == project.Replace {
		c.faultf(s.Place("write"), "requests hold changes, not the whole object, so write: replace does not apply; use upsert or partial")
	}
	for _, other := range p.Streams {
		if other == s {
			break
		}
		if Receives(other, s.API.Name, s.API.Object) {
			c.faultf(s.Place("api"), "stream %s already takes %s/%s; change the source or the object", other.Name, s.API.Name, s.API.Object)
		}
	}
}

// Receives reports whether a stream takes the requests for a source and object.
func Receives(s *project.Stream, source, object string) bool {
	return s.API != nil && strings.EqualFold(s.API.Name, source) && strings.EqualFold(s.API.Object, object)
}

// Source is the stream's definition.
func (s *Stream) Source() *project.Stream { return s.source }

func (s *Stream) pendingRequests(past *ledger, state lake.StepState, full bool) (*Work, error) {
	applied, err := readReceipt(state.Values)
	if err != nil {
		return nil, err
	}
	past.Sealed = max(past.Sealed, 1) // no request can be applied again
	w := &Work{past: past, foreignJobs: applied.foreignJobs(*s.inbox)}
	if w.batch, err = s.inbox.Read(applied.Applied); err != nil {
		return nil, err
	}
	for _, entry := range w.batch.Entries {
		if entry.Kind == api.Bulk {
			w.job = string(entry.Payload)
			break
		}
		w.pending = append(w.pending, requestOf(entry))
		w.Bytes += int64(len(entry.Payload))
	}
	switch before := past.Definition; {
	case before == nil:
		w.makeFull(step.FirstBuild)
	case !before.equal(s.definition):
		w.makeFull(step.DefinitionChanged)
		w.edit = s.planEdit(past, nil, full)
	case full:
		w.makeFull(step.Forced)
		w.edit = s.planEdit(past, nil, full)
	case w.job != "":
		w.Reason = "bulk job " + w.job
	case len(w.pending) > 0:
		w.Reason = countOf(int64(len(w.pending)), "request")
	default:
		w.Reason = "no new records"
	}
	return w, nil
}

// RequestName stands for a request's file in the rejects.
func RequestName(id string) string { return "request/" + id }

func requestOf(entry api.Entry) *sourceFile {
	return &sourceFile{path: RequestName(entry.ID), records: string(entry.Payload), deletion: entry.Kind == api.Delete, stamp: stamp{size: int64(len(entry.Payload))}}
}

// More reports whether entries are left for another load.
func (w *Work) More() bool { return w.batch != nil && w.batch.More }

// stageRequests fails only for the stream's own trouble. A job whose files are bad fails alone, and holds nothing back.
func (s *Stream) stageRequests(ctx context.Context, env Env, work *Work) (outcome *Outcome, err error) {
	next, warnings := receipt{Applied: work.batch.Next, Elsewhere: work.foreignJobs}, work.batch.Warnings
	if work.job != "" {
		if work.pending, err = s.claimJob(work.job); err != nil {
			return nil, err
		}
	}
	r, err := s.read(ctx, env, work.pending, s.order.Partial)
	if err == nil && r.failure != nil && work.job != "" {
		warnings = append(warnings, fmt.Sprintf("bulk job %s failed, and none of it was loaded: %v", work.job, r.failure))
		if work.pending, err = nil, s.inbox.EndJob(work.job, api.Result{Error: r.failure.Error()}); err == nil {
			r, err = s.read(ctx, env, nil, s.order.Partial)
		}
	}
	if err != nil {
		return nil, err
	} else if r.failure != nil {
		return nil, r.failure
	}
	if outcome, err = s.stageReading(ctx, env, work, r); err != nil {
		return nil, err
	}
	if next.Job = work.job; next.Job != "" {
		next.Segment = work.batch.Segment
		for _, file := range r.files {
			next.Result.Rows, next.Result.Rejected = next.Result.Rows+file.Rows, next.Result.Rejected+file.Rejected
		}
	}
	text, _ := json.Marshal(next) // plain data always encodes
	outcome.Set = map[string]string{historyKey: outcome.Set[historyKey], receiptKey: string(text)}
	outcome.Warnings = append(outcome.Warnings, warnings...)
	if last := len(r.files) - 1; last > 1 {
		outcome.Note = r.files[0].path + " to " + r.files[last].path
	}
	return outcome, nil
}

// claimJob lists no files for a job that was aborted, deleted or applied before.
func (s *Stream) claimJob(id string) (list []*sourceFile, err error) {
	job, err := s.inbox.ClaimJob(id)
	for number := 1; job != nil && err == nil && number <= job.Files; number++ {
		file := &sourceFile{path: fmt.Sprintf("job/%s/%03d.csv", id, number), location: s.inbox.FileOf(job, number), deletion: job.Deletes, settled: true}
		file.stamp, _, file.fault = stampOf(file.location)
		list = append(list, file)
	}
	return list, err
}

// Settle lets the inbox forget what a stream's committed values say is applied. It must come between any two loads.
func (s *Stream) Settle(committed map[string]string) error {
	if s.inbox == nil {
		return nil
	}
	return settle(*s.inbox, committed, api.Inbox.Trim)
}

// Scrub is Settle for a purge: it leaves no byte of an applied record in the inbox.
func Scrub(inbox api.Inbox, committed map[string]string) error {
	return settle(inbox, committed, api.Inbox.Scrub)
}

func settle(inbox api.Inbox, committed map[string]string, forget func(api.Inbox, api.Position) error) error {
	r, err := readReceipt(committed)
	for _, job := range r.jobs() {
		err = errors.Join(err, inbox.EndJob(job.Job, job.Result))
	}
	if err != nil {
		return err
	}
	return forget(inbox, r.Applied)
}

// BadRecord is a record that a load would reject. Number counts from 1.
type BadRecord struct {
	Number int64
	files.Reject
}

// Inspect reads a request's valid JSON array as a load would, except that it computes no formula.
// It lists the bad records, and the names that no field reads.
func (s *Stream) Inspect(ctx context.Context, kind api.Kind, array []byte) (bad []BadRecord, unread []string, err error) {
	request := requestOf(api.Entry{Kind: kind, Payload: array})
	columns, _ := s.columnsOf(request)
	summary, err := s.readFile(ctx, request, columns, nil, func(record *files.Record) error {
		if record.Bad != nil {
			bad = append(bad, BadRecord{record.Line, *record.Bad})
		}
		return nil
	})
	return bad, summary.NewColumns, err
}
