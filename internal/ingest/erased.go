package ingest

import "context"

func (s *Stream) leaveOutErased(context.Context, Env, *reading) error { return nil }
