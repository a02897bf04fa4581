package pipeline

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/tarndata/tarn/internal/define/model"
	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/erase"
	"github.com/tarndata/tarn/internal/ingest"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/delta"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

// An erasure first stores whom it is for, and keeps them out. Every later part can be done again, so a killed one is
// finished by the next. What it stored goes last.

// jobID is the step that holds the erasure under way, in the value jobKey. It is empty while only pages remain to be cleared.
const (
	jobID  = erase.ListID + ":job"
	jobKey = "subject"
)

// EraseRequest names people, and says what to do about them. One that names nobody finishes an erasure that was cut short.
type EraseRequest struct {
	Object    string   `json:"object,omitempty" doc:"What the ids are of, such as Individual or a stream"`
	IDs       []string `json:"ids,omitempty"`
	Qualifier *string  `json:"qualifier,omitempty" doc:"Whose ids they are, where sources share them"`
	Emails    []string `json:"emails,omitempty"`
	Phones    []string `json:"phones,omitempty"`
	Only      bool     `json:"only,omitempty" doc:"Leave alone the records that identity has linked to those named"`
	Accept    bool     `json:"accept,omitempty" doc:"Go on although somebody else might go with them"`
	DryRun    bool     `json:"dry_run,omitempty" doc:"List what is held about them, and change nothing"`
	Lift      bool     `json:"lift,omitempty" doc:"Let erased people return"`
}

func (r EraseRequest) namesNobody() bool { return len(r.IDs)+len(r.Emails)+len(r.Phones) == 0 }

// DoubtError says who else might go with the people of a request. It quotes ids and addresses.
type DoubtError []string

func (e DoubtError) Error() string {
	return "nothing was erased, since somebody else might go too:\n  " + strings.Join(e, "\n  ") +
		"\n--dry-run shows the rows. Name the person by id instead, leave linked records alone with --only, or use --accept if all of this is meant"
}

// Erase takes people out of the lake and its branches, tells the destinations, and keeps them out.
func (p *Pipeline) Erase(ctx context.Context, request EraseRequest) (*Receipt, error) {
	if err := errors.Join(p.refuseInBranch("an erasure"), p.requireWellFormed()); err != nil {
		return nil, err
	}
	receipt := &Receipt{ID: strings.ToLower(rand.Text()[:12]), Time: p.options.Now().UTC(), DryRun: request.DryRun, Objects: []ErasedObject{}, NotReached: []string{}}
	if request.DryRun {
		return receipt, p.withRenamedView(ctx, func(view *lake.View) error { return p.begin(ctx, view, request, receipt) })
	}
	return receipt, p.exclusively(ctx, func() error {
		ctx, done := p.lake.WhileLocked(ctx)
		defer done()
		_, err := p.carryRenames(ctx)
		if err == nil && !request.namesNobody() {
			err = p.withView(ctx, func(view *lake.View) error { return p.begin(ctx, view, request, receipt) })
		}
		if err != nil || request.Lift {
			return errors.Join(err, p.lake.Flush(ctx, func(*lake.Table) bool { return true }))
		}
		return p.carryOut(ctx, request, receipt)
	})
}

// begin finds the people. Unless that is all, it stores the job and the hashes, or lifts those.
func (p *Pipeline) begin(ctx context.Context, view *lake.View, request EraseRequest, receipt *Receipt) error {
	g := p.compile(ctx, view)
	if project.HasFaults(g.problems) {
		return fmt.Errorf("nothing was erased, since a definition with a fault may hide some of their rows:\n%w", DefinitionError(g.problems))
	}
	wanted := erase.Request{IDs: request.IDs, Qualifier: request.Qualifier, Emails: request.Emails, Phones: request.Phones, Only: request.Only}
	if len(request.IDs) > 0 {
		table, err := g.Table(schema.ParseName(request.Object), schema.Lake)
		if err != nil {
			return notFound{err}
		}
		wanted.Object = table.Name
	}
	list, err := erase.OpenList(ctx, view)
	if err != nil {
		return err
	}
	places := p.placesOf(g)
	return p.withSession(func(session engine.Session) error {
		if request.Lift {
			return p.lift(ctx, session, list, places, wanted, receipt)
		}
		found, err := places.Find(ctx, erase.Env{View: view, Session: session, Now: receipt.Time}, wanted, func(space string, keys []schema.Row) (bool, error) {
			return list.Has(ctx, session, space, keys)
		})
		if errors.Is(err, erase.ErrUnknown) {
			return notFound{err}
		} else if err != nil {
			return err
		}
		if receipt.noteFinding(found); request.DryRun {
			return nil
		} else if len(found.Doubts) > 0 && !request.Accept {
			return DoubtError(found.Doubts)
		}
		commit, err := list.Add(ctx, p.lake, session, found)
		if err == nil {
			err = p.saveJob(ctx, view, found.Subject)
		}
		if err != nil {
			return err
		}
		return p.lake.Commit(ctx, commit)
	})
}

