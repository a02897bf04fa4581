package api

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// State is how far a bulk job has come, in Data 360's words.
type State string

// The states.
const (
	Open           State = "Open"
	UploadComplete State = "UploadComplete"
	InProgress     State = "InProgress"
	JobComplete    State = "JobComplete"
	Failed         State = "Failed"
	Aborted        State = "Aborted"
)

// Ended reports whether a job can come no further. Such a job has no files.
func (s State) Ended() bool { return s == JobComplete || s == Failed || s == Aborted }

// The limits on a stream's jobs.
const (
	MaxJobFiles    = 100
	MaxJobsAtOnce  = 5
	JobsKeptFor    = 7 * 24 * time.Hour
	jobsFolder     = "jobs"
	jobFile        = "job.json"
	uploadPattern  = "upload-*"
	partNameFormat = "%03d.csv"
)

// The errors that a caller can put right.
var (
	ErrNoJob        = errors.New("there is no such job")
	ErrJobState     = errors.New("the job's state does not allow this")
	ErrTooManyJobs  = fmt.Errorf("the stream has %d unfinished jobs, which is the limit; close or abort one, or wait", MaxJobsAtOnce)
	ErrTooManyFiles = fmt.Errorf("the job has %d files, which is the limit; close it and start another", MaxJobFiles)
)

// Job is CSV files that are applied together, in their turn in the log.
type Job struct {
	ID       string    `json:"id"`
	Deletes  bool      `json:"deletes,omitempty"`
	State    State     `json:"state"`
	Files    int       `json:"files"`
	Created  time.Time `json:"created"`
	Modified time.Time `json:"modified"`
	Started  time.Time `json:"started,omitzero"`
	Result
}

// Result is what applying a job came to.
type Result struct {
	Rows     int64  `json:"rows,omitempty"`
	Rejected int64  `json:"rejected,omitempty"`
	Error    string `json:"error,omitempty"`
}

var jobID = regexp.MustCompile(`^[a-z2-7]{26}$`)

