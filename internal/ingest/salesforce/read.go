package salesforce

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/tarndata/tarn/internal/ingest/connector"
	"github.com/tarndata/tarn/internal/ingest/salesforce/rest"
	"github.com/tarndata/tarn/internal/schema"
)

// reader serves one request: it turns queries into changes for the sink, and moves its position.
type reader struct {
	*source
	sink    connector.Sink
	columns []column
	id      int // the position of Id among the columns
	at      position
}

func (s *source) newReader(request connector.Request, sink connector.Sink) (*reader, error) {
	r := &reader{source: s, sink: sink}
	for _, field := range request.Fields {
		r.columns = append(r.columns, column{field, s.object.fields[field.Name].Type})
	}
	if r.id = r.index(idField); r.id < 0 || !slices.Equal(request.Key, []int{r.id}) {
		return nil, errors.New("the key of a Salesforce object is Id; remove key:, and if there is a list of fields:, put Id in it")
	}
	return r, nil
}

func (r *reader) index(name string) int {
	return slices.IndexFunc(r.columns, func(c column) bool { return c.Name == name })
}

// selection is a query for some of the columns.
type selection struct {
	rest.Query
	columns []column
	slots   []int // for each of the query's fields, its column
	values  []schema.Value
}

// selecting asks for Id, the stamp if wanted, and then the rest, so that the first request for a wide row has both.
func (r *reader) selecting(wanted func(name string) bool, conditions ...string) *selection {
	s := &selection{Query: rest.Query{Object: r.object.Name, Conditions: conditions}, columns: r.columns, values: make([]schema.Value, len(r.columns))}
	add := func(slot int) {
		if slot >= 0 && !slices.Contains(s.slots, slot) && (slot == r.id || wanted(r.columns[slot].Name)) {
			s.slots, s.Fields = append(s.slots, slot), append(s.Fields, r.columns[slot].Name)
		}
	}
	add(r.id)
	add(r.index(r.object.stamp))
	for slot := range r.columns {
		add(slot)
	}
	return s
}

func everyField(string) bool { return true }

func (s *selection) row(texts []string) []schema.Value {
	for i, slot := range s.slots {
		s.values[slot] = s.columns[slot].value(texts[i])
	}
	return s.values
}

// belonging adds the conditions that the stream's rows meet.
func (r *reader) belonging(conditions ...string) []string {
	if r.object.recycleBin {
		conditions = append(conditions, deletedField+" = false")
	}
	if filter := r.filter(); filter != "" {
		conditions = append(conditions, "("+filter+")")
	}
	return conditions
}

func (r *reader) export(ctx context.Context, s *selection, each func(values []schema.Value) error) error {
	return r.explain(r.client.Export(ctx, s.Query, r.fallingBack, func(texts []string) error { return each(s.row(texts)) }))
}

func (r *reader) fallingBack(cause error) {
	r.sink.Warn(fmt.Sprintf("reading %s through REST, which takes more API requests, since Bulk API 2.0 would not: %v", r.object.Name, cause))
}

// explain adds the next step to the org's complaint about a query.
func (r *reader) explain(err error) error {
	var refusal *rest.Error
	switch {
	case !errors.As(err, &refusal) || refusal.Status != http.StatusBadRequest:
		return err
	case r.filter() != "":
		return fmt.Errorf("cannot query %s: %w; check where:, which is SOQL", r.object.Name, err)
	}
	return fmt.Errorf("cannot query %s: %w; check that the user may read the stream's fields, or list fewer under fields", r.object.Name, err)
}

func (r *reader) remove(id string) error { return r.sink.Delete([]schema.Value{longID(id)}) }

// fetch makes those rows what they are in the org now. One that the org does not give is deleted.
func (r *reader) fetch(ctx context.Context, ids []string) error {
	for some := range slices.Chunk(ids, rest.IDsPerQuery) {
		found := map[schema.Value]bool{}
		s := r.selecting(everyField, r.belonging(rest.IDIn(some))...)
		err := r.client.Select(ctx, s.Query, func(texts []string) error {
			row := s.row(texts)
			found[row[r.id]] = true
			return r.sink.Row(row)
		})
		for _, id := range some {
			if err == nil && !found[id] {
				err = r.remove(id)
			}
		}
		if err != nil {
			return r.explain(err)
		}
	}
	return nil
}

// justAfterNow is a time that the org's clock has not passed, though it is read to the second.
func (r *reader) justAfterNow() time.Time { return r.client.Now().Add(time.Second) }
