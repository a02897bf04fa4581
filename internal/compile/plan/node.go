package plan

import (
	"slices"

	"github.com/tarndata/tarn/internal/change"
	"github.com/tarndata/tarn/internal/schema"
)

// Node yields a bag of rows. No node yields one column twice.
type Node interface {
	Columns() []*Column
}

// Scan reads an object. Cols[i] holds the field Fields[i].
type Scan struct {
	Table  *schema.Table
	Fields []string
	Cols   []*Column
}

// Values is a list of constant rows. With no columns and one row, it is what a SELECT without FROM reads.
type Values struct {
	Cols []*Column
	Rows []schema.Row
}

// Temp is rows that are held: a few as a set, or many in a table of an engine session.
type Temp struct {
	Set  *change.Set
	Name string // the table's
	Cols []*Column
	Rows int64
}

// Parquet reads local Parquet files by field id. A field that a file lacks is null.
type Parquet struct {
	Paths    []string
	Cols     []*Column
	FieldIDs []int
	// File and Position, when set, are integer columns: the row's index in Paths, and its place in that file from 0.
	File, Position *Column
	// Layout, when set, lists the columns that every file has, in order. An engine may then read them by place.
	Layout []StoredField
}

// StoredField is a column of a Parquet file.
type StoredField struct {
	ID   int
	Name string
}

// Filter keeps the rows for which Where is true.
type Filter struct {
	Input Node
	Where Expr
}

// Project computes Cols[i] as Exprs[i]. A column passes through as itself.
type Project struct {
	Input Node
	Cols  []*Column
	Exprs []Expr
}

// JoinKind says which rows a join yields.
type JoinKind uint8

// The join kinds. Semi, Anti and Mark yield each left row at most once, and no right column.
const (
	Inner JoinKind = iota
	Left
	Right
	Full
	Semi // left rows with a match
	Anti // left rows without one
	Mark // every left row, and in Join.Mark whether it has a match, never null
)

// Join pairs the rows whose Keys are equal and for which On, if set, is true.
// Front ends may put the whole condition in On. The sides share no column, unless the kind is Semi, Anti or
// Mark and On is nil; Rename makes that so.
type Join struct {
	Kind        JoinKind
	Left, Right Node
	Keys        []JoinKey
	On          Expr
	Mark        *Column
	// Nearest makes a left join with no On an as-of join. The optimizer replaces those, so no engine sees one.
	Nearest *Nearest
}

// Nearest keeps, of the right rows for which Left Operator Right holds, only the one whose value is nearest.
type Nearest struct {
	Left, Right *Column
	Operator    string
}

// JoinKey is one equality between columns that are stored alike.
type JoinKey struct {
	Left, Right *Column
	NullsEqual  bool
}

// Aggregate yields one row per value of Groups, which pass through. With no groups it always yields one row.
type Aggregate struct {
	Input    Node
	Groups   []*Column
	Measures []Measure
}

// Measure is one aggregate function. It ignores null arguments; "count" with no argument counts rows.
type Measure struct {
	Col      *Column
	Func     string
	Args     []Expr
	Distinct bool
	// Leftover marks a sum of the rare floats that exact parts cannot hold, so that its argument is nearly always null.
	Leftover bool
}

// SortKey orders rows by one column.
type SortKey struct {
	Col        *Column
	Descending bool
	NullsFirst bool
}

// Window adds to each row functions of its partition.
type Window struct {
	Input     Node
	Partition []*Column
	Funcs     []WindowFunc
}

// WindowFunc is a ranking, offset or aggregate function over an ordered partition.
type WindowFunc struct {
	Measure
	Order       []SortKey
	Frame       *Frame // nil is the standard's default
	IgnoreNulls bool
}

// Frame bounds the rows that a window function sees.
type Frame struct {
	Rows       bool // counts rows; otherwise it is a range of the one ordering value
	Start, End FrameBound
}

