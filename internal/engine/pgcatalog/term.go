package pgcatalog

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tarndata/tarn/internal/compile/sql"
)

func (t *translator) term() piece {
	p := t.primary()
	for {
		switch {
		case t.accept("::"):
			p = t.cast(p)
		case t.accept("COLLATE"): // all text sorts by code point
			t.accept("PG_CATALOG", ".")
			t.take()
		case t.accept("["):
			at := join(t.sequence("]"))
			if t.expect("]"); vectors[p.name] && p.column {
				at = "(" + at + ") + 1"
			}
			p = piece{sql: "(" + p.sql + ")[" + at + "]", name: p.name}
		case t.ahead(1).Name() != "" && t.accept("."):
			name := t.take().Name()
			p = piece{sql: p.sql + "." + quoteName(name), name: name}
		case t.accept(".", "*"):
			return piece{sql: p.sql + ".*", column: true}
		default:
			return p
		}
	}
}

func (t *translator) primary() piece {
	switch token := t.ahead(0); {
	case token.Kind == sql.NumberToken:
		return piece{sql: t.take().Text}
	case token.Kind == sql.TextToken:
		return piece{sql: quoteText(t.take().Text), text: &token.Text}
	case token.Kind == sql.ParameterToken:
		number, _ := strconv.Atoi(t.take().Text[1:])
		if !slices.Contains(t.parameters, number) {
			t.parameters = append(t.parameters, number)
		}
		return piece{sql: "\x00" + strconv.Itoa(slices.Index(t.parameters, number)) + "\x00"}
	case token.Keyword == "(":
		inside := t.bracketed()
		p := piece{sql: "(" + join(inside) + ")"}
		if len(inside) == 1 {
			p.name, p.shown = inside[0].name, inside[0].shown
		} else if len(inside) > 2 && inside[0].keyword == "SELECT" && inside[2].keyword == "FROM" {
			p.name = inside[1].name
		}
		return p
	case t.accept("CAST", "("):
		inside := t.sequence("AS")
		p := piece{sql: "(" + join(inside) + ")"}
		if t.expect("AS"); len(inside) == 1 && inside[0].keyword == "" {
			p = inside[0]
		}
		defer t.expect(")")
		return t.cast(p)
	case t.accept("ARRAY", "["):
		defer t.expect("]")
		return piece{sql: "[" + join(t.sequence("]")) + "]", name: "array"}
	case token.Keyword == "ARRAY", token.Keyword == "EXISTS":
		return piece{sql: t.take().Keyword + "(" + join(t.bracketed()) + ")", name: token.Name()}
	case valueWords[token.Keyword]: // NULL::text
		return piece{sql: t.take().Keyword}
	case sessionWords[token.Keyword] && t.ahead(1).Keyword != "(" && t.ahead(1).Keyword != ".":
		return piece{sql: "_session(" + quoteText(t.take().Name()) + ")", name: token.Name()}
	case token.Name() != "":
		return t.name()
	}
	t.fail(sql.BadSyntax, "expected a value or a column")
	return piece{}
}

// name reads a relation, a column or a call.
func (t *translator) name() piece {
	if t.ahead(1).Keyword == "." && isCatalogSchema(t.ahead(2).Name()) && t.ahead(3).Keyword == "." { // after the database
		t.rest = t.rest[2:]
	}
	var parts []string
	if in := t.ahead(0).Name(); isCatalogSchema(in) && t.ahead(1).Keyword == "." {
		relation := t.ahead(2).Name()
		if in != "pg_catalog" && t.ahead(3).Keyword != "(" {
			parts, relation = []string{standardSchema}, standardSchema+"."+relation
		}
		if t.ahead(3).Keyword != "(" && !defined().relations[relation] {
			t.fail(sql.UnknownObject, `%s has no relation %.64q here; psql's \dtS %[1]s.* lists those that it has`, in, t.ahead(2).Name())
			return piece{}
		}
		t.rest = t.rest[2:]
	}
	name := t.ahead(0).Name()
	if t.ahead(1).Keyword == "(" {
		return t.call(name)
	}
	t.take()
	parts = append(parts, quoteName(name))
	for t.ahead(1).Name() != "" && t.accept(".") {
		name = t.take().Name()
		parts = append(parts, quoteName(name))
	}
	return piece{sql: strings.Join(parts, "."), name: name, bare: len(parts) == 1, column: true}
}

