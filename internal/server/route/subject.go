package route

import "context"

type subjectKey struct{}

// WithSubject gathers, for the log, the names of what a request changes.
func WithSubject(ctx context.Context, names *[]string) context.Context {
	return context.WithValue(ctx, subjectKey{}, names)
}

// About names definitions or folders that a request changes and its path does not name. Never give it a person's value.
func About(ctx context.Context, names ...string) {
	if subject, logged := ctx.Value(subjectKey{}).(*[]string); logged {
		*subject = append(*subject, names...)
	}
}
