package orgtest

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// result is the rows that a query matched when it ran.
type result struct {
	object *Object
	fields []Field
	rows   []Values
}

type condition func(Values) bool

// soql reads SELECT fields FROM object [WHERE ...], with AND, OR, NOT, IN and comparisons. It keeps the first fault.
type soql struct {
	tokens []string
	object *Object
	fault  *refusal
}

var soqlToken = regexp.MustCompile(`'(?:\\.|[^'\\])*'|[\w:.+-]+|[<>!]=|\S`)

func (o *Org) query(text string, withDeleted bool) (*result, *refusal) {
	q := &soql{tokens: soqlToken.FindAllString(text, -1)}
	q.expect("SELECT")
	names := []string{q.next()}
	for q.take(",") {
		names = append(names, q.next())
	}
	q.expect("FROM")
	name := q.next()
	if q.object = o.objects[strings.ToLower(name)]; name == "EntityDefinition" {
		q.object = o.entityDefinitions()
	}
	if q.object == nil {
		return nil, cmp.Or(q.fault, badRequest("INVALID_TYPE", "sObject type '"+name+"' is not supported."))
	}
	r := &result{object: q.object}
	for _, name := range names {
		field := q.field(name)
		if slices.Contains(r.fields, field) {
			q.fail("MALFORMED_QUERY", "duplicate field selected: "+name)
		}
		r.fields = append(r.fields, field)
	}
	matches := func(Values) bool { return true }
	if q.take("WHERE") {
		matches = q.condition()
	}
	if q.expect(""); q.fault != nil {
		return nil, q.fault
	}
	for _, id := range slices.Sorted(maps.Keys(q.object.rows)) {
		if row := q.object.rows[id]; (withDeleted || row["IsDeleted"] != "true") && matches(row) {
			r.rows = append(r.rows, maps.Clone(row))
		}
	}
	return r, nil
}

func (o *Org) entityDefinitions() *Object {
	definitions := &Object{Name: "EntityDefinition", Fields: Fields("QualifiedApiName DeploymentStatus"), rows: map[string]Values{}}
	for _, object := range o.objects {
		status := map[bool]string{true: "InDevelopment", false: "Deployed"}[object.InDevelopment]
		definitions.rows[object.Name] = Values{"QualifiedApiName": object.Name, "DeploymentStatus": status}
	}
	return definitions
}

func (q *soql) fail(code, message string) { q.fault = cmp.Or(q.fault, badRequest(code, message)) }

func (q *soql) next() (token string) {
	if len(q.tokens) > 0 {
		token, q.tokens = q.tokens[0], q.tokens[1:]
	}
	return token
}

func (q *soql) take(word string) bool {
	return len(q.tokens) > 0 && strings.EqualFold(q.tokens[0], word) && q.next() != ""
}

func (q *soql) expect(word string) {
	if token := q.next(); !strings.EqualFold(token, word) {
		q.fail("MALFORMED_QUERY", fmt.Sprintf("unexpected token: '%s'", token))
	}
}

func (q *soql) field(name string) Field {
	field, found := q.object.field(name)
	if !found {
		q.fail("INVALID_FIELD", fmt.Sprintf("No such column '%s' on entity '%s'.", name, q.object.Name))
	}
	return field
}

// condition refuses AND beside OR without brackets, as SOQL does.
func (q *soql) condition() condition {
	terms := []condition{q.term()}
	for _, joint := range []string{"AND", "OR"} {
		for q.take(joint) {
			terms = append(terms, q.term())
		}
		if decisive := joint == "OR"; len(terms) > 1 {
			return func(row Values) bool {
				return slices.ContainsFunc(terms, func(term condition) bool { return term(row) == decisive }) == decisive
			}
		}
	}
	return terms[0]
}

func (q *soql) term() condition {
	if q.take("NOT") {
		inner := q.term()
		return func(row Values) bool { return !inner(row) }
	}
	if q.take("(") {
		defer q.expect(")")
		return q.condition()
	}
	field := q.field(q.next())
	if q.take("IN") {
		q.expect("(")
		listed := []string{q.literal(field)}
		for q.take(",") {
			listed = append(listed, q.literal(field))
		}
		q.expect(")")
		return func(row Values) bool {
			return slices.ContainsFunc(listed, func(value string) bool { return compare(field, row[field.Name], value) == 0 })
		}
	}
	operator := q.next()
	outcomes := map[string][]int{"=": {0}, "!=": {-1, 1}, "<": {-1}, "<=": {-1, 0}, ">": {1}, ">=": {0, 1}}[operator]
	if outcomes == nil {
		q.fail("MALFORMED_QUERY", fmt.Sprintf("unexpected token: '%s'", operator))
	}
	value := q.literal(field)
	return func(row Values) bool {
		ordersNull := row[field.Name] == "" && strings.ContainsAny(operator, "<>")
		return !ordersNull && slices.Contains(outcomes, compare(field, row[field.Name], value))
	}
}

func (q *soql) literal(field Field) string {
	token := q.next()
	if strings.EqualFold(token, "null") {
		return ""
	}
	quoted := len(token) > 1 && token[0] == '\''
	if bare := slices.Contains([]string{"boolean", "int", "double", "currency", "percent", "date", "datetime"}, field.Type); bare == quoted {
		q.fail("INVALID_FIELD", fmt.Sprintf("value of filter criterion for field '%s' must be of type %s", field.Name, field.Type))
	}
	if quoted {
		return strings.NewReplacer(`\\`, `\`, `\'`, `'`).Replace(token[1 : len(token)-1])
	}
	return token
}

func compare(field Field, a, b string) int {
	if a == "" || b == "" {
		return cmp.Compare(a, b)
	}
	switch field.Type {
	case "id", "reference":
		return cmp.Compare(a[:min(15, len(a))], b[:min(15, len(b))])
	case "int", "double", "currency", "percent":
		x, _ := strconv.ParseFloat(a, 64)
		y, _ := strconv.ParseFloat(b, 64)
		return cmp.Compare(x, y)
	case "datetime":
		x, _ := time.Parse(time.RFC3339, a)
		y, _ := time.Parse(time.RFC3339, b)
		return x.Compare(y)
	}
	return cmp.Compare(strings.ToLower(a), strings.ToLower(b))
}
