package source

import (
	"strconv"
	"time"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/transcript"
)

// HookEvent is a hook's payload in neutral terms. The fields that do not apply to its kind are zero.
type HookEvent struct {
	Kind           events.Kind // empty if the payload names none
	Session        string
	Dir            string // the session's current directory
	TranscriptPath string
	// Agent and AgentType are set for an event in a subagent.
	Agent, AgentType string

	// StartReason is set for events.SessionStart, and EndReason, in the coding agent's words, for events.SessionEnd.
	StartReason StartReason
	EndReason   string

	// Prompt is the input of events.UserPromptSubmit.
	Prompt transcript.Entry

	// Call is the tool call of a tool event. Its CallID is empty if the coding agent gives none.
	Call transcript.Entry
	// CallParts has an entry for each file after the first of a call that writes several. See transcript.FormatPartID.
	CallParts []transcript.Entry
	// Unconfirmed says that only the transcript can tell how to count this event's call, or for a result its outcome.
	Unconfirmed bool
	// CallDuration is how long a finished call ran, without its permission prompt; 0 if unknown.
	CallDuration time.Duration
	// Question is what a call of the class transcript.ToolQuestion asks, with the options.
	Question string
	// Output is the readable part of a successful call's result.
	Output string
	// Patch, Created and StopCause describe the call's result, as in transcript.Entry.
	Patch     string
	Created   bool
	StopCause transcript.StopCause
	// OriginalContent is set if a file changed between events.PreToolUse and the edit: it is what the tool then read.
	OriginalContent *string
	// WrittenContent is set with it if the coding agent may have converted both, as it does with line endings.
	WrittenContent *string

	// Message is the text of events.Notification, and NeedsInput says that a permission prompt or a question waits.
	Message    string
	NeedsInput bool
	// IsPermissionPrompt is set with NeedsInput for a dialog that events.PermissionRequest also reports. That event has
	// these three fields itself if the coding agent sends no notification.
	IsPermissionPrompt bool
	// RequestSubject is the command, the file or the MCP tool that the dialog is about, if the notification names it.
	RequestSubject string
	// Idle says that the coding agent has been waiting for the next prompt.
	Idle bool

	// Reply is the assistant's last message, for events.Stop and events.StopFailure.
	Reply string
	// IsResolvedByTranscript says that Reply only resembles the text of the turn, and that an API error may have ended
	// it. The transcript already has both.
	IsResolvedByTranscript bool
	// Continued is set for a Stop whose turn went on because a hook blocked an earlier Stop.
	Continued bool
	// HasBackgroundTask is set for a Stop with any background task still running, and HasBackgroundSubagent if one of
	// them is a subagent.
	HasBackgroundTask, HasBackgroundSubagent bool
	// AwaitsBackgroundTask is set if the turn will continue with the result of one of them.
	AwaitsBackgroundTask bool

	// Error is the cause of events.PostToolUseFailure or events.StopFailure.
	Error string
	// ManualCompaction is set for events.PreCompact if the user asked for it.
	ManualCompaction bool
}

// HashOriginalContent returns the hash of what an edit read, or "" if that is unknown. written is the file after the edit.
func (h HookEvent) HashOriginalContent(written events.FileState) string {
	if h.OriginalContent == nil || h.WrittenContent != nil && events.ContentHash([]byte(*h.WrittenContent)) != written.Hash {
		return ""
	}
	return events.ContentHash([]byte(*h.OriginalContent))
}

// StartReason says why events.SessionStart fired.
type StartReason int

// The start reasons.
const (
	StartNew     StartReason = iota
	StartResumed             // with earlier history, also as a fork
	StartCompacted
)

// Response is what the hook tells the coding agent.
type Response struct {
	// Decision is "deny" or "ask" for a tool call that the guard stops, with Reason.
	Decision, Reason string
	// Context is text for the model: a briefing or advice.
	Context string
	// Notice is one line that only the user sees.
	Notice string
}

// Environment is what a hook process learns from the coding agent's variables.
type Environment struct {
	PID        int    // of the coding agent; 0 if unknown
	ProjectDir string // where the session started; empty if unknown
	Attendance events.Attendance
	// IsShared says that one process runs several sessions, so that the hook's variables may be those of another.
	IsShared bool
	// ConfinesWorkingDir says that a call's working directory is in the project, or in a directory that the user has added.
	ConfinesWorkingDir bool
}

// FailureRecorder is implemented by a Source that fires no hook when an API error ends a turn.
type FailureRecorder interface {
	// RecordsFailuresInTranscript marks the Source: a transcript.Failure entry stands for events.StopFailure.
	RecordsFailuresInTranscript()
}

// DeriveFailureID returns the id of the events.TurnSettled marker for a FailureRecorder's failure entry.
func DeriveFailureID(session string, failure transcript.Entry) string {
	return events.DeriveID("failed", session, strconv.FormatInt(failure.Time.UnixMilli(), 10))
}
