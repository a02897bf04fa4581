package cli

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

// mostGarbage, in percent of the live heap, is generous since sets are mostly pointers, and costly to trace.
const mostGarbage = 400

func limitMemory(bytes int64) {
	debug.SetMemoryLimit(bytes / 3) // the engine has half, and the rest is slack
	debug.SetGCPercent(mostGarbage)
}

// limitGarbage is for a command, which ends before fresh pages repay their faults: a large heap is collected sooner.
var limitGarbage = sync.OnceFunc(func() { afterCollection(0) })

func afterCollection(int) {
	const allowance = 256 << 20
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(int(min(mostGarbage, max(100, 100*allowance/(live[0].Value.Uint64()+1)))))
	runtime.AddCleanup(new([64]byte), afterCollection, 0)
}
