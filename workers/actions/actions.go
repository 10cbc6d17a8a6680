// Package actions is the worker that decides when a session's auto-actions run. Package runner runs them.
package actions

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/redact"
	"github.com/hookwake/hookwake/events/stream"
	"github.com/hookwake/hookwake/store"
	"github.com/hookwake/hookwake/workers"
	"github.com/hookwake/hookwake/workers/actions/runner"
)

const (
	// runHistoryLimit is the number of a project's latest runs that Handle reads.
	runHistoryLimit = 500
	// maxAutomaticJobAge is the age at which a job requires a manual run, because the workspace may have changed.
	maxAutomaticJobAge = time.Hour
	// FailuresToPause is the number of consecutive failed runs that pauses a project's actions.
	FailuresToPause = 3
)

// ConsumerSpec describes the consumer for host. Each host has its own, because actions need the local repository.
func ConsumerSpec(host string) workers.Spec {
	return workers.Spec{
		Name: "actions", Queue: "actions-" + stream.EscapeToken(host), Concurrency: 4, MaxAttempts: 8, MaxBackoff: 30 * time.Second,
		Subjects: []string{
			stream.LiveSubject(host, events.SessionClosed), stream.LiveSubject(host, events.ActionsRequested), stream.KindSubject(events.SessionForgotten),
		},
	}
}

// Settings configure a project's actions. An empty Actions disables them.
type Settings struct {
	Actions []string
	Paths   runner.Paths
}

// Worker runs auto-actions.
type Worker struct {
	Log    *stream.Log
	Queues *workers.Queues
	// CheckpointsQueue is the queue of the worker that reports what shell commands changed.
	CheckpointsQueue string
	StateDir         string
	Settings         func(project string) Settings
}

// Handle implements workers.Handler.
func (w Worker) Handle(ctx context.Context, task workers.Task) error {
	event := task.Event
	if event.Kind == events.SessionForgotten {
		return runner.ForgetSession(w.StateDir, event.Session)
	}
	marker, err := events.DecodePayload[events.Marker](event)
	if err != nil {
		return workers.Permanent(err)
	}
	// Run automatically only if actions were enabled when the session closed, so that enabling them replays nothing.
	isManual := task.Manual || event.Kind == events.ActionsRequested
	settings := w.Settings(marker.Location.Project)
	if !isManual && (!marker.HasActions || len(settings.Actions) == 0) {
		return nil
	}
	if err := w.waitForCheckpoint(ctx, event); err != nil {
		return err
	}
	client, err := store.NewCurrentClient(ctx, w.Log)
	if err != nil {
		return err
	}
	session, err := client.GetSession(ctx, event.Session)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	runs, err := client.ListRuns(ctx, store.RunFilter{Project: session.Project, Limit: runHistoryLimit})
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(runs, func(r store.Run) bool { return r.CauseID == event.ID }); i >= 0 {
		if runs[i].Error == "" {
			return nil
		}
		if !task.Manual { // the worker may have died before the dead letter was written
			return workers.Permanent(errors.New(runs[i].Error))
		}
	}
	if len(settings.Actions) == 0 {
		return w.reportFailure(ctx, task, session, NewDisabledError(session.Project))
	}
	if reason := getHoldReason(event, marker, session, runs); reason != "" && (!isManual || task.Manual && session.State.Live()) {
		return w.publishRun(ctx, event, session, "held", events.ActionRun{HoldReason: reason}, nil)
	}
	request, err := BuildRequest(ctx, client, session, settings)
	if err != nil {
		return err
	}
	request.HasUnobservedShellCalls, err = checkUnobservedShellCalls(ctx, client, session, event)
	if err != nil {
		return err
	}
	request.IsPartial = marker.IsPartial
	request.ID = event.ID
	request.IsManual = isManual
	result, err := runner.Run(ctx, w.StateDir, request)
	switch {
	case err == nil:
		return w.publishRun(ctx, event, session, "done", result.Report, result.Learnings)
	case ctx.Err() != nil, errors.Is(err, runner.ErrBusy) && !ConsumerSpec(w.Log.Host).IsLastAttempt(task.Attempt, 0):
		return err
	}
	return w.reportFailure(ctx, task, session, err)
}

// NewDisabledError returns an error that explains how to enable actions for project.
func NewDisabledError(project string) error {
	return fmt.Errorf("auto-actions are off for this project; list them as actions = [...] under [projects.%q] in config.toml", project)
}

