package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/hookwake/hookwake/cmd/internal/display"
	"github.com/hookwake/hookwake/events/plain"
	"github.com/hookwake/hookwake/events/transcript/replay"
	"github.com/hookwake/hookwake/store"
)

func (a *app) newContextCommand() *cobra.Command {
	var at, agent, format string
	var verify, asJSON bool
	cmd := a.withSession(&cobra.Command{
		Use:     "context ID",
		Short:   "Print a session's Messages API array, rebuilt from the log",
		Example: "  hookwake context last\n  hookwake context 3f2a --at 4\n  hookwake context 3f2a --verify",
	}, func(ctx context.Context, c connection, session store.Detail) (err error) {
		if format != "json" && format != "markdown" {
			return fmt.Errorf("invalid format %q: expected json or markdown", format)
		}
		agent, err = session.ResolveAgent(agent)
		if err != nil {
			return err
		}
		if verify {
			thread, err := c.ReadThread(ctx, c.store, session, agent)
			if err != nil {
				return err
			}
			return a.printChecks(thread.VerifyRequests(), asJSON)
		}
		rebuilt, err := c.RebuildContext(ctx, c.store, session, agent, at)
		if err != nil {
			return err
		}
		a.printNote("%s", strings.Join(append([]string{rebuilt.Method}, rebuilt.Notes...), "\n"))
		if format == "json" {
			return a.out.PrintJSON(rebuilt.Messages)
		}
		var markdown strings.Builder
		err = replay.WriteMarkdown(&markdown, rebuilt)
		a.out.Printf("%s", markdown.String())
		return err
	})
	cmd.Flags().StringVar(&at, "at", "", "as it was sent in this `request`, counted from 1, or in the last")
	cmd.Flags().StringVar(&agent, "agent", "", "of the subagent with this `id`")
	cmd.Flags().StringVar(&format, "format", "json", "json or markdown")
	cmd.Flags().BoolVar(&verify, "verify", false, "check every request against the hashes that Claude Code recorded")
	cmd.Flags().BoolVar(&asJSON, "json", false, "with --verify, print JSON")
	return cmd
}

func (a *app) printChecks(checks []replay.Check, asJSON bool) error {
	if asJSON {
		return a.out.PrintJSON(append([]replay.Check{}, checks...))
	}
	var rows [][]string
	counts := map[replay.Status]int{}
	for _, check := range checks {
		counts[check.Status]++
		rows = append(rows, []string{strconv.Itoa(check.Number), display.FormatTime(check.Time), strconv.Itoa(check.Messages), string(check.Status)})
	}
	a.out.PrintTable([]string{">REQUEST", "=TIME", ">MESSAGES", "VERDICT"}, rows)
	var summary []string
	for _, status := range []replay.Status{replay.Exact, replay.Masked, replay.Reconstructed} {
		if counts[status] > 0 {
			summary = append(summary, fmt.Sprintf("%d %s", counts[status], status))
		}
	}
	a.printNote("Checked %s against Claude Code's hashes: %s.", plain.FormatCount(len(checks), "request"), strings.Join(summary, ", "))
	return nil
}
