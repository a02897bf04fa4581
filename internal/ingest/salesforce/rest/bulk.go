package rest

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	rowsPerPage     = 100_000
	longestJobPause = 30 * time.Second
	// fewRows is the most that are worth reading through REST, whose pages may hold only 200.
	fewRows = 2000
)

// Read is Select for a few rows, and Export for more.
func (c *Client) Read(ctx context.Context, q Query, fallingBack func(cause error), each EachRow) error {
	if err := c.selectUpTo(ctx, q, fewRows, each); !errors.Is(err, errMany) {
		return err
	}
	return c.Export(ctx, q, fallingBack, each)
}

// Export reads through Bulk API 2.0. If the org refuses or fails the job, it tells why to fallingBack and uses Select.
func (c *Client) Export(ctx context.Context, q Query, fallingBack func(cause error), each EachRow) error {
	job, refusal, err := c.runJob(ctx, q)
	if err != nil {
		return err
	}
	if refusal != nil {
		fallingBack(refusal)
		return c.Select(ctx, q, each)
	}
	for locator := ""; locator != "null"; {
		if locator, err = c.readResults(ctx, job, locator, q.Fields, each); err != nil {
			return err
		}
	}
	return nil
}

// runJob gives the path of a complete job.
func (c *Client) runJob(ctx context.Context, q Query) (path string, refusal, err error) {
	var job struct {
		ID      string `json:"id"`
		State   string `json:"state"`
		Failure string `json:"errorMessage"`
	}
	err = c.call(ctx, http.MethodPost, c.root+"/jobs/query", map[string]string{"operation": "queryAll", "query": q.String()}, &job)
	if Refused(err, http.StatusBadRequest) || Refused(err, http.StatusNotFound) || Forbidden(err) {
		return "", err, nil
	}
	path = c.root + "/jobs/query/" + url.PathEscape(job.ID)
	for pause := firstPause; err == nil; pause = min(2*pause, longestJobPause) {
		if err = c.call(ctx, http.MethodGet, path, nil, &job); err != nil {
			break
		}
		switch job.State {
		case "JobComplete":
			return path, nil, nil
		case "Failed", "Aborted":
			return "", fmt.Errorf("the job ended as %s %s", job.State, job.Failure), nil
		}
		err = Sleep(ctx, pause)
	}
	if job.ID != "" {
		brief, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
		defer cancel()
		_ = c.call(brief, http.MethodPatch, path, map[string]string{"state": "Aborted"}, &job) // else it ends by itself
	}
	return "", nil, err
}

// readResults streams one page. A page that breaks off is asked for again, and its rows so far are passed over.
func (c *Client) readResults(ctx context.Context, job, locator string, fields []string, each EachRow) (next string, err error) {
	parameters := url.Values{"maxRecords": {strconv.Itoa(rowsPerPage)}}
	if locator != "" {
		parameters.Set("locator", locator)
	}
	given := 0
	err = c.stream(ctx, http.MethodGet, job+"/results?"+parameters.Encode(), nil, func(header http.Header, content io.Reader) error {
		promised, err := strconv.Atoi(header.Get("Sforce-NumberOfRecords"))
		if next = header.Get("Sforce-Locator"); err != nil || next == "" {
			return errors.New("a page of bulk results lacks the header Sforce-Locator or Sforce-NumberOfRecords; check that no proxy removes it")
		}
		read := 0
		err = eachNamedRow(content, fields, func(values []string) error {
			if read++; read <= given {
				return nil
			}
			given++
			return each(values)
		})
		if err == nil && read != promised {
			return fleeting{fmt.Errorf("a page of bulk results has %d rows where the org promised %d", read, promised)}
		}
		return err
	})
	return next, err
}

// eachNamedRow gives the fields' values in their order, whatever the order of the columns.
func eachNamedRow(content io.Reader, fields []string, each EachRow) error {
	reader := csvReader{input: bufio.NewReaderSize(content, 64<<10)}
	var columns []int
	var width int
	values := make([]string, len(fields))
	for {
		cells, err := reader.next()
		switch {
		case cells == nil:
			return err
		case columns == nil:
			width, cells[0] = len(cells), strings.TrimPrefix(cells[0], "\ufeff")
			for _, field := range fields {
				columns = append(columns, slices.IndexFunc(cells, func(name string) bool { return strings.EqualFold(name, field) }))
				if columns[len(columns)-1] < 0 {
					return fmt.Errorf("the bulk results lack %s; check that the user may read that field", field)
				}
			}
			continue
		case len(cells) != width:
			return fleeting{fmt.Errorf("a row of bulk results has %d values where the header has %d", len(cells), width)}
		}
		for i, column := range columns {
			values[i] = cells[column]
		}
		if err := each(values); err != nil {
			return err
		}
	}
}
