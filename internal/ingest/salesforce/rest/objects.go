package rest

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"time"
)

// Object is what describe says of an object.
type Object struct {
	Name          string  `json:"name"`
	Custom        bool    `json:"custom"`
	Queryable     bool    `json:"queryable"`
	Replicateable bool    `json:"replicateable"` // it has a log of deletions
	Fields        []Field `json:"fields"`
}

// Field is what describe says of a field.
type Field struct {
	Name       string `json:"name"`
	Type       string `json:"type"`
	Scale      int    `json:"scale"`
	Calculated bool   `json:"calculated"`
}

// Describe fails with status 404 if there is no such object, or the user cannot see it.
func (c *Client) Describe(ctx context.Context, name string) (*Object, error) {
	object := &Object{}
	return object, c.call(ctx, http.MethodGet, c.root+"/sobjects/"+url.PathEscape(name)+"/describe", nil, object)
}

// RecheckLimit lets the next call through, to learn whether the org's count of requests has fallen.
func (c *Client) RecheckLimit() { c.allowed = 0 }

// ErrLogIncomplete means that the log cannot list all the deletions asked for.
var ErrLogIncomplete = errors.New("the org's log of deletions is incomplete")

// Deleted lists the ids deleted since a time, and gives the time from which to ask next.
func (c *Client) Deleted(ctx context.Context, object string, since time.Time) (ids []string, covered time.Time, err error) {
	var reply struct {
		Records []struct {
			ID string `json:"id"`
		} `json:"deletedRecords"`
		Earliest string `json:"earliestDateAvailable"`
		Covered  string `json:"latestDateCovered"`
	}
	// Seconds are dropped, and the end must come at least a minute after the start.
	since = since.Truncate(time.Minute)
	window := url.Values{"start": {Literal(since)}, "end": {Literal(c.Now().Add(time.Minute + time.Second))}}
	err = c.call(ctx, http.MethodGet, c.root+"/sobjects/"+url.PathEscape(object)+"/deleted/?"+window.Encode(), nil, &reply)
	if refusal := (*Error)(nil); errors.As(err, &refusal) && (refusal.Code == "INVALID_REPLICATION_DATE" || refusal.Code == "EXCEEDED_ID_LIMIT") {
		return nil, since, ErrLogIncomplete
	} else if err != nil {
		return nil, since, err
	}
	if earliest, ok := ParseTime(reply.Earliest); ok && earliest.After(since) {
		return nil, since, ErrLogIncomplete
	}
	for _, record := range reply.Records {
		ids = append(ids, record.ID)
	}
	if covered, ok := ParseTime(reply.Covered); ok && covered.After(since) {
		return ids, covered, nil
	}
	return ids, since, nil
}

// Literal writes a time as SOQL takes it, cut to the second.
func Literal(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// ParseTime reads a time as REST writes it (+0000) or as Bulk does (Z).
func ParseTime(text string) (time.Time, bool) {
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		t, err = time.Parse("2006-01-02T15:04:05Z0700", text)
	}
	return t, err == nil
}
