package source

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

var blockBytes = 256 << 10

// text is an input decoded to UTF-8.
//
// With no mark and no setting, it is undecided while the bytes are ASCII. The first block that is not decides:
// if it is sound UTF-8 so is the file, and otherwise a pass over the whole file weighs UTF-8 against Windows-1252.
type text struct {
	in      *input
	table   *Table
	skip    int64             // the byte-order mark
	decoder encoding.Encoding // nil for UTF-8
	decided bool
	western bool
	unit    int64 // bytes in a code unit, when that is more than one
}

var byteOrderMarks = []struct {
	mark, name string
	decoder    encoding.Encoding
	unit       int64
}{
	{"\xef\xbb\xbf", "", nil, 0},
	{"\xff\xfe\x00\x00", "", utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM), 4},
	{"\x00\x00\xfe\xff", "", utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM), 4},
	{"\xff\xfe", "utf-16le", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), 2},
	{"\xfe\xff", "utf-16be", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), 2},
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

// newText trusts a byte-order mark over the setting.
func newText(in *input, setting string, table *Table) (t *text, err error) {
	t = &text{in: in, table: table, decided: true}
	unmarked := ""
	if setting == "" {
		unmarked = unmarkedUTF16(in.head)
	}
	for _, known := range byteOrderMarks {
		marked := bytes.HasPrefix(in.head, []byte(known.mark))
		if marked {
			t.skip = int64(len(known.mark))
		}
		if marked || unmarked != "" && unmarked == known.name {
			t.decoder, t.unit, table.Detected.Encoding = known.decoder, known.unit, known.name
			return t, nil
		}
	}
	if t.decided = setting != ""; t.decided {
		t.decoder, err = FindEncoding(setting)
	}
	return t, err
}

// unmarkedUTF16 looks for the zero that each ASCII character has on one side.
func unmarkedUTF16(head []byte) string {
	var zeros [2]int
	for i, b := range head {
		if b == 0 {
			zeros[i%2]++
		}
	}
	switch least := len(head) / 8; {
	case zeros[1] > least && zeros[1] > 8*zeros[0] && len(head) > 3 && head[1] == 0:
		return "utf-16le"
	case zeros[0] > least && zeros[0] > 8*zeros[1] && head[0] == 0:
		return "utf-16be"
	}
	return ""
}

func (t *text) decode(block []byte) ([]byte, error) {
	if !t.decided {
		if isASCII(block) {
			return block, nil
		}
		// The block's last character may continue in the next block, so its last line is not evidence.
		whole := block[:bytes.LastIndexAny(block, "\r\n")+1]
		if t.decided = true; !utf8.Valid(whole) || isASCII(whole) {
			if err := t.weigh(); err != nil {
				return nil, err
			}
		}
	}
	if t.western {
		return charmap.Windows1252.NewDecoder().Bytes(block)
	}
	return block, nil
}

func isASCII(block []byte) bool {
	var seen uint64
	for ; len(block) >= 8; block = block[8:] {
		seen |= binary.LittleEndian.Uint64(block)
	}
	for _, b := range block {
		seen |= uint64(b)
	}
	return seen&0x8080808080808080 == 0
}

// weigh reads the whole file to choose its encoding. Western text has its accents one or two at a time,
// so long runs of high bytes mean some other code page, which cannot be told from its neighbours.
func (t *text) weigh() error {
	content, err := t.in.stream(false)
	if err != nil {
		return err
	}
	var sound, unsound, inRuns, run int
	for reader := bufio.NewReaderSize(content, 64<<10); ; {
		r, size, err := reader.ReadRune()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		switch {
		case r < utf8.RuneSelf:
			run = 0
			continue
		case size > 1:
			sound++
		default:
			unsound++
		}
		if run += size; run > 3 {
			inRuns++
		}
	}
	switch {
	case unsound > sound && inRuns*8 > unsound+sound:
		return errors.New("the text is neither UTF-8 nor Windows-1252; set `encoding`, for example to windows-1251, shift_jis or gbk")
	case unsound > 10*sound:
		t.western, t.table.Detected.Encoding = true, "windows-1252"
		t.table.warn("the text is not UTF-8, and was read as Windows-1252; set `encoding` if it is something else")
	}
	return nil
}

// window is the text that has been read and not yet consumed.
type window struct {
	rest    string
	ended   bool  // rest is all that is left
	line    int64 // where rest starts
	text    *text
	content io.Reader
	block   []byte
}

func (t *text) window(main bool) (*window, error) {
	content, err := t.in.stream(main)
	if err != nil {
		return nil, err
	}
	if _, err := io.CopyN(io.Discard, content, t.skip); err != nil {
		return nil, err
	}
	if t.unit > 0 {
		content = wholeUnits(content, t.unit)
	}
	if t.decoder != nil {
		content = t.decoder.NewDecoder().Reader(content)
	}
	w := &window{line: 1, text: t, content: content}
	for err == nil && !w.ended && len(w.rest) < headBytes {
		err = w.extend()
	}
	return w, err
}

func wholeUnits(content io.Reader, unit int64) io.Reader {
	var total int64
	return readerFunc(func(p []byte) (int, error) {
		n, err := content.Read(p)
		if total += int64(n); errors.Is(err, io.EOF) && total%unit != 0 {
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
	if cap(w.block) < size {
		w.block = make([]byte, size)
	}
	n, err := io.ReadFull(w.content, w.block[:size])
	if w.ended = errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF); err != nil && !w.ended {
		return err
	}
	block, err := w.text.decode(w.block[:n])
	w.rest += string(block)
	return err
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

const notUTF8 = "the row has bytes that are not UTF-8; save the file in one encoding, or set `encoding`"
