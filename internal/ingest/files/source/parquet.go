package source

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"
	"github.com/parquet-go/parquet-go/format"
)

// parquetRows reads row groups in order, a batch of rows at a time.
type parquetRows struct {
	in      *input
	file    *parquet.File
	total   int64 // rows
	fields  []*parquetField
	groups  []parquet.RowGroup
	rows    parquet.Rows
	batch   []parquet.Row
	waiting []parquet.Row
	leaves  [][]parquet.Value // the current row's values that are not yet used, by leaf column
	row     Row
	text    []byte
	ends    []int
}

func damagedParquet(cause any) error {
	if err, ok := cause.(error); ok && errors.Is(err, encoding.ErrNotSupported) {
		return fmt.Errorf("the Parquet file has an encoding that Tarn cannot read (%w); export it with the writer's default settings", err)
	}
	return fmt.Errorf("the Parquet file is cut short or damaged (%v); copy or export it again", cause)
}

// guardParquet turns the library's panics on damaged data into errors.
func guardParquet(err *error) {
	if cause := recover(); cause != nil {
		*err = damagedParquet(cause)
	}
}

func (t *Table) openParquet(in *input) (err error) {
	defer guardParquet(&err)
	content, size, err := in.randomAccess(t)
	if err != nil {
		return err
	}
	file, err := parquet.OpenFile(content, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), parquetCodecs())
	if err != nil {
		return damagedParquet(err)
	}
	if err := checkChunks(file.Metadata().RowGroups); err != nil {
		return err
	}
	p := &parquetRows{in: in, file: file, groups: file.RowGroups(), batch: make([]parquet.Row, 64)}
	for _, group := range p.groups {
		p.total += group.NumRows()
	}
	p.total = max(p.total, file.NumRows()) // some writers leave the file's count at 0
	if p.leaves = make([][]parquet.Value, len(file.Schema().Columns())); len(p.leaves) > MaxColumns {
		return errTooWide
	}
	leaves := slices.DeleteFunc(slices.Clone(file.Metadata().Schema), func(e format.SchemaElement) bool { return !e.Type.Valid || e.NumChildren.V > 0 })
	var names []string
	for _, column := range file.Root().Columns() {
		field, err := newParquetField(column, leaves)
		if err != nil {
			return err
		}
		p.fields, names, t.Types = append(p.fields, field), append(names, column.Name()), append(t.Types, field.declared())
	}
	t.setNames(names)
	p.row.Cells, p.ends = make([]Cell, len(names)), make([]int, len(names))
	t.parquet, t.next, t.closers = p, p.next, append([]io.Closer{p}, t.closers...)
	return nil
}

func (p *parquetRows) Close() (err error) {
	defer guardParquet(&err)
	if rows := p.rows; rows != nil {
		p.rows = nil
		return rows.Close()
	}
	return nil
}

func (p *parquetRows) fill() error {
	for {
		if err := p.in.ctx.Err(); err != nil {
			return err
		}
		if p.rows == nil {
			if len(p.groups) == 0 {
				if p.row.Line != p.total {
					return damagedParquet(fmt.Sprintf("%d of its %d rows can be read", p.row.Line, p.total))
				}
				p.in.report(p.in.size)
				return io.EOF
			}
			p.rows, p.groups = p.groups[0].Rows(), p.groups[1:]
		}
		n, err := p.rows.ReadRows(p.batch)
		if err != nil && !errors.Is(err, io.EOF) {
			return damagedParquet(err)
		}
		if p.waiting = p.batch[:n]; n > 0 {
			p.in.report(int64(float64(p.in.size) * float64(p.row.Line) / float64(max(1, p.total))))
			return nil
		}
		if err := p.Close(); err != nil {
			return err
		}
	}
}

func (p *parquetRows) next() (row *Row, err error) {
	defer guardParquet(&err)
	if len(p.waiting) == 0 {
		if err := p.fill(); err != nil {
			return nil, err
		}
	}
	p.waiting[0].Range(func(leaf int, values []parquet.Value) bool {
		p.leaves[leaf] = values
		return true
	})
	p.waiting, p.text = p.waiting[1:], p.text[:0]
	p.row.Line++
	for i, field := range p.fields {
		p.text, p.row.Cells[i].Kind = field.appendCell(p.text, p.leaves)
		p.ends[i] = len(p.text)
	}
	if len(p.text) > MaxRowBytes {
		return nil, fmt.Errorf("row %d: %w", p.row.Line, errTooLong)
	}
	text, start := string(p.text), 0
	for i, end := range p.ends {
		p.row.Cells[i].Text, start = text[start:end], end
	}
	return &p.row, nil
}
