package codex

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/process"
	"github.com/hookwake/hookwake/events/source"
)

// maxAncestorCount allows for a shell and a wrapper between Codex and the hook.
const maxAncestorCount = 3

// ReadEnvironment implements source.HookProtocol. Codex sets no variable for a hook, so its process is found among the
// hook's ancestors.
func (Source) ReadEnvironment(func(string) string) source.Environment {
	pid := os.Getppid()
	for range maxAncestorCount {
		parentPID, argv := process.Inspect(pid)
		if len(argv) > 0 && strings.HasPrefix(filepath.Base(argv[0]), "codex") {
			return describeProcess(pid, argv)
		}
		pid = parentPID
	}
	return source.Environment{}
}

func describeProcess(pid int, argv []string) source.Environment {
	switch {
	case slices.Contains(argv, "app-server"), slices.Contains(argv, "mcp-server"), strings.HasSuffix(argv[0], "app-server"):
		// One server runs the sessions of every terminal, and outlives them.
		return source.Environment{IsShared: true}
	case slices.Contains(argv, "exec"), slices.Contains(argv, "e"), slices.Contains(argv, "review"):
		return source.Environment{PID: pid, Attendance: events.Unattended}
	}
	return source.Environment{PID: pid, Attendance: events.Attended}
}

// classifyTurn interprets the program that started a thread, and a turn's trigger, since another program can resume it.
func classifyTurn(originator, trigger string) events.Attendance {
	switch {
	case originator == "codex_exec" && trigger == "user":
		return events.Attended
	case trigger == "exec", originator == "codex_exec", strings.HasPrefix(originator, "codex_sdk"):
		return events.Unattended
	case originator == "codex-tui", originator == "codex_cli_rs", originator == "codex_vscode", originator == "Codex Desktop":
		return events.Attended
	}
	return events.AttendanceUnknown
}
