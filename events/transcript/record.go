package transcript

import (
	"time"

	"github.com/hookwake/hookwake/events"
)

// InlineAgent is the agent id of subagent records that are in the main transcript file and have no id of their own.
const InlineAgent = "inline"

// Record is what hookwake uses of one transcript line.
type Record struct {
	UUID    string
	Session string
	Origin  string // the session that first wrote it, if it is a fork's copy that says so
	Agent   string // empty on the main thread
	Time    time.Time
	Dir     string
	Branch  string
	Title   string
	Usage   Usage // zero unless the line is part of an API message
	Entries []Entry
	// Queued has prompts of earlier lines, with their own times, that are now known to get no record. They precede Entries.
	Queued []Entry
	// CostReport is set if the line is the coding agent's own total of the session.
	CostReport *events.CostReport
	// Teammate is set in the transcript of an agent team's member, other than its lead.
	Teammate bool
	// Attendance is that of the process that wrote the line.
	Attendance events.Attendance
	// Spawn is set if the line says which call started a subagent.
	Spawn Spawn
	// OtherSpawns are those after the first, in a line with several calls.
	OtherSpawns []Spawn
}

// Spawn links a subagent to the call that started it.
type Spawn struct{ Agent, AgentType, CallID string }

// Usage is what one line reports of an API message. A message's lines repeat it, and the output count can grow.
type Usage struct {
	MessageID string
	events.Response
}
