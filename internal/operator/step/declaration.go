package step

import (
	"context"
	"strings"
	"time"

	"github.com/tarndata/tarn/internal/engine"
	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/hold"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

// Kind is the sort of definition that a step comes from.
type Kind string

// The kinds. A mapping step is the union of all mappings to one model object, and has that object's name.
const (
	Stream     Kind = "stream"
	Transform  Kind = "transform"
	Mapping    Kind = "mapping"
	Identity   Kind = "identity"
	Insight    Kind = "insight"
	Segment    Kind = "segment"
	Activation Kind = "activation"
	Action     Kind = "action"
	// Check is a step of its own only while it names no object. Otherwise it is a part of its object's step.
	Check Kind = "check"
)

// Declaration is what is known of a step before any name is resolved.
type Declaration struct {
	Kind     Kind
	Name     string
	Aliases  []string // other names that `tarn run` accepts for it
	At       project.Position
	Schedule project.Scheduled
	Refresh  string // project.Auto if empty
	Writes   []schema.Name
	// Compile resolves the definition. It is nil for a broken one, and returns nil after a fault.
	Compile func(Catalog) (*Compiled, []project.Problem)
}

// ID names the step in the catalog, and starts the names of its State tables.
func (d *Declaration) ID() string { return ID(d.Kind, d.Name) }

// ID is the Declaration.ID of the step of that kind and name.
func ID(kind Kind, name string) string { return string(kind) + ":" + strings.ToLower(name) }

// Compiled is a step that can run: an operator, a delivery, or the one and then the other.
type Compiled struct {
	Operator Operator
	Delivery Delivery
	Audit    Audit
	Premises Premises
	// Consent lists the inputs whose changes must get through, whatever has failed above the step.
	Consent []schema.Name
}

// Premises are what a definition takes for granted of others, which an edit there can change unnoticed.
type Premises interface {
	String() string
	// Check shows the gate how they differ from those that some stored rows were written under.
	Check(before string, rows int64, gate hold.Gate) error
}

// Audit warns about rows that an operator wrote. It runs after the run's last step, so it may look at any object.
type Audit func(ctx context.Context, env *AuditEnv) (warnings []string, err error)

// AuditEnv is what an audit works with.
type AuditEnv struct {
	Session engine.Session
	View    *lake.View
	// Since holds the version that each output had before the run, by Name.ID.
	Since map[string]int64
	// RowsRead is for the audit to add to.
	RowsRead int64
}

// Catalog resolves names among the objects that the project defines. Reading one compiles its writer first.
type Catalog interface {
	// Table finds an object, or says what was meant. A name with no layer looks in the preferred layer first.
	Table(name schema.Name, prefer schema.Layer) (*schema.Table, error)
	// Peek gives an object's shape, or nil, without reading it. Only warnings may depend on the answer.
	Peek(name schema.Name) *schema.Table
	// Names lists every object that a definition writes.
	Names() []schema.Name
}

// Preferring resolves bare names in one layer first. It is a bind.Catalog.
type Preferring struct {
	Catalog Catalog
	Layer   schema.Layer
}

// Table finds an object.
func (p Preferring) Table(name schema.Name) (*schema.Table, error) {
	return p.Catalog.Table(name, p.Layer)
}

// Peek looks at an object without reading it.
func (p Preferring) Peek(name schema.Name) *schema.Table { return p.Catalog.Peek(name) }

// Delivery sends an object's changes out of Tarn. The object's feed is its outbox: the feed is committed with the
// rows, and the delivery's cursor pins it until everything is sent.
type Delivery interface {
	Object() schema.Name
	// Backfills reports whether the first delivery sends the rows that are already there.
	Backfills() bool
	// Deliver sends what is owed, and records progress through env.Save as it goes.
	Deliver(ctx context.Context, env *DeliveryEnv) (Delivered, error)
}

// DeliveryEnv is what one attempt at a delivery works with.
type DeliveryEnv struct {
	Session engine.Session
	View    *lake.View
	Table   *lake.Table
	// Started is false until the first Save. After it, versions up to Sent have been delivered.
	Started bool
	Sent    int64
	Values  map[string]string
	Now     time.Time
	// Forced is set by --full.
	Forced bool
	// Resend asks for the records that were set aside to be sent again, and ends any wait.
	Resend bool
	// Gate judges a change that looks like an accident.
	Gate hold.Gate
	// Restored is set when the lake came from a backup, so that the destination may hold what the lake never saw.
	// The first Save ends that.
	Restored bool
	// CopyOf names the lake that this one is a copy of, until a delivery outside the project clears it.
	CopyOf string
	// ID names the delivery's state.
	ID string
	// Save commits the cursor, sets values and drops State tables. An empty value is removed.
	Save func(ctx context.Context, sent int64, values map[string]string, drops ...schema.Name) error
}

// OwedTable is where a delivery keeps the keys that it owes after its object's feed was lost.
func (e *DeliveryEnv) OwedTable() schema.Name {
	return schema.Name{Layer: schema.State, Object: e.ID + "/owed"}
}

// Owes reports whether it has such a table.
func (e *DeliveryEnv) Owes() bool { return e.View.Table(e.OwedTable()) != nil }

// Delivered is what an attempt sent.
type Delivered struct {
	Rows, RowsRead int64
	SetAside       int64  // records that the receiver refused
	Note           string // such as the file written
	Warnings       []string
}
