package main

import (
	"github.com/spf13/cobra"

	"github.com/hookwake/hookwake/cmd/internal/client"
)

func (a *app) newStopCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "stop",
		Short:   "Stop the daemon; the next hook or command starts it again",
		Example: "  hookwake stop",
		Args:    requireArgCount(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, err := a.resolveHome()
			if err != nil {
				return err
			}
			if !dir.IsDaemonRunning() {
				a.printNote("The daemon is not running.")
			}
			return client.StopDaemon(cmd.Context(), dir)
		},
	}
}