// FrameBound lies Offset from the current row: before it when negative. Unbounded is the partition's edge.
// In a range over dates or datetimes, Offset is in microseconds.
type FrameBound struct {
	Unbounded bool
	Offset    int64
}

// Union yields the rows of all its inputs, whose columns match Cols by position and are stored alike.
type Union struct {
	Inputs []Node
	Cols   []*Column
	// LikelyKey, if set, tells the rows apart in most data. Only Facts that are Hopeful use it.
	LikelyKey []*Column
}

// Unnest repeats each row per element of List, a JSON array in text. A null or empty list yields no row.
type Unnest struct {
	Input   Node
	List    Expr
	Element *Column // text: a string's own text, any other element's JSON, null for null
	Ordinal *Column // integer, from 1
}

// Repeat yields each row as many times as its integer column Times says: never, when that is not positive.
type Repeat struct {
	Input Node
	Times *Column
}

// Sort orders rows, which only shows at the top of a plan, skips Offset and keeps Limit unless that is NoLimit.
type Sort struct {
	Input         Node
	Order         []SortKey
	Limit, Offset int64
}

// NoLimit keeps every row of a Sort.
const NoLimit = -1

// Ancestors walks a hierarchy whose edges are the input's distinct (Self, Parent) pairs, stored alike.
// It yields each non-null Self with itself at depth 0, and with each value reached through Parent at its least
// depth, up to MaxHierarchyDepth. A parent that is nobody's Self is reached too. A cycle ends the walk.
type Ancestors struct {
	Input                 Node
	Self, Parent          *Column
	Node, Ancestor, Depth *Column
}

// MaxHierarchyDepth is the most levels that Ancestors climbs.
const MaxHierarchyDepth = 1000

// Columns implements Node.
func (n *Scan) Columns() []*Column { return n.Cols }

// Columns implements Node.
func (n *Values) Columns() []*Column { return n.Cols }

// Columns implements Node.
func (n *Temp) Columns() []*Column { return n.Cols }

// Columns implements Node.
func (n *Parquet) Columns() []*Column { return withColumns(n.Cols, n.File, n.Position) }

// Columns implements Node.
func (n *Filter) Columns() []*Column { return n.Input.Columns() }

// Columns implements Node.
func (n *Project) Columns() []*Column { return n.Cols }

// Columns implements Node.
func (n *Join) Columns() []*Column {
	if n.Kind.IsTest() {
		return withColumns(n.Left.Columns(), n.Mark)
	}
	return slices.Concat(n.Left.Columns(), n.Right.Columns())
}

// IsTest reports whether the right side only decides about left rows.
func (k JoinKind) IsTest() bool { return k >= Semi }

// Columns implements Node.
func (n *Aggregate) Columns() []*Column {
	columns := slices.Clone(n.Groups)
	for _, measure := range n.Measures {
		columns = append(columns, measure.Col)
	}
	return columns
}

// Columns implements Node.
func (n *Window) Columns() []*Column {
	columns := slices.Clone(n.Input.Columns())
	for _, function := range n.Funcs {
		columns = append(columns, function.Col)
	}
	return columns
}

// Columns implements Node.
func (n *Union) Columns() []*Column { return n.Cols }

// Columns implements Node.
func (n *Unnest) Columns() []*Column { return withColumns(n.Input.Columns(), n.Element, n.Ordinal) }

// Columns implements Node.
func (n *Repeat) Columns() []*Column { return n.Input.Columns() }

// Columns implements Node.
func (n *Sort) Columns() []*Column { return n.Input.Columns() }

// Columns implements Node.
func (n *Ancestors) Columns() []*Column { return []*Column{n.Node, n.Ancestor, n.Depth} }

func withColumns(columns []*Column, optional ...*Column) []*Column {
	all := slices.Clone(columns)
	for _, column := range optional {
		if column != nil {
			all = append(all, column)
		}
	}
	return all
}
