package graph

import (
	"slices"

	"github.com/tarndata/tarn/internal/compile/plan"
	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/schema"
)

// A DELETE_ONLY output takes keys out of what the transform's earlier outputs give the same object. The object is then still a
// function of the inputs. Anywhere else its result would depend on when it ran.

func (n *node) deletes() bool {
	mode, _, _ := WriteMode(n.parameters.Get("writeMode"))
	return n.isOutput() && mode == deleteOnly
}

// visitDeletion leaves out one that has nothing to take keys from.
func (l *linker) visitDeletion(n *node) {
	writers := slices.DeleteFunc(slices.Clone(l.nodes), func(other *node) bool { return !other.isOutput() || other.object().ID() != n.object().ID() })
	keepsRows := func(writer *node) bool {
		_, keeps, _ := WriteMode(writer.parameters.Get("writeMode"))
		return keeps
	}
	switch {
	case len(writers) == 0:
		l.LeftOut = append(l.LeftOut, l.faultf(n, "it is not run: %s removes rows that another writer gave %s, and an object in Tarn has one writer; leave those rows out in that writer", deleteOnly, n.object()))
	case slices.ContainsFunc(writers, keepsRows):
		l.LeftOut = append(l.LeftOut, l.faultf(n, "it is not run: %s cannot remove rows that a %s or %s keeps; make the other outputs of %s %s", deleteOnly, merge, appendOnly, n.object(), overwrite))
	default:
		l.visit(n)
	}
}

// without yields the earlier rows whose key is not among the deleted. A key includes its qualifier, where both sides have one.
func (s *site) without(earlier, deleted frame, t target) frame {
	key := t.shape.Key.Values()
	if len(key) == 0 {
		if s.survey == nil {
			s.failAs(project.NoKey, "", "%s needs the key of %s to match rows by; %s", deleteOnly, t.name, keyAdvice(t.name))
		}
		return earlier
	}
	deleted = deleted.fresh("")
	var kept, gone []*plan.Column
	for _, name := range key {
		pair := s.common(s.column(&earlier, name), s.column(&deleted, name))
		qualifier := schema.QualifierOf(schema.PlainField(name))
		if own, theirs := earlier.find(qualifier), deleted.find(qualifier); own != nil && theirs != nil {
			pair[0], pair[1] = plan.Key(pair[0], own), plan.Key(pair[1], theirs)
		}
		kept, gone = append(kept, earlier.hold(pair[0])), append(gone, deleted.hold(pair[1]))
	}
	return frame{rows: plan.JoinOn(plan.Anti, earlier.rows, deleted.rows, kept, gone)}.reshape(fieldsOf(earlier.fields))
}
