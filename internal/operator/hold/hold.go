// Package hold describes a change that looks like an accident. Whatever finds one shows it to a Gate before it commits
// or sends anything, and stops if the gate says so.
package hold

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
)

// Code says what kind of accident a change looks like. Programs branch on it, never on the message.
type Code string

// The codes.
const (
	RowsRemoved      Code = "rows_removed"      // a load would delete too many rows
	ColumnMissing    Code = "column_missing"    // a file lacks a declared field's column
	ValuesDropped    Code = "values_dropped"    // an edit would drop what cannot be loaded again
	FileChanged      Code = "file_changed"      // a loaded file changed, and may undo later loads
	QualifierChanged Code = "qualifier_changed" // a reference's ids would belong to another source
	ProjectCopied    Code = "project_copied"    // a copy would deliver outside its own folder
	CheckFailed      Code = "check_failed"      // the rows would fail a check
)

// Hold is one change that waits for a person.
type Hold struct {
	Code Code `json:"code"`
	// Effect says what would happen, and to how many rows.
	Effect string `json:"effect"`
	// Remedy says how to mend the cause. How to accept the change is added for it.
	Remedy string `json:"remedy"`
	Rows   int64  `json:"rows"`
	// Change identifies exactly this change: it is the same in every run until the cause or the effect differs.
	Change string `json:"change"`
	// Checks goes with CheckFailed.
	Checks []Failure `json:"checks,omitempty"`
}

// Failure is a check that a change fails, and for how many rows.
type Failure struct {
	Check string `json:"check"`
	Rows  int64  `json:"rows"`
}

func (h *Hold) Error() string { return h.Effect + "; " + h.Remedy }

// Identify makes a Change from plain data: whatever causes the change, and its effect.
func Identify(parts ...any) string {
	encoded, _ := json.Marshal(parts) // plain data always encodes
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:8])
}

// Gate decides about a change. The nil Gate lets nothing through.
type Gate func(*Hold) (accepted bool)

// Check returns nil if the change was accepted, and else the hold, which the caller returns as its error.
func (g Gate) Check(h *Hold) error {
	if g != nil && g(h) {
		return nil
	}
	return h
}
