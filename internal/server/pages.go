package server

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"io/fs"
	"net/http"
	"path"
	"strings"

	"github.com/tarndata/tarn/internal/server/route"
)

// PagesPath starts the address of every page of the web UI.
const PagesPath = "/ui/"

// noncePlaceholder stands for the nonce in the built page and in the policy.
const noncePlaceholder = "CSP_NONCE"

// pagePolicy allows only this server's own files. The nonce is for the style element that the code editor makes.
const pagePolicy = "default-src 'none'; script-src 'self'; style-src 'self' 'nonce-" + noncePlaceholder + "'; img-src 'self'; " +
	"font-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

func toPages(w http.ResponseWriter, r *http.Request) {
	http.Redirect(w, r, PagesPath, http.StatusSeeOther)
}

// pages serves a build's files, and its one page at any other address. They hold nothing of the project.
func pages(build fs.FS) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		name := strings.TrimPrefix(r.URL.Path, PagesPath)
		isAsset := strings.HasPrefix(name, "assets/")
		content, err := fs.ReadFile(build, name)
		if !isAsset && (err != nil || name == "index.html") {
			name = "index.html"
			content, err = fs.ReadFile(build, name)
			nonce := rand.Text()
			content = bytes.ReplaceAll(content, []byte(noncePlaceholder), []byte(nonce))
			w.Header().Set("Content-Security-Policy", strings.Replace(pagePolicy, noncePlaceholder, nonce, 1))
		}
		if err != nil {
			route.Problem(w, r, http.StatusNotFound, "this release has no such file; reload the page")
			return
		}
		if isAsset { // whose name changes with its content
			w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
		}
		sendFile(w, r, name, content)
	}
}

// contentTypeOf does not ask the system, whose table may call a script plain text.
func contentTypeOf(name string) string {
	switch path.Ext(name) {
	case ".html":
		return "text/html; charset=utf-8"
	case ".js":
		return "text/javascript; charset=utf-8"
	case ".css":
		return "text/css; charset=utf-8"
	case ".svg":
		return "image/svg+xml"
	case ".woff2":
		return "font/woff2"
	}
	return "text/plain; charset=utf-8"
}

// sendFile ignores errors, which mean that the client has gone.
func sendFile(w http.ResponseWriter, r *http.Request, name string, content []byte) {
	w.Header().Set("Content-Type", contentTypeOf(name))
	w.Header().Set("Vary", "Accept-Encoding")
	if path.Ext(name) == ".woff2" || !strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		_, _ = w.Write(content)
		return
	}
	w.Header().Set("Content-Encoding", "gzip")
	packed, _ := gzip.NewWriterLevel(w, gzip.BestSpeed)
	_, _ = packed.Write(content)
	_ = packed.Close()
}
