package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/hookwake/hookwake/cmd/internal/display"
	"github.com/hookwake/hookwake/events/plain"
	"github.com/hookwake/hookwake/store"
	"github.com/hookwake/hookwake/workers/checkpoints"
)

func (a *app) newUndoCommand() *cobra.Command {
	var turn int
	var yes, reverse bool
	cmd := &cobra.Command{
		Use:     "undo ID",
		Short:   "Revert the file changes of a session's last turn, or of a turn and the later ones",
		Example: "  hookwake undo last\n  hookwake undo 3f2a --turn 4 --yes\n  hookwake undo 3f2a --reverse",
	}
	cmd.Flags().IntVar(&turn, "turn", 0, "revert this turn and the later ones (default: the last turn that changed a file)")
	cmd.Flags().BoolVar(&reverse, "reverse", false, "reverse the session's last undo")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	cmd.MarkFlagsMutuallyExclusive("turn", "reverse")
	return a.withSession(cmd, func(ctx context.Context, c connection, session store.Detail) error {
		query, err := prepareCheckpointQuery(ctx, c, cmd, session, turn)
		if err != nil {
			return err
		}
		buildPlan := c.Checkpoints().PlanUndo
		if reverse {
			buildPlan = c.Checkpoints().PlanRedo
		}
		plan, err := buildPlan(ctx, query)
		if err != nil {
			return err
		}
		if err := c.CheckNoTurnRunning(ctx, session, plan.ListWorkTrees()); err != nil {
			return err
		}
		a.printUndoPlan(session, plan, reverse)
		switch {
		case len(plan.Conflicts) > 0:
			return fmt.Errorf("nothing was changed, because of %s with later edits, the first in %s", plain.FormatCount(len(plan.Conflicts), "conflict"), plan.Conflicts[0].Path)
		case plan.IsEmpty():
			a.printNote("There is nothing to undo.")
			return nil
		case !yes && !askForConfirmation(ctx, "Change these files?"):
			return errors.New("nothing was changed; --yes skips the question")
		}
		return a.applyUndoPlan(ctx, c, session, plan, reverse)
	})
}

func (a *app) printUndoPlan(session store.Detail, plan *checkpoints.Plan, reverse bool) {
	if !plan.IsEmpty() || len(plan.Conflicts) > 0 {
		title := "Undo"
		if reverse {
			title = "Reverse the undo of"
		}
		a.out.PrintStyled(display.Bold, fmt.Sprintf("%s session %s from turn %d:\n", title, plain.ShortID(session.ID), plan.FromTurn))
	}
	printStep := func(style display.Style, verb string, step checkpoints.Step) {
		path := session.RelativePath(step.Path)
		if strings.ContainsFunc(path, unicode.IsControl) {
			path = strconv.Quote(path)
		}
		if step.Note != "" {
			path += " (" + step.Note + ")"
		}
		a.out.PrintStyled(style, fmt.Sprintf("  %-9s%s\n", verb, path))
	}
	verbs := map[checkpoints.Status]string{checkpoints.Added: "restore", checkpoints.Modified: "revert", checkpoints.Deleted: "remove"}
	for _, step := range plan.Steps {
		printStep(display.Plain, verbs[step.Status], step)
	}
	for _, step := range plan.Skipped {
		printStep(display.Yellow, "skip", step)
	}
	for _, step := range plan.Conflicts {
		printStep(display.Red, "conflict", step)
	}
	_ = a.out.Flush() // before the question; a write error recurs at exit
}

func (a *app) applyUndoPlan(ctx context.Context, c connection, session store.Detail, plan *checkpoints.Plan, reverse bool) error {
	// A turn may have started while the question was open.
	if err := c.CheckNoTurnRunning(ctx, session, plan.ListWorkTrees()); err != nil {
		return err
	}
	batch, err := plan.Apply(ctx)
	if err != nil {
		return fmt.Errorf("the undo failed: %w", err)
	}
	flag := "--reverse"
	if reverse {
		flag = fmt.Sprint("--turn ", plan.FromTurn)
	}
	a.out.Printf("Changed %s. To reverse this, run: hookwake undo %s %s\n", plain.FormatCount(len(plan.Steps), "file"), plain.ShellQuote(session.ID), flag)
	if _, err := c.Log.Append(ctx, batch...); err != nil {
		return fmt.Errorf("the files were changed, but the log does not record it: %w", err)
	}
	return nil
}
