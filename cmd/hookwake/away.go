package main

import (
	"github.com/spf13/cobra"
)

func (a *app) newAwayCommand() *cobra.Command {
	var off bool
	cmd := &cobra.Command{
		Use:   "away",
		Short: "Say that you are away from the terminal",
		Long: `Say that you are away from the terminal. Requests then reach Telegram at once, and a background subagent's
request is held for a remote answer. Its dialog appears when you type in that terminal, or run hookwake away --off.`,
		Example: "  hookwake away\n  hookwake away --off",
		Args:    requireArgCount(0, 0),
		RunE: func(*cobra.Command, []string) error {
			dir, settings, err := a.loadSettings()
			if err != nil {
				return err
			}
			if err := dir.Exchange().SetAway(!off); err != nil {
				return err
			}
			switch {
			case off:
				a.out.Printf("Away mode is off.\n")
			case settings.Remote.Enabled:
				a.out.Printf("Away mode is on, until `hookwake away --off`.\n")
			default:
				a.out.Printf("Away mode is on, but has no effect until [remote] is enabled; `hookwake telegram setup` offers that.\n")
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&off, "off", false, "say that you are back")
	return cmd
}
