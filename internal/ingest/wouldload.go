package ingest

import (
	"path"
	"path/filepath"
	"strings"

	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/storage/bucket"
)

// WouldLoad reports whether a stream with that files: setting would load a file, which need not exist yet.
func WouldLoad(p *project.Project, setting, file string) bool {
	if setting = strings.TrimSpace(setting); bucket.IsURL(setting) || bucket.IsURL(file) {
		if strings.HasSuffix(setting, "/") || path.Base(setting) == anyFolders {
			setting += "/*"
		}
		return matchesPath(strings.Split(path.Clean(setting), "/"), strings.Split(path.Clean(file), "/"))
	}
	found, err := newPattern(p, setting)
	if err != nil {
		return false
	}
	location := p.Path(file)
	for len(found.parts) > 1 && found.parts[0] == ".." {
		found.root, found.parts = path.Join(found.root, ".."), found.parts[1:]
	}
	relative, err := filepath.Rel(p.Path(found.root), location)
	if err != nil || !filepath.IsLocal(relative) {
		return false
	}
	names := strings.Split(filepath.ToSlash(relative), "/")
	return matchesPath(found.parts, names) || matchesPath(append(found.parts, "*"), names) && !hasWildcard(setting) // a folder that is yet to be made
}

func matchesPath(parts, names []string) bool {
	switch {
	case len(parts) == 0 || len(names) == 0:
		return false
	case parts[0] == anyFolders:
		return matchesPath(parts[1:], names) || !isClutter(names[0]) && matchesPath(parts, names[1:])
	case len(parts) == 1:
		return len(names) == 1 && matchesFile(parts[0], names[0])
	}
	return matches(parts[0], names[0]) && matchesPath(parts[1:], names[1:])
}
