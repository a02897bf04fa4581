package pattern

// An engine that cannot call Go turns the parts of a constant pattern into its own expressions.

// TimePart is a run of one pattern letter, a bracket of an optional part, or with no letter a literal.
type TimePart struct {
	Letter  byte
	Width   int
	Literal string
	Digits  bool // it is read as a number
}

// Parts lists the pattern's parts, with neighbouring bytes of one character joined.
func (p Time) Parts() (parts []TimePart) {
	for _, f := range p {
		if continues := len(f.literal) == 1 && f.literal[0]&0xc0 == 0x80; continues && len(parts) > 0 {
			parts[len(parts)-1].Literal += f.literal
		} else {
			parts = append(parts, TimePart{f.letter, f.width, f.literal, f.isDigits()})
		}
	}
	return parts
}

// NumberParts is what a number pattern asks for.
type NumberParts struct {
	Positive, Negative           [2]string // before and after the digits
	FewestWhole, GroupSize       int
	FewestDecimals, MostDecimals int
	Percent                      bool
}

// Parts gives the pattern's parts.
func (n Number) Parts() NumberParts {
	return NumberParts{n.positive, n.negative, n.fewestWhole, n.groupSize, n.fewestDecimals, n.mostDecimals, n.percent}
}

// PathPart selects all members or elements, the element at Index, or else the member named Key.
type PathPart struct {
	Key          string
	Index        int // from the end if negative
	ByIndex, All bool
}

// Parts lists the path's steps.
func (p Path) Parts() []PathPart {
	parts := make([]PathPart, len(p))
	for i, step := range p {
		parts[i] = PathPart{step.key, step.index, step.byIndex, step.all}
	}
	return parts
}
