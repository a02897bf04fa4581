package ingestion

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/tarndata/tarn/internal/ingest/api"
	"github.com/tarndata/tarn/internal/schedule"
)

// jobInfo is a job in Data 360's form, and then what came of it.
type jobInfo struct {
	ID             string    `json:"id"`
	Operation      string    `json:"operation"`
	SourceName     string    `json:"sourceName"`
	Object         string    `json:"object"`
	CreatedByID    string    `json:"createdById"`
	CreatedDate    string    `json:"createdDate"`
	SystemModstamp string    `json:"systemModstamp"`
	State          api.State `json:"state"`
	ContentType    string    `json:"contentType"`
	APIVersion     string    `json:"apiVersion"`
	ContentURL     string    `json:"contentUrl"`
	Retries        int       `json:"retries"`
	Milliseconds   int64     `json:"totalProcessingTime"`

	Processed int64  `json:"numberRecordsProcessed"`
	Failed    int64  `json:"numberRecordsFailed"`
	Error     string `json:"errorMessage,omitempty"`
}

func infoOf(at schedule.Endpoint, job *api.Job) jobInfo {
	const layout = "2006-01-02T15:04:05.000Z"
	source := at.Stream.Source().API
	info := jobInfo{
		ID: job.ID, Operation: "upsert", SourceName: source.Name, Object: source.Object, CreatedByID: "tarn",
		CreatedDate: job.Created.Format(layout), SystemModstamp: job.Modified.Format(layout), State: job.State,
		ContentType: "CSV", APIVersion: "v1", ContentURL: "/api/v1/ingest/jobs/" + job.ID + "/batches",
		Processed: job.Rows, Failed: job.Rejected, Error: job.Error,
	}
	if job.Deletes {
		info.Operation = "delete"
	}
	if !job.Started.IsZero() {
		info.Milliseconds = job.Modified.Sub(job.Started).Milliseconds()
	}
	return info
}

func (v *service) createJob(r *http.Request) (int, any, error) {
	const example = `{"sourceName": "web", "object": "click", "operation": "upsert"}`
	var body struct{ SourceName, Object, Operation string }
	if err := v.readJSON(r, &body, example); err != nil {
		return 0, nil, err
	}
	if body.SourceName == "" || body.Object == "" || body.Operation != "upsert" && body.Operation != "delete" {
		return 0, nil, refusef(http.StatusBadRequest, "the body must look like %s, with upsert or delete as the operation", example)
	}
	at, err := v.endpoint(body.SourceName, body.Object)
	if err != nil {
		return 0, nil, err
	}
	job, err := at.CreateJob(body.Operation == "delete")
	if err != nil {
		return 0, nil, err
	}
	return http.StatusCreated, infoOf(at, job), nil
}

func (v *service) findJob(r *http.Request) (schedule.Endpoint, *api.Job, error) {
	for _, at := range v.Endpoints() {
		if job, err := at.Job(r.PathValue("id")); !errors.Is(err, api.ErrNoJob) {
			return at, job, err
		}
	}
	return schedule.Endpoint{}, nil, api.ErrNoJob
}

func (v *service) getJob(r *http.Request) (int, any, error) {
	at, job, err := v.findJob(r)
	if err != nil {
		return 0, nil, err
	}
	return http.StatusOK, infoOf(at, job), nil
}

func (v *service) upload(r *http.Request) (int, any, error) {
	at, job, err := v.findJob(r)
	if err = cmp.Or(err, refuseEncoded(r)); err == nil {
		err = at.Upload(job.ID, http.MaxBytesReader(nil, r.Body, v.uploadBytes))
	}
	return http.StatusAccepted, accepted{Accepted: true}, err
}

func (v *service) moveJob(r *http.Request) (int, any, error) {
	const example = `{"state": "UploadComplete"} or {"state": "Aborted"}`
	at, job, err := v.findJob(r)
	var body struct{ State api.State }
	if err == nil {
		err = v.readJSON(r, &body, example)
	}
	switch {
	case err != nil:
	case body.State == api.UploadComplete:
		job, err = at.CloseJob(job.ID)
		v.Arrived(at)
	case body.State == api.Aborted:
		job, err = at.AbortJob(job.ID)
	default:
		err = refusef(http.StatusBadRequest, "the body must be %s", example)
	}
	if err != nil {
		return 0, nil, err
	}
	return http.StatusOK, infoOf(at, job), nil
}

func (v *service) deleteJob(r *http.Request) (int, any, error) {
	at, job, err := v.findJob(r)
	if err == nil {
		err = at.DeleteJob(job.ID)
	}
	return http.StatusNoContent, nil, err
}

var jobOrders = map[string]func(jobInfo) string{
	"":               func(job jobInfo) string { return job.SystemModstamp },
	"systemmodstamp": func(job jobInfo) string { return job.SystemModstamp },
	"createddate":    func(job jobInfo) string { return job.CreatedDate },
}

// listJobs gives the newest first.
func (v *service) listJobs(r *http.Request) (int, any, error) {
	const usualPage, longestPage = 20, 100
	query := r.URL.Query()
	limit, limitErr := strconv.Atoi(cmp.Or(query.Get("limit"), strconv.Itoa(usualPage)))
	offset, offsetErr := strconv.Atoi(cmp.Or(query.Get("offset"), "0"))
	order := jobOrders[strings.ToLower(query.Get("orderBy"))]
	if limitErr != nil || offsetErr != nil || limit < 1 || limit > longestPage || offset < 0 || order == nil {
		return 0, nil, refusef(http.StatusBadRequest, "limit must be 1 to %d, offset 0 or more, and orderBy systemModstamp or createdDate", longestPage)
	}
	states := strings.FieldsFunc(query.Get("states"), func(c rune) bool { return c == ',' || c == ' ' })
	list := []jobInfo{}
	for _, at := range v.Endpoints() {
		jobs, err := at.Jobs()
		if err != nil {
			return 0, nil, err
		}
		for _, job := range jobs {
			if len(states) == 0 || slices.Contains(states, string(job.State)) {
				list = append(list, infoOf(at, job))
			}
		}
	}
	slices.SortFunc(list, func(a, b jobInfo) int { return cmp.Or(cmp.Compare(order(b), order(a)), cmp.Compare(a.ID, b.ID)) })
	list = list[min(offset, len(list)):]
	return http.StatusOK, map[string]any{"data": list[:min(limit, len(list))]}, nil
}
