package pgcatalog

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tarndata/tarn/internal/compile/sql"
)

// The two dialects share their clauses, so this reads only terms: a name, constant, call or bracket, with its casts and subscripts.
// It prints every token anew. Names and texts are quoted, and only listed keywords, functions and types pass.

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

var (
	keywords = wordSet(`ALL AND ANY ARRAY AS ASC BETWEEN BOTH BY CASE CROSS DESC DISTINCT ELSE END ESCAPE EXCEPT EXISTS FALSE FETCH FILTER FIRST
		FOLLOWING FOR FROM FULL GROUP HAVING ILIKE IN INNER INTERSECT INTERVAL IS ISNULL JOIN LAST LATERAL LEADING LEFT LIKE LIMIT MATERIALIZED NATURAL
		NOT NOTNULL NULL NULLS OFFSET ON ONLY OR ORDER ORDINALITY OUTER OVER PARTITION PRECEDING RANGE RECURSIVE RIGHT ROW ROWS SELECT SOME THEN
		TRAILING TRUE UNBOUNDED UNION USING VALUES WHEN WHERE WINDOW WITH`)
	// valueWords end an operand, as a term does.
	valueWords = wordSet(`END NULL TRUE FALSE ISNULL NOTNULL ORDINALITY`)
	// clauseWords end a list of selected columns, or of tables.
	clauseWords  = wordSet(`FROM WHERE GROUP HAVING WINDOW ORDER LIMIT OFFSET FETCH UNION EXCEPT INTERSECT`)
	sessionWords = wordSet(`CURRENT_USER SESSION_USER CURRENT_ROLE USER CURRENT_SCHEMA CURRENT_CATALOG`)
	// sharedFunctions mean the same in both dialects.
	sharedFunctions = wordSet(`abs array_agg array_append array_cat array_position array_prepend array_to_string ascii avg bit_and bit_or bool_and
		bool_or ceil char_length character_length chr coalesce concat concat_ws count dense_rank first_value floor generate_series
		generate_subscripts greatest lag last_value lead least left length lower ltrim max md5 min mod now nullif octet_length position rank
		regexp_replace replace reverse right round row_number rtrim split_part starts_with string_agg string_to_array strpos substr substring sum
		to_json translate trim unnest upper`)
	renamedFunctions = map[string]string{"json_build_object": "json_object", "jsonb_build_object": "json_object", "json_build_array": "json_array",
		"btrim": "trim", "every": "bool_and", "cardinality": "len"}
	// references are the types that hold an id and show a name, with the macro that gives the name.
	references = map[string]string{"regclass": "_class_name", "regtype": "_type_name", "regnamespace": "_schema_name", "regrole": "pg_get_userbyid"}
	// vectors are the columns that count from 0.
	vectors      = wordSet(`indkey indoption indclass indcollation proargtypes i_indoption`)
	likeSymbols  = map[string]string{"~~": "LIKE", "~~*": "ILIKE", "!~~": "NOT LIKE", "!~~*": "NOT ILIKE"}
	typeSynonyms = map[string]string{"int": "int4", "decimal": "numeric", "float": "float8", "double": "float8", "character": "bpchar",
		"int2vector": "_int2", "oidvector": "_oid", "regproc": "text", "regprocedure": "text", "pg_node_tree": "text", "aclitem": "text",
		"sql_identifier": "text", "character_data": "text", "yes_or_no": "text", "cardinal_number": "int4"}
)

// piece is a term, or else a keyword or a symbol.
type piece struct {
	keyword    string
	sql, after string
	name       string  // PostgreSQL's for a column that is only this
	typeName   string  // its name if it has no other
	shown      string  // the SQL of its text, for a reference
	text       *string // of a constant in quotes
	// A bare name may be an alias. A column is named by the engine itself, and a call in FROM names its column after its alias.
	bare, column, call bool
}

func (p piece) endsOperand() bool { return p.keyword == "" || valueWords[p.keyword] }

// translation is a query in the engine's dialect. Its parameters stand between zero bytes, which no query can hold.
type translation struct {
	sql        string
	parameters []int // the client's numbers, in the order of the engine's
}

// with casts the parameters whose types are known. Those that marker does not number, by their place, are null.
func (t *translation) with(types []string, marker func(place int) (number int)) string {
	parts := strings.Split(t.sql, "\x00")
	for i := 1; i < len(parts); i += 2 {
		at, _ := strconv.Atoi(parts[i])
		if parts[i] = "NULL"; marker(at) > 0 {
			parts[i] = "$" + strconv.Itoa(marker(at))
		}
		if engineType := types[t.parameters[at]-1]; engineType != "" {
			parts[i] = "CAST(" + parts[i] + " AS " + engineType + ")"
		}
	}
	return strings.Join(parts, "")
}

// translator keeps its first error, and from then on sees only the end of the text.
type translator struct {
	translation
	text  string
	rest  []sql.Token
	depth int
	err   error
}

func translate(text string) (*translation, error) {
	tokens, err := sql.Tokens(text)
	if err != nil {
		return nil, err
	}
	t := &translator{text: text, rest: tokens}
	if t.sql = join(t.sequence(";")); len(t.rest) > 0 {
		t.fail(sql.BadSyntax, "expected the end of the query, but found %q", t.rest[0].Text)
	}
	return &t.translation, t.err
}

