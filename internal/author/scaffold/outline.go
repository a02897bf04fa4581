package scaffold

import (
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/ingest/files"
	"github.com/tarndata/tarn/internal/ingest/files/heading"
	"github.com/tarndata/tarn/internal/schema"
)

// outline is what a file's name and header say that its rows are.
type outline struct {
	title   heading.Words // up to the noun for the rows: "customer orders"
	subject heading.Subject
	columns []*candidate
	rows    int64
	// detailed is set if the columns describe something that happened, and lineItems if they describe an order's lines.
	detailed, lineItems bool
}

// candidate is a column, as a key.
type candidate struct {
	files.Column
	words   heading.Words
	id      heading.Identifier
	isID    bool
	subject heading.Subject // of the id
	unique  bool
	fit     fit
}

// fit is how well a column's name suits the key.
type fit uint8

const (
	unfit     fit = iota
	foreign       // the id of something else: the customer, in orders
	possible      // the id of something unknown, or a first column of codes
	likely        // a person's or product's id, in what looks like a list of them
	happening     // the id of an order, an event or the like, at the rows' grain or finer
	named         // Order ID, in orders
	own           // id
)

func (c *candidate) strength() int {
	if c.id.Firm {
		return 1
	}
	return 0
}

var (
	details = heading.SetOf(`event action page path referrer timestamp ts time date datetime amount total quantity qty datum betrag montant fecha importe`)
	// ownIDs make an id the row's own, and references make it another row's.
	ownIDs     = heading.SetOf(`record rec unique object sys primary fivetran`)
	references = heading.SetOf(`parent master original previous prev next first last latest related associated referrer referring
		referred by default manager owner`)
	rowNumbers = heading.SetOf(`row index serial sr s sl`)
)

func newOutline(inferred *files.Inferred, names []string) *outline {
	o := &outline{rows: inferred.Rows}
	for _, name := range names {
		if title := titleOf(name); len(o.title) == 0 || o.subject == heading.Unknown && title.Subject() != heading.Unknown {
			o.title, o.subject = title, title.Subject()
		}
	}
	lineColumns := 0
	for _, column := range inferred.Columns {
		c := &candidate{Column: column, words: heading.Split(column.Source), unique: slices.Contains(inferred.KeyCandidates, column.Name)}
		c.id, c.isID = c.words.Identifies()
		c.subject = c.id.Of.Subject()
		o.columns = append(o.columns, c)
		o.detailed = o.detailed || describesHappening(c.words)
		if name := c.words.String(); strings.HasPrefix(name, "lineitem ") || strings.HasPrefix(name, "line item ") {
			lineColumns++
		}
	}
	if o.lineItems = lineColumns > 1 && o.subject != heading.Line; o.lineItems {
		o.title, o.subject = heading.Words{"line"}, heading.Line
	}
	for i, c := range o.columns {
		c.fit = o.fitOf(c, i == 0)
	}
	return o
}

// describesHappening holds for "Amount" and "Order date", and not for "Last order date" or "Order count".
func describesHappening(words heading.Words) bool {
	switch {
	case len(words) == 0 || words.Last() == "count":
		return false
	case len(words) == 1:
		return details[words[0]]
	}
	return words[0] == "page" || words.Last() == "amount" || heading.SubjectOf(words[0]).Happens() && words[0] == heading.Singular(words[0])
}

var (
	fillers = heading.SetOf(`export exports data dataset report reports file table sheet list all new raw final copy sample test dump master info
		records rows results items value analytics stats csv json v`)
	prepositions = heading.SetOf(`by per for from with in`)
)

// titleOf cuts a file's name after its noun: the last plural, or else the last word that it knows, or else the last.
func titleOf(name string) heading.Words {
	var words heading.Words
	for _, word := range heading.Split(name) {
		if prepositions[word] && len(words) > 0 {
			break
		}
		before := words.Subject()
		isLines := word == "items" && before.Happens()
		isFiller := fillers[word] || heading.Singular(word) == "detail" && !before.Happens()
		if isLines || !isFiller {
			words = append(words, word)
		}
	}
	for end := len(words); end > 0; end-- {
		if word := words[end-1]; word != heading.Singular(word) || heading.SubjectOf(word).Happens() {
			return words[:end]
		}
	}
	for end := len(words); end > 0; end-- {
		if words[:end].Subject() != heading.Unknown {
			return words[:end]
		}
	}
	return words
}

func (o *outline) fitOf(c *candidate, first bool) fit {
	// So many rows without a repeat are no accident.
	const manyRows = 500
	of, noun := c.id.Of, heading.Singular(o.title.Last())
	listed := !o.subject.Happens() && (!o.detailed || o.rows >= manyRows)
	switch {
	case !c.isID:
		if first && listed && o.rows >= manyRows && c.Type == schema.Text && !c.words.HasAny(heading.Set{"name": true}) {
			return possible
		}
		return unfit
	case !c.id.Firm && c.Type == schema.Integer && (len(of) == 0 || rowNumbers[of.Last()]):
		return unfit // it starts again in each file
	case of.HasAny(references) && !o.title.HasAny(references):
		return foreign
	case c.id.Firm && (len(of) == 0 || ownIDs[of.Last()] && len(of) <= 2 && !strings.Contains(c.Source, ".")):
		if o.lineItems {
			return foreign
		}
		return own
	case noun != "" && heading.Singular(of.Last()) == noun && c.subject == o.subject && (c.id.Firm || c.words.IsNumber()):
		return named
	case c.subject.Happens():
		return o.fitOfHappening(c)
	case c.subject == heading.Unknown:
		if listed || o.subject < heading.Line && (first || len(of) == 0) {
			return possible
		}
	case c.subject == o.subject && (c.subject != heading.Setting || heading.Singular(of.Last()) == noun):
		return likely
	case o.subject == heading.Unknown && listed && c.subject != heading.Setting && !o.isOfOthers():
		if c.id.Firm || first {
			return likely
		}
		return possible
	}
	return foreign
}

func (o *outline) fitOfHappening(c *candidate) fit {
	switch {
	case o.subject == heading.Unknown && !o.isOfOthers(), o.subject.Happens() && c.subject >= o.subject:
		if c.id.Firm || c.subject < heading.Line && c.words.IsNumber() {
			return happening
		}
	case o.subject == heading.Unknown && c.subject >= heading.Payment && c.id.Firm:
		return happening
	}
	return foreign
}

// isOfOthers reports whether the file is named for things that a customer or an order may have several of: addresses.
func (o *outline) isOfOthers() bool { return o.title.Last() != heading.Singular(o.title.Last()) }
