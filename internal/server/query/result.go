package query

import (
	"bufio"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io"
	"math"
	"net/http"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/tarndata/tarn/internal/compile/bind"
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/render"
	"github.com/tarndata/tarn/internal/schema"
	"github.com/tarndata/tarn/internal/server/auth"
	"github.com/tarndata/tarn/internal/server/route"
)

const (
	// KeptFor is how long a result outlasts the last request for it.
	KeptFor = 10 * time.Minute
	// PageBytes ends a page early, after the row that passes it.
	PageBytes = 8 << 20

	mostKept     = 256
	sizesKept    = 4 // the kept results total at most this many times the size limit
	rowsPerStart = 512
)

// Spool is a temporary file under the size limit. Where the system allows, it has no name, so a crash leaves nothing.
type Spool struct {
	file    *os.File
	size    int64
	service *Service
}

// NewSpool makes one. Close it.
func (s *Service) NewSpool() (*Spool, error) {
	file, err := os.CreateTemp("", "tarn-result-")
	if err == nil {
		_ = os.Remove(file.Name())
	}
	return &Spool{file: file, service: s}, err
}

func (s *Spool) Write(content []byte) (int, error) {
	s.size += int64(len(content))
	if err := s.service.CheckSize(s.size); err != nil {
		return 0, err
	}
	return s.file.Write(content)
}

// From reads what was written, from an offset on.
func (s *Spool) From(offset int64) *io.SectionReader {
	return io.NewSectionReader(s.file, offset, s.size-offset)
}

// Close removes the file.
func (s *Spool) Close() { _, _ = s.file.Close(), os.Remove(s.file.Name()) }

// Result is a query's rows on disk, a line of JSON each. Only the token that asked can read them.
type Result struct {
	ID             string
	Fields         []schema.Field
	Rows           int64
	Started, Ended time.Time

	owner  string
	purges int64
	spool  *Spool
	starts []int64 // the offset of every rowsPerStart-th row
	expiry *time.Timer
}

// Encoder appends a row as JSON, on one line.
type Encoder func(to []byte, row schema.Row) []byte

// Keep runs a query in Data 360's dialect to its end and keeps the rows. prepare may rename the fields.
func (s *Service) Keep(ctx context.Context, sql string, prepare func([]schema.Field) Encoder) (*Result, error) {
	return s.KeepPart(ctx, sql, nil, math.MaxInt64, prepare)
}

// KeepPart is Keep for the first rows in an order, or else in the query's own.
func (s *Service) KeepPart(ctx context.Context, sql string, order []pipeline.Ordering, most int64, prepare func([]schema.Field) Encoder) (_ *Result, err error) {
	r := &Result{ID: rand.Text(), Started: time.Now().UTC(), owner: auth.CallerOf(ctx).ID}
	if r.purges, err = s.current().Purges(ctx); err != nil {
		return nil, err
	}
	if r.spool, err = s.NewSpool(); err != nil {
		return nil, err
	}
	out := bufio.NewWriterSize(r.spool, 64<<10)
	err = s.Run(ctx, func(ctx context.Context, p *pipeline.Pipeline) error {
		return p.QueryIn(ctx, bind.Options{Dialect: plan.Data360}, sql, time.Time{}, func(rows *pipeline.Rows) error {
			if err := rows.Order(order, most); err != nil {
				return err
			}
			r.Fields = rows.Fields
			encode := prepare(r.Fields)
			return rows.First(ctx, most, func(row schema.Row) error {
				if r.Rows++; r.Rows%rowsPerStart == 1 {
					r.starts = append(r.starts, r.spool.size+int64(out.Buffered()))
				}
				_, err := out.Write(append(encode(out.AvailableBuffer(), row), '\n'))
				return err
			})
		})
	})
	if err == nil {
		err = out.Flush()
	}
	if err != nil {
		r.spool.Close()
		return nil, err
	}
	r.Ended = time.Now().UTC()
	s.shelve(r)
	return r, nil
}

// Page gives rows from an offset: as many as asked for, unless they pass PageBytes.
func (r *Result) Page(offset, limit int64) ([]json.RawMessage, error) {
	page := []json.RawMessage{}
	if offset >= r.Rows {
		return page, nil
	}
	in, size := bufio.NewReaderSize(r.spool.From(r.starts[offset/rowsPerStart]), 64<<10), 0
	for row := offset - offset%rowsPerStart; row < r.Rows && int64(len(page)) < limit && size < PageBytes; row++ {
		line, err := in.ReadBytes('\n')
		if errors.Is(err, os.ErrClosed) {
			return nil, errNotKept
		} else if err != nil {
			return nil, err
		}
		if row >= offset {
			page, size = append(page, line), size+len(line)
		}
	}
	return page, nil
}

// shelf holds the kept results, the one that was least recently used first.
type shelf struct {
	sync.Mutex
	results []*Result
	streams []*Stream
}

var errNotKept = route.Errorf(http.StatusNotFound, "this token has no such query, or its result has expired; run the query again")

func (s *Service) shelve(r *Result) {
	s.kept.Lock()
	defer s.kept.Unlock()
	r.expiry = time.AfterFunc(KeptFor, func() { s.Forget(r) })
	s.kept.results = append(s.kept.results, r)
	var total int64
	for _, kept := range s.kept.results {
		total += kept.spool.size
	}
	for len(s.kept.results) > mostKept || total/sizesKept > s.Size {
		total -= s.kept.results[0].spool.size
		s.kept.drop(s.kept.results[0])
	}
}

func (s *shelf) drop(r *Result) {
	if i := slices.Index(s.results, r); i >= 0 {
		s.results = slices.Delete(s.results, i, i+1)
		r.expiry.Stop()
		r.spool.Close()
	}
}

// Find gives one of the caller's results, and keeps it longer.
func (s *Service) Find(ctx context.Context, id string) (*Result, error) {
	if err := s.forgetPurged(ctx); err != nil {
		return nil, err
	}
	s.kept.Lock()
	defer s.kept.Unlock()
	owner := auth.CallerOf(ctx).ID
	i := slices.IndexFunc(s.kept.results, func(r *Result) bool { return r.ID == id && r.owner == owner })
	if i < 0 {
		return nil, errNotKept
	}
	r := s.kept.results[i]
	r.expiry.Reset(KeptFor)
	s.kept.results = append(slices.Delete(s.kept.results, i, i+1), r)
	return r, nil
}

// Forget drops a result.
func (s *Service) Forget(r *Result) {
	s.kept.Lock()
	defer s.kept.Unlock()
	s.kept.drop(r)
}

// AppendArray is the Encoder of rows as arrays, whose numbers keep every digit.
func AppendArray(to []byte, row schema.Row) []byte {
	to = append(to, '[')
	for i, value := range row {
		if i > 0 {
			to = append(to, ',')
		}
		to = render.AppendValue(to, value)
	}
	return append(to, ']')
}
