package schedule

import (
	"context"
	"time"

	"github.com/tarndata/tarn/internal/ingest"
)

// pollEvery is how often a stream's files on S3 are listed, since a bucket announces nothing.
const pollEvery = 10 * time.Second

// poller wakes a stream on S3 when its listing changes, so that a quiet one never takes the lake's lock.
type poller struct {
	*Scheduler
	listings map[string]string // the last of each stream, by step id
}

func (p *poller) run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pollEvery):
			p.poll(ctx)
		}
	}
}

func (p *poller) poll(ctx context.Context) {
	streams := map[string]*ingest.Stream{}
	p.mu.Lock()
	for id, e := range p.entries {
		if e.Stream != nil && e.Stream.IsPolled() && !e.Schedule.IsCron() && !e.Schedule.IsManual() {
			streams[id] = e.Stream
		}
	}
	p.mu.Unlock()
	before := p.listings
	p.listings = make(map[string]string, len(streams))
	for id, stream := range streams {
		listing, err := stream.Listing(ctx)
		if err == nil { // otherwise the stream's turn reports the failure
			p.listings[id] = listing
		}
		if err == nil && listing == before[id] {
			continue
		}
		p.update(func(now time.Time) {
			if e := p.entries[id]; e != nil {
				e.wake(now)
			}
		})
	}
}
