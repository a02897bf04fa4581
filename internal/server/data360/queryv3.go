package data360

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"strings"
	"unicode"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/tarndata/tarn/internal/schema"
	"github.com/tarndata/tarn/internal/server/auth"
	"github.com/tarndata/tarn/internal/server/query"
	"github.com/tarndata/tarn/internal/server/route"
)

// Query API v3 has its status in a header, and its rows as JSON or as an Arrow stream. A chunk is batchRows of them.

const (
	statusHeader   = "X-Hyperdb-Status"
	arrowMediaType = "application/vnd.apache.arrow.stream"
)

// window is some rows of a result.
type window struct {
	*query.Result
	offset, limit int64
}

func (a *API) routesV3() []route.Route {
	const kept = " /api/v3/query/{id}"
	routes := []route.Route{
		rowsRoute("POST /api/v3/query", a.queryV3),
		refuseV3.JSON("GET"+kept, auth.Query, a.describing(statusV3)),
		refuseV3.JSON("GET"+kept+"/metadata", auth.Query, a.describing(func(result *query.Result) route.Object {
			return route.Object{"metadata": metadataV3(result)}
		})),
		refuseV3.JSON("DELETE"+kept, auth.Query, a.forgetQuery),
	}
	for _, plural := range []string{"s", ""} { // clients differ
		routes = append(routes, rowsRoute("GET"+kept+"/row"+plural, a.rowsV3), rowsRoute("GET"+kept+"/chunk"+plural+"/{chunk}", a.chunkV3))
	}
	return routes
}

// refuseV3 has the error in the header too, which is where Salesforce's Python connector looks. Every SQLSTATE is the general one.
var refuseV3 route.Refuser = func(w http.ResponseWriter, _ *http.Request, status int, message string) {
	if status == http.StatusUnprocessableEntity { // clients know a faulty query by 400
		status = http.StatusBadRequest
	}
	plain := strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII || unicode.IsControl(r) {
			return ' '
		}
		return r
	}, fmt.Sprintf("%.1000s", message))
	setStatus(w, route.Object{"error": route.Object{"error": "HY000", "message": plain}})
	route.WriteJSON(w, status, route.Object{"error": "HY000", "message": message})
}

func setStatus(w http.ResponseWriter, status route.Object) {
	encoded, _ := json.Marshal(status) // plain data always encodes
	w.Header().Set(statusHeader, string(encoded))
}

func statusV3(result *query.Result) route.Object {
	status := sqlStatus(result)
	status["completionStatus"], status["chunkCount"] = "FINISHED", chunksOf(result)
	return status
}

func chunksOf(result *query.Result) int64 { return max(1, (result.Rows+batchRows-1)/batchRows) }

var typesV3 = map[schema.Kind]string{
	schema.KindInteger: "bigint", schema.KindNumber: "numeric", schema.KindFloat: "float8", schema.KindBoolean: "bool",
	schema.KindDate: "date", schema.KindDatetime: "timestamptz",
}

func metadataV3(result *query.Result) route.Object {
	return route.Object{"columns": sqlColumns(result.Fields, func(kind schema.Kind) string { return cmp.Or(typesV3[kind], "varchar") })}
}

func (a *API) describing(describe func(*query.Result) route.Object) answer {
	return func(r *http.Request) (any, error) {
		result, err := a.Queries.Find(r.Context(), r.PathValue("id"))
		if err != nil {
			return nil, err
		}
		return describe(result), nil
	}
}

