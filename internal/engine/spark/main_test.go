package spark_test

import (
	"context"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/engine/duck"
	"github.com/tarndata/tarn/internal/engine/enginetest"
	"github.com/tarndata/tarn/internal/engine/spark"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/schema"
	"github.com/tarndata/tarn/internal/testing/sparktest"
)

var ownServer = flag.String("spark", "", "the address of a running Spark Connect server on this machine, to use instead of starting a cluster")

var compiled = flag.Bool("compiled", false, "have Spark compile the conformance suite's queries, as it does a project's; several times slower")

// All tests share one cluster, which starts when the first needs it.
var (
	started      *sparktest.Cluster
	startCluster = sync.OnceValue(func() (err error) {
		started, err = sparktest.Start()
		return err
	})
)

func TestMain(m *testing.M) {
	status := m.Run()
	if started != nil {
		started.Stop()
	}
	os.Exit(status)
}

func address(t *testing.T) string {
	if *ownServer != "" {
		return *ownServer
	}
	if err := startCluster(); errors.Is(err, sparktest.ErrMissing) {
		t.Skip(err)
	} else if err != nil {
		t.Fatal(err)
	}
	return started.Address
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// engines is a session on each engine, over one folder.
type engines struct {
	duck   *duck.Session
	spark  *spark.Session
	folder string
}

func newEngines(t *testing.T) engines {
	folder := filepath.Join(t.TempDir(), "f1=9", "it's [a]*?{b,c} 100%") // neither a partition, a pattern nor a URL
	cluster, store := address(t), must(lake.Open(t.Context(), lake.Options{Root: folder}))
	embedded := duck.New(duck.Options{SpillDir: t.TempDir()})
	open := spark.OpenInterpreted
	if *compiled {
		open = spark.Open
	}
	e := engines{embedded.Session(), must(open(t.Context(), cluster, must(store.NewScratch(t.Context())))), folder}
	t.Cleanup(func() {
		if err := errors.Join(e.spark.Close(t.Context()), e.duck.Close(), embedded.Close(), store.Close()); err != nil {
			t.Error(err)
		}
	})
	return e
}

func (e engines) rowsOnSpark(ctx context.Context, n plan.Node) ([]schema.Row, error) {
	rows, err := e.spark.Fetch(ctx, n)
	if err != nil {
		return nil, err
	}
	return e.duck.Collect(ctx, rows)
}

func (e engines) onSpark() enginetest.Engine {
	return enginetest.Engine{Rows: e.rowsOnSpark, Refuses: func(n plan.Node) string {
		if refusals := spark.Check(spark.Result{Rows: n}); len(refusals) > 0 {
			return refusals[0].Construct
		}
		return ""
	}}
}

// stored writes rows to a file, with the field ids given or else 1, 2 and so on.
func (e engines) stored(t *testing.T, name string, rows plan.Node, ids ...int) *plan.Parquet {
	for len(ids) < len(rows.Columns()) {
		ids = append(ids, len(ids)+1)
	}
	path := filepath.Join(e.folder, name)
	must(e.duck.WriteParquet(t.Context(), rows, path, ids))
	return &plan.Parquet{Paths: []string{path}, Cols: rows.Columns(), FieldIDs: ids}
}
