package ingestion

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/tarndata/tarn/internal/ingest"
	"github.com/tarndata/tarn/internal/ingest/api"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schedule"
)

// accepted is exactly Data 360's reply unless something needs attention.
type accepted struct {
	Accepted bool        `json:"accepted"`
	Rejected int         `json:"rejected,omitempty"`
	Report   []badRecord `json:"validationReport,omitempty"`
	// Request is the file under which the rejects list the bad records.
	Request string   `json:"request,omitempty"`
	Unread  []string `json:"unknownFields,omitempty"`
}

type badRecord struct {
	Number int64    `json:"number"`
	Record string   `json:"record"`
	Causes []string `json:"causingExceptions"`
}

func reportOf(bad []ingest.BadRecord) (report []badRecord) {
	const mostReported = 200
	for _, record := range bad[:min(len(bad), mostReported)] {
		cause := "#: " + record.Reason
		if record.Field != "" {
			cause = fmt.Sprintf("#/%s: %s", record.Field, record.Reason)
		}
		report = append(report, badRecord{record.Number, record.Record, []string{cause}})
	}
	return report
}

func mismatch(bad []ingest.BadRecord) error {
	return &refusal{http.StatusBadRequest, fmt.Sprintf("schema mismatch in %d of the records; nothing was stored", len(bad)), reportOf(bad)}
}

// request is records or keys for a stream.
type request struct {
	schedule.Endpoint
	kind  api.Kind
	array json.RawMessage
}

func (v *service) records(r *http.Request) (*request, error) {
	const example = `{"data": [{"id": "c1"}]}`
	endpoint, err := v.endpoint(r.PathValue("source"), r.PathValue("object"))
	if err != nil {
		return nil, err
	}
	var body struct{ Data json.RawMessage }
	if err := v.readJSON(r, &body, example); err != nil {
		return nil, err
	}
	return &request{endpoint, api.Upsert, body.Data}, requireArray(body.Data, example)
}

func requireArray(value json.RawMessage, example string) error {
	if len(value) == 0 || value[0] != '[' {
		return refusef(http.StatusBadRequest, "the body must look like %s", example)
	}
	return nil
}

func (v *service) upsert(r *http.Request) (int, any, error) {
	records, err := v.records(r)
	if err != nil {
		return 0, nil, err
	}
	return v.accept(r, records)
}

func (v *service) validate(r *http.Request) (int, any, error) {
	records, err := v.records(r)
	if err != nil {
		return 0, nil, err
	}
	bad, unread, err := records.Stream.Inspect(r.Context(), records.kind, records.array)
	if err == nil && len(bad) > 0 {
		err = mismatch(bad)
	}
	return http.StatusOK, accepted{Accepted: true, Unread: unread}, err
}

func (v *service) delete(r *http.Request) (int, any, error) {
	const example = `{"ids": ["c1"]}, or the URL end in ?ids=c1,c2`
	endpoint, err := v.endpoint(r.PathValue("source"), r.PathValue("object"))
	if err != nil {
		return 0, nil, err
	}
	var body struct{ IDs json.RawMessage }
	if body.IDs, err = idsInQuery(r.URL.RawQuery); err == nil && body.IDs == nil {
		err = v.readJSON(r, &body, example)
	} else if err == nil && r.ContentLength > int64(len("{}")) {
		err = refusef(http.StatusBadRequest, "give the ids in the URL or in the body, not in both")
	}
	if err == nil {
		err = requireArray(body.IDs, example)
	}
	if err != nil {
		return 0, nil, err
	}
	return v.accept(r, &request{endpoint, api.Delete, body.IDs})
}

// idsInQuery splits before it unescapes, so that %2C is a comma within a key. It is nil without ids.
func idsInQuery(query string) (json.RawMessage, error) {
	var ids []string
	for parameter := range strings.SplitSeq(query, "&") {
		list, isIDs := strings.CutPrefix(parameter, "ids=")
		if !isIDs {
			continue
		}
		for escaped := range strings.SplitSeq(list, ",") {
			id, err := url.QueryUnescape(escaped)
			if err != nil || id == "" {
				return nil, refusef(http.StatusBadRequest, "ids must list percent-encoded keys with commas between them, and %.80q is not one", escaped)
			}
			ids = append(ids, id)
		}
	}
	if ids == nil {
		return nil, nil
	}
	return json.Marshal(ids)
}

// accept stores a request whole. The load that applies it puts its bad records in the rejects.
func (v *service) accept(r *http.Request, q *request) (int, any, error) {
	bad, unread, err := q.Stream.Inspect(r.Context(), q.kind, q.array)
	if err != nil {
		return 0, nil, err
	}
	if len(bad) > 0 && q.Stream.Source().OnError == project.Fail {
		return 0, nil, mismatch(bad)
	}
	id, err := q.Append(q.kind, q.array)
	if err != nil {
		return 0, nil, err
	}
	v.Arrived(q.Endpoint)
	reply := accepted{Accepted: true, Rejected: len(bad), Report: reportOf(bad), Unread: unread}
	if len(bad) > 0 {
		reply.Request = ingest.RequestName(id)
	}
	return http.StatusAccepted, reply, nil
}
