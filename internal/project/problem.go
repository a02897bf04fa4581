package project

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Problem is a fault in a definition, or a warning about one.
type Problem struct {
	At      Position `json:"at"`
	Message string   `json:"message"`
	Warning bool     `json:"warning,omitempty"`
	// The rest is for programs, which never read Message.
	Subject string `json:"subject,omitempty" doc:"The definition whose kind and name the message starts with"`
	Node    string `json:"node,omitempty" doc:"The node of a graph that the message names next"`
	Code    Code   `json:"code,omitempty" enum:"no_key,no_qualifier,no_event_time,no_output,unknown_field,missing_parameter,missing_operand,unmatched_keys,ambiguous_qualifier,formula,rereads,repeated_field,edit_waits"`
	About   string `json:"about,omitempty" doc:"The parameter or field concerned; empty for a filter's formula"`
	// Within is set for a formula.
	Within Within `json:"within,omitzero"`
}

// Within is a fault's place in a formula, if it has one, and its cause without any place.
type Within struct {
	Line    int    `json:"line,omitempty"`
	Column  int    `json:"column,omitempty"`
	Message string `json:"message"`
}

// Code names a kind of problem that an editor can offer to mend.
type Code string

// The codes.
const (
	NoKey              Code = "no_key"
	NoQualifier        Code = "no_qualifier"
	NoEventTime        Code = "no_event_time"
	NoOutput           Code = "no_output"
	UnknownField       Code = "unknown_field"
	MissingParameter   Code = "missing_parameter"
	MissingOperand     Code = "missing_operand"
	UnmatchedKeys      Code = "unmatched_keys"
	AmbiguousQualifier Code = "ambiguous_qualifier"
	BadFormula         Code = "formula"
	Rereads            Code = "rereads"
	RepeatedField      Code = "repeated_field"
	// EditWaits is a server's warning about an edit that it has not taken up.
	EditWaits Code = "edit_waits"
)

// WithCode gives the problem a code.
func (p Problem) WithCode(code Code, about string) Problem {
	p.Code, p.About = code, about
	return p
}

// Of starts the message with the definition that it is about.
func (p Problem) Of(subject string) Problem {
	p.Subject, p.Message = subject, subject+": "+p.Message
	return p
}

// Faultf makes a problem that stops its definition from running.
func Faultf(at Position, format string, args ...any) Problem {
	return Problem{At: at, Message: fmt.Sprintf(format, args...)}
}

// Warningf makes a problem that stops nothing.
func Warningf(at Position, format string, args ...any) Problem {
	return Problem{At: at, Message: fmt.Sprintf(format, args...), Warning: true}
}

func (p Problem) Error() string {
	message := p.Message
	if p.Warning {
		message = "warning: " + message
	}
	if p.At.File == "" {
		return message
	}
	return p.At.String() + ": " + message
}

// HasFaults reports whether any problem is more than a warning.
func HasFaults(problems []Problem) bool {
	return slices.ContainsFunc(problems, func(p Problem) bool { return !p.Warning })
}

// SortProblems orders problems by file and line, with the main file first.
func SortProblems(problems []Problem) {
	slices.SortStableFunc(problems, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(strings.Count(a.At.File, "/"), strings.Count(b.At.File, "/")),
			cmp.Compare(a.At.File, b.At.File), cmp.Compare(a.At.Line, b.At.Line))
	})
}
