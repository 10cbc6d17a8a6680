package claudecode

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/checkout"
	"github.com/hookwake/hookwake/events/source"
)

const maxSettingsSize = 16 << 20

var _ source.Installable = Source{}

func getUserConfigDir() string {
	if dir := os.Getenv("CLAUDE_CONFIG_DIR"); dir != "" {
		return dir
	}
	return filepath.Join(os.Getenv("HOME"), ".claude")
}

// Executable implements source.Installable.
func (Source) Executable() string { return "claude" }

// UserSettingsPath implements source.Installable.
func (Source) UserSettingsPath() string { return filepath.Join(getUserConfigDir(), "settings.json") }

// ProjectConfigDir implements source.Installable.
func (Source) ProjectConfigDir(projectDir string) string { return filepath.Join(projectDir, ".claude") }

// ProjectSettingsPath implements source.Installable.
func (s Source) ProjectSettingsPath(projectDir string) string {
	return filepath.Join(s.ProjectConfigDir(projectDir), "settings.local.json")
}

// ListSettingsPaths implements source.Installable.
func (s Source) ListSettingsPaths(projectDir string) []string {
	return slices.Concat(s.listUnmanagedPaths(projectDir), listManagedPaths(getManagedDir()))
}

func (s Source) listUnmanagedPaths(projectDir string) []string {
	// In the user's home directory the first two are the same file.
	return slices.Compact([]string{s.UserSettingsPath(), filepath.Join(s.ProjectConfigDir(projectDir), "settings.json"), s.ProjectSettingsPath(projectDir)})
}

func getManagedDir() string {
	if runtime.GOOS == "darwin" {
		return "/Library/Application Support/ClaudeCode"
	}
	return "/etc/claude-code"
}

// listManagedPaths returns the administrator's settings files, in ascending precedence.
func listManagedPaths(managedDir string) []string {
	paths := []string{filepath.Join(managedDir, "managed-settings.json")}
	dropInDir := filepath.Join(managedDir, "managed-settings.d")
	entries, _ := os.ReadDir(dropInDir)
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ".json") && !strings.HasPrefix(entry.Name(), ".") {
			paths = append(paths, filepath.Join(dropInDir, entry.Name()))
		}
	}
	return paths
}

// SettingsFormat implements source.Installable.
func (Source) SettingsFormat() source.SettingsFormat {
	return source.SettingsFormat{AllowsByteOrderMark: true}
}

// HookName returns Claude Code's name for the event of a kind. The hook kinds are named after its events.
func (Source) HookName(kind events.Kind) string {
	name, _ := kind.HookName()
	return name
}

// ListHookRegistrations implements source.Installable. The plugin's hooks.json registers the same events. An unknown
// event in the settings opens a warning dialog at each start.
func (Source) ListHookRegistrations() []source.HookRegistration {
	// It exceeds the lifetime of a remote request, so that the hook exits before it is terminated.
	const permissionTimeoutSeconds = 25 * 60 * 60
	// A shell adds about half of the hook's own time, which matters for the events of every tool call.
	const execFormVersion = "2.1.328"
	return []source.HookRegistration{
		{Event: "SessionStart"}, {Event: "UserPromptSubmit"},
		{Event: "PreToolUse", ExecFormVersion: execFormVersion}, {Event: "PostToolUse", ExecFormVersion: execFormVersion},
		{Event: "PostToolUseFailure"},
		{Event: "Notification"}, {Event: "SubagentStop"}, {Event: "Stop"}, {Event: "StopFailure"}, {Event: "SessionEnd"},
		{Event: "PermissionRequest", IsOptional: true, Timeout: permissionTimeoutSeconds},
		{Event: "Interrupt", IsOptional: true, MinimumVersion: "2.1.359"},
		{Event: "PreSkillShellCommand", IsOptional: true, MinimumVersion: "2.1.359"},
	}
}

// readSettings returns nothing for a file that is missing or is not valid JSON, which Claude Code ignores.
func readSettings(path string) gjson.Result {
	content, _ := checkout.ReadRegularFile(path, maxSettingsSize)
	content = source.TrimJSON(content)
	if !gjson.ValidBytes(content) {
		return gjson.Result{}
	}
	return gjson.ParseBytes(content)
}

// findEnablingFile returns the last of paths that sets key, if it sets it to true.
func findEnablingFile(paths []string, key string) string {
	for _, path := range slices.Backward(paths) {
		switch readSettings(path).Get(key).Type {
		case gjson.True:
			return path
		case gjson.False:
			return ""
		default:
		}
	}
	return ""
}

// FindObstacles implements source.Installable.
func (s Source) FindObstacles(workingDir string, handlers []source.Handler) []source.Obstacle {
	return findObstacles(s.listUnmanagedPaths(workingDir), listManagedPaths(getManagedDir()), handlers)
}

func findObstacles(unmanagedPaths, managedPaths []string, handlers []source.Handler) []source.Obstacle {
	if path := findEnablingFile(managedPaths, "disableAllHooks"); path != "" {
		return []source.Obstacle{{Text: path + " sets disableAllHooks, so nothing is recorded.", Advice: "Ask your administrator to remove that setting."}}
	}
	// No other setting stops a hook that the administrator has installed.
	if slices.ContainsFunc(handlers, func(handler source.Handler) bool { return slices.Contains(managedPaths, handler.Path) }) {
		return nil
	}
	_, isManagedPlugin := findPluginID(managedPaths)
	if path := findEnablingFile(managedPaths, "allowManagedHooksOnly"); path != "" && !isManagedPlugin {
		return []source.Obstacle{{Text: path + " sets allowManagedHooksOnly, so nothing is recorded.", Advice: "Ask your administrator to add hookwake's hooks to that file."}}
	}
	if path := findEnablingFile(slices.Concat(unmanagedPaths, managedPaths), "disableAllHooks"); path != "" {
		return []source.Obstacle{{Text: path + " sets disableAllHooks, so nothing is recorded.", Advice: "Remove that setting."}}
	}
	return nil
}
