package source

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var blockBytes = 256 << 10

// ErrEncoding means that a file is not text in the encoding that it was read in.
var ErrEncoding = errors.New("set `encoding:` to the one that the file was saved in, such as `encoding: windows-1252` for Excel's CSV in " +
	"Western Europe and the Americas, or windows-1250, windows-1251, shift_jis, gbk or utf-16; or save the file as UTF-8")

// text is an input in UTF-8, or in what its byte-order mark or else the setting says.
type text struct {
	in       *input
	declared encoding.Encoding // nil for UTF-8
}

// FindEncoding gives the decoder for an encoding's name; nil is UTF-8.
func FindEncoding(name string) (encoding.Encoding, error) {
	spelling := strings.TrimSuffix(strings.ToLower(name), "-sig")
	for _, candidate := range []string{spelling, strings.ReplaceAll(spelling, "-", ""), strings.Replace(spelling, "utf", "utf-", 1)} {
		found, err := htmlindex.Get(candidate)
		if err != nil {
			found, _ = ianaindex.IANA.Encoding(candidate)
		}
		if found == unicode.UTF8 {
			return nil, nil
		}
		if found != nil && found != encoding.Replacement {
			return found, nil
		}
	}
	return nil, fmt.Errorf("unknown encoding %q; use a name such as utf-8, utf-16, windows-1252 or shift_jis", name)
}

// strictDecoder leaves invalid UTF-8 where a code page has no character, so that the text is refused.
type strictDecoder struct{ transform.Transformer }

func (d strictDecoder) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	written, read, err = d.Transformer.Transform(dst, src, atEOF)
	if at := bytes.IndexRune(dst[:written], utf8.RuneError); at >= 0 {
		dst[at] = 0xff
	}
	return written, read, err
}

// window is the text that has been read and not yet consumed.
type window struct {
	rest    string
	ended   bool  // rest is all that is left
	line    int64 // where rest starts
	content io.Reader
	block   []byte
}

func (t *text) window(main bool) (*window, error) {
	content, err := t.in.stream(main)
	if err != nil {
		return nil, err
	}
	if bytes.HasPrefix(t.in.head, []byte("\xff\xfe")) || bytes.HasPrefix(t.in.head, []byte("\xfe\xff")) {
		content = wholePairs(content)
	}
	var unmarked transform.Transformer = transform.Nop
	if t.declared != nil {
		unmarked = strictDecoder{t.declared.NewDecoder()}
	}
	w := &window{line: 1, content: transform.NewReader(bufio.NewReaderSize(content, 64<<10), unicode.BOMOverride(unmarked))}
	for err == nil && !w.ended && len(w.rest) < headBytes {
		err = w.extend()
	}
	return w, err
}

// wholePairs refuses UTF-16 that is cut within a character.
func wholePairs(content io.Reader) io.Reader {
	var total int64
	return readerFunc(func(p []byte) (int, error) {
		n, err := content.Read(p)
		if total += int64(n); errors.Is(err, io.EOF) && total%2 != 0 {
			err = cutShort("it ends within a character")
		}
		return n, err
	})
}

// extend reads more. It at least doubles rest, so that scanning a long row again after each call stays linear.
func (w *window) extend() error {
	if len(w.rest) > MaxRowBytes {
		return fmt.Errorf("line %d: %w", w.line, errTooLong)
	}
	size := max(blockBytes, min(len(w.rest), MaxRowBytes+1-len(w.rest)))
	if cap(w.block) < size+utf8.UTFMax {
		w.block = make([]byte, size+utf8.UTFMax)
	}
	n, err := io.ReadFull(w.content, w.block[:size])
	for ; err == nil && n < size+utf8.UTFMax && endsWithinRune(w.block[:n]); n++ {
		if _, err = io.ReadFull(w.content, w.block[n:n+1]); err != nil {
			break
		}
	}
	if w.ended = errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF); err != nil && !w.ended {
		return err
	}
	if w.rest += string(w.block[:n]); !utf8.Valid(w.block[:n]) {
		return w.invalid()
	}
	return nil
}

func endsWithinRune(block []byte) bool {
	for at := len(block) - 1; at >= 0 && at > len(block)-utf8.UTFMax; at-- {
		if utf8.RuneStart(block[at]) {
			return !utf8.FullRune(block[at:])
		}
	}
	return false
}

// invalid names the line of the first bytes that are no character.
func (w *window) invalid() error {
	_, valid, _ := transform.String(encoding.UTF8Validator, w.rest)
	return fmt.Errorf("line %d is not valid text in the file's encoding, which is UTF-8 unless set; %w", w.line+countLines(w.rest[:valid]), ErrEncoding)
}

// advance consumes n bytes, which must not end between a CR and its LF.
func (w *window) advance(n int) {
	w.line += countLines(w.rest[:n])
	w.rest = w.rest[n:]
}

func countLines(text string) int64 {
	lines := strings.Count(text, "\n")
	if returns := strings.Count(text, "\r"); returns > 0 {
		lines += returns - strings.Count(text, "\r\n")
	}
	return int64(lines)
}

// cutLine splits off the first line, at LF, CRLF or CR.
func cutLine(text string) (line, rest string, found bool) {
	at := strings.IndexAny(text, "\r\n")
	if at < 0 {
		return text, "", false
	}
	if strings.HasPrefix(text[at:], "\r\n") {
		return text[:at], text[at+2:], true
	}
	return text[:at], text[at+1:], true
}

// nextLine consumes a line, and says whether it had a line end.
func (w *window) nextLine() (line string, terminated bool, err error) {
	for {
		line, rest, found := cutLine(w.rest)
		switch {
		case w.ended && w.rest == "":
			return "", false, io.EOF
		case w.ended || rest != "":
			w.rest = rest
			w.line++
			return line, found, nil
		}
		if err := w.extend(); err != nil {
			return "", false, err
		}
	}
}
