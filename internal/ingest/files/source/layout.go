package source

import (
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/ingest/files/spelling"
)

const sampleRows = 100

// layout is where a table sits among the rows of a text or a sheet.
type layout struct {
	headerLine int64 // 0 if the sample was empty
	named      int   // columns, less those at the end with no name and no values
	margin     int   // columns at the start with no name and no values
	widths     []int // how many cells a sound row has
	body       []Row // the sample's rows below the header
	matches    int   // wanted names in the header
	agreeing   int   // rows of the sample that have a sound width
}

func (l layout) beats(other layout) bool {
	switch {
	case l.matches != other.matches:
		return l.matches > other.matches
	case l.named < 2: // a header of one column says nothing for a delimiter
		return l.headerLine == 0 && l.agreeing > other.agreeing
	case other.named < 2 && l.matches == 0:
		return l.agreeing > 0
	case l.agreeing != other.agreeing:
		return l.agreeing > other.agreeing
	}
	return l.named > other.named
}

// takeSample copies the first rows that are not empty.
func takeSample(next func() (*Row, error)) (sample []Row, err error) {
	rows := ending{read: next}
	for size := 0; len(sample) < sampleRows && size < MaxRowBytes; {
		row, err := rows.pull()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return sample, err
		}
		sample, size = append(sample, row.clone()), size+row.size()
	}
	return sample, nil
}

func isBlank(cell Cell) bool { return strings.TrimSpace(cell.Text) == "" }

func isFilled(cell Cell) bool { return !isBlank(cell) }

func isEmpty(row *Row) bool {
	for _, cell := range row.Cells {
		if !isBlank(cell) {
			return false
		}
	}
	return row.Fault == "" && (len(row.Cells) != 1 || row.Cells[0].Kind != Text)
}

func filled(cells []Cell) (count, extent int) {
	for i, cell := range cells {
		if !isBlank(cell) {
			count, extent = count+1, i+1
		}
	}
	return count, extent
}

func findLayout(sample []Row, request Request) layout {
	if request.Widths != nil {
		l := layout{widths: request.Widths, named: slices.Max(request.Widths)}
		for _, row := range sample {
			if row.Fault == "" && slices.Contains(l.widths, len(row.Cells)) {
				l.agreeing += len(row.Cells)
			}
		}
		return l
	}
	if len(sample) == 0 {
		return layout{}
	}
	wanted := wantedKeys(request.Wanted)
	header := 0
	if request.SkipRows == nil {
		header = headerByShape(sample)
		best := wanted.count(sample[header].Cells)
		for i := range sample {
			if matches := wanted.count(sample[i].Cells); matches > best {
				header, best = i, matches
			}
		}
	}
	own := measure(sample[header], firstBlock(sample[header:])[1:])
	table := opening{header: sample[header].Cells[:own.named], margin: own.margin, body: sample[header+1:]}
	l := measure(sample[header], table.ownRows())
	l.body = table.body
	l.matches = wanted.count(sample[header].Cells)
	return l
}

// measure allows for a delimiter at the end of the header, of the rows, or of both.
func measure(header Row, rows []Row) layout {
	l := layout{headerLine: header.Line, widths: []int{len(header.Cells)}}
	_, l.named = filled(header.Cells)
	l.margin = max(0, slices.IndexFunc(header.Cells, isFilled))
	usual, spills := usualWidth(rows), false
	for _, row := range rows {
		_, extent := filled(row.Cells)
		l.margin = min(l.margin, max(0, slices.IndexFunc(row.Cells, isFilled)))
		if len(row.Cells) == len(header.Cells) {
			l.named = max(l.named, extent)
		}
		spills = spills || len(row.Cells) == usual && extent > l.named
	}
	if usual >= l.named && !spills && (usual < len(header.Cells) || !slices.ContainsFunc(rows, func(row Row) bool { return len(row.Cells) == len(header.Cells) })) {
		l.widths = append(l.widths, usual)
	}
	if header.Fault == "" {
		l.agreeing++
	}
	for _, row := range rows {
		if row.Fault == "" && slices.Contains(l.widths, len(row.Cells)) {
			l.agreeing++
		}
	}
	return l
}

func usualWidth(rows []Row) (usual int) {
	counts := map[int]int{}
	for _, row := range rows {
		width := len(row.Cells)
		if counts[width]++; counts[width] > counts[usual] || counts[width] == counts[usual] && width > usual {
			usual = width
		}
	}
	return usual
}

// headerByShape finds the first row, unless a fuller row of labels follows nothing but titles and notes.
func headerByShape(sample []Row) (header int) {
	const mostTitles = 10
	for i := 1; i < len(sample); i++ {
		count, _ := filled(sample[i].Cells)
		block, width := firstBlock(sample[i:]), len(sample[i].Cells)
		if count < 2 || sample[i].Fault != "" || width != usualWidth(sample[i:]) && (len(block) == 1 || width != usualWidth(block[1:])) {
			continue
		}
		values := 0
		for _, cell := range sample[i].Cells {
			if isValue(cell) {
				values++
			}
		}
		gap := sample[i].afterGap
		isPreamble := func(row Row) bool {
			above, _ := filled(row.Cells)
			if values > 0 { // a header of years, say
				return above == 1 && count > 2 && !isValue(sample[i].Cells[0]) && (gap || len(row.Cells) == 1)
			}
			labelled := len(row.Cells) > 0 && strings.HasSuffix(strings.TrimSpace(row.Cells[0].Text), ":")
			comment := len(row.Cells) > 0 && strings.HasPrefix(row.Cells[0].Text, "# ")
			return labelled || comment || above < count && (gap || above*2 <= count)
		}
		if slices.ContainsFunc(sample[:i], func(row Row) bool { return !isPreamble(row) }) {
			continue
		}
		// In a list of one column, a late row with a comma is not a header.
		if gap || len(sample[0].Cells) > 1 || i <= mostTitles && i+1 < len(sample) && len(sample[i+1].Cells) >= count {
			header = i
		}
	}
	return header
}

func isValue(cell Cell) bool {
	if cell.Kind >= Number {
		return true
	}
	text := strings.TrimSpace(cell.Text)
	_, isNumber := spelling.ParseNumber(text, spelling.Either)
	_, isTime := spelling.ParseTime(text)
	return isNumber || isTime
}
