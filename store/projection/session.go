package projection

import (
	"time"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/transcript"
	"github.com/hookwake/hookwake/store"
)

// sessionSizeEstimate is roughly what a session takes in a batch: decoded, and encoded twice at the commit.
const sessionSizeEstimate = 3 << 10

// session is a value of the details bucket: the response to a query, and the state needed to apply further events.
type session struct {
	store.Detail
	Internal sessionInternal `json:"internal,omitzero"`
	key      string
}

type sessionInternal struct {
	// ReadOffsets is the highest offset that has been read of each transcript file, by its agent.
	ReadOffsets map[string]int64           `json:"read_offsets,omitempty"`
	Threads     map[string]*threadInternal `json:"threads,omitempty"`
	Usage       usageInternal              `json:"usage,omitzero"`

	HasInput            bool               `json:"has_input,omitempty"` // a person has typed in this activation
	PreviousOutcome     events.Outcome     `json:"previous_outcome,omitempty"`
	StopEventID         string             `json:"stop,omitempty"`     // of the Stop that ended the last turn
	ReportedDuration    time.Duration      `json:"reported,omitempty"` // see store.AlertContext
	TurnEnding          turnEnding         `json:"turn_ending,omitzero"`
	StoppedInTurn       store.StoppedCalls `json:"stopped_in_turn,omitzero"`
	StoppedInActivation store.StoppedCalls `json:"stopped,omitzero"`
	// Restored is set while every hook event came from an export, so that no coding agent can be running.
	Restored bool `json:"restored,omitempty"`

	// Briefed lists what any of the session's briefings held, since its transcript keeps a copy of each.
	Briefed events.BriefingManifest `json:"briefed,omitzero"`

	QueuedCount int `json:"queued,omitempty"` // see replaceQueuedPrompts
	// FinalFailure has the last entry that applyFinalFailure has applied, or none.
	FinalFailure []transcript.Entry `json:"final_failure,omitempty"`

	HookPromptCount int `json:"hook_prompts,omitempty"`
	CallCount       int `json:"calls,omitempty"`
	// UnidentifiedCallCount counts the calls without an id, which CallCount has only once the transcript does.
	UnidentifiedCallCount int            `json:"unidentified_calls,omitempty"`
	UnlinkedCalls         []unlinkedCall `json:"unlinked_calls,omitempty"`
	// These hold an archived session's counts, which its remaining events no longer add up to.
	ArchivedPromptCount int `json:"archived_prompts,omitempty"`
	ArchivedCallCount   int `json:"archived_calls,omitempty"`
}

type threadInternal struct {
	// PendingCalls are the transcript's calls that have no result yet. Text is the path that one writes, and
	// InputHash is the result of linkHookCall.
	PendingCalls map[string]store.Call `json:"calls,omitempty"`
	// CommitCallIDs are the pending calls that may run git commit.
	CommitCallIDs map[string]bool `json:"commit_calls,omitempty"`
	// RecentKeys are the dedup keys of the last prompts and replies.
	RecentKeys []uint64 `json:"recent,omitempty"`
	// EarlyResults are the last results whose calls have not been read. Some clients write a result before its call.
	EarlyResults []callResult `json:"early_results,omitempty"`
}

// callResult is what the projection's state needs of a tool result.
type callResult struct {
	CallID string    `json:"call"`
	Time   time.Time `json:"time"`
	Failed bool      `json:"failed,omitempty"`
}

// thread joins both parts of a thread's state.
type thread struct {
	*store.Thread
	*threadInternal
}

// findSessionKey returns the prefix of a session's keys in every bucket. For an unknown session no key has that prefix.
func (v view) findSessionKey(id string) string {
	if key := v.getValue(sessionKeysBucket, hashKey(id)); key != nil {
		return string(key)
	}
	return encodeUint(0)
}

// loadSession returns the session of an event. A session's key is the sequence of its first event, so that an import
// appends to each bucket, where random keys would have every commit rewrite most pages.
func (b *Batch) loadSession(event events.Event) *session {
	idKey := hashKey(event.Session)
	key := b.getValue(sessionKeysBucket, idKey)
	if key == nil {
		key = []byte(encodeUint(event.Seq))
		b.putValue(sessionKeysBucket, idKey, key)
	}
	s := b.loadSessionByKey(string(key))
	s.ID = event.Session
	return s
}

func (b *Batch) loadSessionByKey(key string) *session {
	s := b.sessions[key]
	if s == nil {
		s = new(decodeJSON[session](b.getValue(detailsBucket, key)))
		s.key = key
		b.sessions[key] = s
		b.size += sessionSizeEstimate
	}
	return s
}

func (s *session) getOrAddThread(agent string) thread {
	if s.Threads[agent] == nil {
		setMapValue(&s.Threads, agent, &store.Thread{})
		setMapValue(&s.Internal.Threads, agent, &threadInternal{})
	}
	return thread{s.Threads[agent], s.Internal.Threads[agent]}
}

// includeTime extends the session's time span to timestamp.
func (s *session) includeTime(timestamp time.Time) {
	span := transcript.Span{First: s.Started, Last: s.Updated}.Include(timestamp)
	s.Started = span.First
	s.Updated = span.Last
}

// updateTotals reconciles the counts that both hooks and the transcript report.
func (s *session) updateTotals() {
	s.Prompts = max(s.Internal.HookPromptCount, s.Internal.ArchivedPromptCount)
	if main := s.Threads[""]; main != nil {
		s.Prompts = max(s.Prompts, main.Prompts)
	}
	s.ToolCalls = max(s.Internal.CallCount, s.Internal.UnidentifiedCallCount, s.Internal.ArchivedCallCount)
}

// listing is a value of the sessions bucket: a store.Session's JSON behind the fields that lists filter and sort by.
type listing struct {
	updated             time.Time
	id, project, source string
	state               store.State
	hasUserActivity     bool
	models              valueReader // see encodeModels
	json                []byte
}

// encodeListing returns nil if the session is not to be listed.
func (s *session) encodeListing() []byte {
	if s.State == "" || s.Forgotten {
		return nil
	}
	value := []byte(encodeTime(s.Updated))
	for _, field := range []string{s.ID, s.Project, s.Source, string(s.State)} {
		value = appendString(value, field)
	}
	value = appendFlagged(value, 0, s.HasUserActivity())
	return append(appendString(value, string(encodeModels(s.Models))), encodeJSON(s.Session)...)
}

// decodeListing returns a listing that is valid only during the transaction.
func decodeListing(value []byte) listing {
	r := valueReader(value[keySize:])
	decoded := listing{
		updated: decodeTime(value, 0), id: r.readSharedString(), project: r.readSharedString(), source: r.readSharedString(),
		state: store.State(r.readSharedString()),
	}
	_, decoded.hasUserActivity = r.readFlagged()
	decoded.models = r.readBytes()
	decoded.json = r
	return decoded
}