func (t *translator) ahead(n int) sql.Token {
	if n >= len(t.rest) {
		return sql.Token{Pos: sql.Pos(len(t.text))}
	}
	return t.rest[n]
}

func (t *translator) take() sql.Token {
	token := t.ahead(0)
	t.rest = t.rest[min(1, len(t.rest)):]
	return token
}

func (t *translator) accept(keywords ...string) bool {
	for i, keyword := range keywords {
		if t.ahead(i).Keyword != keyword {
			return false
		}
	}
	t.rest = t.rest[len(keywords):]
	return true
}

func (t *translator) expect(keyword string) {
	if !t.accept(keyword) {
		t.fail(sql.BadSyntax, "expected %q", keyword)
	}
}

func (t *translator) fail(fault sql.Fault, format string, args ...any) {
	if t.err == nil {
		err := sql.ErrorAt(t.text, t.ahead(0).Pos, fmt.Sprintf(format, args...))
		err.Fault, t.err = fault, err
	}
	t.rest = nil
}

func join(pieces []piece) string {
	parts := make([]string, len(pieces))
	for i, p := range pieces {
		parts[i] = cmp.Or(p.sql, p.keyword) + p.after
	}
	return strings.Join(parts, " ")
}

func quoteName(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

func quoteText(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// sequence reads up to a closing bracket, or to a keyword.
func (t *translator) sequence(until string) (pieces []piece) {
	defer func() { t.depth-- }()
	if t.depth++; t.depth > sql.MaxDepth {
		t.fail(sql.BadSyntax, "this is nested more than %d levels deep; split it", sql.MaxDepth)
	}
	for len(t.rest) > 0 {
		token, previous := t.ahead(0), piece{keyword: "("}
		if len(pieces) > 0 {
			previous = pieces[len(pieces)-1]
		}
		opens := t.ahead(1).Keyword == "("
		switch word := token.Keyword; {
		case word == ")" || word == "]" || word == ";" || word == until:
			return adjust(pieces)
		case t.accept("OPERATOR", "("):
			t.accept("PG_CATALOG", ".")
			if t.ahead(0).Kind != sql.SymbolToken || t.ahead(1).Keyword != ")" || strings.ContainsAny(t.ahead(0).Text, "()[];") {
				t.fail(sql.BadSyntax, "expected an operator")
			}
			pieces = append(pieces, piece{keyword: t.take().Keyword})
			t.take()
		case word == "CURRENT" && t.ahead(1).Keyword == "ROW", word == "CURRENT_DATE", word == "CURRENT_TIMESTAMP":
			pieces = append(pieces, piece{keyword: t.take().Keyword})
		case token.Name() != "" && previous.keyword == "AS" && word != "MATERIALIZED" && word != "NOT",
			token.Name() != "" && opens && !keywords[word] && (previous.endsOperand() || t.seesNamedQuery()):
			pieces = append(pieces, t.alias(previous)...)
		case (word == "ANY" || word == "ALL" || word == "SOME") && opens && !slices.Contains([]string{"UNION", "EXCEPT", "INTERSECT", "SELECT"}, previous.keyword):
			pieces = t.quantified(pieces)
		case word == "ARRAY", word == "EXISTS", (word == "LEFT" || word == "RIGHT") && opens:
			pieces = append(pieces, t.term())
		case token.Kind == sql.SymbolToken && word != "(" && word != "[", keywords[word] && t.ahead(1).Keyword != "." && t.ahead(1).Keyword != "::":
			pieces = append(pieces, piece{keyword: t.take().Keyword})
		default:
			pieces = append(pieces, t.term())
		}
	}
	return adjust(pieces)
}

// seesNamedQuery reports whether an entry of WITH comes next, with its columns' names.
func (t *translator) seesNamedQuery() bool {
	n := 2
	for t.ahead(n).Name() != "" && t.ahead(n+1).Keyword == "," {
		n += 2
	}
	return t.ahead(n+1).Keyword == ")" && t.ahead(n+2).Keyword == "AS" && t.ahead(n+3).Keyword == "("
}

// alias reads a name that is being given, with any columns.
func (t *translator) alias(previous piece) (pieces []piece) {
	if previous.endsOperand() {
		pieces = append(pieces, piece{keyword: "AS"})
	}
	name := t.take().Name()
	alias := piece{sql: quoteName(name), name: name, bare: true}
	if t.ahead(0).Keyword == "(" {
		alias.sql, alias.bare = alias.sql+"("+join(t.bracketed())+")", false
	}
	return append(pieces, alias)
}

func (t *translator) bracketed() []piece {
	t.expect("(")
	defer t.expect(")")
	return t.sequence(")")
}

// quantified reads ANY or ALL. A text or a parameter there is an array of texts, so the operand is compared as text.
func (t *translator) quantified(before []piece) []piece {
	word := t.take().Keyword
	isParameter := t.ahead(1).Kind == sql.ParameterToken && t.ahead(2).Keyword == ")"
	inside := t.bracketed()
	if len(inside) == 1 && (inside[0].text != nil || isParameter) {
		inside[0] = castTo(inside[0], "_text", "VARCHAR[]")
		if operand := len(before) - 2; operand >= 0 && before[operand].keyword == "" {
			before[operand] = piece{sql: "CAST(" + before[operand].sql + " AS VARCHAR)"}
		}
	}
	return append(before, piece{keyword: word}, piece{sql: "(" + join(inside) + ")"})
}
