package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/hookwake/hookwake/cmd/internal/daemon"
	"github.com/hookwake/hookwake/events/plain"
)

func (a *app) newCleanupCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "cleanup",
		Short:   "Archive the sessions that are past the retention now",
		Long:    "Do now what the cleanup worker does every hour once retention is set under [cleanup] in config.toml.",
		Example: "  hookwake cleanup",
		Args:    requireArgCount(0, 0),
		RunE: a.withConnection(func(ctx context.Context, c connection, _ []string) error {
			if c.Settings().Cleanup.Retention.Duration == 0 {
				a.out.Printf("No retention is set, so everything is kept. To set one, write retention = \"90d\" under [cleanup] in %s.\n", c.Home.Config())
				return nil
			}
			report, err := c.ArchiveExpiredSessions(ctx)
			deleteErr := c.DeleteExpiredFiles()
			syncErr := c.Sync(ctx, daemon.ConsumerSpecs(c.Log.Host), defaultStallTimeout)
			if err := errors.Join(err, deleteErr, syncErr); err != nil {
				return err
			}
			a.out.Printf("Archived %s in %s.\n", plain.FormatCount(report.ArchivedCount, "session"), c.Home.Archive())
			return errors.Join(report.Failures...)
		}),
	}
}
