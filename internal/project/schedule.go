package project

import (
	"strings"
	"time"
	_ "time/tzdata" // zones must not depend on the host

	"github.com/robfig/cron/v3"

	"github.com/tarndata/tarn/internal/schema"
)

// The schedules that are not cron lines.
const (
	OnChange = "on_change"
	Manual   = "manual"
)

// Scheduled says when a definition runs.
type Scheduled struct {
	Schedule string `yaml:"schedule"` // OnChange (also when not given), Manual or a cron line
	Timezone string `yaml:"timezone"` // of the cron line; empty is UTC
	cron     cron.Schedule
}

// IsManual reports whether the definition runs only when it is named.
func (s Scheduled) IsManual() bool { return s.Schedule == Manual }

// IsCron reports whether the definition runs by the clock.
func (s Scheduled) IsCron() bool { return s.cron != nil }

// Next is the first time after the given one that the cron line names. It is zero without a cron line.
func (s Scheduled) Next(after time.Time) time.Time {
	if s.cron == nil {
		return time.Time{}
	}
	return s.cron.Next(after)
}

func (s *Scheduled) checkSchedule(d *decoder, source Source) {
	s.Schedule = strings.TrimSpace(s.Schedule)
	switch word := strings.ToLower(s.Schedule); word {
	case "":
		s.Schedule = OnChange
	case OnChange, Manual:
		s.Schedule = word
	default:
		s.parseCron(d, source)
		return
	}
	if s.Timezone != "" {
		d.faultf(source.Place("timezone"), "timezone: applies to a cron schedule, and this schedule is %s; remove it", s.Schedule)
	}
}

func (s *Scheduled) parseCron(d *decoder, source Source) {
	at := source.Place("schedule")
	if strings.Contains(s.Schedule, "TZ=") {
		d.faultf(at, "give the schedule's zone under timezone:, not in the cron line")
		return
	}
	parsed, err := cron.ParseStandard(s.Schedule)
	if err != nil {
		d.faultf(at, "schedule %q%s is not on_change, manual or a cron line such as \"0 6 * * *\": %v",
			s.Schedule, schema.DidYouMean(s.Schedule, []string{OnChange, Manual}), err)
		return
	}
	if spec, ok := parsed.(*cron.SpecSchedule); ok {
		spec.Location = d.zone(source.Place("timezone"), s.Timezone)
	}
	if parsed.Next(time.Unix(0, 0)).IsZero() {
		d.faultf(at, "schedule %q never comes; check its day and month", s.Schedule)
		return
	}
	s.cron = parsed
}

// zone is UTC for no name, and after reporting an unknown one.
func (d *decoder) zone(at Position, name string) *time.Location {
	location, err := time.LoadLocation(name)
	if err != nil || name == "Local" {
		d.faultf(at, "unknown time zone %q; use a name such as Europe/Oslo or UTC", name)
		return time.UTC
	}
	return location
}
