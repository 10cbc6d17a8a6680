package doctor

import (
	"context"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/hookwake/hookwake/cmd/internal/version"
	"github.com/hookwake/hookwake/events/source"
)

// pluginAdvice applies if a command of the plugin fails. A plugin from a git marketplace has no programs.
const pluginAdvice = "The plugin needs hookwake and hookwake-hook on the PATH that Claude Code starts with. Install them as docs/install.md says."

// checkPlugin compares the hook in the plugin's own directory, which precedes PATH, with this program.
func (c *checker) checkPlugin(ctx context.Context, plugin source.Plugin) {
	if plugin.Err != nil {
		c.addFinding(Problem, "Install the plugin again, or disable it.", "The hookwake plugin is enabled, but %v.", plugin.Err)
		return
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	output, err := exec.CommandContext(ctx, filepath.Join(plugin.Dir, "bin", "hookwake-hook"), "--version").Output()
	if words := strings.Fields(string(output)); err == nil && len(words) > 0 && words[len(words)-1] != version.String() {
		c.addFinding(Problem, "Update the plugin as docs/install.md says, or disable it and run `hookwake install`.",
			"The plugin in %s runs its own hook of version %s, but this program has version %s.", plugin.Dir, words[len(words)-1], version.String())
		return
	}
	c.addFinding(OK, "", "The hookwake plugin is enabled, in %s.", plugin.Dir)
}
