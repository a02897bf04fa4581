package pipeline

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tarndata/tarn/internal/erase"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/storage"
)

// branchFile, in a project's state folder, makes the project a branch. It stays when the branch is dropped, since the
// definitions beside it name production's sources and destinations.
const branchFile = "branch"

// branchMark is what that file says.
type branchMark struct {
	ID     string `json:"id"`
	Parent string `json:"parent"` // its folder
	// Base is the parent's definitions as the branch last shared them.
	Base project.Texts `json:"base"`
	// Defined lists the objects that the parent defined when the branch began, by Name.ID.
	Defined []string `json:"defined"`
}

func markPath(dir string) string { return filepath.Join(dir, project.StateDir, branchFile) }

// readMark is nil for a project that is no branch.
func readMark(dir string) (*branchMark, error) {
	text, err := os.ReadFile(markPath(dir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var mark branchMark
	if err == nil {
		err = json.Unmarshal(text, &mark)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read %s; make the branch again: %w", markPath(dir), err)
	}
	return &mark, nil
}

func (m *branchMark) write(dir string) error {
	text, _ := json.Marshal(m) // plain data always encodes
	return project.Texts{project.StateDir + "/" + branchFile: string(text)}.Write(dir)
}

// IsBranch reports whether the project is one. A branch reads no source and delivers nothing.
func (p *Pipeline) IsBranch() bool { return p.mark != nil }

// openBranch disregards the lake: settings that say where a lake is, since those are its parent's.
func openBranch(ctx context.Context, loaded *project.Project, problems []project.Problem, mark *branchMark, options Options) (*Pipeline, error) {
	parent, err := openParent(ctx, loaded.Dir, mark)
	if err != nil {
		return nil, err
	}
	p, err := open(ctx, loaded, problems, lake.Options{Root: loaded.Path(project.StateDir), Parent: parent}, options)
	if err == nil {
		p.mark = mark
	}
	return p, err
}

// openParent opens the lake that a branch reads from, and finds the branch in its list. Close that lake.
func openParent(ctx context.Context, dir string, mark *branchMark) (_ *lake.Parent, err error) {
	loaded, problems := project.Load(mark.Parent)
	if loaded.Incomplete && project.HasFaults(problems) {
		return nil, fmt.Errorf("this is a branch of %s, which cannot be read; mend it, or if it has moved, run `tarn branch --list` there:\n%w", mark.Parent, DefinitionError(problems))
	}
	place, err := lakeOptions(loaded)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(place.Root); err != nil {
		return nil, fmt.Errorf("this is a branch of %s, whose lake has gone; delete this folder, or make the branch again", mark.Parent)
	}
	parent, err := lake.Open(ctx, place)
	if err != nil {
		return nil, fmt.Errorf("open the lake of %s, which this is a branch of: %w", mark.Parent, err)
	}
	record, err := findBranch(ctx, parent, dir, mark)
	if err != nil {
		return nil, errors.Join(err, parent.Close())
	}
	return &lake.Parent{Lake: parent, Branch: record}, nil
}

// findBranch follows a branch that has been moved, and refuses a copy, which an erasure would not find.
func findBranch(ctx context.Context, parent *lake.Lake, dir string, mark *branchMark) (lake.Branch, error) {
	branches, err := parent.Branches(ctx)
	if err != nil {
		return lake.Branch{}, err
	}
	at := slices.IndexFunc(branches, func(b lake.Branch) bool { return b.ID == mark.ID })
	if at < 0 {
		return lake.Branch{}, fmt.Errorf("this branch of %s was dropped; delete this folder, or make it a branch again with `tarn -C %[1]s branch %s`", mark.Parent, dir)
	}
	record := branches[at]
	if sameFolder(record.Dir, dir) {
		return record, nil
	}
	if original, _ := readMark(record.Dir); original != nil && original.ID == mark.ID {
		return record, fmt.Errorf("this is a copy of the branch in %s; make it a branch of its own with `tarn -C %s branch %s`", record.Dir, mark.Parent, dir)
	}
	record.Dir = dir
	return record, parent.NoteBranch(ctx, record)
}

func sameFolder(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return a == b || firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

// Branch is one of a project's.
type Branch struct {
	ID      string    `json:"id"`
	Dir     string    `json:"dir"`
	Created time.Time `json:"created"`
	// Gone is set when the folder no longer holds the branch, or is on another machine.
	Gone bool `json:"gone,omitempty"`
}

// Branches lists them, and tells those of a project that has moved where it now is.
func (p *Pipeline) Branches(ctx context.Context) ([]Branch, error) {
	records, err := p.lake.Branches(ctx)
	branches := []Branch{}
	for _, record := range records {
		mark, _ := readMark(record.Dir) // what cannot be read is gone
		b := Branch{ID: record.ID, Dir: record.Dir, Created: record.Created, Gone: mark == nil || mark.ID != record.ID}
		if !b.Gone && !sameFolder(mark.Parent, p.Project.Dir) && !p.lake.Shared() {
			if _, moved := os.Stat(filepath.Join(mark.Parent, project.StateDir)); moved == nil { // this is a copy of its parent
				err = errors.Join(err, p.lake.DropBranch(ctx, record.ID))
				continue
			}
			mark.Parent = p.Project.Dir
			err = errors.Join(err, mark.write(record.Dir))
		}
		branches = append(branches, b)
	}
	return branches, err
}

// NewBranch makes a folder a project whose lake starts as this one is now. It copies the definitions, unless the folder has its own.
func (p *Pipeline) NewBranch(ctx context.Context, dir string) (copied bool, err error) {
	if dir, err = filepath.Abs(dir); err != nil {
		return false, err
	}
	if err := errors.Join(p.requireWellFormed(), p.checkBranchFolder(ctx, dir)); err != nil {
		return false, err
	}
	mark := &branchMark{ID: strings.ToLower(rand.Text()[:12]), Parent: p.Project.Dir}
	if mark.Base, err = project.TextsOf(p.Project); err != nil {
		return false, err
	}
	declared, _ := p.declare()
	for _, n := range declared {
		for _, name := range n.Writes {
			mark.Defined = append(mark.Defined, name.ID())
		}
	}
	root := filepath.Join(dir, project.StateDir)
	// The mark comes first, so that these definitions never run as a project of their own.
	if err := errors.Join(storage.MakePrivate(root), mark.write(dir), lake.ClearRoot(root, branchFile)); err != nil {
		return false, err
	}
	if _, err := os.Stat(filepath.Join(dir, project.MainFile)); errors.Is(err, fs.ErrNotExist) {
		if err := mark.Base.Write(dir); err != nil {
			return false, err
		}
		copied = true
	}
	host, _ := os.Hostname() // only for people to read
	return copied, p.exclusively(ctx, func() error {
		if err := p.RequireNoErasure(ctx); err != nil {
			return err
		}
		staysHere := func(stepID string) bool {
			return strings.HasPrefix(stepID, deliveryID("")) || strings.HasPrefix(stepID, erase.ListID)
		}
		record := lake.Branch{ID: mark.ID, Dir: dir, Host: host, Created: time.Now().UTC().Truncate(time.Millisecond)}
		return p.lake.NewBranch(ctx, record, root, func(stepID string) bool { return !staysHere(stepID) }, renamedNote)
	})
}

// checkBranchFolder allows a folder that is new, empty or has definitions, and has no lake that is in use.
func (p *Pipeline) checkBranchFolder(ctx context.Context, dir string) error {
	if p.IsBranch() {
		return fmt.Errorf("this is a branch already; make another from its parent, with `tarn -C %s branch %s`", p.mark.Parent, dir)
	}
	for _, own := range []string{p.Project.Path(project.StateDir), p.Project.Path(project.DefsDir)} {
		if relative, err := filepath.Rel(own, dir); err == nil && filepath.IsLocal(relative) {
			return fmt.Errorf("%s is inside %s, which Tarn reads as this project's own; choose another folder", dir, own)
		}
	}
	mark, err := readMark(dir)
	if err != nil {
		return err
	}
	branches, err := p.Branches(ctx)
	if err != nil {
		return err
	}
	entries, _ := os.ReadDir(dir) // a folder that is not there is made
	has := func(name string) bool {
		return slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == name })
	}
	switch at := slices.IndexFunc(branches, func(b Branch) bool { return sameFolder(b.Dir, dir) }); {
	case at >= 0 && !branches[at].Gone:
		return fmt.Errorf("%s is a branch already; to start it afresh with the definitions that it has, first `tarn branch --drop %[1]s`", dir)
	case mark != nil && !sameFolder(mark.Parent, p.Project.Dir):
		return fmt.Errorf("%s is a branch of %s; choose another folder", dir, mark.Parent)
	case mark == nil && has(project.StateDir) || sameFolder(dir, p.Project.Dir):
		return fmt.Errorf("%s has a lake of its own; choose a new folder, or one with only definitions", dir)
	case mark == nil && len(entries) > 0 && !has(project.MainFile):
		return fmt.Errorf("%s has files and no %s; choose a new or empty folder, or one with this project's definitions", dir, project.MainFile)
	case at >= 0:
		return p.lake.DropBranch(ctx, branches[at].ID)
	}
	return nil
}

// DropBranch removes a branch's lake, and frees what this one kept for it. Its definitions stay.
func (p *Pipeline) DropBranch(ctx context.Context, dir string) error {
	if p.IsBranch() {
		return fmt.Errorf("this is a branch; drop it from its parent, with `tarn -C %s branch --drop %s`", p.mark.Parent, p.Project.Dir)
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	branches, err := p.Branches(ctx)
	at := slices.IndexFunc(branches, func(b Branch) bool { return sameFolder(b.Dir, dir) })
	if err != nil || at < 0 {
		return errors.Join(err, notFound{fmt.Errorf("%s is not a branch of this project; `tarn branch --list` shows them", dir)})
	}
	return p.exclusively(ctx, func() error {
		if !branches[at].Gone {
			if err := lake.ClearRoot(filepath.Join(dir, project.StateDir), branchFile); err != nil {
				return err
			}
		}
		if err := p.lake.DropBranch(ctx, branches[at].ID); err != nil {
			return err
		}
		return p.tidy(ctx)
	})
}

// requireBranch is for the commands that only a branch has.
func (p *Pipeline) requireBranch() error {
	if !p.IsBranch() {
		return errors.New("this project is not a branch; `tarn branch DIR` makes one, and this command is for running there")
	}
	return p.requireWellFormed()
}

// refuseInBranch is for the commands that only a parent has.
func (p *Pipeline) refuseInBranch(what string) error {
	if p.IsBranch() {
		return fmt.Errorf("this is a branch, and %s is done in its parent, %s", what, p.mark.Parent)
	}
	return nil
}

const deliversNothing = "a branch delivers nothing"
