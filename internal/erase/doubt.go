package erase

import (
	"fmt"
	"maps"
	"slices"

	"github.com/tarndata/tarn/internal/identity/normalize"
	"github.com/tarndata/tarn/internal/identity/similar"
	"github.com/tarndata/tarn/internal/render"
	"github.com/tarndata/tarn/internal/schema"
)

// doubtHolders notes the addresses that do not lead to one person for sure. Those whom an erasure that was cut short has
// already taken do not count: their links may be gone.
func (f *finder) doubtHolders(addresses []givenAddress, holders [][]holder, isErased func(string, []schema.Row) (bool, error)) error {
	for i, address := range addresses {
		people, loose, isPast := map[int]string{}, map[*object][]string{}, false
		for _, h := range holders[i] {
			label := h.Table.Name.String() + " " + h.key.String()
			switch erased, err := isErased(h.id, []schema.Row{schema.Row(h.key)}); {
			case err != nil:
				return err
			case erased:
			case h.person >= 0:
				people[f.who(h.person)], isPast = label, !h.living && f.hasPresentRows(h.person)
			case h.living && h.Table.Category != schema.Engagement:
				loose[h.object] = append(loose[h.object], label)
			}
		}
		labels := slices.Sorted(maps.Values(people))
		switch {
		case len(people) > 1:
			f.doubt("%s is the address of records that nothing links, and so perhaps of several people: %s", address.text, listSome(labels))
		case isPast:
			f.doubt("nobody has %s now, and %s had it before", address.text, labels[0])
		}
		for _, o := range f.objects {
			if labels := slices.Compact(slices.Sorted(slices.Values(loose[o]))); len(labels) > 1 {
				f.doubt("%s is in several rows that nothing shows to be one person's: %s", address.text, listSome(labels))
			}
		}
	}
	return nil
}

func (f *finder) hasPresentRows(person int) bool {
	return slices.ContainsFunc(f.objects, func(o *object) bool {
		return slices.ContainsFunc(f.rows[o], func(r theirRow) bool { return r.living && f.who(r.person) == f.who(person) })
	})
}

// doubtRows notes the rows that are also somebody else's, and the linked records that look like different people.
func (f *finder) doubtRows() {
	for _, o := range f.objects {
		var both []string
		for _, r := range f.rows[o] {
			if o.IsStream && r.living && f.judge(o, r.row).namesAnother {
				both = append(both, r.tupleAt(o, o.key()).String())
			}
		}
		if len(both) > 0 {
			f.doubt("rows of %s also name somebody else, who would lose them: %s", o.Table.Name, listSome(both))
		}
	}
	o := f.byID[individuals]
	first := map[int]theirRow{}
	for _, r := range f.rows[o] {
		other, seen := first[f.who(r.person)]
		switch {
		case !r.living:
		case seen && looksOther(o, r.row, other.row):
			f.doubt("the records %s and %s are linked, but their first names or birth dates differ",
				other.tupleAt(o, o.key()), r.tupleAt(o, o.key()))
		case !seen || other.text(o, "FirstName") == "":
			first[f.who(r.person)] = r
		}
	}
}

func (r row) text(o *object, field string) string {
	if at := o.Table.Index(field); at >= 0 {
		return normalize.Text(schema.Format(r.fields[at]))
	}
	return ""
}

func looksOther(o *object, a, b row) bool {
	differs := func(field string, alike func(x, y string) bool) bool {
		x, y := a.text(o, field), b.text(o, field)
		return x != "" && y != "" && x != y && !alike(x, y)
	}
	return differs("BirthDate", func(string, string) bool { return false }) || differs("FirstName", func(x, y string) bool {
		return len(x) == 1 && x[0] == y[0] || len(y) == 1 && x[0] == y[0] || new(similar.Meter).SamePerson(x, y)
	})
}

func (f *finder) doubt(format string, args ...any) {
	f.doubts = append(f.doubts, fmt.Sprintf(format, args...))
}

func listSome(names []string) string {
	const most = 10
	return render.Some(names, most)
}
