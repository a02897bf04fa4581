package pipeline

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/project"
)

// ownBranches is the folder of a project that holds the branches for which nobody chose a place.
const ownBranches = ".branches"

// NewOwnBranch makes a branch inside the project's folder, named after a word. Version control ignores it.
func (p *Pipeline) NewOwnBranch(ctx context.Context, word string) (Branch, error) {
	if err := (project.Texts{ownBranches + "/.gitignore": "*\n"}).Write(p.Project.Dir); err != nil {
		return Branch{}, err
	}
	isSeparator := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' }
	wanted := p.Project.Path(ownBranches + "/try-" + fmt.Sprintf("%.40s", strings.Join(strings.FieldsFunc(word, isSeparator), "-")))
	dir := wanted
	for n := 2; ; n++ {
		if err := os.Mkdir(dir, 0o777); err == nil {
			break
		} else if !errors.Is(err, fs.ErrExist) {
			return Branch{}, err
		}
		dir = fmt.Sprintf("%s-%d", wanted, n)
	}
	if _, err := p.NewBranch(ctx, dir); err != nil {
		return Branch{}, errors.Join(err, os.RemoveAll(dir))
	}
	return p.branchWhere(ctx, func(b Branch) bool { return b.Dir == dir })
}

func (p *Pipeline) branchWhere(ctx context.Context, is func(Branch) bool) (Branch, error) {
	branches, err := p.Branches(ctx)
	if err != nil {
		return Branch{}, err
	}
	at := slices.IndexFunc(branches, is)
	if at < 0 {
		return Branch{}, notFound{errors.New("the project has no such branch; it may have been dropped")}
	}
	return branches[at], nil
}

// WithBranch lends the project of the branch with that ID.
func (p *Pipeline) WithBranch(ctx context.Context, id string, use func(*Pipeline) error) (err error) {
	b, err := p.branchWhere(ctx, func(b Branch) bool { return b.ID == id })
	if err != nil {
		return err
	} else if b.Gone { // its folder may hold another project by now
		return notFound{fmt.Errorf("%s no longer holds this branch, or is on another machine", b.Dir)}
	}
	branch, err := Open(ctx, b.Dir, Options{Now: p.options.Now, Memory: p.Memory() / 2})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, branch.Close()) }()
	return use(branch)
}

// DiscardBranch drops the branch with that ID. If NewOwnBranch made it, its definitions go too.
func (p *Pipeline) DiscardBranch(ctx context.Context, id string) error {
	b, err := p.branchWhere(ctx, func(b Branch) bool { return b.ID == id })
	if err == nil {
		err = p.DropBranch(ctx, b.Dir)
	}
	if err != nil || b.Gone || !sameFolder(filepath.Dir(b.Dir), p.Project.Path(ownBranches)) {
		return err
	}
	return os.RemoveAll(b.Dir)
}

// Edits lists what Promote would save in the parent. It fails as that would on a conflict.
func (p *Pipeline) Edits() ([]string, error) {
	if err := p.requireBranch(); err != nil {
		return nil, err
	}
	edited, err := project.TextsOf(p.Project)
	if err != nil {
		return nil, err
	}
	return project.NewDraft(p.mark.Parent).Merge(p.mark.Base, edited)
}

// RunEdits is Run in a branch, with the manual steps that its edits concern. Other manual steps would only add to its diff.
func (p *Pipeline) RunEdits(ctx context.Context) (*RunReport, error) {
	if err := p.requireBranch(); err != nil {
		return nil, err
	}
	unedited := *p
	unedited.Project, unedited.problems = project.Load(p.mark.Parent)
	var options RunOptions
	err := p.withView(ctx, func(view *lake.View) error {
		before, concerned := map[string]string{}, map[*node]bool{}
		for _, n := range unedited.compile(ctx, view).nodes {
			before[n.ID()] = n.fingerprint()
		}
		for _, n := range p.compile(ctx, view).nodes {
			concerned[n] = n.fingerprint() != before[n.ID()] || slices.ContainsFunc(n.upstream, func(above *node) bool { return concerned[above] })
			if concerned[n] || !n.Schedule.IsManual() {
				options.Names = append(options.Names, n.Name)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return p.Run(ctx, options)
}

// fingerprint is empty for a step that does not compile, or only delivers.
func (n *node) fingerprint() string {
	switch {
	case n.stream != nil:
		return n.stream.Fingerprint()
	case n.Operator != nil:
		return n.Operator.Fingerprint()
	}
	return ""
}
