// Package schedule runs a project's steps when there is a reason to: a commit to what they read, a file, a request,
// a cron line, a relative date or a retry. It polls only files on S3 and the sources that it cannot follow.
//
// Events only mark steps as waiting. One goroutine runs rounds over the steps whose time has come, with no
// wait between: what arrives during one is the next one's work. Slow steps, deliveries and upkeep go on beside it.
// The lake's cursors are the truth, so a needless wake is harmless, and after a start or
// an edit every step is woken once, which is how missed work is caught up.
package schedule

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/tarndata/tarn/internal/ingest/api"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/project"
)

// gracePeriod is how long work in hand may go on after Run's context has ended.
const gracePeriod = 10 * time.Second

// Scheduler keeps one project current. It is safe for concurrent use.
type Scheduler struct {
	log         *slog.Logger
	clock       clock
	lock        *flock.Flock
	watcher     *watcher
	subscribers broadcast
	nudged      chan struct{}
	// alarmed asks for a look at the alerts, and failing has the steps whose last turn failed.
	alarmed chan struct{}
	failing sync.Map
	// running has the names of the steps at work.
	running   sync.Map
	reloading sync.Mutex
	// beside counts the deliveries, forks, jobs and upkeep under way.
	beside   sync.WaitGroup
	patience time.Duration
	// unfollow ends the running graph's subscriptions. reloading guards it.
	unfollow func()

	mu       sync.Mutex
	graph    *pipeline.Graph
	latest   *project.Project // the latest edit, good or not
	problems []project.Problem
	waiting  waitingEdits
	entries  map[string]*entry   // by step id
	versions map[string]version  // by object id; nil before the first round
	readers  map[string][]*entry // by object id
	sending  map[string]func()   // stops each step's delivery that is under way
	busy     map[string]*agenda  // the fork or upkeep that has a step, by its id
	reserved []*reservation
	inRound  bool
	untidy   map[string]untidy // by step id
	writers  map[api.Inbox]*api.Writer
	cron     cronRecord
	pauses   pipeline.Pauses
	jobs     []*Job
	// editedAt is when the definitions last changed on disk, if they have not been read since.
	editedAt time.Time
	// look asks for a round although no step waits, to see what another writer has committed.
	look bool
	// trouble delays the next round after one that could not be run at all.
	trouble, upkeepTrouble backOff
	// newColumns asks for the definitions to be compiled again.
	newColumns bool
	job        *Job // the one under way
	stopped    bool
}

// New opens a project, whose folder can have one scheduler at a time. Faults in the definitions are not an error: see Problems.
// The options' Observer is replaced by the events. Close the scheduler after Run has returned.
func New(ctx context.Context, dir string, options pipeline.Options, log *slog.Logger) (*Scheduler, error) {
	return open(ctx, dir, options, log, realClock{})
}

func open(ctx context.Context, dir string, options pipeline.Options, log *slog.Logger, clock clock) (*Scheduler, error) {
	s := &Scheduler{
		log: log, clock: clock, patience: patience, nudged: make(chan struct{}, 1), alarmed: make(chan struct{}, 1),
		sending: map[string]func(){}, busy: map[string]*agenda{}, untidy: map[string]untidy{}, writers: map[api.Inbox]*api.Writer{},
	}
	if log == nil {
		s.log = slog.New(slog.DiscardHandler)
	}
	options.Observer, options.ReadOnly = observer{s}, false
	p, err := pipeline.Open(ctx, dir, options)
	if err != nil {
		return nil, err
	}
	s.graph, s.latest = &pipeline.Graph{Pipeline: p}, p.Project
	if err := s.start(ctx, p); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Scheduler) start(ctx context.Context, p *pipeline.Pipeline) (err error) {
	if err := os.MkdirAll(p.SignalDir(), 0o777); err != nil {
		return err
	}
	s.lock = flock.New(filepath.Join(p.SignalDir(), pipeline.ServerFile), flock.SetPermissions(0o666))
	if taken, err := s.lock.TryLock(); err != nil {
		return err
	} else if !taken {
		return fmt.Errorf("another `tarn serve` is running the project in %s; use that one, or stop it first", p.Project.Dir)
	}
	if s.watcher, err = newWatcher(s); err != nil {
		return err
	}
	s.cron = loadCronRecord(p.SignalDir(), s.log)
	s.watcher.refresh() // before anything is read, so that no change falls in between
	s.readPauses(ctx)
	if err := s.reload(ctx); err != nil {
		return err
	}
	for _, endpoint := range s.Endpoints() {
		if err := endpoint.RequeueJobs(); err != nil {
			s.log.Error("could not check the bulk jobs", "stream", endpoint.Stream.Source().Name, "error", err)
		}
	}
	return nil
}

