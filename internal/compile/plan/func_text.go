package plan

import (
	"regexp"
	"strings"

	"github.com/tarndata/tarn/internal/compile/plan/pattern"
	"github.com/tarndata/tarn/internal/schema"
)

func textFunctions() []*Function {
	text, integer, boolean := gives(schema.Text), gives(schema.Integer), gives(schema.Boolean)
	withSpace := gives(schema.Text, Text(" "))
	return group("Text",
		define("concat", "a:text+", "The values joined. Null if any is null.", buildConcat),
		define("concat_ws", "separator:text a:text+", "The values, and the elements of lists, joined by a separator. Nulls are skipped.", buildConcatWith),
		define("length len char_length character_length", "s:text", "The number of characters.", integer),
		define("octet_length", "s:text", "The number of bytes in UTF-8.", integer),
		define("lower lcase", "s:text", "In lower case.", text),
		define("upper ucase", "s:text", "In upper case.", text),
		define("proper initcap", "s:text", "Each word with a capital first letter and the rest in lower case.", text),
		define("trim btrim", "s:text characters:text?", "Without spaces, or those characters, at either end.", withSpace),
		define("ltrim", "s:text characters:text?", "Without spaces, or those characters, at the start.", withSpace),
		define("rtrim", "s:text characters:text?", "Without spaces, or those characters, at the end.", withSpace),
		define("substring substr mid", "s:text from:integer count:integer?",
			"The part that starts at `from`, counted from 1, or from the end if negative. Outside SQL, 0 means 1.", buildSubstring),
		define("left", "s:text count:integer", "The first characters. A negative count leaves out the last ones.", text),
		define("right", "s:text count:integer", "The last characters. A negative count leaves out the first ones.", text),
		define("lpad", "s:text length:integer fill:text?", "Filled on the left, or cut, to that length.", withSpace),
		define("rpad", "s:text length:integer fill:text?", "Filled on the right, or cut, to that length.", withSpace),
		define("overlay", "s:text new:text from:integer count:integer?", "With `count` characters from `from` on replaced; by default, as many as `new` has.", func(c *call) Expr {
			after := Apply("+", schema.Integer, c.args[2], c.arg(3, Apply("length", schema.Integer, c.args[1])))
			before := Apply("left", schema.Text, c.args[0], Apply("-", schema.Integer, c.args[2], Int(1)))
			return Apply("concat", schema.Text, before, c.args[1], Apply("substring", schema.Text, c.args[0], after))
		}).writtenAs("OVERLAY(s PLACING new FROM from [FOR count])"),
		define("repeat", "s:text times:integer", "The text that many times.", text),
		define("space", "count:integer", "That many spaces.", func(c *call) Expr { return Apply("repeat", schema.Text, Text(" "), c.args[0]) }),
		define("reverse", "s:text", "The characters in reverse.", text),
		define("replace substitute", "s:text old:text new:text?", "With each `old` replaced by `new`, or removed. `old` is plain text.", gives(schema.Text, Text(""))),
		define("translate", "s:text from:text to:text", "With each character of `from` replaced by the one at its place in `to`, or removed.", text),
		define("strip_accents unaccent", "s:text", "Without accents.", text),
		define("instr strpos", "s:text part:text from:integer? nth:integer?",
			"The place of `part`, from 1, or 0. Finds the `nth` one from `from`, backwards if that is negative.", func(c *call) Expr {
				if len(c.args) == 2 {
					return integer(c)
				}
				return Apply("instr_nth", schema.Integer, c.args[0], c.args[1], c.args[2], c.arg(3, Int(1)))
			}),
		define("position locate find charindex", "part:text s:text from:integer?", "`INSTR` with the part first. Also `POSITION(part IN s)`.", func(c *call) Expr {
			if len(c.args) == 2 {
				return Apply("instr", schema.Integer, c.args[1], c.args[0])
			}
			return Apply("instr_nth", schema.Integer, c.args[1], c.args[0], c.args[2], Int(1))
		}),
		define("contains", "s:text part:text", "Whether the text holds `part`, or the list has it as an element.", func(c *call) Expr {
			if c.args[0].Type() == schema.List {
				return Apply("array_contains", schema.Boolean, c.args...)
			}
			return boolean(c)
		}),
		define("starts_with startswith begins", "s:text start:text", "Whether the text starts that way.", boolean),
		define("ends_with endswith", "s:text end:text", "Whether the text ends that way.", boolean),
		define("split_part", "s:text separator:text n:integer", "The `n`th part, from 1, or from the end if negative. Empty if there is none.", text),
		define("substring_index", "s:text separator:text n:integer", "All before the `n`th separator, or if negative all after the `n`th from the end.", text),
		define("ascii unicode", "s:text", "The first character's code point, or 0.", integer),
		define("chr char", "code:integer", "The character with that code point, or null.", text),
		define("levenshtein editdistance", "a:text b:text", "The fewest one-character edits that turn `a` into `b`.", integer),
		define("jaro_winkler_similarity", "a:text b:text", "How alike two texts are, from 0 to 1.", gives(schema.Float)),
		define("soundex", "s:text", "A four-character code of how a name sounds in English.", text),
	)
}

