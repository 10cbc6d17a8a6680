package codex

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/pelletier/go-toml/v2"
	"github.com/tidwall/gjson"

	"github.com/hookwake/hookwake/events/checkout"
	"github.com/hookwake/hookwake/events/source"
)

const (
	maxSettingsSize  = 16 << 20
	requirementsPath = "/etc/codex/requirements.toml"
	// The user's trust covers the command and the timeout, so a change to these makes Codex skip the hooks.
	hookTimeoutSeconds = 30
	// maxExitTimeoutSeconds is the most that Codex allows for SessionEnd and Interrupt.
	maxExitTimeoutSeconds = 3
	trustAdvice           = "Start `codex`, and trust hookwake's hooks when it says \"Hooks need review\"."
)

var _ source.Installable = Source{}

// getSettingsDir spells the directory as Codex does in the keys of its trust entries.
func (s Source) getSettingsDir() string {
	if os.Getenv(s.ConfigDirVariable()) == "" {
		return s.getConfigDir()
	}
	dir, _ := filepath.Abs(s.getConfigDir())
	return checkout.ResolvePath(dir)
}

// Executable implements source.Installable.
func (Source) Executable() string { return "codex" }

// UserSettingsPath implements source.Installable.
func (s Source) UserSettingsPath() string { return filepath.Join(s.getSettingsDir(), "hooks.json") }

// ProjectConfigDir implements source.Installable.
func (Source) ProjectConfigDir(projectDir string) string { return filepath.Join(projectDir, ".codex") }

// ProjectSettingsPath implements source.Installable.
func (Source) ProjectSettingsPath(string) string { return "" }

// ListSettingsPaths implements source.Installable.
func (s Source) ListSettingsPaths(projectDir string) []string {
	projectPath := filepath.Join(s.ProjectConfigDir(projectDir), "hooks.json")
	if checkout.ResolvePath(projectPath) == checkout.ResolvePath(s.UserSettingsPath()) {
		return []string{s.UserSettingsPath()}
	}
	return []string{s.UserSettingsPath(), projectPath}
}

// SettingsFormat implements source.Installable.
func (Source) SettingsFormat() source.SettingsFormat {
	return source.SettingsFormat{ActivationNote: "Codex runs no hook until you trust it. " + trustAdvice}
}

// ListHookRegistrations implements source.Installable.
func (Source) ListHookRegistrations() []source.HookRegistration {
	var registrations []source.HookRegistration
	for _, event := range []string{"SessionStart", "UserPromptSubmit", "PreToolUse", "PermissionRequest", "PostToolUse", "SubagentStop", "Stop", "Interrupt", "SessionEnd"} {
		registration := source.HookRegistration{Event: event, Timeout: hookTimeoutSeconds}
		if hasExitTimeout(event) {
			registration.Timeout = maxExitTimeoutSeconds
		}
		registrations = append(registrations, registration)
	}
	return registrations
}

func hasExitTimeout(event string) bool { return event == "SessionEnd" || event == "Interrupt" }

// LocateMCPServers implements source.Installable.
func (s Source) LocateMCPServers(project string) source.MCPLocation {
	if project != "" {
		return source.MCPLocation{}
	}
	return source.MCPLocation{Path: filepath.Join(s.getSettingsDir(), "config.toml"), Keys: []string{"mcp_servers"}, PassedEnvKey: "env_vars"}
}

// hookSettings is what Codex's TOML files say about hooks.
type hookSettings struct {
	AllowManagedHooksOnly bool `toml:"allow_managed_hooks_only"`
	Features              struct{ Hooks *bool }
	Hooks                 struct {
		State map[string]struct {
			TrustedHash string `toml:"trusted_hash"`
			Enabled     *bool
		}
	}
}

func readHookSettings(path string) (settings hookSettings, err error) {
	content, err := checkout.ReadRegularFile(path, maxSettingsSize)
	if errors.Is(err, fs.ErrNotExist) {
		return settings, nil
	}
	return settings, cmp.Or(err, toml.Unmarshal([]byte(strings.TrimPrefix(string(content), "\ufeff")), &settings))
}

