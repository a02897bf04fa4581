package main

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"time"
)

// bench is a project and the binary that runs it.
type bench struct {
	binary, dir string
	env         []string
}

// beside is another project, next to this one.
func (b *bench) beside(name string) *bench {
	return &bench{binary: b.binary, dir: filepath.Join(filepath.Dir(b.dir), name), env: b.env}
}

func (b *bench) path(name string) string { return filepath.Join(b.dir, name) }

func (b *bench) write(name string, fill func(*bufio.Writer)) error {
	if err := os.MkdirAll(filepath.Dir(b.path(name)), 0o755); err != nil {
		return err
	}
	file, err := os.Create(b.path(name))
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(file, 1<<20)
	fill(out)
	return errors.Join(out.Flush(), file.Sync(), file.Close())
}

func (b *bench) writeText(name, text string) error {
	return b.write(name, func(out *bufio.Writer) { _, _ = out.WriteString(text) })
}

// measurement is one whole process.
type measurement struct {
	Seconds float64
	PeakMiB int64
	Steps   []stepReport
}

type stepReport struct {
	Name, Mode        string
	Inserted, Deleted int64
	RowsRead          int64 `json:"rows_read"`
	Seconds           float64
}

// step is the report of the step with that name, or the zero one.
func (m measurement) step(name string) stepReport {
	for _, step := range m.Steps {
		if step.Name == name {
			return step
		}
	}
	return stepReport{}
}

func (m measurement) rowsRead() (rows int64) {
	for _, step := range m.Steps {
		rows += step.RowsRead
	}
	return rows
}

// command runs tarn. A child's peak memory is at least this process's own, so measure before starting any peer.
func (b *bench) command(stdout io.Writer, args ...string) (measurement, error) {
	var stderr bytes.Buffer
	command := exec.Command(b.binary, append([]string{"-C", b.dir}, args...)...)
	command.Stdout, command.Stderr, command.Env = stdout, &stderr, append(os.Environ(), b.env...)
	started := time.Now()
	if err := command.Run(); err != nil {
		return measurement{}, fmt.Errorf("tarn %v: %w\n%s", args, err, &stderr)
	}
	peak := command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss >> 10
	if runtime.GOOS == "darwin" { // which counts bytes, not kibibytes
		peak >>= 10
	}
	return measurement{Seconds: time.Since(started).Seconds(), PeakMiB: peak}, nil
}

func (b *bench) run(args ...string) (measurement, error) {
	var report bytes.Buffer
	m, err := b.command(&report, append([]string{"run", "--json"}, args...)...)
	if err != nil {
		return m, err
	}
	err = json.Unmarshal(report.Bytes(), &m)
	return m, err
}

func (b *bench) verify() error {
	_, err := b.command(io.Discard, "verify")
	return err
}

func (b *bench) lakeBytes() (int64, error) { return b.bytesIn(".tarn") }

// bytesIn is the size of a file, or of all those in a folder.
func (b *bench) bytesIn(name string) (total int64, err error) {
	err = b.walk(name, func(_ string, size int64) error {
		total += size
		return nil
	})
	return total, err
}

// walk visits the files at or below a name, by their names in the project.
func (b *bench) walk(name string, visit func(name string, size int64) error) error {
	return fs.WalkDir(os.DirFS(b.dir), path.Clean(name), func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		return visit(name, info.Size())
	})
}

// summary is the median time, and the most memory and rows, of several processes.
type summary struct {
	seconds           float64
	peakMiB, rowsRead int64
}

func summarize(measurements []measurement) (s summary) {
	var times []float64
	for _, m := range measurements {
		times = append(times, m.Seconds)
		s.peakMiB, s.rowsRead = max(s.peakMiB, m.PeakMiB), max(s.rowsRead, m.rowsRead())
	}
	s.seconds = median(times)
	return s
}

func median[T cmp.Ordered](values []T) T { return slices.Sorted(slices.Values(values))[len(values)/2] }

func (m measurement) printSteps() {
	for _, step := range m.Steps {
		fmt.Printf("    %-20s %-12s %11d rows read %8.3f s\n", step.Name, step.Mode, step.RowsRead, step.Seconds)
	}
}
