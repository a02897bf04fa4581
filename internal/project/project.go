// Package project reads and edits a project's definition files. It checks their form and keeps the place of
// everything in them; what the names and the SQL mean is for other packages.
//
// A struct field's `yaml` tag declares a key: its name, then optionally `required`, and `of=a|b` for a choice
// whose first value is the default, or `in=a|b` for one without a default. `short` marks the field that a single
// value sets when it stands in place of the map. A slice of structs with an untagged Name is written as a map.
package project

import (
	"crypto/sha256"
	"path/filepath"
	"time"
)

// The names that make a folder a project.
const (
	MainFile = "tarn.yaml"
	DefsDir  = "defs"
	StateDir = ".tarn"
)

// Project is every definition of a folder, in the order written: the main file, then defs/ by path.
type Project struct {
	Dir string // absolute
	// Files lists every file that Load read, relative to Dir.
	Files []string
	// Incomplete is set when a file or a section could not be read, so that definitions may be missing.
	Incomplete bool
	// digest covers the names and texts of those files.
	digest [sha256.Size]byte

	Streams     []*Stream
	Transforms  []*Transform
	Mappings    []*Mapping
	Models      []*Model
	Identities  []*Identity
	Insights    []*Insight
	Segments    []*Segment
	Activations []*Activation
	Actions     []*Action
	Checks      []*Check
	Alerts      []*Alert
	Roles       []*Role
	Tests       []*Test
	Lake        Lake
}

// Path resolves a path from a definition against the project's folder.
func (p *Project) Path(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(p.Dir, filepath.FromSlash(path))
}

// Definition is what every kind of definition has.
type Definition struct {
	Source
	Name string
	// Broken is set when Load reported a fault in it. Its other fields may then be unset: do not compile it.
	Broken      bool
	Description string `yaml:"description"`
	// RenamedFrom is the name under which the lake may still hold what the definition has stored and sent.
	RenamedFrom Text `yaml:"renamed_from"`
	// written is its settings as JSON. Definitions are compared deeply, so it must hold nothing of the rest of its file.
	written string
}

func (d *Definition) definition() *Definition { return d }

// Definitions gives what a section's definitions have in common.
func Definitions[T interface{ definition() *Definition }](section []T) []*Definition {
	definitions := make([]*Definition, len(section))
	for i, d := range section {
		definitions[i] = d.definition()
	}
	return definitions
}

// Lake says where objects are stored and what running them may use.
type Lake struct {
	Source
	// Broken is set when Load reported a fault in these settings. Nothing should then be written or expired.
	Broken    bool
	Warehouse Text `yaml:"warehouse"`
	Catalog   Text `yaml:"catalog"`
	Spark     Text `yaml:"spark"`
	// Retention is how long old versions are kept: DefaultRetention unless set.
	Retention time.Duration `yaml:"retention"`
	// Lease is how long a silent process keeps its work from the others of a shared lake; 0 is the default.
	Lease time.Duration `yaml:"lease"`
	// Memory bounds the whole process; 0 leaves it to the engine's default.
	Memory Bytes `yaml:"memory"`
	// Cache bounds the local copies of a warehouse on S3; 0 leaves it to the lake's default.
	Cache Bytes `yaml:"cache"`
	// Secrets lists the variables that a definition sent over the API may name.
	Secrets Names `yaml:"secrets"`
}

// DefaultRetention is how long old versions are kept unless the project says otherwise.
const DefaultRetention = 7 * 24 * time.Hour

// Bytes is a size, written as 2GiB or 500MB.
type Bytes int64

// Test gives rows to objects and says what rows others must then hold.
type Test struct {
	Definition
	Given  []*TestRows `yaml:"given"`
	Expect []*TestRows `yaml:"expect,required"`
	Now    time.Time   `yaml:"now"` // zero when not given
}

// TestRows is the rows of one object, which Name names.
type TestRows struct {
	Name string
	At   Position
	Rows []TestRow
}

// TestRow is the cells that a row lists, in the order written.
type TestRow struct {
	At    Position
	Cells []Cell
}

// Cell is one value exactly as it was written, so 007 and 1.10 keep their digits. A list or a map is JSON.
type Cell struct {
	Field string
	At    Position
	Value string
	Null  bool
}
