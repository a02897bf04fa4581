package pipeline

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tarndata/tarn/internal/activate"
	"github.com/tarndata/tarn/internal/operator/hold"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/project"
)

// alertNote starts the name of the note in which an alert remembers what it has told.
const alertNote = "alert:"

// What an alert tells of a step, beside Failing and Held.
const (
	late      Freshness = "late"
	recovered Freshness = "recovered"
)

type alertState struct {
	Home     string             `json:"home"`
	Troubles map[string]trouble `json:"troubles"` // by step id
}

// trouble is a step's present one. Told is the state that the receiver last heard of.
type trouble struct {
	State Freshness `json:"state"`
	Since time.Time `json:"since"`
	Told  Freshness `json:"told,omitempty"`
}

// notice is the body of an alert. It has no reason, since those may quote rows.
type notice struct {
	Text    string    `json:"text"`
	ID      string    `json:"id"` // the same on every try
	Alert   string    `json:"alert"`
	Project string    `json:"project"`
	Step    string    `json:"step"`
	State   Freshness `json:"state"`
	Since   time.Time `json:"since"`
	Code    hold.Code `json:"code,omitempty"`
	Checks  []string  `json:"checks,omitempty"`
}

// Alert tells each alert's receiver what has changed since it last heard. A server's failures wait for the alert's `after`,
// since a retry may mend them. What cannot be sent is tried again by the next call.
func (p *Pipeline) Alert(ctx context.Context) error { return p.alert(ctx, true, RunOptions{}) }

func (p *Pipeline) alert(ctx context.Context, retries bool, request RunOptions) error {
	if len(p.Project.Alerts) == 0 || p.IsBranch() {
		return nil
	}
	lease, err := p.lake.Lease(ctx, "alerts")
	if err != nil {
		return err
	}
	defer lease.Release()
	statuses, err := p.Status(ctx)
	if err != nil {
		return err
	}
	var errs []error
	for _, definition := range p.Project.Alerts {
		t := &teller{Pipeline: p, Alert: definition, now: p.options.Now().UTC(), retries: retries}
		if err := t.tellAll(lease.Context(), statuses, request.Accept && containsFold(request.Names, definition.Name)); err != nil {
			errs = append(errs, fmt.Errorf("alert %s: %w", definition.Name, err))
		}
	}
	return errors.Join(errs...)
}

// teller is one alert's turn.
type teller struct {
	*Pipeline
	Alert   *project.Alert
	now     time.Time
	retries bool
	state   alertState
	saved   string
	copyOf  string
}

func (t *teller) tellAll(ctx context.Context, statuses []ObjectStatus, acceptsCopy bool) error {
	if err := t.load(ctx, acceptsCopy); err != nil {
		return err
	}
	steps := map[string]ObjectStatus{}
	var ids []string
	for _, s := range statuses {
		if id := step.ID(s.Kind, s.Name); s.Kind != "" && steps[id].Name == "" {
			steps[id], ids = s, append(ids, id)
		}
	}
	maps.DeleteFunc(t.state.Troubles, func(id string, _ trouble) bool { return steps[id].Name == "" })
	for _, id := range ids {
		t.observe(id, steps[id])
	}
	err := t.save(ctx)
	for _, id := range ids {
		if known, troubled := t.state.Troubles[id]; err == nil && troubled && t.isDue(known) {
			err = t.tell(ctx, id, steps[id], known)
		}
	}
	return err
}

func (t *teller) load(ctx context.Context, acceptsCopy bool) error {
	home, err := t.lake.Home(ctx)
	if err != nil {
		return err
	}
	notes, err := t.lake.Notes(ctx, alertNote)
	t.saved, t.state.Troubles = notes[strings.ToLower(t.Alert.Name)], map[string]trouble{}
	_ = json.Unmarshal([]byte(t.saved), &t.state) // a new alert has told nothing
	lives, _ := residenceAt(home, t.state.Home)
	if acceptsCopy {
		lives.CopyOf = ""
	}
	t.state.Home, t.copyOf = lives.String(), lives.CopyOf
	return err
}

func (t *teller) save(ctx context.Context) error {
	encoded, _ := json.Marshal(t.state) // plain data always encodes
	if string(encoded) == t.saved {
		return nil
	}
	t.saved = string(encoded)
	return t.lake.SetNotes(ctx, map[string]string{alertNote + strings.ToLower(t.Alert.Name): t.saved}, "")
}

// observe notes a step's state. One that only waits for its next try has not recovered.
func (t *teller) observe(id string, s ObjectStatus) {
	known, troubled := t.state.Troubles[id]
	state := s.State
	switch {
	case state == Failing || state == Held:
	case s.lateness(t.now, patienceOf(t.Alert)) != "":
		state = late
	case !troubled, s.State != Fresh && !s.lastWorked:
		return
	case known.Told == "":
		delete(t.state.Troubles, id)
		return
	default:
		state = recovered
	}
	if state != known.State {
		t.state.Troubles[id] = trouble{state, t.now, known.Told}
	}
}

func (t *teller) isDue(known trouble) bool {
	return known.State != known.Told && (known.State != Failing || !t.retries || t.now.Sub(known.Since) >= t.Alert.After)
}

func (t *teller) tell(ctx context.Context, id string, s ObjectStatus, known trouble) error {
	if t.copyOf != "" {
		return fmt.Errorf("not sent, since this project is a copy of the one whose catalog is %s; `tarn run %s --accept` lets it send", t.copyOf, t.Alert.Name)
	}
	n := notice{
		ID: hold.Identify(t.state.Home, t.Alert.Name, id, known.State, known.Since), Alert: t.Alert.Name, Project: filepath.Base(t.Project.Dir),
		Step: id, State: known.State, Since: known.Since,
	}
	if s.Hold != nil {
		n.Code = s.Hold.Code
		for _, failure := range s.Hold.Checks {
			n.Checks = append(n.Checks, failure.Check)
		}
	}
	n.Text = fmt.Sprintf("Tarn, in %s: %s %s %s", n.Project, s.Kind, s.Name, t.describe(n, s))
	if err := activate.Notify(ctx, t.Alert.To, n); err != nil {
		return fmt.Errorf("%w; it is tried again later", err)
	}
	if known.Told = known.State; known.State == recovered {
		delete(t.state.Troubles, id)
	} else {
		t.state.Troubles[id] = known
	}
	return t.save(ctx)
}

func (t *teller) describe(n notice, s ObjectStatus) string {
	const more = ". `tarn status` says why, and how to go on."
	switch {
	case n.State == recovered:
		return "has recovered."
	case n.State == late:
		return "is late: " + s.lateness(t.now, patienceOf(t.Alert)) + "."
	case len(n.Checks) > 0:
		return fmt.Sprintf("is held by the check \"%s\"", strings.Join(n.Checks, `" and "`)) + more
	case n.State == Held:
		return fmt.Sprintf("is held (%s)", n.Code) + more
	}
	return "has failed" + more
}

// withoutAlerts takes out of a request the names that only alerts have.
func (p *Pipeline) withoutAlerts(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		_, unknown := p.stepsNamed(name)
		return unknown != nil && slices.ContainsFunc(p.Project.Alerts, func(alert *project.Alert) bool { return strings.EqualFold(alert.Name, name) })
	})
}
