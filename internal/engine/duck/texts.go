package duck

/*
#cgo CFLAGS: -fexceptions
#include "texts.h"
*/
import "C"

import (
	"sync"
	"unsafe"

	bindings "github.com/duckdb/duckdb-go-bindings"
)

// pieceBytes is about how much text passes at a time, between Go and DuckDB or between processes.
const pieceBytes = 1 << 20

// longTexts wait to be stored in their vectors, which only C may do: see texts.c.
type longTexts struct {
	places []C.tarnText
	bytes  []byte
}

var spareTexts = sync.Pool{New: func() any { return &longTexts{} }}

func newLongTexts() *longTexts { return spareTexts.Get().(*longTexts) }

func (t *longTexts) add(vector bindings.Vector, row int, text string) {
	t.places = append(t.places, C.tarnText{vector: vector.Ptr, row: C.uint64_t(row), length: C.uint64_t(len(text))})
	t.bytes = append(t.bytes, text...)
}

// handOver ends their use in Go.
func (t *longTexts) handOver() (copied C.tarnTexts) {
	if count := len(t.places); count > 0 {
		places := unsafe.Slice((*byte)(unsafe.Pointer(&t.places[0])), count*C.sizeof_tarnText)
		copied = C.tarnTexts{places: (*C.tarnText)(C.CBytes(places)), bytes: (*C.char)(C.CBytes(t.bytes)), count: C.uint64_t(count)}
	}
	t.places, t.bytes = t.places[:0], t.bytes[:0]
	spareTexts.Put(t)
	return copied
}

// store is for a chunk that Go made, which is outside the memory limit.
func (t *longTexts) store() { C.tarnStore(t.handOver()) }
