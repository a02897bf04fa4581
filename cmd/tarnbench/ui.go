package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net/http"
	"time"
)

const previewedGraph = `{"nodes": {
  "orders": {"action": "load", "sources": [], "parameters": {"dataset": {"name": "orders", "type": "dataLakeObject"}}},
  "customers": {"action": "load", "sources": [], "parameters": {"dataset": {"name": "customers", "type": "dataLakeObject"}}},
  "join": {"action": "join", "sources": ["orders", "customers"],
    "parameters": {"joinType": "INNER", "leftKeys": ["customer_id"], "rightKeys": ["id"], "rightQualifier": "customer"}},
  "formula": {"action": "formula", "sources": ["join"], "parameters": {"expressionType": "SQL",
    "fields": [{"name": "total", "formulaExpression": "amount * qty", "type": "NUMBER", "precision": 18, "scale": 2}]}},
  "filter": {"action": "sqlFilter", "sources": ["formula"], "parameters": {"sqlFilterExpression": "status = 'paid'"}},
  "aggregate": {"action": "aggregate", "sources": ["filter"],
    "parameters": {"groupings": ["customer_id"], "aggregations": [{"action": "SUM", "name": "spend", "source": "total"}]}}
}}`

// uiView is the requests that a page makes, one after another, before it shows rows. The last gives the rows.
type uiView struct {
	name  string
	body  any
	paths []string
}

func uiViews(orders int) []uiView {
	const (
		scan = "SELECT MAX(id), MAX(customer_id), MAX(amount), MAX(status), MAX(ts), MAX(sku), MAX(qty), MAX(ref) FROM orders"
		rows = "/objects/orders/rows?limit=100"
		node = "/graphs/spend/preview?node="
	)
	views := []uiView{
		{"a scan of every column", map[string]string{"sql": scan}, []string{"/query"}},
		{"explorer: first page", nil, []string{"/status", "/objects/orders", rows + "&stored=true"}},
		{"explorer: a middle page", nil, []string{fmt.Sprint(rows, "&stored=true&offset=", orders/2)}},
		{"explorer: sorted", nil, []string{rows + "&order=-amount"}},
		{"explorer: filtered", nil, []string{rows + "&where=qty>8"}},
	}
	draft := map[string]any{"settings": struct{}{}, "document": previewedGraph}
	for _, id := range []string{"orders", "join", "formula", "filter", "aggregate"} {
		views = append(views, uiView{"preview: " + id, draft, []string{"/graphs/spend/inspect", node + id}})
	}
	return append(views, uiView{"aggregate, with no sample", draft, []string{node + "aggregate&whole=true"}})
}

// webPages times each view, first on a server that has just started. The browser's own time is not in it.
func webPages(flags *flag.FlagSet) func(*bench) error {
	orders := flags.Int("orders", 10_000_000, "rows in the explored object")
	repeats := flags.Int("repeats", 5, "further requests of each kind")
	return func(b *bench) error {
		store := newShop(*orders, *orders/20)
		if err := store.create(b, shopStreams); err != nil {
			return err
		}
		if _, err := b.run(); err != nil {
			return err
		}
		if _, err := store.round(b); err != nil { // so that there are deleted rows to leave out
			return err
		}
		views := uiViews(*orders)
		fmt.Printf("%d orders%22s %9s %9s\n", *orders, "first", "median", "of a scan")
		var scan float64
		for i, view := range views {
			seconds, err := b.timeView(view, 1+max(*repeats, 1))
			if err != nil {
				return err
			}
			if i == 0 {
				scan = median(seconds[1:])
			}
			fmt.Printf("%-28s %7.3f s %7.3f s %8.2fx\n", view.name, seconds[0], median(seconds[1:]), median(seconds[1:])/scan)
		}
		return nil
	}
}

func (b *bench) timeView(view uiView, times int) (seconds []float64, err error) {
	s, err := b.serve()
	if err != nil {
		return nil, err
	}
	defer s.kill()
	for range times {
		started, answer := time.Now(), []byte(nil)
		for _, path := range view.paths {
			if answer, err = s.askUI(path, view.body); err != nil {
				return nil, err
			}
		}
		if !bytes.Contains(answer, []byte(`"rows":[[`)) {
			return nil, fmt.Errorf("%s has no rows: %s", view.name, answer)
		}
		seconds = append(seconds, time.Since(started).Seconds())
	}
	return seconds, nil
}

func (s *served) askUI(path string, body any) ([]byte, error) {
	method, content := http.MethodGet, []byte(nil)
	if body != nil {
		method = http.MethodPost
		content, _ = json.Marshal(body) // plain data always encodes
	}
	request, err := http.NewRequest(method, s.url+"/tarn/v1"+path, bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+s.token)
	request.Header.Set("Content-Type", "application/json")
	reply, err := (&http.Client{Timeout: patience}).Do(request)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	answer, err := io.ReadAll(reply.Body)
	if reply.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s %s gave %s: %s", method, path, reply.Status, answer)
	}
	return answer, err
}