func (p *Pipeline) lift(ctx context.Context, session engine.Session, list *erase.List, places *erase.Map, wanted erase.Request, receipt *Receipt) error {
	commit, people, err := list.Lift(ctx, p.lake, session, places, wanted)
	if receipt.People, receipt.Lifted = int(people), true; err != nil || receipt.DryRun {
		return err
	} else if people == 0 {
		return notFound{errors.New("nobody who was erased has that id or address; name them by one that they had")}
	}
	return p.lake.Commit(ctx, commit)
}

// job gives the people of the erasure under way. It is nil if there is none, and empty if only its last part is left.
func job(ctx context.Context, view *lake.View) (_ *erase.Subject, revision int64, err error) {
	state, err := view.Step(ctx, jobID)
	if err != nil || state.Revision == 0 {
		return nil, 0, err
	}
	subject := &erase.Subject{}
	if text := state.Values[jobKey]; text != "" {
		err = json.Unmarshal([]byte(text), subject)
	}
	return subject, state.Revision, err
}

// saveJob adds people to the erasure under way, or starts one.
func (p *Pipeline) saveJob(ctx context.Context, view *lake.View, subject *erase.Subject) error {
	earlier, revision, err := job(ctx, view)
	if err != nil {
		return err
	} else if earlier != nil {
		subject.Add(earlier)
	}
	text, _ := json.Marshal(subject) // plain data always encodes
	return p.lake.Commit(ctx, lake.Commit{Step: jobID, Revision: revision, Set: map[string]string{jobKey: string(text)}})
}

// ErrErasureUnfinished is in what is said while one has been cut short.
var ErrErasureUnfinished = errors.New("an erasure is under way or was cut short; `tarn erase` with no arguments finishes it")

// RequireNoErasure gives ErrErasureUnfinished while there is one.
func (p *Pipeline) RequireNoErasure(ctx context.Context) error {
	return p.withView(ctx, func(view *lake.View) error {
		if state, err := view.Step(ctx, jobID); err != nil || state.Revision == 0 {
			return err
		}
		return ErrErasureUnfinished
	})
}

// carryOut does all that follows from the stored job.
func (p *Pipeline) carryOut(ctx context.Context, request EraseRequest, receipt *Receipt) error {
	var subject *erase.Subject
	var revision int64
	err := p.withView(ctx, func(view *lake.View) (err error) { subject, revision, err = job(ctx, view); return err })
	if err == nil && subject == nil && request.namesNobody() {
		return errors.New("name whom to erase: an object and an id, --email or --phone")
	}
	if err == nil && subject.Values != nil {
		err = p.eraseBranches(ctx, subject, receipt)
	}
	e := &eraser{Pipeline: p, Subject: subject, receipt: receipt}
	if err == nil && subject.Values != nil {
		if err = e.erase(ctx); err == nil {
			err = p.lake.Commit(ctx, lake.Commit{Step: jobID, Revision: revision, Unset: []string{jobKey}})
		}
	}
	if err == nil {
		err = p.lake.Forget(ctx, func(*lake.Table) bool { return false }) // the job itself
	}
	if err != nil {
		return fmt.Errorf("%w\nThe erasure is not finished, and its people are kept out already. Run it again", err)
	}
	receipt.noteUnreachable(p)
	return p.lake.ForgetStep(ctx, jobID)
}

