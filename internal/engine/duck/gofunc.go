package duck

/*
#include "texts.h"
void tarnForgetGo(void *);
*/
import "C"

import (
	"fmt"
	"runtime/cgo"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unsafe"

	bindings "github.com/duckdb/duckdb-go-bindings"

	"github.com/tarndata/tarn/internal/schema"
)

// goBody computes one value of type t. It is pure, and runs on several threads at once.
type goBody func(args schema.Row, t schema.Type) (schema.Value, error)

// goFunction is a body, for one list of types, that SQL can call. It gives null if any argument is null.
// Go computes what DuckDB cannot compute exactly, or computes by other rules than Tarn's.
type goFunction struct {
	Name   string
	Body   string // a key of goBodies or helperBodies
	Args   []schema.Type
	Result schema.Type
	// StaysPut keeps DuckDB from moving a call below the join or filter that spares it the rows on which it would fail.
	StaysPut bool
}

func (f *goFunction) body() goBody {
	if body, ok := goBodies[f.Body]; ok {
		return body
	}
	return helperBodies[f.Body]
}

// failsOnText lists the bodies that refuse ill-formed text.
var failsOnText = []string{"cast", "parse_time"}

// register adds the functions that the engine lacks. Doing so on first use keeps Open quick.
func (e *Engine) register(conn bindings.Connection, functions []*goFunction) error {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	for _, f := range functions {
		if !e.registered[f.Name] {
			if !f.register(conn) {
				return fmt.Errorf("internal error: DuckDB refused the function %s", f.Name)
			}
			e.registered[f.Name] = true
		}
	}
	return nil
}

func (f *goFunction) register(conn bindings.Connection) bool {
	function := bindings.CreateScalarFunction()
	defer bindings.DestroyScalarFunction(&function)
	bindings.ScalarFunctionSetName(function, f.Name)
	for _, t := range f.Args {
		logical := logicalType(t)
		bindings.ScalarFunctionAddParameter(function, logical)
		bindings.DestroyLogicalType(&logical)
	}
	result := logicalType(f.Result)
	defer bindings.DestroyLogicalType(&result)
	bindings.ScalarFunctionSetReturnType(function, result)
	bindings.ScalarFunctionSetSpecialHandling(function) // lets it return null
	if f.StaysPut {
		bindings.ScalarFunctionSetVolatile(function)
	}
	bindings.ScalarFunctionSetExtraInfo(function, handleOf(f), C.tarnForgetGo)
	bindings.ScalarFunctionSetFunction(function, C.tarnCall)
	return bindings.RegisterScalarFunction(conn, function) != bindings.StateError
}

//export tarnForgetGo
func tarnForgetGo(handle unsafe.Pointer) {
	(*cgo.Handle)(handle).Delete()
	C.free(handle)
}

// tarnCallGo computes from a row on, until it has a piece of text to store. It moves the row, and says whether to call again.
//
//export tarnCallGo
func tarnCallGo(call, input, output unsafe.Pointer, row *C.int, texts *C.tarnTexts) C.bool {
	info, long := bindings.FunctionInfo{Ptr: call}, newLongTexts()
	f, chunk := behind[*goFunction](bindings.ScalarFunctionGetExtraInfo(info)), bindings.DataChunk{Ptr: input}
	next, err := f.apply(chunk, openOutput(bindings.Vector{Ptr: output}, f.Result, long), int(*row))
	*row, *texts = C.int(next), long.handOver()
	if err != nil {
		bindings.ScalarFunctionSetError(info, ownError+err.Error())
	}
	return err == nil && next < int(bindings.DataChunkGetSize(chunk))
}

func (f *goFunction) apply(input bindings.DataChunk, results vector, first int) (row int, err error) {
	defer func() {
		if reason := recover(); reason != nil { // it must not unwind through C++
			err = fmt.Errorf("internal error in %s: %v", f.Name, reason)
		}
	}()
	body, row := f.body(), first
	visitChunk(input, f.Args, first, func(args schema.Row) bool {
		var value schema.Value
		if !slices.Contains(args, nil) {
			value, err = body(args, f.Result)
		}
		if err == nil {
			if results.isNull(row) {
				results.setValid(row, true)
			}
			err = results.set(row, value)
		}
		row++
		return err == nil && len(results.long.bytes) < pieceBytes
	})
	return row, err
}

// remembered keeps what compile gives for the first texts that it sees: a pattern is nearly always a constant.
func remembered[T any](compile func(string) (T, error)) func(string) (T, error) {
	const most = 4096
	var known sync.Map
	var count atomic.Int64
	return func(text string) (T, error) {
		if compiled, ok := known.Load(text); ok {
			return compiled.(T), nil
		}
		compiled, err := compile(text)
		if err == nil && count.Add(1) <= most {
			known.Store(strings.Clone(text), compiled)
		}
		return compiled, err
	}
}
