package ingest

import (
	"context"
	"errors"
	"path"
	"strings"

	"github.com/tarndata/tarn/internal/lake"
	"github.com/tarndata/tarn/internal/operator/hold"
)

// Identify gives the same text for as long as the stream's settings and its pending files are the same.
func (s *Stream) Identify(work *Work) string {
	var files []string
	for _, file := range work.pending {
		files = append(files, file.path, file.stamp.String())
	}
	return hold.Identify(s.source, s.definition, files, work.edit != nil && work.edit.intact)
}

// Fingerprint changes with what the stream reads, and how.
func (s *Stream) Fingerprint() string {
	subject := s.source.Files.Value
	if s.wiring != nil {
		subject = s.wiring.subject
	}
	return digest([]any{s.definition, subject})
}

// MayLose reports whether the work has an edit of a kind that can be held.
func (s *Stream) MayLose(work *Work) bool { return work.edit != nil && work.edit.mayLose(s) }

// Foresee gives the hold that the work's edit would meet, and stages nothing. Other errors are left for the run.
func (s *Stream) Foresee(ctx context.Context, env Env, work *Work) error {
	base, list := env.View.Table(s.Table.Name), work.edit.replay
	if s.replaces() {
		list = work.toRead()
	}
	r, err := s.read(ctx, env, list, s.order.Partial || len(work.edit.replay) > 0)
	if base == nil || err != nil || r.failure != nil {
		return ctx.Err()
	}
	if _, _, err := s.newMigration(env, work.edit, base, r).run(ctx); errors.As(err, new(*hold.Hold)) {
		return err
	}
	return ctx.Err()
}

// TakesOver judges a stream with no object yet against one that is stored, but no longer defined. alike says whether
// this looks like that one under a new name, and lacks whether loading it afresh may miss some of that one's rows.
func (s *Stream) TakesOver(ctx context.Context, other lake.StepState) (alike, lacks bool) {
	past, err := readLedger(other.Values)
	if err != nil || past.Definition == nil || other.Values[linkKey] != "" { // a source gives its rows again
		return false, false
	}
	wasAPI := other.Values[receiptKey] != ""
	switch {
	case s.inbox != nil:
		shared := 0
		for _, r := range s.definition.Fields {
			if past.Definition.indexOfSource(r.Source) >= 0 {
				shared++
			}
		}
		return wasAPI && strings.HasSuffix(past.Definition.Shape, " "+s.source.API.Name) && shared*2 > len(past.Definition.Fields), true
	case s.detached:
		return false, false
	case s.wiring != nil || wasAPI:
		return false, true
	}
	for name := range past.files {
		if alike = s.couldMatch(name); alike {
			break
		}
	}
	work, err := s.Pending(ctx, other, true)
	return alike, err != nil || work.edit == nil || !work.edit.intact
}

// couldMatch reports whether the stream would load a file at that path, if there were one.
func (s *Stream) couldMatch(file string) bool {
	pattern := path.Join(append([]string{s.pattern.root}, s.pattern.parts...)...)
	if s.pattern.bucket != nil {
		pattern = strings.TrimSpace(s.source.Files.Value)
	}
	return partsMatch(strings.Split(pattern, "/"), strings.Split(file, "/"))
}

func partsMatch(parts, names []string) bool {
	switch {
	case len(parts) == 0 || len(names) == 0:
		return false
	case parts[0] == anyFolders:
		return partsMatch(parts[1:], names) || partsMatch(parts, names[1:])
	case len(parts) == 1:
		return len(names) == 1 && matchesFile(parts[0], names[0])
	}
	return matches(parts[0], names[0]) && partsMatch(parts[1:], names[1:])
}
