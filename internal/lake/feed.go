package lake

import (
	"context"
	"fmt"
	"slices"

	"github.com/tarndata/tarn/internal/column"
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/lake/catalog"
	"github.com/tarndata/tarn/internal/lake/datafile"
	"github.com/tarndata/tarn/internal/schema"
)

// The values of a feed's _change_type.
const (
	Insert          = "insert"
	UpdatePreimage  = "update_preimage"
	UpdatePostimage = "update_postimage"
	Delete          = "delete"
)

// feedLead comes before the fields of a feed.
var feedLead = []schema.Field{{Name: "_version", Type: schema.Integer}, {Name: "_change_type", Type: schema.Text}}

// changeTypeID is the id of a feed file's column beside the table's fields.
const changeTypeID = 1_000_000_001

// Feed gives a plan that yields _version, _change_type and the fields for each change after a version, and how many
// rows that is: an update is two. A field is null in the versions before it was added or changed its type.
// If those changes are not all kept, the error is an *ExpiredError.
func (t *Table) Feed(ctx context.Context, s engine.Session, fields []string, since int64) (plan.Node, int64, error) {
	return t.FeedBetween(ctx, s, fields, since, t.Version)
}

// FeedBetween is Feed up to a version. It costs nothing for the versions after that.
func (t *Table) FeedBetween(ctx context.Context, s engine.Session, fields []string, since, until int64) (plan.Node, int64, error) {
	if t.Schema.Name.Layer == schema.State {
		return nil, 0, fmt.Errorf("%s is stored state, which has no feed", t.Schema.Name)
	}
	if t.whole != nil {
		var count int64
		rows, err := t.masking(Read{Fields: fields}, len(feedLead), func(open Read) (rows plan.Node, err error) {
			rows, count, err = t.whole.FeedBetween(ctx, s, open.Fields, since, until)
			return rows, err
		})
		return rows, count, err
	}
	wanted, err := t.toRead(ctx, fields)
	if err != nil {
		return nil, 0, err
	}
	commits, parts, err := t.keptCommits(ctx, since, until)
	if err != nil {
		return nil, 0, err
	}
	var count int64
	for _, commit := range commits {
		count += commit.Inserted + 2*commit.Updated + commit.Deleted
	}
	output := append(plan.ColumnsFor(feedLead), planColumns(wanted)...)
	logs := slices.DeleteFunc(slices.Clone(parts), func(part catalog.FeedPart) bool { return !part.Log })
	logs = slices.CompactFunc(logs, func(a, b catalog.FeedPart) bool { return a.Path == b.Path })
	small, err := t.smallChanges(ctx, s, output, wanted, logs, since, min(until, t.Version))
	if parts = slices.DeleteFunc(parts, func(part catalog.FeedPart) bool { return part.Log }); err != nil || len(parts) == 0 {
		return small, count, err
	}
	large, err := t.largeChanges(ctx, s, plan.Fresh(output), wanted, parts)
	if err != nil {
		return nil, 0, err
	}
	return plan.UnionAll(large, small), count, nil
}

// smallChanges holds the feed of the versions that are in some logs, or in the tail.
func (t *Table) smallChanges(ctx context.Context, s engine.Session, output []*plan.Column, fields []datafile.Column, logs []catalog.FeedPart, since, until int64) (plan.Node, error) {
	var recent []*entry
	if flushed := t.snapshot.FlushedVersion(); until > max(since, flushed) {
		c, err := t.contents(ctx)
		if err != nil {
			return nil, err
		}
		recent = c.tail.entries[max(0, since-flushed) : until-flushed]
	}
	if len(logs) == 0 && len(recent) == 1 {
		return plan.Held(output, recent[0].feed(fields)), nil
	}
	return s.LoadBatches(ctx, output, func(add func(column.Batch) error) (err error) {
		take := func(e *entry) error { return add(e.feed(fields).Batch()) }
		for i := 0; i < len(logs) && err == nil; i++ {
			err = t.eachLogged(ctx, logs[i], since, min(until, t.snapshot.FlushedVersion()), take)
		}
		for i := 0; i < len(recent) && err == nil; i++ {
			err = take(recent[i])
		}
		return err
	})
}

