package server

import (
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schedule"
)

// metrics counts what happens as it does, and reads the state of things when it is scraped.
type metrics struct {
	scheduler                   *schedule.Scheduler
	registry                    *prometheus.Registry
	requests, turns, rows       *prometheus.CounterVec
	requestSeconds, stepSeconds *prometheus.HistogramVec
}

var (
	objectRows    = prometheus.NewDesc("tarn_object_rows", "Rows in the object.", []string{"object"}, nil)
	objectVersion = prometheus.NewDesc("tarn_object_version", "Commits that have changed the object's rows.", []string{"object"}, nil)
	objectChanged = prometheus.NewDesc("tarn_object_changed_timestamp_seconds", "When the object's rows last changed.", []string{"object"}, nil)
	lagSeconds    = prometheus.NewDesc("tarn_lag_seconds", "Age of the oldest known change that has not reached the object.", []string{"step", "object"}, nil)
	failuresInRow = prometheus.NewDesc("tarn_consecutive_failures", "Attempts that have failed in a row.", []string{"step", "object"}, nil)
	paused        = prometheus.NewDesc("tarn_paused", "1 if automatic runs are held.", []string{"step", "object"}, nil)
	checkFailed   = prometheus.NewDesc("tarn_check_failed", "1 if the check fails, on the stored rows or on the change that it holds.", []string{"check", "object"}, nil)
	checkRows     = prometheus.NewDesc("tarn_check_offending_rows", "Rows that offend, tolerated or not.", []string{"check", "object"}, nil)
	brokenEdit    = prometheus.NewDesc("tarn_definitions_broken", "1 if the definition files have a fault.", nil, nil)
)

func newMetrics(scheduler *schedule.Scheduler) *metrics {
	m := &metrics{scheduler: scheduler, registry: prometheus.NewRegistry()}
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return promauto.With(m.registry).NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	histogram := func(name, help, label string) *prometheus.HistogramVec {
		buckets := []float64{.005, .02, .05, .2, .5, 2, 10, 60, 600}
		return promauto.With(m.registry).NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, []string{label})
	}
	m.requests = counter("tarn_http_requests_total", "Requests answered.", "route", "status")
	m.requestSeconds = histogram("tarn_http_request_seconds", "Time taken to answer.", "route")
	m.turns = counter("tarn_step_runs_total", "Turns of the step, by mode: full, incremental, skipped or failed.", "step", "mode")
	m.rows = counter("tarn_step_rows_total", "Rows that the step has read, inserted, updated, deleted, rejected or delivered.", "step", "action")
	m.stepSeconds = histogram("tarn_step_seconds", "Time taken by turns that did work.", "step")
	m.registry.MustRegister(m, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

func (m *metrics) handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4})
}

func (m *metrics) request(pattern string, status int, took time.Duration) {
	m.requests.WithLabelValues(pattern, strconv.Itoa(status)).Inc()
	m.requestSeconds.WithLabelValues(pattern).Observe(took.Seconds())
}

// count follows the scheduler's events until they end.
func (m *metrics) count(events <-chan schedule.Event) error {
	for event := range events {
		if event.Kind != schedule.StepFinished || event.Report == nil {
			continue
		}
		r := event.Report
		id := step.ID(r.Kind, r.Name)
		m.turns.WithLabelValues(id, string(pipeline.Failed)) // a series that starts at 0 shows its first failure as a rise
		m.turns.WithLabelValues(id, string(r.Mode)).Inc()
		if r.Worked() {
			m.stepSeconds.WithLabelValues(id).Observe(r.Seconds)
		}
		for action, rows := range map[string]int64{
			"read": r.RowsRead, "inserted": r.Inserted, "updated": r.Updated, "deleted": r.Deleted, "rejected": r.Rejected, "delivered": r.Delivered,
		} {
			m.rows.WithLabelValues(id, action).Add(float64(max(rows, 0)))
		}
	}
	return nil
}

// Describe implements prometheus.Collector.
func (m *metrics) Describe(descriptions chan<- *prometheus.Desc) {
	for _, d := range []*prometheus.Desc{objectRows, objectVersion, objectChanged, lagSeconds, failuresInRow, paused, checkFailed, checkRows, brokenEdit} {
		descriptions <- d
	}
}

// Collect implements prometheus.Collector.
func (m *metrics) Collect(values chan<- prometheus.Metric) {
	gauge := func(description *prometheus.Desc, value float64, labels ...string) {
		values <- prometheus.MustNewConstMetric(description, prometheus.GaugeValue, value, labels...)
	}
	one := map[bool]float64{true: 1}
	gauge(brokenEdit, one[project.HasFaults(m.scheduler.Problems())])
	for _, lag := range m.scheduler.Lag() {
		gauge(lagSeconds, lag.Seconds, lag.Step, lag.Object)
		gauge(failuresInRow, float64(lag.Failures), lag.Step, lag.Object)
		gauge(paused, one[lag.Paused], lag.Step, lag.Object)
	}
	checks, err := m.scheduler.Checks(context.Background())
	if err != nil {
		values <- prometheus.NewInvalidMetric(checkFailed, err)
	}
	for _, check := range checks {
		gauge(checkFailed, one[check.Outcome == pipeline.CheckFailed], check.Name, check.Object)
		gauge(checkRows, float64(check.Rows), check.Name, check.Object)
	}
	objects, err := m.scheduler.Pipeline().Stored(context.Background())
	if err != nil {
		values <- prometheus.NewInvalidMetric(objectRows, err)
	}
	for _, object := range objects {
		gauge(objectRows, float64(object.Rows), object.Name.String())
		gauge(objectVersion, float64(object.Version), object.Name.String())
		gauge(objectChanged, float64(max(object.UpdatedAt.Unix(), 0)), object.Name.String())
	}
}
