package lake

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync/atomic"

	"github.com/tarndata/tarn/internal/change"
	"github.com/tarndata/tarn/internal/column"
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/lake/catalog"
	"github.com/tarndata/tarn/internal/lake/datafile"
	"github.com/tarndata/tarn/internal/lake/index"
	"github.com/tarndata/tarn/internal/schema"
)

// errTooMany ends an indexed read that a scan would beat.
var errTooMany = errors.New("too many rows to fetch one by one")

// fetchLimit is the most rows worth fetching by position. Well before it, nearly every page is being read anyway.
func (t *Table) fetchLimit() int64 {
	const share, most = 24, 1 << 20
	return min(max(t.lake.limits.fetchRows, t.Rows/share), most)
}

// keysPerFetch is how many keys can be tried against the indexes for the price of fetching one row. New keys match none.
const keysPerFetch = 8

// search is a question that an index answers roughly, and a test of the rows that it finds.
type search struct {
	index  catalog.Index
	ranges []index.Range
	tested []datafile.Column
	// matches is given the tested fields of some rows, and marks those that are wanted. Nil wants all.
	matches func(tested *change.Set) []bool
}

// Lookup holds the rows whose `by` fields equal, with nulls equal, those of a row of keys, and says how many rows it
// read for that. The columns of keys go by position. It scans only when a large share of the table is wanted.
func (t *Table) Lookup(ctx context.Context, s engine.Session, r Read, by []string, keys plan.Node) (plan.Node, int64, error) {
	tested, err := findColumns(t.snapshot, by)
	if err != nil {
		return nil, 0, err
	}
	if err := checkColumns(keys, tested); err != nil {
		return nil, 0, fmt.Errorf("look up rows of %s: %w", t.Schema.Name, err)
	}
	if t.Rows == 0 || plan.IsEmpty(keys) {
		return t.fetch(ctx, s, r, search{})
	}
	if len(by) == 0 {
		return t.lookupAll(ctx, s, r, keys)
	}
	question, err := t.keySearch(ctx, s, by, tested, keys)
	if err == nil {
		var rows plan.Node
		var read int64
		if rows, read, err = t.fetch(ctx, s, r, question); err == nil {
			return rows, read, nil
		}
	}
	if !errors.Is(err, errTooMany) {
		return nil, 0, err
	}
	return t.scanWhere(ctx, s, r, by, func(rows plan.Node, tested []*plan.Column) plan.Node {
		return plan.JoinOn(plan.Semi, rows, keys, tested, keys.Columns())
	})
}

// checkColumns makes sure that a plan yields one column per field, stored alike.
func checkColumns(n plan.Node, fields []datafile.Column) error {
	columns := n.Columns()
	if len(columns) != len(fields) {
		return fmt.Errorf("%d columns were given for %d fields", len(columns), len(fields))
	}
	for i, field := range fields {
		if given := columns[i].T; !given.SameStorage(field.Type) && given.Kind != schema.KindNull {
			return fmt.Errorf("%s is %s, and was given %s", field.Name, field.Type, given)
		}
	}
	return nil
}

// lookupAll is a lookup by no fields, in which any key matches every row.
func (t *Table) lookupAll(ctx context.Context, s engine.Session, r Read, keys plan.Node) (plan.Node, int64, error) {
	count, err := s.Count(ctx, keys)
	if err != nil {
		return nil, 0, err
	}
	if count == 0 {
		return t.fetch(ctx, s, r, search{})
	}
	return t.scanWhere(ctx, s, r, nil, func(rows plan.Node, _ []*plan.Column) plan.Node { return rows })
}

func (t *Table) keySearch(ctx context.Context, s engine.Session, by []string, tested []datafile.Column, keys plan.Node) (search, error) {
	spec, err := resolveIndex(t.snapshot, Index{Fields: by})
	if err != nil {
		return search{}, err
	}
	wanted, groups, err := distinctKeys(ctx, s, keys, datafile.TypesOf(tested), int(max(t.fetchLimit(), keysPerFetch*t.lake.limits.fetchRows)))
	if err != nil || wanted.Rows == 0 {
		return search{}, err
	}
	question := search{index: spec, tested: tested, matches: func(found *change.Set) []bool {
		marks := make([]bool, found.Rows)
		for row, group := range groups.Find(found) {
			marks[row] = group != change.NoRow
		}
		return marks
	}}
	codes := make([]uint32, wanted.Rows)
	for row, hash := range newIndexBuilder(spec, tested).hash(wanted.Batch()) {
		codes[row] = index.HashCode(hash)
	}
	slices.Sort(codes)
	for _, code := range slices.Compact(codes) {
		question.ranges = append(question.ranges, index.Range{Low: code, High: code})
	}
	return question, nil
}

