// Package pgtest runs a real PostgreSQL on loopback, for tests and benchmarks.
package pgtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// Variable names the folder of PostgreSQL's programs.
const Variable = "TARN_TEST_POSTGRES"

// Password is that of the superuser, postgres.
const Password = "correct-horse"

const patience = 2 * time.Minute

// Options adjust a server.
type Options struct {
	WALLevel string   // "logical" if empty
	Settings []string // more of them, as name=value
}

// Server is one cluster. It survives being killed, but as it does not sync, not the host's end.
type Server struct {
	Port    int
	Options // read at each start
	dir     string
	process *os.Process
	ended   chan struct{}
}

// Start gives a test a server of its own, and stops it at the end. That takes a second or two, so share it between
// subtests by giving each a Database.
func Start(t testing.TB, options Options) *Server {
	t.Helper()
	if os.Getenv(Variable) == "" {
		t.Skip("needs PostgreSQL: set " + Variable + " to the folder of its programs")
	}
	s, err := Launch(t.TempDir(), options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

// Launch makes a cluster in an existing folder, and starts it. Close it.
func Launch(dir string, options Options) (*Server, error) {
	s := &Server{Options: options, dir: dir}
	password := filepath.Join(dir, "password")
	if err := os.WriteFile(password, []byte(Password), 0o600); err != nil {
		return nil, err
	}
	output, err := Command("initdb", "--pgdata", s.data(), "--username", "postgres", "--pwfile", password,
		"--auth", "scram-sha-256", "--encoding", "UTF8", "--locale", "C", "--no-sync").CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("initdb from %s: %w\n%s", Variable, err, output)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s.Port = listener.Addr().(*net.TCPAddr).Port
	if err := listener.Close(); err != nil {
		return nil, err
	}
	return s, s.Restart()
}

// Command prepares one of PostgreSQL's programs.
func Command(name string, args ...string) *exec.Cmd {
	command := exec.Command(filepath.Join(os.Getenv(Variable), name), args...)
	command.SysProcAttr = unprivileged()
	return command
}

func (s *Server) data() string { return filepath.Join(s.dir, "data") }

// URL is the superuser's, for a database.
func (s *Server) URL(database string) string { return s.URLOf("postgres", Password, database) }

// URLOf is any role's.
func (s *Server) URLOf(role, password, database string) string {
	return fmt.Sprintf("postgres://%s:%s@127.0.0.1:%d/%s?sslmode=disable", role, password, s.Port, database)
}

// Database makes one, and gives its URL.
func (s *Server) Database(t testing.TB, name string) string {
	t.Helper()
	Exec(t, s.URL("postgres"), "CREATE DATABASE "+name+" STRATEGY FILE_COPY") // which spares every slot a long log
	return s.URL(name)
}

// Restart stops the server if it runs, and starts it on the same port. It returns when the server takes connections.
func (s *Server) Restart() error {
	s.Stop()
	log, err := os.Create(filepath.Join(s.dir, "log"))
	if err != nil {
		return err
	}
	defer log.Close()
	args := []string{"-D", s.data(), "-h", "127.0.0.1", "-p", fmt.Sprint(s.Port), "-k", "", "-F"}
	for _, setting := range append([]string{"wal_level=" + cmp.Or(s.WALLevel, "logical"), "dynamic_shared_memory_type=mmap"}, s.Settings...) {
		args = append(args, "-c", setting)
	}
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(25 * time.Millisecond) {
		if !s.running() { // a start fails while a killed server's backends linger
			command, ended := Command("postgres", args...), make(chan struct{})
			command.Stdout, command.Stderr = log, log
			if err := command.Start(); err != nil {
				return err
			}
			s.process, s.ended = command.Process, ended
			go func() {
				_ = command.Wait()
				close(ended)
			}()
		}
		if _, err = Query(context.Background(), s.URL("postgres"), "SELECT 1"); err == nil {
			return nil
		}
	}
	s.Close()
	text, _ := os.ReadFile(log.Name())
	return fmt.Errorf("PostgreSQL did not start: %w\n%s", err, text[max(0, len(text)-2000):])
}

func (s *Server) running() bool {
	select {
	case <-s.ended:
		return false
	default:
		return s.process != nil
	}
}

func (s *Server) end(signal syscall.Signal) {
	if s.running() {
		_ = s.process.Signal(signal) // it may just have ended
		<-s.ended
	}
}

// Kill ends the server without warning, so that its next start recovers from the log.
func (s *Server) Kill() { s.end(syscall.SIGKILL) }

// Stop shuts the server down in good order.
func (s *Server) Stop() { s.end(syscall.SIGINT) }

// Close ends the server and its backends at once.
func (s *Server) Close() { s.end(syscall.SIGQUIT) }

// Query runs statements in one transaction, and gives the last one's rows as text. A null is empty.
func Query(ctx context.Context, url, statements string) (rows [][]string, err error) {
	conn, err := pgconn.Connect(ctx, url)
	if err != nil {
		return nil, err
	}
	results, err := conn.Exec(ctx, statements).ReadAll()
	if err = errors.Join(err, conn.Close(ctx)); err != nil || len(results) == 0 {
		return nil, err
	}
	for _, values := range results[len(results)-1].Rows {
		row := make([]string, len(values))
		for i, value := range values {
			row[i] = string(value)
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// Exec is Query for a test, which an error fails.
func Exec(t testing.TB, url, statements string) [][]string {
	t.Helper()
	rows, err := Query(t.Context(), url, statements)
	if err != nil {
		t.Fatalf("%s: %v", statements, err)
	}
	return rows
}
