package pipeline

import (
	"context"
	"errors"
	"slices"

	"github.com/tarndata/tarn/internal/identity"
	"github.com/tarndata/tarn/internal/operator/hold"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/read/access"
	"github.com/tarndata/tarn/internal/schema"
)

// Withheld stands in for a message. Any may quote rows or lines of files, so a role gets only codes and counts.
// Each function here copies what is safe, so that a field which is added to a report stays out until it is named.
const Withheld = "the details are not shown to a role, since they may quote rows; an admin sees them"

func withheld(message string) string {
	if message == "" {
		return ""
	}
	return Withheld
}

func withheldHold(h *hold.Hold) *hold.Hold {
	if h == nil {
		return nil
	}
	return &hold.Hold{Code: h.Code, Effect: Withheld, Rows: h.Rows, Checks: h.Checks}
}

// WithoutMessages is the report for a role.
func (s StepReport) WithoutMessages() StepReport {
	report := StepReport{
		Name: s.Name, Kind: s.Kind, Mode: s.Mode, Cause: s.Cause, Engine: s.Engine, Seconds: s.Seconds, Streaming: s.Streaming,
		RowsRead: s.RowsRead, Inserted: s.Inserted, Updated: s.Updated, Deleted: s.Deleted, Rejected: s.Rejected, InputRows: s.InputRows, Delivered: s.Delivered,
		Blocked: s.Blocked, Canceled: s.Canceled, Held: s.Held, Hold: withheldHold(s.Hold), Checks: s.Checks,
	}
	if s.Mode == Failed || s.Blocked {
		report.Reason = Withheld
	}
	return report
}

// Unrestricted lifts the context's role, for a report that is then cut down for it.
func Unrestricted(ctx context.Context) context.Context { return access.WithRole(ctx, "") }

// StatusFor gives the context's role the states of the objects that it reads.
func (p *Pipeline) StatusFor(ctx context.Context, status func(context.Context) ([]ObjectStatus, error)) ([]ObjectStatus, error) {
	rights, err := p.Rights(ctx)
	if err != nil {
		return nil, err
	}
	all, err := status(Unrestricted(ctx))
	if rights == nil || err != nil {
		return all, err
	}
	shown := []ObjectStatus{}
	for _, s := range all {
		if s.Object == "" || !rights.Reads(schema.ParseName(s.Object)) {
			continue
		}
		if s.State == Stale {
			s.Detail = ""
		}
		shown = append(shown, ObjectStatus{
			Name: s.Name, Object: s.Object, Kind: s.Kind, State: s.State, Detail: withheld(s.Detail), Mode: s.Mode, Schedule: s.Schedule, Paused: s.Paused,
			Rows: s.Rows, Version: s.Version, UpdatedAt: s.UpdatedAt, Rejected: s.Rejected, Backlog: s.Backlog, Processing: s.Processing,
			Held: s.Held, Hold: withheldHold(s.Hold), Late: withheld(s.Late), Checks: s.Checks, ByClockOnly: s.ByClockOnly,
		})
	}
	return shown, nil
}

// HistoryFor is History for the context's role.
func (p *Pipeline) HistoryFor(ctx context.Context, limit int) ([]PastRun, error) {
	rights, err := p.Rights(ctx)
	if err != nil {
		return nil, err
	}
	runs, err := p.History(ctx, limit)
	if rights == nil {
		return runs, err
	}
	for _, run := range runs {
		for i, report := range run.Steps {
			run.Steps[i] = report.WithoutMessages()
		}
	}
	return runs, err
}

// LineageFor is Lineage for the context's role: the steps whose objects it reads, without their faults.
func (p *Pipeline) LineageFor(ctx context.Context) ([]Defined, error) {
	rights, err := p.Rights(ctx)
	if err != nil {
		return nil, err
	}
	all, err := p.Lineage(Unrestricted(ctx))
	if rights == nil || err != nil {
		return all, err
	}
	shown := []Defined{}
	for _, s := range all {
		d := Defined{Kind: s.Kind, Name: s.Name, Reads: slices.DeleteFunc(s.Reads, func(name string) bool { return !rights.Reads(schema.ParseName(name)) })}
		for _, table := range s.Writes {
			if shape := rights.Shape(table); shape != nil {
				d.Writes = append(d.Writes, shape)
			}
		}
		if len(d.Writes) > 0 {
			shown = append(shown, d)
		}
	}
	return shown, nil
}

// requireRecords stops a role that may not see which records a ruleset's profiles have.
func (n *node) requireRecords(rights *access.Rights) error {
	for _, table := range n.tables[:2] { // the unified object and the links
		if !rights.Reads(table.Name) {
			return unreadable(table.Name)
		}
		if id, _ := table.Field(table.Key[0]); rights.Masks(table, id) {
			return forbiddenf("%s.%s is masked for the role %s, so its profiles cannot be shown; query the other fields", table.Name, id.Name, rights.Role)
		}
	}
	return nil
}

// profileFor leaves out of a ruleset's explanation the values that a role may not read.
func (n *node) profileFor(rights *access.Rights, whole *identity.Explanation) *identity.Explanation {
	if rights == nil || whole == nil {
		return whole
	}
	links := func(all []identity.ProfileLink) []identity.ProfileLink {
		shown := []identity.ProfileLink{}
		for _, link := range all {
			shown = append(shown, identity.ProfileLink{From: link.From, To: link.To, Rule: link.Rule, Reason: "the matched values are not shown to a role"})
		}
		return shown
	}
	values := slices.DeleteFunc(whole.Values, func(value identity.ProfileValue) bool {
		field, _ := n.tables[0].Field(value.Field)
		return rights.Masks(n.tables[0], field)
	})
	return &identity.Explanation{
		Ruleset: whole.Ruleset, ID: whole.ID, Records: whole.Records, Links: links(whole.Links), Held: links(whole.Held), Capped: []identity.CappedValue{}, Values: values,
	}
}

// summaryFor keeps a ruleset's counts for a role.
func summaryFor(rights *access.Rights, s *identity.Summary) *identity.Summary {
	if rights == nil {
		return s
	}
	return &identity.Summary{
		Name: s.Name, Object: s.Object, Records: s.Records, Matched: s.Matched, Profiles: s.Profiles, ConsolidationRate: s.ConsolidationRate, Largest: s.Largest,
		CappedValues: s.CappedValues, CrowdedBlocks: s.CrowdedBlocks, HeldRecords: s.HeldRecords,
		Capped: []identity.CappedValue{}, Held: []identity.HeldRecord{}, Learned: []identity.LearnedRule{},
	}
}

// withFaults adds the faults that may be why a definition was not found.
func (p *Pipeline) withFaults(ctx context.Context, missing error) error {
	return errors.Join(missing, faultsFor(ctx, p.problems))
}

// faultsFor is nil if there are none. A role is not shown them, since they quote definitions and files.
func faultsFor(ctx context.Context, problems []project.Problem) error {
	switch {
	case !project.HasFaults(problems):
		return nil
	case access.RoleOf(ctx) != "":
		return errors.New("a definition has a fault; an admin sees it with `tarn check`")
	}
	return DefinitionError(problems)
}
