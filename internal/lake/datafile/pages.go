package datafile

import "sort"

// Pages passes to visit the place of each page that Fetch would read for some columns and positions.
func (r *Reader) Pages(ids []int, positions []uint32, visit func(offset, length int64)) (err error) {
	defer survive(&err)
	pages := &pageReader{column: pageColumn{file: r.file}}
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
			if err := pages.readLocations(chunk); err != nil {
				return err
			}
			last := -1
			for _, position := range positions[:count] {
				row := int64(position) - (end - metadata.NumValues)
				page := sort.Search(len(pages.locations), func(i int) bool { return pages.locations[i].FirstRowIndex > row }) - 1
				if last < 0 && page < dictionaryPages(metadata) {
					visit(metadata.DictionaryPageOffset, metadata.DataPageOffset-metadata.DictionaryPageOffset)
				}
				if page != last {
					visit(pages.locations[page].Offset, int64(pages.locations[page].CompressedPageSize))
				}
				last = page
			}
		}
		positions = positions[count:]
	}
	return nil
}
