package projection

import (
	"cmp"
	"slices"
	"time"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/source"
	"github.com/hookwake/hookwake/events/transcript"
	"github.com/hookwake/hookwake/store"
)

const (
	maxProvisionalLength = 32 << 10
	maxCallIDLength      = 200
	maxCountedHookNames  = 100
)

func (b *Batch) applyHook(s *session, event events.Event, hook source.HookEvent) {
	event.Capture = cmp.Or(event.Capture, &events.Capture{})
	b.countHook(event)
	if event.Session == "" {
		return
	}
	lifecycle := s.Lifecycle()
	if s.Internal.Restored && event.Historic && s.Activity.CloseEventID == "" {
		lifecycle.Open = true // in the export, although it is listed as imported
	}
	lifecycle, transition := lifecycle.ApplyHook(event, hook)
	s.Location = lifecycle.Location
	s.AgentProcess = lifecycle.Process
	s.Internal.Restored = event.Historic && (s.Internal.Restored || transition.Opened && !s.State.Live())
	if transition.Opened {
		s.openSession(event, hook, transition)
	}
	s.applyHookMetadata(event, hook)
	switch event.Kind {
	case events.UserPromptSubmit:
		b.applyPrompt(s, event, hook.Prompt)
		b.applyFinalFailure(s, s.Internal.FinalFailure)
	case events.PreToolUse, events.PostToolUse, events.PostToolUseFailure:
		b.applyToolEvent(s, event, hook)
	case events.PreSkillShellCommand:
		s.recordStoppedCall(event, hook)
	case events.PermissionRequest:
		s.applyPermissionRequest(event, hook)
		if event.Capture.Attendance != events.Unattended {
			b.applyNotification(s, event, hook)
		}
	case events.Interrupt, events.SubagentStop:
		s.applyThreadEnd(event, hook)
	case events.Notification:
		b.applyNotification(s, event, hook)
	case events.Stop, events.StopFailure:
		if hook.Agent == "" {
			b.applyStop(s, event, hook)
		}
	}
	if transition.Closed {
		b.closeSession(s, event.ID, lifecycle, event.Time)
	}
	if event.Kind != events.Notification { // nothing else would end an inferred request without a call
		s.setRequestStates(store.RequestCancelled, func(r store.Request) bool { return r.Inferred && len(r.CallIDs) == 0 })
	}
	s.updateWaitingState()
	if s.Internal.Restored && s.State.Live() {
		s.State = store.Imported
	}
}

func (b *Batch) countHook(event events.Event) {
	name, _ := event.Kind.HookName()
	if len(b.progress.Hooks) < maxCountedHookNames || b.progress.Hooks[name] > 0 {
		b.progress.Hooks[name]++
	}
	if event.Capture.TooLarge > 0 {
		b.progress.TooLarge++
	}
}

// openSession starts an activation, or continues the last one if that was closed too early.
func (s *session) openSession(event events.Event, hook source.HookEvent, transition store.Transition) {
	activity := &s.Activity
	activity.CloseEventID = ""
	activity.CloseReason = ""
	if transition.Restarted || activity.ActivationCount == 0 || event.Kind == events.UserPromptSubmit {
		activity.ActivationCount++
		s.Activity.ActivatedAt = event.Time
		s.Internal.HasInput = false
		s.Internal.StoppedInActivation = store.StoppedCalls{}
	}
	if activity.ActivationCount == 1 && hook.StartReason == source.StartResumed {
		activity.ActivationCount++ // its history comes from an earlier activation
	}
	if !transition.Restarted && activity.LastHookID == "" {
		s.Activity.ActivatedAt = time.Time{} // the hooks were installed in mid-session
	}
	if transition.Restarted && s.Attendance == events.Unattended {
		s.Attendance = "" // if this activation's hooks do not say, its transcript lines do
	}
	s.Internal.PreviousOutcome = cmp.Or(s.Outcome, s.Internal.PreviousOutcome)
	s.Internal.StopEventID = ""
	s.endTurn("")
	s.Outcome = ""
	s.Host = event.Host
	s.Project = cmp.Or(s.Location.Project, s.Project)
	s.Hostname = s.Location.Hostname
}

// applyHookMetadata applies the fields that every hook event has.
func (s *session) applyHookMetadata(event events.Event, hook source.HookEvent) {
	s.Activity.LastHookID = event.ID
	s.Activity.LastHookAt = event.Time
	s.Attendance = cmp.Or(event.Capture.Attendance, s.Attendance)
	if event.Capture.Attendance == events.Unattended {
		s.LastUnattendedAt = maxTime(s.LastUnattendedAt, event.Time)
	}
	s.applyBriefing(event.Capture.Briefing)
	s.Branch = cmp.Or(event.Capture.Location.Branch, s.Branch)
	s.Transcript = cmp.Or(truncateText(hook.TranscriptPath, maxPathLength), s.Transcript)
	s.includeTime(event.Time)
	if hook.Agent != "" && hook.AgentType != "" {
		s.getOrAddThread(hook.Agent).Type = truncateText(hook.AgentType, maxNameLength)
	}
}

func (b *Batch) applyPrompt(s *session, event events.Event, prompt transcript.Entry) {
	activity := &s.Activity
	// A background task's notification continues the turn that started the task.
	if prompt.StartsTurn() || activity.TurnStartedAt.IsZero() {
		activity.TurnStartedAt = event.Time
		s.Internal.ReportedDuration = 0
		s.Internal.StoppedInTurn = store.StoppedCalls{}
	}
	s.Internal.StopEventID = ""
	s.cancelAgentRequests("")
	s.startTurn()
	activity.Reply = ""
	if !prompt.StartsTurn() {
		return
	}
	s.Internal.HasInput = true
	activity.TurnCount++
	activity.Task = truncateText(prompt.Text, maxPromptLength)
	if prompt.Kind == transcript.Prompt {
		s.Internal.HookPromptCount++
	}
	s.setFirstPrompt(prompt)
	b.addProvisionalEntry(s, event, prompt)
}

// addProvisionalEntry stores an entry that a hook reported until the transcript has it, which may be never.
func (b *Batch) addProvisionalEntry(s *session, event events.Event, entry transcript.Entry) {
	entry.Time = event.Time
	t := s.getOrAddThread(entry.Agent)
	if entry.Time.Before(t.End) || slices.Contains(t.RecentKeys, source.ComputeDedupKey(entry)) {
		return
	}
	// A file write is kept whole, because its line counts are taken from its text.
	if entry.ToolClass != transcript.ToolFileWrite {
		truncateEntry(&entry, maxProvisionalLength)
	}
	value := appendEntry(appendString(nil, entry.Agent), entry)
	b.size += len(value)
	key := s.key + encodeUint(event.Seq) + string(entry.Kind)
	if entry.IsPart() {
		key += truncateText(entry.CallID, 2*maxCallIDLength)
	}
	// It is not buffered until the commit, because deleteSupersededEntries scans the bucket.
	if err := b.getBucket(provisionalBucket).Put([]byte(key), value); err != nil {
		panic(err)
	}
}

func truncateEntry(entry *transcript.Entry, maxLength int) {
	entry.Text = truncateText(entry.Text, maxLength)
	entry.Old = truncateText(entry.Old, maxLength)
	entry.New = truncateText(entry.New, maxLength)
}
