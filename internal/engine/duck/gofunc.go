package duck

/*
#include <stdint.h>
#include <stdlib.h>
void tarnCallGo(void *, void *, void *);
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
	name   string
	args   []schema.Type
	result schema.Type
	body   goBody
	// staysPut keeps DuckDB from moving a call below the join or filter that spares it the rows on which it would fail.
	staysPut bool
}

// failsOnText lists the bodies that refuse ill-formed text.
var failsOnText = []string{"cast", "parse_time"}

// register adds the functions that the engine lacks. Doing so on first use keeps Open quick.
func (e *Engine) register(conn bindings.Connection, functions []*goFunction) error {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	for _, f := range functions {
		if !e.registered[f.name] {
			if !f.register(conn) {
				return fmt.Errorf("internal error: DuckDB refused the function %s", f.name)
			}
			e.registered[f.name] = true
		}
	}
	return nil
}

func (f *goFunction) register(conn bindings.Connection) bool {
	function := bindings.CreateScalarFunction()
	defer bindings.DestroyScalarFunction(&function)
	bindings.ScalarFunctionSetName(function, f.name)
	for _, t := range f.args {
		logical := logicalType(t)
		bindings.ScalarFunctionAddParameter(function, logical)
		bindings.DestroyLogicalType(&logical)
	}
	result := logicalType(f.result)
	defer bindings.DestroyLogicalType(&result)
	bindings.ScalarFunctionSetReturnType(function, result)
	bindings.ScalarFunctionSetSpecialHandling(function) // lets it return null
	if f.staysPut {
		bindings.ScalarFunctionSetVolatile(function)
	}
	bindings.ScalarFunctionSetExtraInfo(function, handleOf(f), C.tarnForgetGo)
	bindings.ScalarFunctionSetFunction(function, C.tarnCallGo)
	return bindings.RegisterScalarFunction(conn, function) != bindings.StateError
}

//export tarnForgetGo
func tarnForgetGo(handle unsafe.Pointer) {
	(*cgo.Handle)(handle).Delete()
	C.free(handle)
}

//export tarnCallGo
func tarnCallGo(call, input, output unsafe.Pointer) {
	info := bindings.FunctionInfo{Ptr: call}
	f := behind[*goFunction](bindings.ScalarFunctionGetExtraInfo(info))
	if err := f.apply(bindings.DataChunk{Ptr: input}, bindings.Vector{Ptr: output}); err != nil {
		bindings.ScalarFunctionSetError(info, ownError+err.Error())
	}
}

func (f *goFunction) apply(input bindings.DataChunk, output bindings.Vector) (err error) {
	defer func() {
		if reason := recover(); reason != nil { // it must not unwind through C++
			err = fmt.Errorf("internal error in %s: %v", f.name, reason)
		}
	}()
	results, row := openVector(output, f.result), 0
	visitChunk(input, f.args, func(args schema.Row) bool {
		var value schema.Value
		if !slices.Contains(args, nil) {
			value, err = f.body(args, f.result)
		}
		if err == nil {
			if results.isNull(row) {
				results.setValid(row, true)
			}
			err = results.set(row, value)
		}
		row++
		return err == nil
	})
	return err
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
