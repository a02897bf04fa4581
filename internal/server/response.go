package server

import (
	"cmp"
	"io"
	"net/http"
	"time"
)

// stallLimit is how long a client may stop sending or receiving. Long uploads and endless feeds are fine.
const stallLimit = time.Minute

// response remembers its status, and gives up on a client that stalls.
type response struct {
	http.ResponseWriter
	control *http.ResponseController
	status  int
}

func (w *response) WriteHeader(status int) {
	w.status = cmp.Or(w.status, status)
	_ = w.control.SetWriteDeadline(time.Time{})
	w.ResponseWriter.WriteHeader(status)
}

func (w *response) Write(content []byte) (int, error) {
	w.status = cmp.Or(w.status, http.StatusOK)
	defer w.hurry()()
	return w.ResponseWriter.Write(content)
}

// FlushError is for http.ResponseController.
func (w *response) FlushError() error {
	defer w.hurry()()
	return w.control.Flush()
}

// hurry sets a deadline for one write. Left in place, it would end an HTTP/2 stream that is only quiet.
func (w *response) hurry() (relax func()) {
	_ = w.control.SetWriteDeadline(time.Now().Add(stallLimit))
	return func() { _ = w.control.SetWriteDeadline(time.Time{}) }
}

// requestBody gives up on a client that stalls.
type requestBody struct {
	io.ReadCloser
	control *http.ResponseController
}

func (b *requestBody) Read(into []byte) (int, error) {
	_ = b.control.SetReadDeadline(time.Now().Add(stallLimit))
	n, err := b.ReadCloser.Read(into)
	if err == io.EOF {
		_ = b.control.SetReadDeadline(time.Time{}) // or it would cancel a request that takes long to answer
	}
	return n, err
}

// Unwrap is for http.ResponseController.
func (w *response) Unwrap() http.ResponseWriter { return w.ResponseWriter }
