package claudecode

import (
	"strings"

	"github.com/hookwake/hookwake/events/source"
	"github.com/hookwake/hookwake/events/transcript"
)

// The prefixes of the tools of hookwake's server, when the user's config registers it and when the plugin does.
const (
	userToolPrefix   = "mcp__" + source.MCPServerName + "__"
	pluginToolPrefix = "mcp__plugin_hookwake_" + source.MCPServerName + "__"
)

func classifyMCPTool(tool string) transcript.ToolClass {
	switch {
	case tool == userToolPrefix+source.MCPMemoryTool, tool == pluginToolPrefix+source.MCPMemoryTool:
		return transcript.ToolOther
	case strings.HasPrefix(tool, userToolPrefix), strings.HasPrefix(tool, pluginToolPrefix):
		return transcript.ToolHistory
	}
	return transcript.ToolMCP
}

// ReadCallerSession implements source.MCPClient. The variable keeps its value after /clear.
func (Source) ReadCallerSession(getenv func(string) string) string {
	return getenv("CLAUDE_CODE_SESSION_ID")
}

// FindCallID implements source.MCPClient.
func (Source) FindCallID(meta map[string]any) string {
	id, _ := meta["claudecode/toolUseId"].(string)
	return id
}

// PreloadedToolMeta implements source.MCPClient.
func (Source) PreloadedToolMeta() map[string]any { return map[string]any{"anthropic/alwaysLoad": true} }