// Job reads a job, or gives ErrNoJob.
func (i Inbox) Job(id string) (*Job, error) {
	if !jobID.MatchString(id) {
		return nil, ErrNoJob
	}
	text, err := os.ReadFile(i.path(jobsFolder, id, jobFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ErrNoJob
	} else if err != nil {
		return nil, err
	}
	job := &Job{}
	if err := json.Unmarshal(text, job); err != nil {
		return nil, fmt.Errorf("the record of job %s is damaged; remove %s: %w", id, i.path(jobsFolder, id), err)
	}
	return job, nil
}

// Jobs lists the jobs in no order.
func (i Inbox) Jobs() (jobs []*Job, err error) {
	entries, err := os.ReadDir(i.path(jobsFolder))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, entry := range entries {
		if job, err := i.Job(entry.Name()); err == nil {
			jobs = append(jobs, job)
		} else if !errors.Is(err, ErrNoJob) {
			return nil, err
		}
	}
	return jobs, nil
}

// FileOf is the place of a job's file, counted from 1.
func (i Inbox) FileOf(job *Job, number int) string {
	return i.path(jobsFolder, job.ID, fmt.Sprintf(partNameFormat, number))
}

// save replaces the job's record durably, and then removes an ended job's files. The caller has the lock.
func (i Inbox) save(job *Job) error {
	text, _ := json.Marshal(job) // plain data always encodes
	path := i.path(jobsFolder, job.ID, jobFile)
	if err := writeSynced(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, text); err != nil {
		return err
	}
	if err := errors.Join(os.Rename(path+".new", path), syncFolder(filepath.Dir(path))); err != nil || !job.State.Ended() {
		return err
	}
	entries, err := os.ReadDir(filepath.Dir(path))
	for _, entry := range entries {
		if entry.Name() != jobFile {
			err = errors.Join(err, os.Remove(i.path(jobsFolder, job.ID, entry.Name())))
		}
	}
	return err
}

// withJob lends a job that is in one of the states.
func (i Inbox) withJob(id string, states []State, use func(*Job) error) (job *Job, err error) {
	err = i.locked(func() error {
		if job, err = i.Job(id); err != nil {
			return err
		}
		if !slices.Contains(states, job.State) {
			return fmt.Errorf("%w: it is %s, and must be %s", ErrJobState, job.State, either(states))
		}
		return use(job)
	})
	if err == nil && job == nil {
		err = ErrNoJob
	}
	return job, err
}

func either(states []State) string {
	words := make([]string, len(states))
	for i, state := range states {
		words[i] = string(state)
	}
	return strings.Join(words, " or ")
}

func (i Inbox) move(id string, to State, result Result, from ...State) (*Job, error) {
	return i.withJob(id, from, func(job *Job) error {
		if job.State, job.Result, job.Modified = to, result, now(); to == InProgress {
			job.Started = job.Modified
		}
		return i.save(job)
	})
}

// CreateJob opens a job. It first forgets those that have been open or ended for longer than JobsKeptFor.
func (i Inbox) CreateJob(deletes bool) (*Job, error) {
	if err := makeFolder(i.path(jobsFolder)); err != nil {
		return nil, err
	}
	job := &Job{ID: strings.ToLower(rand.Text()[:26]), Deletes: deletes, State: Open, Created: now(), Modified: now()}
	return job, i.locked(func() error {
		jobs, err := i.Jobs()
		unfinished := 0
		for _, other := range jobs {
			if (other.State == Open || other.State.Ended()) && time.Since(other.Modified) > JobsKeptFor {
				err = errors.Join(err, os.RemoveAll(i.path(jobsFolder, other.ID)))
			} else if !other.State.Ended() {
				unfinished++
			}
		}
		if err == nil && unfinished >= MaxJobsAtOnce {
			err = ErrTooManyJobs
		}
		if err == nil {
			err = makeFolder(i.path(jobsFolder, job.ID))
		}
		if err != nil {
			return err
		}
		return i.save(job)
	})
}

// Upload adds a file to an open job, durably and whole or not at all.
func (i Inbox) Upload(id string, content io.Reader) error {
	var file *os.File
	hasRoom := func(then func(*Job) error) error {
		_, err := i.withJob(id, []State{Open}, func(job *Job) error {
			if job.Files >= MaxJobFiles {
				return ErrTooManyFiles
			}
			return then(job)
		})
		return err
	}
	err := hasRoom(func(*Job) (err error) { file, err = os.CreateTemp(i.path(jobsFolder, id), uploadPattern); return err })
	if err != nil {
		return err
	}
	defer os.Remove(file.Name()) //nolint:errcheck // it is gone if all went well
	_, err = io.Copy(file, content)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return hasRoom(func(job *Job) error {
		job.Files, job.Modified = job.Files+1, now()
		if err := os.Rename(file.Name(), i.FileOf(job, job.Files)); err != nil {
			return err
		}
		return i.save(job)
	})
}

// CloseJob gives an open job its turn in the log. After a crash half way, RequeueJobs finishes that.
func (w *Writer) CloseJob(id string) (*Job, error) {
	job, err := w.move(id, UploadComplete, Result{}, Open)
	if err != nil {
		return nil, err
	}
	if _, err := w.Append(Bulk, []byte(id)); err != nil {
		_, undoErr := w.move(id, Open, Result{}, UploadComplete)
		return nil, errors.Join(err, undoErr)
	}
	return job, nil
}

// RequeueJobs gives every closed job another turn in the log. Only a job's first turn counts.
func (w *Writer) RequeueJobs() error {
	jobs, err := w.Jobs()
	for _, job := range jobs {
		if job.State == UploadComplete && err == nil {
			_, err = w.Append(Bulk, []byte(job.ID))
		}
	}
	return err
}

// AbortJob discards a job that is not being applied yet.
func (i Inbox) AbortJob(id string) (*Job, error) {
	return i.move(id, Aborted, Result{}, Open, UploadComplete)
}

// DeleteJob forgets a job that is neither open nor being applied.
func (i Inbox) DeleteJob(id string) error {
	_, err := i.withJob(id, []State{UploadComplete, JobComplete, Aborted, Failed}, func(job *Job) error {
		job.State = Aborted // first, so that a crash leaves no job with half its files
		return errors.Join(i.save(job), os.RemoveAll(i.path(jobsFolder, id)))
	})
	return err
}

// ClaimJob marks a job whose turn has come as being applied. It is nil if the job has ended or gone.
func (i Inbox) ClaimJob(id string) (*Job, error) {
	job, err := i.move(id, InProgress, Result{}, UploadComplete, InProgress)
	if errors.Is(err, ErrNoJob) || errors.Is(err, ErrJobState) {
		return nil, nil
	}
	return job, err
}

// EndJob records the result of a claimed job, unless that has been done.
func (i Inbox) EndJob(id string, result Result) error {
	state := JobComplete
	if result.Error != "" {
		state = Failed
	}
	if _, err := i.move(id, state, result, InProgress); !errors.Is(err, ErrNoJob) && !errors.Is(err, ErrJobState) {
		return err
	}
	return nil
}

// scrubJobs also removes the files that a crash left with an ended job. The caller has the lock.
func (i Inbox) scrubJobs() error {
	jobs, err := i.Jobs()
	for _, job := range jobs {
		if job.Error != "" && job.Error != purgedReason {
			job.Error = "the reason was removed by a purge"
		}
		if job.State.Ended() {
			err = errors.Join(err, i.save(job))
		}
	}
	return err
}

const purgedReason = "a purge removed its files before it was closed, and none of it was loaded; send them again in a new job"

// PurgeOpenJobs fails each open job that has files, which may hold deleted rows, and lists those jobs. Their senders
// hear of it at the next call, before any row was promised to be loaded.
func (i Inbox) PurgeOpenJobs() (ids []string, err error) {
	err = i.locked(func() error {
		jobs, err := i.Jobs()
		for _, job := range jobs {
			entries, listErr := os.ReadDir(i.path(jobsFolder, job.ID)) // an unfinished upload counts too
			if err = errors.Join(err, listErr); job.State == Open && len(entries) > 1 {
				job.State, job.Error, job.Modified = Failed, purgedReason, now()
				ids, err = append(ids, job.ID), errors.Join(err, i.save(job))
			}
		}
		return err
	})
	return ids, err
}
