package ingest

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tarndata/tarn/internal/operator/hold"
)

const idAndValue = "key: id, fields: {id: text, v: integer}"

func (w *world) rename(from, to string) { w.check(os.Rename(w.path(from), w.path(to))) }

// compress does what gzip does, which keeps the modified time.
func (w *world) compress(name string) {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	must(zipper.Write(must(os.ReadFile(w.path(name)))))
	w.check(zipper.Close())
	at := must(os.Stat(w.path(name))).ModTime()
	w.check(os.WriteFile(w.path(name+".gz"), packed.Bytes(), 0o644))
	w.check(os.Chtimes(w.path(name+".gz"), at, at))
	w.remove(name)
}

func (w *world) held(code hold.Code, want string) {
	w.Helper()
	_, err := w.attempt(false)
	if found, isHold := errors.AsType[*hold.Hold](err); !isHold || found.Code != code {
		w.Fatalf("the error is %v; want a hold for %s", err, code)
	}
	w.expect(w.rows(), want)
}

func TestScrubbingALoadedFileUndoesNothing(t *testing.T) {
	w := newWorld(t, idAndValue)
	w.save("mon.csv", "id,v|a,1|b,2|c,3")
	w.run("a,1|b,2|c,3")
	w.save("tue.csv", "id,v|a,10")
	w.save("Deletion_tue.csv", "b|c")
	w.run("a,10")
	w.save("mon.csv", "id,v|a,1|b,2")
	w.run("a,10")
	w.runFull("a,10")
	w.save("mon.csv", "id,v|a,1|b,2|d,4")
	w.run("a,10|d,4")
	w.runFull("a,10|d,4")
}

func TestAnAppendedLineCostsOneStoredRow(t *testing.T) {
	w := newWorld(t, idAndValue)
	w.save("log.csv", "id,v|a,1|b,2|c,3")
	w.run("a,1|b,2|c,3")
	w.save("log.csv", "id,v|a,1|b,2|c,3|a,4")
	w.expect(w.run("a,4|b,2|c,3").RowsRead, int64(4+1))
}

func TestEditingALargeFirstLoadIsHeldOnlyWhenItWouldUndoALaterFile(t *testing.T) {
	w := newWorld(t, idAndValue)
	padding := strings.Repeat("x", 1<<20)
	rows := func(c int) string {
		return fmt.Sprintf("id,v,pad|a,1,%s|b,2,%[1]s|c,%d,%[1]s|d,4,%[1]s|e,5,%[1]s", padding, c)
	}
	w.save("all.csv", rows(3))
	w.run("a,1|b,2|c,3|d,4|e,5")
	w.save("more.csv", "id,v|a,10")
	w.save("Deletion_1.csv", "b")
	w.run("a,10|c,3|d,4|e,5")
	w.save("all.csv", rows(30))
	w.held(hold.FileChanged, "a,10|c,3|d,4|e,5")
}

func TestRowsWithoutAKeyFollowTheirFile(t *testing.T) {
	w := newWorld(t, "key: _row, fields: {v: text}")
	values := func(want string) {
		t.Helper()
		_, err := w.attempt(false)
		w.check(err)
		w.expect(w.rows("v"), want)
	}
	w.save("log.csv", "v|a|b|c")
	values("a|b|c")
	w.save("log.csv", "v|a|b|c|d")
	values("a|b|c|d")
	w.rename("log.csv", "log.1.csv")
	w.save("log.csv", "v|e")
	values("a|b|c|d|e")
	w.save("log.csv", "v|f|g")
	values("a|b|c|d|e|f|g")
	w.compress("log.1.csv")
	values("a|b|c|d|e|f|g")
}

// Files are added, renamed, compressed, scrubbed, extended and archived at random. Only new lines may change a row.
func TestOnlyNewLinesOfAFileApply(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random, w := rand.New(rand.NewPCG(seed, 2)), newWorld(t, idAndValue)
			rows, lines, value := map[string]string{}, map[string][]string{}, 0
			newLine := func() string {
				value++
				id := fmt.Sprint(random.IntN(6))
				rows[id] = fmt.Sprintf("%s,%d", id, value)
				return rows[id]
			}
			save := func(name string) { w.save(name, "id,v|"+strings.Join(lines[name], "|")) }
			for round := range 30 {
				fresh, names := fmt.Sprintf("%d.csv", round), slices.Sorted(maps.Keys(lines))
				action, old := random.IntN(2), ""
				if len(names) > 0 {
					action, old = random.IntN(7), names[random.IntN(len(names))]
				}
				switch action {
				case 0:
					lines[fresh] = []string{newLine(), newLine(), newLine()}
					save(fresh)
				case 1:
					id := fmt.Sprint(random.IntN(6))
					delete(rows, id)
					w.save("Deletion_"+fresh, id)
				case 2:
					w.rename(old, fresh)
					lines[fresh] = lines[old]
					delete(lines, old)
				case 3:
					w.compress(old)
					delete(lines, old)
				case 4: // a scrub takes out every line of a key
					id := fmt.Sprint(random.IntN(6))
					lines[old] = slices.DeleteFunc(lines[old], func(line string) bool { return strings.HasPrefix(line, id+",") })
					save(old)
				case 5:
					lines[old] = append(lines[old], newLine())
					save(old)
				case 6:
					w.remove(old)
					delete(lines, old)
				}
				_, err := w.attempt(random.IntN(4) == 0)
				w.check(err)
				if got, want := w.rows(), strings.Join(slices.Sorted(maps.Values(rows)), "|"); got != want {
					t.Fatalf("round %d, action %d on %s (%s):\ngot  %s\nwant %s", round, action, old, w.work.Reason, got, want)
				}
			}
		})
	}
}