// largeChanges yields the feed of the versions that have Parquet files of their own.
func (t *Table) largeChanges(ctx context.Context, s engine.Session, output []*plan.Column, fields []datafile.Column, parts []catalog.FeedPart) (plan.Node, error) {
	source, columns := newParquet(slices.Concat([]datafile.Column{{ID: changeTypeID, Name: "_change_type", Type: schema.Text}}, fields), len(parts))
	err := inParallel(ctx, parts, func(ctx context.Context, i int, part catalog.FeedPart) (err error) {
		source.Paths[i], err = t.verifiedPath(ctx, part.Path, part.Info)
		return err
	})
	if err != nil {
		return nil, err
	}
	rows, version, err := withVersion(ctx, s, source, parts)
	// A commit that only inserts has its data files for a feed, and they have no change type.
	exprs := append([]plan.Expr{version, plan.Coalesce(columns[0], plan.Text(Insert))}, plan.Exprs(columns[1:])...)
	return &plan.Project{Input: rows, Cols: output, Exprs: exprs}, err
}

// withVersion finds each row's version from the file that it is in.
func withVersion(ctx context.Context, s engine.Session, source *plan.Parquet, parts []catalog.FeedPart) (plan.Node, plan.Expr, error) {
	if parts[0].Version == parts[len(parts)-1].Version {
		return source, plan.Int(parts[0].Version), nil
	}
	source.File = plan.NewColumn("_file", schema.Integer)
	file, version := plan.NewColumn("file", schema.Integer), plan.NewColumn("version", schema.Integer)
	versions, err := s.Load(ctx, []*plan.Column{file, version}, func(add func(schema.Row) error) error {
		for i, part := range parts {
			if err := add(schema.Row{int64(i), part.Version}); err != nil {
				return err
			}
		}
		return nil
	})
	return &plan.Join{Kind: plan.Inner, Left: source, Right: versions, Keys: []plan.JoinKey{{Left: source.File, Right: file}}}, version, err
}

// FeedRows counts the rows changed after a version, from the catalog alone. An update counts once.
func (t *Table) FeedRows(ctx context.Context, since int64) (int64, error) {
	commits, _, err := t.keptCommits(ctx, since, t.Version)
	var changed int64
	for _, commit := range commits {
		changed += commit.Inserted + commit.Updated + commit.Deleted
	}
	return changed, err
}

// Commits lists the versions whose changes are still kept, oldest first.
func (t *Table) Commits(ctx context.Context) ([]CommitInfo, error) {
	return t.CommitsBetween(ctx, 0, t.Version)
}

// CommitsBetween is Commits for the versions after one and up to another.
func (t *Table) CommitsBetween(ctx context.Context, since, until int64) ([]CommitInfo, error) {
	commits, _, err := t.commits(ctx, since, min(until, t.Version))
	return commits, err
}

func (t *Table) commits(ctx context.Context, since, until int64) (commits []CommitInfo, parts []catalog.FeedPart, err error) {
	pending := t.pending != nil && since < t.Version && until == t.Version
	if pending {
		until--
	}
	if since < until {
		commits, parts, err = t.reader.Commits(ctx, t.UUID, since, until)
	}
	if pending {
		commits, parts = append(commits, *t.pending), append(parts, t.pendingFeed...)
	}
	return commits, parts, err
}

// keptCommits fails unless every version after one and up to another is kept.
func (t *Table) keptCommits(ctx context.Context, since, until int64) ([]CommitInfo, []catalog.FeedPart, error) {
	if until = min(until, t.Version); since >= until {
		return nil, nil, nil
	}
	commits, parts, err := t.commits(ctx, since, until)
	if err != nil || int64(len(commits)) == until-since {
		return commits, parts, err
	}
	kept, err := t.CommitsBetween(ctx, since, t.Version)
	if err != nil {
		return nil, nil, err
	}
	return nil, nil, &ExpiredError{Name: t.Schema.Name, Since: since, Oldest: t.Version - int64(len(kept))}
}
