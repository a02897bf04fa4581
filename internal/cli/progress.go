package cli

import (
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/render"
)

// Work that ends sooner than this shows no progress.
const (
	barDelay    = 400 * time.Millisecond
	logInterval = 10 * time.Second
)

// progress shows a bar for a long step on a terminal, and an occasional line elsewhere.
type progress struct {
	out         io.Writer
	done, total atomic.Int64
	finish      chan struct{}
	showing     sync.WaitGroup
}

func newProgress(out io.Writer) *progress { return &progress{out: out} }

func (p *progress) Waiting(holder string) {
	fmt.Fprintf(p.out, "waiting for the project, which %s holds\n", render.Printable(holder))
}

func (p *progress) Started(name string) {
	p.stop()
	p.Progress(0, 0)
	finish, show := make(chan struct{}), p.log
	if isTerminal(p.out) {
		show = p.draw
	}
	p.finish = finish
	p.showing.Go(func() { show(render.Printable(name), finish) })
}

func (p *progress) Progress(done, total int64) {
	p.done.Store(done)
	p.total.Store(total)
}

func (p *progress) Finished(pipeline.StepReport) { p.stop() }

func (p *progress) stop() {
	if p.finish != nil {
		close(p.finish)
		p.finish = nil
		p.showing.Wait()
	}
}

func (p *progress) state() string {
	switch done, total := p.done.Load(), p.total.Load(); {
	case total > 0 && done < total:
		return fmt.Sprintf("%d%% read", 100*done/total)
	case total > 0:
		return "writing"
	case done > 0:
		return render.Counted(done, "row") + " written"
	}
	return "working"
}

func (p *progress) log(name string, finish <-chan struct{}) {
	for {
		select {
		case <-finish:
			return
		case <-time.After(logInterval):
			fmt.Fprintf(p.out, "%s: %s\n", name, p.state())
		}
	}
}

func (p *progress) draw(name string, finish <-chan struct{}) {
	select {
	case <-finish:
		return
	case <-time.After(barDelay):
	}
	const steps = 1000
	bars := mpb.New(mpb.WithOutput(p.out), mpb.WithWidth(40))
	defer bars.Wait()
	bar := bars.AddBar(steps+1,
		mpb.PrependDecorators(decor.Spinner(nil), decor.Name(" "+name)),
		mpb.AppendDecorators(decor.Elapsed(decor.ET_STYLE_GO), decor.Any(func(decor.Statistics) string { return "  " + p.state() })))
	defer bar.Abort(true)
	for {
		if total := p.total.Load(); total > 0 {
			bar.SetCurrent(min(steps, steps*p.done.Load()/total))
		}
		select {
		case <-finish:
			return
		case <-time.After(100 * time.Millisecond):
		}
	}
}
