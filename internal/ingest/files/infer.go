package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/tarndata/tarn/internal/ingest/files/heading"
	"github.com/tarndata/tarn/internal/ingest/files/source"
	"github.com/tarndata/tarn/internal/ingest/files/spelling"
	"github.com/tarndata/tarn/internal/schema"
)

// Infer reads a whole file and proposes the definition that would load it. A column whose meaning is in doubt stays
// text, with a note. Nested objects become a column per member.
func Infer(ctx context.Context, path string, o Options) (*Inferred, error) {
	if err := o.Check(); err != nil {
		return nil, err
	}
	apart := map[string]bool{}
	for {
		known := len(apart)
		if inferred, err := infer(ctx, path, o, apart); err != nil || len(apart) == known {
			return inferred, err
		}
	}
}

// infer takes names that differ only in case for one column, except those in apart. It adds to apart any that one
// record has in two spellings, and its result then does not hold.
func infer(ctx context.Context, path string, o Options, apart map[string]bool) (*Inferred, error) {
	table, err := source.Open(ctx, path, o.request(nil))
	if err != nil {
		return nil, err
	}
	defer table.Close()
	s := &survey{table: table, result: &Inferred{Options: o}, byPath: map[string]*profile{}, apart: apart}
	s.mark, _ = o.mark()
	for {
		row, err := table.Next()
		for i := len(s.top); i < len(table.Names); i++ {
			if s.top = append(s.top, s.profile(table.Names[i])); table.Types != nil {
				s.top[i].declared = table.Types[i]
			}
		}
		for i, p := range s.top {
			if p.path == "" && table.Names[i] != "" {
				s.top[i] = s.profile(table.Names[i])
			}
		}
		if errors.Is(err, io.EOF) {
			return s.conclude(), nil
		} else if err != nil {
			return nil, err
		}
		s.add(row)
	}
}

// survey profiles every column of a file.
type survey struct {
	table    *source.Table
	result   *Inferred
	mark     spelling.Reading
	top      []*profile // by position in the file
	all      []*profile
	byPath   map[string]*profile
	apart    map[string]bool
	faulty   int64
	firstBad string
	tagLine  int64 // of a row of tags under the header
	keys     keyBudget
}

func (s *survey) profile(path string) *profile {
	id := strings.ToLower(path)
	if s.apart[id] {
		id = "\x00" + path
	}
	if s.byPath[id] == nil {
		s.byPath[id] = &profile{path: path, distinct: map[uint64]struct{}{}}
		s.all = append(s.all, s.byPath[id])
	}
	return s.byPath[id]
}

func (s *survey) add(row *source.Row) {
	if s.result.Rows++; row.Fault != "" {
		if s.faulty++; s.faulty == 1 {
			s.firstBad = fmt.Sprintf("line %d: %s", row.Line, row.Fault)
		}
		return
	}
	if s.result.Rows == 1 && s.tagLine == 0 && !s.table.Growing && isTagRow(row.Cells) {
		s.result.Rows, s.tagLine = 0, row.Line
		return
	}
	for i, cell := range row.Cells[:min(len(row.Cells), len(s.top))] {
		s.observe(s.top[i], cell, 0)
	}
	s.keys.thin(s.all)
}

// hashtags() matches a cell of the Humanitarian Exchange Language, such as "#geo +lat".
var hashtags = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\s*#\pL\w*(\s*\+\pL\w*)*\s*$`) })

// isTagRow says whether a row only labels the columns, and so is no evidence of their types.
func isTagRow(cells []source.Cell) bool {
	tags := 0
	for _, cell := range cells {
		if hashtags().MatchString(cell.Text) {
			tags++
		} else if cell.Text != "" {
			return false
		}
	}
	return tags > 1
}

