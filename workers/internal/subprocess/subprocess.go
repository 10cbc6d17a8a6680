// Package subprocess runs a program and terminates all its descendants when it exits, when its context is done, or when
// this process dies.
package subprocess

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// killGracePeriod is the time between SIGTERM, on which git removes its lock files, and SIGKILL.
const killGracePeriod = 500 * time.Millisecond

// watchdogScript runs as the process group's leader. Its stdin reaches EOF only if this process dies, even by SIGKILL,
// and it then kills the group.
const watchdogScript = `trap '' HUP INT TERM TTIN TTOU; read -r _; kill -TERM 0; sleep 0.5; kill -KILL 0`

// Run runs cmd in a new process group, and terminates the group when cmd exits or ctx is done. If this process dies
// first, lockFile stays open, and so locked, until the group has exited. lockFile may be nil.
func Run(ctx context.Context, cmd *exec.Cmd, lockFile *os.File) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	watchdog := exec.Command("/bin/sh", "-c", watchdogScript)
	watchdog.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if lockFile != nil {
		watchdog.ExtraFiles = []*os.File{lockFile}
	}
	if _, err := watchdog.StdinPipe(); err != nil {
		return err
	}
	if err := watchdog.Start(); err != nil {
		return fmt.Errorf("starting a process group: %w", err)
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: watchdog.Process.Pid}
	if err := cmd.Start(); err != nil {
		terminateGroup(watchdog)
		return err
	}
	var err error
	done := make(chan struct{})
	go func() {
		err = cmd.Wait()
		close(done)
	}()
	select {
	case <-done:
		terminateGroup(watchdog)
		return err
	case <-ctx.Done():
		terminateGroup(watchdog)
		_ = cmd.Process.Kill() // in case it left the group
		<-done
		return context.Cause(ctx)
	}
}

// RunSingle runs a cmd that starts no other process and holds no lock, and so needs no watchdog. It kills cmd when ctx is
// done.
func RunSingle(ctx context.Context, cmd *exec.Cmd) error {
	if err := cmd.Start(); err != nil {
		return err
	}
	stop := context.AfterFunc(ctx, func() { _ = cmd.Process.Kill() })
	defer stop()
	err := cmd.Wait()
	return cmp.Or(context.Cause(ctx), err)
}

func terminateGroup(watchdog *exec.Cmd) {
	group := -watchdog.Process.Pid
	_ = syscall.Kill(group, syscall.SIGTERM)
	_ = watchdog.Process.Kill()
	_ = watchdog.Wait()
	// A process group id is not reused while the group has members.
	deadline := time.Now().Add(killGracePeriod)
	for syscall.Kill(group, 0) == nil {
		if time.Now().After(deadline) {
			_ = syscall.Kill(group, syscall.SIGKILL)
			return
		}
		time.Sleep(2 * time.Millisecond)
	}
}
