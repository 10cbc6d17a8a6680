package events

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/tidwall/gjson"
)

// Capture is the state that the hook records beside the payload, because it cannot be known later.
type Capture struct {
	Location     SessionLocation            `json:"place"`
	AgentProcess Process                    `json:"client,omitzero"`
	Attendance   Attendance                 `json:"attendance,omitempty"`
	File         *FileState                 `json:"file,omitempty"`    // for a tool that changes a file
	Outputs      map[string]json.RawMessage `json:"outputs,omitempty"` // by hook name
	Remote       *RemoteWait                `json:"remote,omitempty"`  // for a permission request
	// OtherFiles are the files after File of a call that changes several. They have its Location, and omit it.
	OtherFiles []FileState `json:"other_files,omitempty"`
	// Briefing lists what a SessionStart hook gave to the model.
	Briefing *BriefingManifest `json:"briefing,omitempty"`
	// TooLarge is the size of a payload that was over the limit. Data then holds only its short fields.
	TooLarge int64 `json:"too_large,omitempty"`
}

// GuardOutput returns the guard's output for a call that is about to run, or nil.
func (c *Capture) GuardOutput() json.RawMessage { return c.Outputs["pre_tool_use"] }

// HasGuardDecision reports whether the guard's verdict on the call was decision, such as "deny".
func (c *Capture) HasGuardDecision(decision string) bool {
	return gjson.GetBytes(c.GuardOutput(), "action").Str == decision
}

// SessionLocation says where a session runs.
type SessionLocation struct {
	Project  string `json:"project,omitempty"`  // the repository's main work tree, or else Dir
	Dir      string `json:"dir,omitempty"`      // the directory that the session started in
	Branch   string `json:"branch,omitempty"`   // empty outside git and on a detached HEAD
	Hostname string `json:"hostname,omitempty"` // for people; Event.Host identifies the home
	// ConfigDir is the coding agent's configuration directory, if a variable has moved it.
	ConfigDir string            `json:"config_dir,omitempty"`
	Env       map[string]string `json:"env,omitempty"` // only the variables that SelectRecordedEnv selects
}

// The variables that name a session's agent type, task and run, in order of precedence.
var (
	agentTypeEnv = []string{"HOOKWAKE_AGENT_TYPE", "BB5_AGENT_TYPE", "RALF_AGENT_TYPE"}
	agentIDEnv   = []string{"HOOKWAKE_AGENT_ID", "RALF_AGENT_ID"}
	taskEnv      = []string{"HOOKWAKE_TASK_ID", "BB5_TASK_ID", "RALF_TASK_ID"}
	runDirEnv    = []string{"HOOKWAKE_RUN_DIR", "RALF_RUN_DIR"}
	runIDEnv     = []string{"HOOKWAKE_RUN_ID", "RALF_RUN_ID"}
	workspaceEnv = []string{"HOOKWAKE_WORKSPACE", "BB5_PROJECT"}
)

// SelectRecordedEnv returns the only variables that a hook records.
func SelectRecordedEnv(getenv func(string) string) map[string]string {
	env := map[string]string{}
	for _, names := range [][]string{agentTypeEnv, agentIDEnv, taskEnv, runDirEnv, runIDEnv, workspaceEnv} {
		for _, name := range names {
			if value := getenv(name); value != "" {
				env[name] = value
			}
		}
	}
	return env
}

// AgentType is the type of agent that the environment named, if any.
func (p SessionLocation) AgentType() string { return p.lookupEnv(agentTypeEnv) }

// AgentID is the name under which the agent claims tasks, if any.
func (p SessionLocation) AgentID() string { return p.lookupEnv(agentIDEnv) }

// Task is the id of the task that the environment named, if any.
func (p SessionLocation) Task() string { return p.lookupEnv(taskEnv) }

// RunDir is the run directory that the environment named, if any.
func (p SessionLocation) RunDir() string { return p.lookupEnv(runDirEnv) }

// RunID is the run's name, if the environment gave one.
func (p SessionLocation) RunID() string { return p.lookupEnv(runIDEnv) }

// WithoutRun returns the location as if the environment had named no run.
func (p SessionLocation) WithoutRun() SessionLocation {
	p.Env = maps.Clone(p.Env)
	for _, name := range slices.Concat(runDirEnv, runIDEnv) {
		delete(p.Env, name)
	}
	return p
}

// Workspace is the name of the workspace inside the project, if the environment gave one.
func (p SessionLocation) Workspace() string { return p.lookupEnv(workspaceEnv) }

func (p SessionLocation) lookupEnv(names []string) string {
	for _, name := range names {
		if value := p.Env[name]; value != "" {
			return value
		}
	}
	return ""
}

// Process identifies a process. The start time tells it from a later one with the same id.
type Process struct {
	PID   int    `json:"pid"`
	Start string `json:"start,omitempty"`
}

// FileState is a file's content at one moment, before masking.
type FileState struct {
	Path string `json:"path"`
	Hash string `json:"hash"` // a ContentHash, AbsentHash, or empty if the file could not be read
	// ChangedAt is the inode's change time, by which a checkpoint orders this state among its own.
	ChangedAt time.Time `json:"changed,omitzero"`
	// Location is where the session was, which differs from where it started once it has entered a worktree or switched branch.
	Location SessionLocation `json:"in,omitzero"`
}

// AbsentHash is the hash of a file that does not exist.
const AbsentHash = "absent"

// ContentHash is the hash by which file contents are compared.
func ContentHash(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

// FileChange summarizes the last uninterrupted series of changes that a session made to one file.
type FileChange struct {
	Path   string `json:"path"`
	Before string `json:"before,omitempty"` // the hash before its first change; empty if unknown
	After  string `json:"after,omitempty"`  // the hash after its last; empty if unknown
	// IntermediateHashes holds the latest hashes in between, since the session may have committed or staged one of them itself.
	IntermediateHashes []string        `json:"between,omitempty"`
	Location           SessionLocation `json:"in,omitzero"` // at the last change
	// ExternalChangeCount is how often something else changed the file between two of the session's changes.
	ExternalChangeCount int   `json:"breaks,omitempty"`
	Turns               []int `json:"turns,omitempty"` // the latest turns that changed the file

	// IsObserved means that the summary comes from checkpoints, and so includes shell commands. The fields after it are
	// then those of ObservedChange. With Ambiguous, Before is the result of that change.
	IsObserved bool   `json:"observed,omitempty"`
	Mode       string `json:"mode,omitempty"`
	HeadBlob   string `json:"head,omitempty"`
	Ambiguous  string `json:"ambiguous,omitempty"`
}

const maxIntermediateHashes = 100

// Merge returns the summary of f followed by next.
func (f FileChange) Merge(next FileChange) FileChange {
	next.ExternalChangeCount += f.ExternalChangeCount
	if next.Before == f.After && next.Before != "" {
		hashes := slices.Concat(f.IntermediateHashes, []string{f.After}, next.IntermediateHashes)
		next.Before = f.Before
		next.IntermediateHashes = hashes[max(0, len(hashes)-maxIntermediateHashes):]
	} else {
		next.ExternalChangeCount++
	}
	next.Path = f.Path
	return next
}
