package process

import "golang.org/x/sys/unix"

const noDevice = -1

// UsesTerminal reports whether a process has a controlling terminal. Its descriptors cannot be read without cgo.
func UsesTerminal(pid int) bool {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	return err == nil && info.Eproc.Tdev != noDevice
}
