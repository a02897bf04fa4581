package orgtest

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

type job struct {
	*result
	id, operation, version, state string
	checks                        int
}

func (j *job) info() any {
	info := map[string]any{
		"id": j.id, "operation": j.operation, "object": j.object.Name, "state": j.state, "jobType": "V2Query",
		"contentType": "CSV", "lineEnding": "LF", "columnDelimiter": "COMMA", "numberRecordsProcessed": len(j.rows),
	}
	if j.state == "Failed" {
		info["errorMessage"] = "QUERY_TIMEOUT: Your query request was running for too long."
	}
	return info
}

func (o *Org) createJob(r *http.Request) (any, *refusal) {
	var asked struct{ Operation, Query string }
	if json.NewDecoder(r.Body).Decode(&asked) != nil || (asked.Operation != "query" && asked.Operation != "queryAll") {
		return nil, badRequest("INVALIDJOB", "a job needs an operation and a query")
	}
	found, refused := o.query(asked.Query, asked.Operation == "queryAll")
	switch {
	case refused != nil:
		return nil, badRequest("API_ERROR", refused.Message)
	case o.OutOfJobs:
		return nil, badRequest("LIMIT_EXCEEDED", "Max bulk v2 query jobs (10000) per 24 hrs has been reached")
	case found.object.NoBulk:
		return nil, badRequest("INVALIDENTITY", "Entity '"+found.object.Name+"' is not supported by the Bulk API.")
	case slices.ContainsFunc(found.fields, func(f Field) bool { return f.Type == "address" || f.Type == "location" || f.Type == "base64" }):
		return nil, badRequest("API_ERROR", "Selecting compound data not supported in Bulk Query")
	}
	j := &job{result: found, id: o.newID("750"), operation: asked.Operation, version: r.PathValue("version"), state: "UploadComplete"}
	o.jobs[j.id] = j
	return j.info(), nil
}

func (o *Org) checkJob(r *http.Request) (any, *refusal) {
	j := o.jobs[r.PathValue("job")]
	if j == nil {
		return nil, notFound()
	}
	switch j.checks++; {
	case j.state != "UploadComplete" && j.state != "InProgress":
	case j.checks <= o.JobChecks:
		j.state = "InProgress"
	case o.FailJobs:
		j.state = "Failed"
	default:
		j.state = "JobComplete"
	}
	return j.info(), nil
}

func (o *Org) abortJob(r *http.Request) (any, *refusal) {
	j := o.jobs[r.PathValue("job")]
	if j == nil {
		return nil, notFound()
	}
	j.state = "Aborted"
	return j.info(), nil
}

func (o *Org) jobResults(r *http.Request) (any, *refusal) {
	j := o.jobs[r.PathValue("job")]
	switch {
	case j == nil:
		return nil, notFound()
	case j.version != r.PathValue("version"):
		return nil, &refusal{http.StatusConflict, "API_ERROR", "the job was made with another API version"}
	case j.state != "JobComplete":
		return nil, badRequest("API_ERROR", "the job is not complete")
	}
	from, size := 0, o.PageSize
	if locator := r.FormValue("locator"); locator != "" {
		digits, _ := base64.RawURLEncoding.DecodeString(locator)
		var err error
		if from, err = strconv.Atoi(string(digits)); err != nil || from > len(j.rows) {
			return nil, badRequest("INVALID_QUERY_LOCATOR", "invalid locator")
		}
	}
	if asked, err := strconv.Atoi(r.FormValue("maxRecords")); err == nil {
		size = min(size, asked)
	}
	rows, next := j.rows[from:], "null"
	if len(rows) > size {
		rows, next = rows[:size], base64.RawURLEncoding.EncodeToString([]byte(strconv.Itoa(from+size)))
	}
	header := http.Header{"Content-Type": {"text/csv"}, "Sforce-Locator": {next}, "Sforce-NumberOfRecords": {strconv.Itoa(len(rows))}}
	if o.ShortResults > 0 && len(rows) > 0 {
		o.ShortResults, rows = o.ShortResults-1, rows[:len(rows)-1]
	}
	return o.sending(r, header, o.csv(j.fields, rows)), nil
}

func (o *Org) csv(fields []Field, rows []Values) []byte {
	var text bytes.Buffer
	line := func(cell func(Field) string) {
		cells := make([]string, len(fields))
		for i, f := range fields {
			cells[i] = `"` + strings.ReplaceAll(cell(f), `"`, `""`) + `"`
		}
		text.WriteString(strings.Join(cells, ",") + "\n")
	}
	line(func(f Field) string { return f.Name })
	for _, row := range rows {
		line(func(f Field) string { return o.spell(f, row[f.Name]) })
	}
	return text.Bytes()
}

func (o *Org) sending(r *http.Request, header http.Header, body []byte) func(http.ResponseWriter) {
	piece, breaks := len(body), o.BreakResults > 0
	switch {
	case breaks:
		o.BreakResults, body = o.BreakResults-1, body[:len(body)*3/4]
	case o.Trickle:
		piece = 1
	case strings.Contains(r.Header.Get("Accept-Encoding"), "gzip"):
		var zipped bytes.Buffer
		zipper := gzip.NewWriter(&zipped)
		_, _ = zipper.Write(body)
		_ = zipper.Close()
		body, header["Content-Encoding"] = zipped.Bytes(), []string{"gzip"}
	}
	return func(w http.ResponseWriter) {
		for name, values := range header {
			w.Header()[name] = values
		}
		for chunk := range slices.Chunk(body, piece) {
			_, _ = w.Write(chunk)
			_ = http.NewResponseController(w).Flush()
		}
		if breaks {
			panic(http.ErrAbortHandler)
		}
	}
}
