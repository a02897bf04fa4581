package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/storage/bucket"
)

const (
	deletionPrefix = "Deletion_"
	anyFolders     = "**"
)

// pattern finds a stream's files. It is matched one name at a time, so the project's own path is never read as a glob.
type pattern struct {
	project *project.Project
	root    string // "." or the root of an absolute path
	parts   []string
	bucket  *bucketPattern // if set, it stands in for the rest
}

func newPattern(p *project.Project, text string) (pattern, error) {
	if url := strings.TrimSpace(text); bucket.IsURL(url) {
		remote, err := newBucketPattern(p, url)
		return pattern{bucket: remote}, err
	}
	if scheme, _, isURL := strings.Cut(text, "://"); isURL {
		return pattern{}, fmt.Errorf("files come from a folder or from s3://, not from %s://; copy or mount them in a folder", scheme)
	}
	text = strings.ReplaceAll(strings.TrimSpace(text), `\`, "/")
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(text, "~/") {
		text = filepath.ToSlash(home) + text[1:]
	}
	text = strings.TrimPrefix(path.Clean(text), filepath.ToSlash(p.Dir)+"/")
	found := pattern{project: p, root: "."}
	if filepath.IsAbs(text) {
		found.root = filepath.VolumeName(text) + "/"
		text = strings.TrimPrefix(text, found.root)
	}
	found.parts = strings.Split(text, "/")
	if info, err := os.Stat(p.Path(path.Join(found.root, text))); err == nil && info.IsDir() || path.Base(text) == anyFolders {
		found.parts = append(found.parts, "*")
	}
	return found, nil
}

// list gives the files that match now, in the order in which they apply.
func (p pattern) list(ctx context.Context) (_ []*sourceFile, err error) {
	found := map[string]*sourceFile{}
	if p.bucket != nil {
		err = p.bucket.walk(ctx, found)
	} else {
		err = p.walk(p.root, p.parts, found)
	}
	if err != nil {
		return nil, err
	}
	list := make([]*sourceFile, 0, len(found))
	for _, file := range found {
		list = append(list, file)
	}
	slices.SortFunc(list, func(a, b *sourceFile) int {
		return cmp.Or(cmp.Compare(a.stamp.modified, b.stamp.modified), strings.Compare(a.path, b.path))
	})
	return list, nil
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func (p pattern) walk(folder string, parts []string, found map[string]*sourceFile) error {
	part, rest := parts[0], parts[1:]
	if len(rest) > 0 && !hasWildcard(part) {
		return p.walk(path.Join(folder, part), rest, found)
	}
	children, err := os.ReadDir(p.project.Path(folder))
	if isAbsent(err) {
		return nil
	} else if err != nil {
		return fmt.Errorf("cannot list the files: %w", err)
	}
	if part == anyFolders {
		if err := p.walk(folder, rest, found); err != nil {
			return err
		}
	}
	for _, child := range children {
		name := child.Name()
		switch {
		case isClutter(name) && name != part:
		case len(rest) == 0:
			err = p.consider(folder, name, part, found)
		case part == anyFolders && child.IsDir(): // not through links, which may loop
			err = p.walk(path.Join(folder, name), parts, found)
		case part != anyFolders && matches(part, name):
			err = p.walk(path.Join(folder, name), rest, found)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p pattern) consider(folder, name, part string, found map[string]*sourceFile) error {
	dataName, isDeletion := strings.CutPrefix(name, deletionPrefix)
	if !matchesFile(part, dataName) {
		return nil
	}
	file := &sourceFile{path: path.Join(folder, name), deletion: isDeletion}
	if slices.Contains(p.project.Files, file.path) {
		return nil
	}
	file.location = p.project.Path(file.path)
	var regular bool
	var err error
	if file.stamp, regular, err = stampOf(file.location); err != nil && !isAbsent(err) {
		return fmt.Errorf("cannot read %s: %w", file.path, err)
	}
	if regular {
		found[file.path] = file
	}
	return nil
}

// matches also takes a name as it stands, so that "export [1].csv" finds itself.
func matches(part, name string) bool {
	matched, _ := path.Match(part, name)
	return matched || part == name
}

// matchesFile ignores the case of the extension, and a further .gz.
func matchesFile(part, name string) bool {
	lowerExtension := func(name string) string {
		extension := path.Ext(name)
		return name[:len(name)-len(extension)] + strings.ToLower(extension)
	}
	if matches(part, name) {
		return true
	}
	part, name = lowerExtension(part), lowerExtension(name)
	stem, zipped := strings.CutSuffix(name, ".gz")
	return matches(part, name) || zipped && matches(part, lowerExtension(stem))
}

var (
	clutterNames      = []string{"thumbs.db", "desktop.ini", "_success", "_temporary", "__macosx"}
	clutterExtensions = []string{".tmp", ".temp", ".part", ".partial", ".filepart", ".crdownload", ".download", ".swp", ".crc"}
)

// isClutter is true of what editors, browsers and copy tools leave beside real files.
func isClutter(name string) bool {
	name = strings.ToLower(name)
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "~$") || strings.HasSuffix(name, "~") ||
		slices.Contains(clutterNames, name) || slices.Contains(clutterExtensions, path.Ext(name))
}
