package salesforce

import (
	"github.com/tarndata/tarn/internal/ingest/connector"
	"github.com/tarndata/tarn/internal/schema"
)

// pacedFeed lets a large poll, or an event for many rows, be committed in parts. The position stays where it was
// until the last part, so after a crash all are read again.
type pacedFeed struct {
	connector.Feed
	position connector.Position
	values   int // given since the last checkpoint
}

func (p *pacedFeed) Checkpoint(position connector.Position) error {
	p.position, p.values = position, 0
	return p.Feed.Checkpoint(position)
}

func (p *pacedFeed) gave(values []schema.Value, err error) error {
	const mostValues = 50_000
	if p.values += len(values); err != nil || p.values < mostValues {
		return err
	}
	return p.Checkpoint(p.position)
}

func (p *pacedFeed) Row(values []schema.Value) error { return p.gave(values, p.Feed.Row(values)) }

func (p *pacedFeed) Delete(key []schema.Value) error { return p.gave(key, p.Feed.Delete(key)) }

func (p *pacedFeed) Patch(values []schema.Value, present []bool) error {
	return p.gave(values, p.Feed.Patch(values, present))
}
