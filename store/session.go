package store

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/idprefix"
	"github.com/hookwake/hookwake/events/plain"
	"github.com/hookwake/hookwake/events/source"
	"github.com/hookwake/hookwake/events/source/registry"
	"github.com/hookwake/hookwake/store/pricing"
)

// State says what a session is doing.
type State string

// The states.
const (
	Working  State = "working"  // in a turn
	Waiting  State = "waiting"  // for the user to answer a permission prompt or a question
	Idle     State = "idle"     // between turns
	Closed   State = "closed"   // it may be resumed
	Imported State = "imported" // known only from its transcript or an export
	Archived State = "archived" // only its totals are in the log
)

// Live reports whether the session's coding agent is assumed to be running.
func (s State) Live() bool { return s == Working || s == Waiting || s == Idle }

// Session is a row in the list of sessions.
type Session struct {
	ID              string            `json:"id"`
	Source          string            `json:"source"`
	Project         string            `json:"project"`
	State           State             `json:"state"`
	Outcome         events.Outcome    `json:"outcome,omitempty"`
	Attendance      events.Attendance `json:"attendance,omitempty"` // of the last activation
	Title           string            `json:"title"`
	Branch          string            `json:"branch,omitempty"`
	Host            string            `json:"host"`
	Hostname        string            `json:"hostname,omitempty"`
	Started         time.Time         `json:"started"`
	Updated         time.Time         `json:"updated"`
	Prompts         int               `json:"prompts"`
	ToolCalls       int               `json:"tool_calls"`
	FilesChanged    int               `json:"files_changed"`
	Commit          string            `json:"commit,omitempty"` // the last that the agent or an auto-action made
	Tokens          events.Tokens     `json:"tokens"`
	Models          pricing.Usage     `json:"models,omitempty"`
	PendingQuestion string            `json:"asking,omitempty"` // set while State is Waiting
}

// Detail is all that is known of a session, apart from its conversation.
type Detail struct {
	Session
	APIMessages      int `json:"api_messages"`
	SlashCommands    int `json:"slash_commands"`
	ShellEscapes     int `json:"shell_escapes"`
	Interrupts       int `json:"interrupts"`
	Compactions      int `json:"compactions"`
	Failures         int `json:"failures"` // tool calls that failed, without the refused and interrupted ones
	RefusedCalls     int `json:"refused_calls"`
	InterruptedCalls int `json:"interrupted_calls"`

	Location     events.SessionLocation `json:"place"` // at the start of the last activation
	AgentProcess events.Process         `json:"client,omitzero"`
	Transcript   string                 `json:"transcript,omitempty"`
	FirstPrompt  string                 `json:"first_prompt,omitempty"`
	LastReply    string                 `json:"last_reply,omitempty"`
	Tools        map[string]int         `json:"tools,omitempty"`
	Skills       []string               `json:"skills,omitempty"`
	Threads      map[string]*Thread     `json:"threads,omitempty"` // by agent; the main thread's is ""
	Reasoning    string                 `json:"reasoning,omitempty"`
	Archive      string                 `json:"archive,omitempty"`
	Forks        []string               `json:"forks,omitempty"` // sessions that hold copies of its messages
	Forgotten    bool                   `json:"forgotten,omitempty"`

	// Briefing lists what the last briefing of the session held.
	Briefing events.BriefingManifest `json:"briefing,omitzero"`
	// LastUnattendedAt is when a script or an SDK last ran the session, which a person may have resumed since.
	LastUnattendedAt time.Time `json:"last_unattended,omitzero"`

	// Activity is for workers and the web page. It is not part of any command's output.
	Activity Activity `json:"activity,omitzero"`
}

// Thread is the main conversation or a subagent's.
type Thread struct {
	Type      string    `json:"type,omitempty"`
	SpawnedBy string    `json:"spawned_by,omitempty"` // a tool call's id
	Task      string    `json:"task,omitempty"`       // its last prompt
	Entries   int       `json:"entries"`              // read from the transcript
	Inherited int       `json:"inherited,omitempty"`  // how many of the first entries came from the session that it was forked from
	Turns     int       `json:"turns"`
	Prompts   int       `json:"prompts"`
	ToolCalls int       `json:"tool_calls"`
	Failures  int       `json:"failures,omitempty"`
	End       time.Time `json:"end,omitzero"`
}