// eraseBranches comes first, so that none still borrows a file that holds the people. One that cannot be opened is dropped.
func (p *Pipeline) eraseBranches(ctx context.Context, subject *erase.Subject, receipt *Receipt) error {
	branches, err := p.Branches(ctx)
	for _, b := range branches {
		if err != nil {
			break
		}
		if b.Gone {
			receipt.missed("the branch that was in %s, which is not there or is on another machine; it has been dropped, so delete its folder wherever it is", b.Dir)
			err = p.lake.DropBranch(ctx, b.ID)
			continue
		}
		if err = p.eraseBranch(ctx, b.Dir, subject); err != nil {
			err = fmt.Errorf("in the branch %s, which `tarn branch --drop` removes: %w", b.Dir, err)
		}
		receipt.Branches = append(receipt.Branches, b.Dir)
	}
	return err
}

func (p *Pipeline) eraseBranch(ctx context.Context, dir string, subject *erase.Subject) (err error) {
	branch, err := Open(ctx, dir, Options{Now: p.options.Now, Memory: p.Memory() / 2, Observer: p.options.Observer})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, branch.Close()) }()
	return branch.exclusively(ctx, func() error {
		var found *erase.Finding
		if _, err := branch.carryRenames(ctx); err != nil {
			return err
		}
		err := branch.Read(ctx, func(view *lake.View, session engine.Session) (err error) {
			found, err = branch.placesOf(branch.compile(ctx, view)).Again(ctx, erase.Env{View: view, Session: session, Now: p.options.Now()}, subject)
			if err == nil {
				found.Add(subject)
				err = branch.saveJob(ctx, view, found.Subject) // what only the branch knows of them would be lost with their rows
			}
			return err
		})
		if err != nil {
			return err
		}
		return branch.carryOut(ctx, EraseRequest{}, &Receipt{})
	})
}

// placesOf works out where the project's objects hold ids and addresses.
func (p *Pipeline) placesOf(g *graph) *erase.Map {
	var objects []erase.Object
	for _, n := range g.nodes {
		for _, table := range n.tables {
			o := erase.Object{Table: table, IsStream: n.source != nil}
			if program, planned := n.Operator.(*delta.Program); planned {
				_, o.Plan = program.Plan(table.Name)
			}
			for _, c := range n.checks {
				if len(c.References) > 0 && c.Table == table {
					_, rows := c.Program.Plan(c.Offending())
					o.Checks = append(o.Checks, rows)
				}
			}
			objects = append(objects, o)
		}
	}
	return erase.NewMap(model.Of(p.Project), objects)
}

// guards has the places by which a graph's streams keep erased people out. They are worked out when one first needs them.
type guards struct {
	once   sync.Once
	places *erase.Map
}

// guard is nil unless the stream can hold somebody who was erased.
func (a *attempt) guard(ctx context.Context, view *lake.View, session engine.Session) (ingest.Erased, error) {
	if !erase.HasList(view) {
		return nil, nil
	}
	list, err := erase.OpenList(ctx, view)
	if err != nil {
		return nil, err
	}
	notes, err := a.notes.all(ctx)
	if err != nil {
		return nil, err
	}
	g := a.graph
	g.guards.once.Do(func() { g.guards.places = a.placesOf(g) })
	if guard := g.guards.places.Guard(list, erase.Env{View: view, Session: session, Now: a.now}, a.Writes[0], presentNames(notes)); guard != nil {
		return guard, nil
	}
	return nil, nil
}

// presentNames has, by the Name.ID that a stream or a model object once had, the one that it has now.
func presentNames(notes map[string]string) map[string]string {
	objectOf := strings.NewReplacer(step.ID(step.Stream, ""), string(schema.Lake)+".", step.ID(step.Mapping, ""), string(schema.Model)+".").Replace
	next := map[string]string{}
	for name, old := range notes {
		if id, isRename := strings.CutPrefix(name, renamedNote); isRename && old != "" {
			next[objectOf(old)] = objectOf(id)
		}
	}
	names := map[string]string{}
	for old := range next {
		for name, hops := next[old], 0; name != "" && hops <= len(next); name, hops = next[name], hops+1 {
			names[old] = name
		}
	}
	return names
}