func (t *translator) call(name string) piece {
	function := cmp.Or(renamedFunctions[name], name)
	switch {
	case name == "version", name == "current_database", name == "current_schema":
		t.take()
		t.bracketed()
		return piece{sql: "_session(" + quoteText(name) + ")", name: name}
	case name == "format":
		return t.format()
	case defined().functions[name]:
		function = "memory.main." + quoteName(name)
	case !sharedFunctions[name] && renamedFunctions[name] == "":
		t.fail(sql.UnknownFunction, "a query of the catalog has no function %.64q; select the columns, and compute it in the client", name)
	}
	t.take()
	arguments := t.bracketed()
	p := piece{sql: function + "(" + join(arguments) + ")", name: name, call: true}
	switch kind := strings.TrimPrefix(name, "to_"); {
	case name == "generate_subscripts" && len(arguments) > 0 && vectors[arguments[0].name]:
		p.sql = "(" + p.sql + " - 1)"
	case name == "trim":
		p.name = "btrim"
	case references[kind] != "":
		p.shown = references[kind] + "(" + p.sql + ")"
	}
	return p
}

var formatSpecifier = regexp.MustCompile(`%.?`)

// format writes out FORMAT, whose pattern must be a constant.
func (t *translator) format() piece {
	t.take()
	t.expect("(")
	if t.ahead(0).Kind != sql.TextToken {
		t.fail(sql.BadMeaning, "FORMAT takes a pattern in quotes")
	}
	pattern := t.take().Text
	plain := formatSpecifier.Split(pattern, -1)
	parts := []string{quoteText(strings.Join(plain[:min(1, len(plain))], ""))}
	for i, specifier := range formatSpecifier.FindAllString(pattern, -1) {
		value := "'%'"
		if quote, known := map[string]string{"%s": "", "%I": "_quote", "%L": "memory.main.quote_literal"}[specifier]; known {
			t.expect(",")
			value = quote + "(" + join(t.sequence(",")) + ")"
		} else if specifier != "%%" {
			t.fail(sql.BadMeaning, "FORMAT takes %%s, %%I and %%L, not %s", specifier)
		}
		parts = append(parts, value, quoteText(plain[i+1]))
	}
	t.expect(")")
	return piece{sql: "concat(" + strings.Join(parts, ", ") + ")", name: "format"}
}

// cast reads a type, and applies it.
func (t *translator) cast(p piece) piece {
	if isCatalogSchema(t.ahead(0).Name()) && t.ahead(1).Keyword == "." {
		t.rest = t.rest[2:]
	}
	written := t.ahead(0).Name()
	name, isArray := strings.CutPrefix(cmp.Or(typeSynonyms[written], written), "_")
	found := findType(func(t pgType) bool { return t.Name == name || t.Standard == name })
	if found.OID == 0 && references[name] == "" {
		t.fail(sql.UnknownObject, "a query of the catalog has no type %.64q; cast to text", written)
	}
	t.take()
	t.accept("VARYING")
	if t.accept("PRECISION"); t.ahead(0).Keyword == "(" {
		t.bracketed()
	}
	if t.accept("WITHOUT", "TIME", "ZONE"); t.accept("WITH", "TIME", "ZONE") {
		found = findType(func(t pgType) bool { return t.Name == "timestamptz" })
	}
	isArray = t.accept("[", "]") || isArray
	switch {
	case isArray:
		return castTo(p, name, cmp.Or(found.engine, "UINTEGER")+"[]")
	case references[name] != "":
		id := "_" + name + "(" + p.sql + ")"
		if p.text != nil && name == "regclass" {
			id = "_found(" + id + ", " + p.sql + ", 'relation')"
		}
		return piece{sql: id, shown: references[name] + "(" + id + ")", name: p.name, typeName: name}
	case written == "regproc" && p.text != nil: // functions are known by their bare names
		p.sql = quoteText(strings.TrimPrefix(*p.text, "pg_catalog."))
	}
	return castTo(p, found.Name, found.engine)
}

func castTo(p piece, name, engineType string) piece {
	if engineType == "VARCHAR" {
		p.sql = cmp.Or(p.shown, p.sql)
	}
	if p.text != nil && strings.HasSuffix(engineType, "[]") {
		if list, isArray := listOf(*p.text); isArray {
			p.sql = quoteText(list)
		}
	}
	return piece{sql: "CAST(" + p.sql + " AS " + engineType + ")", name: p.name, typeName: name}
}
