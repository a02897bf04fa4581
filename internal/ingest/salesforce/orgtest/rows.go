package orgtest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// Values are a row's fields as Bulk API 2.0 writes them. Empty is null.
type Values = map[string]string

type deletion struct {
	id string
	at time.Time
}

// Stamp writes a time as Values hold it.
func Stamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }

// LongID adds the three characters that make an id safe to compare without case.
func LongID(id string) string {
	for block := range slices.Chunk([]byte(id[:15]), 5) {
		index := 0
		for _, character := range slices.Backward(block) {
			if index *= 2; character >= 'A' && character <= 'Z' {
				index++
			}
		}
		id += "ABCDEFGHIJKLMNOPQRSTUVWXYZ012345"[index : index+1]
	}
	return id
}

func (o *Org) newID(prefix string) string {
	o.serial++
	return LongID(fmt.Sprintf("%sAb%010d", prefix, o.serial))
}

func (o *Org) objectOfID(id string) *Object {
	for _, object := range o.objects {
		if strings.HasPrefix(id, object.Prefix) {
			return object
		}
	}
	panic("orgtest: no object has ids like " + id)
}

// write stamps a row, unless the values have stamps of their own, and lists the fields that it set.
func (o *Org) write(object *Object, row, values Values) []string {
	stamped := Values{"LastModifiedDate": Stamp(o.now()), "SystemModstamp": Stamp(o.now())}
	maps.Copy(stamped, values)
	maps.Copy(row, stamped)
	if len(object.partsOf("Name")) > 0 {
		row["Name"] = strings.TrimSpace(row["FirstName"] + " " + row["LastName"])
	}
	return slices.Collect(maps.Keys(stamped))
}

// Insert adds a row and gives its id, which the values may choose.
func (o *Org) Insert(name string, values Values) string {
	defer o.locked()()
	object := o.objects[strings.ToLower(name)]
	row := Values{"Id": o.newID(object.Prefix), "CreatedDate": Stamp(o.now())}
	for _, f := range object.Fields {
		if f.Type == "boolean" {
			row[f.Name] = "false"
		}
	}
	o.write(object, row, values)
	object.rows[row["Id"]] = row
	o.publish(object, change{kind: "CREATE", ids: []string{row["Id"]}, row: row})
	return row["Id"]
}

// Update makes one change to rows of one object, which raises one event.
func (o *Org) Update(values Values, ids ...string) {
	defer o.locked()()
	object := o.objectOfID(ids[0])
	c := change{kind: "UPDATE", ids: ids, row: object.rows[ids[0]]}
	for _, id := range ids {
		c.changed = o.write(object, object.rows[id], values)
	}
	o.publish(object, c)
}

// Recalculate changes values as formulas do: with no new stamp, and no event.
func (o *Org) Recalculate(values Values, id string) {
	defer o.locked()()
	maps.Copy(o.objectOfID(id).rows[id], values)
}

// Delete moves rows to the recycle bin, if their object has one.
func (o *Org) Delete(ids ...string) {
	defer o.locked()()
	object := o.objectOfID(ids[0])
	for _, id := range ids {
		o.write(object, object.rows[id], Values{"IsDeleted": "true"})
		object.deletions = append(object.deletions, deletion{id, o.now()})
		if object.NoRecycleBin {
			delete(object.rows, id)
		}
	}
	o.publish(object, change{kind: "DELETE", ids: ids})
}

// Undelete takes a row out of the recycle bin.
func (o *Org) Undelete(id string) {
	defer o.locked()()
	object := o.objectOfID(id)
	o.write(object, object.rows[id], Values{"IsDeleted": "false"})
	o.publish(object, change{kind: "UNDELETE", ids: []string{id}, row: object.rows[id]})
}

// EmptyRecycleBin purges an object's deleted rows.
func (o *Org) EmptyRecycleBin(name string) {
	o.Alter(name, func(object *Object) {
		maps.DeleteFunc(object.rows, func(_ string, row Values) bool { return row["IsDeleted"] == "true" })
	})
}

// PurgeDeletionLog forgets an object's deletions so far.
func (o *Org) PurgeDeletionLog(name string) {
	o.Alter(name, func(object *Object) { object.deletions, object.logStart = nil, o.now() })
}

// Rows lists an object's live rows in order of id.
func (o *Org) Rows(name string) (rows []Values) {
	o.Alter(name, func(object *Object) {
		for _, id := range slices.Sorted(maps.Keys(object.rows)) {
			if row := object.rows[id]; row["IsDeleted"] != "true" {
				rows = append(rows, maps.Clone(row))
			}
		}
	})
	return rows
}

func (o *Org) deleted(name, start, end string) (any, *refusal) {
	object := o.objects[strings.ToLower(name)]
	if object == nil {
		return nil, notFound()
	}
	if object.NoDeletionLog {
		return nil, badRequest("INVALID_TYPE", "entity type "+name+" does not support replication")
	}
	from, _ := time.Parse(time.RFC3339, start)
	to, _ := time.Parse(time.RFC3339, end)
	from, to = from.Truncate(time.Minute), to.Truncate(time.Minute)
	earliest := o.now().AddDate(0, 0, -15)
	if from.Before(earliest) || !from.Before(to) {
		return nil, badRequest("INVALID_REPLICATION_DATE", "startDate must be before endDate, and within the log")
	}
	if object.logStart.After(earliest) {
		earliest = object.logStart
	}
	records := []any{}
	for _, d := range object.deletions {
		if !d.at.Before(from) && d.at.Before(to) {
			records = append(records, map[string]string{"id": d.id, "deletedDate": restTime(Stamp(d.at))})
		}
	}
	if to.After(o.now()) {
		to = o.now().Truncate(time.Minute)
	}
	return map[string]any{"deletedRecords": records, "earliestDateAvailable": restTime(Stamp(earliest)), "latestDateCovered": restTime(Stamp(to))}, nil
}

func restTime(stamp string) string { return strings.TrimSuffix(stamp, "Z") + "+0000" }
