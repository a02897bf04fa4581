package lake

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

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
		if empty := tables["lake.People"]; len(tables) != 2 || len(empty.Rows) != 0 || !slices.Equal(empty.Identifier, []string{"id"}) {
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
