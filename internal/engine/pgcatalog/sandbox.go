package pgcatalog

import (
	"cmp"
	"encoding/json"
	"os"
	"strconv"
	"strings"
	"unsafe"

	bindings "github.com/duckdb/duckdb-go-bindings"

	"github.com/tarndata/tarn/internal/engine/child"
	_ "github.com/tarndata/tarn/internal/engine/cxx" // for the linker
)

// workerName is the name under which this program is only a sandbox.
const workerName = "tarn-catalog"

// A worker branches off here, so that every program that links the package can be one, and none reads its flags or its project.
func init() {
	if child.Is(workerName) {
		serveSandbox()
		os.Exit(0)
	}
}

func serveSandbox() {
	requests := make(chan request)
	go func() { // it also ends a query whose server has died
		for in := json.NewDecoder(os.Stdin); ; {
			var r request
			if in.Decode(&r) != nil {
				os.Exit(0)
			}
			requests <- r
		}
	}()
	var box sandbox
	out := json.NewEncoder(os.Stdout)
	for r := range requests {
		var answer reply
		if r.Metadata != nil {
			answer.Error = box.open(r.Metadata)
		} else {
			answer = box.run(r)
		}
		if out.Encode(answer) != nil {
			return
		}
	}
}

// sandbox is a DuckDB that cannot reach files, load extensions or change its settings. It lasts as long as its process.
type sandbox struct{ connection bindings.Connection }

// brokenCode is the SQLSTATE after which a sandbox is not used again.
const brokenCode = "XX000"

func (s *sandbox) open(metadata *string) *Error {
	var config bindings.Config
	var db bindings.Database
	ok, message := bindings.CreateConfig(&config) == bindings.StateSuccess, ""
	for _, setting := range [][2]string{
		{"autoinstall_known_extensions", "false"}, {"autoload_known_extensions", "false"}, {"temp_directory", ""},
		{"enable_external_access", "false"}, {"threads", "1"}, {"memory_limit", strconv.Itoa(memoryLimit/2) + "B"},
		{"default_null_order", "nulls_last_on_asc_first_on_desc"}, {"integer_division", "true"},
	} {
		ok = ok && bindings.SetConfig(config, setting[0], setting[1]) == bindings.StateSuccess
	}
	if !ok || bindings.OpenExt(":memory:", &db, config, &message) == bindings.StateError || bindings.Connect(db, &s.connection) == bindings.StateError {
		return &Error{brokenCode, "cannot start the catalog's engine: " + cmp.Or(message, "it refused a setting")}
	}
	if loaded := s.run(request{SQL: "SET VARIABLE metadata = CAST($1 AS JSON)", Values: []*string{metadata}}); loaded.Error != nil {
		return loaded.Error
	}
	var result bindings.Result
	defer bindings.DestroyResult(&result)
	if bindings.Query(s.connection, relationsSQL+functionsSQL+"RESET VARIABLE metadata; SET TimeZone = 'UTC'; SET lock_configuration = true", &result) == bindings.StateError {
		return &Error{brokenCode, "cannot fill the catalog: " + bindings.ResultError(&result)}
	}
	return nil
}

// run takes one statement, whose columns are all text.
func (s *sandbox) run(r request) (answer reply) {
	var prepared bindings.PreparedStatement
	defer bindings.DestroyPrepare(&prepared)
	if bindings.Prepare(s.connection, r.SQL, &prepared) == bindings.StateError {
		return reply{Error: reword(bindings.PrepareError(prepared))}
	}
	if r.OnlyTypes {
		for i := range bindings.NParams(prepared) {
			answer.Types = append(answer.Types, parameterType(prepared, i+1))
		}
		return answer
	}
	for i, value := range r.Values { // one that is not bound fails the execution
		if value == nil {
			bindings.BindNull(prepared, bindings.IdxT(i+1))
		} else {
			bindings.BindVarchar(prepared, bindings.IdxT(i+1), *value)
		}
	}
	var result bindings.Result
	defer bindings.DestroyResult(&result)
	if bindings.ExecutePreparedStreaming(prepared, &result) == bindings.StateError { //nolint:staticcheck // the C API has no other way to stream
		return reply{Error: reword(bindings.ResultError(&result))}
	}
	for size := 0; size <= largestReply; {
		chunk := bindings.FetchChunk(result)
		if chunk.Ptr == nil {
			if message := bindings.ResultError(&result); message != "" {
				return reply{Error: reword(message)}
			}
			return answer
		}
		rows, bytes := rowsOf(chunk)
		bindings.DestroyDataChunk(&chunk)
		answer.Rows, size = append(answer.Rows, rows...), size+bytes
	}
	return reply{Error: errTooLarge}
}

func rowsOf(chunk bindings.DataChunk) (rows [][]*string, size int) {
	const perValue = 8
	rows = make([][]*string, bindings.DataChunkGetSize(chunk))
	for column := range bindings.DataChunkGetColumnCount(chunk) {
		vector := bindings.DataChunkGetVector(chunk, column)
		texts, valid := unsafe.Slice((*bindings.StringT)(bindings.VectorGetData(vector)), len(rows)), bindings.VectorGetValidity(vector)
		for i := range rows {
			var value *string
			if size += perValue; valid == nil || bindings.ValidityRowIsValid(valid, bindings.IdxT(i)) {
				text := bindings.StringTData(&texts[i])
				value, size = &text, size+len(text)
			}
			rows[i] = append(rows[i], value)
		}
	}
	return rows, size
}

var inferredTypes = map[bindings.Type]string{bindings.TypeBoolean: "BOOLEAN", bindings.TypeSmallInt: "SMALLINT", bindings.TypeInteger: "INTEGER",
	bindings.TypeUInteger: "UINTEGER", bindings.TypeBigInt: "BIGINT", bindings.TypeFloat: "FLOAT", bindings.TypeDouble: "DOUBLE"}

func parameterType(prepared bindings.PreparedStatement, number bindings.IdxT) string {
	id, suffix := bindings.ParamType(prepared, number), ""
	if id == bindings.TypeList {
		list := bindings.ParamLogicalType(prepared, number)
		defer bindings.DestroyLogicalType(&list)
		element := bindings.ListTypeChildType(list)
		defer bindings.DestroyLogicalType(&element)
		id, suffix = bindings.GetTypeId(element), "[]"
	}
	return cmp.Or(inferredTypes[id], "VARCHAR") + suffix
}

// reword gives DuckDB's message a code by its class, and leaves out the SQL that it quotes, which is not the client's.
func reword(message string) *Error {
	message, _, _ = strings.Cut(message, "\n")
	class, detail, _ := strings.Cut(message, " Error: ")
	switch class {
	case "Out of Memory":
		return errTooLarge
	case "Parser", "Syntax":
		return &Error{"42601", detail}
	case "Catalog":
		return &Error{"42P01", strings.TrimSuffix(detail, "!") + "; a query of the catalog reads only pg_catalog and information_schema"}
	case "Conversion", "Invalid Input", "Out of Range":
		return &Error{"22000", detail}
	case "INTERNAL", "FATAL":
		return &Error{brokenCode, "the catalog's engine failed on this query; write it another way"}
	}
	return &Error{"42000", cmp.Or(detail, message)}
}
