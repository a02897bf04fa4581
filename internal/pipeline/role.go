package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tarndata/tarn/internal/compile/lineage"
	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/ingest"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/step"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/read/access"
	"github.com/tarndata/tarn/internal/schema"
)

// ErrForbidden matches the error for what the reader's role does not allow.
var ErrForbidden = errors.New("forbidden")

type forbidden struct{ error }

func (forbidden) Is(target error) bool { return target == ErrForbidden }

func forbiddenf(format string, args ...any) error { return forbidden{fmt.Errorf(format, args...)} }

func unreadable(object schema.Name) error {
	return forbiddenf("this role does not read %s; an admin can add it under the role's read:", object)
}

// withRights is withViewAt with the role's rights, which are nil if there is no role. Every read of the lake passes
// here, and nothing else enforces a role on rows.
func (p *Pipeline) withRights(ctx context.Context, at time.Time, use func(*lake.View, *access.Rights) error) error {
	open := p.lake.View
	if !at.IsZero() {
		open = func(ctx context.Context) (*lake.View, error) { return p.lake.ViewAt(ctx, at) }
	}
	view, err := open(ctx)
	if err != nil {
		return err
	}
	defer view.Close()
	if access.RoleOf(ctx) == "" {
		return use(view, nil)
	}
	present := view
	if !at.IsZero() {
		if present, err = p.lake.View(ctx); err != nil {
			return err
		}
		defer present.Close()
	}
	rights, err := p.rightsIn(ctx, present)
	if err != nil {
		return err
	}
	return use(p.restricted(view, present, rights), rights)
}

// readWithRights is Read with the role's rights.
func (p *Pipeline) readWithRights(ctx context.Context, use func(*lake.View, engine.Session, *access.Rights) error) error {
	return p.withRights(ctx, time.Time{}, func(view *lake.View, rights *access.Rights) error {
		return p.withSession(func(session engine.Session) error { return use(view, session, rights) })
	})
}

func (p *Pipeline) restricted(view, present *lake.View, rights *access.Rights) *lake.View {
	rejects := map[string]bool{}
	for _, s := range p.Project.Streams {
		rejects[ingest.RejectsTable(s.Name).ID()] = rights.Reads(schema.Name{Layer: schema.Lake, Object: schema.ParseName(s.Name).Object})
	}
	return view.Restricted(func(table *lake.Table) *schema.Table {
		if rejects[table.Schema.Name.ID()] {
			return access.Marked(table.Schema, func(field schema.Field) bool { return rights.HasMask() && ingest.QuotesRecord(field) })
		} else if now := present.Table(table.Schema.Name); now == nil || now.UUID != table.UUID {
			return rights.FormerShape(table.Schema)
		}
		return rights.Shape(table.Schema)
	})
}

// Rights gives those of the context's role, or nil if it has none.
func (p *Pipeline) Rights(ctx context.Context) (*access.Rights, error) {
	if access.RoleOf(ctx) == "" {
		return nil, nil
	}
	view, err := p.lake.View(ctx)
	if err != nil {
		return nil, err
	}
	defer view.Close()
	return p.rightsIn(ctx, view)
}

// rightsIn refuses a role that is missing or has a fault.
func (p *Pipeline) rightsIn(ctx context.Context, view *lake.View) (*access.Rights, error) {
	name := access.RoleOf(ctx)
	role := p.Project.Role(name)
	if role == nil {
		return nil, forbidden{p.Project.NoRole(name)}
	} else if role.Broken {
		return nil, forbiddenf("the role %s has a fault, so it reads nothing; `tarn check` shows it", name)
	}
	return p.roles.rightsOf(ctx, p, view, role)
}

// roleCache keeps rights until the definitions, a stored shape or a step's links change.
type roleCache struct {
	sync.Mutex
	project *project.Project
	stored  map[string]storedShape
	known   *access.Known
	rights  map[*project.Role]*access.Rights // nil for one with a fault
}

type storedShape struct {
	shape        *schema.Table
	uuid, writer string
	version      int64
	// links and fingerprint are the writer's.
	links, fingerprint string
}

