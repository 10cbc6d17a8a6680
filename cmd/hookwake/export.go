package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/archive"
	"github.com/hookwake/hookwake/events/plain"
	"github.com/hookwake/hookwake/events/stream"
	"github.com/hookwake/hookwake/store"
)

func (a *app) newExportCommand() *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:     "export FILE",
		Short:   "Back up the whole log as gzip-compressed JSON Lines",
		Example: "  hookwake export hookwake.jsonl.gz",
		Args:    requireArgCount(1, 1),
		RunE: a.withConnection(func(ctx context.Context, c connection, args []string) error {
			if args[0] == "-" {
				return errors.New("an export cannot go to standard output; name a file")
			}
			// An earlier export may be overwritten, as by a nightly backup. Any other non-empty file requires --force.
			if info, err := os.Lstat(args[0]); err == nil && (!info.Mode().IsRegular() || info.Size() > 0 && !force && !archive.IsExport(args[0])) {
				return fmt.Errorf("%s exists and is not an export; choose another name, or give --force for a file", args[0])
			}
			write := archive.Replace
			if force {
				write = archive.Write
			}
			var missing events.Ranges
			scan := stream.ScanOptions{OnCorrupt: func(err error) { printWarning(err) }, OnMissing: func(r events.Range) { missing = append(missing, r) }}
			count := 0
			err := write(args[0], func(emit func(events.Event) error) error {
				return c.Log.ScanEvents(ctx, scan, func(e events.Event) error {
					count++
					return emit(e)
				})
			})
			if errors.Is(err, archive.ErrWouldLoseEvents) {
				return fmt.Errorf("%s was not replaced: %w; `hookwake restore` it first, choose another name, or give --force", args[0], err)
			}
			if err != nil {
				return fmt.Errorf("writing %s: %w", args[0], err)
			}
			a.out.Printf("Exported %s to %s.\n", plain.FormatCount(count, "event"), args[0])
			storeClient, err := store.NewCurrentClient(ctx, c.Log) // an erasure may have run during the export
			if err != nil {
				return err
			}
			progress, err := storeClient.GetProgress(ctx)
			if err != nil {
				return err
			}
			erased, err := storeClient.ListErased(ctx)
			if err == nil && len(progress.Gaps)+len(missing.Subtract(erased)) > 0 {
				a.printNote("The log has gaps, and so has the export; see `hookwake doctor`.")
			}
			return err
		}),
	}
	cmd.Flags().BoolVar(&force, "force", false, "replace FILE whatever it holds")
	return cmd
}
