package sql

import "github.com/tarndata/tarn/internal/schema"

// Node is any piece of syntax.
type Node interface{ At() Pos }

// Expr is a *Name, *Literal, *Operator, *Call, *Case, *Cast, *Interval, *Tuple, *Subquery, *StreamField,
// *Parameter or *Quantified.
type Expr interface{ Node }

// Name is a column, after any qualifiers.
type Name struct {
	Pos
	Parts  []string
	Quoted bool // the last part is
}

// LiteralKind says how to read a literal's text.
type LiteralKind uint8

// The kinds of literal.
const (
	Null LiteralKind = iota
	Boolean
	Number
	Text
	Date
	Timestamp
)

// Literal is a constant as written, without quotes.
type Literal struct {
	Pos
	Kind  LiteralKind
	Value string
}

// Operator applies an operator, under the name that plans use, or "between", "is_true", "is_false" or "subscript".
// AND and OR take any number of arguments. Negated forms are wrapped in "not".
type Operator struct {
	Pos
	Name string
	Args []Expr
}

// Call applies a function. COUNT(*) has Star and no arguments.
type Call struct {
	Pos
	Name        string
	Args        []Expr
	Star        bool
	Distinct    bool
	IgnoreNulls bool
	OrderBy     []OrderItem // inside the brackets, or after WITHIN GROUP
	WithinGroup bool
	Filter      Expr
	Over        *Window
}

// Window is what follows OVER. Base names a window of the WINDOW clause.
type Window struct {
	Pos
	Base      string
	Partition []Expr
	OrderBy   []OrderItem
	Frame     *Frame
}

// Frame is ROWS or RANGE with its bounds.
type Frame struct {
	Pos
	Rows       bool
	Start, End FrameBound
}

// FrameBound is the current row when it is neither unbounded nor has an offset.
type FrameBound struct {
	Unbounded, Preceding bool
	Offset               Expr
}

// Case compares Operand with each condition if it has one. Else may be nil.
type Case struct {
	Pos
	Operand Expr
	Whens   []When
	Else    Expr
}

// When is one branch of a Case.
type When struct{ Condition, Result Expr }

// Cast is CAST, TRY_CAST or ::.
type Cast struct {
	Pos
	Arg  Expr
	Type schema.Type
	Try  bool
	// Spelling is the type's first word in lower case, and Length the n of VARCHAR(n), or 0.
	Spelling string
	Length   int
}

// Parameter is $1, $2 and so on.
type Parameter struct {
	Pos
	Number int
}

// Quantified is ANY or ALL of an array that is a parameter or a text such as '{1,2}'.
type Quantified struct {
	Pos
	Operator       string
	All            bool
	Operand, Array Expr
	Element        schema.Type // schema.Null unless the array is cast
}

// Interval is a span of time, the sum of its parts.
type Interval struct {
	Pos
	Parts []IntervalPart
	// From is set in place of Parts for $1::interval.
	From *Parameter
}

// IntervalPart is so many of a unit, which is in lower case and singular.
type IntervalPart struct {
	Amount Expr
	Unit   string
}

// Tuple is two or more values in brackets.
type Tuple struct {
	Pos
	Items []Expr
}

// SubqueryKind says what an expression asks of a query.
type SubqueryKind uint8

// The kinds of subquery. IN is = ANY, and ALL is the negation of ANY with the opposite operator.
const (
	Scalar SubqueryKind = iota
	Exists
	Any
)

// Subquery is a query inside an expression. Operand and Operator are for Any.
type Subquery struct {
	Pos
	Kind     SubqueryKind
	Query    *Query
	Operand  Expr
	Operator string
}

// StreamField is sourceField['Name'], or formulaField['Name'] when Formula is set.
type StreamField struct {
	Pos
	Name    string
	Formula bool
}

// Query is a body with the clauses around it. Limit and Offset may be nil.
type Query struct {
	Pos
	With          []NamedQuery
	Body          Body
	OrderBy       []OrderItem
	Limit, Offset Expr
}

// NamedQuery is one entry of WITH.
type NamedQuery struct {
	Alias
	Query *Query
	// ReadsItself is set, under WITH RECURSIVE, if the query has its own name in FROM.
	ReadsItself bool
}

// Alias names a table, and perhaps its first columns. Name is empty when none was written.
type Alias struct {
	Pos
	Name    string
	Columns []string
}

// OrderItem is one key of ORDER BY.
type OrderItem struct {
	Expr                   Expr
	Descending, NullsFirst bool
}

// Body is a *Select, *SetOperation, *Values or *Query.
type Body interface{ Node }

// Select is one SELECT block. Clauses that were not written are nil.
type Select struct {
	Pos
	Distinct   bool
	DistinctOn []Expr
	Items      []SelectItem
	From       Table
	Where      Expr
	GroupBy    []Expr
	GroupByAll bool
	Having     Expr
	Windows    []NamedWindow
	Qualify    Expr
}

// GroupingSets is an item of GROUP BY that stands for several ways to group. ROLLUP and CUBE are written out.
type GroupingSets struct {
	Pos
	Sets [][]Expr
}

// SelectItem is an expression or, when Expr is nil, a star.
type SelectItem struct {
	Pos
	Expr        Expr
	Alias       string
	AliasQuoted bool
	Qualifier   []string // the t of t.*
	Except      []*Name
	Replace     []SelectItem
}

// NamedWindow is one entry of the WINDOW clause.
type NamedWindow struct {
	Name   string
	Window *Window
}

// SetOperation is UNION of two or more inputs, or EXCEPT or INTERSECT of two.
type SetOperation struct {
	Pos
	Operator string // in upper case
	All      bool
	ByName   bool
	Inputs   []Body
}

// Values is a list of rows.
type Values struct {
	Pos
	Rows [][]Expr
}

// Table is a *TableName, *Derived, *Join, *Unnest, *JSONTable, *Pivot or *Unpivot.
type Table interface{ Node }

// TableName reads an object or a query that WITH names.
type TableName struct {
	Pos
	Parts []string
	Alias Alias
}

// Derived is a query in FROM. A lateral one sees the tables before it.
type Derived struct {
	Pos
	Query   *Query
	Alias   Alias
	Lateral bool
}

// JoinKind says which unmatched rows a join keeps.
type JoinKind uint8

// The kinds of join. A cross join is an inner one with no condition.
const (
	Inner JoinKind = iota
	Left
	Right
	Full
)

// Join has at most one of On, Using and Natural.
type Join struct {
	Pos
	Kind        JoinKind
	Left, Right Table
	On          Expr
	Using       []*Name
	Natural     bool
	AsOf        bool
}

// Pivot gives a column for each of the Aggregates and of the Values that For may have.
type Pivot struct {
	Pos
	Source             Table
	Aggregates, Values []SelectItem
	For                *Name
	Alias              Alias
}

// Unpivot gives a row for each of the Columns, with its name and its value.
type Unpivot struct {
	Pos
	Source      Table
	Name, Value string
	Columns     []SelectItem
	KeepsNulls  bool
	Alias       Alias
}

// Unnest yields a row per element of a list.
type Unnest struct {
	Pos
	List       Expr
	Ordinality bool
	Alias      Alias
}

// JSONTable yields a row per value that Path selects in Document.
type JSONTable struct {
	Pos
	Document, Path Expr
	Columns        []JSONColumn
	Alias          Alias
}

// JSONColumn is a column of a JSONTable. Without a Path it reads the member of its own name.
type JSONColumn struct {
	Pos
	Name       string
	Type       schema.Type
	Path       Expr
	Ordinality bool
}
