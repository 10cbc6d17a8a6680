package gemini

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/jsonc"

	"github.com/hookwake/hookwake/events/checkout"
	"github.com/hookwake/hookwake/events/source"
)

const (
	maxSettingsSize         = 16 << 20
	hookTimeoutMilliseconds = 30_000
)

var _ source.Installable = Source{}

func getSettingsDir() string { return filepath.Dir(getProjectsDir("")) }

// Executable implements source.Installable.
func (Source) Executable() string { return "gemini" }

// UserSettingsPath implements source.Installable.
func (Source) UserSettingsPath() string { return filepath.Join(getSettingsDir(), "settings.json") }

// ProjectConfigDir implements source.Installable.
func (Source) ProjectConfigDir(projectDir string) string { return filepath.Join(projectDir, ".gemini") }

// ProjectSettingsPath implements source.Installable.
func (Source) ProjectSettingsPath(string) string { return "" }

// ListSettingsPaths implements source.Installable.
func (s Source) ListSettingsPaths(projectDir string) []string {
	systemDir := "/etc/gemini-cli"
	if runtime.GOOS == "darwin" {
		systemDir = "/Library/Application Support/GeminiCli"
	}
	systemPath := cmp.Or(os.Getenv("GEMINI_CLI_SYSTEM_SETTINGS_PATH"), filepath.Join(systemDir, "settings.json"))
	defaultsPath := cmp.Or(os.Getenv("GEMINI_CLI_SYSTEM_DEFAULTS_PATH"), filepath.Join(filepath.Dir(systemPath), "system-defaults.json"))
	return slices.Compact([]string{defaultsPath, s.UserSettingsPath(), filepath.Join(s.ProjectConfigDir(projectDir), "settings.json"), systemPath})
}

// SettingsFormat implements source.Installable. Gemini CLI takes the shell's exit status 127 for a denial.
func (Source) SettingsFormat() source.SettingsFormat {
	return source.SettingsFormat{
		AllowsComments: true, HandlerName: "hookwake", BlocksOnFailure: true,
		ActivationNote: "Gemini CLI runs hooks only in the directories that you trust.",
	}
}

// ListHookRegistrations implements source.Installable. PreCompress is left out, because it fires before every request.
func (Source) ListHookRegistrations() []source.HookRegistration {
	var registrations []source.HookRegistration
	for _, event := range []string{"SessionStart", "BeforeAgent", "BeforeTool", "AfterTool", "Notification", "AfterAgent", "SessionEnd"} {
		registrations = append(registrations, source.HookRegistration{Event: event, Timeout: hookTimeoutMilliseconds})
	}
	return registrations
}

// LocateMCPServers implements source.Installable.
func (s Source) LocateMCPServers(project string) source.MCPLocation {
	if project != "" {
		return source.MCPLocation{}
	}
	return source.MCPLocation{Path: s.UserSettingsPath(), Keys: []string{"mcpServers"}}
}

func readSettings(path string) gjson.Result {
	content, _ := checkout.ReadRegularFile(path, maxSettingsSize)
	return gjson.ParseBytes(jsonc.ToJSON(content))
}

// findDisablingFile returns the last of paths that sets key, if it sets it to false.
func findDisablingFile(paths []string, key string) (disablingPath string) {
	for _, path := range paths {
		switch readSettings(path).Get(key).Type {
		case gjson.False:
			disablingPath = path
		case gjson.True:
			disablingPath = ""
		default:
		}
	}
	return disablingPath
}

// FindObstacles implements source.Installable.
func (s Source) FindObstacles(workingDir string, handlers []source.Handler) (obstacles []source.Obstacle) {
	paths := s.ListSettingsPaths(workingDir)
	projectPath := filepath.Join(s.ProjectConfigDir(workingDir), "settings.json")
	otherPaths := slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return path == projectPath && path != s.UserSettingsPath() })
	if !isDirTrusted(workingDir, otherPaths) {
		paths = otherPaths
		obstacles = append(obstacles, source.Obstacle{
			Text:    "Gemini CLI runs no hook in " + workingDir + ", because you have not trusted that directory.",
			Advice:  "To record and guard sessions there, trust it when `gemini` asks, or with /permissions.",
			IsLocal: true,
		})
	}
	if path := findDisablingFile(paths, "hooksConfig.enabled"); path != "" {
		obstacles = append(obstacles, source.Obstacle{Text: path + " sets hooksConfig.enabled to false, so nothing is recorded.", Advice: "Remove that setting."})
	}
	for _, path := range paths {
		for _, name := range readSettings(path).Get("hooksConfig.disabled").Array() {
			if slices.ContainsFunc(handlers, func(handler source.Handler) bool { return getHandlerName(handler) == name.Str }) {
				obstacles = append(obstacles, source.Obstacle{Text: fmt.Sprintf("%s lists %q in hooksConfig.disabled, so that hook does not run.", path, name.Str), Advice: "Remove it from that list."})
			}
		}
	}
	return obstacles
}

func getHandlerName(handler source.Handler) string {
	return cmp.Or(gjson.Get(handler.JSON, "name").Str, gjson.Get(handler.JSON, "command").Str)
}

// isDirTrusted applies Gemini CLI's variables, its settings, and then the longest rule that covers dir.
func isDirTrusted(dir string, settingsPaths []string) (trusted bool) {
	override := os.Getenv("GEMINI_CLI_TRUST_WORKSPACE")
	if override == "false" || os.Getenv("GEMINI_RESTRICTED_MODE") == "true" {
		return false
	}
	if override == "true" || findDisablingFile(settingsPaths, "security.folderTrust.enabled") != "" {
		return true
	}
	longestRule := -1
	rulesPath := cmp.Or(os.Getenv("GEMINI_CLI_TRUSTED_FOLDERS_PATH"), filepath.Join(getSettingsDir(), "trustedFolders.json"))
	for rule, level := range readSettings(rulesPath).Map() {
		ruleDir := rule
		if level.Str == "TRUST_PARENT" {
			ruleDir = filepath.Dir(rule)
		}
		relative, err := filepath.Rel(checkout.ResolvePath(ruleDir), checkout.ResolvePath(dir))
		if err == nil && filepath.IsLocal(relative) && len(rule) > longestRule {
			longestRule = len(rule)
			trusted = strings.HasPrefix(level.Str, "TRUST_")
		}
	}
	return trusted
}
