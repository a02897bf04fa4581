package files_test

import (
	"testing"

	"github.com/tarndata/tarn/internal/ingest/files"
)

func TestJSON(t *testing.T) {
	cases := []readCase{
		{name: "empty array", content: "[]", fields: "id!"},
		{name: "empty holder", content: `{"count":0,"data":[]}`, fields: "id!"},
		{name: "absent, null and empty", content: `[{"id":1},{"ID":2,"v":null},{"id":3,"v":""}]`, fields: "id! v", want: "1|? / 2|~ / 3|"},
		{name: "exact numbers", content: `[{"a":12345678901234567890.12,"b":9007199254740993,"c":1.10}]`, fields: "a:number(30,2) b:integer c", want: "12345678901234567890.12|9007199254740993|1.10"},
		{name: "escapes", content: `[{"v\u00e9":"a\"\\\ud83d\ude00"}]`, fields: "vé", want: "a\"\\😀"},
		{name: "nested", content: `[{"a": {"B": {"c": 1}, "l": [1, "x y"]}, "d.e": 2}, {"a": null}, {"a": {}}]`, fields: "a.b.c a.l a.l.1 d.e", want: `1|[1,"x y"]|x y|2 / ~|~|~|? / ?|?|?|?`},
		{name: "found holder", content: `{"errors":[{"code":1}],"result":{"people":[{"id":1},{"id":2}]}}`, fields: "id!", want: "1 / 2"},
		{name: "usual holder", content: `{"id":"export","records":[{"id":1}]}`, fields: "id!", want: "1", warns: `["id"] beside`},
		{name: "one order", content: `{"id":1,"items":[{"id":7},{"id":8}]}`, fields: "id!", want: "1"},
		{name: "an order's lines", content: `{"id":1,"items":[{"id":7,"sku":"a"}]}`, fields: "id! sku", want: "7|a", warns: "beside"},
		{name: "names that differ in case", content: `[{"uN":"b"},{"un":"a","uN":"b"},{"un":"a"}]`, fields: "un uN", want: "?|b / a|b / a|?"},
		{name: "nested names that differ in case", content: `[{"p":{"uN":"b"}},{"p":{"un":"a","uN":"b"}}]`, fields: "p.un p.uN", want: "?|b / a|b"},
		{name: "an unread lookalike", content: `[{"un":"a","uN":"b"},{"uN":"b"}]`, fields: "un", want: "a / ?"},
		{name: "a lookalike found late", content: `[{"uN":"b"},{"un":"a","uN":"b"}]`, fields: "un", want: "b / a", warns: "has both"},
		{name: "two holders", content: `{"a":[{"id":1}],"b":[{"id":2}]}`, fields: "id!", fails: "`records`&\"a\" or \"b\""},
		{name: "named holder", content: `{"a":[{"id":1}],"b":{"c":[{"id":2}]}}`, options: files.Options{Records: "b.c"}, fields: "id!", want: "2"},
		{name: "wrong holder", content: `{"a":[{"id":1}]}`, options: files.Options{Records: "b"}, fields: "id!", fails: `no array under "b"`},
		{name: "one record", content: `{"id":1,"v":2,"items":[{"id":7}]}`, fields: "id! v", want: "1|2"},
		{name: "indented records", content: "{\n\"id\":1\n}\n{\n\"id\":2\n}", fields: "id!", want: "1 / 2"},
		{name: "bad elements", content: "[\n{\"id\":1},\n7,\n{\"id\":NaN},\n{\"id\":1,\"id\":2},\n{\"id\":2},\n]", fields: "id!", want: "1 / !3: / !4: / !5: / 2"},
		{name: "no key anywhere", content: `[{"v":1}]`, fields: "id! v", fails: `key column "id"`},
		{name: "cut after a record", content: `[{"id":1},`, fields: "id!", fails: "cut short"},
		{name: "cut in a record", content: `[{"id":1},{"id":"`, fields: "id!", fails: "cut short"},
		{name: "cut after the holder", content: `{"a":[{"id":1}]`, fields: "id!", fails: "cut short"},
		{name: "text after the end", content: "[{\"id\":1}]\noops", fields: "id!", fails: "line 2&oops"},
		{name: "bad lines", file: "t.jsonl", content: "{\"id\":\n\n{\"id\":1}\r\n[1]\n{\"id\":2}", fields: "id!", want: "!1: / 1 / !4: / 2"},
		{name: "cut line", file: "t.jsonl", content: "{\"id\":1}\n{\"id\":", fields: "id!", fails: "cut short&line 2"},
	}
	for i := range cases {
		if cases[i].file == "" {
			cases[i].file = "t.json"
		}
	}
	runCases(t, cases)
}
