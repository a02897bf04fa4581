package lake

import (
	"fmt"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/tarndata/tarn/internal/lake/datafile"
)

// changeSorter reads changes from the top: it counts them, marks the rows that arrive and collects those that leave.
type changeSorter struct {
	*Staged
	files                     []*dataFile
	leaving                   rowSet
	types, numbers, positions *datafile.Cursor
}

func (c *changeSorter) close() {
	c.types.Close()
	c.numbers.Close()
	c.positions.Close()
}

func (c *changeSorter) choose(_ int64, keep []bool) error {
	row, left := 0, c.Updated+c.Deleted
	err := c.types.Read(len(keep), func(types []datafile.Value) error {
		for _, changeType := range types {
			keep[row] = true
			switch string(changeType.ByteArray()) {
			case Insert, "":
				c.Inserted++
			case UpdatePreimage:
				c.Updated, keep[row] = c.Updated+1, false
			case Delete:
				c.Deleted, keep[row] = c.Deleted+1, false
			}
			row++
		}
		return nil
	})
	if err != nil || left == c.Updated+c.Deleted {
		c.numbers.Skip(len(keep))
		c.positions.Skip(len(keep))
		return err
	}
	return c.collectLeaving(len(keep))
}

func (c *changeSorter) collectLeaving(rows int) error {
	numbers, err := readIntegers(c.numbers, rows)
	if err != nil {
		return err
	}
	positions, err := readIntegers(c.positions, rows)
	if err != nil {
		return err
	}
	byFile := make([][]uint32, len(c.files))
	for i, number := range numbers {
		if number < 0 || number >= int64(len(c.files)) {
			return fmt.Errorf("the rows to replace were not read from this state of %s", c.Name)
		}
		byFile[number] = append(byFile[number], uint32(positions[i]))
	}
	for i, file := range c.files {
		if len(byFile[i]) == 0 {
			continue
		}
		if c.leaving[file.name()] == nil {
			c.leaving[file.name()] = roaring.New()
		}
		c.leaving[file.name()].AddMany(byFile[i])
	}
	return nil
}

// readIntegers leaves out the nulls.
func readIntegers(cursor *datafile.Cursor, rows int) (integers []int64, err error) {
	err = cursor.Read(rows, func(values []datafile.Value) error {
		for _, v := range values {
			if !v.IsNull() {
				integers = append(integers, v.Int64())
			}
		}
		return nil
	})
	return integers, err
}
