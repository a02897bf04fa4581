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

// webPages times the requests that the web UI makes, each first on a server that has just started.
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
		type request struct {
			name, path string
			body       any
		}
		const rows = "/objects/orders/rows?limit=100"
		requests := []request{
			{"a scan of every column", "/query", map[string]string{"sql": "SELECT MAX(id), MAX(customer_id), MAX(amount), MAX(status), MAX(ts), MAX(sku), MAX(qty), MAX(ref) FROM orders"}},
			{"explorer: first page", rows + "&stored=true", nil},
			{"explorer: a middle page", fmt.Sprint(rows, "&stored=true&offset=", *orders/2), nil},
			{"explorer: sorted", rows + "&order=-amount", nil},
			{"explorer: filtered", rows + "&where=qty>8", nil},
		}
		draft := map[string]any{"settings": struct{}{}, "document": previewedGraph}
		for _, node := range []string{"orders", "join", "formula", "filter", "aggregate"} {
			requests = append(requests, request{"preview: " + node, "/graphs/spend/preview?node=" + node, draft})
		}
		requests = append(requests, request{"aggregate, with no sample", "/graphs/spend/preview?node=aggregate&whole=true", draft})
		fmt.Printf("%d orders%22s %9s %9s\n", *orders, "first", "median", "of a scan")
		var scan float64
		for i, r := range requests {
			seconds, err := b.timePage(r.path, r.body, 1+max(*repeats, 1))
			if err != nil {
				return err
			}
			if i == 0 {
				scan = median(seconds[1:])
			}
			fmt.Printf("%-28s %7.3f s %7.3f s %8.2fx\n", r.name, seconds[0], median(seconds[1:]), median(seconds[1:])/scan)
		}
		return nil
	}
}

// timePage starts a server, and asks it several times for some rows.
func (b *bench) timePage(path string, body any, times int) (seconds []float64, err error) {
	s, err := b.serve()
	if err != nil {
		return nil, err
	}
	defer s.kill()
	for ; times > 0 && err == nil; times-- {
		started := time.Now()
		err = s.page(path, body)
		seconds = append(seconds, time.Since(started).Seconds())
	}
	return seconds, err
}

// page demands that the answer has rows.
func (s *served) page(path string, body any) error {
	method, content := http.MethodGet, []byte(nil)
	if body != nil {
		method = http.MethodPost
		content, _ = json.Marshal(body) // plain data always encodes
	}
	request, err := http.NewRequest(method, s.url+"/tarn/v1"+path, bytes.NewReader(content))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+s.token)
	request.Header.Set("Content-Type", "application/json")
	reply, err := (&http.Client{Timeout: patience}).Do(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if text, _ := io.ReadAll(reply.Body); !bytes.Contains(text, []byte(`"rows":[[`)) {
		return fmt.Errorf("%s %s gave %s: %s", method, path, reply.Status, text)
	}
	return nil
}
