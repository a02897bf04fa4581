package spark_test

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/tarndata/tarn/internal/engine/spark/connect"
	"github.com/tarndata/tarn/internal/testing/sparktest"
)

// The test cluster ends a stream after two seconds, and a silent session soon after.
func TestASessionOutlastsALongJobAndALongPause(t *testing.T) {
	t.Parallel()
	client := must(connect.Dial(t.Context(), must(connect.ParseAddress(address(t))), nil))
	defer client.Close(t.Context())
	write := func(sql string) {
		folder := filepath.Join(t.TempDir(), "out")
		err := client.Write(t.Context(), connect.Query{SQL: sql, Columns: []string{"a"}}, folder)
		if files := must(filepath.Glob(folder + "/*.parquet")); err != nil || len(files) == 0 {
			t.Fatalf("%s wrote %v: %v", sql, files, err)
		}
	}
	write("SELECT java_method('java.lang.Thread', 'sleep', 5000L) AS a FROM range(1)")
	time.Sleep(sparktest.SessionTimeout + 3*time.Second)
	write("SELECT 1 AS a")
}
