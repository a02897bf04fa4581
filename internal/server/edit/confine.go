package edit

import (
	"errors"
	"io/fs"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tarndata/tarn/internal/server/route"
)

// confinement keeps paths inside a project, and out of what is hidden in it: .tarn, and also .env, .git and the like.
type confinement struct {
	root    string // with links resolved
	written string // the path being checked, for messages
}

func confine(dir, written string) (confinement, []string, error) {
	root, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return confinement{}, nil, err
	}
	// Spellings that readers take in different ways are refused: a backslash, .., ~ and space at either end.
	c := confinement{root, written}
	if written != strings.TrimSpace(written) || strings.HasPrefix(written, "~") || strings.ContainsAny(written, "\\:\x00") || !isVisible(written) {
		return c, nil, c.refusal()
	}
	return c, strings.Split(path.Clean(written), "/"), nil
}

func isVisible(relative string) bool {
	isHidden := func(part string) bool { return part != "." && strings.HasPrefix(part, ".") }
	return filepath.IsLocal(relative) && !slices.ContainsFunc(strings.Split(filepath.ToSlash(relative), "/"), isHidden)
}

func (c confinement) refusal() error {
	return route.Errorf(http.StatusForbidden,
		"%q leads outside the project or into a hidden name, perhaps through a link; over the API, give a relative path with forward slashes and no ..", c.written)
}

// enter resolves a name in a folder that is known to be inside. What does not exist yet is inside too.
func (c confinement) enter(folder, name string) (string, error) {
	location := filepath.Join(folder, name)
	if info, err := os.Lstat(location); err != nil || info.Mode().IsRegular() || info.IsDir() {
		return location, nil //nolint:nilerr // what cannot be seen here cannot be read later
	}
	target, err := filepath.EvalSymlinks(location) // it fails for a link to nothing, which a write would follow
	if err != nil {
		return "", c.refusal()
	}
	relative, err := filepath.Rel(c.root, target)
	info, unseen := os.Stat(target)
	if errors.Join(err, unseen) != nil || !isVisible(relative) || info.Mode().Type()&^fs.ModeDir != 0 {
		return "", c.refusal()
	}
	return target, nil
}

// Locate gives the real place of a path in the project, if it stays inside and has one of the extensions, if any.
func Locate(dir, written string, extensions ...string) (string, error) {
	c, parts, err := confine(dir, written)
	location := c.root
	for i := 0; err == nil && i < len(parts); i++ {
		location, err = c.enter(location, parts[i])
	}
	if err == nil && len(extensions) > 0 && !slices.Contains(extensions, strings.ToLower(filepath.Ext(location))) {
		return "", route.Errorf(http.StatusForbidden, "over the API, %q must name a file that ends in one of %s", written, strings.Join(extensions, " "))
	}
	return location, err
}

// checkPattern makes sure that nothing which a stream's pattern can match now lies outside. The API makes no links.
func checkPattern(dir, written string) error {
	c, parts, err := confine(dir, written)
	if err != nil {
		return err
	}
	return c.walk(c.root, parts)
}

func (c confinement) walk(folder string, parts []string) error {
	if len(parts) == 0 {
		parts = []string{"*"} // a folder stands for its files
	}
	part, rest := parts[0], parts[1:]
	if part == "." {
		return c.walk(folder, rest)
	}
	children, _ := os.ReadDir(folder) // what cannot be listed matches nothing
	if part == "**" {
		if err := c.walk(folder, rest); err != nil {
			return err
		}
	} else if !strings.ContainsAny(part, "*?[") { // it is followed even in a folder that cannot be listed
		if location, err := c.enter(folder, part); err != nil {
			return err
		} else if err := c.walk(location, rest); err != nil {
			return err
		}
	}
	for _, child := range children {
		var err error
		switch name := child.Name(); {
		case strings.HasPrefix(name, "."), name == part && !strings.ContainsAny(part, "*?["):
		case part == "**":
			if child.IsDir() {
				err = c.walk(filepath.Join(folder, name), parts)
			}
		case mayMatch(part, name):
			if name, err = c.enter(folder, name); err == nil && (len(rest) > 0 || child.Name() == part) {
				err = c.walk(name, rest)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// mayMatch is true of every name that a stream would take for a part of its pattern, and of a few more.
func mayMatch(part, name string) bool {
	data := strings.TrimPrefix(name, "Deletion_")
	unzipped := strings.TrimSuffix(data, path.Ext(data))
	lowerExtension := func(name string) string {
		return strings.TrimSuffix(name, path.Ext(name)) + strings.ToLower(path.Ext(name))
	}
	for _, name := range []string{name, data, unzipped} {
		for _, pair := range [][2]string{{part, name}, {lowerExtension(part), lowerExtension(name)}} {
			if matched, _ := path.Match(pair[0], pair[1]); matched || strings.EqualFold(pair[0], pair[1]) {
				return true
			}
		}
	}
	return false
}
