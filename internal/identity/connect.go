package identity

import (
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/identity/cluster"
	"github.com/tarndata/tarn/internal/identity/match"
	"github.com/tarndata/tarn/internal/schema"
)

// So many holders of blocks make a task, and so many tasks are compared at once.
const (
	taskHolders = 2048
	tasksAtOnce = 32
)

// connector finds which records are connected, from their keys in order. It holds four bytes for each record.
type connector struct {
	matcher *match.Ruleset
	sets    *cluster.Sets
	crowds  crowds
	// key is the one being read. It has count holders, of which those up to its limit are kept.
	key     match.Key
	count   int
	numbers []int32
	values  []match.Record
	tasks   []*task
}

// task is some blocks to compare, and their holders' numbers.
type task struct {
	match.Blocks
	numbers []int32
}

// connect joins the records that a rule links, and those that had one unified id. It also finds the crowded keys.
func (r *run) connect(records plan.Node, count int) (*cluster.Sets, crowds) {
	c := &connector{matcher: r.matcher, sets: cluster.NewSets(count), crowds: crowds{}}
	keys := r.loadHolders(records)
	// Values come before blocks, which ask whether a value is crowded.
	r.each(plan.OrderBy(keys, plan.Ascending(keys.Columns()[:4]...)...), c.read)
	c.endKey()
	c.compare()
	r.release(keys)

	id, number := plan.Find(records, "unified_id"), plan.Find(records, "number")
	known := plan.Select(plan.Where(records, plan.Compare("<>", id, plan.Text(""))), id, number)
	var last schema.Row
	r.each(plan.OrderBy(known, plan.Ascending(id)...), func(row schema.Row) {
		if last != nil && last[0] == row[0] {
			c.sets.Join(int32(last[1].(int64)), int32(row[1].(int64)))
		}
		last = append(last[:0], row...)
	})
	return c.sets, c.crowds
}

// loadHolders has a row for each key of each record. One row stands for the holders that crowd a key within one part.
func (r *run) loadHolders(records plan.Node) plan.Node {
	columns := plan.ColumnsFor([]schema.Field{
		{Name: "block", Type: schema.Boolean}, integer("rule"), integer("hash"), integer("number"), integer("holders"), text("values"),
	})
	return r.load(columns, func(add func(...schema.Value)) {
		r.eachPart(records, func(records []record, numbers []int64) {
			values := make([]schema.Value, len(records))
			for i := range records {
				values[i] = string(records[i].values)
			}
			for key, holders := range r.matcher.Index(valuesOf(records)).Keys() {
				each := 1
				if len(holders) > r.matcher.Limit(key) {
					each, holders = len(holders), holders[:1]
				}
				for _, holder := range holders {
					add(key.Block, int64(key.Rule), int64(key.Hash), numbers[holder], int64(each), values[holder])
				}
			}
		})
	})
}

func (c *connector) read(row schema.Row) {
	if key := (match.Key{Block: row[0].(bool), Rule: int(row[1].(int64)), Hash: uint64(row[2].(int64))}); key != c.key {
		c.endKey()
		c.key = key
	}
	if c.count += int(row[4].(int64)); len(c.numbers) <= c.matcher.Limit(c.key) {
		c.numbers, c.values = append(c.numbers, int32(row[3].(int64))), append(c.values, match.Record(row[5].(string)))
	}
}

func (c *connector) endKey() {
	apart := func(number int32) bool { return c.sets.Find(number) != c.sets.Find(c.numbers[0]) }
	switch {
	case c.count <= 1:
	case c.count > c.matcher.Limit(c.key):
		c.crowds[c.key.Hash] = crowd{c.key.Hash, c.count, c.key.Rule, c.matcher.ValueOf(c.key, c.values[0])}
	case !c.key.Block:
		for _, number := range c.numbers {
			c.sets.Join(c.numbers[0], number)
		}
	case slices.ContainsFunc(c.numbers, apart):
		next := c.openTask()
		next.numbers = append(next.numbers, c.numbers...)
		for _, record := range c.values {
			next.Add(c.key.Hash, record)
		}
	}
	c.count, c.numbers, c.values = 0, c.numbers[:0], c.values[:0]
}

func (c *connector) openTask() *task {
	if n := len(c.tasks); n > 0 && c.tasks[n-1].Rule == c.key.Rule && len(c.tasks[n-1].numbers) < taskHolders {
		return c.tasks[n-1]
	}
	if len(c.tasks) == tasksAtOnce {
		c.compare()
	}
	c.tasks = append(c.tasks, &task{Blocks: match.Blocks{Rule: c.key.Rule}})
	return c.tasks[len(c.tasks)-1]
}

func (c *connector) compare() {
	links := make([][]cluster.Link, len(c.tasks))
	match.InParallel(len(c.tasks), func(start, end int) {
		for i := start; i < end; i++ {
			links[i] = c.matcher.Compare(&c.tasks[i].Blocks, c.crowds.has)
		}
	})
	for i, task := range c.tasks {
		for _, link := range links[i] {
			c.sets.Join(task.numbers[link.A], task.numbers[link.B])
		}
	}
	c.tasks = nil
}
