package pgwire

import (
	"bytes"
	"encoding/binary"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/tarndata/tarn/internal/compile/bind"
	"github.com/tarndata/tarn/internal/engine/pgcatalog"
	"github.com/tarndata/tarn/internal/schema"
)

// parameterType is the zero value for a type that Tarn has nothing like. Such a value is read as a constant in quotes is.
func parameterType(oid uint32) bind.ParameterType {
	t, array := pgcatalog.TypeWith(oid)
	return bind.ParameterType{Type: t, Array: array, Interval: oid == pgtype.IntervalOID}
}

func parameterOID(t bind.ParameterType) uint32 {
	if t.Interval {
		return pgtype.IntervalOID
	}
	oid := pgcatalog.ColumnOf(schema.Field{Type: t.Type}).OID
	if t.Array {
		return pgcatalog.ArrayOf(oid)
	}
	return oid
}

// readParameter gives a value in its text format, or nil for null.
func readParameter(value []byte, oid uint32, isBinary bool) (_ *string, err error) {
	if value == nil {
		return nil, nil
	}
	if isBinary && !isText(oid) {
		t := parameterType(oid)
		switch {
		case t == bind.ParameterType{}:
			return nil, failure(featureNotSupported, "values of the type %d cannot be sent in binary; send it as text", oid)
		case oid == pgtype.JSONBOID:
			value = bytes.TrimPrefix(value, []byte{1}) // the version
		case t.Array && !isPlainArray(value):
			return nil, failure(invalidBinary, "this is not an array of one dimension")
		default:
			if value, err = reformat([]byte{}, oid, value, pgtype.BinaryFormatCode); err != nil {
				return nil, failure(invalidBinary, "this is not a binary value of the type %d: %.200s", oid, err.Error())
			}
		}
	}
	if len(value) > longestMessage {
		return nil, failure(programLimitExceeded, "as text it is over %d bytes; send less at a time", longestMessage)
	}
	if !utf8.Valid(value) || bytes.IndexByte(value, 0) >= 0 {
		return nil, failure(characterNotInEncoding, "this is not UTF-8 text without a zero byte; set the client's encoding to UTF8")
	}
	text := string(value)
	return &text, nil
}

// isPlainArray checks a binary array's header, by which a decoder would allocate.
func isPlainArray(value []byte) bool {
	const header, dimension, leastElement = 12, 8, 4
	if len(value) < header+dimension {
		return len(value) == header && binary.BigEndian.Uint32(value) == 0
	}
	return binary.BigEndian.Uint32(value) == 1 && int64(binary.BigEndian.Uint32(value[header:]))*leastElement <= int64(len(value))
}
