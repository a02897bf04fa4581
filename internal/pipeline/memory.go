package pipeline

import (
	"cmp"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// Memory is the bound on the process, in bytes. The engine gets half, and spills to disk past that.
func (p *Pipeline) Memory() int64 {
	for _, limit := range []int64{p.options.Memory, int64(p.Project.Lake.Memory)} {
		if limit > 0 {
			return limit
		}
	}
	return defaultMemory()
}

// stepMemory leaves room, in the third that Go gets, for the lake's pages and for garbage.
func (p *Pipeline) stepMemory() int64 { return cmp.Or(p.options.StepMemory, p.Memory()/4) }

// defaultMemory is a third of the container's or the machine's, so that a server and a command fit beside each other.
// It is at least 2 GiB, or three quarters of a machine that has too little for that.
var defaultMemory = sync.OnceValue(func() int64 {
	const usual = 2 << 30
	total, err := memlimit.ApplyFallback(memlimit.FromCgroup, memlimit.FromSystem)()
	if err != nil {
		return usual
	}
	return int64(max(total/3, min(usual, total/4*3)))
})
