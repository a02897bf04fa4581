package schedule

import (
	"encoding/json"
	"errors"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"time"

	"github.com/tarndata/tarn/internal/pipeline"
)

// cronRecord remembers how far each cron line has been served, so that times missed while the server was down or
// the step paused cause one run. Losing it costs at most that run.
type cronRecord struct {
	path  string
	log   *slog.Logger
	marks map[string]cronMark // by step id
}

type cronMark struct {
	Line     string    `json:"line"`
	Timezone string    `json:"timezone,omitempty"`
	Served   time.Time `json:"served"`
	// Unsent is set from a turn until what it has to send is sent.
	Unsent bool `json:"unsent,omitempty"`
}

func loadCronRecord(dir string, log *slog.Logger) cronRecord {
	c := cronRecord{path: filepath.Join(dir, "cron.json"), log: log}
	text, err := os.ReadFile(c.path)
	if err == nil {
		err = json.Unmarshal(text, &c.marks)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		log.Warn("could not read when cron lines last ran; each runs at its next time", "error", err)
	}
	return c
}

// plan gives each cron step its next time. A new or changed line counts from now.
func (c *cronRecord) plan(entries map[string]*entry, now time.Time) {
	marks := map[string]cronMark{}
	for id, e := range entries {
		if !e.Schedule.IsCron() {
			continue
		}
		mark, known := c.marks[id]
		if !known {
			mark = c.marks[e.FormerID]
		}
		if mark.Line != e.Schedule.Schedule || mark.Timezone != e.Schedule.Timezone {
			mark = cronMark{e.Schedule.Schedule, e.Schedule.Timezone, now, mark.Unsent}
		}
		if mark.Unsent && e.Delivers {
			e.owed = mark.Served
		}
		marks[id], e.cronAt = mark, e.Schedule.Next(earliest(mark.Served, now))
	}
	if !maps.Equal(marks, c.marks) {
		c.marks = marks
		c.save()
	}
}

func (c *cronRecord) ran(step *pipeline.Step, at time.Time, owes bool) {
	c.marks[step.ID] = cronMark{step.Schedule.Schedule, step.Schedule.Timezone, at, owes}
	c.save()
}

func (c *cronRecord) sent(id string) {
	if mark := c.marks[id]; mark.Unsent {
		mark.Unsent = false
		c.marks[id] = mark
		c.save()
	}
}

func (c *cronRecord) save() {
	text, err := json.Marshal(c.marks)
	if err == nil {
		err = os.WriteFile(c.path+".new", text, 0o666)
	}
	if err == nil {
		err = os.Rename(c.path+".new", c.path)
	}
	if err != nil {
		c.log.Error("could not note when cron lines last ran", "error", err)
	}
}
