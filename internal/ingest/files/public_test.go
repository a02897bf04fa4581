package files_test

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tarndata/tarn/internal/ingest/files"
	"github.com/tarndata/tarn/internal/schema"
	"github.com/tarndata/tarn/internal/testing/publicdata"
)

func TestCSVSpectrum(t *testing.T) {
	root := publicdata.Need(t, "csv-spectrum")
	paths := must(filepath.Glob(filepath.Join(root, "csvs", "*.csv")))
	if len(paths) == 0 {
		t.Fatal("no samples")
	}
	for _, path := range paths {
		name := strings.TrimSuffix(filepath.Base(path), ".csv")
		t.Run(name, func(t *testing.T) {
			columns := fields(strings.Join(must(files.Header(t.Context(), path, files.Options{})), " "))
			twin := load(t, filepath.Join(root, "json", name+".json"), files.Options{}, columns)
			if twin.err != nil || twin.Rows == 0 || len(twin.NewColumns) > 0 {
				t.Fatalf("the twin gave %+v", twin)
			}
			load(t, path, files.Options{}, columns).expect(t, strings.Join(twin.rows, " / "))
		})
	}
}

func counts(rows []string) map[string]int {
	found := map[string]int{}
	for _, row := range rows {
		found[row]++
	}
	return found
}

func TestPublicFacts(t *testing.T) {
	read := func(name, list string) *loaded {
		l := load(t, publicdata.Need(t, name), files.Options{}, fields(list))
		if l.err != nil {
			t.Fatalf("%s: %v", name, l.err)
		}
		return l
	}
	check := func(fact string, got, want any) {
		if got != want {
			t.Errorf("%s: got %v, want %v", fact, got, want)
		}
	}
	airports := counts(read("ourairports/us-airports.csv", "id:integer type").rows)
	check("the row of tags is rejected", airports["!2:id"], 1)
	check("US airports", len(airports)-1, 22_868)
	kinds := counts(read("ourairports/us-airports.csv", "type").rows)
	check("heliports", kinds["heliport"], 6256)
	check("large airports", kinds["large_airport"], 170)
	check("Namibia", counts(read("ourairports/countries.csv", "code name").rows)["NA|Namibia"], 1)
	check("planes with bad numbers", read("flights/nycflights13-planes.csv", "year:integer speed:integer").Rejected, int64(0))
	weather := read("flights/nycflights13-weather.csv", "origin month:integer day:integer hour:integer").rows
	check("repeated hours", len(weather)-len(counts(weather)), 3)
	check("customers with an order", len(counts(read("jaffle_shop/raw_orders.csv", "user_id:integer").rows)), 62)
	check("people", len(counts(read("linkage/fake_1000.csv", "cluster:integer").rows)), 251)
	total := 0
	for _, amount := range read("jaffle_shop/raw_payments.csv", "amount:number").rows {
		total += must(strconv.Atoi(amount))
	}
	check("payments", total, 167_200)

	all := strings.Join(must(files.Header(t.Context(), publicdata.Need(t, "ourairports/runways.csv"), files.Options{})), " ")
	before, changes := map[string]string{}, [3]int{}
	for _, row := range read("ourairports/runways-2025-08-22.csv", all).rows {
		before[row[:strings.IndexByte(row, '|')]] = row
	}
	for _, row := range read("ourairports/runways.csv", all).rows {
		id := row[:strings.IndexByte(row, '|')]
		if old, known := before[id]; !known {
			changes[0]++
		} else if old != row {
			changes[1]++
		}
		delete(before, id)
	}
	changes[2] = len(before)
	check("runways inserted, updated and deleted", changes, [3]int{1135, 5483, 2})
}

func TestPublicFilesLoadAsInferred(t *testing.T) {
	for name, want := range map[string]struct {
		key, field string
		is         schema.Type
	}{
		"ourairports/countries.csv":              {"id", "continent", schema.Text},
		"ourairports/airports-medium-large.json": {"id", "elevation_ft", schema.Text},
		"flights/nycflights13-planes.csv":        {"tailnum", "speed", schema.Integer},
		"flights/nycflights13-weather.csv":       {"", "pressure", schema.NumberOf(18, 2)},
		"linkage/febrl-dataset1.csv":             {"rec_id", "postcode", schema.Text},
		"linkage/historical-even.parquet":        {"unique_id", "dob", schema.Text},
	} {
		path := publicdata.Need(t, name)
		inferred := must(files.Infer(t.Context(), path, files.Options{}))
		typed := slices.ContainsFunc(inferred.Columns, func(c files.Column) bool { return c.Name == want.field && c.Type == want.is })
		if !typed || append(inferred.KeyCandidates, "")[0] != want.key {
			t.Errorf("%s: got %s, keys %q", name, describe(inferred), inferred.KeyCandidates)
		}
		if l := load(t, path, inferred.Options, inferred.Columns); l.err != nil || l.Rejected > 0 || l.Rows != inferred.Rows {
			t.Errorf("%s: got %+v, %v", name, l.Summary, l.err)
		}
	}
}
