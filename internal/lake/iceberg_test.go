package lake

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/iceberg-go"
	iceio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"

	"github.com/tarndata/tarn/internal/schema"
)

func TestPyIcebergReadsTheSameRows(t *testing.T) {
	t.Parallel()
	python := os.Getenv("TARN_TEST_PYTHON")
	if python == "" {
		t.Skip("needs Python with PyIceberg, at $TARN_TEST_PYTHON")
	}
	m := newModel(newFixture(t), 3, schema.Name{Layer: schema.Lake, Object: "Things"}, "id")
	m.limits.fileRows, m.limits.smallRows = 200, 8
	m.shape.Fields[1].Name = "Order Date.é"
	m.change(900)
	for commit := range 40 {
		if commit == 12 || commit == 36 {
			m.reshape()
		}
		m.change(6)
		m.check(m.Tidy(m.ctx, time.Duration(commit%2)*time.Hour))
	}
	m.write(people, nil)

	compare := func(root, way string) {
		command := exec.Command(python, "testdata/read_iceberg.py", filepath.Join(root, catalogFile), way)
		var complaints strings.Builder
		command.Stderr = &complaints
		output, err := command.Output()
		if err != nil {
			m.Fatalf("%v: %s", err, &complaints)
		}
		var tables map[string]struct {
			Identifier []string
			Rows       []schema.Row
		}
		m.check(json.Unmarshal(output, &tables))
		m.same(way, tables["lake.Things"].Rows, m.all())
		if empty := tables["lake.People"]; len(tables) != 4 || len(tables["lake.things"].Rows) == 0 || len(empty.Rows) != 0 || !slices.Equal(empty.Identifier, []string{"id"}) {
			m.Errorf("of %d tables, the empty one reads as %v", len(tables), empty)
		}
	}
	compare(m.root, "static")

	m.close()
	moved := filepath.Join(t.TempDir(), "moved here")
	m.check(os.Rename(m.root, moved))
	openFixture(t, moved, nil)
	compare(moved, "static")
	t.Run("through the catalog", func(t *testing.T) {
		if exec.Command(python, "-c", "import sqlalchemy").Run() != nil {
			t.Skip("needs SQLAlchemy beside PyIceberg")
		}
		m.TB = t
		compare(moved, "catalog")
	})
}

// Whatever has expired, each snapshot that the metadata lists can be read, and its bounds hold its rows.
func TestListedSnapshotsAreWhole(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	listed := func() (count int) {
		f.with(people.Name, func(stored *Table) {
			opened := must(table.NewFromLocation(f.ctx, nil, stored.MetadataLocation, iceio.LoadFSFunc(nil, ""), nil))
			for _, snapshot := range opened.Metadata().Snapshots() {
				version, scan := must(strconv.Atoi(snapshot.Summary.Properties["tarn.version"])), opened.Scan(table.WithSnapshotID(snapshot.SnapshotID))
				if count++; must(scan.ToArrowTable(f.ctx)).NumRows() != int64(5+5*version) || !strings.HasPrefix(snapshot.ManifestList, "file:///") {
					t.Fatalf("version %d reads differently, from %s", version, snapshot.ManifestList)
				}
				for _, task := range must(scan.PlanFiles(f.ctx)) {
					if len(task.File.LowerBoundValues()) == 0 || slices.ContainsFunc(task.DeleteFiles, func(d iceberg.DataFile) bool { return len(d.LowerBoundValues()) == 0 }) {
						t.Fatalf("%s, or a delete file of it, has no bounds", task.File.FilePath())
					}
				}
			}
		})
		return count
	}
	for round := range mostSnapshots + 3 {
		f.write(people, persons(round*5, round*5+10, int64(round)))
		f.check(f.Tidy(f.ctx, time.Hour))
	}
	before := listed()
	f.check(f.Tidy(f.ctx, 0))
	if after := listed(); before != mostSnapshots || after != 1 {
		t.Errorf("it lists %d snapshots, and %d once they have expired", before, after)
	}
}
