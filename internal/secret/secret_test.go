package secret

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"testing"
)

func TestExpand(t *testing.T) {
	t.Setenv("FIRST", "a${SECOND}")
	t.Setenv("SECOND", "b")
	t.Setenv("BLANK", "")
	if got, err := Expand("${FIRST}/${SECOND}/$${FIRST}/$x"); err != nil || got != "a${SECOND}/b/${FIRST}/$x" {
		t.Errorf("got %q, %v", got, err)
	}
	for setting, want := range map[string]string{"${BLANK}": "no value for BLANK", "pass${word": "variable's name", "${}": "variable's name"} {
		if _, err := Expand(setting); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", setting, err, want)
		}
	}
}

func TestHideError(t *testing.T) {
	const token = `t0/k"en &`
	t.Setenv("TOKEN", token)
	t.Setenv("HOOK", "https://me:pw1@example.com/services/T123456")
	cause := fmt.Errorf("%s %q %s, login pw1, POST https://me:***@example.com/services/T123456, pw2: %w", token, token, url.QueryEscape(token), context.Canceled)
	err := HideError(cause, "Bearer ${TOKEN}", "${HOOK}", "postgres://me:pw2@db/x")
	const want = `${TOKEN} "${TOKEN}" ${TOKEN}, login ${HOOK}, POST https://me:***@example.com${HOOK}, ***: context canceled`
	if err.Error() != want || !errors.Is(err, context.Canceled) || errors.Unwrap(err) != nil {
		t.Errorf("got %v", err)
	}
	if HideError(nil, "${TOKEN}") != nil {
		t.Error("no error became one")
	}
}