func buildConcat(c *call) Expr { return Apply("concat", schema.Text, c.args...) }

func buildConcatWith(c *call) Expr {
	for i, arg := range c.args {
		if i > 0 && arg.Type() == schema.List {
			c.args[i] = Apply("nullif", schema.Text, Apply("array_join", schema.Text, arg, c.args[0]), Text(""))
		}
	}
	return Apply("concat_ws", schema.Text, c.args...)
}

func buildSubstring(c *call) Expr {
	if from, fixed := constant[int64](c.args[1]); c.dialect.loose() && (!fixed || from == 0) {
		c.args[1] = Apply("zero_as_one", schema.Integer, c.args[1])
	}
	return Apply("substring", schema.Text, c.args...)
}

func hashFunctions() []*Function {
	text := gives(schema.Text)
	return group("Hashes and encodings",
		define("md5", "s:text", "The MD5 digest, in lower-case hexadecimal.", text),
		define("sha1 sha", "s:text", "The SHA-1 digest, in lower-case hexadecimal.", text),
		define("sha256", "s:text", "The SHA-256 digest, in lower-case hexadecimal.", text),
		define("sha2", "s:text bits:integer?", "The SHA-2 digest of 224, 256 (the default), 384 or 512 bits.", func(c *call) Expr {
			switch bits, _ := constant[int64](c.arg(1, Int(256))); bits {
			case 256:
				return Apply("sha256", schema.Text, c.args[0])
			case 224, 384, 512:
				return text(c)
			}
			return c.failf(schema.Text, "bits must be 224, 256, 384 or 512")
		}),
		define("hash", "part+", "An integer from 0 up that depends only on `KEY(part, ...)`: the first 60 bits of its MD5.", func(c *call) Expr {
			return Apply("hash", schema.Integer, Key(c.args...))
		}),
		define("hex to_hex", "x", "An integer, or a text's bytes, in upper-case hexadecimal.", func(c *call) Expr {
			if c.args[0].Type().IsNumeric() {
				return Apply("hex", schema.Text, c.as("integer", c.args[0]))
			}
			return Apply("hex", schema.Text, c.as("text", c.args[0]))
		}),
		define("encode_base64 base64 to_base64", "s:text", "The text's UTF-8 bytes in Base64.", text),
		define("decode_base64 unbase64 from_base64", "s:text", "The text that Base64 holds, or null if it holds none.", text),
		define("compress", "s:text", "`COMPRESSED~`, then the text gzipped and in Base64.", text),
		define("url_encode", "s:text", "With reserved characters written as `%XX`.", text),
		define("url_decode", "s:text", "With `%XX` and `+` read back, or null if the text is malformed.", text),
	)
}

