package schedule

import (
	"context"
	"slices"
	"time"

	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/project"
)

// editSettleTime lets an editor finish saving, and a checkout finish its files.
const editSettleTime = 300 * time.Millisecond

// Problems lists the faults and warnings of the files as they are, with a warning for each edit that waits.
func (s *Scheduler) Problems() []project.Problem {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Concat(s.problems, s.waiting.warnings())
}

func (s *Scheduler) nextReload() time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.editedAt.IsZero() {
		return time.Time{}
	}
	return s.editedAt.Add(editSettleTime)
}

// hasUnreadEdit looks at the files themselves, since the watcher hears of an edit some time after it is saved.
func (s *Scheduler) hasUnreadEdit() bool {
	s.mu.Lock()
	heard, read := !s.editedAt.IsZero(), s.latest
	s.mu.Unlock()
	return heard || read.Outdated()
}

// Reload reads the definitions now, without waiting for a run, and gives their problems.
// A fault stops no step that works: see pipeline.Graph.Adopt.
func (s *Scheduler) Reload(ctx context.Context) []project.Problem {
	if err := s.reload(context.WithoutCancel(ctx)); err != nil {
		s.log.Error("could not read the definitions", "error", err)
		s.update(func(now time.Time) { s.editedAt = now.Add(retryOnChange) })
		return []project.Problem{project.Faultf(project.Position{}, "could not check the definitions: %v", err)}
	}
	return s.Problems()
}

func (s *Scheduler) reload(ctx context.Context) error {
	s.reloading.Lock()
	defer s.reloading.Unlock()
	s.mu.Lock()
	current, edit := s.graph, s.editedAt
	s.mu.Unlock()
	next, err := current.Pipeline.Reloaded().Compile(ctx)
	if err != nil {
		return err
	}
	adopted, waiting, err := current.Adopt(ctx, next)
	if err != nil {
		return err
	}
	s.mu.Lock()
	s.latest, s.problems, s.waiting = next.Pipeline.Project, next.Problems, waiting
	s.mu.Unlock()
	if adopted != current {
		s.adopt(adopted)
	} else {
		s.watcher.refresh()
	}
	s.update(func(time.Time) {
		if s.editedAt.Equal(edit) {
			s.editedAt = time.Time{}
		}
	})
	if project.HasFaults(next.Problems) {
		s.log.Warn("the definitions have faults; `tarn check` lists them", "edits_waiting", len(waiting))
	} else {
		s.log.Info("read the definitions", "steps", len(next.Steps))
	}
	s.publish(Event{Kind: Reloaded, Problems: s.Problems()})
	return nil
}

// recompile resolves the running definitions again, after their streams' files have changed what they mean.
func (s *Scheduler) recompile(ctx context.Context) error {
	s.reloading.Lock()
	defer s.reloading.Unlock()
	next, err := s.Pipeline().Compile(ctx)
	if err != nil {
		return err
	}
	s.mu.Lock()
	if s.latest == next.Pipeline.Project {
		s.problems = next.Problems
	}
	s.mu.Unlock()
	s.adopt(next)
	s.publish(Event{Kind: Reloaded, Problems: s.Problems()})
	return nil
}

// listen lets a graph's streams, if there is one, follow their sources in place of the last graph's.
func (s *Scheduler) listen(graph *pipeline.Graph) {
	if s.unfollow != nil {
		s.unfollow()
	}
	if s.unfollow = nil; graph != nil {
		s.unfollow = graph.Listen(s.arrived)
	}
}

// adopt wakes every step, once the folders of its files are watched.
func (s *Scheduler) adopt(graph *pipeline.Graph) {
	s.watcher.follow(graph)
	s.listen(graph)
	s.update(func(now time.Time) {
		entries, readers := map[string]*entry{}, map[string][]*entry{}
		for _, step := range graph.Steps {
			e := &entry{Step: step, waiting: now}
			if step.Schedule.IsCron() || step.Schedule.IsManual() {
				e.waiting = time.Time{}
			}
			if old := s.entries[step.ID]; old != nil {
				e.waiting, e.notBefore = earliest(e.waiting, old.waiting, old.taken), old.notBefore
				if old.polled && s.busy[step.ID] == nil && step.ReadsLike(old.Step) {
					e.waiting, e.clockAt, e.polled = old.waiting, old.clockAt, true
				}
			}
			for _, above := range step.Upstream {
				e.upstream, entries[above.ID].downstream = append(e.upstream, entries[above.ID]), append(entries[above.ID].downstream, e)
			}
			for _, read := range step.Reads {
				readers[read.ID()] = append(readers[read.ID()], e)
			}
			entries[step.ID] = e
		}
		s.graph, s.entries, s.readers, s.look = graph, entries, readers, true
		s.interruptUnwanted()
		if graph.Runnable {
			s.cron.plan(entries, now)
		}
	})
}