func (s *survey) observe(p *profile, cell source.Cell, depth int) {
	const deepest, mostMembers = 3, 100
	if cell.Kind != source.Absent && p.path != "" {
		if p.lastRow == s.result.Rows {
			s.apart[strings.ToLower(p.path)] = true
		}
		p.lastRow = s.result.Rows
	}
	if cell.Kind <= source.Null || isListed(s.result.Nulls, cell) {
		return
	}
	p.observe(cell, s.mark)
	if cell.Kind == source.Text && (s.table.Growing || depth > 0) {
		p.observeString(cell.Text)
	}
	s.keys.observe(p, cell.Text, s.result.Rows-s.faulty)
	if cell.Kind != source.Nested || cell.Text[0] != '{' || depth == deepest || p.whole || p.declared != schema.Null {
		p.whole = true
		return
	}
	for key, member := range cell.Members() {
		child := p.children[key]
		if child == nil {
			// An object with so many keys is a map, and stays JSON.
			if p.whole = len(p.children) == mostMembers || len(s.all) >= source.MaxColumns; p.whole {
				return
			}
			if p.children == nil {
				p.children = map[string]*profile{}
			}
			child = s.profile(p.path + "." + key)
			if p.children[strings.Clone(key)] = child; !slices.Contains(p.members, child) {
				p.members = append(p.members, child)
			}
		}
		s.observe(child, member, depth+1)
	}
}

func leaves(profiles []*profile, seen map[*profile]bool) (found []*profile) {
	for _, p := range profiles {
		switch {
		case seen[p] || strings.TrimSpace(p.path) == "":
		case p.whole || len(p.members) == 0:
			found = append(found, p)
		default:
			found = append(found, leaves(p.members, seen)...)
		}
		seen[p] = true
	}
	return found
}

func (s *survey) conclude() *Inferred {
	result, detected := s.result, s.table.Detected
	result.Records = cmp.Or(result.Records, detected.Records)
	result.Notes = s.table.Warnings
	if s.faulty > 0 {
		result.Notes = append(result.Notes, fmt.Sprintf("%d of %d rows will be rejected; the first is %s", s.faulty, result.Rows, s.firstBad))
	}
	profiles := leaves(s.top, map[*profile]bool{})
	file := fileEvidence{semicolons: detected.Delimiter == ";"}
	for _, p := range profiles {
		if p.meaning = heading.Split(p.path).Meaning(); p.isNumeric() && p.showsMark() {
			file.mark |= p.marks
		} else if p.isTime() {
			file.order |= p.orders
		}
	}
	taken := map[string]bool{"datasource": true, "datasourceobject": true}
	paths := make([]string, len(profiles))
	for i, p := range profiles {
		paths[i] = p.path
	}
	names := schema.PlainFields(paths)
	var quotedAmounts []string
	result.UnclearDates = map[string]UnclearDate{}
	for i, p := range profiles {
		column := Column{Source: p.path, Name: fieldName(names[i], i, taken)}
		if note := p.choose(&column, file); note != "" {
			result.Notes = append(result.Notes, fmt.Sprintf("%s is text: %s", column.Name, note))
		}
		if p.unclear != nil {
			p.unclear.Note = result.Notes[len(result.Notes)-1]
			result.UnclearDates[column.Name] = *p.unclear
		}
		if p.quoted && p.isNumeric() && p.meaning == heading.Amount {
			quotedAmounts = append(quotedAmounts, column.Name)
		}
		result.Columns = append(result.Columns, column)
	}
	if len(quotedAmounts) > 0 {
		result.Notes = append(result.Notes, "a JSON string stays text; to compute with these, give them a type such as number(18,2): "+strings.Join(quotedAmounts, ", "))
	}
	if s.tagLine > 0 {
		result.Notes = append(result.Notes, fmt.Sprintf("line %d is a row of tags, so it was left out of the types and the count; "+
			"a run rejects it if it has a tag in a field that is not text", s.tagLine))
	}
	result.KeyCandidates = keyCandidates(profiles, result.Columns, result.Rows-s.faulty)
	if s.keys.thinned > 0 && len(result.KeyCandidates) > 0 {
		result.Notes = append(result.Notes, "the file is large, so the key was checked for repeats on a sample of its values")
	}
	return result
}

// fieldName makes a header usable in SQL without quotes. A header that already is stays as written.
func fieldName(header string, position int, taken map[string]bool) string {
	plain := norm.NFC.String(header)
	name := strings.Join(strings.FieldsFunc(plain, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !unicode.IsMark(r)
	}), "_")
	if name != plain {
		name = strings.ToLower(name)
	}
	if name == "" {
		name = fmt.Sprintf("column_%d", position+1)
	} else if name[0] <= '9' || strings.HasPrefix(strings.ToLower(name), "kq_") {
		name = "column_" + name
	}
	unique := name
	for n := 2; taken[strings.ToLower(unique)]; n++ {
		unique = fmt.Sprintf("%s_%d", name, n)
	}
	taken[strings.ToLower(unique)] = true
	return unique
}
