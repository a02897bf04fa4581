package data360

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/schema"
	"github.com/tarndata/tarn/internal/server/query"
	"github.com/tarndata/tarn/internal/server/route"
)

// The most rows in one reply.
const (
	v1Rows    = 49_999
	batchRows = 10_000
)

type queryBody struct {
	SQL        string      `json:"sql"`
	RowLimit   *int64      `json:"rowLimit"`
	Parameters []parameter `json:"sqlParameters"`
}

var errNoQuery = badRequest(`the body has no query; send {"sql": "SELECT ..."}`)

func readQuery(r *http.Request) (body queryBody, err error) {
	if err := route.ReadJSON(r, &body); err != nil {
		return body, err
	}
	if strings.TrimSpace(body.SQL) == "" {
		return body, errNoQuery
	}
	body.SQL, err = withParameters(body.SQL, body.Parameters)
	return body, err
}

func (a *API) keep(r *http.Request, sql string, encoder func([]schema.Field) query.Encoder) (*query.Result, error) {
	return a.Queries.Keep(r.Context(), sql, func(fields []schema.Field) query.Encoder {
		respell(fields, sql)
		return encoder(fields)
	})
}

func tenantPage(result *query.Result, rows []json.RawMessage, done bool) route.Object {
	return route.Object{
		"data": rows, "rowCount": len(rows), "done": done, "queryId": result.ID,
		"startTime": result.Started, "endTime": result.Ended, "metadata": columnsByName(result.Fields),
	}
}

func (a *API) queryV1(r *http.Request) (any, error) {
	body, err := readQuery(r)
	limit, badLimit := route.Count(r, "limit", v1Rows, v1Rows)
	offset, badOffset := route.Count(r, "offset", 0, math.MaxInt32)
	order, badOrder := parseOrder(r)
	if err := cmp.Or(err, badLimit, badOffset, badOrder); err != nil {
		return nil, err
	}
	result, err := a.Queries.KeepPart(r.Context(), body.SQL, order, offset+limit+1, func(fields []schema.Field) query.Encoder {
		respell(fields, body.SQL)
		return tenantObjects(fields)
	})
	if err != nil {
		return nil, err
	}
	defer a.Queries.Forget(result)
	rows, err := result.Page(offset, limit)
	return tenantPage(result, rows, offset+int64(len(rows)) >= result.Rows), err
}

// parseOrder reads "a__c DESC, b__c". A leading - also means descending.
func parseOrder(r *http.Request) (order []pipeline.Ordering, err error) {
	for _, item := range list(cmp.Or(r.URL.Query().Get("orderby"), r.URL.Query().Get("orderBy"))) {
		name, direction, _ := strings.Cut(item, " ")
		name, descending := strings.CutPrefix(name, "-")
		switch strings.ToUpper(strings.TrimSpace(direction)) {
		case "", "ASC":
		case "DESC":
			descending = true
		default:
			return nil, badRequest("orderby takes fields, each with an optional ASC or DESC, not %q", item)
		}
		order = append(order, pipeline.Ordering{Field: name, Descending: descending})
	}
	return order, nil
}

