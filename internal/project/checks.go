package project

import (
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"time"
	"unicode"

	"github.com/tarndata/tarn/internal/schema"
	"github.com/tarndata/tarn/internal/secret"
)

// decoder fills definitions from YAML and collects what is wrong with them.
type decoder struct {
	drafted  map[string]string // texts to read in place of files
	project  *Project
	problems []Problem
	faults   int
	// subject names the definition being read, for messages.
	subject string
	// misread is set while checking a map that had an unknown key, which may be the one that seems to be missing.
	misread bool
}

func (d *decoder) report(problem Problem) {
	if d.subject != "" {
		problem = problem.Of(d.subject)
	}
	d.problems = append(d.problems, problem)
}

func (d *decoder) faultf(at Position, format string, args ...any) {
	d.faults++
	d.report(Faultf(at, format, args...))
}

// missing reports an absent key, unless a mistyped one was reported in its place.
func (d *decoder) missing(at Position, format string, args ...any) {
	if !d.misread {
		d.faultf(at, format, args...)
	}
}

func (d *decoder) exactlyOne(source Source, keys ...string) {
	if d.atMostOne(source, keys...) == 0 {
		d.missing(source.At, "needs one of %s", listOf(keys, "%s:", "or"))
	}
}

func (d *decoder) atMostOne(source Source, keys ...string) int {
	var given []string
	for _, key := range keys {
		if source.Has(key) {
			given = append(given, key)
		}
	}
	if len(given) > 1 {
		d.faultf(source.Place(given[1]), "%s cannot go together here; keep one", listOf(given, "%s:", "and"))
	}
	return len(given)
}

func (d *decoder) distinctNames(names Names) {
	seen := map[string]bool{}
	for _, name := range names {
		id := schema.FieldID(name.Value)
		if seen[id] {
			d.faultf(name.At, "%q is listed twice; remove one", name.Value)
		}
		seen[id] = true
	}
}

// checkReferences reports a malformed ${NAME}. Whether the variable is set matters only when it is used.
func (d *decoder) checkReferences(source Source, key, setting string) bool {
	_, err := secret.Names(setting)
	if err != nil {
		d.faultf(source.Place(key), "%s: %v", key, err)
	}
	return err == nil
}

func (d *decoder) checkSecret(source Source, key, setting string) {
	if d.checkReferences(source, key, setting) && setting != "" && !strings.Contains(setting, "${") {
		d.report(Warningf(source.Place(key), "%s: is written in the file; put it in the environment and write \"${NAME}\" here", key))
	}
}

func (s *PostgresSource) check(d *decoder) { d.checkReferences(s.Source, "url", s.URL) }

func (l *Lake) check(d *decoder) {
	d.checkReferences(l.Source, "warehouse", l.Warehouse.Value)
	d.checkCatalog(l)
	if _, token, _ := strings.Cut(l.Spark.Value, ";token="); d.checkReferences(l.Source, "spark", l.Spark.Value) && token != "" && !strings.HasPrefix(token, "${") {
		d.report(Warningf(l.Place("spark"), "spark: has its token written in the file; put it in the environment and write token=${NAME} here"))
	}
	const leastMemory = 256 << 20
	if l.Memory != 0 && l.Memory < leastMemory {
		d.faultf(l.Place("memory"), "memory: is too small to run in; give at least 256MiB")
	}
}

// checkCatalog never quotes the setting, which may hold a password.
func (d *decoder) checkCatalog(l *Lake) {
	if l.Has("lease") && (l.Lease < time.Second || l.Lease > time.Hour) {
		d.faultf(l.Place("lease"), "lease: is from 1s to 1h; leave it out for the default")
	}
	setting := l.Catalog.Value
	if !d.checkReferences(l.Source, "catalog", setting) || setting == "" || strings.Contains(setting, "${") || filepath.Clean(setting) == StateDir {
		return
	}
	if !strings.HasPrefix(setting, "postgres://") && !strings.HasPrefix(setting, "postgresql://") {
		d.faultf(l.Place("catalog"), "catalog: is a URL that starts with postgres://; leave it out for SQLite in %s/", StateDir)
	} else if address, err := url.Parse(setting); err == nil {
		if _, has := address.User.Password(); has || address.Query().Has("password") {
			d.checkSecret(l.Source, "catalog", setting)
		}
	}
}

// listOf prints "a, b or c".
func listOf(words []string, format, conjunction string) string {
	printed := make([]string, len(words))
	for i, word := range words {
		printed[i] = fmt.Sprintf(format, word)
	}
	last := len(printed) - 1
	if last < 1 {
		return strings.Join(printed, "")
	}
	return strings.Join(printed[:last], ", ") + " " + conjunction + " " + printed[last]
}

func notWordRune(r rune) bool {
	return r != '_' && !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark)
}
