package ingest

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tarndata/tarn/internal/operator/hold"
)

// change is a row or a deletion. An empty value is null, and a modified of 0 is null, which is oldest.
type change struct {
	id           int
	modified     int
	values       map[string]string // those present, of a and b
	deletes, bad bool
}

// oracle applies changes one at a time, as the manual describes them.
type oracle struct {
	partial, hasModified bool
	rows                 map[int]change
	tombstones           map[int]int
}

func (o *oracle) apply(c change) {
	old, live := o.rows[c.id]
	if !o.hasModified {
		old.modified = 0
	}
	switch {
	case c.bad:
	case c.deletes:
		if c.modified == 0 || c.modified >= old.modified {
			delete(o.rows, c.id)
			if o.hasModified {
				o.tombstones[c.id] = max(o.tombstones[c.id], old.modified, c.modified)
			}
		}
	case c.modified < old.modified, o.tombstones[c.id] > 0 && c.modified <= o.tombstones[c.id]:
	default:
		values := map[string]string{}
		if live && o.partial {
			values = maps.Clone(old.values)
		}
		maps.Copy(values, c.values)
		c.values = values
		o.rows[c.id] = c
	}
}

// replace keeps the stored row of a key that has only bad rows.
func (o *oracle) replace(changes []change) {
	stored := o.rows
	o.rows = map[int]change{}
	for _, c := range changes {
		o.apply(c)
	}
	for _, c := range changes {
		if _, given := o.rows[c.id]; !given && stored[c.id].values != nil {
			o.rows[c.id] = stored[c.id]
		}
	}
}

func orNull(n int, null string) string {
	if n == 0 {
		return null
	}
	return fmt.Sprint(n)
}

func (o *oracle) String() string {
	var lines []string
	for _, row := range o.rows {
		lines = append(lines, fmt.Sprintf("%d,k,%s,%s,%s", row.id, orNull(row.modified, ""), row.values["a"], row.values["b"]))
	}
	slices.Sort(lines)
	return strings.Join(lines, "|")
}

func randomFile(random *rand.Rand, round int, deletes, hasModified bool) (changes []change, content string) {
	var lines []string
	for range 1 + random.IntN(8) {
		c := change{id: random.IntN(7), modified: round/2 + random.IntN(4), deletes: deletes, values: map[string]string{}}
		if random.IntN(8) == 0 || deletes && (!hasModified || random.IntN(2) == 0) {
			c.modified = 0
		}
		line := fmt.Sprintf(`{"id":%d,"part":"k","m":%s`, c.id, orNull(c.modified, "null"))
		for _, field := range []string{"a", "b"} {
			if value := random.IntN(5); value < 4 {
				c.values[field], line = orNull(value, ""), line+fmt.Sprintf(`,%q:%s`, field, orNull(value, "null"))
			}
		}
		if c.bad = !deletes && random.IntN(10) == 0; c.bad {
			line += `,"z":"bad"`
		}
		if line += "}"; deletes {
			line = fmt.Sprintf("%d,k", c.id)
			if hasModified {
				line += "," + orNull(c.modified, "")
			}
		}
		changes, lines = append(changes, c), append(lines, line)
	}
	return changes, strings.Join(lines, "|")
}

// Files are added, overwritten and removed at random, between full runs and edits that must change no row.
func TestEveryWriteModeEqualsApplyingRowsOneByOne(t *testing.T) {
	for seed, rules := range []string{
		"upsert", "partial", "replace", "upsert, modified: m", "partial, modified: m", "replace, modified: m",
	} {
		t.Run(fmt.Sprintf("seed %d, %s", seed, rules), func(t *testing.T) {
			random := rand.New(rand.NewPCG(uint64(seed), 1))
			settings := func(numbers string) string {
				return fmt.Sprintf("key: [id, part], write: %s, fields: {id: integer, part: text, m: %s, a: %[2]s, b: text, z: integer}", rules, numbers)
			}
			w := newWorld(t, settings("integer"))
			w.gate = func(h *hold.Hold) bool { return h.Code == hold.FileChanged } // after an edit, an overwritten file's rows cannot be compared
			replaces := strings.HasPrefix(rules, "replace")
			o := &oracle{strings.HasPrefix(rules, "partial"), strings.Contains(rules, "modified"), map[int]change{}, map[int]int{}}
			var present []string
			held := map[string][]change{}
			for round := range 20 {
				if len(present) > 0 && random.IntN(3) == 0 {
					gone := random.IntN(len(present))
					w.remove(present[gone])
					present = slices.Delete(present, gone, gone+1)
				}
				for n := range 1 + random.IntN(3) {
					deletes := !replaces && random.IntN(3) == 0
					name := fmt.Sprintf("%d-%d.jsonl", round, n)
					if deletes {
						name = fmt.Sprintf("Deletion_%d-%d.csv", round, n)
					} else if n == 0 && random.IntN(4) == 0 {
						name = "latest.jsonl"
					}
					changes, content := randomFile(random, round, deletes, o.hasModified)
					w.save(name, content)
					present, held[name] = append(slices.DeleteFunc(present, func(old string) bool { return old == name }), name), changes
					for _, c := range changes {
						if !replaces {
							o.apply(c)
						}
					}
				}
				if replaces {
					var all []change
					for _, name := range present {
						all = append(all, held[name]...)
					}
					o.replace(all)
				}
				if random.IntN(5) == 0 {
					w.define(settings([]string{"integer", "number(9,2)"}[random.IntN(2)]))
				}
				_, err := w.attempt(random.IntN(4) == 0)
				w.check(err)
				if got := w.rows("id", "part", "m", "a", "b"); got != o.String() {
					t.Fatalf("round %d (%s):\ngot  %s\nwant %s", round, w.work.Reason, got, o)
				}
			}
		})
	}
}