// Close frees the project, its lake and its engine.
func (s *Scheduler) Close() error {
	s.reloading.Lock()
	s.listen(nil)
	s.reloading.Unlock()
	err := s.Pipeline().Close()
	if s.watcher != nil {
		err = errors.Join(err, s.watcher.events.Close())
	}
	if s.lock != nil {
		err = errors.Join(err, s.lock.Close())
	}
	return err
}

// Pipeline has the running definitions. It stays usable after an edit; do not close it.
func (s *Scheduler) Pipeline() *pipeline.Pipeline {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.graph.Pipeline
}

// nudge has Run think again.
func (s *Scheduler) nudge() {
	select {
	case s.nudged <- struct{}{}:
	default:
	}
}

// update changes the state, and has Run think again.
func (s *Scheduler) update(change func(now time.Time)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(s.clock.Now())
	s.nudge()
}

// Run works until the context ends. Then it starts no further step, and gives those under way a while to commit.
func (s *Scheduler) Run(ctx context.Context) error {
	work, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	var helpers sync.WaitGroup
	helpers.Go(func() { s.watcher.run(ctx) })
	helpers.Go(func() { (&poller{Scheduler: s}).run(ctx) })
	helpers.Go(func() { s.hearOthers(ctx) })
	helpers.Go(func() { s.sendAlerts(ctx) })
	context.AfterFunc(ctx, func() {
		s.stop()
		select {
		case <-time.After(gracePeriod):
			abandon()
		case <-work.Done():
		}
	})
	for ctx.Err() == nil {
		var timer <-chan time.Time
		if next := s.work(work); !next.IsZero() {
			timer = s.clock.At(next)
		}
		select {
		case <-ctx.Done():
		case <-s.nudged:
		case <-timer:
		}
	}
	s.stop()
	helpers.Wait()
	s.beside.Wait()
	s.Pipeline().Flush(work, func(*lake.Table) bool { return true })
	return nil
}

func (s *Scheduler) stop() {
	s.update(func(time.Time) {
		for _, job := range s.jobs {
			job.abandon(ErrStopped)
		}
		s.jobs, s.stopped = nil, true
	})
}

// work gives one turn each to an edit, a job, upkeep and a round, and says when there is next something to do.
func (s *Scheduler) work(ctx context.Context) (next time.Time) {
	if hasCome(s.nextReload(), s.clock.Now()) {
		s.Reload(ctx)
	}
	if job := s.takeJob(); job != nil {
		if s.hasUnreadEdit() { // whoever asks has seen their edit saved
			s.Reload(ctx)
		}
		s.beside.Go(func() { // it waits for the lock, which a fork may keep for long
			if job.run(ctx, s.runAsked); job.Options.Accept {
				s.otherWriterBegan() // the steps that waited for the held one
			}
			s.update(func(time.Time) { s.job = nil })
		})
	}
	s.startUpkeep(ctx)
	if hasCome(s.nextRound(), s.clock.Now()) {
		s.round(ctx)
	}
	s.compileIfAsked(ctx)
	return earliest(s.startDeliveries(ctx), s.startUpkeep(ctx), s.nextRound(), s.nextReload())
}

func (s *Scheduler) compileIfAsked(ctx context.Context) {
	s.mu.Lock()
	asked := s.newColumns
	s.newColumns = false
	s.mu.Unlock()
	if asked {
		err := s.recompile(ctx)
		s.update(func(time.Time) { s.noteEnd(ctx, err) })
	}
}

func (s *Scheduler) takeJob() *Job {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.jobs) == 0 || s.job != nil {
		return nil
	}
	s.job, s.jobs = s.jobs[0], s.jobs[1:]
	return s.job
}

func (s *Scheduler) readPauses(ctx context.Context) {
	pauses, err := s.Pipeline().Paused(ctx)
	if err != nil {
		s.log.Error("could not read what is paused", "error", err)
		return
	}
	s.update(func(time.Time) {
		s.pauses = pauses
		s.interruptUnwanted()
	})
	s.publish(Event{Kind: PausesChanged})
}
