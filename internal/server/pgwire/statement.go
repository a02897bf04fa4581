package pgwire

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/tarndata/tarn/internal/compile/bind"
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/compile/sql"
	"github.com/tarndata/tarn/internal/engine/pgcatalog"
	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/schema"
)

// statement is a query, a command, or empty. A command that declares a cursor has its query too.
type statement struct {
	query     source
	ofCatalog bool
	command   *command

	stated    []uint32 // a type for each parameter, or 0
	size      int      // roughly, in bytes
	described *description
	promised  []column // as a client first heard of them, by a statement or a portal; it need not ask again
}

// description is what a client is told of a statement.
type description struct {
	parameters []uint32
	columns    []column
}

// split reads a message's statements. With none, it gives one that is empty.
func split(text string) ([]*statement, error) {
	whole := source{text: text}
	tokens, err := sql.Tokens(text)
	if err != nil {
		return nil, whole.locate(err)
	}
	var statements []*statement
	for len(tokens) > 0 {
		end := slices.IndexFunc(tokens, func(t sql.Token) bool { return t.Keyword == ";" })
		if end < 0 {
			end = len(tokens)
		}
		if end > 0 {
			st, err := newStatement(text, tokens[:end])
			if err != nil {
				return nil, whole.locate(err)
			}
			statements = append(statements, st)
		}
		tokens = tokens[min(end+1, len(tokens)):]
	}
	if statements == nil {
		return []*statement{{}}, nil
	}
	return statements, nil
}

func newStatement(text string, tokens []sql.Token) (_ *statement, err error) {
	st := &statement{}
	if st.command, tokens, err = readCommand(text, tokens); err != nil || len(tokens) == 0 {
		return st, err
	}
	st.query = source{text[:tokens[0].Pos], text[tokens[0].Pos:tokens[len(tokens)-1].End]}
	parameters := 0
	for _, t := range tokens {
		if t.Kind == sql.ParameterToken {
			number, _ := strconv.Atoi(t.Text[1:])
			parameters = max(parameters, number)
		}
	}
	st.stated = make([]uint32, parameters)
	st.ofCatalog, err = pgcatalog.Answers(st.query.text, tokens)
	return st, st.query.locate(err)
}

// admit refuses a statement whose token, or whose transaction, has ended.
func (c *session) admit(st *statement) error {
	if c.state == failed && st.query.text+st.command.tagOrEmpty() != "" && (st.command == nil || !st.command.recovers) {
		return failure(inFailedTransaction, "current transaction is aborted, commands ignored until end of transaction block; send ROLLBACK")
	}
	return c.recheck()
}

// description finds a statement's types without running it.
func (c *session) description(ctx context.Context, st *statement) (*description, error) {
	if st.described != nil {
		return st.described, nil
	}
	if err := c.admit(st); err != nil {
		return nil, err
	}
	found := &description{parameters: slices.Clone(st.stated)}
	if st.query.text != "" {
		read := c.reader(st, nil, true)
		read.head = func(columns []column, inferred []uint32) error {
			found.columns = columns
			for i, oid := range inferred {
				if stated := found.parameters[i]; stated == 0 || stated == pgtype.UnknownOID {
					found.parameters[i] = oid
				}
			}
			return nil
		}
		turn := c.server.Queries.LookUp // binding reads no rows, and need not wait behind those who do
		if st.ofCatalog {
			turn = c.server.Queries.Run
		}
		if err := turn(ctx, read.through); err != nil {
			return nil, err
		}
	}
	for i, oid := range found.parameters {
		found.parameters[i] = cmp.Or(oid, pgtype.TextOID)
	}
	if st.command == nil {
		if err := st.keepsPromise(found.columns); err != nil {
			return nil, err
		}
		st.described, st.promised = found, found.columns
	} else {
		found.columns = c.columnsOf(st.command)
	}
	return found, nil
}

// keepsPromise fails in the words that drivers know, so that they prepare the statement again.
func (st *statement) keepsPromise(columns []column) error {
	if st.promised == nil || slices.EqualFunc(columns, st.promised, func(a, b column) bool { return a.OID == b.OID && a.Name == b.Name }) {
		return nil
	}
	return &stateError{code: featureNotSupported, message: "cached plan must not change result type", routine: "RevalidateCachedQuery"}
}

// reader runs a query once. It holds a copy of what it needs from the session, which goes on meanwhile.
type reader struct {
	statement
	catalog  *pgcatalog.Engine
	facts    pgcatalog.Facts
	values   []*string
	onlyHead bool
	head     func(columns []column, parameters []uint32) error
	warnings []string // set before head is called
	row      func(schema.Row) error
}

func (c *session) reader(st *statement, values []*string, onlyHead bool) *reader {
	r := &reader{statement: *st, catalog: &c.server.catalog, values: values, onlyHead: onlyHead}
	r.facts = pgcatalog.Facts{Path: c.settings.path(), Constants: c.constants(), ProcessID: c.key.ProcessID}
	if st.ofCatalog {
		r.facts.Settings = maps.Clone(c.settings.current)
	}
	if onlyHead {
		r.values = make([]*string, len(st.stated))
	}
	return r
}

// through reads by a pipeline that shows only what the caller may see.
func (r *reader) through(ctx context.Context, p *pipeline.Pipeline) error {
	if r.ofCatalog {
		return r.query.locate(r.readCatalog(ctx, p))
	}
	return r.query.locate(r.readLake(ctx, p))
}

func (r *reader) readLake(ctx context.Context, p *pipeline.Pipeline) error {
	client := &bind.Client{Describe: r.onlyHead, Path: r.facts.Path, Constants: r.facts.Constants}
	for i, value := range r.values {
		client.Parameters = append(client.Parameters, &bind.Parameter{Value: value, Stated: parameterType(r.stated[i])})
	}
	return p.QueryIn(ctx, bind.Options{Dialect: plan.Data360, Client: client}, r.query.text, time.Time{}, func(rows *pipeline.Rows) error {
		columns, parameters := make([]column, len(rows.Fields)), make([]uint32, len(client.Parameters))
		for i, field := range rows.Fields {
			columns[i] = column{Column: pgcatalog.ColumnOf(field)}
		}
		for i, parameter := range client.Parameters {
			parameters[i] = parameterOID(parameter.Inferred)
		}
		r.warnings = rows.Warnings
		if err := r.head(columns, parameters); err != nil || r.onlyHead {
			return err
		}
		return rows.Each(ctx, r.row)
	})
}

func (r *reader) readCatalog(ctx context.Context, p *pipeline.Pipeline) (err error) {
	if r.facts.Objects, err = p.Queryable(ctx); err != nil {
		return err
	}
	return r.catalog.Query(ctx, r.facts, pgcatalog.Query{
		Text: r.query.text, Types: r.stated, Values: r.values, Row: r.row,
		Head: func(found []pgcatalog.Column, parameters []uint32) error {
			columns := make([]column, len(found))
			for i := range found {
				columns[i] = column{Column: found[i]}
			}
			return r.head(columns, parameters)
		},
	})
}
