package main

import (
	"strings"

	"github.com/hookwake/hookwake/cmd/internal/installer"
	"github.com/hookwake/hookwake/cmd/internal/mcp"
	"github.com/hookwake/hookwake/events/source"
)

const allowToolsFlag = "allow-mcp-tools"

// editAllowRules leaves the rules as they are unless the flag is given.
func (i *installation) editAllowRules(settings *installer.Settings) error {
	if i.allowTools {
		return settings.AllowTools(mcp.ListReadOnlyTools())
	}
	if i.cmd.Flags().Changed(allowToolsFlag) {
		settings.RemoveAllowRules(mcp.ListReadOnlyTools())
	}
	return nil
}

// installMCPServer only warns of a failure, because recording works without the server.
func (i *installation) installMCPServer(editor *settingsEditor) {
	_, hasAllowRules := editor.adapter.(source.ToolAllower)
	if hasAllowRules && i.allowTools {
		editor.out.Printf("Its permissions allow these read-only MCP tools: %s.\n", strings.Join(mcp.ListReadOnlyTools(), ", "))
	} else if hasAllowRules && i.cmd.Flags().Changed(allowToolsFlag) {
		editor.out.Printf("Its permissions allow none of hookwake's read-only MCP tools.\n")
	}
	if !i.registerMCP {
		editor.uninstallMCPServer()
		return
	}
	changed, err := editor.editMCPConfig("Registered the MCP server in", func(servers installer.MCPConfig) error {
		return servers.SetServer(installer.NewMCPServer(i.executable, editor.home))
	})
	if err != nil {
		editor.printNote("The MCP server is not registered: %v", err)
	}
	if changed {
		editor.out.Printf("An agent can read its own project's history through it, and what it reads is sent to the model.\n")
	}
	if changed && hasAllowRules && !i.allowTools {
		editor.out.Printf("%s asks before each call, unless you run `hookwake install --%s`.\n", editor.adapter.Title(), allowToolsFlag)
	}
}

func (e *settingsEditor) uninstallMCPServer() {
	if _, err := e.editMCPConfig("Removed the MCP server from", installer.MCPConfig.RemoveServer); err != nil {
		e.printNote("The MCP server may still be registered: %v", err)
	}
}
