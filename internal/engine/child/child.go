// Package child runs this program again, for work that must be killed if it passes its memory or its time.
package child

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"sync"
	"syscall"
)

// mark is a child's only argument. A program that does not ask Is refuses it, and so starts no work of its own.
const mark = "--child"

// Is reports whether this process is the child of that name. A child ends when its standard input does.
func Is(name string) bool {
	if len(os.Args) != 2 || os.Args[0] != name || os.Args[1] != mark {
		return false
	}
	signal.Ignore(os.Interrupt, syscall.SIGTERM)                    // its parent gets them too, and first finishes its work
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0) // Linux, short of memory, then spares the parent
	_ = os.WriteFile("/proc/self/comm", []byte(name), 0)            // or top calls it exe
	return true
}

// Process is a child. Reading and writing it use its standard output and input.
type Process struct {
	io.Reader
	io.WriteCloser
	command *exec.Cmd
	stop    sync.Once
}

// Start gives a child that has only as much of this process's environment as it needs to load. Stop it.
func Start(name string) (_ *Process, err error) {
	program := "/proc/self/exe" // which stays this program when an upgrade replaces the file
	if runtime.GOOS != "linux" {
		if program, err = os.Executable(); err != nil {
			return nil, err
		}
	}
	env := []string{fmt.Sprint("GOMAXPROCS=", runtime.GOMAXPROCS(0)), "LD_LIBRARY_PATH=" + os.Getenv("LD_LIBRARY_PATH")}
	p := &Process{command: &exec.Cmd{Path: program, Args: []string{name, mark}, Env: env, Dir: "/"}}
	if p.WriteCloser, err = p.command.StdinPipe(); err != nil {
		return nil, err
	}
	if p.Reader, err = p.command.StdoutPipe(); err != nil {
		return nil, err
	}
	return p, p.command.Start()
}

// Stop kills the child if it still runs, and says how it ended.
func (p *Process) Stop() *os.ProcessState {
	p.stop.Do(func() { _, _ = p.command.Process.Kill(), p.command.Wait() })
	return p.command.ProcessState
}

// Memory is what the child holds besides the program itself, in bytes on Linux, and elsewhere 0.
func (p *Process) Memory() int64 {
	var mapped, resident, shared int64
	pages, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", p.command.Process.Pid))
	_, _ = fmt.Sscan(string(pages), &mapped, &resident, &shared)
	return (resident - shared) * int64(os.Getpagesize())
}
