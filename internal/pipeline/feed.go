package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/schema"
)

// feedPart is some rows of the versions after one and up to another.
type feedPart struct{ since, until, offset, limit int64 }

// orderedFeed orders changes by version, then key, then old before new.
func orderedFeed(ctx context.Context, session engine.Session, table *lake.Table, part feedPart) (plan.Node, error) {
	if part.since > table.Version {
		return nil, fmt.Errorf("%s is at version %d, so there is nothing after %d; ask for an earlier one", table.Schema.Name, table.Version, part.since)
	}
	fields := table.Schema.VisibleNames()
	for _, name := range table.Schema.Key {
		if !slices.Contains(fields, name) {
			fields = append(fields, name)
		}
	}
	feed, _, err := table.FeedBetween(ctx, session, fields, part.since, part.until)
	if err != nil {
		return nil, err
	}
	columns := feed.Columns()
	version, changeType := columns[0], columns[1]
	is := func(kind string) plan.Expr { return plan.Compare("=", changeType, plan.Text(kind)) }
	ranked, isNew := plan.Extend(feed, "new", plan.Or(is("insert"), is("update_postimage")))
	ties := plan.FindAll(feed, tieBreakers(table.Schema, fields))
	order := slices.Concat([]*plan.Column{version}, slices.Insert(ties, len(table.Schema.Key), isNew))
	if len(ties) > len(table.Schema.Key) { // rows of different keys may be alike but for this
		order = append(order, changeType)
	}
	return plan.Select(&plan.Sort{Input: ranked, Order: plan.Ascending(order...), Offset: part.offset, Limit: part.limit}, columns...), nil
}

// Cursor is a place in an object's feed: after a version, and some rows into the next.
type Cursor struct {
	// UUID tells the object from an earlier one of its name. Empty is whichever has the name now.
	UUID          string
	Version, Rows int64
}

// FeedPage is what Follow says of the rows that it read.
type FeedPage struct {
	Fields []schema.Field
	Next   Cursor
	More   bool
}

var errPageFull = errors.New("the page is full")

// Follow passes take up to limit changes after a cursor, until it refuses one. It must copy a row to keep it.
func (p *Pipeline) Follow(ctx context.Context, object string, from Cursor, limit int64, take func(schema.Row) bool) (page FeedPage, err error) {
	err = p.Read(ctx, func(view *lake.View, session engine.Session) error {
		table, err := p.Find(view, schema.ParseName(object))
		if err != nil {
			return err
		}
		if from.UUID != "" && from.UUID != table.UUID {
			return &lake.ExpiredError{Name: table.Schema.Name, Since: -1}
		}
		part := feedPart{since: from.Version, offset: from.Rows, limit: limit + 1}
		if part.until, err = versionReaching(ctx, table, from.Version, from.Rows+part.limit); err != nil {
			return err
		}
		feed, err := orderedFeed(ctx, session, table, part)
		if err != nil {
			return err
		}
		rows, taken := newRows(session, feed).of(table), int64(0)
		page = FeedPage{Fields: rows.Fields, Next: Cursor{table.UUID, from.Version, from.Rows}}
		err = rows.Each(ctx, func(row schema.Row) error {
			if before := row[0].(int64) - 1; before != page.Next.Version {
				page.Next.Version, page.Next.Rows = before, 0
			}
			if page.More = taken == limit || !take(row); page.More {
				return errPageFull
			}
			taken, page.Next.Rows = taken+1, page.Next.Rows+1
			return nil
		})
		if page.More {
			return nil
		}
		page.Next.Version, page.Next.Rows, page.More = part.until, 0, part.until < table.Version
		return err
	})
	return page, err
}

// versionReaching is the first version by which the feed after another has that many rows, so that a page of a long
// history reads little of it.
func versionReaching(ctx context.Context, table *lake.Table, since, rows int64) (int64, error) {
	for stride := int64(16); since < table.Version; since, stride = since+stride, 2*stride {
		commits, err := table.CommitsBetween(ctx, since, since+stride)
		if err != nil {
			return 0, err
		}
		for _, commit := range commits {
			if rows -= commit.Inserted + 2*commit.Updated + commit.Deleted; rows <= 0 {
				return commit.Version, nil
			}
		}
	}
	return table.Version, nil
}
