package query

import (
	"context"
	"math"
	"slices"
	"time"
)

// A result notes how many purges and erasures the lake has had before it reads a row, and is dropped once there is another.

// ForgetAll drops every result, and ends every stream.
func (s *Service) ForgetAll() { s.forgetBefore(math.MaxInt64) }

// FollowPurges drops the results that nobody asks for too, so that their files go and their views let a purge finish.
// It returns when the context ends.
func (s *Service) FollowPurges(ctx context.Context) {
	for looks := time.Tick(time.Second); ; {
		select {
		case <-ctx.Done():
			return
		case <-looks:
		}
		s.kept.Lock()
		keepsAny := len(s.kept.results)+len(s.kept.streams) > 0
		s.kept.Unlock()
		if keepsAny {
			_ = s.forgetPurged(ctx) // a reader meets the error too
		}
	}
}

func (s *Service) forgetPurged(ctx context.Context) error {
	purges, err := s.current().Purges(ctx)
	if err == nil {
		s.forgetBefore(purges)
	}
	return err
}

func (s *Service) forgetBefore(purges int64) {
	s.kept.Lock()
	for _, r := range slices.Clone(s.kept.results) {
		if r.purges < purges {
			s.kept.drop(r)
		}
	}
	streams := slices.DeleteFunc(slices.Clone(s.kept.streams), func(st *Stream) bool { return st.purges >= purges })
	s.kept.Unlock()
	for _, st := range streams {
		st.stop("the server dropped every open result, as it does after a purge or an erasure; run it again")
	}
	for _, st := range streams {
		<-st.done
	}
}

// Check fails if the stream's rows may no longer be given out. Call it when a client comes back for more.
func (st *Stream) Check(ctx context.Context) error {
	const stillStarting = 10 * time.Millisecond // spares a look-up a second question to the catalog
	if time.Since(st.started) > stillStarting {
		if err := st.service.forgetPurged(ctx); err != nil {
			return err
		}
	}
	return context.Cause(st.ctx)
}
