package change

// Difference has the numbers of the rows that differ between two sets. Before and After go in pairs.
type Difference struct{ Deleted, Before, After, Inserted []int32 }

// Diff pairs the rows of two sets by some columns, and compares the pairs in all of the second's columns.
// An old row is listed once for each new row that it differs from, so that a repeated key shows.
func Diff(old, fresh *Set, key []int) (d Difference) {
	groups := old.Select(key).Group()
	members, partners, paired := groups.Members(), groups.Find(fresh.Select(key)), make([]bool, old.Rows)
	was, now := make([][]Cell, len(fresh.Columns)), make([][]Cell, len(fresh.Columns))
	for i, t := range fresh.Types {
		was[i], now[i] = Canonical(old.Columns[i], t), Canonical(fresh.Columns[i], t)
	}
	differ := func(before, after int32) bool {
		for i := range now {
			if was[i][before] != now[i][after] {
				return true
			}
		}
		return false
	}
	for row, group := range partners {
		if group == NoRow {
			d.Inserted = append(d.Inserted, int32(row))
			continue
		}
		for _, before := range members[group] {
			if paired[before] = true; differ(before, int32(row)) {
				d.Before, d.After = append(d.Before, before), append(d.After, int32(row))
			}
		}
	}
	for row, stays := range paired {
		if !stays {
			d.Deleted = append(d.Deleted, int32(row))
		}
	}
	return d
}
