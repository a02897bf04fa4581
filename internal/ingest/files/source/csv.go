package source

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"
)

var delimiterNames = map[string]string{"tab": "\t", `\t`: "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}

// FindDelimiter gives the character that a `delimiter` setting means.
func FindDelimiter(setting string) (string, error) {
	if named, ok := delimiterNames[strings.ToLower(setting)]; ok {
		return named, nil
	}
	if utf8.RuneCountInString(setting) != 1 || strings.ContainsAny(setting, "\"\r\n") {
		return "", fmt.Errorf("delimiter %q must be one character other than a quote, or tab, comma, semicolon, pipe or space", setting)
	}
	return setting, nil
}

func (t *Table) openDelimited(w *window, ext string, request Request) error {
	candidates, err := delimiterCandidates(w, ext, request)
	if err != nil {
		return err
	}
	for request.SkipRows != nil && w.line <= int64(*request.SkipRows) {
		if _, _, err := w.nextLine(); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
	}
	// The sample must hold a few whole rows, however long they are.
	for !w.ended && len(w.rest) < MaxRowBytes/2 && countLines(w.rest) < sampleRows {
		if err := w.extend(); err != nil {
			return err
		}
	}
	var best layout
	s := &scanner{w: w}
	for i, delimiter := range candidates {
		if found := findLayout(sampleOf(*w, delimiter), request); i == 0 || found.beats(best) {
			best, s.delimiter = found, delimiter
		}
	}
	t.Detected.Delimiter = s.delimiter
	rows := newGrid(t, best, s.next)
	if request.Widths == nil {
		header, err := rows.readHeader()
		if header == nil {
			return err
		}
		s.width, s.padded = len(header.Cells), isPadded(header, s.delimiter)
	}
	t.next = func() (*Row, error) {
		row, err := rows.next()
		switch {
		case err == nil && row.unended && row.Fault != "" && rows.otherLine == 0 && len(row.Cells) < rows.layout.named:
			return nil, cutShort(fmt.Sprintf("it ends within the row at line %d", row.Line))
		case err != nil && s.suspect > 0:
			t.warn("line %d: a quoted value spans lines that look like rows of their own; check for a stray quote", s.suspect)
			s.suspect = 0
		}
		return row, err
	}
	return nil
}

// delimiterCandidates lists them with the likeliest first, and consumes Excel's sep= line.
func delimiterCandidates(w *window, ext string, request Request) ([]string, error) {
	candidates := []string{",", ";", "\t", "|"}
	if ext == ".tsv" || ext == ".tab" {
		candidates = []string{"\t", ",", ";", "|"}
	}
	if request.Widths != nil && request.Widths[0] == 1 { // a lone key may well hold a pipe
		candidates = candidates[:1+2*(len(request.Widths)-1)]
	}
	line, rest, _ := cutLine(w.rest)
	if line = strings.Trim(line, `"`); len(line) > 4 && strings.EqualFold(line[:4], "sep=") && strings.Trim(line[5:], line[4:5]+" ") == "" {
		candidates = []string{line[4:5]}
		w.advance(len(w.rest) - len(rest))
	}
	if request.Delimiter == "" {
		return candidates, nil
	}
	delimiter, err := FindDelimiter(request.Delimiter)
	if request.Widths != nil {
		return []string{delimiter, ","}, err
	}
	return []string{delimiter}, err
}

// sampleOf reads the first rows from a copy of the window.
func sampleOf(w window, delimiter string) []Row {
	if !w.ended {
		w.rest, w.ended = w.rest[:strings.LastIndexAny(w.rest, "\r\n")+1], true
	}
	s := &scanner{w: &w, delimiter: delimiter}
	sample, _ := takeSample(s.next) // the real pass meets the same error, if this delimiter wins
	return sample
}

func isPadded(header *Row, delimiter string) bool {
	return len(header.Cells) > 1 && delimiter != " " && strings.Contains(header.raw, delimiter+" ") &&
		!slices.ContainsFunc(header.Cells[1:], func(cell Cell) bool { return cell.Kind == Bare && cell.Text[0] != ' ' })
}
