package source

import (
	"errors"
	"io"
	"math"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/tarndata/tarn/internal/column"
	"github.com/tarndata/tarn/internal/schema"
)

// ErrUnusual means that a value needs the care that only Next gives.
var ErrUnusual = errors.New("a value cannot be copied as it is")

// Copy is a column of the file and the vector that takes its values. With a position of -1, they are nulls.
type Copy struct {
	Position int
	To       *column.Vector
	Required bool
	// Local is set when a time without a zone is not in UTC.
	Local bool
}

// copier appends a value that is not null, unless it is unusual.
type copier func(*column.Vector, parquet.Value) bool

// The days from the year 1000 to 9999, which every spelling can show.
const (
	firstDay, lastDay = -354285, 2932896
	microsPerDay      = 24 * 60 * 60 * 1_000_000
)

// CanCopy reports whether the file is Parquet, and has those columns in their vectors' own types.
func (t *Table) CanCopy(copies []Copy) bool {
	for _, c := range copies {
		if t.parquet == nil || c.Position >= len(t.parquet.fields) || c.Position >= 0 && t.parquet.copierOf(c) == nil {
			return false
		}
	}
	return true
}

// CopyColumns appends all the rows, a few at a time, without spelling out their cells. It calls copied after each few.
func (t *Table) CopyColumns(copies []Copy, copied func() error) (rows int64, err error) {
	defer guardParquet(&err)
	p := t.parquet
	for _, group := range p.groups {
		if err := p.copyGroup(group, copies, copied); err != nil {
			return rows, err
		}
		rows += group.NumRows()
		p.in.report(int64(float64(p.in.size) * float64(rows) / float64(max(1, p.total))))
	}
	if rows != p.total {
		return rows, ErrUnusual
	}
	return rows, nil
}

func (p *parquetRows) copyGroup(group parquet.RowGroup, copies []Copy, copied func() error) error {
	readers, copiers := make([]parquet.ColumnChunkValueReader, len(copies)), make([]copier, len(copies))
	for i, c := range copies {
		if c.Position >= 0 {
			readers[i], copiers[i] = parquet.NewColumnChunkValueReader(group.ColumnChunks()[p.fields[c.Position].firstLeaf]), p.copierOf(c)
			defer readers[i].Close() //nolint:errcheck // it only returns buffers to a pool
		}
	}
	buffer := make([]parquet.Value, 256)
	for left := group.NumRows(); left > 0; left -= int64(len(buffer)) {
		values := buffer[:min(left, int64(len(buffer)))]
		for i, c := range copies {
			if err := copyValues(readers[i], values, c, copiers[i]); err != nil {
				return err
			}
		}
		if err := errors.Join(p.in.ctx.Err(), copied()); err != nil {
			return err
		}
	}
	return nil
}

// copyValues appends as many values as the buffer has room for.
func copyValues(reader parquet.ValueReader, buffer []parquet.Value, c Copy, copyOne copier) error {
	for len(buffer) > 0 {
		n := len(buffer)
		if c.Position < 0 {
			clear(buffer)
		} else if read, err := reader.ReadValues(buffer); read == 0 || err != nil && !errors.Is(err, io.EOF) {
			return damagedParquet(err)
		} else {
			n = read
		}
		for _, value := range buffer[:n] {
			if value.IsNull() && !c.Required {
				c.To.AppendNull()
			} else if value.IsNull() || !copyOne(c.To, value) {
				return ErrUnusual
			}
		}
		buffer = buffer[n:]
	}
	return nil
}

// copierOf is nil unless reading the column's cells as text would give the very values that it has.
func (p *parquetRows) copierOf(c Copy) copier {
	field, leaf, to := p.fields[c.Position], p.file.Root().Columns()[c.Position], c.To.Type
	if field.print == nil || field.repeated || field.leafType.Kind != to.Kind || to == schema.List {
		return nil
	}
	switch logical := logicalType(leaf).(type) {
	case *format.DecimalType:
		return decimalCopier(int(logical.Scale), to)
	case *format.DateType:
		return boundedCopier(firstDay, lastDay, 1)
	case *format.TimestampType:
		if c.Local && !logical.IsAdjustedToUTC {
			return nil
		}
		return instantCopier(logical.Unit)
	case *format.IntType:
		if !logical.IsSigned {
			return nil
		}
	case nil, *format.StringType:
	default:
		return nil
	}
	return physicalCopier(leaf.Type().Kind(), MaxRowBytes/len(p.fields))
}

func physicalCopier(kind parquet.Kind, longestText int) copier {
	switch kind {
	case parquet.ByteArray:
		return func(to *column.Vector, v parquet.Value) bool {
			column.AppendText(to, v.ByteArray())
			return len(v.ByteArray()) <= longestText && utf8.Valid(v.ByteArray())
		}
	case parquet.Int32, parquet.Int64:
		return boundedCopier(math.MinInt64+1, math.MaxInt64, 1)
	case parquet.Boolean:
		return func(to *column.Vector, v parquet.Value) bool { return to.Append(v.Boolean()) == nil }
	case parquet.Double:
		return func(to *column.Vector, v parquet.Value) bool {
			to.AppendInt(int64(math.Float64bits(v.Double())))
			return !math.IsNaN(v.Double()) && !math.IsInf(v.Double(), 0)
		}
	}
	return nil
}

// boundedCopier multiplies integers that lie from low to high.
func boundedCopier(low, high, factor int64) copier {
	return func(to *column.Vector, v parquet.Value) bool {
		number, small := smallOf(v)
		to.AppendInt(number * factor)
		return small && low <= number && number <= high
	}
}

func smallOf(v parquet.Value) (number int64, small bool) {
	switch v.Kind() {
	case parquet.Int32:
		return int64(v.Int32()), true
	case parquet.Int64:
		return v.Int64(), true
	}
	for i, digit := range v.ByteArray() {
		switch {
		case i == 0:
			number = int64(int8(digit))
		case number<<8>>8 != number:
			return 0, false
		default:
			number = number<<8 | int64(digit)
		}
	}
	return number, true
}

func decimalCopier(scale int, to schema.Type) copier {
	const smallDigits = 18
	gained := to.Scale - scale
	digits := min(to.Precision, smallDigits) - gained
	if gained < 0 || digits < 1 {
		return nil
	}
	limit := int64(math.Pow10(digits)) - 1
	return boundedCopier(-limit, limit, int64(math.Pow10(gained)))
}

func instantCopier(unit format.TimeUnit) copier {
	switch unit.Value.(type) {
	case *format.MilliSeconds:
		return boundedCopier(firstDay*microsPerDay/1000, lastDay*microsPerDay/1000, 1000)
	case *format.MicroSeconds:
		return boundedCopier(firstDay*microsPerDay, lastDay*microsPerDay, 1)
	}
	return func(to *column.Vector, v parquet.Value) bool {
		to.AppendInt(momentOf(v.Int64(), unit).UnixMicro())
		return true
	}
}
