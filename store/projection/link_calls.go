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

// Some coding agents give a call an id only in the transcript. Its hook events are then linked to that id by the call's
// signature and order, whichever of the two is applied first.
const (
	// generatedCallPrefix begins the id that a call has until then.
	generatedCallPrefix = "hook-"
	maxUnlinkedCalls    = 64
)

// unlinkedCall is a call with a generated id.
type unlinkedCall struct {
	ID          string    `json:"id"`
	Signature   uint64    `json:"signature,string"`
	Time        time.Time `json:"time"`
	OutputNames []string  `json:"outputs,omitempty"`
}

// deriveCallID returns the id for a tool event that has none, and whether the event may repeat a call that is counted.
func (s *session) deriveCallID(event events.Event, call transcript.Entry, pending store.Call) (id string, mayRepeat bool) {
	if event.Kind == events.PreToolUse {
		id = s.claimTranscriptCall(source.ComputeCallSignature(call))
	} else {
		id = s.findEndedCall(pending)
		mayRepeat = id == "" && s.Internal.CallCount > 0 // the transcript can end a call before its hook is applied
	}
	if id == "" {
		id = generatedCallPrefix + event.ID
		unlinked := unlinkedCall{ID: id, Signature: source.ComputeCallSignature(call), Time: event.Time}
		if !mayRepeat {
			s.Internal.UnlinkedCalls = appendBounded(s.Internal.UnlinkedCalls, unlinked, maxUnlinkedCalls)
		}
	}
	if index := slices.IndexFunc(s.Internal.UnlinkedCalls, func(unlinked unlinkedCall) bool { return unlinked.ID == id }); index >= 0 {
		for name := range event.Capture.Outputs {
			s.Internal.UnlinkedCalls[index].OutputNames = append(s.Internal.UnlinkedCalls[index].OutputNames, truncateText(name, maxNameLength))
		}
	}
	return id, mayRepeat
}

// claimTranscriptCall returns the id of the oldest pending call of the transcript that no hook event has been linked to, or "".
func (s *session) claimTranscriptCall(signature uint64) (oldestID string) {
	var oldestIn map[string]store.Call
	for _, t := range s.Internal.Threads {
		for id, call := range t.PendingCalls {
			isOlder := oldestID == "" || cmp.Or(cmp.Compare(call.Seq, oldestIn[oldestID].Seq), cmp.Compare(id, oldestID)) < 0
			if call.InputHash == signature && isOlder {
				oldestID = id
				oldestIn = t.PendingCalls
			}
		}
	}
	if call, found := oldestIn[oldestID]; found {
		call.InputHash = 0
		oldestIn[oldestID] = call
	}
	return oldestID
}

// findEndedCall returns the id of the oldest pending call that equals ended, or "". Another hook can rewrite the input,
// so an equal main argument is enough.
func (s *session) findEndedCall(ended store.Call) (id string) {
	for _, pendingID := range s.listPendingCallIDs() {
		pending := s.Activity.PendingCalls[pendingID]
		if pending.Tool != ended.Tool || pending.Text != ended.Text {
			continue
		}
		if pending.InputHash == ended.InputHash {
			return pendingID
		}
		id = cmp.Or(id, pendingID)
	}
	return id
}

// linkHookCall gives the id of a transcript's call to the oldest equal call of the hooks. If there is none, it returns
// the signature by which a later hook event can claim the id.
func (b *Batch) linkHookCall(s *session, call transcript.Entry) (unclaimedSignature uint64) {
	if s.Activity.LastHookID == "" {
		return 0
	}
	signature := source.ComputeCallSignature(call)
	index := slices.IndexFunc(s.Internal.UnlinkedCalls, func(unlinked unlinkedCall) bool {
		return unlinked.Signature == signature && !unlinked.Time.Before(call.Time) // a hook runs after the model has made the call
	})
	if index < 0 {
		return signature
	}
	unlinked := s.Internal.UnlinkedCalls[index]
	s.Internal.UnlinkedCalls = slices.Delete(s.Internal.UnlinkedCalls, index, index+1)
	id := truncateText(call.CallID, maxCallIDLength)
	if pending, isPending := s.Activity.PendingCalls[unlinked.ID]; isPending {
		delete(s.Activity.PendingCalls, unlinked.ID)
		s.Activity.PendingCalls[id] = pending
	}
	for _, request := range s.Activity.Requests {
		if i := slices.Index(request.CallIDs, unlinked.ID); i >= 0 {
			request.CallIDs[i] = id
		}
	}
	for _, name := range unlinked.OutputNames {
		oldKey := s.key + hashKey(unlinked.ID) + name
		if output := b.getValue(hookOutputsBucket, oldKey); output != nil {
			b.putValue(hookOutputsBucket, s.key+hashKey(id)+name, slices.Clone(output))
			b.deleteValue(hookOutputsBucket, oldKey)
		}
	}
	b.deleteProvisionalEntries(s, func(entry transcript.Entry) bool { return entry.CallID == unlinked.ID })
	return 0
}
