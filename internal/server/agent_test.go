package server_test

import (
	"os"
	"os/exec"
	"testing"

	"github.com/tarndata/tarn/internal/server"
)

func TestMCPClient(t *testing.T) {
	node, modules := nodeWithModules(t)
	s := newPlanted(t, server.Options{})
	s.call("POST /tarn/v1/runs?wait=true", `{}`)
	token := s.withRole("analyst")
	for _, target := range [][]string{{s.url + "/mcp"}, {os.Args[0], "-C", s.dir, "mcp"}} {
		command := exec.Command(node, append([]string{"testdata/clients/mcp.cjs", token}, target...)...)
		command.Env = []string{"HOME=" + t.TempDir(), modules}
		if output, err := command.CombinedOutput(); err != nil || planted.Match(output) {
			t.Errorf("%s: %v\n%.6000s", target[0], err, output)
		}
	}
}