// queryV3 answers when the query has ended, with its first chunk unless the client will ask for that.
func (a *API) queryV3(r *http.Request) (window, error) {
	body := struct {
		SQL          string
		Parameters   []parameter
		TransferMode string
		Settings     map[string]any
		ResultRange  struct{ RowLimit *int64 }
		RowLimit     int64 `json:"queryRowLimit"`
	}{RowLimit: -1}
	if err := route.ReadJSON(r, &body); err != nil {
		return window{}, err
	}
	if strings.TrimSpace(body.SQL) == "" {
		return window{}, errNoQuery
	}
	for name, value := range body.Settings {
		if !strings.EqualFold(strings.ReplaceAll(name, "_", ""), "timezone") || !strings.EqualFold(fmt.Sprint(value), "UTC") {
			return window{}, badRequest("Tarn has no setting %s of %v; leave it out, and for another zone than UTC use AT TIME ZONE", name, value)
		}
	}
	sql, err := withParameters(body.SQL, body.Parameters)
	if err != nil {
		return window{}, err
	}
	if body.RowLimit < 0 {
		body.RowLimit = math.MaxInt64
	}
	result, err := a.Queries.KeepPart(r.Context(), sql, nil, body.RowLimit, func(fields []schema.Field) query.Encoder {
		respell(fields, sql)
		return query.AppendArray
	})
	first := window{result, 0, batchRows}
	if strings.EqualFold(body.TransferMode, "ASYNC") {
		first.limit = 0
	} else if body.ResultRange.RowLimit != nil {
		first.limit = *body.ResultRange.RowLimit
	}
	return first, err
}

func (a *API) rowsV3(r *http.Request) (window, error) {
	result, err := a.Queries.Find(r.Context(), r.PathValue("id"))
	offset, badOffset := route.Count(r, "offset", 0, math.MaxInt64)
	limit, badLimit := route.Count(r, "limit", math.MaxInt64, math.MaxInt64)
	if err := cmp.Or(err, badOffset, badLimit); err != nil {
		return window{}, err
	}
	return window{result, offset, limit}, checkOffset(result, offset)
}

func (a *API) chunkV3(r *http.Request) (window, error) {
	result, err := a.Queries.Find(r.Context(), r.PathValue("id"))
	if err != nil {
		return window{}, err
	}
	chunk, err := strconv.ParseInt(r.PathValue("chunk"), 10, 64)
	if err != nil || chunk < 0 || chunk >= chunksOf(result) {
		return window{}, badRequest("the chunk %s is out of range: the result's last is %d", r.PathValue("chunk"), chunksOf(result)-1)
	}
	return window{result, chunk * batchRows, batchRows}, nil
}

// rowsRoute sends a window a page at a time. A failure on the way breaks the connection, so that no client takes a part for the whole.
func rowsRoute(pattern string, find func(*http.Request) (window, error)) route.Route {
	return route.Route{Pattern: pattern, Scope: auth.Query, Refuse: refuseV3, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		rows, err := find(r)
		if err != nil {
			refuseV3(w, r, route.StatusOf(err), err.Error())
			return
		}
		if setStatus(w, statusV3(rows.Result)); strings.Contains(r.Header.Get("Accept"), arrowMediaType) {
			err = rows.writeArrow(w)
		} else {
			err = rows.writeJSON(w, r.URL.Query().Get("omitSchema") != "true")
		}
		if err != nil {
			panic(http.ErrAbortHandler)
		}
	})}
}

func (rows window) eachPage(write func([]json.RawMessage) error) (count int64, err error) {
	for {
		page, err := rows.Page(rows.offset+count, rows.limit-count)
		if err != nil || len(page) == 0 {
			return count, err
		}
		if err := write(page); err != nil {
			return count, err
		}
		count += int64(len(page))
	}
}

func (rows window) writeArrow(w http.ResponseWriter) error {
	w.Header().Set("Content-Type", arrowMediaType)
	writer := newArrowWriter(w, rows.Fields, arrow.FixedWidthTypes.Timestamp_us)
	if _, err := rows.eachPage(writer.writePage); err != nil {
		return err
	}
	return writer.Close()
}

func (rows window) writeJSON(w http.ResponseWriter, withSchema bool) error {
	w.Header().Set("Content-Type", "application/json")
	metadata := []byte("null")
	if withSchema {
		metadata, _ = json.Marshal(metadataV3(rows.Result)) // plain data always encodes
	}
	pending, separator := bytes.NewBufferString(`{"metadata":`+string(metadata)+`,"data":[`), ""
	count, err := rows.eachPage(func(page []json.RawMessage) error {
		for _, row := range page {
			pending.WriteString(separator)
			pending.Write(bytes.TrimSpace(row))
			separator = ","
		}
		_, err := pending.WriteTo(w)
		return err
	})
	if err == nil {
		_, err = fmt.Fprintf(w, `%s],"returnedRows":%d}`, pending, count)
	}
	return err
}
