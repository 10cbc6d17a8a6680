package gemini

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/process"
	"github.com/hookwake/hookwake/events/source"
)

// maxShellDepth bounds the shells between Gemini CLI and the hook: its own, and those of wrapper scripts.
const maxShellDepth = 4

// ReadEnvironment implements source.HookProtocol. No variable names Gemini CLI's process or says whether a person runs
// it, so both come from the hook's ancestors.
func (Source) ReadEnvironment(getenv func(string) string) source.Environment {
	environment := source.Environment{ProjectDir: getenv("GEMINI_PROJECT_DIR")}
	if getenv("GEMINI_SESSION_ID") == "" {
		return environment // something else runs the hook
	}
	pid := os.Getppid()
	for range maxShellDepth {
		parentPID, argv := process.Inspect(pid)
		if len(argv) == 0 {
			break
		}
		if !slices.Contains([]string{"bash", "sh", "dash", "zsh", "timeout"}, filepath.Base(argv[0])) {
			environment.PID = pid
			environment.Attendance = classifyLaunch(argv[1:], process.UsesTerminal(pid), getenv)
			break
		}
		pid = parentPID
	}
	return environment
}

// classifyLaunch follows Gemini CLI's own choice between its interactive and headless modes.
func classifyLaunch(arguments []string, usesTerminal bool, getenv func(string) string) events.Attendance {
	hasFlag := func(names ...string) bool {
		return slices.ContainsFunc(arguments, func(argument string) bool {
			name, _, _ := strings.Cut(argument, "=")
			return slices.Contains(names, name)
		})
	}
	switch {
	case hasFlag("-i", "--prompt-interactive", "--acp", "--experimental-acp"):
		return events.Attended
	case hasFlag("-p", "--prompt"), !usesTerminal, getenv("CI") == "true", getenv("GITHUB_ACTIONS") == "true":
		return events.Unattended
	}
	return events.Attended
}
