package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/hookwake/hookwake/cmd/internal/daemon"
)

func (a *app) newSyncCommand() *cobra.Command {
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:     "sync",
		Short:   "Wait until the spool is empty and every worker has caught up",
		Long:    "Wait until every event that hooks have recorded is stored and handled. Jobs that have failed and await a retry are not waited for.",
		Example: "  hookwake sync && hookwake sessions",
		Args:    requireArgCount(0, 0),
		RunE: a.withConnection(func(ctx context.Context, c connection, _ []string) error {
			return c.Sync(ctx, daemon.ConsumerSpecs(c.Log.Host), timeout)
		}),
	}
	cmd.Flags().DurationVar(&timeout, "timeout", defaultStallTimeout, "fail after this long without progress")
	return cmd
}
