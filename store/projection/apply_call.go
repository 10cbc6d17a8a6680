package projection

import (
	"cmp"
	"strings"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/source"
	"github.com/hookwake/hookwake/events/transcript"
	"github.com/hookwake/hookwake/store"
)

func (b *Batch) applyToolEvent(s *session, event events.Event, hook source.HookEvent) {
	call := hook.Call
	call.Agent = hook.Agent
	file := cmp.Or(event.Capture.File, &events.FileState{})
	pending := newPendingCall(event, hook)
	pending.FileHash = file.Hash
	for _, other := range event.Capture.OtherFiles {
		setMapValue(&pending.OtherFileHashes, other.Path, other.Hash)
	}
	call.CallID = truncateText(call.CallID, maxCallIDLength)
	mayRepeat := false
	if call.CallID == "" {
		call.CallID, mayRepeat = s.deriveCallID(event, call, pending)
	}
	for name, output := range event.Capture.Outputs {
		b.putValue(hookOutputsBucket, s.key+hashKey(call.CallID)+truncateText(name, maxNameLength), output)
	}
	if !mayRepeat {
		b.addCallEntries(s, event, hook, call)
	}
	if event.Kind == events.PreToolUse {
		s.recordStoppedCall(event, hook)
		if !event.Capture.HasGuardDecision("deny") {
			setMapValue(&s.Activity.PendingCalls, call.CallID, pending)
		}
		if s.State == store.Idle && hook.Agent == "" {
			b.resumeTurn(s, event.Time)
		}
		return
	}
	result := transcript.Entry{Kind: transcript.ToolResult, Agent: hook.Agent, CallID: call.CallID, Tool: call.Tool, Text: hook.Output}
	result.Patch = hook.Patch
	result.Created = hook.Created
	if event.Kind == events.PostToolUseFailure {
		result.Text = hook.Error
		result.Failed = true
		result.StopCause = hook.StopCause
	} else if file.Path != "" {
		hashBefore := cmp.Or(hook.HashOriginalContent(*file), s.Activity.PendingCalls[call.CallID].FileHash)
		prompt := promptRef{Turn: max(s.Activity.TurnCount, s.getOrAddThread("").Turns), Time: event.Time, Prompt: s.Activity.Task}
		b.recordFileChange(s, file.Path, prompt).addHashes(hashBefore, *file)
		for _, other := range event.Capture.OtherFiles {
			other.Location = file.Location
			b.recordFileChange(s, other.Path, prompt).addHashes(s.Activity.PendingCalls[call.CallID].OtherFileHashes[other.Path], other)
		}
	}
	if !mayRepeat {
		hook.Unconfirmed = hook.Unconfirmed || hook.Call.CallID == "" // equal calls can end in any order
		b.addResultEntries(s, event, hook, result)
	}
	s.endCall(call.CallID, store.RequestRan)
}

// addCallEntries adds a call with its parts. An unconfirmed call counts only once it has a result.
func (b *Batch) addCallEntries(s *session, event events.Event, hook source.HookEvent, call transcript.Entry) {
	isShown := s.isCallPending(call.CallID)
	for _, entry := range append([]transcript.Entry{call}, hook.CallParts...) {
		entry.Agent = hook.Agent
		switch {
		case hook.Unconfirmed && event.Kind == events.PreToolUse:
			if !isShown {
				b.addUncountedEntry(s, event, entry)
			}
		case hook.Unconfirmed && isShown:
			if !b.markCounted(s, source.ComputeDedupKey(entry)) {
				s.countToolEntry(entry)
			}
		default:
			b.addToolEntry(s, event, entry)
		}
	}
}

func (b *Batch) addResultEntries(s *session, event events.Event, hook source.HookEvent, result transcript.Entry) {
	if hook.Unconfirmed {
		b.addUncountedEntry(s, event, result)
	} else {
		b.addToolEntry(s, event, result)
	}
	for _, part := range hook.CallParts {
		result.CallID = part.CallID
		result.Text = ""
		b.addUncountedEntry(s, event, result)
	}
}

// addUncountedEntry shows an entry until the transcript has it, and leaves the counting to the transcript.
func (b *Batch) addUncountedEntry(s *session, event events.Event, entry transcript.Entry) {
	if b.getSeenFlags(s.key+encodeUint(source.ComputeDedupKey(entry))) == 0 {
		b.addProvisionalEntry(s, event, entry)
	}
}

func (b *Batch) addToolEntry(s *session, event events.Event, entry transcript.Entry) {
	seenBefore := b.markCounted(s, source.ComputeDedupKey(entry))
	if seenBefore {
		return
	}
	if !strings.HasPrefix(entry.CallID, generatedCallPrefix) {
		s.countToolEntry(entry)
	} else if entry.Kind == transcript.ToolCall {
		s.Internal.UnidentifiedCallCount++
	}
	b.addProvisionalEntry(s, event, entry)
}