// FindObstacles implements source.Installable.
func (s Source) FindObstacles(_ string, handlers []source.Handler) []source.Obstacle {
	if requirements, _ := readHookSettings(requirementsPath); requirements.AllowManagedHooksOnly {
		return []source.Obstacle{{Text: requirementsPath + " sets allow_managed_hooks_only, so nothing is recorded.", Advice: "Ask your administrator to allow hookwake's hooks."}}
	}
	content, _ := checkout.ReadRegularFile(s.UserSettingsPath(), maxSettingsSize)
	for _, key := range gjson.GetBytes(content, "@keys").Array() {
		if key.Str != "hooks" && key.Str != "description" {
			return []source.Obstacle{{Text: fmt.Sprintf("Codex ignores %s, because it has the unknown key %q.", s.UserSettingsPath(), key.Str), Advice: "Remove that key."}}
		}
	}
	configPath := s.LocateMCPServers("").Path
	settings, err := readHookSettings(configPath)
	if err != nil {
		return []source.Obstacle{{Text: fmt.Sprintf("Codex's trust in the hooks cannot be read from %s: %v", configPath, err), Advice: "Fix that file."}}
	}
	if settings.Features.Hooks != nil && !*settings.Features.Hooks {
		return []source.Obstacle{{Text: configPath + " sets features.hooks to false, so nothing is recorded.", Advice: "Remove that setting."}}
	}
	return findTrustObstacles(settings, configPath, handlers)
}

func findTrustObstacles(settings hookSettings, configPath string, handlers []source.Handler) (obstacles []source.Obstacle) {
	var disabled, untrusted []string
	for _, handler := range handlers {
		state := settings.Hooks.State[fmt.Sprintf("%s:%s:%d:%d", handler.Path, formatEventLabel(handler.Event), handler.GroupIndex, handler.Index)]
		switch {
		case state.Enabled != nil && !*state.Enabled:
			disabled = append(disabled, handler.Event)
		case state.TrustedHash != computeTrustHash(handler):
			untrusted = append(untrusted, handler.Event)
		}
	}
	if len(disabled) > 0 {
		obstacles = append(obstacles, source.Obstacle{
			Text:   "Codex skips the hooks for " + strings.Join(disabled, ", ") + ": they are disabled.",
			Advice: "Remove `enabled = false` from their tables under [hooks.state] in " + configPath + ".",
		})
	}
	if len(untrusted) > 0 {
		obstacles = append(obstacles, source.Obstacle{
			Text:   "Codex skips the hooks for " + strings.Join(untrusted, ", ") + ": you have not trusted them, or they have changed since.",
			Advice: trustAdvice,
		})
	}
	return obstacles
}

// formatEventLabel converts an event's name to snake case.
func formatEventLabel(event string) string {
	var label strings.Builder
	for index, letter := range event {
		if index > 0 && unicode.IsUpper(letter) {
			label.WriteByte('_')
		}
		label.WriteRune(unicode.ToLower(letter))
	}
	return label.String()
}

// computeTrustHash returns the trusted_hash that Codex expects: that of the normalized handler as compact JSON with
// sorted keys.
func computeTrustHash(handler source.Handler) string {
	type normalizedHandler struct {
		Async         bool   `json:"async"`
		Command       string `json:"command"`
		StatusMessage string `json:"statusMessage,omitempty"`
		Timeout       int    `json:"timeout"`
		Type          string `json:"type"`
	}
	const defaultTimeoutSeconds = 600
	var normalized normalizedHandler
	_ = json.Unmarshal([]byte(handler.JSON), &normalized) // a field of another type gives a hash that matches nothing
	if hasExitTimeout(handler.Event) {
		normalized.Timeout = min(max(normalized.Timeout, 1), maxExitTimeoutSeconds)
	}
	normalized.Timeout = cmp.Or(normalized.Timeout, defaultTimeoutSeconds)
	identity := struct {
		EventName string              `json:"event_name"`
		Hooks     []normalizedHandler `json:"hooks"`
		Matcher   string              `json:"matcher,omitempty"`
	}{formatEventLabel(handler.Event), []normalizedHandler{normalized}, handler.Matcher}
	if handler.Event == "UserPromptSubmit" || handler.Event == "Stop" || handler.Event == "Interrupt" {
		identity.Matcher = "" // these events have no matchers
	}
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(identity) // it holds only strings, numbers and booleans
	return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(strings.TrimSpace(encoded.String()))))
}
