package store

import (
	"context"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/transcript"
)

// MaxStepLength is the most characters of each text of the step that StepsRequest.Target selects.
const MaxStepLength = 1_000_000

// Step is an entry as a reader sees it: a tool call is joined with its result, wherever that is in the thread.
type Step struct {
	Entry
	// ID is unique in the session, and survives a rebuild. A call has the same ID whether a hook or the transcript
	// reported it. Any other entry gets a new ID when the transcript has it, and StepsRequest.Target accepts both.
	ID     string
	Result *transcript.Entry `json:",omitempty"`
	// Diff is set for a file write, and replaces the Patch of its result.
	Diff *Diff `json:",omitempty"`
	// Truncated says that a text was cut to the requested length.
	Truncated bool `json:",omitempty"`
	// Match is the kind of the entry that StepsRequest.Target names, if that is this step's entry or its result.
	Match transcript.Kind `json:",omitempty"`
}

// Diff is what a file write changed, or would have changed. The counts are taken before Patch is truncated.
type Diff struct {
	Patch          string // the hunks of a unified diff
	Added, Removed int
	// Recorded says that the coding agent recorded Patch, whose line numbers are then those of the file. Otherwise it
	// is computed from the call's arguments.
	Recorded bool
	// UnknownScope is set if the arguments do not determine the changed lines, so that the counts are not the file's.
	UnknownScope transcript.EditScope
}

// CallOutcome says how a tool call ended.
type CallOutcome string

// The call outcomes.
const (
	CallSucceeded   CallOutcome = "succeeded"
	CallFailed      CallOutcome = "failed"
	CallRefused                 = CallOutcome(transcript.CallRefused)
	CallInterrupted             = CallOutcome(transcript.CallInterrupted)
)

// GetCallOutcome returns the outcome that a tool result reports.
func GetCallOutcome(result transcript.Entry) CallOutcome {
	switch {
	case !result.Failed:
		return CallSucceeded
	case result.StopCause != "":
		return CallOutcome(result.StopCause)
	}
	return CallFailed
}

// StepsRequest selects the steps of consecutive entries of one thread, by default the last.
type StepsRequest struct {
	Session, Agent string
	From           *int // start at this position, or
	Turn           int  // at this turn, or
	// EntriesBeforeTarget, if set, starts the range that many entries before the step of Target.
	EntriesBeforeTarget *int
	Target              string // the ID of a step or a Hit
	Limit               int    // of entries
	MaxTextLength       int    // the most characters of each text
}

// StepRange holds the steps of a thread's entries in the range [From, To).
type StepRange struct {
	Steps           []Step
	From, To, Total int
	TokensByTurn    map[int]events.Tokens
	HasTarget       bool // the thread has the requested target, in this range or not
}

// CallsRequest selects tool calls in all threads of a session.
type CallsRequest struct {
	Session       string
	Outcome       CallOutcome
	File          string // if set, only the writes to this path
	Limit         int    // 0 for all
	MaxTextLength int
}

// GetSteps returns a part of a conversation, with each call joined with its result.
func (c Client) GetSteps(ctx context.Context, q StepsRequest) (StepRange, error) {
	return StepsQuery.Run(ctx, c, q)
}

// ListCalls lists a session's tool calls with their results, the oldest first.
func (c Client) ListCalls(ctx context.Context, q CallsRequest) ([]Step, error) {
	return CallsQuery.Run(ctx, c, q)
}

// ListProjects lists the paths of the projects that have a session, the most recently active first.
func (c Client) ListProjects(ctx context.Context) ([]string, error) {
	return ProjectsQuery.Run(ctx, c, struct{}{})
}
