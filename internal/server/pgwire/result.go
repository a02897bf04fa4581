package pgwire

import (
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/tarndata/tarn/internal/engine/pgcatalog"
	"github.com/tarndata/tarn/internal/schema"
)

// column is one of a result, with the format that the client asked for.
type column struct {
	pgcatalog.Column
	binary bool
}

func setFormats(columns []column, codes []int16) error {
	if columns == nil {
		return nil
	}
	binary, err := binaryAmong(codes, len(columns))
	for i := range binary {
		columns[i].binary = binary[i]
	}
	return err
}

func (c *session) sendColumns(columns []column) {
	if columns == nil {
		c.send(&pgproto3.NoData{})
		return
	}
	fields := make([]pgproto3.FieldDescription, len(columns))
	for i, column := range columns {
		name := strings.ReplaceAll(column.Name, "\x00", "\uFFFD")
		fields[i] = pgproto3.FieldDescription{Name: []byte(name), DataTypeOID: column.OID, DataTypeSize: column.Size(), TypeModifier: column.Modifier}
		if column.binary {
			fields[i].Format = pgtype.BinaryFormatCode
		}
	}
	c.send(&pgproto3.RowDescription{Fields: fields})
}

// appendRow appends a DataRow message. A string in a column of any type is that type's text format.
func appendRow(to []byte, columns []column, row schema.Row) (_ []byte, err error) {
	start := len(to)
	to = binary.BigEndian.AppendUint16(append(to, 'D', 0, 0, 0, 0), uint16(len(row)))
	for i, value := range row {
		to = append(to, 0xff, 0xff, 0xff, 0xff) // the length of a null
		if value == nil {
			continue
		}
		at := len(to)
		if !columns[i].binary {
			to = appendText(to, &columns[i], value)
		} else if to, err = appendBinary(to, &columns[i], value); err != nil {
			return nil, fmt.Errorf("internal error: encode the column %s: %w", columns[i].Name, err)
		}
		binary.BigEndian.PutUint32(to[at-4:], uint32(len(to)-at))
	}
	if len(to)-start > math.MaxInt32/2 {
		return nil, failure(programLimitExceeded, "a row is over 1 GiB; select less of it")
	}
	binary.BigEndian.PutUint32(to[start+1:], uint32(len(to)-start-1))
	return to, nil
}

func appendText(to []byte, c *column, value schema.Value) []byte {
	switch value := value.(type) {
	case string:
		return append(to, value...)
	case int64:
		return strconv.AppendInt(to, value, 10)
	case bool:
		if value {
			return append(to, 't')
		}
		return append(to, 'f')
	case float64:
		return appendFloat(to, value)
	case schema.Decimal:
		return appendNumber(to, value, c.Modifier < 0)
	case schema.Day:
		return appendTime(to, value.Time(), time.DateOnly, "")
	case schema.Instant:
		return appendTime(to, value.Time(), "2006-01-02 15:04:05.999999", "+00")
	}
	return to
}

func appendFloat(to []byte, f float64) []byte {
	if size := math.Abs(f); size >= 1e15 && !math.IsInf(f, 0) || size < 1e-4 && f != 0 {
		return strconv.AppendFloat(to, f, 'e', -1, 64)
	}
	return append(to, schema.Format(f)...)
}

// appendNumber keeps the zeros of a declared scale, as PostgreSQL does.
func appendNumber(to []byte, number schema.Decimal, trimmed bool) []byte {
	var buffer [48]byte
	digits := buffer[:0]
	if number.Unscaled.IsInt64() { // much the quicker
		digits = strconv.AppendInt(digits, number.Unscaled.Int64(), 10)
	} else {
		digits = append(digits, number.Unscaled.String()...)
	}
	if digits[0] == '-' {
		to, digits = append(to, '-'), digits[1:]
	}
	whole := max(0, len(digits)-number.Scale)
	if to = append(to, digits[:whole]...); whole == 0 {
		to = append(to, '0')
	}
	point := len(to)
	to = append(to, '.')
	for range number.Scale - len(digits) {
		to = append(to, '0')
	}
	for to = append(to, digits[whole:]...); trimmed && to[len(to)-1] == '0'; {
		to = to[:len(to)-1]
	}
	if len(to) == point+1 {
		return to[:point]
	}
	return to
}

func appendTime(to []byte, t time.Time, layout, zone string) []byte {
	if year := t.Year(); year < 1 {
		return append(t.AppendFormat(fmt.Appendf(to, "%04d", 1-year), strings.TrimPrefix(layout, "2006")), zone+" BC"...)
	}
	return append(t.AppendFormat(to, layout), zone...)
}

// PostgreSQL counts time from 2000.
const daysTo2000, microsTo2000 = 10_957, 10_957 * 86_400_000_000

func appendBinary(to []byte, c *column, value schema.Value) ([]byte, error) {
	switch value := value.(type) {
	case int64:
		return binary.BigEndian.AppendUint64(to, uint64(value)), nil
	case float64:
		return binary.BigEndian.AppendUint64(to, math.Float64bits(value)), nil
	case schema.Day:
		return binary.BigEndian.AppendUint32(to, uint32(value-daysTo2000)), nil
	case schema.Instant:
		return binary.BigEndian.AppendUint64(to, uint64(value-microsTo2000)), nil
	case bool:
		if value {
			return append(to, 1), nil
		}
		return append(to, 0), nil
	}
	if isText(c.OID) {
		return appendText(to, c, value), nil
	}
	return reformat(to, c.OID, appendText(nil, c, value), pgtype.TextFormatCode)
}

// isText reports whether a type's two formats are the same.
func isText(oid uint32) bool {
	switch oid {
	case pgtype.TextOID, pgtype.VarcharOID, pgtype.BPCharOID, pgtype.NameOID, pgtype.JSONOID, pgtype.UnknownOID:
		return true
	}
	return false
}

// A pgtype.Map is for one goroutine at a time.
var typeMaps = sync.Pool{New: func() any { return pgtype.NewMap() }}

// reformat appends a value in the format that it is not in.
func reformat(to []byte, oid uint32, value []byte, from int16) ([]byte, error) {
	types := typeMaps.Get().(*pgtype.Map)
	defer typeMaps.Put(types)
	t, known := types.TypeForOID(oid)
	if !known {
		return nil, fmt.Errorf("the type %d has no binary format here", oid)
	}
	decoded, err := t.Codec.DecodeValue(types, oid, from, value)
	if err != nil {
		return nil, err
	}
	return types.Encode(oid, 1-from, decoded, to)
}
