package rest

import (
	"bufio"
	"errors"
	"io"
)

// csvReader keeps every byte of a quoted value. encoding/csv turns CRLF into LF there, so a row would change
// each time that it came by another API.
type csvReader struct {
	input *bufio.Reader
	cells []string
	cell  []byte
}

// next gives a row, which the next call overwrites, or nil at the end.
func (r *csvReader) next() ([]string, error) {
	r.cells, r.cell = r.cells[:0], r.cell[:0]
	quoted, started := false, false
	for previous := byte(0); ; {
		b, err := r.input.ReadByte()
		ended := errors.Is(err, io.EOF)
		if err != nil && !ended {
			return nil, err
		}
		switch {
		case ended && quoted:
			return nil, fleeting{errors.New("the bulk results end inside a value")}
		case ended && !started:
			return nil, nil
		case ended, b == '\n' && !quoted && started:
			r.cells = append(r.cells, string(r.cell))
			return r.cells, nil
		case b == '"':
			if quoted = !quoted; quoted && previous == '"' {
				r.cell = append(r.cell, b)
			}
		case quoted:
			r.cell = append(r.cell, b)
		case b == '\r', b == '\n', b == 0:
			continue
		case b == ',':
			r.cells, r.cell = append(r.cells, string(r.cell)), r.cell[:0]
		default:
			r.cell = append(r.cell, b)
		}
		previous, started = b, true
	}
}
