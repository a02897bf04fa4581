package pgcatalog

import (
	"cmp"
	"slices"
)

// adjust makes the changes that depend on a term's neighbours.
func adjust(pieces []piece) []piece {
	inFrom := false
	for i := range pieces {
		p := &pieces[i]
		if like := likeSymbols[p.keyword]; like != "" {
			p.keyword, p.sql = "LIKE", like
		}
		switch {
		case p.keyword == "SELECT":
			nameColumns(pieces[i+1:])
		case endsClause(pieces, i):
			inFrom = p.keyword == "FROM"
		case p.keyword == "LIKE" || p.keyword == "ILIKE":
			escapeByBackslash(pieces[i+1:])
		case p.keyword == "~" && i > 0 && pieces[i-1].name == "relname": // objects' names ignore case, and psql lowers what it is given
			p.sql = "~*"
		case p.text != nil && i > 0 && slices.Contains([]string{"=", "<>", "!=", "@>", "<@", "&&"}, pieces[i-1].keyword):
			if list, isArray := listOf(*p.text); isArray {
				p.sql = quoteText(list)
			}
		case p.call && inFrom && slices.Contains([]string{"FROM", ",", "JOIN", "LATERAL"}, pieces[i-1].keyword):
			nameAfterAlias(pieces[i:])
		}
	}
	return pieces
}

// endsClause tells the FROM of a clause from that of IS DISTINCT FROM.
func endsClause(pieces []piece, i int) bool {
	return clauseWords[pieces[i].keyword] && (i == 0 || pieces[i-1].keyword != "DISTINCT")
}

// nameColumns gives PostgreSQL's names to the selected columns that have none, and shows references as names.
func nameColumns(pieces []piece) {
	if len(pieces) > 0 && (pieces[0].keyword == "DISTINCT" || pieces[0].keyword == "ALL") {
		if pieces = pieces[1:]; len(pieces) > 1 && pieces[0].keyword == "ON" {
			pieces = pieces[2:]
		}
	}
	start := 0
	for i := 0; i <= len(pieces); i++ {
		ends := i == len(pieces) || pieces[i].keyword == "SELECT" || endsClause(pieces, i)
		if (ends || pieces[i].keyword == ",") && i > start {
			nameColumn(pieces[start:i])
			start = i + 1
		}
		if ends {
			return
		}
	}
}

func nameColumn(item []piece) {
	first, last := &item[0], &item[len(item)-1]
	aliased := len(item) > 1 && last.bare && (item[len(item)-2].keyword == "AS" || item[len(item)-2].endsOperand())
	if first.shown != "" && (len(item) == 1 || aliased && (len(item) == 2 || item[1].keyword == "AS")) {
		first.sql = first.shown
	}
	name := "?column?"
	switch {
	case aliased, len(item) == 1 && (first.column || first.keyword == "*"):
		return
	case len(item) == 1 && first.name+first.typeName != "", len(item) > 1 && first.call && (item[1].keyword == "OVER" || item[1].keyword == "FILTER"):
		name = cmp.Or(first.name, first.typeName)
	case first.keyword == "CASE" && last.keyword == "END":
		name = "case"
	}
	last.after += " AS " + quoteName(name)
}

func escapeByBackslash(pattern []piece) {
	end := 0
	for end+2 < len(pattern) && pattern[end+1].keyword == "||" {
		end += 2
	}
	if end < len(pattern) && pattern[end].keyword == "" && (end+1 == len(pattern) || pattern[end+1].keyword != "ESCAPE") {
		pattern[end].after = ` ESCAPE '\'` + pattern[end].after
	}
}

// nameAfterAlias makes a table of a call in FROM. Its alias names its column too, unless it has several.
func nameAfterAlias(table []piece) {
	switch table[0].name {
	case "pg_get_keywords", "pg_available_extensions":
		return
	case "unnest", "generate_series":
	case "_pg_expandarray":
		table[0].sql = "(SELECT unnest(element) FROM (SELECT " + table[0].sql + " AS element))"
		return
	default:
		table[0].sql = "(SELECT " + table[0].sql + " AS " + quoteName(table[0].name) + ")"
	}
	at := 1
	if len(table) > at && table[at].keyword == "AS" {
		at++
	}
	if len(table) > at && table[at].bare {
		table[at].sql += "(" + table[at].sql + ")"
	}
}
