package source

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/tarndata/tarn/internal/ingest/files/spelling"
)

// numberStyle is what a cell's format says that its number means.
type numberStyle struct {
	date, clock, percent bool
	padTo                int // digits, for codes shown with leading zeros
}

func (b *workbook) readStyles(name string) error {
	if b.parts[name] == nil {
		return nil
	}
	type format struct {
		ID   int    `xml:"numFmtId,attr"`
		Code string `xml:"formatCode,attr"`
	}
	var styles struct {
		Custom []format `xml:"numFmts>numFmt"`
		Cells  []format `xml:"cellXfs>xf"`
	}
	if err := b.decode(name, &styles); err != nil {
		return err
	}
	custom := map[int]numberStyle{}
	for _, format := range styles.Custom {
		custom[format.ID] = styleOf(format.Code)
	}
	for _, cell := range styles.Cells {
		style, ok := custom[cell.ID]
		if !ok {
			style = builtInStyle(cell.ID)
		}
		b.styles = append(b.styles, style)
	}
	return nil
}

func builtInStyle(id int) numberStyle {
	switch {
	case id == 9 || id == 10:
		return numberStyle{percent: true}
	case id == 22:
		return numberStyle{date: true, clock: true}
	case id >= 18 && id <= 21, id == 32, id == 33, id >= 45 && id <= 47:
		return numberStyle{clock: true}
	case id >= 14 && id <= 17, id >= 27 && id <= 36, id >= 50 && id <= 58:
		return numberStyle{date: true}
	}
	return numberStyle{}
}

var (
	elapsed    = regexp.MustCompile(`\[(h+|m+|s+)\]`)
	decoration = regexp.MustCompile(`"[^"]*"|[\\_*].|\[[^\]]*\]|general`)
)

func styleOf(code string) (style numberStyle) {
	if len(code) > 1 && strings.Trim(code, "0") == "" {
		return numberStyle{padTo: min(len(code), 40)}
	}
	code = decoration.ReplaceAllString(elapsed.ReplaceAllString(strings.ToLower(code), "h"), "")
	code, _, _ = strings.Cut(code, ";")
	style.clock = strings.ContainsAny(code, "hs")
	style.date = strings.ContainsAny(code, "yd") || !style.clock && strings.Contains(code, "m")
	style.percent = strings.Contains(code, "%")
	return style
}

// cell reads a stored number to the 15 digits that a spreadsheet shows, so that 0.1+0.2 is 0.3.
func (s numberStyle) cell(stored string, from1904 bool) Cell {
	value, err := strconv.ParseFloat(stored, 64)
	if err != nil || math.IsNaN(value) || math.IsInf(value, 0) {
		return Cell{Text, stored}
	}
	if moment, ok := spelling.FromSerial(value, from1904); ok && (s.date || s.clock) {
		switch {
		case !s.date:
			return Cell{Text, fmt.Sprintf("%02d%s", int(value*24+1e-7), moment.Format(":04:05.999"))}
		case !s.clock && value == math.Trunc(value):
			return Cell{Time, moment.Format(time.DateOnly)}
		}
		return Cell{Time, moment.Format("2006-01-02T15:04:05.999")}
	}
	text := stored
	if _, err := strconv.ParseInt(stored, 10, 64); err != nil {
		value, _ = strconv.ParseFloat(strconv.FormatFloat(value, 'e', 14, 64), 64)
		text = string(appendFloat(nil, value, 64))
	}
	if s.percent {
		return Cell{Fraction, text}
	}
	if len(text) < s.padTo && !strings.ContainsAny(text, "-.e") {
		text = strings.Repeat("0", s.padTo-len(text)) + text
	}
	return Cell{Number, text}
}