// Call is a tool call that has no result yet.
type Call struct {
	Tool  string `json:"tool"`
	Text  string `json:"text,omitempty"`
	Agent string `json:"agent,omitempty"`
	Seq   uint64 `json:"seq,omitempty"`
	// FileHash is that of the file that the call will change.
	FileHash string `json:"before,omitempty"`
	// OtherFileHashes has those of its other files, by path.
	OtherFileHashes map[string]string `json:"others_before,omitempty"`
	// InputHash matches the call with its permission request.
	InputHash   uint64 `json:"input_hash,omitempty,string"`
	IsSubagent  bool   `json:"is_subagent,omitempty"` // the call starts a subagent
	GuardReason string `json:"guard_reason,omitempty"`
}

// Activity is the state of a session's current activation: one run of its coding agent, from start or resume to end.
type Activity struct {
	LastHookID      string          `json:"last_hook,omitempty"`
	LastHookAt      time.Time       `json:"last_seen,omitzero"`
	ActivationCount int             `json:"openings,omitempty"`
	ActivatedAt     time.Time       `json:"opened,omitzero"`
	CloseEventID    string          `json:"ending,omitempty"`
	CloseReason     string          `json:"reason,omitempty"`
	TurnCount       int             `json:"turns,omitempty"` // that hooks reported, in all activations
	Task            string          `json:"task,omitempty"`  // the last prompt
	Reply           string          `json:"reply,omitempty"` // to that prompt
	TurnStartedAt   time.Time       `json:"turn_began,omitzero"`
	LastTurnOutcome events.Outcome  `json:"last_turn,omitempty"`
	PendingCalls    map[string]Call `json:"calls,omitempty"`    // by call id
	Requests        []Request       `json:"requests,omitempty"` // the oldest first
	IdleEventID     string          `json:"idle,omitempty"`     // of the notification that the session has been idle since its last turn
	Teammate        bool            `json:"teammate,omitempty"` // the session is a member of an agent team, other than its lead
	// UsedExternalTool is set once any thread has called a web or MCP tool.
	UsedExternalTool bool `json:"used_external_tool,omitempty"`
}

// Sources lists the names of the sources that a query selects. An empty list selects all.
type Sources []string

// Contains reports whether the list selects a source.
func (s Sources) Contains(name string) bool { return len(s) == 0 || slices.Contains(s, name) }

// SessionFilter selects sessions.
type SessionFilter struct {
	Project  string
	Sources  Sources `json:",omitempty"`
	Period   Period  // of their last activity
	IDPrefix string  `json:",omitempty"`
	Live     bool
	Limit    int
}

// Lifecycle returns the state from which the session's next hook event transitions.
func (d Detail) Lifecycle() Lifecycle {
	return Lifecycle{Open: d.State.Live(), CloseReason: d.Activity.CloseReason, Process: d.AgentProcess, Location: d.Location}
}

// ResumeCommand returns the shell command that resumes the session.
func (d Detail) ResumeCommand() string {
	adapter := registry.Get(d.Source)
	command := adapter.ResumeCommand(d.ID)
	if relocatable, ok := adapter.(source.Relocatable); ok && d.Location.ConfigDir != "" {
		command = relocatable.ConfigDirVariable() + "=" + plain.ShellQuote(d.Location.ConfigDir) + " " + command
	}
	if d.Location.Dir == "" {
		return command
	}
	return "cd " + plain.ShellQuote(d.Location.Dir) + " && " + command
}

// RelativePath shortens a path inside the session's project.
func (s Session) RelativePath(path string) string { return strings.TrimPrefix(path, s.Project+"/") }

// Subagents lists the ids of the session's subagents, in the order in which they ended.
func (d Detail) Subagents() []string {
	ids := slices.DeleteFunc(slices.Sorted(maps.Keys(d.Threads)), func(id string) bool { return id == "" })
	slices.SortStableFunc(ids, func(a, b string) int { return d.Threads[a].End.Compare(d.Threads[b].End) })
	return ids
}

// ResolveAgent finds a subagent by its id or a unique prefix of it. "" is the main thread.
func (d Detail) ResolveAgent(prefix string) (string, error) {
	if prefix == "" {
		return "", nil
	}
	id, err := idprefix.Find(d.Subagents(), prefix, func(id string) string { return id })
	if err != nil {
		return "", fmt.Errorf("subagent %q %w; this session has %v", prefix, ErrNotFound, d.Subagents())
	}
	return id, nil
}

// HasContexts reports whether the session's transcripts allow rebuilding the messages of a request.
func (d Detail) HasContexts() bool {
	_, canReplay := registry.Get(d.Source).(source.Replayer)
	return canReplay
}