func regexFunctions() []*Function {
	return group("Regular expressions",
		define("regexp_like regexp_matches regexp_contains regexp rlike", "s:text regex:text flags:text?", "Whether any part of the text matches. The flags are `i`, `m` and `s`.",
			func(c *call) Expr {
				return Apply("regexp_like", schema.Boolean, c.args[0], c.regex(c.args[1], c.flags(2)))
			}),
		define("regexp_replace", "s:text regex:text new:text? flags:text?",
			"With every match replaced; `$1` or `\\1` in a constant `new` is a group. Given flags, only the first match, unless they include `g`.", buildRegexpReplace),
		define("regexp_extract", "s:text regex:text group:integer?", "The first match's group: by default 1, or the whole match if there are no groups. Empty if nothing matches.",
			func(c *call) Expr { return c.extract("regexp_extract", schema.Text) }),
		define("regexp_substr extract", "s:text regex:text", "The first match, or null.", func(c *call) Expr {
			return Apply("regexp_substr", schema.Text, c.args[0], c.regex(c.args[1], ""))
		}),
		define("regexp_extract_all", "s:text regex:text group:integer?", "The list of that group of every match.",
			func(c *call) Expr { return c.extract("regexp_extract_all", schema.List) }),
		define("regexp_count", "s:text regex:text", "The number of matches.", func(c *call) Expr {
			return Apply("regexp_count", schema.Integer, c.args[0], c.regex(c.args[1], ""))
		}),
	)
}

func (c *call) flags(i int) string {
	flags, fixed := constant[string](c.arg(i, Text("")))
	if !fixed || strings.Trim(flags, "gimsc") != "" {
		c.failf(schema.Text, "flags must be a constant made of g, i, m and s")
	}
	return flags
}

// regex checks a constant regular expression, and puts the flags into it.
func (c *call) regex(e Expr, flags string) Expr {
	prefix := ""
	if flags = strings.NewReplacer("g", "", "c", "").Replace(flags); flags != "" {
		prefix = "(?" + flags + ")"
	}
	text, fixed := constant[string](e)
	if !fixed {
		return Apply("concat", schema.Text, Text(prefix), e)
	}
	text, err := pattern.ToRE2(prefix + text)
	if err != nil {
		return c.failf(schema.Text, "%w; the syntax is RE2, which has no lookaround or backreferences", err)
	}
	return Text(text)
}

// groupsIn counts the groups of a constant regular expression.
func groupsIn(regex Expr) (count int, known bool) {
	if text, fixed := constant[string](regex); fixed {
		if compiled, err := regexp.Compile(text); err == nil {
			return compiled.NumSubexp(), true
		}
	}
	return 0, false
}

func (c *call) extract(name string, t schema.Type) Expr {
	regex := c.regex(c.args[1], "")
	groups, known := groupsIn(regex)
	number, fixed := constant[int64](c.arg(2, Int(int64(min(groups, 1)))))
	if !fixed || number < 0 || number > 9 || known && number > int64(groups) {
		return c.failf(t, "the group must be a constant from 0 to 9 that the regular expression has")
	}
	return Apply(name, t, c.args[0], regex, Int(number))
}

var replacementPart = regexp.MustCompile(`[$\\]\d|\\[$\\]?`)

func buildRegexpReplace(c *call) Expr {
	flags, scope := c.flags(3), "g"
	if (len(c.args) == 4 || c.dialect == Data360) && !strings.Contains(flags, "g") {
		scope = "c"
	}
	regex, replacement := c.regex(c.args[1], flags), c.arg(2, Text(""))
	if text, fixed := constant[string](replacement); fixed {
		groups, known := groupsIn(regex)
		replacement = Text(replacementPart.ReplaceAllStringFunc(text, func(part string) string {
			switch part {
			case `\$`:
				return "$"
			case `\`, `\\`:
				return `\\`
			}
			if known && int(part[1]-'0') > groups {
				c.failf(schema.Text, `the regular expression has no group %s; write \$ for a dollar sign`, part)
			}
			return `\` + part[1:]
		}))
	} else {
		replacement = Apply("replace", schema.Text, replacement, Text(`\`), Text(`\\`))
	}
	return Apply("regexp_replace", schema.Text, c.args[0], regex, replacement, Text(scope))
}
