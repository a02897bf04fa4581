package source

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"strings"
	"unicode/utf8"
)

// scanner cuts delimited text into records. Unlike encoding/csv it tells "" from nothing, accepts CR line ends,
// and after a stray quote goes on at the next line.
type scanner struct {
	w         *window
	delimiter string
	padded    bool // a space follows each delimiter, and is no part of the value
	width     int  // fields in a sound row; 0 until the header is known
	row       Row
	suspect   int64 // the first line whose quoted value looks as if it held whole rows
}

type outcome uint8

const (
	complete outcome = iota
	needMore
	openQuote
	strayQuote
	overWide
)

// record is where a scanned record ends.
type record struct {
	outcome   outcome
	end, next int // before and after the line end
	multiline bool
}

// scan reads the record that text starts with. final says that nothing follows text.
func (s *scanner) scan(text string, final bool, cells []Cell) ([]Cell, record) {
	var r record
	first := s.delimiter[0]
	for at := 0; ; at += len(s.delimiter) {
		if len(cells) > MaxColumns {
			return cells, record{outcome: overWide}
		}
		start := at
		for at < len(text) && text[at] == ' ' && first != ' ' {
			at++
		}
		if at < len(text) && text[at] == '"' {
			value, size, closed := unquote(text[at:])
			if !closed {
				return cells, record{outcome: openQuote}
			}
			r.multiline = r.multiline || strings.IndexByte(value, '\n') >= 0 || strings.IndexByte(value, '\r') >= 0
			for at += size; at < len(text) && text[at] == ' ' && first != ' '; {
				at++
			}
			cells = append(cells, Cell{Text, value})
		} else {
			if s.padded {
				start = at
			}
			at = nextStop(text, at, first)
			for len(s.delimiter) > 1 && at < len(text) && text[at] == first && !strings.HasPrefix(text[at:], s.delimiter) {
				at = nextStop(text, at+1, first)
			}
			if at == start {
				cells = append(cells, Cell{Kind: Null})
			} else {
				cells = append(cells, Cell{Bare, text[start:at]})
			}
		}
		switch {
		case !final && at+utf8.UTFMax > len(text):
			return cells, record{outcome: needMore}
		case at == len(text):
			r.end, r.next = at, at
			return cells, r
		case text[at] == first && (len(s.delimiter) == 1 || strings.HasPrefix(text[at:], s.delimiter)):
		case text[at] == '\n' || text[at] == '\r':
			if r.end, r.next = at, at+1; strings.HasPrefix(text[at:], "\r\n") {
				r.next++
			}
			return cells, r
		default:
			return cells[:len(cells)-1], record{outcome: strayQuote}
		}
	}
}

// nextStop finds the next delimiter byte or line end, or the end of the text. It tests eight bytes at a time:
// XOR turns the bytes sought into zeros, and subtracting one from each byte sets the top bit of the first zero.
func nextStop(text string, at int, delimiter byte) int {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	for ; at+8 <= len(text); at += 8 {
		word := binary.LittleEndian.Uint64([]byte(text[at : at+8]))
		a, b, c := word^ones*uint64(delimiter), word^ones*'\n', word^ones*'\r'
		if found := ((a-ones)&^a | (b-ones)&^b | (c-ones)&^c) & tops; found != 0 {
			return at + bits.TrailingZeros64(found)/8
		}
	}
	for at < len(text) && text[at] != delimiter && text[at] != '\n' && text[at] != '\r' {
		at++
	}
	return at
}

// unquote reads the quoted value that text starts with.
func unquote(text string) (value string, size int, closed bool) {
	doubled := false
	for at := 1; ; at += 2 {
		next := strings.IndexByte(text[at:], '"')
		if next < 0 {
			return "", 0, false
		}
		if at += next; at+1 == len(text) || text[at+1] != '"' {
			if value = text[1:at]; doubled {
				value = strings.ReplaceAll(value, `""`, `"`)
			}
			return value, at + 1, true
		}
		doubled = true
	}
}

// next gives the next record, empty ones too.
func (s *scanner) next() (*Row, error) {
	for w := s.w; ; {
		if w.ended && (w.rest == "" || w.rest == "\x1a") { // DOS marks the end with Ctrl-Z
			return nil, io.EOF
		}
		cells, r := s.scan(w.rest, w.ended, s.row.Cells[:0])
		s.row = Row{Line: w.line, Cells: cells}
		switch {
		case r.outcome == complete:
			return s.take(r)
		case r.outcome == overWide:
			return nil, fmt.Errorf("line %d: %w", w.line, errTooWide)
		case r.outcome == strayQuote:
			return s.rejectLine()
		case r.outcome == openQuote && (w.ended || len(w.rest) > MaxRowBytes):
			if s.holdsRows(w.rest[:strings.LastIndexAny(w.rest, "\r\n")+1]) {
				return s.rejectLine()
			}
			if w.ended {
				return nil, cutShort(fmt.Sprintf("a quote that opens in the row at line %d is never closed", w.line))
			}
		}
		if err := w.extend(); err != nil {
			return nil, err
		}
	}
}

func (s *scanner) take(r record) (*Row, error) {
	w := s.w
	s.row.raw, s.row.unended = w.rest[:r.end], r.end == r.next
	if r.multiline {
		sound := len(s.row.Cells) == s.width
		if (!sound || s.suspect == 0) && s.holdsRows(s.row.raw) {
			if !sound {
				return s.rejectLine()
			}
			// Two stray quotes make valid CSV, but so does an address with a comma on its second line.
			if s.width > 2 || countLines(s.row.raw) > 1 {
				s.suspect = w.line
			}
		}
		w.advance(r.next)
	} else {
		w.rest = w.rest[r.next:]
		w.line++
	}
	return &s.row, nil
}

// holdsRows reports whether there are lines after the first, and the next few would each be a row of the table.
func (s *scanner) holdsRows(text string) bool {
	const enough = 20
	rows := 0
	for _, text, _ = cutLine(text); text != "" && rows < enough && s.width > 1; {
		var line string
		if line, text, _ = cutLine(text); line == "" {
			continue
		}
		if cells, r := s.scan(line, true, nil); r.outcome != complete || len(cells) != s.width {
			return false
		}
		rows++
	}
	return rows > 0
}

// rejectLine gives up on one physical line, keeping the cells before its stray quote.
func (s *scanner) rejectLine() (*Row, error) {
	line, _, err := s.w.nextLine()
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	s.row.Cells, _ = s.scan(line, true, s.row.Cells[:0])
	s.row.raw = line
	s.row.Fault = `a quote is not closed where its value ends; write a quote within a value as ""`
	return &s.row, nil
}
