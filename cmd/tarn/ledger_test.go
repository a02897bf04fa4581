package main

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/tarndata/tarn/internal/pipeline/pipelinetest"
)

const ledgerProject = `streams:
  entries: {files: in/*.csv, key: id, fields: {id: integer, account: integer, amount: "number(18,2)"}}
transforms:
  balances: {sql: "SELECT account, SUM(amount) AS total, MAX(id) AS latest FROM entries GROUP BY account"}
`

// ledger is a project that changes at random, beside a plain map of what it should hold.
type ledger struct {
	*pipelinetest.Project
	random *rand.Rand
	rows   map[int]string
}

func newLedger(t *testing.T, seed uint64) *ledger {
	return &ledger{pipelinetest.New(t, ledgerProject), rand.New(rand.NewPCG(seed, 4)), map[int]string{}}
}

func (l *ledger) change() {
	var lines, deleted []string
	for range 40 {
		id := l.random.IntN(400)
		l.rows[id] = fmt.Sprintf("%d,%d,%d.25", id, l.random.IntN(30), l.random.IntN(1000))
		lines = append(lines, l.rows[id])
	}
	for range 10 {
		id := l.random.IntN(400)
		deleted = append(deleted, fmt.Sprint(id))
		delete(l.rows, id)
	}
	l.Upsert("in", "id,account,amount", lines...)
	l.Delete("in", deleted...)
}

func (l *ledger) expectRows() {
	var lines []string
	for _, id := range slices.Sorted(maps.Keys(l.rows)) {
		lines = append(lines, l.rows[id])
	}
	l.Expect("SELECT id, account, amount FROM entries ORDER BY id", lines...)
}
