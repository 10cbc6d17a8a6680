package home

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"
)

// Role names a worker of the daemon. A file lock allows one instance of each role per home.
type Role string

// The roles.
const (
	Broker    Role = "broker"
	Relay     Role = "relay"
	Contexts  Role = "contexts"
	Triage    Role = "triage"
	Briefings Role = "briefings"
	Actions   Role = "actions"
	Alerts    Role = "alerts"
	Desktop   Role = "desktop"
	Remote    Role = "remote"
	Cleanup   Role = "cleanup"
)

// Roles lists every role. Each locks the byte of the lock file at its index, so append new ones. What a role runs is
// defined in the worker table, listWorkers in cmd/internal/daemon.
func Roles() []Role {
	return []Role{Broker, Relay, Contexts, Triage, Briefings, Actions, Alerts, Desktop, Cleanup, Remote}
}

// ErrRunning is returned by Claim if another process holds one of the roles.
var ErrRunning = errors.New("is already running")

func (d Dir) lockFile() string { return d.Path("daemon.lock") }

func newRoleLock(role Role) syscall.Flock_t {
	return syscall.Flock_t{Type: syscall.F_WRLCK, Start: int64(slices.Index(Roles(), role)), Len: 1}
}

// LockRoles takes the roles until the returned file is closed or the process ends.
//
// These are record locks, because they can be queried without being acquired, and report the PID of their holder. A process
// loses them on closing any descriptor of the file, so one that has claimed must not call Holder or Running.
func (d Dir) LockRoles(roles []Role) (*os.File, error) {
	file, err := os.OpenFile(d.lockFile(), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	for _, role := range Roles() {
		if !slices.Contains(roles, role) {
			continue
		}
		lock := newRoleLock(role)
		if err := syscall.FcntlFlock(file.Fd(), syscall.F_SETLK, &lock); err != nil {
			file.Close()
			if errors.Is(err, syscall.EAGAIN) || errors.Is(err, syscall.EACCES) {
				err = ErrRunning
			}
			return nil, fmt.Errorf("the %s of %s %w", role, d, err)
		}
	}
	return file, nil
}

// FindLockHolder returns the id of the process that has the role.
func (d Dir) FindLockHolder(role Role) (pid int, held bool) {
	return d.findLockHolder(newRoleLock(role))
}

// IsDaemonRunning reports whether any process has any role.
func (d Dir) IsDaemonRunning() bool {
	_, held := d.findLockHolder(syscall.Flock_t{Type: syscall.F_WRLCK})
	return held
}

func (d Dir) findLockHolder(lock syscall.Flock_t) (pid int, held bool) {
	fd, err := syscall.Open(d.lockFile(), os.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return 0, false
	}
	defer syscall.Close(fd)
	if syscall.FcntlFlock(uintptr(fd), syscall.F_GETLK, &lock) != nil || lock.Type == syscall.F_UNLCK {
		return 0, false
	}
	return int(lock.Pid), true
}
