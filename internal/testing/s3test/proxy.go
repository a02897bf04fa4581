package s3test

import (
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"
)

// Traffic is what went through a proxy. Bytes are those of bodies.
type Traffic struct {
	Reads, Lists, Writes, Deletes int64
	Downloaded, Uploaded          int64
}

// Requests counts those of every kind.
func (t Traffic) Requests() int64 { return t.Reads + t.Lists + t.Writes + t.Deletes }

// Interceptor handles a request in a proxy's place. It may delay it, answer it, or pass it to the store.
type Interceptor func(w http.ResponseWriter, r *http.Request, store http.Handler)

// Proxy stands before a server, on loopback, to count requests and to break them.
type Proxy struct {
	*httptest.Server
	mutex     sync.Mutex
	traffic   Traffic
	intercept Interceptor
}

// NewProxy starts one. Close it.
func (s *Server) NewProxy() *Proxy {
	p := &Proxy{}
	target, _ := url.Parse(s.Endpoint) // made here
	store := &httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.Out.URL.Scheme, r.Out.URL.Host = target.Scheme, target.Host }, // the signed Host stays
		Transport: &http.Transport{MaxIdleConnsPerHost: 256, DisableCompression: true},
		ErrorLog:  log.New(io.Discard, "", 0),
		ModifyResponse: func(response *http.Response) error {
			response.Body = countedBody{response.Body, p}
			return nil
		},
	}
	p.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if intercept := p.count(r); intercept != nil {
			intercept(w, r, store)
		} else {
			store.ServeHTTP(w, r)
		}
	}))
	return p
}

func (p *Proxy) count(r *http.Request) Interceptor {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	switch {
	case r.Method == http.MethodDelete:
		p.traffic.Deletes++
	case r.Method == http.MethodPut || r.Method == http.MethodPost:
		p.traffic.Writes++
	case r.URL.Query().Has("prefix"):
		p.traffic.Lists++
	default:
		p.traffic.Reads++
	}
	p.traffic.Uploaded += max(0, r.ContentLength)
	return p.intercept
}

type countedBody struct {
	io.ReadCloser
	proxy *Proxy
}

func (b countedBody) Read(into []byte) (int, error) {
	n, err := b.ReadCloser.Read(into)
	b.proxy.mutex.Lock()
	defer b.proxy.mutex.Unlock()
	b.proxy.traffic.Downloaded += int64(n)
	return n, err
}

// Take gives the traffic since it was last taken.
func (p *Proxy) Take() Traffic {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	taken := p.traffic
	p.traffic = Traffic{}
	return taken
}

// Intercept has later requests handled by a function; nil passes them on again.
func (p *Proxy) Intercept(intercept Interceptor) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.intercept = intercept
}
