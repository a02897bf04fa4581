package duck

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/tarndata/tarn/internal/schema"
)

// longestMadeText bounds REPEAT and the paddings, whose results lie outside the engine's memory limit.
const longestMadeText = 1 << 20

var errTextTooLong = fmt.Errorf("overflow: the text would be longer than %d characters; check the count", longestMadeText)

func onText(body func(text string) schema.Value) goBody {
	return func(args schema.Row, _ schema.Type) (schema.Value, error) { return body(args[0].(string)), nil }
}

func proper(text string) schema.Value {
	inWord := false
	return strings.Map(func(r rune) rune {
		continues := inWord
		if inWord = unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r); continues {
			return unicode.ToLower(r)
		}
		return unicode.ToTitle(r)
	}, text)
}

func soundex(text string) schema.Value {
	const codes = "0123012-02245501262301-202" // A to Z: a vowel parts equal codes, H and W do not
	var code []byte
	var last byte
	for _, letter := range strings.ToUpper(text) {
		if letter < 'A' || letter > 'Z' {
			continue
		}
		digit := codes[letter-'A']
		if code == nil {
			code = []byte{byte(letter)}
		} else if digit > '0' && digit != last {
			code = append(code, digit)
		}
		if digit != '-' {
			last = digit
		}
	}
	if code == nil {
		return ""
	}
	return (string(code) + "000")[:4]
}

var gzipWriters = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}

func compress(text string) schema.Value {
	var packed bytes.Buffer
	writer := gzipWriters.Get().(*gzip.Writer)
	defer gzipWriters.Put(writer)
	writer.Reset(&packed)
	_, _ = writer.Write([]byte(text)) // a buffer takes everything
	_ = writer.Close()
	return "COMPRESSED~" + base64.StdEncoding.EncodeToString(packed.Bytes())
}

func decodeBase64(text string) schema.Value {
	decoded, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(text, "=\r\n"))
	if err != nil || !utf8.Valid(decoded) {
		return nil
	}
	return string(decoded)
}

func decodeURL(text string) schema.Value {
	decoded, err := url.QueryUnescape(text)
	if err != nil || !utf8.ValidString(decoded) {
		return nil
	}
	return decoded
}

func sha2(args schema.Row, _ schema.Type) (schema.Value, error) {
	data := []byte(args[0].(string))
	switch args[1].(int64) {
	case 224:
		return fmt.Sprintf("%x", sha256.Sum224(data)), nil
	case 384:
		return fmt.Sprintf("%x", sha512.Sum384(data)), nil
	}
	return fmt.Sprintf("%x", sha512.Sum512(data)), nil
}

func character(args schema.Row, _ schema.Type) (schema.Value, error) {
	if code := args[0].(int64); code >= 0 && code <= unicode.MaxRune && utf8.ValidRune(rune(code)) {
		return string(rune(code)), nil
	}
	return nil, nil
}

func repeat(args schema.Row, _ schema.Type) (schema.Value, error) {
	text, times := args[0].(string), args[1].(int64)
	if text == "" || times <= 0 {
		return "", nil
	}
	if times > 1 && times > longestMadeText/int64(utf8.RuneCountInString(text)) {
		return nil, errTextTooLong
	}
	return strings.Repeat(text, int(times)), nil
}

func pad(left bool) goBody {
	return func(args schema.Row, _ schema.Type) (schema.Value, error) {
		text, length, fill := []rune(args[0].(string)), int(max(0, args[1].(int64))), []rune(args[2].(string))
		if length <= len(text) || len(fill) == 0 {
			return string(text[:min(length, len(text))]), nil
		}
		if length > longestMadeText {
			return nil, errTextTooLong
		}
		missing := length - len(text)
		filling := string(slices.Repeat(fill, missing/len(fill)+1)[:missing])
		if left {
			return filling + args[0].(string), nil
		}
		return args[0].(string) + filling, nil
	}
}

// nthPlace is INSTR with a start and an occurrence. Occurrences may overlap, and a start of 0 means 1.
func nthPlace(args schema.Row, _ schema.Type) (schema.Value, error) {
	text, part, from, nth := []rune(args[0].(string)), []rune(args[1].(string)), args[2].(int64), args[3].(int64)
	last := int64(len(text) - len(part))
	at, step := max(from, 1)-1, int64(1)
	if from < 0 {
		at, step = min(int64(len(text))+from, last), -1
	}
	for ; nth > 0 && at >= 0 && at <= last; at += step {
		if slices.Equal(text[at:][:len(part)], part) {
			if nth--; nth == 0 {
				return at + 1, nil
			}
		}
	}
	return int64(0), nil
}

func substringIndex(args schema.Row, _ schema.Type) (schema.Value, error) {
	separator, n := args[1].(string), int(args[2].(int64))
	if separator == "" {
		return "", nil
	}
	parts := strings.Split(args[0].(string), separator)
	if n < 0 {
		return strings.Join(parts[max(0, len(parts)+n):], separator), nil
	}
	return strings.Join(parts[:min(n, len(parts))], separator), nil
}

// levenshtein counts characters, where DuckDB's counts bytes.
func levenshtein(args schema.Row, _ schema.Type) (schema.Value, error) {
	b := []rune(args[1].(string))
	costs := make([]int, len(b)+1)
	for j := range costs {
		costs[j] = j
	}
	for _, letter := range args[0].(string) {
		diagonal := costs[0]
		costs[0]++
		for j, other := range b {
			if letter != other {
				diagonal++
			}
			diagonal, costs[j+1] = costs[j+1], min(diagonal, costs[j]+1, costs[j+1]+1)
		}
	}
	return int64(costs[len(b)]), nil
}
