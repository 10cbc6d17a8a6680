package alerts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/plain"
	"github.com/hookwake/hookwake/notify"
	"github.com/hookwake/hookwake/store"
	"github.com/hookwake/hookwake/workers"
	"github.com/hookwake/hookwake/workers/internal/heading"
)

const (
	maxBodyLength  = 600
	maxListedFiles = 5
)

// alert is the message for one event, and what dispatch and delivery need to know about it.
type alert struct {
	kind    Kind
	event   events.Event
	message notify.Message
	summary string // ends the alert's line in a digest

	awaitsActions bool   // its session's auto-actions have not reported yet
	answered      bool   // the question is no longer open
	sentByRemote  bool   // the remote worker sends it to Telegram
	failedQueue   string // the queue of a dead letter's failed job
}

type composer struct {
	Settings
	client  store.Client
	event   events.Event
	session store.Detail
}

// composeAlert returns the alert for an event, or nil if the event causes none.
func composeAlert(ctx context.Context, client store.Client, settings Settings, e events.Event) (*alert, error) {
	if e.Kind == events.BudgetExceeded {
		return composeBudgetAlert(e)
	}
	c := composer{Settings: settings, client: client, event: e}
	var err error
	c.session, err = client.GetSession(ctx, e.Session)
	if e.Kind == events.JobFailed && errors.Is(err, store.ErrNotFound) {
		err = nil
	}
	var a *alert
	switch {
	case err != nil:
	case e.Kind == events.JobFailed:
		a, err = c.composeDeadLetter()
	case e.Kind == events.Notification, e.Kind == events.PermissionRequest:
		a, err = c.composeWait(ctx)
	default:
		a, err = c.composeForMarker(ctx)
	}
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil // a forgotten session, a notification that is not a question, or a duplicate close event
	}
	route, muted := settings.LookupProject(c.session.Project)
	if err != nil || a == nil || muted || settings.Disabled[a.kind] {
		return nil, err
	}
	a.event = e
	a.message.Kind = string(a.kind)
	a.message.Session = e.Session
	a.message.To = route
	a.message.Title = heading.FormatTitle(a.message.Title, c.session.Project)
	if a.kind != NeedsYou { // a question needs all its options
		a.message.Body = plain.Truncate(strings.TrimSpace(a.message.Body), maxBodyLength, "…")
	}
	if settings.OmitText {
		a.message.Body = ""
		if a.kind == DeadLetter { // the error output of a git hook can quote the prompt
			a.message.Body = "`hookwake dead` says why."
		}
	}
	return a, nil
}

// newSessionAlert returns an alert whose fields start with those that identify the session.
func (c composer) newSessionAlert(kind Kind, title, body string, fields ...notify.Field) *alert {
	return &alert{kind: kind, message: notify.Message{Title: title, Body: body, Fields: append(heading.ListFields(c.session.Session, c.OmitText), fields...)}}
}

func (c composer) getAlertContext(ctx context.Context, id string) (store.AlertContext, error) {
	return c.client.GetAlertContext(ctx, store.EventRef{Session: c.session.ID, ID: id})
}

func (c composer) composeForMarker(ctx context.Context) (*alert, error) {
	marker, err := events.DecodePayload[events.Marker](c.event)
	if err != nil {
		return nil, workers.Permanent(err)
	}
	alertContext, err := c.getAlertContext(ctx, cmp.Or(marker.CauseID, c.event.ID))
	switch {
	case err != nil:
		return nil, err
	case c.event.Kind == events.SessionClosed:
		return c.composeSessionEnded(ctx, marker, alertContext)
	case alertContext.Outcome == events.Failed:
		return c.newSessionAlert(TurnFailed, "Turn failed", alertContext.Text, notify.Field{Label: "Error", Value: alertContext.Reason}, c.formatStoppedCalls(alertContext)), nil
	case !c.isLongTurn(alertContext), c.session.Activity.Teammate:
		return nil, nil
	case alertContext.CloseEventID != "" && !c.Disabled[SessionEnded]:
		// A session-end alert replaces this one.
		closeContext, err := c.getAlertContext(ctx, alertContext.CloseEventID)
		if err != nil || c.shouldAlertOnClose(closeContext) {
			return nil, err
		}
	}
	a := c.newSessionAlert(LongTurnDone, "Long turn done", getReplyEnd(alertContext),
		notify.Field{Label: "Took", Value: plain.FormatDuration(alertContext.Duration())}, c.formatStoppedCalls(alertContext))
	a.summary = plain.FormatDuration(alertContext.Duration())
	return a, nil
}

func (c composer) shouldAlertOnClose(alertContext store.AlertContext) bool {
	// If the session has one activation and its hooks recorded no prompt, the transcript may still have one.
	s := c.session
	prompted := alertContext.Prompted || s.Activity.ActivationCount <= 1 && s.Prompts+s.SlashCommands > 0
	return alertContext.Reason != events.ReasonCleared && prompted && !s.Activity.Teammate && alertContext.Duration() >= c.MinDuration
}

