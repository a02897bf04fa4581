package cli

import (
	"os"
	"os/exec"
	"runtime"

	"github.com/tarndata/tarn/internal/server"
)

// browserCommand is the program that opens an address on this desktop, or nil if there is none.
func browserCommand() []string {
	switch chosen := os.Getenv("BROWSER"); {
	case chosen == "none":
		return nil
	case chosen != "":
		return []string{chosen}
	case os.Getenv("SSH_CONNECTION") != "":
		return nil
	case runtime.GOOS == "darwin":
		return []string{"open"}
	case runtime.GOOS == "windows":
		return []string{"rundll32", "url.dll,FileProtocolHandler"}
	case os.Getenv("DISPLAY")+os.Getenv("WAYLAND_DISPLAY") != "":
		return []string{"xdg-open"}
	}
	return nil
}

// openBrowser uses a link of its own, so that the printed one still works if this fails or picks the wrong browser.
func openBrowser(s *server.Server, origin string) {
	program := browserCommand()
	if program == nil {
		return
	}
	if link, err := server.SignInLink(s.Tokens(), origin); err == nil {
		go func() { _ = exec.Command(program[0], append(program[1:], link)...).Run() }()
	}
}
