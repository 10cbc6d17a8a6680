package source

// MCPServerName is the name under which hookwake's MCP server is registered.
const MCPServerName = "hookwake"

// MCPMemoryTool is the only tool of that server that returns no history.
const MCPMemoryTool = "add_memory"

// MCPClient describes the coding agent as a client of hookwake's MCP server.
type MCPClient interface {
	// ReadCallerSession returns the session that started this process, or "". A server can outlive that session.
	ReadCallerSession(getenv func(string) string) string
	// FindCallID returns the id that hooks report for a tool call, from the _meta of its MCP request, or "".
	FindCallID(meta map[string]any) string
	// PreloadedToolMeta returns the _meta of a tool whose schema the model is to have without searching for it.
	PreloadedToolMeta() map[string]any
}