// getHoldReason returns why the actions must not run automatically for event, or "" if they may.
func getHoldReason(event events.Event, marker events.Marker, session store.Detail, runs []store.Run) string {
	switch {
	case session.Activity.CloseEventID != cmp.Or(marker.CauseID, event.ID):
		return "the session was resumed"
	case marker.Reason == events.ReasonCleared:
		return "the session was cleared"
	case session.Outcome != events.Done:
		return "the session ended as " + string(session.Outcome)
	case session.Activity.LastTurnOutcome != events.Done:
		return "no turn was finished"
	case time.Since(event.Time) > maxAutomaticJobAge:
		return "the session closed over an hour before the worker got to it"
	case slices.Contains(FindPausedProjects(runs), session.Project):
		return fmt.Sprintf("this project's actions are paused after %d failures in a row", FailuresToPause)
	}
	return ""
}

// FindPausedProjects returns the projects whose last FailuresToPause runs failed. runs must be ordered newest first.
func FindPausedProjects(runs []store.Run) []string {
	var paused []string
	failureCounts := map[string]int{}
	hasSucceeded := map[string]bool{}
	for _, run := range runs {
		if run.HoldReason != "" || hasSucceeded[run.Project] {
			continue
		}
		if run.Error == "" {
			hasSucceeded[run.Project] = true
			continue
		}
		failureCounts[run.Project]++
		if failureCounts[run.Project] == FailuresToPause {
			paused = append(paused, run.Project)
		}
	}
	return paused
}

// BuildRequest builds the runner's input from the store's record of session.
func BuildRequest(ctx context.Context, client store.Client, session store.Detail, settings Settings) (runner.Request, error) {
	files, errFiles := client.ListChangedFiles(ctx, session.ID)
	others, errOthers := listOtherSessions(ctx, client, session)
	prompts, errPrompts := readPrompts(ctx, client, session.ID)
	return runner.Request{
		Title: getOwnTitle(session), Prompts: prompts,
		Session: session.ID, Location: session.Location, Actions: settings.Actions, Paths: settings.Paths,
		FirstPrompt: session.FirstPrompt, Started: session.Started, Ended: session.Updated,
		Tokens: session.Tokens, Outcome: cmp.Or(session.Outcome, events.Done), Skills: session.Skills, Files: files, OtherSessions: others,
	}, errors.Join(errFiles, errOthers, errPrompts)
}

// listOtherSessions returns the project's sessions on this host that are still open, or were active after session
// ended.
func listOtherSessions(ctx context.Context, client store.Client, session store.Detail) (others []runner.OtherSession, err error) {
	ended := session.Activity.LastHookAt
	live, errLive := client.ListSessions(ctx, store.SessionFilter{Live: true})
	later, errLater := client.ListSessions(ctx, store.SessionFilter{Project: session.Project, Period: store.Period{Since: session.Updated}})
	later = slices.DeleteFunc(later, func(s store.Session) bool {
		return slices.ContainsFunc(live, func(known store.Session) bool { return known.ID == s.ID })
	})
	for _, other := range append(live, later...) {
		if other.ID == session.ID || other.Project != session.Project || other.Host != session.Host {
			continue
		}
		detail, err := client.GetSession(ctx, other.ID)
		if err != nil {
			return nil, err
		}
		if activity := detail.Activity; other.State.Live() || activity.LastHookAt.After(ended) {
			others = append(others, runner.OtherSession{Location: detail.Location, StartedLater: activity.ActivatedAt.After(ended)})
		}
	}
	return others, errors.Join(errLive, errLater)
}

// reportFailure publishes a failed run and returns a permanent error, so that the job is dead-lettered.
func (w Worker) reportFailure(ctx context.Context, task workers.Task, session store.Detail, cause error) error {
	attempt := "failed"
	if task.Manual {
		attempt = strconv.FormatInt(time.Now().UnixNano(), 10)
	}
	if err := w.publishRun(ctx, task.Event, session, attempt, events.ActionRun{Error: redact.Text(cause.Error())}, nil); err != nil {
		return err
	}
	return workers.Permanent(cause)
}

// publishRun appends the learnings before the run's event, because that event marks the job as complete.
func (w Worker) publishRun(ctx context.Context, cause events.Event, session store.Detail, attempt string, run events.ActionRun, learnings []events.Finding) error {
	var batch []events.Event
	for _, finding := range learnings {
		batch = append(batch, events.NewMemoryEvent(session.Project, session.ID, "learnings", finding))
	}
	run.CauseID = cause.ID
	run.Project = session.Project
	_, err := w.Log.Append(ctx, append(batch, events.New(events.ActionsRan, events.DeriveID("actions", cause.ID, attempt), session.ID, run))...)
	return err
}
