package projection

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/source"
	"github.com/hookwake/hookwake/events/transcript"
	"github.com/hookwake/hookwake/store"
)

// maxRequests bounds a session's list of requests. The oldest that have ended are dropped first.
const maxRequests = 32

func newPendingCall(event events.Event, hook source.HookEvent) store.Call {
	call := hook.Call
	return store.Call{
		Tool: truncateText(call.Tool, maxNameLength), Agent: hook.Agent, Seq: event.Seq,
		Text:        truncateText(cmp.Or(hook.Question, call.Text, call.New), maxReplyLength),
		InputHash:   xxhash.Sum64String(call.Text) ^ xxhash.Sum64String(call.Old)<<1 ^ xxhash.Sum64String(call.New)<<2,
		IsSubagent:  call.ToolClass == transcript.ToolSubagent,
		GuardReason: formatGuardReason(event),
	}
}

// applyPermissionRequest opens a request. A scripted run has no dialog, and refuses the call at once.
func (s *session) applyPermissionRequest(event events.Event, hook source.HookEvent) {
	if !s.State.Live() || event.Capture.Attendance == events.Unattended {
		return
	}
	call := newPendingCall(event, hook)
	request := store.Request{EventID: event.ID, Time: event.Time, Agent: hook.Agent, Remote: event.Capture.Remote}
	if callID := s.findRequestedCall(call); callID != "" {
		request.CallIDs = []string{callID}
		call.GuardReason = s.Activity.PendingCalls[callID].GuardReason
	}
	request.GuardReason = call.GuardReason
	request.Text = s.describeCall(call)
	s.openRequest(request)
}

// findRequestedCall returns the id of the pending call that a request is about, which its payload lacks. Another hook
// can rewrite the input, so an equal input is preferred but not required. Of equal calls, the oldest asks first.
func (s *session) findRequestedCall(requested store.Call) string {
	candidateIDs := slices.DeleteFunc(s.listPendingCallIDs(), func(id string) bool {
		call := s.Activity.PendingCalls[id]
		hasRequest := slices.ContainsFunc(s.Activity.Requests, func(r store.Request) bool { return !r.Inferred && slices.Contains(r.CallIDs, id) })
		return call.Tool != requested.Tool || call.Agent != requested.Agent || hasRequest
	})
	if len(candidateIDs) == 0 {
		return ""
	}
	index := slices.IndexFunc(candidateIDs, func(id string) bool { return s.Activity.PendingCalls[id].InputHash == requested.InputHash })
	return candidateIDs[max(index, 0)]
}

// listPendingCallIDs returns the oldest call first.
func (s *session) listPendingCallIDs() []string {
	calls := s.Activity.PendingCalls
	return slices.SortedFunc(maps.Keys(calls), func(a, b string) int { return cmp.Compare(calls[a].Seq, calls[b].Seq) })
}

func (s *session) describeCall(call store.Call) string {
	lines := []string{call.Tool + ": " + call.Text}
	if t := s.Threads[call.Agent]; call.Agent != "" && t != nil {
		lines = append(lines, strings.TrimSpace("In the subagent "+t.Type))
	}
	return strings.TrimSpace(strings.Join(append(lines, call.GuardReason), "\n"))
}

func (s *session) openRequest(request store.Request) {
	request.State = store.RequestOpen
	requests := s.Activity.Requests
	if len(requests) >= maxRequests {
		index := max(0, slices.IndexFunc(requests, func(r store.Request) bool { return r.State != store.RequestOpen }))
		requests = slices.Delete(requests, index, index+1)
	}
	s.Activity.Requests = append(requests, request)
}

// applyNotification stores the context of the alert for a wait that has none yet.
func (b *Batch) applyNotification(s *session, event events.Event, hook source.HookEvent) {
	if hook.Idle {
		b.applyIdleNotification(s, event)
	}
	if !hook.NeedsInput || !s.State.Live() {
		return
	}
	isReported := func(r store.Request) bool {
		isHeld := r.Remote != nil && r.Remote.Held
		return hook.IsPermissionPrompt && r.State == store.RequestOpen && !r.Inferred && !isHeld
	}
	alertContext := store.AlertContext{At: event.Time, StoppedCalls: s.Internal.StoppedInTurn}
	message := truncateText(hook.Message, maxPromptLength)
	// Dialogs are shown in the order of their requests.
	index := slices.IndexFunc(s.Activity.Requests, func(r store.Request) bool { return isReported(r) && r.NotificationID == "" })
	switch {
	case index >= 0:
		request := &s.Activity.Requests[index]
		request.NotificationID = event.ID
		alertContext.Text = message + "\n" + request.Text
		alertContext.SentByRemote = request.Remote != nil && request.Remote.Telegram
	case slices.ContainsFunc(s.Activity.Requests, isReported):
		return
	default:
		alertContext.Text = s.inferRequest(event, hook, message)
	}
	b.saveAlertContext(s, event.ID, alertContext)
}

