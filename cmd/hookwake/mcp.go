package main

import (
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/hookwake/hookwake/cmd/internal/config"
	"github.com/hookwake/hookwake/cmd/internal/mcp"
	"github.com/hookwake/hookwake/events/checkout"
	"github.com/hookwake/hookwake/events/source/registry"
)

func (a *app) newMCPCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "mcp",
		Short: "Serve this project's history to a coding agent, as MCP tools",
		Long: `Serve the Model Context Protocol on stdin and stdout. A coding agent runs this once "hookwake install" has registered it.
The tools are recall, search, get_session, list_sessions, list_memories and add_memory.`,
		Example: "  claude mcp add --scope user hookwake -- hookwake mcp",
		Args:    requireArgCount(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, err := a.resolveHome()
			if err != nil {
				return err
			}
			adapter := registry.Default()
			projectDir, err := filepath.Abs(adapter.ReadEnvironment(os.Getenv).ProjectDir) // of "", the working directory
			if err != nil {
				return err
			}
			return mcp.Serve(cmd.Context(), mcp.Options{
				Home:         dir,
				LoadSettings: func() (config.Config, error) { return config.Load(dir.Config(), config.ReadEnv()) },
				Project:      checkout.LocateProject(checkout.ResolveSpelling(projectDir)).Project,
				Session:      adapter.ReadCallerSession(os.Getenv),
			})
		},
	}
}
