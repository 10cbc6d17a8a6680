package process

import (
	"errors"
	"strconv"

	"golang.org/x/sys/unix"
)

const stateZombie = 5

// readStartTime returns a process's start time, which is empty if the process runs but cannot be inspected.
func readStartTime(pid int) (startTime string, running bool) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return "", !errors.Is(unix.Kill(pid, 0), unix.ESRCH)
	}
	return strconv.FormatInt(info.Proc.P_starttime.Nano(), 10), info.Proc.P_stat != stateZombie
}
