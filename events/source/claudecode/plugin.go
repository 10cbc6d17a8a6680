package claudecode

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/hookwake/hookwake/events/source"
)

var _ source.PluginHost = Source{}

// IsRegisteredInSettings implements source.PluginHost.
func (s Source) IsRegisteredInSettings(projectDir, eventName string) bool {
	return slices.ContainsFunc(s.ListSettingsPaths(projectDir), func(path string) bool {
		return strings.Contains(readSettings(path).Get("hooks").Get(gjson.Escape(eventName)).Raw, "hookwake-hook")
	})
}

// findPluginID returns the plugin's id, "hookwake@MARKETPLACE", if the last of paths that names it enables it.
func findPluginID(paths []string) (id string, enabled bool) {
	states := map[string]gjson.Result{}
	for _, path := range paths {
		maps.Copy(states, readSettings(path).Get("enabledPlugins").Map())
	}
	for _, id := range slices.Sorted(maps.Keys(states)) {
		if states[id].Bool() && strings.HasPrefix(id, "hookwake@") {
			return id, true
		}
	}
	return "", false
}

// FindPlugin implements source.PluginHost.
func (s Source) FindPlugin(projectDir string) (plugin source.Plugin, enabled bool) {
	id, enabled := findPluginID(s.ListSettingsPaths(projectDir))
	if !enabled {
		return plugin, false
	}
	pluginsDir := cmp.Or(os.Getenv("CLAUDE_CODE_PLUGIN_CACHE_DIR"), filepath.Join(getUserConfigDir(), "plugins"))
	plugin.Dir = locatePluginDir(pluginsDir, id, projectDir)
	plugin.Env = []string{"CLAUDE_PLUGIN_ROOT=" + plugin.Dir}
	if plugin.Dir != "" {
		plugin.HookCommand = readSettings(filepath.Join(plugin.Dir, "hooks", "hooks.json")).Get("hooks.PreToolUse.0.hooks.0.command").Str
	}
	if plugin.HookCommand == "" {
		plugin.Err = fmt.Errorf("%s has no readable copy of %s", pluginsDir, id)
		return plugin, true
	}
	server := readSettings(filepath.Join(plugin.Dir, ".mcp.json")).Get("mcpServers." + source.MCPServerName)
	for _, word := range append(server.Get("command").Array(), server.Get("args").Array()...) {
		plugin.MCPCommand = append(plugin.MCPCommand, word.Str)
	}
	return plugin, true
}

// locatePluginDir returns the directory that Claude Code loads a plugin from in a project, or "".
func locatePluginDir(pluginsDir, id, projectDir string) (dir string) {
	_, name, _ := strings.Cut(id, "@")
	marketplace := readSettings(filepath.Join(pluginsDir, "known_marketplaces.json")).Get(gjson.Escape(name))
	// A local marketplace is read in place, and hookwake's is the plugin's own directory.
	if location := marketplace.Get("installLocation").Str; marketplace.Get("source.source").Str == "directory" && source.PathExists(filepath.Join(location, "hooks", "hooks.json")) {
		return location
	}
	for _, installation := range readSettings(filepath.Join(pluginsDir, "installed_plugins.json")).Get("plugins").Get(gjson.Escape(id)).Array() {
		if project := installation.Get("projectPath").Str; project == projectDir || dir == "" {
			dir = installation.Get("installPath").Str
		}
	}
	return dir
}
