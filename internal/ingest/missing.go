package ingest

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/ingest/files/source"
	"github.com/tarndata/tarn/internal/ingest/merge"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/hold"
)

const missingRemedy = "correct the header, or name the new column with `from:` on the field, or set `optional: true` on it, or use `write: partial`"

// checkColumns holds a load in which a file seems to have lost a column, or to have it under another name.
func (s *Stream) checkColumns(ctx context.Context, env Env, work *Work, e *edit, r *reading) error {
	if s.definition.Discovered || s.order.Partial || s.inbox != nil {
		return nil
	}
	lacking := map[int][]int{} // by field, the places of the files that lack it
	seen := s.columnsSeenBefore(ctx, work)
	var renamed *hold.Hold
	for place, file := range r.files {
		fields := s.lackingFields(file)
		unseen := slices.DeleteFunc(slices.Clone(file.NewColumns), func(name string) bool { return seen[looseColumn(name)] })
		if place >= len(e.replay) {
			for _, field := range fields {
				lacking[field] = append(lacking[field], place)
			}
			if renamed == nil && len(fields) > 0 && len(unseen) > 0 && len(seen) > 0 {
				names := listSome(merge.Pick(s.definition.names(), fields))
				renamed = &hold.Hold{
					Code: hold.ColumnMissing, Rows: file.Rows, Remedy: missingRemedy, Change: hold.Identify(contentsOf(r.files), names),
					Effect: fmt.Sprintf("%s has no column for %s, and has %s, which earlier files lacked; its %s would load without those values",
						file.name(), names, listSome(unseen), countOf(file.Rows, "row")),
				}
			}
		}
		s.addColumnsOf(file, seen)
	}
	if renamed != nil {
		return env.Gate.Check(renamed)
	}
	return s.checkBlanked(ctx, env, e, r, lacking)
}

// lackingFields lists the fields that are not optional, and that read a column which the file's header lacks.
func (s *Stream) lackingFields(file *fileReport) (fields []int) {
	if !file.HasHeader || file.deletion || file.Rows == 0 {
		return nil
	}
	lacks := func(name string) bool { return slices.Contains(file.MissingColumns, name) }
	for field, r := range s.definition.Fields {
		if r.Source != "" && lacks(r.Name) {
			fields = append(fields, field)
		}
	}
	for _, f := range s.formulas.list {
		inputs := plan.ColumnsOf(f.value)
		if slices.ContainsFunc(s.formulas.sources, func(read sourceText) bool { return lacks(read.value.Name) && slices.Contains(inputs, read.value) }) {
			fields = append(fields, f.slot)
		}
	}
	return slices.DeleteFunc(fields, s.isOptional)
}

func (s *Stream) isOptional(field int) bool {
	return field >= 0 && field < len(s.source.Fields) && s.source.Fields[field].Optional
}

func looseColumn(header string) string { return source.KeyOf(header).Loose() }

// columnsSeenBefore is empty when nothing is known of earlier files.
func (s *Stream) columnsSeenBefore(ctx context.Context, work *Work) map[string]bool {
	names := work.past.Columns
	if len(names) == 0 && work.lastUnchanged != nil {
		names, _ = work.lastUnchanged.header(ctx, s.definition.Options) // if it cannot be read, nothing is known
	}
	seen := map[string]bool{}
	for _, name := range names {
		seen[looseColumn(name)] = true
	}
	return seen
}

func (s *Stream) addColumnsOf(file *fileReport, seen map[string]bool) {
	const mostColumns = 10_000
	if !file.HasHeader || file.deletion || file.Rows == 0 || len(seen) > mostColumns {
		return
	}
	for _, name := range file.NewColumns {
		seen[looseColumn(name)] = true
	}
	for _, r := range s.definition.Fields {
		if r.Source != "" && !slices.Contains(file.MissingColumns, r.Name) {
			seen[looseColumn(r.Source)] = true
		}
	}
}

// columnsSeenAfter is what the ledger keeps of the headers, once the files have loaded.
func (s *Stream) columnsSeenAfter(past *ledger, read []*fileReport) []string {
	seen := map[string]bool{}
	for _, name := range past.Columns {
		seen[name] = true
	}
	for _, file := range read {
		if s.inbox == nil {
			s.addColumnsOf(file, seen)
		}
	}
	return slices.Sorted(maps.Keys(seen))
}

// checkBlanked holds a load whose rows would put null over stored values of the fields that their files lack.
func (s *Stream) checkBlanked(ctx context.Context, env Env, e *edit, r *reading, lacking map[int][]int) error {
	base := env.View.Table(s.Table.Name)
	storedName := func(field int) string { return e.storedName(s, field) }
	fields := slices.DeleteFunc(slices.Sorted(maps.Keys(lacking)), func(field int) bool { return storedName(field) == "" })
	if len(fields) == 0 || base == nil || base.Rows == 0 || e.rekeyed {
		return nil
	}
	winners, err := s.order.Resolve(ctx, env.Session, r.events)
	if err != nil {
		return err
	}
	winners = winners.Where(winners.Is(merge.Row))
	key := merge.Pick(winners.Values, s.order.Key)
	stored, _, err := base.Lookup(ctx, env.Session, lake.Read{Fields: base.Schema.FieldNames()}, base.Schema.Key, plan.Select(winners.Node, key...))
	if err != nil {
		return err
	}
	var pairs plan.Node = plan.JoinOn(plan.Inner, winners.Node, stored, key, plan.FindAll(stored, base.Schema.Key))
	if at := s.order.Modified; at != merge.NoModified && storedName(at) != "" {
		if old := plan.Find(stored, storedName(at)); old.T.SameStorage(winners.Values[at].T) && lacking[at] == nil {
			pairs = plan.Where(pairs, plan.Or(plan.IsNull(old), plan.Compare(">=", winners.Values[at], old)))
		}
	}

	var blanked []int
	var blanks []plan.Expr
	for _, field := range fields {
		blank := plan.And(inPlaces(winners.Sequence, lacking[field]), plan.IsNull(winners.Values[field]), plan.NotNull(plan.Find(stored, storedName(field))))
		count, err := env.Session.Count(ctx, plan.Where(pairs, blank))
		if err != nil {
			return err
		}
		if count > 0 {
			blanked, blanks = append(blanked, field), append(blanks, blank)
		}
	}
	if len(blanked) == 0 {
		return nil
	}
	rows := plan.Select(plan.Where(pairs, plan.Or(blanks...)), winners.Sequence)
	count, err := env.Session.Count(ctx, rows)
	if err != nil {
		return err
	}
	first, err := env.Session.Collect(ctx, plan.Take(rows, 1, plan.Ascending(winners.Sequence)...))
	if err != nil {
		return err
	}
	names := listSome(merge.Pick(s.definition.names(), blanked))
	return env.Gate.Check(&hold.Hold{
		Code: hold.ColumnMissing, Rows: count, Remedy: missingRemedy, Change: hold.Identify(contentsOf(r.files), names, count),
		Effect: fmt.Sprintf("%s has no column for %s, which would blank the values of %s", r.files[placeOf(first[0][0])].name(), names, countOf(count, "stored row")),
	})
}
