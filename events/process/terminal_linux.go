package process

import (
	"os"
	"strconv"
	"strings"
)

// UsesTerminal reports whether a process's standard input and output are a terminal.
func UsesTerminal(pid int) bool {
	for _, descriptor := range [...]string{"0", "1"} {
		device, _ := os.Readlink("/proc/" + strconv.Itoa(pid) + "/fd/" + descriptor)
		if !strings.HasPrefix(device, "/dev/pts/") && !strings.HasPrefix(device, "/dev/tty") && device != "/dev/console" {
			return false
		}
	}
	return true
}
