package duck

/*
#include "texts.h"
void tarnBindSet(void *);
void tarnStartSet(void *);
void tarnForgetGo(void *);
*/
import "C"

import (
	"runtime/cgo"
	"unsafe"

	bindings "github.com/duckdb/duckdb-go-bindings"

	"github.com/tarndata/tarn/internal/change"
	"github.com/tarndata/tarn/internal/column"
	"github.com/tarndata/tarn/internal/schema"
)

// setFunction is the table function by which a statement reads its sets: tarn_set(0) is its first. The SQL is then
// the same from one change to the next, and can stay prepared.
const setFunction = "tarn_set"

// handleOf is freed by tarnForgetGo.
func handleOf(value any) unsafe.Pointer {
	handle := C.malloc(C.sizeof_uintptr_t)
	*(*cgo.Handle)(handle) = cgo.NewHandle(value)
	return handle
}

func behind[T any](handle unsafe.Pointer) T { return (*cgo.Handle)(handle).Value().(T) }

func (e *Engine) registerSetFunction(conn bindings.Connection) bool {
	function := bindings.CreateTableFunction()
	defer bindings.DestroyTableFunction(&function)
	number := logicalType(schema.Integer)
	defer bindings.DestroyLogicalType(&number)
	bindings.TableFunctionSetName(function, setFunction)
	bindings.TableFunctionAddParameter(function, number)
	bindings.TableFunctionSetExtraInfo(function, handleOf(e), C.tarnForgetGo)
	bindings.TableFunctionSetBind(function, C.tarnBindSet)
	bindings.TableFunctionSetInit(function, C.tarnStartSet)
	bindings.TableFunctionSetFunction(function, C.tarnReadSet)
	return bindings.RegisterTableFunction(conn, function) != bindings.StateError
}

// setPlace is where each execution of a statement finds one of its sets.
type setPlace struct {
	connection *connection
	number     int64
}

func (p setPlace) set() *change.Set { return p.connection.sets[p.number] }

// storedTypes gives rows with no columns one, which SQL needs.
func storedTypes(types []schema.Type) []schema.Type {
	if len(types) == 0 {
		return []schema.Type{schema.Null}
	}
	return types
}

//export tarnBindSet
func tarnBindSet(call unsafe.Pointer) {
	info := bindings.BindInfo{Ptr: call}
	var client bindings.ClientContext
	bindings.TableFunctionGetClientContext(info, &client)
	defer bindings.DestroyClientContext(&client)
	number := bindings.BindGetParameter(info, 0)
	defer bindings.DestroyValue(&number)

	found, _ := behind[*Engine](bindings.BindGetExtraInfo(info)).connections.Load(bindings.ClientContextGetConnectionId(client))
	place := setPlace{found.(*connection), bindings.GetInt64(number)}
	for i, t := range storedTypes(place.set().Types) {
		logical := logicalType(t)
		bindings.BindAddResultColumn(info, positionalName(i), logical)
		bindings.DestroyLogicalType(&logical)
	}
	bindings.BindSetCardinality(info, bindings.IdxT(place.set().Rows), false)
	bindings.BindSetBindData(info, handleOf(place), C.tarnForgetGo)
}

// setReader gives a set to the engine a chunk at a time.
type setReader struct {
	set  *change.Set
	done int
}

//export tarnStartSet
func tarnStartSet(call unsafe.Pointer) {
	info := bindings.InitInfo{Ptr: call}
	place := behind[setPlace](bindings.InitGetBindData(info))
	bindings.InitSetInitData(info, handleOf(&setReader{set: place.set()}), C.tarnForgetGo)
}

//export tarnReadSetGo
func tarnReadSetGo(call, output unsafe.Pointer) C.tarnTexts {
	return behind[*setReader](bindings.FunctionGetInitData(bindings.FunctionInfo{Ptr: call})).fill(bindings.DataChunk{Ptr: output}).handOver()
}

// nextRows counts those that fit a chunk, and end with the first that completes a piece.
func (r *setReader) nextRows() (rows int) {
	most := min(r.set.Rows-r.done, int(bindings.VectorSize()))
	for size := 0; rows < most && size < pieceBytes; rows++ {
		for _, cells := range r.set.Columns {
			size += len(cells[r.done+rows])
		}
	}
	return rows
}

// fill gives a chunk the next rows, but for their long texts.
func (r *setReader) fill(chunk bindings.DataChunk) *longTexts {
	rows, long := r.nextRows(), newLongTexts()
	bindings.DataChunkSetSize(chunk, bindings.IdxT(rows))
	for i, t := range storedTypes(r.set.Types) {
		to := openOutput(bindings.DataChunkGetVector(chunk, bindings.IdxT(i)), t, long)
		for row := range rows {
			if t.Kind == schema.KindNull {
				to.setValid(row, false)
			} else {
				to.setCell(row, r.set.Columns[i][r.done+row])
			}
		}
	}
	r.done += rows
	return long
}

func (v *vector) setCell(row int, c change.Cell) {
	switch width := column.Width(v.t); {
	case c == change.Null:
		v.setValid(row, false)
	case width == 0:
		v.setValidText(row, c.Text())
	case v.t.Kind == schema.KindNumber && v.t.Precision <= digitsIn16:
		*cell[int16](v.data, row) = int16(c.Int())
	case width == column.WideBytes:
		digits := cell[hugeInt](v.data, row)
		digits.high, digits.low = c.Wide()
	default:
		copy(unsafe.Slice((*byte)(unsafe.Add(v.data, row*width)), width), c)
	}
}
