// Package transcript defines the records and entries that a source adapter makes of a coding agent's transcript.
package transcript

import (
	"strings"
	"time"
)

// Kind says who made an entry and what it is.
type Kind string

// The kinds of entry.
const (
	Prompt     Kind = "prompt"     // free text from a person
	Queued     Kind = "queued"     // free text that a person typed during a turn, and that started none
	Command    Kind = "command"    // a slash command, as typed
	Shell      Kind = "shell"      // a shell escape, as typed
	Interrupt  Kind = "interrupt"  // the person stopped the turn
	Delegation Kind = "delegation" // the prompt given to a subagent
	Teammate   Kind = "teammate"   // a message from another agent or session, which is never the person's prompt
	Injected   Kind = "injected"   // text from the coding agent: reminders, notifications, summaries, command output
	Reply      Kind = "reply"      // the assistant's own prose
	ToolCall   Kind = "tool_call"
	ToolResult Kind = "tool_result"
	Failure    Kind = "failure" // an API error that ended the turn
	Compaction Kind = "compaction"
)

// ToolClass says what a tool does. Code outside an adapter switches on the class, never on a tool's name.
type ToolClass string

// The tool classes.
const (
	ToolOther     ToolClass = ""
	ToolShell     ToolClass = "shell"
	ToolFileRead  ToolClass = "file_read"
	ToolFileWrite ToolClass = "file_write" // the call's Text is the path
	ToolWeb       ToolClass = "web"
	ToolMCP       ToolClass = "mcp"
	ToolHistory   ToolClass = "history" // a tool of hookwake's MCP server that quotes earlier sessions
	ToolSubagent  ToolClass = "subagent"
	ToolQuestion  ToolClass = "question"
	ToolSkill     ToolClass = "skill" // the call's Text is the skill's name
)

// IsExternal reports whether the tool can return text from outside the user's machine and project.
func (c ToolClass) IsExternal() bool { return c == ToolWeb || c == ToolMCP || c == ToolHistory }

// Entry is one step of a conversation.
type Entry struct {
	Kind  Kind      `json:"kind"`
	Time  time.Time `json:"time,omitzero"`
	Agent string    `json:"agent,omitempty"` // empty on the main thread
	// Text is what was said or returned. For a tool call it is the main argument: a command, a path, a pattern.
	Text string `json:"text"`
	// PrefaceSize is how many bytes an editor or the coding agent put before the person's words in a prompt's Text.
	PrefaceSize int       `json:"preface_size,omitempty"`
	Tool        string    `json:"tool,omitempty"`
	ToolClass   ToolClass `json:"tool_class,omitempty"` // calls only
	CallID      string    `json:"call_id,omitempty"`
	Old         string    `json:"old,omitempty"` // the text that an edit replaces
	New         string    `json:"new,omitempty"` // what an edit writes, or any other call's remaining arguments
	Failed      bool      `json:"failed,omitempty"`
	// StopCause is set for a failed result whose call was refused or interrupted.
	StopCause StopCause `json:"stop_cause,omitempty"`
	// EditScope is set for a call that writes a file. Its result has Created if the file is new, and in Patch the hunks
	// of a unified diff if the coding agent recorded them.
	EditScope EditScope `json:"edit_scope,omitempty"`
	Created   bool      `json:"created,omitempty"`
	Patch     string    `json:"patch,omitempty"`
}

// StartsTurn reports whether a person started a turn with this entry.
func (e Entry) StartsTurn() bool { return e.Kind == Prompt || e.Kind == Command || e.Kind == Shell }

// TypedText returns Text without its preface and surrounding space.
func (e Entry) TypedText() string { return strings.TrimSpace(e.Text[min(e.PrefaceSize, len(e.Text)):]) }
