package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/hookwake/hookwake/cmd/internal/display"
	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/backoff"
	"github.com/hookwake/hookwake/events/plain"
	"github.com/hookwake/hookwake/store"
	"github.com/hookwake/hookwake/workers"
	"github.com/hookwake/hookwake/workers/actions"
	"github.com/hookwake/hookwake/workers/actions/runner"
	"github.com/hookwake/hookwake/workers/checkpoints"
)

// actionsRunTimeout is how long `actions run` waits. A repository's git hooks can take minutes.
const actionsRunTimeout = 15 * time.Minute

func (a *app) newActionsCommand() *cobra.Command {
	var list listFlags
	var filter store.RunFilter
	cmd := &cobra.Command{
		Use:     "actions",
		Short:   "List, plan and run auto-actions",
		Example: "  hookwake actions\n  hookwake actions plan last",
		Args:    cobra.NoArgs,
		RunE: a.withConnection(func(ctx context.Context, c connection, _ []string) error {
			filter.Limit = list.getLimit()
			runs, err := c.store.ListRuns(ctx, filter)
			switch {
			case err != nil:
				return err
			case list.json:
				return a.out.PrintJSON(runs)
			case len(runs) == 0:
				a.printNote("No auto-actions have run. They are off until config.toml lists them for a project.")
			}
			for _, run := range runs {
				a.printRun(run)
			}
			for _, paused := range actions.FindPausedProjects(runs) {
				a.printNote("%s", formatPausedNote(paused))
			}
			a.printLimitNote(list, len(runs))
			return nil
		}),
	}
	list.registerFlags(cmd, 20)
	(*projectFlag)(&filter.Project).registerFlag(cmd)
	cmd.AddCommand(a.newActionsPlanCommand(), a.newActionsRunCommand())
	return cmd
}

func formatPausedNote(project string) string {
	return fmt.Sprintf("The actions of %s are paused after %d failures in a row, until `hookwake actions run ID` or `hookwake dead retry` succeeds.",
		project, actions.FailuresToPause)
}

func (a *app) printRun(run store.Run) {
	a.out.PrintStyled(display.Bold, fmt.Sprintf("%s  %s  %s  %s\n", display.FormatTime(run.Time), plain.ShortID(run.Session), formatProjectName(run.Project), display.FormatRunResult(run)))
	a.printSteps(run.Done, run.Skipped)
	a.printBlockers(run.Session, run.Blockers)
	if run.HoldReason != "" {
		a.out.PrintStyled(display.Yellow, fmt.Sprintf("  %s; `hookwake actions run %s` runs them\n", run.HoldReason, plain.ShortID(run.Session)))
	}
	if run.Error != "" {
		a.out.PrintStyled(display.Red, "  "+strings.ReplaceAll(run.Error, "\n", "\n  ")+"\n")
	}
}

func (a *app) printBlockers(session string, blockers []string) {
	if len(blockers) > 0 {
		a.out.PrintStyled(display.Yellow, fmt.Sprintf("  no commit, since it would lack:\n    %s\n  `hookwake actions run %s --partial` commits the rest\n",
			strings.Join(blockers, "\n    "), plain.ShortID(session)))
	}
}

func (a *app) printSteps(done, skipped []string) {
	for _, line := range done {
		a.out.Printf("  %s\n", line)
	}
	for _, line := range skipped {
		a.out.PrintStyled(display.Dim, "  left out: "+line+"\n")
	}
}

