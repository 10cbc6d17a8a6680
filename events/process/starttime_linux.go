package process

import (
	"errors"
	"strconv"
	"strings"
	"syscall"
)

// readStartTime returns a process's start time, which is empty if the process runs but cannot be inspected.
func readStartTime(pid int) (startTime string, running bool) {
	fd, err := syscall.Open("/proc/"+strconv.Itoa(pid)+"/stat", syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return "", !errors.Is(syscall.Kill(pid, 0), syscall.ESRCH)
	}
	defer syscall.Close(fd)
	var buffer [1024]byte
	n, err := syscall.Read(fd, buffer[:])
	if err != nil {
		return "", !errors.Is(err, syscall.ESRCH)
	}
	fields := splitStat(string(buffer[:n]))
	if len(fields) < 20 {
		return "", true
	}
	return fields[19], fields[0] != "Z"
}

// splitStat returns the fields of /proc/PID/stat after the command name, which may contain any character. The state
// has the index 0, the parent 1 and the start time 19.
func splitStat(stat string) []string {
	return strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
}
