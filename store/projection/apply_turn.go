package projection

import (
	"cmp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/source"
	"github.com/hookwake/hookwake/events/transcript"
	"github.com/hookwake/hookwake/store"
)

func (b *Batch) loadAlertContext(s *session, eventID string) store.AlertContext {
	return decodeJSON[store.AlertContext](b.getValue(alertContextsBucket, s.key+hashKey(eventID)))
}

func (b *Batch) saveAlertContext(s *session, eventID string, alertContext store.AlertContext) {
	b.putValue(alertContextsBucket, s.key+hashKey(eventID), encodeJSON(alertContext))
}

func (b *Batch) applyStop(s *session, event events.Event, hook source.HookEvent) {
	if hook.Continued && s.State == store.Idle {
		b.resumeTurn(s, event.Time)
	}
	entry := transcript.Entry{Kind: transcript.Reply, Text: hook.Reply}
	alertContext := store.AlertContext{
		Outcome: events.Done, StartedAt: s.Activity.TurnStartedAt, At: event.Time, Text: truncateText(hook.Reply, maxReplyLength),
		ReportedDuration: s.Internal.ReportedDuration, Unfinished: hook.AwaitsBackgroundTask,
		TextEnd: extractReplyEnd(hook.Reply), StoppedCalls: s.Internal.StoppedInTurn, AwaitsTranscript: hook.IsResolvedByTranscript,
	}
	if event.Kind == events.StopFailure {
		entry.Kind = transcript.Failure
		entry.Failed = true
		alertContext.Outcome = events.Failed
		alertContext.Reason = truncateText(hook.Error, maxPromptLength)
	}
	b.saveAlertContext(s, event.ID, alertContext)
	if entry.Text != "" {
		b.addProvisionalEntry(s, event, entry)
		s.LastReply = alertContext.Text
	}
	openInExport := s.Internal.Restored && s.Activity.CloseEventID == ""
	if !s.State.Live() && !openInExport {
		return
	}
	outcome := alertContext.Outcome
	// If the session ends now, a background subagent's work is cut off. A background server is no such loss.
	if hook.HasBackgroundSubagent && outcome == events.Done {
		outcome = events.Interrupted
	}
	s.Activity.Reply = alertContext.Text
	s.Internal.StopEventID = event.ID
	if hook.HasBackgroundTask {
		s.suspendTurn(outcome, hook.AwaitsBackgroundTask)
	} else {
		s.endTurn(outcome)
	}
}

// resumeTurn continues a turn that a Stop hook has blocked from ending, which happens without a prompt.
func (b *Batch) resumeTurn(s *session, now time.Time) {
	s.startTurn()
	stopID := s.Internal.StopEventID
	if stopID == "" {
		return
	}
	stop := b.loadAlertContext(s, stopID)
	if now.Sub(stop.At) < store.StopGracePeriod {
		stop.Unfinished = true
		b.saveAlertContext(s, stopID, stop)
	}
	if !stop.Unfinished {
		s.Internal.ReportedDuration = stop.Duration()
	}
	s.Activity.TurnStartedAt = stop.StartedAt
	s.Internal.StopEventID = ""
}

// applyInterrupt marks the turn as interrupted at timestamp. It applies a transcript entry, so it can run after
// SessionEnd.
func (b *Batch) applyInterrupt(s *session, timestamp time.Time) {
	earliest := s.Activity.TurnStartedAt
	if s.Internal.StopEventID != "" {
		earliest = b.loadAlertContext(s, s.Internal.StopEventID).At
	}
	if earliest.IsZero() || timestamp.Before(earliest) {
		return
	}
	switch {
	case s.State.Live():
		s.endTurn(events.Interrupted)
	case s.State == store.Closed && s.Outcome == events.Done:
		s.Outcome = events.Interrupted
		closing := b.loadAlertContext(s, s.Activity.CloseEventID)
		closing.Outcome = events.Interrupted
		b.saveAlertContext(s, s.Activity.CloseEventID, closing)
	}
}

