package plan

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/schema"
)

// Dialect is the language in which an expression is written. All share one function table.
type Dialect uint8

// The dialects. All but SQL and Data360 are loose: they convert between types freely, and what does not convert is null.
const (
	SQL           Dialect = iota
	Streaming             // Data 360's streaming transforms
	BatchFormula          // formulas in node graphs
	StreamFormula         // a stream's formula fields
	Data360               // Data 360's query language
)

func (d Dialect) loose() bool { return d != SQL && d != Data360 }

// Function is one entry of the function table.
type Function struct {
	Name    string
	Aliases []string
	Group   string // its section of the reference
	Doc     string
	// Forms show the ways to call it, such as "SUBSTRING(s, from[, count])".
	Forms []string

	signatures [][]parameter
	build      func(c *call) Expr // of a measure too, which it gives as a *Call
}

// The groups whose functions NewMeasure makes.
const (
	GroupAggregate = "Aggregates"
	GroupWindow    = "Window functions"
)

// define makes an entry. Names are separated by spaces and signatures by "|"; see parseParameter for the rest.
func define(names, signatures, doc string, build func(c *call) Expr) *Function {
	all := strings.Fields(names)
	f := &Function{Name: all[0], Aliases: all[1:], Doc: doc, build: build}
	for signature := range strings.SplitSeq(signatures, "|") {
		var parameters []parameter
		for _, word := range strings.Fields(signature) {
			parameters = append(parameters, parseParameter(word))
		}
		f.signatures = append(f.signatures, parameters)
		f.Forms = append(f.Forms, formOf(f.Name, parameters))
	}
	return f
}

// writtenAs replaces the forms of an operator, or of a function with syntax of its own.
func (f *Function) writtenAs(forms ...string) *Function {
	f.Forms = forms
	return f
}

func group(name string, functions ...*Function) []*Function {
	for _, f := range functions {
		f.Group = name
	}
	return functions
}

var functionTable = slices.Concat(operatorFunctions(), conditionalFunctions(), conversionFunctions(), textFunctions(),
	regexFunctions(), hashFunctions(), numberFunctions(), timeFunctions(), listFunctions(), aggregateFunctions(), windowFunctions())

var functionsByName = func() map[string]*Function {
	byName := map[string]*Function{}
	for _, f := range functionTable {
		for _, name := range append([]string{f.Name}, f.Aliases...) {
			if byName[name] != nil {
				panic("the function table names " + name + " twice")
			}
			byName[name] = f
		}
	}
	return byName
}()

// Refusal is a family of functions that Tarn leaves out on purpose.
type Refusal struct {
	Names  []string
	Reason string // says why, and what to write instead
}

// Refusals lists the functions that are refused by name.
func Refusals() []Refusal {
	const unstable = "gives another value each time, so an incremental run would not equal a rebuild; "
	return []Refusal{
		{strings.Fields("uuid gen_random_uuid uuid_string generate_uuid uuidv4 uuidv7 newid"),
			unstable + "build an id from the row with KEY(a, b) or MD5(KEY(a, b)), or give a stream `key: _row`"},
		{strings.Fields("random rand randn shuffle"),
			unstable + "for a stable sample or shuffle use HASH of the key, as in HASH(id) % 100 < 10"},
		{strings.Fields("monotonically_increasing_id nextval"),
			unstable + "use ROW_NUMBER() OVER (ORDER BY the key)"},
		{strings.Fields("first last"),
			"depends on the order in which rows arrive, so an incremental run would not equal a rebuild; use MIN_BY, MAX_BY or FIRST_VALUE"},
	}
}

// Functions lists the function table, group by group.
func Functions() []Function {
	functions := make([]Function, len(functionTable))
	for i, f := range functionTable {
		functions[i] = *f
	}
	return functions
}

func groupOf(name string) string {
	if f := functionsByName[strings.ToLower(name)]; f != nil {
		return f.Group
	}
	return ""
}

// IsFunction reports whether the function table has a name.
func IsFunction(name string) bool { return groupOf(name) != "" }

// IsAggregate reports whether a name is that of an aggregate function, which also works over a window.
func IsAggregate(name string) bool { return groupOf(name) == GroupAggregate }

// IsWindowOnly reports whether a name is that of a ranking or offset function.
func IsWindowOnly(name string) bool { return groupOf(name) == GroupWindow }

// What the errors of this package may match.
var (
	ErrUnknownFunction = errors.New("unknown function")
	ErrConversion      = errors.New("cannot convert")
	ErrDivisionByZero  = errors.New("division by zero")
)

func lookUpFunction(name string) (*Function, error) {
	lower := strings.ToLower(name)
	if f := functionsByName[lower]; f != nil {
		return f, nil
	}
	for _, refusal := range Refusals() {
		if slices.Contains(refusal.Names, lower) {
			return nil, fmt.Errorf("%s is not supported: it %s", strings.ToUpper(name), refusal.Reason)
		}
	}
	var names []string
	for _, known := range slices.Sorted(maps.Keys(functionsByName)) {
		if isWord(known) {
			names = append(names, strings.ToUpper(known))
		}
	}
	return nil, fmt.Errorf("%w %s%s; docs/functions.md lists the functions", ErrUnknownFunction, name, schema.DidYouMean(name, names))
}

func isWord(name string) bool { return name[0] >= 'a' && name[0] <= 'z' }

// NewCall applies an operator or a function, by any of its names and in any case. It checks the arguments and
// converts them as the dialect allows. The result may be a call of other functions, a cast or a constant.
func NewCall(d Dialect, name string, args ...Expr) (Expr, error) {
	f, err := lookUpFunction(name)
	switch {
	case err != nil:
		return nil, err
	case f.Group == GroupAggregate:
		return nil, fmt.Errorf("the aggregate %s cannot be used here: it needs a group or a window", strings.ToUpper(name))
	case f.Group == GroupWindow:
		return nil, fmt.Errorf("%s needs a window: add OVER (...), or use it in a computeRelative node", strings.ToUpper(name))
	}
	return (&call{function: f, spelling: name, dialect: d}).bind(args)
}

// NewMeasure applies an aggregate or window function, and makes its column.
func NewMeasure(d Dialect, name string, distinct bool, args ...Expr) (Measure, error) {
	f, err := lookUpFunction(name)
	switch {
	case err != nil:
		return Measure{}, err
	case f.Group != GroupAggregate && f.Group != GroupWindow:
		return Measure{}, fmt.Errorf("%s is not an aggregate or a window function", strings.ToUpper(name))
	case distinct && (f.Group == GroupWindow || len(args) == 0):
		return Measure{}, fmt.Errorf("DISTINCT does not apply to this use of %s; remove it", strings.ToUpper(name))
	}
	c := &call{function: f, spelling: name, dialect: d, distinct: distinct}
	built, err := c.bind(args)
	if err != nil {
		return Measure{}, err
	}
	result := built.(*Call)
	return Measure{Col: NewColumn(strings.ToLower(name), result.T), Func: result.Func, Args: result.Args, Distinct: c.distinct}, nil
}