// distinctKeys gives errTooMany past the limit. The groups tell whether a row is among the keys.
func distinctKeys(ctx context.Context, s engine.Session, keys plan.Node, types []schema.Type, limit int) (*change.Set, *change.Groups, error) {
	all := change.Empty(types)
	var groups *change.Groups
	thin := func() error {
		groups = all.Group()
		if all = all.Pick(groups.First); all.Rows > limit {
			return errTooMany
		}
		return nil
	}
	err := s.EachBatch(ctx, keys, func(batch column.Batch) error {
		for i, cells := range change.Of(batch).Columns {
			all.Columns[i] = append(all.Columns[i], cells...)
		}
		if all.Rows += batch.Rows(); all.Rows > 2*limit {
			return thin()
		}
		return nil
	})
	if err == nil {
		err = thin()
	}
	return all, groups, err
}

// Between holds the rows whose date or datetime lies from low to high, both included, and says how many rows it
// read for that. The bounds are days or instants, and a day stands for its midnight in UTC. Nil is no bound.
func (t *Table) Between(ctx context.Context, s engine.Session, r Read, field string, low, high schema.Value) (plan.Node, int64, error) {
	spec, err := resolveIndex(t.snapshot, Index{Fields: []string{field}, Ordered: true})
	if err != nil {
		return nil, 0, err
	}
	column := columnsOf(t.snapshot)[t.Schema.Index(field)]
	ofDays := column.Type.Kind == schema.KindDate
	from, to, err := storedBounds(low, high, ofDays)
	if err != nil {
		return nil, 0, err
	}
	question := search{index: spec, tested: []datafile.Column{column}, matches: func(found *change.Set) []bool {
		marks := make([]bool, found.Rows)
		for row, cell := range found.Columns[0] {
			marks[row] = cell != change.Null && from <= cell.Int() && cell.Int() <= to
		}
		return marks
	}}
	if from <= to {
		question.ranges = []index.Range{{Low: orderedCode(from, ofDays), High: orderedCode(to, ofDays)}}
	}
	if rows, read, err := t.fetch(ctx, s, r, question); !errors.Is(err, errTooMany) {
		return rows, read, err
	}
	return t.scanWhere(ctx, s, r, []string{field}, func(rows plan.Node, tested []*plan.Column) plan.Node {
		bound := func(operator string, given schema.Value, number int64) plan.Expr {
			switch {
			case given == nil:
				return plan.NotNull(tested[0])
			case ofDays:
				return plan.Compare(operator, tested[0], &plan.Literal{Value: schema.Day(number), T: column.Type})
			}
			return plan.Compare(operator, tested[0], &plan.Literal{Value: schema.Instant(number), T: column.Type})
		}
		return plan.Where(rows, bound(">=", low, from), bound("<=", high, to))
	})
}

// storedBounds gives the least and greatest stored numbers, of days or of microseconds, within the bounds.
func storedBounds(low, high schema.Value, ofDays bool) (from, to int64, err error) {
	bounds := [2]int64{math.MinInt64 + 1, math.MaxInt64}
	for i, bound := range []schema.Value{low, high} {
		if day, isDay := bound.(schema.Day); isDay {
			bound = schema.InstantOf(day.Time())
		}
		instant, isInstant := bound.(schema.Instant)
		switch {
		case bound == nil:
		case !isInstant:
			return 0, 0, fmt.Errorf("%v is not a date or a datetime", bound)
		case !ofDays:
			bounds[i] = int64(instant)
		case i == 0:
			bounds[i] = int64(schema.DayOf((instant - 1).Time())) + 1
		default:
			bounds[i] = int64(schema.DayOf(instant.Time()))
		}
	}
	return bounds[0], bounds[1], nil
}

// probe gives, for each data file, the positions of the living rows that may answer the question.
func (t *Table) probe(ctx context.Context, files []*dataFile, question search) ([][]uint32, error) {
	if err := t.prefetchIndexes(ctx, files, question); err != nil {
		return nil, err
	}
	var total atomic.Int64
	limit, found := t.fetchLimit(), make([][]uint32, len(files))
	return found, atOnce(ctx, scatteredReads, files, func(ctx context.Context, i int, file *dataFile) (err error) {
		found[i], err = t.search(ctx, file, question.index, question.ranges, limit)
		if err == nil && total.Add(int64(len(found[i]))) > limit {
			return errTooMany
		}
		return err
	})
}
