package ingest

import (
	"os"
	"path/filepath"
	"strings"
)

// isLocal is true of a stream of files in folders.
func (s *Stream) isLocal() bool { return s.pattern.project != nil }

// Folders lists the existing folders in which a change may give the stream a file.
// For one that does not exist yet, it has the nearest above.
func (s *Stream) Folders() []string {
	if !s.isLocal() {
		return nil
	}
	return s.pattern.folders(s.pattern.project.Path(s.pattern.root), s.pattern.parts)
}

func (p pattern) folders(folder string, parts []string) []string {
	found := []string{folder}
	part, rest := parts[0], parts[1:]
	if len(rest) == 0 {
		return found
	}
	descend := func(name string, parts []string) {
		if info, err := os.Stat(filepath.Join(folder, name)); err == nil && info.IsDir() {
			found = append(found, p.folders(filepath.Join(folder, name), parts)...)
		}
	}
	if !hasWildcard(part) {
		if descend(part, rest); len(found) > 1 && p.root != "." && !strings.HasPrefix(folder, p.project.Dir) {
			return found[1:] // the busy folders above a path outside the project
		}
		return found
	}
	if part == anyFolders {
		found = p.folders(folder, rest)
	}
	children, _ := os.ReadDir(folder) // a run reports what cannot be listed
	for _, child := range children {
		switch name := child.Name(); {
		case isClutter(name):
		case part == anyFolders && child.IsDir():
			descend(name, parts)
		case part != anyFolders && matches(part, name):
			descend(name, rest)
		}
	}
	return found
}

// Concerns reports whether an absolute path may be one of the stream's files, or a folder on the way to them.
func (s *Stream) Concerns(path string, isFolder bool) bool {
	if !s.isLocal() {
		return false
	}
	p := s.pattern
	base, parts := p.project.Path(p.root), p.parts
	for ; parts[0] == ".." && len(parts) > 1; parts = parts[1:] {
		base = filepath.Dir(base)
	}
	relative, err := filepath.Rel(base, path)
	return err == nil && leadsTo(strings.Split(filepath.ToSlash(relative), "/"), parts, isFolder)
}

func leadsTo(names, parts []string, isFolder bool) bool {
	switch {
	case len(names) == 0:
		return isFolder
	case isClutter(names[0]) && names[0] != parts[0]:
		return false
	case len(parts) == 1:
		return len(names) == 1 && matchesFile(parts[0], strings.TrimPrefix(names[0], deletionPrefix))
	case parts[0] == anyFolders:
		return leadsTo(names, parts[1:], isFolder) || leadsTo(names[1:], parts, isFolder)
	}
	return matches(parts[0], names[0]) && leadsTo(names[1:], parts[1:], isFolder)
}
