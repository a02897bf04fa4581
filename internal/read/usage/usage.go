package usage

import (
	"fmt"
	"math"
	"slices"
)

// Turn is one step's part in one run.
type Turn struct {
	Name, Kind string
	Streaming  bool
	Scheduled  bool // it has a cron line
	Rebuilt    bool
	Idle       bool // it found nothing to do
	Reason     string
	// Rows is the larger of rows in and rows out, as Data 360 counts. AllRows is that figure for a full run.
	Rows, AllRows int64
}

// Line sums one step's turns.
type Line struct {
	Name     string  `json:"name"`
	Kind     string  `json:"kind"`
	Runs     int64   `json:"runs"`
	Rebuilds int64   `json:"rebuilds"`
	Idle     int64   `json:"idle"`
	Rows     int64   `json:"rows_processed"`
	Credits  float64 `json:"credits"`
	// FullCredits is the price had every run that found work been a full one.
	FullCredits float64 `json:"credits_if_full"`

	scheduled  bool
	lastReason string
}

// Report is what runs processed, and what that would cost in Data 360.
type Report struct {
	Steps       []*Line  `json:"steps"`
	Rows        int64    `json:"rows_processed"`
	Credits     float64  `json:"credits"`
	FullCredits float64  `json:"credits_if_full"`
	Dollars     float64  `json:"dollars"`
	Waste       []string `json:"waste"`
	Card        *Card    `json:"rate_card"`
}

// Summarize sums turns, given oldest first.
func Summarize(card *Card, turns []Turn) *Report {
	report := &Report{Steps: []*Line{}, Waste: []string{}, Card: card}
	for _, turn := range turns {
		i := slices.IndexFunc(report.Steps, func(l *Line) bool { return l.Name == turn.Name && l.Kind == turn.Kind })
		if i < 0 {
			i, report.Steps = len(report.Steps), append(report.Steps, &Line{Name: turn.Name, Kind: turn.Kind})
		}
		report.Steps[i].add(card, turn)
	}
	for _, line := range report.Steps {
		report.Rows += line.Rows
		report.Credits, report.FullCredits = sum(report.Credits, line.Credits), sum(report.FullCredits, line.FullCredits)
		if waste := line.waste(); waste != "" {
			report.Waste = append(report.Waste, waste)
		}
	}
	report.Dollars = math.Round(report.Credits*card.Dollars/10) / 1e4
	return report
}

func sum(a, b float64) float64 { return math.Round((a+b)*1e6) / 1e6 }

func (l *Line) add(card *Card, turn Turn) {
	l.Runs, l.scheduled = l.Runs+1, turn.Scheduled
	if turn.Idle {
		l.Idle++
		return
	}
	if turn.Rebuilt {
		l.Rebuilds, l.lastReason = l.Rebuilds+1, turn.Reason
	}
	l.Rows += turn.Rows
	l.Credits = sum(l.Credits, card.Credits(turn.Kind, turn.Streaming, turn.Rows))
	l.FullCredits = sum(l.FullCredits, card.Credits(turn.Kind, turn.Streaming, max(turn.Rows, turn.AllRows)))
}

func (l *Line) waste() string {
	const fewestToJudge = 3
	switch worked := l.Runs - l.Idle; {
	case l.Rebuilds >= fewestToJudge && 2*l.Rebuilds > worked:
		return fmt.Sprintf("%s %s keeps rebuilding (%d of %d runs; last because %s)", l.Kind, l.Name, l.Rebuilds, worked, l.lastReason)
	case l.scheduled && l.Idle >= fewestToJudge && l.Idle > 2*worked:
		return fmt.Sprintf("%s %s has a schedule that mostly finds nothing (%d of %d runs); use schedule: on_change", l.Kind, l.Name, l.Idle, l.Runs)
	}
	return ""
}
