package source

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/tarndata/tarn/internal/schema"
)

func (t *Table) openWorkbook(in *input, request Request) error {
	book, err := readWorkbook(in, t)
	if err != nil {
		return err
	}
	candidates, err := book.candidates(request.Sheet)
	if err != nil {
		return err
	}
	var chosen sheetEntry
	var best layout
	var others []string
	for _, entry := range candidates {
		found, err := book.layoutOf(entry, request)
		if err != nil {
			return err
		}
		if found.agreeing == 0 && request.Widths == nil {
			continue
		}
		others = append(others, entry.Name)
		if chosen.part == "" || found.matches > best.matches || found.matches == best.matches && best.named < 2 && found.named > 1 {
			chosen, best = entry, found
		}
	}
	if chosen.part == "" {
		return nil
	}
	if len(others) > 1 {
		t.Detected.Sheet = chosen.Name
		t.warn("of the sheets %q only %q was read; set `sheet` to choose", others, chosen.Name)
	}
	s, err := book.openSheet(chosen, request)
	if err != nil {
		return err
	}
	t.closers = append(t.closers, s.part)
	s.width, s.main = best.widths[0], true
	rows := newGrid(t, best, s.next)
	rows.widens = request.Widths == nil
	if t.next = rows.next; request.Widths == nil {
		_, err = rows.readHeader()
	}
	return err
}

// candidates is the sheet that the setting names, or else the visible ones.
func (b *workbook) candidates(setting string) ([]sheetEntry, error) {
	if len(b.sheets) == 0 {
		return nil, damagedWorkbook(errors.New("it has no sheets"))
	}
	if setting == "" {
		return slices.DeleteFunc(slices.Clone(b.sheets), func(s sheetEntry) bool { return s.State != "" && s.State != "visible" }), nil
	}
	var names []string
	for _, sheet := range b.sheets {
		if names = append(names, sheet.Name); strings.EqualFold(strings.TrimSpace(sheet.Name), strings.TrimSpace(setting)) {
			return []sheetEntry{sheet}, nil
		}
	}
	if number, err := strconv.Atoi(setting); err == nil && number >= 1 && number <= len(b.sheets) {
		return b.sheets[number-1 : number], nil
	}
	return nil, fmt.Errorf("the workbook has no sheet %q%s; set `sheet` to one of %q", setting, schema.DidYouMean(setting, names), names)
}

func (b *workbook) layoutOf(entry sheetEntry, request Request) (layout, error) {
	s, err := b.openSheet(entry, request)
	if err != nil {
		return layout{}, err
	}
	defer s.part.Close()
	sample, err := takeSample(s.next)
	width := 0
	for _, row := range sample {
		width = max(width, len(row.Cells))
	}
	for i := range sample {
		sample[i].Cells = padCells(sample[i].Cells, width)
	}
	return findLayout(sample, request), err
}

func padCells(cells []Cell, width int) []Cell {
	for len(cells) < width {
		cells = append(cells, Cell{Kind: Null})
	}
	return cells
}

// sheet streams a worksheet's rows.
type sheet struct {
	book  *workbook
	part  *part
	skip  int64
	width int // rows are padded to this
	main  bool
	row   Row
}

func (b *workbook) openSheet(entry sheetEntry, request Request) (*sheet, error) {
	p, err := b.open(entry.part)
	s := &sheet{book: b, part: p}
	if request.SkipRows != nil {
		s.skip = int64(*request.SkipRows)
	}
	return s, err
}

func attribute(start xml.StartElement, name string) string {
	for _, a := range start.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

func (s *sheet) next() (*Row, error) {
	for {
		start, err := s.part.seek("row")
		if in := s.book.in; s.main && (s.row.Line%256 == 0 || errors.Is(err, io.EOF)) {
			in.report(int64(float64(in.size) * float64(s.part.read) / float64(max(1, s.part.size))))
		}
		if err != nil {
			return nil, err
		}
		number, _ := strconv.ParseInt(attribute(start, "r"), 10, 32)
		s.row = Row{Line: max(number, s.row.Line+1), Cells: s.row.Cells[:0], FromSheet: true, afterGap: number > s.row.Line+1}
		if err := s.readCells(); err != nil {
			return nil, fmt.Errorf("row %d: %w", s.row.Line, err)
		}
		if s.row.Line > s.skip {
			s.row.Cells = padCells(s.row.Cells, s.width)
			return &s.row, nil
		}
	}
}

func (s *sheet) readCells() error {
	for column, size := 0, 0; ; {
		token, err := s.part.Token()
		if err != nil {
			return s.part.explain(err)
		}
		if end, ok := token.(xml.EndElement); ok && end.Name.Local == "row" {
			return nil
		}
		start, ok := token.(xml.StartElement)
		if !ok || start.Name.Local != "c" {
			continue
		}
		column = max(column+1, columnNumber(attribute(start, "r")))
		cell, err := s.readCell(start)
		switch size += len(cell.Text); {
		case err != nil:
			return err
		case cell.Kind == Null:
		case column > MaxColumns:
			return errTooWide
		case size > MaxRowBytes:
			return errTooLong
		default:
			s.row.Cells = append(padCells(s.row.Cells, column-1), cell)
		}
	}
}

// columnNumber is 28 for AB7.
func columnNumber(reference string) (number int) {
	for i := 0; i < min(len(reference), 4) && reference[i] >= 'A' && reference[i] <= 'Z'; i++ {
		number = number*26 + int(reference[i]-'A') + 1
	}
	return number
}

func (s *sheet) readCell(start xml.StartElement) (Cell, error) {
	kind, styleIndex := attribute(start, "t"), attribute(start, "s")
	text, formula, err := s.part.content()
	if err == nil && kind == "s" && text != "" {
		text, err = s.book.sharedText(text)
	}
	switch {
	case text == "" && formula && kind != "str":
		return Cell{Failed, "a formula with no saved result"}, err
	case text == "":
		return Cell{Kind: Null}, err
	case kind == "b":
		return Cell{Boolean, strconv.FormatBool(text == "1" || text == "true")}, nil
	case kind == "e":
		return Cell{Failed, text}, nil
	case kind == "d":
		return Cell{Time, text}, nil
	case kind != "" && kind != "n":
		return Cell{Text, text}, err
	}
	var style numberStyle
	if index, _ := strconv.Atoi(styleIndex); index >= 0 && index < len(s.book.styles) {
		style = s.book.styles[index]
	}
	return style.cell(text, s.book.from1904), nil
}
