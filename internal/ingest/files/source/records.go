package source

import (
	"io"
	"iter"
)

// OpenRecords reads a valid JSON array that is in memory. A row's Line is its number, from 1.
// With a key, each element that is not an object is taken as that key's value.
func OpenRecords(array, key string) *Table {
	t := &Table{Growing: true}
	rows := &jsonRows{table: t, positions: map[string]int{}}
	next, stop := iter.Pull2(members(array))
	t.closers = append(t.closers, closerFunc(stop))
	var number int64
	t.next = func() (*Row, error) {
		_, value, more := next()
		if !more {
			return nil, io.EOF
		}
		if number++; key != "" && value[0] != '{' {
			value = `{"` + key + `":` + value + `}`
		}
		row, err := rows.parse(number, value)
		if err != nil { // what would fail a file spoils only this record
			row = &Row{Line: number, Fault: err.Error(), raw: value}
		}
		return row, nil
	}
	return t
}
