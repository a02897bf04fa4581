package normalize

import (
	"fmt"
	"testing"

	"github.com/nyaruka/phonenumbers"
)

func TestSpellingsAgree(t *testing.T) {
	phone := func(country string) func(string) string {
		return func(value string) string { return Phone(value, country) }
	}
	for _, c := range []struct {
		normalize func(string) string
		want      string
		values    []string
	}{
		{Exact, "οδοσ é ", []string{"ΟΔΟΣ É ", "οδος e\u0301 "}},
		{Text, "obrienmuller", []string{"O'Brien-Müller", " o brien MULLER"}},
		{Text, "lukaszstrasse", []string{"Łukasz Straße", "ＬＵＫＡＳＺ STRASSE"}},
		{Text, "ガ", []string{"ガ", "ｶﾞ"}},
		{Email, "kim.lee+a@example.com", []string{" KIM.Lee+a@Example.com\t", "Kim <kim.lee+a@example.com>", `"mailto:kim.lee+a@example.com"`}},
		{Email, "kimlee@gmail.com", []string{"Kim.Lee+shop@googlemail.com"}},
		{Email, "", []string{"kim", "@example.com", "kim@", "noemail@shop.com", ""}},
		{phone(""), "+14155550134", []string{"+1 (415) 555-0134", "415.555.0134", "1-415-555-0134", "tel:+14155550134", "001 415 555 0134"}},
		{phone(""), "+14155550134", []string{"4155550134.0", "14155550134.00", "4155550134,0", "4.155550134E9", "1.4155550134e+10", "+1.4155550134"}},
		{phone(""), "+14155550000", []string{"415.555.0000", "4155550000.0"}},
		{phone("44.0"), "+442079460958", []string{"2079460958.0"}},
		{CaseSafe, "001A0000006Vm9rIAC", []string{"001A0000006Vm9r", " 001A0000006Vm9r", "001A0000006Vm9rIAC"}},
		{CaseSafe, "CUST00000012345", []string{"CUST00000012345"}},
		{phone(""), "+14155550134x12", []string{"415 555 0134 ext. 12"}},
		{phone(""), "+442079460958", []string{"+44 (0)20 7946 0958", "0044 20 7946 0958"}},
		{phone("44"), "+442079460958", []string{"020 7946 0958"}},
		{phone("gb"), "+442079460958", []string{"020 7946 0958"}},
		{phone("nowhere"), "02079460958", []string{"020 7946 0958"}},
		{phone(""), "5550134", []string{"555-0134"}},
		{phone(""), "", []string{"0000000000", "+1 999 999 9999", "123-456-7890", "12", "none", "+"}},
		{Address, "12 n main st 4", []string{"12 North Main Street, Apt. 4", "12 N. Main St #4"}},
		{Company, "smithandsons", []string{"Smith & Sons, Inc.", "SMITH AND SONS L.L.C."}},
	} {
		for _, value := range c.values {
			if got := c.normalize(value); got != c.want {
				t.Errorf("%q gives %q, want %q", value, got, c.want)
			}
		}
	}
}

func TestShortcutAgreesWithTheParser(t *testing.T) {
	for area := 200; area < 1000; area += 13 {
		for _, layout := range []string{"(%d) 555-0134", "+1%d5550134", "1 %d 155 0134"} {
			value := fmt.Sprintf(layout, area)
			number, err := phonenumbers.Parse(value, defaultRegion)
			if got := Phone(value, ""); err != nil || got != phonenumbers.Format(number, phonenumbers.E164) {
				t.Fatalf("%q gives %q, and the parser %v, %v", value, got, number, err)
			}
		}
	}
}

func TestPlaceholders(t *testing.T) {
	for want, values := range map[bool][]string{
		true: {"", " ", "--", "N/A", "NULL", "undefined", "000-00-0000", "999999999", "xxx", "1900-01-01", "test@test.com", "no-reply@shop.com",
			`\N`, "(null)", "<NA>", "NaT", "-1", " -1.0", "-999", "0.0", "2147483647", "#N/A", "#REF!", "#DIV/0!", "#NAME?", "#WERT!", "#¡VALOR!", "#Н/Д", "Err:502",
			"D41D8CD98F00B204E9800998ECF8427E", "da39a3ee5e6b4b0d3255bfef95601890afd80709", "47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU=",
			"j***@gmail.com", "j*n@shop.com", "kim@g•••.com", "jxxxx@shop.com", "redacted@shop.com", "***-**-1234", "XXX-XX-1234", "(415) 555-01xx",
			"1.23457E+15", "4,15555E+11", "4.16e9", "1E+15", "1234570000000000", "447912000000.0"},
		false: {"Ng", "X", "999", "10", "1970-01-01", "test@example.com", "@kim", "李", "N", "Nat", "1", "-12", "#1001", "1e10", "1.10", "4.155550134E9",
			"E*Trade", "Exxon", "alexxx@shop.com", "415 555 0134 x12", "003xx000004TmiQ", "1234567890123450", "4155550000"},
	} {
		for _, value := range values {
			if IsPlaceholder(value) != want {
				t.Errorf("IsPlaceholder(%q) should be %v", value, want)
			}
		}
	}
}
