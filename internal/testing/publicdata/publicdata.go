// Package publicdata finds the public data sets that some tests read. They are not part of the project.
package publicdata

import (
	"os"
	"path/filepath"
	"testing"
)

// Find gives the absolute path of a file or folder under $TARN_TEST_DATA, and whether it is there.
func Find(name string) (path string, found bool) {
	root := os.Getenv("TARN_TEST_DATA")
	path, err := filepath.Abs(filepath.Join(root, name))
	if root == "" || err != nil {
		return "", false
	}
	_, err = os.Stat(path)
	return path, err == nil
}

// Need is Find for a test, which it skips if the data is not there.
func Need(t testing.TB, name string) string {
	t.Helper()
	path, found := Find(name)
	if !found {
		t.Skipf("needs the public data set %s under $TARN_TEST_DATA", name)
	}
	return path
}