// applyFinalFailure fails the turn if the new entries of the main thread end with an API error that no hook reports.
// Like applyInterrupt, it can run after SessionEnd. It can also run before the turn's prompt, which then repeats it.
func (b *Batch) applyFinalFailure(s *session, entries []transcript.Entry) {
	if len(entries) == 0 || entries[len(entries)-1].Kind != transcript.Failure {
		return
	}
	failure := entries[len(entries)-1]
	text := truncateText(failure.Text, maxReplyLength)
	s.Internal.FinalFailure = []transcript.Entry{{Kind: failure.Kind, Time: failure.Time, Text: text}}
	startedAt := s.Activity.TurnStartedAt
	switch {
	case s.State.Live() && !startedAt.IsZero() && !failure.Time.Before(startedAt):
		b.saveAlertContext(s, source.DeriveFailureID(s.ID, failure), store.AlertContext{
			Outcome: events.Failed, StartedAt: startedAt, At: failure.Time, Text: text, StoppedCalls: s.Internal.StoppedInTurn,
		})
		s.Activity.Reply = text
		s.endTurn(events.Failed)
	case s.State == store.Closed && s.Outcome == events.Interrupted && !failure.Time.Before(s.Activity.ActivatedAt):
		s.Outcome = events.Failed
		s.Activity.LastTurnOutcome = events.Failed
		closing := b.loadAlertContext(s, s.Activity.CloseEventID)
		closing.Outcome = events.Failed
		closing.Text = text
		b.saveAlertContext(s, s.Activity.CloseEventID, closing)
	}
}

// startTurn sets the outcome that the turn has unless a Stop ends it.
func (s *session) startTurn() {
	s.State = store.Working
	s.Activity.IdleEventID = ""
	s.Activity.LastTurnOutcome = events.Interrupted
}

func (s *session) endTurn(outcome events.Outcome) {
	s.setRequestStates(store.RequestCancelled, func(store.Request) bool { return true })
	s.State = store.Idle
	s.Activity.LastTurnOutcome = outcome
	s.Activity.TurnStartedAt = time.Time{}
	s.Activity.PendingCalls = nil
	s.Activity.IdleEventID = ""
}

// suspendTurn ends the main thread's part of a turn whose background tasks still run. A subagent's request stays open.
func (s *session) suspendTurn(outcome events.Outcome, awaitsTask bool) {
	s.State = store.Idle
	s.Activity.LastTurnOutcome = outcome
	s.Activity.IdleEventID = ""
	if !awaitsTask {
		s.Activity.TurnStartedAt = time.Time{}
	}
	s.endAgentCalls("")
}

// applyThreadEnd applies events.SubagentStop or events.Interrupt.
func (s *session) applyThreadEnd(event events.Event, hook source.HookEvent) {
	switch {
	case hook.Agent != "":
		s.endAgentCalls(hook.Agent)
	case event.Kind == events.Interrupt && (s.State == store.Working || s.State == store.Waiting):
		s.endTurn(events.Interrupted)
	}
}

// extractReplyEnd returns the last maxReplyEndLength characters of a longer reply, and otherwise "".
func extractReplyEnd(reply string) string {
	const maxReplyEndLength = 590
	reply = strings.TrimSpace(reply)
	runes := []rune(reply[max(0, len(reply)-utf8.UTFMax*(maxReplyEndLength+1)):])
	if len(runes) <= maxReplyEndLength {
		return ""
	}
	return "…" + string(runes[len(runes)-maxReplyEndLength:])
}

// closeSession ends the session's current activation, unless that has ended already.
func (b *Batch) closeSession(s *session, eventID string, closed store.Lifecycle, closedAt time.Time) {
	activity := &s.Activity
	if activity.CloseEventID != "" {
		return
	}
	outcome := cmp.Or(activity.LastTurnOutcome, s.Internal.PreviousOutcome, events.Done)
	// A scripted run can exit after its last turn without a SessionEnd.
	hasEndedTurn := s.Internal.StopEventID != "" || activity.LastTurnOutcome == events.Failed
	finishedScript := s.Attendance == events.Unattended && s.State == store.Idle && hasEndedTurn && activity.TurnStartedAt.IsZero()
	if closed.CloseReason == events.ReasonProcessExited && !finishedScript || closed.CloseReason == events.ReasonInactive {
		outcome = events.Lost
	}
	activity.CloseEventID = eventID
	activity.CloseReason = truncateText(closed.CloseReason, maxNameLength)
	b.saveAlertContext(s, eventID, store.AlertContext{
		Outcome: outcome, StartedAt: cmp.Or(s.Activity.ActivatedAt, s.Started), At: closedAt,
		Text: activity.Reply, Reason: activity.CloseReason, Prompted: s.Internal.HasInput, StoppedCalls: s.Internal.StoppedInActivation,
	})
	if stopID := s.Internal.StopEventID; stopID != "" {
		stop := b.loadAlertContext(s, stopID)
		if closedAt.Sub(stop.At) < store.StopGracePeriod {
			stop.CloseEventID = eventID
			b.saveAlertContext(s, stopID, stop)
		}
	}
	s.endTurn(activity.LastTurnOutcome)
	s.State = store.Closed
	s.Outcome = outcome
}