func (a *app) newActionsPlanCommand() *cobra.Command {
	var asJSON, isPartial bool
	cmd := a.withSession(&cobra.Command{
		Use: "plan ID", Short: "Show what a session's actions would change, and touch nothing", Example: "  hookwake actions plan last",
	}, func(ctx context.Context, c connection, session store.Detail) error {
		if session.Host != c.Log.Host {
			return fmt.Errorf("that session ran on another machine (%s); plan its actions there", session.Hostname)
		}
		if err := waitForCheckpoints(ctx, &c); err != nil {
			return err
		}
		settings := c.ActionSettings(session.Project)
		if len(settings.Actions) == 0 {
			settings.Actions = runner.ListActions()
			a.printNote("%v. This is what all of them would do.", actions.NewDisabledError(session.Project))
		}
		request, err := actions.BuildRequest(ctx, c.store, session, settings)
		if err != nil {
			return err
		}
		request.IsManual = true
		request.IsPartial = isPartial
		preview, err := runner.Plan(ctx, c.Home.Actions(), request)
		if asJSON {
			return errors.Join(a.out.PrintJSON(preview), err)
		}
		a.printSteps(preview.Done, preview.Skipped)
		a.printBlockers(session.ID, preview.Blockers)
		for _, move := range preview.Moves {
			a.out.Printf("move %s to %s\n", move.From, move.To)
		}
		if subject, _, _ := strings.Cut(preview.Message, "\n"); len(preview.Commit) > 0 {
			a.out.Printf("commit %q with:\n  %s\n", subject, strings.Join(preview.Commit, "\n  "))
		}
		a.out.Printf("%s", preview.Diff)
		return err
	})
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	registerPartialFlag(cmd, &isPartial)
	return cmd
}

func registerPartialFlag(cmd *cobra.Command, isPartial *bool) {
	cmd.Flags().BoolVar(isPartial, "partial", false, "commit the rest if some of the session's changes must be left out")
}

func (a *app) newActionsRunCommand() *cobra.Command {
	var isPartial bool
	cmd := &cobra.Command{Use: "run ID", Short: "Run a session's actions now, however it ended", Example: "  hookwake actions run last"}
	registerPartialFlag(cmd, &isPartial)
	return a.withSession(cmd, func(ctx context.Context, c connection, session store.Detail) error {
		if session.Host == c.Log.Host && len(c.ActionSettings(session.Project).Actions) == 0 {
			return actions.NewDisabledError(session.Project)
		}
		queues, err := c.OpenQueues(ctx)
		if err != nil {
			return err
		}
		location := session.Location
		location.Project = session.Project
		request := events.New(events.ActionsRequested, events.DeriveID(rand.Text()), session.ID, events.Marker{Location: location, IsPartial: isPartial})
		request.Host = session.Host
		for _, spec := range []workers.Spec{actions.ConsumerSpec(session.Host), checkpoints.ConsumerSpec(session.Host)} {
			if err := queues.RegisterConsumers(ctx, spec); err != nil {
				return err
			}
		}
		if _, err := c.Log.Append(ctx, request); err != nil {
			return err
		}
		run, err := waitForRun(ctx, c, request)
		if err != nil {
			return err
		}
		if run.Error != "" {
			return fmt.Errorf("nothing was changed: %s", run.Error)
		}
		a.printRun(run)
		return nil
	})
}

// waitForRun polls the projection until it has the run that request caused, or actionsRunTimeout expires.
func waitForRun(ctx context.Context, c connection, request events.Event) (store.Run, error) {
	policy := backoff.Policy{Initial: 5 * time.Millisecond, Multiplier: 1.02, Max: 18 * time.Second}
	deadline := time.Now().Add(actionsRunTimeout)
	for attempt := 1; time.Now().Before(deadline); attempt++ {
		storeClient, err := store.NewCurrentClient(ctx, c.Log)
		if err != nil {
			return store.Run{}, err
		}
		runs, err := storeClient.ListRuns(ctx, store.RunFilter{Session: request.Session})
		if err != nil {
			return store.Run{}, err
		}
		if index := slices.IndexFunc(runs, func(run store.Run) bool { return run.CauseID == request.ID }); index >= 0 {
			return runs[index], nil
		}
		if err := policy.Wait(ctx, attempt); err != nil {
			return store.Run{}, err
		}
	}
	return store.Run{}, errors.New("the job is queued but has not finished; `hookwake actions` shows it when it has")
}
