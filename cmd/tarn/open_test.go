package main

import (
	"bytes"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/pipeline/pipelinetest"
)

const printTable = `
import decimal, sys
from pyiceberg.table import StaticTable
fields = sys.argv[2].split(",")
print(sys.argv[2])
for row in StaticTable.from_metadata(sys.argv[1]).scan().to_arrow().sort_by(fields[0]).to_pylist():
    print(",".join(format(decimal.Decimal(row[f]).normalize(), "f") for f in fields))
`

func TestPyIcebergReadsWhatQueryDoes(t *testing.T) {
	if os.Getenv("TARN_TEST_PYTHON") == "" {
		t.Skip("needs Python with PyIceberg; set TARN_TEST_PYTHON")
	}
	t.Parallel()
	l := newLedger(t, 2)
	for range 40 {
		l.change()
		l.Run()
	}
	l.expectRows()
	expectPyIcebergAgrees(t, l.Project)
}

// expectPyIcebergAgrees reads a ledger's objects.
func expectPyIcebergAgrees(t *testing.T, l *pipelinetest.Project) {
	for object, fields := range map[string]string{"entries": "id,account,amount", "balances": "account,total,latest"} {
		var described *pipeline.Description
		l.With(func(p *pipeline.Pipeline) (err error) {
			described, err = p.Describe(t.Context(), object)
			return err
		})
		var stderr bytes.Buffer
		command := exec.Command(os.Getenv("TARN_TEST_PYTHON"), "-c", printTable, described.MetadataLocation, fields)
		command.Stderr = &stderr
		got, err := command.Output()
		if want := l.CSV("SELECT " + fields + " FROM " + object + " ORDER BY 1"); err != nil || string(got) != want || strings.Count(want, "\n") < 10 {
			t.Errorf("%s at version %d: %v\n%s\nPyIceberg:\n%s\ntarn:\n%s", object, described.Version, err, &stderr, got, want)
		}
	}
}
