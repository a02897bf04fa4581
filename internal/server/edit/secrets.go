package edit

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/ingest/postgres"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/secret"
	"github.com/tarndata/tarn/internal/server/route"
)

// use is a variable that one setting sends to a host.
type use struct{ variable, host, owner, key, setting string }

func usesOf(p *project.Project) (uses []use) {
	for _, c := range p.Connections() {
		for _, key := range slices.Sorted(maps.Keys(c.Settings)) {
			variables, _ := secret.Names(c.Settings[key]) // a malformed setting is a fault, and is never read
			if c.Postgres && postgres.UsesPasswordVariable(c.Settings[key]) {
				variables = append(variables, postgres.PasswordVariable)
			}
			for _, variable := range variables {
				uses = append(uses, use{variable, c.Host, c.Owner, key, c.Settings[key]})
			}
		}
	}
	return uses
}

// checkSecrets compares whole projects, since through a YAML alias an edit reaches more than its own definition.
// What an edit leaves as it was is the file's author's business.
func (d *Draft) checkSecrets() error {
	saved, _ := project.Load(d.dir)
	edited, _ := d.files.Load()
	allowed := saved.Lake.Secrets.Values()
	if !slices.Equal(allowed, edited.Lake.Secrets.Values()) {
		return route.Errorf(http.StatusForbidden, "this edit would change secrets: under lake:, which is edited only on disk")
	}
	if err := checkCredentialFiles(saved, edited); err != nil {
		return err
	}
	before := usesOf(saved)
	added := slices.DeleteFunc(usesOf(edited), func(u use) bool { return slices.Contains(before, u) })
	if len(added) == 0 {
		return nil
	}
	known, err := readHosts(saved.Dir)
	if err != nil {
		return err
	}
	known.add(before)
	for _, u := range added {
		switch {
		case !slices.Contains(allowed, u.variable):
			return route.Errorf(http.StatusForbidden, "%s: %s: uses the variable %s, and over the API a definition may name only those in lake.secrets; "+
				"on disk, list it in tarn.yaml as in lake: {secrets: [%[3]s]}, or make this edit there", u.owner, u.key, u.variable)
		case !known.allows(u):
			return route.Errorf(http.StatusForbidden, "%s: %s: would send the secret %s to a new host, which cannot be done over the API; "+
				"make this edit on disk, or use another variable from lake.secrets", u.owner, u.key, u.variable)
		}
	}
	return nil
}

// checkCredentialFiles refuses a new address that would read or send the content of one of the server's files.
func checkCredentialFiles(saved, edited *project.Project) error {
	before := saved.Connections()
	for _, c := range edited.Connections() {
		isKnown := slices.ContainsFunc(before, func(old project.Connection) bool {
			return old.Postgres == c.Postgres && old.Local == c.Local && old.Host == c.Host
		})
		if c.Local && !isKnown {
			return route.Errorf(http.StatusForbidden, "%s: this definition can read files of the server, so its address is set only on disk; make this edit there", c.Owner)
		}
		if parameter := postgres.CredentialFile(c.Settings["url"]); c.Postgres && !isKnown && parameter != "" {
			return route.Errorf(http.StatusForbidden, "%s: its address has %s, which reads credentials from a file of the server; make this edit on disk", c.Owner, parameter)
		}
	}
	return nil
}

// hostsFile remembers where each variable has gone, so that removing a definition does not free its secret for another host.
// A line has a variable and a hash of the host, whose text may hold a password.
const hostsFile = "secret-hosts"

// hosts is the set of the file's lines.
type hosts map[string]bool

func (u use) line() string { return fmt.Sprintf("%s %x", u.variable, sha256.Sum256([]byte(u.host))) }

func readHosts(dir string) (hosts, error) {
	text, err := os.ReadFile(filepath.Join(dir, project.StateDir, hostsFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	known := hosts{}
	for line := range strings.Lines(string(text)) {
		known[strings.TrimSpace(line)] = true
	}
	return known, nil
}

// add gives the lines that are new.
func (h hosts) add(uses []use) (lines []string) {
	for _, u := range uses {
		if line := u.line(); !h[line] {
			h[line], lines = true, append(lines, line)
		}
	}
	return lines
}

// allows lets a variable go where it has gone before, and one that was never used anywhere.
func (h hosts) allows(u use) bool {
	for line := range h {
		if strings.HasPrefix(line, u.variable+" ") {
			return h[u.line()]
		}
	}
	return true
}

// rememberHosts comes before each edit, which may remove the only definition that has a variable.
func rememberHosts(dir string) error {
	known, err := readHosts(dir)
	if err != nil {
		return err
	}
	saved, _ := project.Load(dir)
	lines := known.add(usesOf(saved))
	if len(lines) == 0 {
		return nil
	}
	file, err := os.OpenFile(filepath.Join(dir, project.StateDir, hostsFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(strings.Join(lines, "\n") + "\n")
	return errors.Join(err, file.Sync(), file.Close())
}
