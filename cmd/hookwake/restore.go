package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/hookwake/hookwake/events/plain"
	"github.com/hookwake/hookwake/workers/ingest"
)

func (a *app) newRestoreCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "restore FILE...",
		Short:   "Restore events from an export or an archive",
		Long:    "Append the events that the log lacks. It can be repeated, and causes no alert and no action.",
		Example: "  hookwake restore hookwake.jsonl.gz",
		Args:    requireArgCount(1, -1),
		RunE: a.withConnection(func(ctx context.Context, c connection, paths []string) error {
			return c.NewIngester().Restore(ctx, paths, func(path string, report ingest.RestoreReport) {
				a.out.Printf("Restored %s from %s; %d were here already.\n", plain.FormatCount(report.NewCount, "event"), path, report.KnownCount)
				if report.TombstoneCount > 0 {
					a.out.Printf("Forgot %s that had been forgotten there.\n", plain.FormatCount(report.TombstoneCount, "session"))
				}
				if report.ForgottenCount > 0 {
					a.out.Printf("Left out %s of forgotten sessions.\n", plain.FormatCount(report.ForgottenCount, "event"))
				}
			})
		}),
	}
}
