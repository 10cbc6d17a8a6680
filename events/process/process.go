// Package process detects whether a session's agent process is still running.
package process

import "github.com/hookwake/hookwake/events"

// Identify returns pid with its process's start time. The pair stays unique when the pid is reused.
func Identify(pid int) events.Process {
	startTime, _ := readStartTime(pid)
	return events.Process{PID: pid, Start: startTime}
}

// HasExited reports whether p has exited, even if its pid has been reused.
func HasExited(p events.Process) bool {
	startTime, running := readStartTime(p.PID)
	return !running || startTime != "" && p.Start != "" && startTime != p.Start
}
