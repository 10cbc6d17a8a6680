// Package runner plans and runs a session's auto-actions atomically.
//
// The actions only build a changePlan in memory. Run then backs up the files, applies and verifies the plan under a
// journal, and commits. A run takes effect when its commit is on the branch or, without a commit, when its pendingRun
// records that every file is verified. Recovery finishes a run that took effect and rolls back any other.
package runner

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/workers/actions/workspace"
)

// ErrBusy marks a transient failure, such as a held lock or a file that changed during the run.
var ErrBusy = errors.New("the workspace is busy")

// Paths are the settings that say where a workspace keeps its files. The zero value finds the usual layouts.
type Paths = workspace.Paths

// Request describes a closed session and the actions to run for it.
type Request struct {
	ID          string // the job id: repeating a successful job changes nothing and returns the same Result
	Session     string
	Location    events.SessionLocation
	Actions     []string // in any order
	Paths       Paths
	Title       string // empty unless the user or the coding agent named the session
	FirstPrompt string
	Prompts     map[int]string // by turn
	Started     time.Time
	Ended       time.Time
	Tokens      events.Tokens
	Outcome     events.Outcome
	Skills      []string            // one for each use, over the whole session
	Files       []events.FileChange // with absolute paths, over the whole session
	IsManual    bool                // the user started this run
	IsPartial   bool                // commit even if one of the session's changes is left out
	// HasUnobservedShellCalls means that Files may lack what the session's shell commands changed.
	HasUnobservedShellCalls bool
	OtherSessions           []OtherSession
}

// Result is what a run did. The learnings are masked, and are for the caller to publish.
type Result struct {
	Report    events.ActionRun `json:"report"`
	Learnings []events.Finding `json:"learnings,omitempty"`
}

// Move is a planned rename of a directory or file.
type Move struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// Preview is what a run would do. Its paths are relative to the work tree.
type Preview struct {
	Done      []string         `json:"done"` // a line for each change
	Diff      string           `json:"diff"` // unified and masked, of the files that the actions edit
	Moves     []Move           `json:"moves"`
	Commit    []string         `json:"commit"` // the files that would be committed
	Message   string           `json:"message"`
	Skipped   []string         `json:"skipped"`            // a line for each skipped action or excluded file, with the reason
	Blockers  []string         `json:"blockers,omitempty"` // as events.ActionRun.Blockers
	Learnings []events.Finding `json:"learnings"`
}

// ListActions lists the actions in the order in which they run.
func ListActions() []string {
	return []string{"task", "learnings", "skills", "metrics", "state", "archive", "commit"}
}

// ValidateActions returns an error that names the first unknown action.
func ValidateActions(actions []string) error {
	for _, action := range actions {
		if !slices.Contains(ListActions(), action) {
			return fmt.Errorf("unknown action %q; the actions are %s", action, strings.Join(ListActions(), ", "))
		}
	}
	return nil
}
