package index

import (
	"io"
	"sort"
)

// Blocks reads only the header, and passes to visit the place of each block that Search would read. It stops once
// they must hold more than limit matches.
func Blocks(file io.ReaderAt, size int64, stamp uint32, ranges []Range, limit int64, visit func(offset, length int64)) error {
	r, err := open(file, size, stamp)
	if err != nil {
		return err
	}
	left := int64(2*len(ranges)) + limit/blockEntries + 1 // a range's first and last blocks may hold no match
	for _, codes := range ranges {
		block := max(0, sort.Search(r.blocks, func(i int) bool { return r.firstCode(i) >= codes.Low })-1)
		for ; block < r.blocks && r.firstCode(block) <= codes.High && left > 0; block, left = block+1, left-1 {
			visit(int64(len(r.header)+block*blockSize), blockSize)
		}
	}
	return nil
}
