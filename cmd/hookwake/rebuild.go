package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/hookwake/hookwake/events/plain"
)

func (a *app) newRebuildCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "rebuild",
		Short:   "Build the projection and the briefings again from the log",
		Example: "  hookwake rebuild",
		Args:    requireArgCount(0, 0),
		RunE: a.withConnection(func(ctx context.Context, c connection, _ []string) error {
			startedAt := time.Now()
			progress, err := c.store.Rebuild(ctx)
			if err != nil {
				return err
			}
			if err := c.NewBriefingWriter().WriteAll(ctx); err != nil {
				return err
			}
			a.out.Printf("Applied the log up to event %s in %.1f s.\n", plain.FormatNumber(int64(progress.LastAppliedSeq)), time.Since(startedAt).Seconds())
			return nil
		}),
	}
}