// list reads "a,b", with or without square brackets.
func list(text string) (items []string) {
	if inner, bracketed := strings.CutPrefix(strings.TrimSpace(text), "["); bracketed {
		text = strings.TrimSuffix(inner, "]")
	}
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

func (a *API) queryV2(r *http.Request) (any, error) {
	body, err := readQuery(r)
	if err != nil {
		return nil, err
	}
	result, err := a.keep(r, body.SQL, tenantArrays)
	if err != nil {
		return nil, err
	}
	return a.batch(r, result, 0)
}

// nextBatch takes an id that names a result and an offset, so a client may safely ask again.
func (a *API) nextBatch(r *http.Request) (any, error) {
	id, place, _ := strings.Cut(r.PathValue("batch"), "-")
	result, err := a.Queries.Find(r.Context(), id)
	if err != nil {
		return nil, err
	}
	offset, err := strconv.ParseUint(place, 10, 62)
	if err != nil {
		return nil, badRequest("that is not a nextBatchId; send the one from the last reply")
	}
	return a.batch(r, result, int64(offset))
}

func (a *API) batch(r *http.Request, result *query.Result, offset int64) (any, error) {
	rows, err := result.Page(offset, batchRows)
	next := offset + int64(len(rows))
	page := tenantPage(result, rows, next >= result.Rows)
	if r.Header.Get("Enable-Arrow-Stream") == "true" && err == nil {
		page["data"] = []any{}
		page["arrowStream"], err = arrowStream(result.Fields, rows) // JSON has it in base64
	}
	if next < result.Rows {
		page["nextBatchId"] = fmt.Sprintf("%s-%d", result.ID, next)
	} else if offset == 0 {
		a.Queries.Forget(result)
	}
	return page, err
}

// querySQL answers when the query has ended, so its status is always Finished.
func (a *API) querySQL(r *http.Request) (any, error) {
	body, err := readQuery(r)
	if err != nil {
		return nil, err
	}
	result, err := a.keep(r, body.SQL, func([]schema.Field) query.Encoder { return query.AppendArray })
	if err != nil {
		return nil, err
	}
	limit := int64(batchRows)
	if body.RowLimit != nil {
		limit = *body.RowLimit
	}
	page, err := sqlPage(result, 0, limit)
	page["status"] = sqlStatus(result)
	return page, err
}

func sqlColumns(fields []schema.Field, typeName func(schema.Kind) string) (columns []route.Object) {
	for _, field := range fields {
		column := route.Object{"name": field.Name, "type": typeName(field.Type.Kind), "nullable": true}
		if field.Type.Kind == schema.KindNumber {
			column["precision"], column["scale"] = field.Type.Precision, field.Type.Scale
		}
		columns = append(columns, column)
	}
	return columns
}

func sqlPage(result *query.Result, offset, limit int64) (route.Object, error) {
	columns := sqlColumns(result.Fields, func(kind schema.Kind) string { return wireTypes[kind].sql })
	rows, err := result.Page(offset, limit)
	return route.Object{"data": rows, "returnedRows": len(rows), "metadata": columns}, err
}

func sqlStatus(result *query.Result) route.Object {
	return route.Object{
		"queryId": result.ID, "completionStatus": "Finished", "progress": 1, "rowCount": result.Rows, "chunkCount": 1,
		"expirationTime": time.Now().Add(query.KeptFor).UTC().Format(time.RFC3339),
	}
}

// queryStatus sends the status both flat and nested, as clients differ on where they look.
func (a *API) queryStatus(r *http.Request) (any, error) {
	result, err := a.Queries.Find(r.Context(), r.PathValue("id"))
	if err != nil {
		return nil, err
	}
	status := sqlStatus(result)
	status["status"] = sqlStatus(result)
	return status, nil
}

func (a *API) queryRows(r *http.Request) (any, error) {
	result, err := a.Queries.Find(r.Context(), r.PathValue("id"))
	offset, badOffset := route.Count(r, "offset", 0, math.MaxInt64)
	limit, badLimit := route.Count(r, "rowLimit", batchRows, math.MaxInt64)
	if err := cmp.Or(err, badOffset, badLimit); err != nil {
		return nil, err
	}
	if err := checkOffset(result, offset); err != nil {
		return nil, err
	}
	page, err := sqlPage(result, offset, limit)
	if r.URL.Query().Get("omitSchema") == "true" {
		delete(page, "metadata")
	}
	return page, err
}

func checkOffset(result *query.Result, offset int64) error {
	if offset > 0 && offset >= result.Rows { // clients take these words for the end
		return badRequest("the offset %d is out of range: the result has %d rows", offset, result.Rows)
	}
	return nil
}

func (a *API) forgetQuery(r *http.Request) (any, error) {
	result, err := a.Queries.Find(r.Context(), r.PathValue("id"))
	if err == nil {
		a.Queries.Forget(result)
	}
	return nil, err
}
