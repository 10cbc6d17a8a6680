package main

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	"github.com/hookwake/hookwake/cmd/internal/client"
	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/plain"
	"github.com/hookwake/hookwake/events/source/registry"
	"github.com/hookwake/hookwake/events/stream"
	"github.com/hookwake/hookwake/store"
)

func (a *app) newEventsCommand() *cobra.Command {
	var list listFlags
	var follow, includeLines bool
	cmd := &cobra.Command{
		Use:               "events [ID]",
		Short:             "List the events of the log, or of one session",
		Example:           "  hookwake events -f\n  hookwake events last --json",
		Args:              requireArgCount(0, 1),
		ValidArgsFunction: a.completeSession,
		RunE: a.withConnection(func(ctx context.Context, c connection, args []string) error {
			query := store.SequenceRequest{Limit: list.getLimit(), Classes: events.VisibleClasses()}
			if len(args) > 0 {
				session, err := c.store.ResolveSession(ctx, args[0])
				if err != nil {
					return err
				}
				query.Session = session.ID
			}
			handleEvent := func(e events.Event) error {
				if query.Session != "" && e.Session != query.Session {
					return nil
				}
				if !includeLines {
					e.Lines = nil
				}
				err := a.printEvent(e, list.json)
				if err == nil && follow {
					err = a.out.Flush()
				}
				return err
			}
			scan := stream.ScanOptions{OnCorrupt: warnIfCorrupt}
			if query.Session != "" || query.Limit > 0 {
				query.AllSessions = query.Session == ""
				seqs, err := c.store.ListSequences(ctx, query)
				if err == nil {
					err = c.Log.FetchEvents(ctx, seqs, handleEvent, warnIfCorrupt)
				}
				if err != nil || !follow {
					a.printLimitNote(list, len(seqs))
					return err
				}
				scan.FromSeq = c.store.MinSeq() + 1
				if len(seqs) > 0 {
					scan.FromSeq = max(scan.FromSeq, seqs[len(seqs)-1]+1)
				}
			}
			if !follow {
				return c.Log.ScanEvents(ctx, scan, handleEvent)
			}
			c.Close()
			shared := client.SharedConnection{Home: c.Home, Settings: c.Settings}
			defer shared.Close()
			return shared.FollowEvents(ctx, scan, handleEvent)
		}),
	}
	list.registerFlags(cmd, 50)
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "keep printing events as they are appended")
	cmd.Flags().BoolVar(&includeLines, "lines", false, "with --json, include the lines that transcript chunks hold")
	return cmd
}

// warnIfCorrupt prints a warning for a corrupt event. It ignores a missing one, which a concurrent erasure may have
// removed.
func warnIfCorrupt(err error) {
	if errors.Is(err, stream.ErrCorrupt) {
		printWarning(err)
	}
}

func (a *app) printEvent(e events.Event, asJSON bool) error {
	if asJSON {
		return a.out.PrintJSON(e)
	}
	a.out.Printf("%7d  %s  %-8s  %-23s  %s\n", e.Seq, e.Time.Local().Format(time.DateTime), plain.TruncateLine(plain.ShortID(e.Session), 20),
		plain.TruncateLine(string(e.Kind), 40), plain.TruncateLine(summarizeEvent(e), 70))
	return nil
}

func summarizeEvent(e events.Event) string {
	if e.Capture != nil && e.Capture.TooLarge > 0 {
		return registry.ForEvent(e).DecodeHook(e.Data).Call.Tool + " (too large to keep: " + plain.FormatNumber(e.Capture.TooLarge) + " bytes)"
	}
	if e.RetentionClass() == events.RetentionHook {
		return registry.ForEvent(e).SummarizeHook(e.Data)
	}
	var summary string
	for _, field := range []string{"text", "error", "reason", "path", "channel"} {
		summary = cmp.Or(summary, gjson.GetBytes(e.Data, field).Str)
	}
	return summary
}
