package server_test

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/tarndata/tarn/internal/cli"
	"github.com/tarndata/tarn/internal/pipeline"
	"github.com/tarndata/tarn/internal/server/auth"
)

const asTarn = "TARN_TEST_AS_COMMAND"

// TestMain lets this binary be run as tarn.
func TestMain(m *testing.M) {
	pipeline.ServeIfQueryEngine()
	if os.Getenv(asTarn) != "" {
		os.Exit(cli.Main(os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
	}
	os.Exit(m.Run())
}

func (s *site) tarn(args ...string) *exec.Cmd {
	command := exec.Command(os.Args[0], append([]string{"-C", s.dir}, args...)...)
	command.Env, command.Stderr = []string{asTarn + "=1"}, s.log
	return command
}

func (s *site) output(command *exec.Cmd) string {
	s.Helper()
	output, err := command.Output()
	if err != nil {
		s.Fatalf("%s: %v\n%s\n%s", command, err, output, s.log)
	}
	return strings.TrimSpace(string(output))
}

// start runs `tarn serve` as a process, which must stop cleanly, and gives the rest of its output.
func (s *site) start(token string, flags ...string) *bufio.Scanner {
	command := s.tarn(append([]string{"serve", "--listen", "127.0.0.1:0", "--log-level", "debug"}, flags...)...)
	command.Env = append(command.Env, "TARN_TOKEN="+token)
	stdout, err := command.StdoutPipe()
	must(s.T, err)
	must(s.T, command.Start())
	s.Cleanup(func() {
		must(s.T, command.Process.Signal(syscall.SIGTERM))
		if err := command.Wait(); err != nil {
			s.Errorf("serve ended with %v\n%s", err, s.log)
		}
	})
	lines := bufio.NewScanner(stdout)
	if !lines.Scan() {
		s.Fatalf("serve did not start:\n%s", s.log)
	}
	s.url = strings.TrimPrefix(lines.Text(), "Listening on ")
	return lines
}

func TestFirstStartOverTLS(t *testing.T) {
	borrowed := httptest.NewTLSServer(nil) // for its certificate, which names 127.0.0.1
	borrowed.Close()
	key, err := x509.MarshalPKCS8PrivateKey(borrowed.TLS.Certificates[0].PrivateKey)
	must(t, err)
	s, roots := newSite(t).anonymous(), x509.NewCertPool()
	roots.AddCert(borrowed.Certificate())
	s.client.Transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}
	s.write(".tls.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: borrowed.Certificate().Raw}))+
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	lines := s.start("", "--tls-cert", filepath.Join(s.dir, ".tls.pem"), "--tls-key", filepath.Join(s.dir, ".tls.pem"))

	lines.Scan()
	_, link, _ := strings.Cut(lines.Text(), s.url)
	s.client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	if cookie := s.call("GET " + link).is(303).header.Get("Set-Cookie"); !strings.Contains(cookie, "Secure") {
		t.Errorf("the cookie is %q", cookie)
	}
	s.as("").call("GET /metrics").is(401)
	token := s.output(s.tarn("token", "create", "watcher", "--scope", "query"))
	s.as(token).call("GET /metrics").is(200)
	listed := s.output(s.tarn("token", "list"))
	s.output(s.tarn("token", "revoke", "watcher"))
	s.as(token).call("GET /metrics").is(401)
	if _, code, _ := strings.Cut(link, "="); !strings.Contains(listed, "watcher") || strings.Contains(listed+s.log.String(), token) || strings.Contains(s.log.String(), code) {
		t.Errorf("listed:\n%s\nlogged:\n%s", listed, s.log)
	}
}

// runClient runs a script against the shop. Its environment holds no proxy and no other address.
func runClient(t *testing.T, program, script string, scopes []auth.Scope, environment ...string) {
	s := newShop(t)
	s.start(adminToken)
	s.run()
	command := exec.Command(program, filepath.Join("testdata", "clients", script))
	command.Env = append([]string{"HOME=" + t.TempDir(), "TARN_URL=" + s.url, "CLIENT_ID=client", "CLIENT_SECRET=" + s.token("client", scopes...)}, environment...)
	if output, err := command.CombinedOutput(); err != nil || !strings.HasSuffix(string(output), "passed\n") {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
}

// nodeWithModules gives Node, and the variable by which it finds the clients.
func nodeWithModules(t *testing.T) (node, variable string) {
	node, modules := os.Getenv("TARN_TEST_NODE"), os.Getenv("TARN_TEST_NODE_MODULES")
	if node == "" || modules == "" {
		t.Skip("needs $TARN_TEST_NODE (Node 22 or later) and $TARN_TEST_NODE_MODULES (where testdata/clients/package.json is installed)")
	}
	return node, "NODE_PATH=" + modules + string(os.PathListSeparator) + filepath.Join(modules, "node_modules")
}

func runNodeClient(t *testing.T, script string, scopes ...auth.Scope) {
	node, modules := nodeWithModules(t)
	runClient(t, node, script, scopes, modules)
}

func TestAppLink(t *testing.T) { runNodeClient(t, "applink.cjs", auth.Ingest, auth.Query) }

func TestData360SDK(t *testing.T) { runNodeClient(t, "sdk.cjs", auth.Admin) }

func TestPyIceberg(t *testing.T) {
	python := os.Getenv("TARN_TEST_PYTHON")
	if python == "" {
		t.Skip("needs $TARN_TEST_PYTHON, a Python with PyIceberg and PyArrow")
	}
	runClient(t, python, "catalog.py", []auth.Scope{auth.Query})
}
