package source

import (
	"archive/zip"
	"bufio"
	"encoding/binary"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"strconv"
	"strings"
)

// workbook is an xlsx file's directory. Spreadsheet libraries hold the whole archive in memory, and their row
// streams hide a cell's type and format, so the few parts that matter are read here.
type workbook struct {
	in       *input
	parts    map[string]*zip.File
	sheets   []sheetEntry
	from1904 bool
	styles   []numberStyle
	// Shared text i is texts[ends[i]:ends[i+1]].
	texts, ends *spool
}

type sheetEntry struct {
	Name  string `xml:"name,attr"`
	State string `xml:"state,attr"`
	ID    string `xml:"id,attr"`
	part  string
}

// damagedWorkbook does not wrap its cause, which may be io.EOF.
func damagedWorkbook(cause error) error {
	return fmt.Errorf("the workbook is cut short or damaged (%s); save it again", cause.Error())
}

func readWorkbook(in *input, t *Table) (*workbook, error) {
	content, size, err := in.randomAccess(t)
	if err != nil {
		return nil, err
	}
	archive, err := zip.NewReader(content, size)
	if err != nil {
		return nil, damagedWorkbook(err)
	}
	b := &workbook{in: in, parts: map[string]*zip.File{}, texts: t.newSpool(), ends: t.newSpool()}
	for _, file := range archive.File {
		b.parts[strings.ToLower(strings.TrimPrefix(strings.ReplaceAll(file.Name, `\`, "/"), "/"))] = file
	}
	if b.parts["xl/workbook.xml"] == nil {
		return nil, errors.New("this zip archive is not an xlsx workbook; unpack it, or save it as .xlsx or CSV")
	}
	var book struct {
		Properties struct {
			From1904 bool `xml:"date1904,attr"`
		} `xml:"workbookPr"`
		Sheets []sheetEntry `xml:"sheets>sheet"`
	}
	var links struct {
		All []struct {
			ID     string `xml:"Id,attr"`
			Type   string `xml:"Type,attr"`
			Target string `xml:"Target,attr"`
		} `xml:"Relationship"`
	}
	if err := errors.Join(b.decode("xl/workbook.xml", &book), b.decode("xl/_rels/workbook.xml.rels", &links)); err != nil {
		return nil, err
	}
	b.from1904 = book.Properties.From1904
	sheetParts, byType := map[string]string{}, map[string]string{"styles": "xl/styles.xml", "sharedStrings": "xl/sharedstrings.xml"}
	for _, link := range links.All {
		part, absolute := strings.CutPrefix(strings.ToLower(link.Target), "/")
		if !absolute {
			part = path.Join("xl", part)
		}
		if byType[path.Base(link.Type)] = part; path.Base(link.Type) == "worksheet" {
			sheetParts[link.ID] = part
		}
	}
	for _, sheet := range book.Sheets {
		if sheet.part = sheetParts[sheet.ID]; sheet.part != "" {
			b.sheets = append(b.sheets, sheet)
		}
	}
	if err := b.readStyles(byType["styles"]); err != nil {
		return nil, err
	}
	return b, b.readTexts(byType["sharedStrings"])
}

// part is an XML stream that refuses to read more than a row's worth between marks.
type part struct {
	*xml.Decoder
	io.Closer
	size, read, marked int64
	refusal            error
}

func (b *workbook) open(name string) (*part, error) {
	file := b.parts[name]
	if file == nil {
		return nil, damagedWorkbook(fmt.Errorf("%s is missing", name))
	}
	if err := checkExpansion(min(b.in.size, int64(file.CompressedSize64)), int64(file.UncompressedSize64)); err != nil {
		return nil, err
	}
	content, err := file.Open()
	if err != nil {
		return nil, damagedWorkbook(err)
	}
	p := &part{Closer: content, size: int64(file.UncompressedSize64)}
	p.Decoder = xml.NewDecoder(bufio.NewReaderSize(readerFunc(func(buffer []byte) (int, error) {
		if p.refusal = b.in.ctx.Err(); p.read-p.marked > MaxRowBytes {
			p.refusal = errTooLong
		}
		if p.refusal != nil {
			return 0, p.refusal
		}
		n, err := content.Read(buffer)
		p.read += int64(n)
		return n, err
	}), 64<<10))
	return p, nil
}

func (p *part) explain(err error) error {
	if p.refusal != nil {
		return p.refusal
	}
	return damagedWorkbook(err)
}

// seek moves past the next start tag of that name, and gives io.EOF at the sound end of the part.
func (p *part) seek(name string) (xml.StartElement, error) {
	for {
		p.marked = p.read
		token, err := p.Token()
		if errors.Is(err, io.EOF) {
			return xml.StartElement{}, io.EOF
		} else if err != nil {
			return xml.StartElement{}, p.explain(err)
		}
		if start, ok := token.(xml.StartElement); ok && start.Name.Local == name {
			return start, nil
		}
	}
}

// content consumes the rest of a cell or shared text, and gives its value, or its runs without phonetic guides.
func (p *part) content() (text string, formula bool, err error) {
	var value []byte
	for depth, wanted := 1, false; depth > 0; {
		token, err := p.Token()
		if err != nil {
			return "", false, p.explain(err)
		}
		switch token := token.(type) {
		case xml.StartElement:
			if token.Name.Local == "rPh" {
				if err := p.Skip(); err != nil {
					return "", false, p.explain(err)
				}
				continue
			}
			depth++
			wanted, formula = token.Name.Local == "t" || token.Name.Local == "v", formula || token.Name.Local == "f"
		case xml.EndElement:
			depth, wanted = depth-1, false
		case xml.CharData:
			if wanted {
				value = append(value, token...)
			}
		}
	}
	if text = string(value); strings.Contains(text, "_x") {
		text = escapedCharacter.ReplaceAllStringFunc(text, func(escape string) string {
			code, _ := strconv.ParseUint(escape[2:6], 16, 16)
			return string(rune(code))
		})
	}
	return text, formula, nil
}

var escapedCharacter = regexp.MustCompile(`_x[0-9A-Fa-f]{4}_`)

func (b *workbook) decode(name string, into any) error {
	p, err := b.open(name)
	if err != nil {
		return err
	}
	defer p.Close()
	if err := p.Decode(into); err != nil {
		return p.explain(err)
	}
	return nil
}

func (b *workbook) readTexts(name string) error {
	if b.parts[name] == nil {
		return nil
	}
	p, err := b.open(name)
	if err != nil {
		return err
	}
	defer p.Close()
	for {
		if err := binary.Write(b.ends, binary.LittleEndian, b.texts.size); err != nil {
			return err
		}
		if _, err := p.seek("si"); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		text, _, err := p.content()
		if err != nil {
			return err
		}
		if _, err := b.texts.Write([]byte(text)); err != nil {
			return err
		}
	}
}

func (b *workbook) sharedText(index string) (string, error) {
	var bounds [16]byte
	position, err := strconv.ParseUint(index, 10, 32)
	if err == nil {
		_, err = b.ends.ReadAt(bounds[:], int64(position)*8)
	}
	if err != nil {
		return "", damagedWorkbook(fmt.Errorf("shared text %.20q is missing", index))
	}
	start, end := binary.LittleEndian.Uint64(bounds[:]), binary.LittleEndian.Uint64(bounds[8:])
	text := make([]byte, end-start)
	_, err = b.texts.ReadAt(text, int64(start))
	return string(text), err
}
