package duck

import (
	"context"
	"errors"
	"fmt"

	"github.com/tarndata/tarn/internal/change"
	"github.com/tarndata/tarn/internal/column"
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/schema"
)

// Loader holds rows from Go: as a set while they are few, and then in a temporary table. Several may be open on one session.
type Loader struct {
	ctx     context.Context
	session *Session
	columns []*plan.Column
	batch   column.Batch // the rows that are not yet in the table
	table   tableWriter  // nil while the rows are few
	stored  *plan.Temp   // the table's name and size
	done    *plan.Temp
	err     error // rows were lost
}

// NewLoader implements engine.Session.
func (s *Session) NewLoader(ctx context.Context, columns []*plan.Column) (engine.Loader, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return s.newLoader(ctx, columns), nil
}

func (s *Session) newLoader(ctx context.Context, columns []*plan.Column) *Loader {
	return &Loader{ctx: ctx, session: s, columns: columns, batch: column.NewBatch(storedTypes(plan.TypesOf(columns)))}
}

// Add copies one row in. A row with a value that does not fit its column is left out, with an error.
func (l *Loader) Add(row schema.Row) error {
	if l.err != nil {
		return l.err
	}
	if len(l.columns) == 0 {
		l.batch[0].AppendNull()
	}
	for i, field := range l.columns {
		if err := appendValue(&l.batch[i], row[i]); err != nil {
			l.batch.Truncate(l.batch[len(l.batch)-1].Rows())
			return fmt.Errorf("field %s: %w", field.Name, err)
		}
	}
	return l.spillIfLarge()
}

// AddBatch copies rows in.
func (l *Loader) AddBatch(batch column.Batch) error {
	if l.err != nil {
		return l.err
	}
	l.batch.Append(batch)
	return l.spillIfLarge()
}

func appendValue(to *column.Vector, value schema.Value) error {
	if number, isNumber := value.(schema.Decimal); isNumber && to.Type.Kind == schema.KindNumber {
		scaled, _ := number.Rescale(to.Type.Scale)
		if !scaled.Fits(to.Type.Precision) {
			return plan.ConversionError(number, to.Type)
		}
		value = scaled
	}
	return to.Append(value)
}

func (l *Loader) spillIfLarge() error {
	const chunkRows = 2048
	rows := l.batch.Rows()
	if l.table != nil && rows >= chunkRows || !l.session.engine.options.Small.Holds(rows, len(l.batch), l.batch.Size()) && l.table == nil {
		l.spill()
	}
	return l.err
}

func (l *Loader) spill() {
	if l.table == nil {
		l.stored = &plan.Temp{Name: fmt.Sprint("loaded", l.session.engine.loaded.Add(1)), Cols: l.columns}
		l.table, l.err = l.session.newTable(l.ctx, l.stored.Name, storedTypes(plan.TypesOf(l.columns)))
	}
	if l.err == nil {
		l.stored.Rows += int64(l.batch.Rows())
		l.err = l.table.add(l.ctx, change.Of(l.batch))
	}
	l.batch.Reset()
}

// Finish makes the rows readable. Calling it again does no harm.
func (l *Loader) Finish() (*plan.Temp, error) {
	if l.done != nil {
		return l.done, nil
	}
	if l.table == nil {
		l.done = plan.Held(l.columns, setOf(l.batch, len(l.columns)))
	} else {
		l.spill()
		l.done, l.err = l.stored, errors.Join(l.err, l.table.close())
	}
	err := l.err
	l.batch, l.err = nil, errors.New("internal error: a row was added to a finished loader")
	return l.done, err
}

// Load holds the rows that fill adds.
func (s *Session) Load(ctx context.Context, columns []*plan.Column, fill func(add func(schema.Row) error) error) (*plan.Temp, error) {
	return s.load(ctx, columns, func(l *Loader) error { return fill(l.Add) })
}

// LoadBatches is Load for rows by column.
func (s *Session) LoadBatches(ctx context.Context, columns []*plan.Column, fill func(add func(column.Batch) error) error) (*plan.Temp, error) {
	return s.load(ctx, columns, func(l *Loader) error { return fill(l.AddBatch) })
}

func (s *Session) load(ctx context.Context, columns []*plan.Column, fill func(*Loader) error) (*plan.Temp, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	loader := s.newLoader(ctx, columns)
	fillErr := fill(loader)
	temp, err := loader.Finish()
	if fillErr != nil {
		return temp, fillErr
	}
	return temp, err
}
