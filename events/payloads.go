package events

import (
	"encoding/json"
	"time"
)

// Chunk names the whole lines of one transcript file that an event's Lines hold, masked.
type Chunk struct {
	Path         string `json:"path"`
	Agent        string `json:"agent,omitempty"` // set for a subagent's own file
	Start        int64  `json:"start"`           // the byte range in the file, before masking
	End          int64  `json:"end"`
	TailChecksum uint32 `json:"seal"` // checksum of the bytes just before End, to notice a rewritten file
	// Generation counts how often the file was read again from its start because the log had lost a part of it.
	Generation int `json:"generation,omitempty"`
	// Oversized marks a range that is one line over the size limit. The event has no Lines.
	Oversized bool `json:"oversized,omitempty"`
	// ResumeKey is set for a file that is one document. It says which messages a later chunk of the file may omit.
	ResumeKey string `json:"resume_key,omitempty"`

	// ProjectDir is the session's directory, if the coding agent keeps that outside the transcript.
	ProjectDir string `json:"project_dir,omitempty"`
	AgentType  string `json:"agent_type,omitempty"`
	SpawnedBy  string `json:"spawned_by,omitempty"` // the id of the tool call that started the subagent
}

// Marker is a boundary in a session, with what workers on other machines need to know of this one.
type Marker struct {
	CauseID  string          `json:"cause,omitempty"`  // the id of the hook event that it follows, if any
	Reason   string          `json:"reason,omitempty"` // why a session closed: the coding agent's reason, ReasonProcessExited or ReasonInactive
	Location SessionLocation `json:"place"`
	Triage   TriageSettings  `json:"triage,omitzero"`
	// LastAliveAt is when a process that has exited was last seen running.
	LastAliveAt time.Time `json:"alive,omitzero"`
	// HasActions says whether the project has auto-actions, whose result an alert then waits for.
	HasActions bool   `json:"actions,omitempty"`
	AgentType  string `json:"agent,omitempty"`   // the type of agent
	RunDir     string `json:"run_dir,omitempty"` // the session's run directory
	// Reasoning is the result of checking the run directory's THOUGHTS.md, in one line.
	Reasoning string `json:"reasoning,omitempty"`
	// IsPartial is set in ActionsRequested to commit even if some of the session's changes must be left out.
	IsPartial bool `json:"partial,omitempty"`
}

// Reasons for closing a session.
const (
	ReasonCleared       = "clear" // the user typed /clear
	ReasonOther         = "other" // the coding agent gave no reason
	ReasonProcessExited = "gone"  // the coding agent's process no longer exists
	ReasonInactive      = "aged"  // the process is unknown, and the inactivity timeout has passed
)

// Outcome says how a session ended.
type Outcome string

// The outcomes.
const (
	Done        Outcome = "done"
	Interrupted Outcome = "interrupted"
	Failed      Outcome = "failed"
	Lost        Outcome = "lost"
)

// Snapshot replaces a session whose events were moved to an archive file.
type Snapshot struct {
	Archive    string          `json:"archive"`
	Summary    json.RawMessage `json:"summary"` // the session as `hookwake sessions --json` lists it
	Files      []FileChange    `json:"files,omitempty"`
	Usage      []UsageRecord   `json:"charges,omitempty"`
	LastChunks []Chunk         `json:"read,omitempty"` // the last chunk of each transcript file
	Erasure    Erasure         `json:"erasure"`
}

// Erasure accounts for sequences that are removed from a stream on purpose.
type Erasure struct {
	Stream string `json:"stream"`
	Ranges Ranges `json:"ranges"`
	// CompletedSeq is set in a LogErased event: every removal that was requested up to this sequence is complete.
	CompletedSeq uint64 `json:"completed_seq,omitempty"`
}

// Delivery says that an alert reached a channel.
type Delivery struct {
	Channel string `json:"channel"`
	CauseID string `json:"cause"`            // the id of the event that it reported
	Digest  bool   `json:"digest,omitempty"` // it was sent as one line of a digest
}

// ActionRun reports one run of a session's auto-actions.
type ActionRun struct {
	CauseID    string   `json:"cause"` // the id of the event that started it
	Project    string   `json:"project"`
	Done       []string `json:"done,omitempty"`    // a line for each change
	Skipped    []string `json:"skipped,omitempty"` // a line for each action or file left out, with the reason
	Task       string   `json:"task,omitempty"`    // the task that it completed
	Commit     string   `json:"commit,omitempty"`
	RunDir     string   `json:"run_dir,omitempty"` // where the run directory is now
	Error      string   `json:"error,omitempty"`   // set if it failed permanently, having changed nothing
	HoldReason string   `json:"held,omitempty"`    // why it did not start, and waits for `actions run`
	// Blockers say why no commit was made: a line for each of the session's changes that it would have lacked.
	Blockers []string `json:"blockers,omitempty"`
}

// DeadLetter is a job that failed permanently.
type DeadLetter struct {
	ID       string    `json:"id"`
	Worker   string    `json:"worker"`
	Queue    string    `json:"queue"`
	EventSeq uint64    `json:"event"` // the sequence of the event that it was handling
	Kind     Kind      `json:"kind"`
	Session  string    `json:"session"`
	Error    string    `json:"error"`
	Attempts int       `json:"attempts"`
	Time     time.Time `json:"time"`
}

// Budget says that a day's cost has exceeded the user's daily budget.
type Budget struct {
	Day     string  `json:"day"`
	Dollars float64 `json:"dollars"`
	Spent   string  `json:"spent"` // formatted, since it may be an estimate or lack a model's price
}