func (c composer) composeSessionEnded(ctx context.Context, marker events.Marker, alertContext store.AlertContext) (*alert, error) {
	if !c.shouldAlertOnClose(alertContext) {
		return nil, nil
	}
	s := c.session
	files, filesErr := c.client.ListChangedFiles(ctx, s.ID)
	memories, memoriesErr := c.client.ListMemories(ctx, store.MemoryFilter{Project: s.Project, Exact: true, Session: s.ID})
	runs, runsErr := c.client.ListRuns(ctx, store.RunFilter{Session: s.ID})
	if err := errors.Join(filesErr, memoriesErr, runsErr); err != nil {
		return nil, err
	}
	var run store.Run
	for _, r := range runs {
		if r.CauseID == c.event.ID && run.CauseID == "" {
			run = r
		}
	}
	a := c.newSessionAlert(SessionEnded, "Session ended: "+string(alertContext.Outcome), cmp.Or(alertContext.Text, s.LastReply), []notify.Field{
		{Label: "Agent", Value: marker.AgentType},
		{Label: "Duration", Value: plain.FormatDuration(alertContext.Duration())},
		{Label: "Tokens", Value: c.formatTokens()},
		{Label: "Cost", Value: c.formatCost()},
		{Label: "Files changed", Value: c.formatFiles(files)},
		c.formatStoppedCalls(alertContext),
		{Label: "Task completed", Value: run.Task, Code: true},
		{Label: "Commit", Value: plain.ShortID(run.Commit), Code: true},
		{Label: "Actions", Value: formatActionsProblem(run, s.ID)},
		{Label: "Memories noted", Value: formatNonZero(len(memories))},
		{Label: "Run folder", Value: cmp.Or(run.RunDir, marker.RunDir), Code: true},
		{Label: "Reasoning", Value: marker.Reasoning},
	}...)
	if run.RunDir != "" && marker.RunDir != "" && strings.HasPrefix(s.Location.Dir+"/", marker.RunDir+"/") {
		s.Location.Dir = run.RunDir + s.Location.Dir[len(marker.RunDir):] // the start directory may have been archived
	}
	a.message.Command = s.ResumeCommand()
	a.summary = plain.FormatDuration(alertContext.Duration())
	a.awaitsActions = marker.HasActions && run.CauseID == ""
	return a, nil
}

// formatTokens returns "unknown", not zero, for a session whose transcript was never read.
func (c composer) formatTokens() string {
	t := c.session.Tokens
	if c.session.APIMessages == 0 {
		return "unknown"
	}
	return fmt.Sprintf("%s (%s in, %s out, %s cached)", plain.FormatNumber(t.Total()), plain.FormatNumber(t.Input), plain.FormatNumber(t.Output),
		plain.FormatNumber(t.CacheCreation+t.CacheRead))
}

func (c composer) formatCost() string {
	if c.session.APIMessages == 0 {
		return ""
	}
	return c.Prices.ComputeCost(c.session.Models).String()
}

func (c composer) formatFiles(files []events.FileChange) string {
	if len(files) == 0 {
		return "0"
	}
	var names []string
	for _, file := range files[:min(len(files), maxListedFiles)] {
		names = append(names, c.session.RelativePath(file.Path))
	}
	if len(files) > maxListedFiles {
		names = append(names, "…")
	}
	return fmt.Sprintf("%d (%s)", len(files), strings.Join(names, ", "))
}

func formatActionsProblem(run store.Run, session string) string {
	switch {
	case run.Error != "":
		return "failed, and changed nothing"
	case len(run.Blockers) > 0:
		return fmt.Sprintf("no commit, since it would lack %s (hookwake actions run %s --partial)", plain.Truncate(strings.Join(run.Blockers, "; "), maxBodyLength, "…"), plain.ShortID(session))
	case run.HoldReason != "":
		return fmt.Sprintf("not run, since %s (hookwake actions run %s)", run.HoldReason, plain.ShortID(session))
	}
	return ""
}

func formatNonZero(n int) string {
	if n == 0 {
		return ""
	}
	return plain.FormatNumber(int64(n))
}

func (c composer) composeDeadLetter() (*alert, error) {
	deadLetter, err := events.DecodePayload[events.DeadLetter](c.event)
	if err != nil || !shouldAlertOnDeadLetter(deadLetter) {
		return nil, err
	}
	a := c.newSessionAlert(DeadLetter, "Dead letter: "+deadLetter.Worker+" failed", deadLetter.Error,
		notify.Field{Label: "Job", Value: deadLetter.Queue + " on " + string(deadLetter.Kind), Code: true},
		notify.Field{Label: "Attempts", Value: formatNonZero(deadLetter.Attempts)})
	a.message.Command = "hookwake dead retry " + deadLetter.ID
	a.failedQueue = deadLetter.Queue
	a.summary = a.message.Command
	return a, nil
}

// formatDigestLine returns the alert's line in a digest.
func (a *alert) formatDigestLine() string {
	parts := []string{a.event.Time.Local().Format(time.Stamp[:12]), plain.ShortID(a.event.Session), plain.TruncateLine(a.message.Title, 70), a.summary}
	return strings.Join(strings.Fields(strings.Join(parts, " ")), " ")
}
