package data360

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/server/edit"
	"github.com/tarndata/tarn/internal/server/route"
)

// timetable is a schedule as the Connect API has it.
type timetable struct {
	Frequency   string   `json:"frequency"`
	Interval    int      `json:"interval,omitempty"`
	DaysOfWeek  []string `json:"daysOfWeek,omitempty"`
	DaysOfMonth []int    `json:"daysOfMonth,omitempty"`
	Time        struct {
		Hour     int    `json:"hour"`
		Minute   int    `json:"minute"`
		TimeZone string `json:"timeZone,omitempty"`
	} `json:"time,omitzero"`
	Next time.Time `json:"nextScheduledDate,omitzero"`
	// Cron is Tarn's own line, which may say more than the rest can.
	Cron string `json:"cron,omitempty"`
}

var weekdays = []string{"Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"}

func joined(numbers []int) string {
	return cmp.Or(strings.ReplaceAll(strings.Trim(fmt.Sprint(numbers), "[]"), " ", ","), "*")
}

// line is the timetable as a definition's schedule. It refuses what a cron line would only come near to.
func (t timetable) line() (string, error) {
	var days []int
	for _, name := range t.DaysOfWeek {
		day := slices.IndexFunc(weekdays, func(day string) bool { return strings.EqualFold(day, name) })
		if days = append(days, day); day < 0 {
			return "", badRequest("daysOfWeek takes names such as Monday, not %q", name)
		}
	}
	hour, minute, every := t.Time.Hour, t.Time.Minute, cmp.Or(t.Interval, 1)
	if hour < 0 || hour > 23 || minute < 0 || minute > 59 || every < 1 {
		return "", badRequest("a time has an hour from 0 to 23 and a minute from 0 to 59, and an interval is 1 or more")
	}
	switch frequency := strings.ToLower(t.Frequency); {
	case frequency == "none":
		return project.Manual, nil
	case frequency == "transform":
		return project.OnChange, nil
	case frequency == "minutely" && 60%every == 0:
		return fmt.Sprintf("%d/%d * * * %s", minute%every, every, joined(days)), nil
	case frequency == "hourly" && 24%every == 0:
		return fmt.Sprintf("%d %d/%d * * %s", minute, hour%every, every, joined(days)), nil
	case every == 1 && (frequency == "daily" || frequency == "weekly" && len(days) > 0):
		return fmt.Sprintf("%d %d * * %s", minute, hour, joined(days)), nil
	case every == 1 && frequency == "monthly" && len(t.DaysOfMonth) > 0:
		return fmt.Sprintf("%d %d %s * *", minute, hour, joined(t.DaysOfMonth)), nil
	}
	return "", badRequest("Tarn cannot keep that schedule; use None, Transform (on every change), Minutely or Hourly with an interval " +
		"that divides the hour or the day, Daily, Weekly with daysOfWeek, or Monthly with daysOfMonth")
}

func scheduleOf(s project.Scheduled) (t timetable) {
	if !s.IsCron() {
		return timetable{Frequency: map[bool]string{true: "None", false: "Transform"}[s.IsManual()]}
	}
	t.Cron, t.Next, t.Time.TimeZone = s.Schedule, s.Next(time.Now()).UTC(), cmp.Or(s.Timezone, "UTC")
	parts := strings.Fields(s.Schedule)
	if len(parts) != 5 { // such as @daily
		return t
	}
	// repeating reads "*", "*/5" and "2/5". Its step is 0 for one number.
	repeating := func(part string) (start, step int) {
		first, rest, _ := strings.Cut(part, "/")
		start, err := strconv.Atoi(first)
		if step, _ = strconv.Atoi(rest); err != nil {
			step = max(step, 1)
		}
		return start, step
	}
	numbers := func(part string) (numbers []int) {
		for item := range strings.SplitSeq(part, ",") {
			if n, err := strconv.Atoi(item); err == nil {
				numbers = append(numbers, n)
			}
		}
		return numbers
	}
	var minutes, hours int
	t.Time.Minute, minutes = repeating(parts[0])
	t.Time.Hour, hours = repeating(parts[1])
	for _, day := range numbers(parts[4]) {
		t.DaysOfWeek = append(t.DaysOfWeek, weekdays[day%len(weekdays)])
	}
	switch t.Interval, t.DaysOfMonth = cmp.Or(minutes, hours, 1), numbers(parts[2]); {
	case minutes > 0:
		t.Frequency = "Minutely"
	case hours > 0:
		t.Frequency = "Hourly"
	case parts[2] != "*":
		t.Frequency = "Monthly"
	case parts[4] != "*":
		t.Frequency = "Weekly"
	default:
		t.Frequency = "Daily"
	}
	return t
}

func (a *API) getSchedule(r *http.Request) (any, error) {
	t, err := findTransform(a.Scheduler.Pipeline(), r.PathValue("name"))
	if err != nil {
		return nil, err
	}
	return scheduleOf(t.Scheduled), nil
}

func (a *API) putSchedule(r *http.Request) (any, error) {
	var wanted timetable
	if err := route.ReadJSON(r, &wanted); err != nil {
		return nil, err
	}
	line, err := wanted.line()
	if err != nil {
		return nil, err
	}
	settings, name := project.Map{{Key: "schedule", Value: line}, {Key: "timezone"}}, r.PathValue("name")
	if zone := wanted.Time.TimeZone; zone != "" && line != project.Manual && line != project.OnChange {
		settings[1].Value = zone
	}
	described, err := a.saveTransform(r, name, func(draft *edit.Draft) error {
		if _, err := draft.Find(transforms, name); err != nil {
			return err
		}
		return draft.Set(transforms, name, settings, "")
	})
	return described["schedule"], err
}
