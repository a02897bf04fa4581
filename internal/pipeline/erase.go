package pipeline

import "context"

const erasureID = "erasure"

func (p *Pipeline) requireNoErasure(context.Context) error { return nil }
