package main

import (
	"errors"
	"os"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/hookwake/hookwake/cmd/internal/config"
	"github.com/hookwake/hookwake/cmd/internal/daemon"
	"github.com/hookwake/hookwake/cmd/internal/home"
)

func (a *app) newServeCommand() *cobra.Command {
	var options daemon.Options
	var only []string
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the broker and the workers",
		Long: `Run the broker and the workers. Hooks and commands start this automatically, and it exits after 30 minutes
of idle time. With --only it runs the listed workers, and does not exit when idle.`,
		Example: "  hookwake serve\n  hookwake serve --only triage,alerts",
		Args:    requireArgCount(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			for _, name := range only {
				options.Only = append(options.Only, home.Role(name))
			}
			options.Home, err = a.resolveHome()
			if err != nil {
				return err
			}
			if err := config.ValidateRoles(options.Only); err != nil {
				return err
			}
			executable, err := os.Executable() // resolved now, before an upgrade can replace the file
			if err != nil {
				return err
			}
			err = daemon.Serve(cmd.Context(), options)
			if errors.Is(err, daemon.ErrReplaced) {
				return syscall.Exec(executable, os.Args, os.Environ())
			}
			return err
		},
	}
	var roleNames []string
	for _, role := range home.Roles() {
		roleNames = append(roleNames, string(role))
	}
	cmd.Flags().StringSliceVar(&only, "only", nil, "run only these `workers`: "+strings.Join(roleNames, ", "))
	cmd.Flags().StringVar(&options.Listen, "listen", "", "also serve the broker on this TCP `address`, to the user and password under [nats]")
	cmd.Flags().BoolVar(&options.Background, "background", false, "mark this daemon as one that a newer program may replace")
	_ = cmd.Flags().MarkHidden("background")
	return cmd
}
