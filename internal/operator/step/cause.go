package step

// Cause is why a step ran as it did, for programs. The reason beside it is for people, and its words may change.
type Cause string

// The causes of a rebuild.
const (
	FirstBuild        Cause = "first_build"
	DefinitionChanged Cause = "definition_changed"
	Forced            Cause = "forced"
	AlwaysFull        Cause = "refresh_full"
	RebuildCheaper    Cause = "rebuild_cheaper"
	FeedGone          Cause = "feed_gone"
	Replaced          Cause = "replaced" // an input, an output or the source
)

// The causes of any work, and of none.
const (
	InputChanged    Cause = "input_changed"
	ClockMoved      Cause = "clock_moved" // and no input did, or the time alone calls for a rebuild
	SourceUnchanged Cause = "source_unchanged"
)
