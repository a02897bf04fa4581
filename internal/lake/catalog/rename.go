package catalog

import "github.com/tarndata/tarn/internal/schema"

// Rename gives steps and tables new names.
type Rename struct {
	Steps  map[string]string      // new ids, by the old ones
	Tables map[string]schema.Name // new names, by the old Name.ID
	// Set holds values to give the steps, by their new ids.
	Set map[string]map[string]string
}

// rename leaves the tables' snapshots to the Updates of the same commit.
func (t *transaction) rename(r Rename) {
	for old, name := range r.Tables {
		t.exec("UPDATE tarn_tables SET name = ? WHERE name = ?", name.ID(), old)
		t.exec("DELETE FROM tarn_cursors WHERE name = ?", name.ID()) // those of a table that was dropped
		t.exec("UPDATE tarn_cursors SET name = ? WHERE name = ?", name.ID(), old)
	}
	for old, id := range r.Steps {
		for _, table := range []string{"tarn_steps", "tarn_cursors", "tarn_values"} {
			t.exec("UPDATE "+table+" SET step = ? WHERE step = ?", id, old)
		}
	}
	for id, values := range r.Set {
		t.setValues(id, values)
	}
}
