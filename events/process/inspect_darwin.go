package process

import (
	"encoding/binary"
	"strings"

	"golang.org/x/sys/unix"
)

// Inspect returns a process's parent and arguments, or zero values if it cannot be inspected.
func Inspect(pid int) (parentPID int, argv []string) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return 0, nil
	}
	// The value is the argument count, the executable's path, padding, the arguments and the environment.
	value, err := unix.SysctlRaw("kern.procargs2", pid)
	if err != nil || len(value) < 4 {
		return int(info.Eproc.Ppid), nil
	}
	_, afterPath, _ := strings.Cut(string(value[4:]), "\x00")
	words := strings.Split(strings.TrimLeft(afterPath, "\x00"), "\x00")
	return int(info.Eproc.Ppid), words[:min(len(words), int(binary.NativeEndian.Uint32(value)))]
}
