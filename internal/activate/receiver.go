package activate

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/tarndata/tarn/internal/project"
	"github.com/tarndata/tarn/internal/render"
)

// receiver takes events during one run. Its errors hold no secret.
type receiver interface {
	// send returns nil once the whole request is accepted. Otherwise the error is a *refusal, or the context's.
	send(ctx context.Context, r *request) error
	close()
}

func openReceiver(ctx context.Context, to project.Destination) (receiver, error) {
	if len(to.Kafka) > 0 {
		return openTopic(ctx, to)
	}
	return newWebhook(to)
}

// refusal is a request that did not succeed.
type refusal struct {
	reason string
	status int // a webhook's, or 0 if there was no answer
	// rest is how long the receiver asked to be left alone.
	rest time.Duration
	// ofContent is set for an answer that a bad record would get. A bad credential may get it too.
	ofContent bool
	// certain is set when nothing but the content can be the cause.
	certain bool
	// quote is the receiver's own explanation, which may repeat values.
	quote string
}

func (r *refusal) Error() string { return r.reason }

// excerpt is the start of a receiver's words, on one line.
func excerpt(text string) string {
	const longest = 300
	return render.Printable(fmt.Sprintf("%.*s", longest, strings.Join(strings.Fields(strings.ToValidUTF8(text, "?")), " ")))
}

// contentRefusal is the error as a refusal that a record may have caused, or nil.
func contentRefusal(err error) *refusal {
	if refused, _ := errors.AsType[*refusal](err); refused != nil && refused.ofContent {
		return refused
	}
	return nil
}
