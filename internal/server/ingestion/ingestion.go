// Package ingestion serves Data 360's Ingestion API: streaming requests and bulk jobs.
package ingestion

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/tarndata/tarn/internal/ingest"
	"github.com/tarndata/tarn/internal/ingest/api"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schedule"
)

// limits bound what clients can make the server hold.
type limits struct {
	requestBytes, uploadBytes int64
	perSecond, atOnce         int
}

var defaultLimits = limits{requestBytes: 1 << 20, uploadBytes: 150 << 20, perSecond: 2000, atOnce: 256}

// Route is a pattern of http.ServeMux and its handler. Whoever mounts it checks the token.
type Route struct {
	Pattern string
	Handler http.Handler
}

// Routes lists the streaming and bulk routes, which share their limits.
func Routes(s *schedule.Scheduler) []Route { return routes(s, defaultLimits) }

func routes(s *schedule.Scheduler, l limits) []Route {
	v := &service{Scheduler: s, limits: l, rate: rate.NewLimiter(rate.Limit(l.perSecond), l.perSecond), busy: make(chan struct{}, l.atOnce)}
	const stream, jobs = "/api/v1/ingest/sources/{source}/{object}", "/api/v1/ingest/jobs"
	return []Route{
		{"POST " + stream, v.serve(v.upsert)},
		{"DELETE " + stream, v.serve(v.delete)},
		{"POST " + stream + "/actions/test", v.serve(v.validate)},
		{"POST " + jobs, v.serve(v.createJob)},
		{"GET " + jobs, v.serve(v.listJobs)},
		{"GET " + jobs + "/{$}", v.serve(v.listJobs)},
		{"GET " + jobs + "/{id}", v.serve(v.getJob)},
		{"PATCH " + jobs + "/{id}", v.serve(v.moveJob)},
		{"DELETE " + jobs + "/{id}", v.serve(v.deleteJob)},
		{"PUT " + jobs + "/{id}/batches", v.serve(v.upload)},
	}
}

type service struct {
	*schedule.Scheduler
	limits
	rate *rate.Limiter
	busy chan struct{}
}

// handler gives the status and the JSON body of a success.
type handler func(*http.Request) (status int, body any, err error)

func (v *service) serve(handle handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		status, body, err := v.admit(r, handle)
		if err != nil {
			status, body = errorBody(r, err)
		}
		if status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable {
			w.Header().Set("Retry-After", "1")
		}
		if body == nil {
			w.WriteHeader(status)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(body) // the client has gone
	})
}

func (v *service) admit(r *http.Request, handle handler) (int, any, error) {
	if !v.rate.Allow() {
		return 0, nil, refusef(http.StatusTooManyRequests, "more than %d requests came in a second, which is the limit; put more records in each", v.perSecond)
	}
	select {
	case v.busy <- struct{}{}:
		defer func() { <-v.busy }()
		return handle(r)
	default:
		return 0, nil, refusef(http.StatusTooManyRequests, "%d requests are under way, which is the limit; use fewer connections", v.atOnce)
	}
}

func (v *service) endpoint(source, object string) (schedule.Endpoint, error) {
	var known []string
	for _, endpoint := range v.Endpoints() {
		stream := endpoint.Stream.Source()
		if known = append(known, stream.API.Name+"/"+stream.API.Object); ingest.Receives(stream, source, object) {
			return endpoint, nil
		}
	}
	running := v.Pipeline().Project
	if running.Incomplete || slices.ContainsFunc(running.Streams, func(s *project.Stream) bool { return ingest.Receives(s, source, object) }) {
		return schedule.Endpoint{}, refusef(http.StatusServiceUnavailable, "the definitions have a fault that keeps this stream from running; `tarn check` shows it")
	}
	advice := "define one with api: {source: ..., object: ...}"
	if len(known) > 0 {
		advice = "these have one: " + strings.Join(known, ", ")
	}
	return schedule.Endpoint{}, refusef(http.StatusNotFound, "no stream takes the source %.80q and the object %.80q; %s", source, object, advice)
}

// readJSON decodes a bounded body, which should look like the example.
func (v *service) readJSON(r *http.Request, into any, example string) error {
	if err := refuseEncoded(r); err != nil {
		return err
	}
	text, err := io.ReadAll(http.MaxBytesReader(nil, r.Body, v.requestBytes))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return err
	} else if err == nil {
		err = json.Unmarshal(text, into)
	}
	if _, wrongShape := errors.AsType[*json.UnmarshalTypeError](err); wrongShape {
		return refusef(http.StatusBadRequest, "the body must look like %s", example)
	} else if err != nil {
		return refusef(http.StatusBadRequest, "the body is not JSON like %s: %v", example, err)
	}
	return nil
}

func refuseEncoded(r *http.Request) error {
	if encoding := r.Header.Get("Content-Encoding"); encoding != "" && encoding != "identity" {
		return refusef(http.StatusUnsupportedMediaType, "the Content-Encoding %.40q is not supported; send the body as it is", encoding)
	}
	return nil
}

// refusal is an error of the client's.
type refusal struct {
	status  int
	message string
	report  []badRecord
}

func (r *refusal) Error() string { return r.message }

func refusef(status int, format string, args ...any) error {
	return &refusal{status: status, message: fmt.Sprintf(format, args...)}
}

// errorBody is in the form of Data 360's tenant host.
func errorBody(r *http.Request, err error) (status int, body any) {
	status, message, details := http.StatusInternalServerError, err.Error(), map[string]any{}
	refused, isRefusal := errors.AsType[*refusal](err)
	tooLarge, isTooLarge := errors.AsType[*http.MaxBytesError](err)
	switch {
	case isRefusal:
		if status = refused.status; refused.report != nil {
			details["validationReport"] = refused.report
		}
	case isTooLarge:
		status, message = http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is larger than %d bytes, which is the limit; split it", tooLarge.Limit)
	case errors.Is(err, api.ErrTooManyFiles):
		status = http.StatusRequestEntityTooLarge
	case errors.Is(err, api.ErrBacklog), errors.Is(err, api.ErrTooManyJobs):
		status = http.StatusTooManyRequests
	case errors.Is(err, api.ErrNoJob):
		status = http.StatusNotFound
	case errors.Is(err, api.ErrJobState):
		status = http.StatusConflict
	case errors.Is(err, io.ErrUnexpectedEOF):
		status, message = http.StatusBadRequest, "the body was cut short, and none of it is kept; send it again"
	}
	return status, map[string]any{
		"timestamp": time.Now().UTC().Format("2006-01-02T15:04:05.000000Z"), "error": http.StatusText(status), "message": message,
		"path": "uri=" + r.URL.Path, "tenantId": "a360/local", "internalErrorCode": "COMMON_ERROR_GENERIC", "details": details,
	}
}
