package claudecode

import (
	"cmp"
	"os"
	"path/filepath"

	"github.com/hookwake/hookwake/events/source"
)

var _ source.ToolAllower = Source{}

// LocateMCPServers implements source.Installable. A project's servers are those of Claude Code's local scope, because
// the project's .mcp.json is committed.
func (Source) LocateMCPServers(project string) source.MCPLocation {
	path := filepath.Join(cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), os.Getenv("HOME")), ".claude.json")
	keys := []string{"mcpServers"}
	if project != "" {
		keys = []string{"projects", project, "mcpServers"}
	}
	return source.MCPLocation{Path: path, Keys: keys, Type: "stdio"}
}

// FormatAllowRules implements source.ToolAllower.
func (Source) FormatAllowRules(tool string) []string {
	return []string{userToolPrefix + tool, pluginToolPrefix + tool}
}

// AllowRuleKeys implements source.ToolAllower.
func (Source) AllowRuleKeys() []string { return []string{"permissions", "allow"} }
