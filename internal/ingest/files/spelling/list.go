package spelling

import (
	"encoding/json"
	"regexp"
	"strings"
)

// bounds is what PostgreSQL puts before an array that does not count from 1.
var bounds = regexp.MustCompile(`^(\[-?\d+:-?\d+\])+=`)

// ParseArray reads an array as PostgreSQL prints it, {a,"b c",NULL}, or as Python and Spark do, ['a', 'b'] and [a, b].
// It gives a JSON array of texts and nulls, with an array for each further dimension.
func ParseArray(text string) (list string, ok bool) {
	if strings.HasPrefix(text, "[") {
		text = text[len(bounds.FindString(text)):]
	}
	c := cursor{rest: text}
	items, ok := c.array(0)
	if !ok || c.rest != "" {
		return "", false
	}
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(items) // strings always encode
	return strings.TrimSuffix(encoded.String(), "\n"), true
}

func (c *cursor) array(depth int) ([]any, bool) {
	const deepest = 6 // as in PostgreSQL
	opener, closer, quotes := "{", "}", `"`
	if strings.HasPrefix(c.rest, "[") {
		opener, closer, quotes = "[", "]", `"'`
	}
	if !c.take(opener) || depth == deepest {
		return nil, false
	}
	items := []any{}
	for c.skipBlanks(); !c.take(closer); c.skipBlanks() {
		if len(items) > 0 && !c.take(",") {
			return nil, false
		}
		var item any
		var ok bool
		switch c.skipBlanks(); {
		case c.rest == "":
		case c.rest[:1] == opener:
			item, ok = c.array(depth + 1)
		case strings.Contains(quotes, c.rest[:1]):
			item, ok = c.quotedItem(opener == "[")
		default:
			item, ok = c.bareItem(opener, closer)
		}
		if !ok {
			return nil, false
		}
		items = append(items, item)
	}
	return items, true
}

func (c *cursor) skipBlanks() { c.rest = strings.TrimLeft(c.rest, " \t\r\n") }

// quotedItem takes the character after a backslash as itself. In Python that holds only for quotes and backslashes.
func (c *cursor) quotedItem(python bool) (string, bool) {
	var item strings.Builder
	for at := 1; at < len(c.rest); at++ {
		if c.rest[at] == c.rest[0] {
			c.rest = c.rest[at+1:]
			return item.String(), true
		}
		if c.rest[at] == '\\' && at+1 < len(c.rest) {
			if at++; python && !strings.ContainsRune(`\'"`, rune(c.rest[at])) {
				break
			}
		}
		item.WriteByte(c.rest[at])
	}
	return "", false
}

func (c *cursor) bareItem(opener, closer string) (any, bool) {
	end := strings.IndexAny(c.rest, `,"`+opener+closer)
	if end <= 0 {
		return nil, false
	}
	item := strings.TrimRight(c.rest[:end], " \t\r\n")
	if c.rest = c.rest[end:]; strings.EqualFold(item, "NULL") || item == "None" && opener == "[" {
		return nil, true
	}
	return item, true
}
