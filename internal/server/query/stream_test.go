package query

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/pipeline/pipelinetest"
)

const testSize = 1000

// onFakeClock gives a test a service whose time passes only while everything waits.
func onFakeClock(t *testing.T, test func(*testing.T, *Service)) {
	pipelinetest.New(t, "# Empty.\n").With(func(p *pipeline.Pipeline) error {
		synctest.Test(t, func(t *testing.T) {
			s := New(func() *pipeline.Pipeline { return p }, Limits{Size: testSize})
			defer s.Close()
			s.Log = slog.New(slog.DiscardHandler)
			test(t, s)
		})
		return nil
	})
}

// streamOf sends content in blocks of any size up to a tenth of the limit.
func streamOf(t *testing.T, s *Service, size int) (*Stream, []byte) {
	random, content := rand.NewChaCha8([32]byte{}), make([]byte, size)
	_, _ = random.Read(content)
	st := s.Stream(t.Context(), func(_ context.Context, _ *pipeline.Pipeline, send func([]byte) error) error {
		for rest := content; len(rest) > 0; {
			n := min(len(rest), int(random.Uint64()%(testSize/10)))
			if err := send(bytes.Clone(rest[:n])); err != nil {
				return err
			}
			rest = rest[n:]
		}
		return nil
	})
	t.Cleanup(st.Close)
	synctest.Wait()
	return st, content
}

func readAll(st *Stream, pause time.Duration) (content []byte, _ error) {
	for {
		block, err := st.Next(context.Background())
		if errors.Is(err, io.EOF) {
			return content, nil
		} else if err != nil {
			return content, err
		}
		content = append(content, block...)
		time.Sleep(pause)
	}
}

func expectStopped(t *testing.T, st *Stream, pause time.Duration, why string) {
	t.Helper()
	if _, err := readAll(st, pause); !errors.Is(err, ErrStopped) || !strings.Contains(err.Error(), why) {
		t.Errorf("got %v, want %q", err, why)
	}
}

func TestSlowClientGetsAResultPastBothLimits(t *testing.T) {
	onFakeClock(t, func(t *testing.T, s *Service) {
		st, want := streamOf(t, s, 20*testSize)
		if got, err := readAll(st, time.Second); err != nil || !bytes.Equal(got, want) || st.onDisk.Load() > testSize {
			t.Errorf("got %d bytes, through %d on disk: %v", len(got), st.onDisk.Load(), err)
		}
		slow := s.Stream(t.Context(), func(ctx context.Context, _ *pipeline.Pipeline, _ func([]byte) error) error {
			<-ctx.Done()
			return ctx.Err()
		})
		defer slow.Close()
		expectStopped(t, slow, 0, "time limit")
	})
}

func TestStalledClientsStarveNoOne(t *testing.T) {
	onFakeClock(t, func(t *testing.T, s *Service) {
		var small []*Stream
		for range 2 * mostQueries {
			st, _ := streamOf(t, s, testSize)
			small = append(small, st)
			time.Sleep(time.Millisecond)
		}
		if len(s.queries) != 0 {
			t.Errorf("results under the size limit hold %d turns", len(s.queries))
		}
		expectStopped(t, small[0], 0, "made way")
		if got, err := readAll(small[len(small)-1], 0); err != nil || len(got) != testSize {
			t.Errorf("the newest has %d bytes: %v", len(got), err)
		}
		s.ForgetAll()
		expectStopped(t, small[len(small)-2], 0, "erasure")

		var large *Stream
		for range mostQueries {
			large, _ = streamOf(t, s, 20*testSize)
			time.Sleep(lookEvery / 10)
		}
		started := time.Now()
		if err := s.Run(t.Context(), func(context.Context, *pipeline.Pipeline) error { return nil }); err != nil || time.Since(started) > crowdedPatience+lookEvery {
			t.Errorf("another query waited %s on the fake clock: %v", time.Since(started), err)
		}
		time.Sleep(s.Time)
		expectStopped(t, large, 0, "stopped reading")
	})
}

func TestTricklingClientsMeetTheTimeLimitWhenNoTurnIsFree(t *testing.T) {
	onFakeClock(t, func(t *testing.T, s *Service) {
		for range mostQueries - 1 {
			s.queries <- struct{}{}
		}
		st, _ := streamOf(t, s, 20*testSize)
		expectStopped(t, st, time.Second, "time limit")
	})
}
