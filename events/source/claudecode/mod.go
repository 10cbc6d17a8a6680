package claudecode

import (
	"encoding/json"
	"path/filepath"
	"strings"
)

// ModDir is where `install` puts hookwake's mod. Claude Code loads a plugin under skills without a dialog.
func ModDir() string { return filepath.Join(getUserConfigDir(), "skills", "hookwake-remote") }

// BuildModFiles returns, by path in ModDir, the files of a plugin whose module is script and runs command.
func BuildModFiles(script string, command []string) map[string]string {
	encoded, _ := json.Marshal(command)
	return map[string]string{
		".claude-plugin/plugin.json": `{"name": "hookwake-remote", "description": "Submits prompts from Telegram and the hookwake page"}` + "\n",
		"hooks/hooks.json":           `{"modules": ["./register.js"]}` + "\n",
		"hooks/register.js":          strings.Replace(script, "INSTALLED_COMMAND = null", "INSTALLED_COMMAND = "+string(encoded), 1),
	}
}

// RunsInTerminal implements source.Dialogs. Other hosts may show no dialog while a hook runs.
func (Source) RunsInTerminal(getenv func(string) string) bool {
	return getenv("CLAUDE_CODE_SESSION_ATTENDED") == "1" && getenv("CLAUDE_CODE_ENTRYPOINT") == "cli"
}
