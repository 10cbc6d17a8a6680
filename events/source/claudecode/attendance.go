package claudecode

import (
	"strings"

	"github.com/hookwake/hookwake/events"
)

// readAttendance prefers the variable that states attendance, which earlier versions do not set.
func readAttendance(getenv func(string) string) events.Attendance {
	switch getenv("CLAUDE_CODE_SESSION_ATTENDED") {
	case "1":
		return events.Attended
	case "0":
		return events.Unattended
	}
	return classifyEntrypoint(getenv("CLAUDE_CODE_ENTRYPOINT"))
}

// classifyEntrypoint interprets the name of the program that runs a session. `claude -p` is "sdk-cli".
func classifyEntrypoint(entrypoint string) events.Attendance {
	switch {
	case entrypoint == "cli", entrypoint == "claude-vscode", strings.HasPrefix(entrypoint, "claude-desktop"):
		return events.Attended
	case strings.HasPrefix(entrypoint, "sdk-"), entrypoint == "mcp", entrypoint == "claude-code-github-action":
		return events.Unattended
	}
	return events.AttendanceUnknown
}
