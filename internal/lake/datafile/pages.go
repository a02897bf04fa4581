package datafile

// Pages passes to visit the place of each page that Fetch would read for some columns and positions.
func (r *Fetcher) Pages(ids []int, positions []uint32, visit func(offset, length int64)) (err error) {
	defer survive(&err)
	for group, end := range r.groupEnds {
		count := countBelow(positions, end)
		for _, id := range ids {
			leaf, stored := r.leaves[id]
			if !stored || count == 0 {
				continue
			}
			chunk := &r.file.Metadata().RowGroups[group].Columns[leaf]
			metadata := &chunk.MetaData
			if _, constant := constantOf(metadata, r.file.Root().Columns()[leaf].Type().Kind()); constant {
				continue
			}
			pages := newOffsetIndex(r.tail.bytes(chunk.OffsetIndexOffset, int(chunk.OffsetIndexLength)), metadata)
			base := end - metadata.NumValues
			if int64(positions[0])-base < pages.codedRows {
				visit(metadata.DictionaryPageOffset, metadata.DataPageOffset-metadata.DictionaryPageOffset)
			}
			for rest := positions[:count]; len(rest) > 0; {
				page, next := pages.find(int64(rest[0]) - base)
				visit(page.Offset, int64(page.CompressedPageSize))
				rest = rest[countBelow(rest, base+next):]
			}
		}
		positions = positions[count:]
	}
	return nil
}
