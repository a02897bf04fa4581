package storage_test

import (
	"testing"

	"github.com/tarndata/tarn/internal/storage"
	"github.com/tarndata/tarn/internal/storage/storagetest"
)

func TestConformance(t *testing.T) {
	for name, wrap := range map[string]func(storage.FS) storage.FS{
		"Local":  func(files storage.FS) storage.FS { return files },
		"Faulty": func(files storage.FS) storage.FS { return storagetest.NewFaulty(files) },
	} {
		t.Run(name, func(t *testing.T) {
			storagetest.Run(t, func(t *testing.T) func() storage.FS {
				root := t.TempDir()
				return func() storage.FS {
					local, err := storage.NewLocal(root)
					if err != nil {
						t.Fatal(err)
					}
					return wrap(local)
				}
			})
		})
	}
}
