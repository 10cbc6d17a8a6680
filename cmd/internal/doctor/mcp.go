package doctor

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/hookwake/hookwake/cmd/internal/installer"
	"github.com/hookwake/hookwake/cmd/internal/mcp"
	"github.com/hookwake/hookwake/events/checkout"
	"github.com/hookwake/hookwake/events/source"
)

const mcpTimeout = 20 * time.Second

// checkMCPServer starts the registered server as the coding agent does, and calls a tool.
func (c *checker) checkMCPServer(ctx context.Context, setup agentSetup) {
	ctx, cancel := context.WithTimeout(ctx, mcpTimeout)
	defer cancel()
	title := setup.adapter.Title()
	advice := "Run `hookwake install` again."
	server, err := c.findMCPServer(ctx, setup.adapter)
	if words := setup.plugin.MCPCommand; err == nil && server == nil && len(words) > 0 {
		server = exec.CommandContext(ctx, words[0], words[1:]...)
		server.Env = append(os.Environ(), setup.plugin.Env...)
		advice = pluginAdvice
	}
	switch {
	case err != nil:
		c.addFinding(Problem, "", "%s's list of MCP servers cannot be read: %v", title, err)
		return
	case server == nil:
		c.addFinding(Note, "`hookwake install` registers it.", "The MCP server is not registered in %s, so its agents cannot ask about earlier sessions.", title)
		return
	}
	startedAt := time.Now()
	if err := mcp.Probe(ctx, server); err != nil {
		c.addFinding(Problem, advice, "The MCP server %s does not work in %s: %v", server, title, err)
		return
	}
	c.addFinding(OK, "", "The MCP server answered a call in %d ms (%s).", time.Since(startedAt).Milliseconds(), title)
}

// findMCPServer returns the command of the project's server, else of the user's, else nil.
func (c *checker) findMCPServer(ctx context.Context, adapter source.Installable) (*exec.Cmd, error) {
	for _, project := range []string{checkout.LocateProject(c.workingDir).Project, ""} {
		if adapter.LocateMCPServers(project).Path == "" {
			continue
		}
		servers, err := installer.OpenMCPConfig(adapter, project)
		if err != nil {
			return nil, err
		}
		server, exists := servers.FindServer()
		if !exists {
			continue
		}
		command := exec.CommandContext(ctx, server.Command, server.Args...)
		if servers.PassedEnvKey != "" {
			command.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
				name, _, _ := strings.Cut(variable, "=")
				return name != "HOME" && name != "PATH" && !slices.Contains(server.PassedEnv, name)
			})
		}
		return command, nil
	}
	return nil, nil
}
