// Package pipeline runs a project: it compiles the definitions into a graph of steps, decides what each must do,
// runs it and commits it. It is the only caller of commit, and everything that users can do goes through it.
package pipeline

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tarndata/tarn/internal/change"
	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/engine/duck"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/lake/catalog"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/read/access"
	"github.com/tarndata/tarn/internal/storage"
)

// Options adjust a pipeline. The zero value suits a command that prints nothing while it works.
type Options struct {
	// Now gives the time that NOW() shows; nil is the real one.
	Now func() time.Time
	// ReadOnly keeps a project that never ran from getting a lake.
	ReadOnly bool
	// FreesSpace is for a command that must work on a full disk, and may use the space that the lake has set aside.
	FreesSpace bool
	// EndsProcess is for a command that exits after Close.
	EndsProcess bool
	// Memory bounds the process, in bytes; 0 takes the project's setting.
	Memory   int64
	Observer Observer
	FS       storage.FS
	Meter    *catalog.Meter
	// Small is the most rows of a change that is held in memory and committed without files.
	Small  change.Limit
	Groups step.GroupLimits
	// StepMemory bounds what a step holds outside the engine, in bytes; 0 takes a share of Memory.
	StepMemory int64
}

// Observer hears what a pipeline does, as it does it.
type Observer interface {
	Waiting(holder string)
	Started(name string)
	// Progress counts bytes of a total, or rows when the total is 0.
	Progress(done, total int64)
	Finished(StepReport)
}

type silent struct{}

func (silent) Waiting(string)        {}
func (silent) Started(string)        {}
func (silent) Progress(int64, int64) {}
func (silent) Finished(StepReport)   {}

// Pipeline is a project with its lake.
type Pipeline struct {
	Project *project.Project
	// problems is what loading the project found.
	problems []project.Problem
	options  Options
	place    lake.Options // as the settings gave it
	root     string
	scratch  bool // root is a temporary folder, removed on Close
	lake     *lake.Lake
	engine   *duck.Engine // shared with the pipelines reloaded from this one
	writers  *writers
	answers  *sync.Map   // what sources have said, as heard by step id
	mark     *branchMark // nil unless the project is a branch
	roles    *roleCache
}

// Open reads the project in a folder. Faults in its definitions do not stop what only reads the lake.
func Open(ctx context.Context, dir string, options Options) (*Pipeline, error) {
	loaded, problems := project.Load(dir)
	if len(loaded.Files) == 0 && project.HasFaults(problems) {
		return nil, DefinitionError(problems)
	}
	mark, err := readMark(loaded.Dir)
	if err != nil {
		return nil, err
	} else if mark != nil {
		return openBranch(ctx, loaded, problems, mark, options)
	}
	place, err := lakeOptions(loaded)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(place.Root); options.ReadOnly && errors.Is(err, fs.ErrNotExist) && place.Catalog == "" {
		place = lake.Options{}
	}
	if options.FreesSpace {
		lake.FreeReserve(place.Root)
	}
	p, err := open(ctx, loaded, problems, place, options)
	if err != nil && loaded.Incomplete && project.HasFaults(problems) { // the fault may hide where the lake is
		return nil, DefinitionError(problems)
	}
	return p, err
}

// open makes a scratch lake when there is no root.
func open(ctx context.Context, loaded *project.Project, problems []project.Problem, place lake.Options, options Options) (_ *Pipeline, err error) {
	if options.Now == nil {
		options.Now = time.Now
	}
	if options.Observer == nil {
		options.Observer = silent{}
	}
	p := &Pipeline{Project: loaded, problems: problems, options: options, place: place, root: place.Root, scratch: place.Root == "", roles: new(roleCache)}
	if p.answers, p.writers = new(sync.Map), new(writers); p.scratch {
		if p.root, err = os.MkdirTemp("", "tarn-"); err != nil {
			return nil, err
		}
	}
	place.Root, place.FS, place.Meter, p.engine = p.root, options.FS, options.Meter, duck.New(p.engineOptions(p.Memory()/2))
	if p.lake, err = lake.Open(ctx, place); err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

// Reloaded reads the definitions again. The result shares this pipeline's lake and engine: close only one of them.
func (p *Pipeline) Reloaded() *Pipeline {
	next := *p
	next.Project, next.problems = project.Load(p.Project.Dir)
	next.problems = append(next.problems, p.movedLake(next.Project)...)
	return &next
}

// Close frees the engine and the lake.
func (p *Pipeline) Close() (err error) {
	// Each takes milliseconds, which a small run notices.
	var closing errgroup.Group
	if p.options.EndsProcess {
		closing.Go(p.engine.Abandon)
	} else {
		closing.Go(p.engine.Close)
	}
	if p.lake != nil {
		err = p.lake.Close()
	}
	if p.place.Parent != nil {
		err = errors.Join(err, p.place.Parent.Lake.Close())
	}
	err = errors.Join(err, closing.Wait())
	if p.scratch {
		err = errors.Join(err, os.RemoveAll(p.root))
	}
	return err
}

func (p *Pipeline) engineOptions(memory int64) duck.Options {
	const bytesPerSmallRow = 16 << 10 // of the engine's memory, as a pass holds many sets at once
	small := cmp.Or(p.options.Small, min(change.DefaultLimit, change.Limit(memory/bytesPerSmallRow+1)))
	return duck.Options{SpillDir: lake.SpillDir(p.root), MemoryLimit: memory, Small: small}
}

// Statements counts what the engine has run.
func (p *Pipeline) Statements() int64 { return p.engine.Statements() }

func (p *Pipeline) withSession(use func(engine.Session) error) error {
	session := p.engine.Session()
	defer session.Close()
	return use(session)
}

func (p *Pipeline) withView(ctx context.Context, use func(*lake.View) error) error {
	return p.withViewAt(ctx, time.Time{}, use)
}

// withViewAt lends what the context's role sees of the lake: now, or at a time that is not zero.
func (p *Pipeline) withViewAt(ctx context.Context, at time.Time, use func(*lake.View) error) error {
	return p.withRights(ctx, at, func(view *lake.View, _ *access.Rights) error { return use(view) })
}

// Read lends one consistent state of the lake, and a session to read it with.
func (p *Pipeline) Read(ctx context.Context, use func(*lake.View, engine.Session) error) error {
	return p.withView(ctx, func(view *lake.View) error {
		return p.withSession(func(session engine.Session) error { return use(view, session) })
	})
}

// exclusively waits for its turn to write.
func (p *Pipeline) exclusively(ctx context.Context, write func() error) error {
	unlock, err := p.lake.Lock(ctx, p.options.Observer.Waiting)
	if err != nil {
		return err
	}
	defer unlock()
	p.ring(ctx)
	return write()
}

// DefinitionError holds the problems that stopped a command.
type DefinitionError []project.Problem

func (e DefinitionError) Error() string {
	var lines []string
	for _, problem := range e {
		if !problem.Warning {
			lines = append(lines, problem.Error())
		}
	}
	return strings.Join(lines, "\n")
}

// requireWellFormed stops a writer while any definition may be missing or misread.
func (p *Pipeline) requireWellFormed() error {
	if project.HasFaults(p.problems) {
		return DefinitionError(p.problems)
	}
	return nil
}
