package project

import "github.com/tarndata/tarn/internal/schema"

// The transform types.
const (
	Batch     = "batch"
	Streaming = "streaming"
)

// The values of refresh.
const (
	Auto        = "auto"
	Incremental = "incremental"
	Full        = "full"
)

// The engines.
const (
	DuckDB = "duckdb"
	Spark  = "spark"
)

// Computed says how a derived object is kept current.
type Computed struct {
	Refresh string `yaml:"refresh,of=auto|incremental|full"`
	Engine  string `yaml:"engine,of=duckdb|spark"`
}

// Query is SQL written in place or kept in a file.
type Query struct {
	// SQL is the query either way: Load reads SQLFile into it.
	SQL     Text `yaml:"sql"`
	SQLFile Text `yaml:"sql_file"`
}

// Data360 is the dialect of Data 360's query language.
const Data360 = "data360"

// Shape is what a transform says about an object that it writes.
type Shape struct {
	Key       Names           `yaml:"key"`
	Qualifier Qualifier       `yaml:"qualifier"`
	Category  schema.Category `yaml:"category,in=other|profile|engagement"` // empty when not given
	EventTime Text            `yaml:"event_time"`
}

// Qualifier is a fixed text, or the field that holds each row's own. At most one is set.
type Qualifier struct {
	Source
	Value string `yaml:"-,short"`
	Field Text   `yaml:"field,required"`
}

// Transform derives objects with SQL or a node graph.
type Transform struct {
	Definition
	Scheduled
	Computed
	Query
	Dialect string `yaml:"dialect,of=tarn|data360"`
	Shape
	Type   string `yaml:"type,of=batch|streaming"`
	Target Text   `yaml:"target"`
	// Write is Replace unless given. A graph may carry its own mode: Has("write") tells.
	Write string `yaml:"write,of=replace|upsert|history"`
	// GraphFile is the path as written. Load reads that file into Graph.
	GraphFile Text `yaml:"graph"`
	Graph     Text
	Outputs   []*Output `yaml:"outputs"`
}

// Output adds what a graph leaves unsaid about the object that Name names.
type Output struct {
	Source
	Name string
	Shape
}

// Insight keeps measures by dimensions.
type Insight struct {
	Definition
	Scheduled
	Computed
	Query
	Dialect    string  `yaml:"dialect,of=tarn|data360"`
	References []*Pair `yaml:"references"` // dimension -> model object
}

func (t *Transform) check(d *decoder) {
	t.checkSchedule(d, t.Source)
	d.exactlyOne(t.Source, "sql", "sql_file", "graph")
	t.readFile(d)
	t.checkShape(d, t.Source)
	if t.Has("dialect") && (t.Has("graph") || t.Type == Streaming) {
		d.faultf(t.Place("dialect"), "a graph and a streaming transform have dialects of their own; remove dialect:")
	}
	if !t.Has("graph") {
		if t.Has("outputs") {
			d.faultf(t.Place("outputs"), "outputs: applies to a graph; SQL writes one object, so put key: and the like directly under the transform")
		}
		return
	}
	t.Graph = d.readText(t.GraphFile)
	if t.Has("target") {
		d.faultf(t.Place("target"), "a graph names its own outputs; remove target:")
	}
	if t.Type == Streaming {
		d.faultf(t.Place("type"), "a streaming transform is written in SQL, not as a graph; remove type:")
	}
}

func (o *Output) check(d *decoder) { o.checkShape(d, o.Source) }

func (s *Shape) checkShape(d *decoder, source Source) {
	checkEventTime(d, source, s.Category)
	d.distinctNames(s.Key)
}

func (i *Insight) check(d *decoder) {
	i.checkSchedule(d, i.Source)
	d.exactlyOne(i.Source, "sql", "sql_file")
	i.readFile(d)
}

func (q *Query) readFile(d *decoder) {
	if q.SQLFile.IsSet() && !q.SQL.IsSet() {
		q.SQL = d.readText(q.SQLFile)
	}
}