// inferRequest opens a request for a notification that follows no PermissionRequest, and returns its text. The
// notification has no call id, so the request stays open until every call that it may be about has ended.
func (s *session) inferRequest(event events.Event, hook source.HookEvent, message string) string {
	agent := hook.Agent
	s.setRequestStates(store.RequestCancelled, func(r store.Request) bool { return r.Inferred })
	calls := s.Activity.PendingCalls
	callIDs := s.listPendingCallIDs()
	// The call that started a subagent lasts as long as the subagent, so it would outlast the answer.
	if others := slices.DeleteFunc(slices.Clone(callIDs), func(id string) bool { return calls[id].IsSubagent }); len(others) > 0 {
		callIDs = others
	}
	if named := slices.DeleteFunc(slices.Clone(callIDs), func(id string) bool { return !isSubjectOf(calls[id], hook.RequestSubject) }); len(named) > 0 {
		callIDs = named
	}
	var likeliest store.Call
	for _, id := range callIDs {
		if calls[id].Agent == agent || likeliest.Tool == "" || likeliest.Agent != agent {
			likeliest = calls[id]
		}
	}
	if likeliest.Tool != "" {
		message += "\n" + s.describeCall(likeliest)
	}
	s.openRequest(store.Request{EventID: event.ID, NotificationID: event.ID, Time: event.Time, Text: message, CallIDs: callIDs, Inferred: true})
	return message
}

// isSubjectOf reports whether subject is a call's command, its tool, or its path made absolute.
func isSubjectOf(call store.Call, subject string) bool {
	return subject != "" && (subject == call.Text || strings.HasSuffix(subject, "/"+call.Text) || strings.HasSuffix(call.Tool, "_"+subject))
}

// applyIdleNotification gives the first such notification after a finished turn the context of that turn's Stop.
func (b *Batch) applyIdleNotification(s *session, event events.Event) {
	if s.State != store.Idle || s.Internal.StopEventID == "" || s.Activity.IdleEventID != "" || s.Attendance == events.Unattended {
		return
	}
	alertContext := b.loadAlertContext(s, s.Internal.StopEventID)
	if alertContext.Unfinished {
		return
	}
	alertContext.Idle = true
	s.Activity.IdleEventID = event.ID
	b.saveAlertContext(s, event.ID, alertContext)
}

// applyDialogClosed marks the requests that had a dialog until closedAt as answered.
func (s *session) applyDialogClosed(closedAt time.Time) {
	s.setRequestStates(store.RequestAnswered, func(r store.Request) bool {
		return !r.Time.After(closedAt) && (r.Remote == nil || !r.Remote.Held)
	})
}

// endCall removes a pending call, and ends the requests that have no other call left.
func (s *session) endCall(callID string, state store.RequestState) {
	delete(s.Activity.PendingCalls, callID)
	s.setRequestStates(state, func(r store.Request) bool {
		return slices.Contains(r.CallIDs, callID) && !slices.ContainsFunc(r.CallIDs, s.isCallPending)
	})
}

func (s *session) isCallPending(callID string) bool {
	_, pending := s.Activity.PendingCalls[callID]
	return pending
}

// endAgentCalls drops the pending calls of a thread that has stopped, and cancels its requests.
func (s *session) endAgentCalls(agent string) {
	maps.DeleteFunc(s.Activity.PendingCalls, func(_ string, call store.Call) bool { return call.Agent == agent })
	s.cancelAgentRequests(agent)
}

func (s *session) cancelAgentRequests(agent string) {
	s.setRequestStates(store.RequestCancelled, func(r store.Request) bool {
		if !r.Inferred {
			return r.Agent == agent
		}
		return !slices.ContainsFunc(r.CallIDs, func(id string) bool { return s.isCallPending(id) && s.Activity.PendingCalls[id].Agent != agent })
	})
}

// setRequestStates advances the matching requests. An ended request is kept only for the remote worker to read.
func (s *session) setRequestStates(state store.RequestState, matches func(store.Request) bool) {
	for i, request := range s.Activity.Requests {
		if !request.State.IsFinal() && matches(request) {
			s.Activity.Requests[i].State = state
			s.Activity.Requests[i].Text = ""
		}
	}
	s.Activity.Requests = slices.DeleteFunc(s.Activity.Requests, func(r store.Request) bool { return r.State.IsFinal() && r.Remote == nil })
	s.updateWaitingState()
}

// updateWaitingState derives State and PendingQuestion from the open requests.
func (s *session) updateWaitingState() {
	var texts []string
	for _, request := range s.Activity.Requests {
		if request.State == store.RequestOpen {
			texts = append(texts, request.Text)
		}
	}
	s.PendingQuestion = truncateText(strings.Join(texts, "\n\n"), maxReplyLength)
	switch {
	case len(texts) > 0 && s.State.Live():
		s.State = store.Waiting
	case s.State == store.Waiting && s.Internal.StopEventID != "":
		s.State = store.Idle
	case s.State == store.Waiting:
		s.State = store.Working
	}
}

// answerKeyPrefix is longer than an event's hashed id, so it matches no key of an alert context.
const answerKeyPrefix = "remote-answer/"

func (b *Batch) applyAnswer(s *session, event events.Event, answer events.Answer) {
	b.putValue(alertContextsBucket, s.key+answerKeyPrefix+hashKey(answer.CauseID), encodeJSON(store.Answer{Answer: answer, Time: event.Time}))
	for _, request := range s.Activity.Requests {
		if request.EventID == answer.CauseID && request.Remote != nil {
			request.Remote.Held = false
		}
	}
	if answer.Action != events.RemoteReleased && answer.Action != events.RemoteExpired {
		s.setRequestStates(store.RequestAnswered, func(r store.Request) bool { return r.EventID == answer.CauseID && answer.Failure == "" })
	}
}

func (v view) listAnswers(session string) ([]store.Answer, error) {
	answers := []store.Answer{}
	for _, value := range v.scanPrefix(alertContextsBucket, v.findSessionKey(session)+answerKeyPrefix) {
		answers = append(answers, decodeJSON[store.Answer](value))
	}
	slices.SortStableFunc(answers, func(a, b store.Answer) int { return a.Time.Compare(b.Time) })
	return answers, nil
}
