package pipeline

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tarndata/tarn/internal/erase"
	"github.com/tarndata/tarn/internal/render"
	"github.com/tarndata/tarn/internal/schema"
)

// Receipt says what an erasure did. It has no personal data, except after a dry run.
type Receipt struct {
	ID     string    `json:"id"`
	Time   time.Time `json:"time"`
	DryRun bool      `json:"dry_run,omitempty"`
	Lifted bool      `json:"lifted,omitempty"`
	People int       `json:"people"`

	Objects        []ErasedObject `json:"objects"`
	WaitingRecords int64          `json:"waiting_records,omitempty" doc:"Those taken out of requests that were not loaded yet"`
	Branches       []string       `json:"branches,omitempty"`
	Told           []string       `json:"told,omitempty" doc:"The activations and actions that have sent the removals"`
	NotReached     []string       `json:"not_reached"`
	Doubts         []string       `json:"doubts,omitempty" doc:"Who else might go with them; only in a dry run"`
}

// ErasedObject is one object's part.
type ErasedObject struct {
	Name    string            `json:"name"`
	Rows    int64             `json:"rows" doc:"Present rows"`
	Past    int64             `json:"past_rows" doc:"Stored copies of their earlier rows"`
	Records []json.RawMessage `json:"records,omitempty" doc:"The present rows in full; only in a dry run"`

	found int64 // present rows that were found to be theirs
}

func (r *Receipt) missed(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(r.NotReached, text) {
		r.NotReached = append(r.NotReached, text)
	}
}

func (r *Receipt) noteFinding(found *erase.Finding) {
	if r.People = found.People; r.DryRun {
		r.Doubts = found.Doubts
	}
	if found.Shared > 0 {
		r.missed("%s of theirs that other people or accounts have too, and keep", render.Counted(int64(found.Shared), "email address or phone number"))
	}
	for _, held := range found.Held {
		if held.Left > 0 && held.IsStream {
			r.missed("%s of other people or accounts in %s that have an id or address of theirs", render.Counted(int64(held.Left), "row"), held.Table.Name)
		}
		o := ErasedObject{Name: held.Table.Name.String(), found: int64(len(held.Rows))}
		if r.DryRun {
			o.Rows, o.Past = o.found, int64(held.Past)
			for _, row := range held.Rows {
				o.Records = append(o.Records, render.AppendObject(nil, held.Table.FieldNames(), row))
			}
		}
		if len(held.Rows)+held.Past > 0 {
			r.Objects = append(r.Objects, o)
		}
	}
}

// noteErased gives how many of the object's present rows had been found.
func (r *Receipt) noteErased(name schema.Name, deleted, past int64) (found int64) {
	at := slices.IndexFunc(r.Objects, func(o ErasedObject) bool { return strings.EqualFold(o.Name, name.String()) })
	if at < 0 && deleted+past == 0 {
		return 0
	} else if at < 0 {
		at, r.Objects = len(r.Objects), append(r.Objects, ErasedObject{Name: name.String()})
	}
	r.Objects[at].Rows, r.Objects[at].Past = deleted, max(past-deleted, 0)
	return r.Objects[at].found
}

const keptInTopic = "the earlier messages of %s, until the topic %s is compacted or they expire"

// noteUnreachable names what Tarn cannot change.
func (r *Receipt) noteUnreachable(p *Pipeline) {
	for _, s := range p.Project.Streams {
		holds := slices.ContainsFunc(r.Objects, func(o ErasedObject) bool { return strings.EqualFold(o.Name, string(schema.Lake)+"."+s.Name) })
		switch {
		case s.API != nil && p.lake.Shared():
			r.missed("requests to stream %s that wait at other servers; loading them leaves the people out", s.Name)
		case !holds:
		case s.Files.IsSet():
			r.missed("the source files of stream %s (%s)", s.Name, s.Files.Value)
		default:
			r.missed("the system that stream %s comes from", s.Name)
		}
	}
	for _, a := range p.Project.Activations {
		if a.To.Files != "" {
			r.missed("the files that activation %s has written (%s)", a.Name, a.To.Files)
		} else if a.To.Topic != "" {
			r.missed(keptInTopic, "activation "+a.Name, a.To.Topic)
		}
	}
	for _, a := range p.Project.Actions {
		if a.To.Topic != "" {
			r.missed(keptInTopic, "action "+a.Name, a.To.Topic)
		}
	}
	if p.lake.Shared() {
		r.missed("PostgreSQL's write-ahead log, replicas and dumps of the catalog")
	}
	r.missed("backups, copies of the project, old versions of objects in a bucket, and whatever others have read or downloaded")
}
