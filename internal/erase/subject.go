package erase

import (
	"maps"
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/schema"
)

// Subject is all that an erasure needs to know of its people. It is stored until the erasure ends, and is personal data.
type Subject struct {
	// Values has their ids and addresses, by space.
	Values map[string][]tuple `json:"values"`
	// Marks says, by Name.ID, which rows of each object are theirs.
	Marks map[string][]Mark `json:"marks"`
	// Holders lists the objects that have, or had, rows of theirs.
	Holders []string `json:"holders"`
	// Words lists their texts that nobody else's row has, addresses among them. A row that is computed from several people's may hold one.
	Words []string `json:"words"`
	// IDs has, by stream, the ids of theirs that its records may hold.
	IDs map[string][]string `json:"ids"`
}

// Mark is the values, in the form of KEY(), that some fields have in the people's rows.
type Mark struct {
	Fields []string `json:"fields"`
	Values []string `json:"values"`
}

// Finding is a Subject, with what people must know before it is erased.
type Finding struct {
	*Subject
	People int
	// Doubts says who else might go with them. It quotes ids and addresses.
	Doubts []string
	Held   []Held
	// Shared counts their addresses that others have too, which stay.
	Shared int
	// entries lists what keeps them out.
	entries []entry
}

// Held is what one object has about the people.
type Held struct {
	Table    *schema.Table
	IsStream bool
	Rows     []schema.Row
	// Past counts the rows in its files that are no longer present, and Left the present rows of others that mention them.
	Past, Left int
}

func (f *finder) finding() (*Finding, error) {
	s := &Subject{Values: map[string][]tuple{}, Marks: map[string][]Mark{}, IDs: map[string][]string{}}
	found := &Finding{Subject: s, Doubts: f.doubts, entries: f.entries()}
	for person := range f.same {
		if f.who(person) == person {
			found.People++
		}
	}
	for space, values := range f.values {
		for _, v := range values {
			s.Values[space] = append(s.Values[space], v.tuple)
		}
	}
	for _, forms := range f.shared {
		found.Shared += len(slices.Compact(slices.Sorted(maps.Values(forms))))
	}
	for _, o := range f.objects {
		f.mark(o, s)
		held := Held{Table: o.Table, IsStream: o.IsStream, Left: f.left[o]}
		for _, r := range f.rows[o] {
			if r.living {
				held.Rows = append(held.Rows, r.fields)
			} else {
				held.Past++
			}
		}
		if len(f.rows[o]) > 0 {
			s.Holders = append(s.Holders, o.id)
		}
		if len(f.rows[o])+held.Left > 0 {
			found.Held = append(found.Held, held)
		}
	}
	var err error
	s.Words, err = f.words()
	return found, err
}

// mark adds the places that are plain fields. Rows found through a computed one have given their keys.
func (f *finder) mark(o *object, s *Subject) {
	for _, p := range o.places {
		parts, values := f.conditionAt(p).varying()
		var mark Mark
		for _, part := range parts {
			if column, plain := part.(*plan.Column); plain {
				mark.Fields = append(mark.Fields, column.Name)
			}
		}
		for _, value := range values {
			if mark.Values = append(mark.Values, schema.FormatKey(value...)); o.IsStream && !isAddress(p.space) {
				s.IDs[o.id] = append(s.IDs[o.id], schema.Format(value[0]))
			}
		}
		if len(values) == 0 || len(mark.Fields) < len(parts) || !o.takes(p) && !isAddress(p.space) {
			continue
		}
		s.Marks[o.id] = append(s.Marks[o.id], mark)
	}
}

// words lists the texts of the people's rows that no other row of any stream has, and that no definition writes itself.
func (f *finder) words() ([]string, error) {
	candidates := map[string]bool{}
	for _, o := range f.objects {
		for _, r := range f.rows[o] {
			for i, field := range o.Table.Fields {
				if text, isText := r.fields[i].(string); isText && o.IsStream && !field.System && mayIdentify(trimWord(text)) {
					candidates[trimWord(text)] = true
				}
			}
		}
	}
	sought := newWords(slices.Collect(maps.Keys(candidates)))
	refute := func(text string) {
		sought.each(text, func(word string) bool {
			delete(candidates, word)
			return true
		})
	}
	for _, o := range f.objects {
		if len(candidates) == 0 {
			break
		} else if err := f.eachOtherText(o, refute); err != nil {
			return nil, err
		}
	}
	for _, space := range []string{emails, phones} {
		for _, v := range f.values[space] {
			candidates[trimWord(v.tuple[0].(string))] = true
		}
	}
	return slices.Sorted(maps.Keys(candidates)), nil
}

// eachOtherText passes on the texts in a stream's other rows, or those that a derived object gets from its definition.
func (f *finder) eachOtherText(o *object, visit func(string)) error {
	for _, qualifier := range append([]string{o.Table.Name.Object}, o.Table.Qualifiers...) {
		visit(qualifier)
	}
	if o.Plan != nil {
		for _, n := range plan.Nodes(o.Plan) {
			for _, e := range plan.ExprsOf(n) {
				plan.Visit(e, func(part plan.Expr) {
					if literal, fixed := part.(*plan.Literal); fixed {
						visit(schema.Format(literal.Value))
					}
				})
			}
		}
	}
	if !o.IsStream {
		return nil
	}
	var texts []plan.Expr
	for i, field := range o.Table.Fields {
		if field.Type.Kind == schema.KindText && !field.System {
			texts = append(texts, o.scan.Cols[i])
		}
	}
	parts, keys := f.conditionAt(&place{space: o.id, parts: o.key()}).varying()
	columns := make([]*plan.Column, len(parts))
	for i := range columns {
		columns[i] = plan.NewColumn("key", schema.Text)
	}
	theirs, err := load(f.ctx, f.Session, columns, slices.Values(keys))
	if err != nil {
		return err
	}
	return f.eachText(o, texts, func(rows plan.Node) plan.Node {
		tested := make([]*plan.Column, len(parts))
		for i, part := range parts {
			rows, tested[i] = plan.Extend(rows, "key", f.textOf(part))
		}
		return plan.JoinOn(plan.Anti, rows, theirs, tested, columns)
	}, visit)
}

// Add joins another subject to this one.
func (s *Subject) Add(other *Subject) {
	s.Holders = slices.Compact(slices.Sorted(slices.Values(append(s.Holders, other.Holders...))))
	s.Words = append(s.Words, other.Words...)
	addAll(s.Values, other.Values)
	addAll(s.Marks, other.Marks)
	addAll(s.IDs, other.IDs)
}

func addAll[T any](to, from map[string][]T) {
	for key, items := range from {
		to[key] = append(to[key], items...)
	}
}
