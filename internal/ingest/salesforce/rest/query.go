package rest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// A request's address and headers may have 16,384 bytes. These keep fields, ids and a filter within that.
const (
	longestFieldList = 6000
	// IDsPerQuery is how many ids fit in one IDIn.
	IDsPerQuery = 200
)

// Query selects fields of the rows that meet every condition, rows in the recycle bin and archived ones included.
// The first field is Id.
type Query struct {
	Object     string
	Fields     []string
	Conditions []string
}

// EachRow takes a row's values as text, in the order of the query's fields. Empty is null, as the org keeps no empty text.
type EachRow func(values []string) error

func (q Query) String() string {
	text := "SELECT " + strings.Join(q.Fields, ",") + " FROM " + q.Object
	if len(q.Conditions) > 0 {
		text += " WHERE " + strings.Join(q.Conditions, " AND ")
	}
	return text
}

// Quote writes text as a SOQL literal.
func Quote(text string) string {
	return "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(text) + "'"
}

// IDIn is the condition that holds for those rows.
func IDIn(ids []string) string {
	quoted := make([]string, len(ids))
	for i, id := range ids {
		quoted[i] = Quote(id)
	}
	return "Id IN (" + strings.Join(quoted, ",") + ")"
}

type record = map[string]any

// Select reads through REST. Fields that do not fit in one address are fetched for each page's ids, and joined by Id.
func (c *Client) Select(ctx context.Context, q Query, each EachRow) error {
	return c.selectUpTo(ctx, q, math.MaxInt, each)
}

var errMany = errors.New("the query has many rows")

// selectUpTo gives errMany, and no row, if there are more than most. It does not begin what the daily allowance cannot finish.
func (c *Client) selectUpTo(ctx context.Context, q Query, most int, each EachRow) error {
	groups, first := fieldGroups(q.Fields), true
	values := make([]string, len(q.Fields))
	return c.pages(ctx, "queryAll", Query{q.Object, groups[0], q.Conditions}, func(page []record, total int) error {
		if first && total > most {
			return errMany
		} else if first && total > len(page) {
			if err := c.affords(int64((total-1)/max(len(page), 1) + (len(groups)-1)*total/IDsPerQuery)); err != nil {
				return err
			}
		}
		first = false
		for records := range slices.Chunk(page, IDsPerQuery) {
			for _, group := range groups[1:] {
				var err error
				if records, err = c.widen(ctx, q.Object, group, records); err != nil {
					return err
				}
			}
			for _, r := range records {
				for i, field := range q.Fields {
					value, given := r[field]
					if !given {
						return fmt.Errorf("the org left %s out of a row of %s; check that the user may read that field", field, q.Object)
					}
					values[i] = textOf(value)
				}
				if err := each(values); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// SelectSetting reads one value that describes the org's setup. It is empty if no row matches.
func (c *Client) SelectSetting(ctx context.Context, object, field, condition string) (value string, err error) {
	err = c.pages(ctx, "query", Query{object, []string{field}, []string{condition}}, func(page []record, _ int) error {
		for _, r := range page {
			value = textOf(r[field])
		}
		return nil
	})
	return value, err
}

func fieldGroups(fields []string) [][]string {
	groups, length := [][]string{nil}, 0
	for _, field := range fields {
		if length += len(field) + len("%2C"); length > longestFieldList {
			groups, length = append(groups, []string{"Id"}), len(field)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], field)
	}
	return groups
}

// widen adds fields to the records, and leaves out those that have been purged meanwhile.
func (c *Client) widen(ctx context.Context, object string, fields []string, records []record) ([]record, error) {
	if len(records) == 0 {
		return nil, nil
	}
	byID := map[string]record{}
	var ids []string
	for _, r := range records {
		id := textOf(r["Id"])
		byID[id], ids = r, append(ids, id)
	}
	var widened []record
	err := c.pages(ctx, "queryAll", Query{object, fields, []string{IDIn(ids)}}, func(page []record, _ int) error {
		for _, more := range page {
			if r := byID[textOf(more["Id"])]; r != nil {
				for field, value := range more {
					r[field] = value
				}
				widened = append(widened, r)
			}
		}
		return nil
	})
	return widened, err
}

func (c *Client) pages(ctx context.Context, resource string, q Query, each func(page []record, total int) error) error {
	next := c.root + "/" + resource + "?q=" + url.QueryEscape(q.String())
	for {
		var page struct {
			Total   int      `json:"totalSize"`
			Done    bool     `json:"done"`
			Next    string   `json:"nextRecordsUrl"`
			Records []record `json:"records"`
		}
		if err := c.call(ctx, http.MethodGet, next, nil, &page); err != nil {
			return err
		}
		if err := each(page.Records, page.Total); err != nil || page.Done {
			return err
		}
		if next = page.Next; !strings.HasPrefix(next, "/services/") {
			return errors.New("the org has more rows but did not say where; run again")
		}
	}
}

func textOf(value any) string {
	switch v := value.(type) {
	case nil:
		return ""
	case string:
		return v
	case json.Number:
		return v.String()
	case bool:
		return strconv.FormatBool(v)
	}
	text, _ := json.Marshal(value) // it came from JSON
	return string(text)
}
