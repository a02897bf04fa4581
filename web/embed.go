// Package web holds the built web UI. The build is committed, so that Go alone installs Tarn; see docs/web.md.
package web

import (
	"embed"
	"io/fs"
	"os"
)

//go:embed dist
var built embed.FS

// Files gives the build, or the one in the folder that TARN_WEB_DIR names, for work on the UI.
func Files() fs.FS {
	if dir := os.Getenv("TARN_WEB_DIR"); dir != "" {
		return os.DirFS(dir)
	}
	files, _ := fs.Sub(built, "dist") // it fails only for an invalid name
	return files
}