func (c *roleCache) rightsOf(ctx context.Context, p *Pipeline, view *lake.View, role *project.Role) (*access.Rights, error) {
	c.Lock()
	defer c.Unlock()
	stored, changed, err := storedShapes(ctx, view, c.stored)
	if err != nil {
		return nil, err
	}
	if changed || c.project != p.Project {
		remembered, err := allRemembered(ctx, view)
		if err != nil {
			return nil, err
		}
		copied := view.Restricted(func(table *lake.Table) *schema.Table { return table.Schema }) // compiling assumes renames in it
		known := p.knownOf(p.compile(Unrestricted(ctx), copied), stored, remembered)
		if ctx.Err() != nil { // what was cut short may lack links
			return nil, ctx.Err()
		}
		c.project, c.known, c.rights = p.Project, &known, map[*project.Role]*access.Rights{}
	}
	c.stored = stored
	if _, resolved := c.rights[role]; !resolved {
		rights, problems := access.RightsOf(role, *c.known)
		if c.rights[role] = rights; project.HasFaults(problems) {
			c.rights[role] = nil
		}
	}
	if c.rights[role] == nil {
		return nil, forbiddenf("the role %s masks a field that is not there, so it reads nothing; `tarn check` shows which", role.Name)
	}
	return c.rights[role], nil
}

// storedShapes asks the catalog only about the objects that have moved since before.
func storedShapes(ctx context.Context, view *lake.View, before map[string]storedShape) (now map[string]storedShape, changed bool, err error) {
	now = map[string]storedShape{}
	for _, table := range view.Tables() {
		if table.Schema.Name.Layer == schema.State {
			continue
		}
		was := before[table.Schema.Name.ID()]
		is := storedShape{table.Schema, table.UUID, table.Writer, table.Version, was.links, was.fingerprint}
		alike := is.uuid == was.uuid && is.writer == was.writer && reflect.DeepEqual(is.shape, was.shape)
		if !alike || is.version != was.version || was.links == "" {
			state, err := view.Step(ctx, table.Writer)
			if err != nil {
				return nil, false, err
			}
			is.links, is.fingerprint = cmp.Or(state.Values[linksKey], noLinks), state.Values[fingerprintKey]
		}
		now[table.Schema.Name.ID()], changed = is, changed || !alike || is.links != was.links || is.fingerprint != was.fingerprint
	}
	return now, changed || len(now) != len(before), nil
}

// noLinks stands for those of a step that has remembered none.
const noLinks = "none"

// knownOf joins what the definitions say with what the lake remembers, so that a mask outlasts an edit or a fault.
func (p *Pipeline) knownOf(g *graph, stored map[string]storedShape, remembered []lineage.Link) access.Known {
	mapped := p.mapped(g)
	k := access.Known{Model: mapped.Model}
	k.Tables, k.Links = mapped.AsWritten()
	for _, n := range g.nodes {
		k.Tables, k.Links = append(k.Tables, n.tables...), append(k.Links, n.links()...)
	}
	k.Links = append(k.Links, remembered...)
	names := slices.Clone(g.names)
	for _, s := range stored {
		k.Tables, names = append(k.Tables, s.shape), append(names, s.shape.Name)
		writer, defined := g.writers[s.shape.Name.ID()], g.Peek(s.shape.Name)
		isCurrent := writer != nil && s.fingerprint != "" && writer.fingerprint() == s.fingerprint
		isTraced := s.links != noLinks || isCurrent || strings.HasPrefix(s.writer, step.ID(step.Stream, ""))
		isLeaving := writer == nil && slices.ContainsFunc(g.nodes, func(n *node) bool { return n.formerID == s.writer })
		for _, field := range s.shape.Fields {
			if !isTraced || isLeaving || defined != nil && defined.Index(field.Name) < 0 { // the role may know it by a new name
				k.Untraced = append(k.Untraced, lineage.FieldOf(s.shape, field.Name))
			}
		}
	}
	k.Resolve = func(name schema.Name) (schema.Name, error) { return resolve(name, schema.Lake, names) }
	return k
}

// roleProblems finds the names in roles that mean nothing.
func (p *Pipeline) roleProblems(g *graph) (problems []project.Problem) {
	if len(p.Project.Roles) == 0 {
		return nil
	}
	stored := map[string]storedShape{}
	for _, table := range g.stored {
		if table.Name.Layer != schema.State {
			stored[table.Name.ID()] = storedShape{shape: table}
		}
	}
	known := p.knownOf(g, stored, nil)
	for _, role := range p.Project.Roles {
		if _, found := access.RightsOf(role, known); !role.Broken {
			for _, problem := range found {
				problems = append(problems, problem.Of("role "+role.Name))
			}
		}
	}
	return problems
}

// seesAll reports whether a view shows, unmasked, all that a definition's plan reads of what is stored.
func seesAll(view *lake.View, root plan.Node) bool {
	return !slices.ContainsFunc(plan.Scans(root), func(scan *plan.Scan) bool {
		table := view.Table(scan.Table.Name)
		if table == nil {
			return view.Whole().Table(scan.Table.Name) != nil
		}
		return slices.ContainsFunc(scan.Fields, func(name string) bool { field, _ := table.Schema.Field(name); return field.Masked })
	})
}
