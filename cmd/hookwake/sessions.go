package main

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/hookwake/hookwake/cmd/internal/display"
	"github.com/hookwake/hookwake/events/plain"
	"github.com/hookwake/hookwake/store"
	"github.com/hookwake/hookwake/store/pricing"
)

func (a *app) newSessionsCommand() *cobra.Command {
	var list listFlags
	var filter store.SessionFilter
	cmd := &cobra.Command{
		Use:     "sessions",
		Short:   "List sessions, the most recently active first",
		Example: "  hookwake sessions --live\n  hookwake sessions --since yesterday\n  hookwake sessions --project . --json",
		Args:    requireArgCount(0, 0),
		RunE: a.withConnection(func(ctx context.Context, c connection, _ []string) error {
			filter.Limit = list.getLimit()
			if list.json {
				encoded, err := c.store.ListSessionsJSON(ctx, filter, c.Settings().Prices)
				if err != nil {
					return err
				}
				return a.out.PrintRawJSON(encoded)
			}
			sessions, err := c.store.ListSessions(ctx, filter)
			switch {
			case err != nil:
				return err
			case len(sessions) == 0 && filter.Project == "" && filter.Sources == nil && filter.Period == store.Period{} && !filter.Live:
				a.printNote("No sessions yet. `hookwake install` records new ones, and `hookwake import` imports old ones.")
				return nil
			case len(sessions) == 0:
				a.printNote("No session matches.")
				return nil
			}
			if filter.Period == (store.Period{}) {
				a.printSessionTotals(sessions, c.Settings().Prices)
			} else {
				a.printSessionResults(sessions, c.Settings().Prices)
			}
			a.printLimitNote(list, len(sessions))
			return nil
		}),
	}
	list.registerFlags(cmd, 20)
	(*projectFlag)(&filter.Project).registerFlag(cmd)
	(*sourcesFlag)(&filter.Sources).registerFlag(cmd)
	registerPeriodFlags(cmd, &filter.Period)
	cmd.Flags().BoolVar(&filter.Live, "live", false, "only sessions whose coding agent is running")
	return cmd
}

const maxTitleLength = 44

func (a *app) printSessionTotals(sessions []store.Session, prices pricing.Prices) {
	var rows [][]string
	for _, s := range sessions {
		rows = append(rows, []string{
			plain.ShortID(s.ID), display.FormatTime(s.Updated), formatProjectName(s.Project), display.FormatState(s), strconv.Itoa(s.Prompts),
			strconv.Itoa(s.ToolCalls), plain.FormatNumber(s.Tokens.Total()), prices.ComputeCost(s.Models).String(), plain.TruncateLine(s.Title, maxTitleLength),
		})
	}
	a.printSessionTable(sessions, []string{"=ID", "=LAST ACTIVE", "PROJECT", "=STATE", "?>PROMPTS", "?>TOOLS", "?>TOKENS", ">COST", "TITLE"}, rows)
}

// printSessionResults answers what was done in a period.
func (a *app) printSessionResults(sessions []store.Session, prices pricing.Prices) {
	var rows [][]string
	for _, s := range sessions {
		rows = append(rows, []string{
			plain.ShortID(s.ID), display.FormatTime(s.Updated), formatProjectName(s.Project), s.Branch, cmp.Or(string(s.Outcome), string(s.State)),
			strconv.Itoa(s.FilesChanged), plain.ShortID(s.Commit), prices.ComputeCost(s.Models).String(), s.Title,
		})
	}
	a.printSessionTable(sessions, []string{"=ID", "?=LAST ACTIVE", "PROJECT", "BRANCH", "=OUTCOME", ">FILES", "=COMMIT", "?>COST", "TITLE"}, rows)
}

// printSessionTable prints a row for each session, with its source after its id unless all have the same.
func (a *app) printSessionTable(sessions []store.Session, heading []string, rows [][]string) {
	if slices.ContainsFunc(sessions, func(s store.Session) bool { return s.Source != sessions[0].Source }) {
		heading = slices.Insert(heading, 1, "=SOURCE")
		for i, s := range sessions {
			rows[i] = slices.Insert(rows[i], 1, s.Source)
		}
	}
	a.out.PrintTable(heading, rows)
}

func formatProjectName(path string) string {
	if path == "" {
		return ""
	}
	return plain.TruncateLine(filepath.Base(path), 24)
}
