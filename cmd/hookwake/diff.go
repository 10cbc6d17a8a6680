package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/hookwake/hookwake/cmd/internal/display"
	"github.com/hookwake/hookwake/events/plain"
	"github.com/hookwake/hookwake/store"
	"github.com/hookwake/hookwake/workers"
	"github.com/hookwake/hookwake/workers/checkpoints"
)

func (a *app) newDiffCommand() *cobra.Command {
	var turn int
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "diff ID",
		Short:   "Show what a session or one turn changed, shell commands included, as a patch",
		Example: "  hookwake diff last\n  hookwake diff 3f2a --turn 4",
	}
	cmd.Flags().IntVar(&turn, "turn", 0, "show only this turn")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the paths and their statuses as JSON")
	return a.withSession(cmd, func(ctx context.Context, c connection, session store.Detail) error {
		query, err := prepareCheckpointQuery(ctx, c, cmd, session, turn)
		if err != nil {
			return err
		}
		diffs, err := c.Checkpoints().Diff(ctx, query)
		switch {
		case err != nil:
			return err
		case asJSON:
			return a.out.PrintJSON(diffs)
		case len(diffs) == 0:
			a.printNote("No file was changed.")
		}
		for _, diff := range diffs {
			if err := a.printFileDiff(diff); err != nil {
				return err
			}
		}
		return nil
	})
}

// prepareCheckpointQuery validates the --turn flag, and waits for the checkpoints that are still being taken.
func prepareCheckpointQuery(ctx context.Context, c connection, cmd *cobra.Command, session store.Detail, turn int) (checkpoints.Query, error) {
	turnCount := max(session.Activity.TurnCount, cmp.Or(session.Threads[""], &store.Thread{}).Turns)
	if cmd.Flags().Changed("turn") && (turn < 1 || turn > turnCount) {
		return checkpoints.Query{}, fmt.Errorf("invalid --turn %d: the session has %s", turn, plain.FormatCount(turnCount, "turn"))
	}
	if err := waitForCheckpoints(ctx, &c); err != nil {
		return checkpoints.Query{}, err
	}
	return c.BuildCheckpointQuery(ctx, session, turn)
}

// waitForCheckpoints also makes c.store see the changes that they report.
func waitForCheckpoints(ctx context.Context, c *connection) (err error) {
	if err := c.Sync(ctx, []workers.Spec{checkpoints.ConsumerSpec(c.Log.Host)}, defaultStallTimeout); err != nil {
		return err
	}
	c.store, err = store.NewCurrentClient(ctx, c.Log)
	return err
}

// printFileDiff prints the notes as comments, which `git apply` skips.
func (a *app) printFileDiff(diff checkpoints.FileDiff) error {
	notes := diff.ListNotes()
	if diff.Patch == "" && len(notes) == 0 {
		notes = []string{"only its permissions changed"}
	}
	for _, note := range notes {
		a.out.PrintStyled(display.Yellow, fmt.Sprintf("# %s %q: %s\n", diff.Status, diff.Path, note))
	}
	if !term.IsTerminal(int(os.Stdout.Fd())) {
		// The terminal writer would remove carriage returns, without which the patch does not apply.
		errFlush := a.out.Flush()
		_, err := os.Stdout.WriteString(diff.Patch)
		return errors.Join(errFlush, err)
	}
	styles := map[byte]display.Style{'+': display.Green, '-': display.Red, '@': display.Dim, 'd': display.Bold}
	for line := range strings.Lines(diff.Patch) {
		a.out.PrintStyled(styles[line[0]], line)
	}
	return nil
}
