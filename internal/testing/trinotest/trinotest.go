// Package trinotest runs a Trino server on loopback, to read the lake as Java engines do.
package trinotest

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// Server is a running one.
type Server struct {
	t   *testing.T
	url string
}

// Require skips the test unless Trino is installed, and gives its folder.
func Require(t *testing.T) string {
	installed := os.Getenv("TARN_TEST_TRINO")
	if installed == "" {
		t.Skip("needs conda-forge's trino-server; set TARN_TEST_TRINO to its environment")
	}
	return installed
}

// Start gives the server an Iceberg catalog for each entry, with those properties.
func Start(t *testing.T, catalogs map[string]string) *Server {
	home, folder := filepath.Join(Require(t), "opt/trino-server"), t.TempDir()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	s := &Server{t, "http://" + listener.Addr().String()}
	files := map[string]string{"etc/config.properties": fmt.Sprintf("coordinator=true\nhttp-server.http.port=%d\ndiscovery.uri=%s\n"+
		"node.environment=test\nnode.bind-ip=127.0.0.1\nnode.internal-address=127.0.0.1\nhttp-server.log.enabled=false\n", listener.Addr().(*net.TCPAddr).Port, s.url)}
	for name, properties := range catalogs {
		files["etc/catalog/"+name+".properties"] = "connector.name=iceberg\n" + properties
	}
	must := func(errs ...error) {
		for _, err := range errs {
			if err != nil {
				t.Fatal(err)
			}
		}
	}
	must(listener.Close(), os.MkdirAll(filepath.Join(folder, "etc/catalog"), 0o755), os.Mkdir(filepath.Join(folder, "plugin"), 0o755),
		os.Symlink(filepath.Join(home, "plugin/iceberg"), filepath.Join(folder, "plugin/iceberg")))
	for name, content := range files {
		must(os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600))
	}
	log, err := os.Create(filepath.Join(folder, "log"))
	must(err)
	java := exec.Command(filepath.Join(Require(t), "bin/java"), "-Xmx1g", "-XX:TieredStopAtLevel=1", "-XX:+UseG1GC", "-Djdk.attach.allowAttachSelf=true", "-Dfile.encoding=UTF-8",
		"-Dconfig=etc/config.properties", "-cp", home+"/lib/*", "io.trino.server.TrinoServer")
	java.Dir, java.Stdout, java.Stderr = folder, log, log
	must(java.Start())
	ended := make(chan error, 1)
	go func() { ended <- java.Wait() }()
	t.Cleanup(func() { _, _ = java.Process.Kill(), log.Close() })
	for deadline := time.Now().Add(5 * time.Minute); ; time.Sleep(500 * time.Millisecond) {
		if _, err := s.try("SELECT count(*) FROM system.runtime.nodes"); err == nil {
			return s
		} else if len(ended) > 0 || time.Now().After(deadline) {
			text, _ := os.ReadFile(log.Name())
			t.Fatalf("Trino did not start: %v\n%s", err, text[max(0, len(text)-4000):])
		}
	}
}

// Query gives a line for each row, with commas between its values. Null is empty.
func (s *Server) Query(sql string) string {
	s.t.Helper()
	lines, err := s.try(sql)
	for deadline := time.Now().Add(time.Minute); err != nil && strings.Contains(err.Error(), "No nodes available") && time.Now().Before(deadline); {
		time.Sleep(500 * time.Millisecond) // until the server has announced its catalogs to itself
		lines, err = s.try(sql)
	}
	if err != nil {
		s.t.Fatalf("%s: %v", sql, err)
	}
	return lines
}

func (s *Server) try(sql string) (lines string, err error) {
	for method, url := http.MethodPost, s.url+"/v1/statement"; url != ""; method, sql = http.MethodGet, "" {
		request, _ := http.NewRequestWithContext(s.t.Context(), method, url, strings.NewReader(sql))
		request.Header.Set("X-Trino-User", "test")
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return "", err
		}
		var page struct {
			NextURI string
			Data    [][]any
			Error   struct{ Message string }
		}
		decoder := json.NewDecoder(response.Body)
		decoder.UseNumber()
		err = decoder.Decode(&page)
		if _ = response.Body.Close(); err != nil || page.Error.Message != "" {
			return "", fmt.Errorf("%s: %s", response.Status, page.Error.Message)
		}
		for _, row := range page.Data {
			cells := make([]string, len(row))
			for i, value := range row {
				if value != nil {
					cells[i] = fmt.Sprint(value)
				}
			}
			lines += strings.Join(cells, ",") + "\n"
		}
		url = page.NextURI
	}
	return lines, nil
}
