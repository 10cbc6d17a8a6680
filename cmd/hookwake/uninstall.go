package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/hookwake/hookwake/cmd/internal/client"
	"github.com/hookwake/hookwake/cmd/internal/installer"
	"github.com/hookwake/hookwake/cmd/internal/mcp"
	"github.com/hookwake/hookwake/events/disk"
)

func (a *app) newUninstallCommand() *cobra.Command {
	var scope installScope
	cmd := &cobra.Command{
		Use:     "uninstall",
		Short:   "Remove the hooks and the MCP server from your coding agents' settings, and keep the data",
		Example: "  hookwake uninstall\n  hookwake uninstall --source gemini\n  hookwake uninstall --project",
		Args:    requireArgCount(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, err := a.resolveHome()
			if err != nil {
				return err
			}
			adapters, err := scope.selectAdapters(cmd.Context())
			for _, adapter := range adapters {
				err = errors.Join(err, a.newSettingsEditor(adapter, dir, scope.inProject).removeEntries())
			}
			if err != nil || scope.inProject {
				return err
			}
			if len(scope.sources) > 0 {
				return nil // other coding agents may still use the daemon
			}
			a.out.Printf("Your history is still in %s. Delete that directory to erase it.\n", dir)
			return client.StopDaemon(cmd.Context(), dir)
		},
	}
	scope.sources.registerFlag(cmd)
	cmd.Flags().BoolVar(&scope.inProject, "project", false, "uninstall from the working directory's .claude/settings.local.json")
	return cmd
}

// removeEntries removes everything that install adds for one coding agent.
func (e *settingsEditor) removeEntries() error {
	e.uninstallMCPServer()
	_, err := e.editSettings("Removed the hooks from", "There were no hookwake hooks in", func(settings *installer.Settings) error {
		settings.RemoveStatusLine()
		settings.RemoveAllowRules(mcp.ListReadOnlyTools())
		return settings.SetEntries(nil)
	})
	if err != nil || e.inProject || !installer.IsDefault(e.adapter) {
		return err
	}
	return errors.Join(disk.RemoveIfExists(e.home.StatusLineFile()), installer.RemoveMod())
}
