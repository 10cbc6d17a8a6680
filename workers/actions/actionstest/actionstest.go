// Package actionstest creates real git repositories and workspaces for tests of the auto-actions.
package actionstest

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hookwake/hookwake/events"
)

// The contents of the workspace that New creates.
const (
	Branch       = "main"
	TaskID       = "TASK-7"
	TaskTitle    = "Round prices to whole cents"
	RunID        = "run-0042"
	ActiveDir    = "tasks/active/TASK-7-round-prices"
	CompletedDir = "tasks/completed/TASK-7-round-prices" // after the task action
	RunDir       = "runs/executor/run-0042"
	ArchivedDir  = "runs/executor/archived/run-0042" // after the archive action
	SourceFile   = "src/price.go"                    // for a session to edit
	Learning     = "Round each line before adding, or the total drifts from the receipt."
)

// Repo is a git repository in a temporary directory.
type Repo struct {
	Dir string // absolute, with links resolved
	t   testing.TB
}

// NewEmpty returns a repository without commits. Its git identity is in its own config, so it does not depend on HOME.
func NewEmpty(t testing.TB) *Repo {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	r := &Repo{dir, t}
	r.RunGit("init", "--quiet", "--initial-branch", Branch)
	r.WriteFile(".git/config", r.ReadFile(".git/config")+"[user]\nname = Test\nemail = test@example.com\n[commit]\ngpgSign = false\n[gc]\nauto = 0\n")
	return r
}

// New returns a repository with a plain workspace, all committed. The run RunID has claimed TaskID and finished it.
func New(t testing.TB) *Repo {
	t.Helper()
	r := NewEmpty(t)
	for path, content := range WorkspaceFiles() {
		r.WriteFile(path, content)
	}
	r.CommitAll("Set up the workspace")
	return r
}

// WorkspaceFiles returns the file contents of the workspace that New creates, by path.
func WorkspaceFiles() map[string]string {
	recent := time.Now().UTC().Add(-time.Hour).Format(time.RFC3339)
	return map[string]string{
		SourceFile: "package shop\n",
		"queue.yaml": `# Work for the shop. TASK-7 comes first.
tasks:
  - id: "TASK-7"
    title: "` + TaskTitle + `"
    status: "in_progress"  # set on claiming
    claimed_by: "run-0042"

  - id: "TASK-70"
    title: "Print receipts"
    status: "pending"
    blockedBy: ["TASK-7"]
`,
		"events.yaml": "- timestamp: '2020-01-01T09:00:00Z'\n  type: agent_start\n- timestamp: '" + recent + "'\n  type: started\n  task_id: TASK-7\n",
		"STATE.yaml": `# Kept by hand.
tasks:
  active:
    - id: TASK-7
      title: ` + TaskTitle + `
    - id: TASK-70
      title: Print receipts
  completed: []
`,
		"skill-usage.yaml":             "usage_log: []\nskills: []\nmetadata:\n  total_invocations: 0\n",
		ActiveDir + "/task.md":         "# TASK-7: " + TaskTitle + "\n\n**Status:** in_progress\n\n## Success Criteria\n\n- [x] Totals match the receipt\n",
		ActiveDir + "/PLAN.md":         "# Plan\n\nRound in one place.\n",
		"tasks/active/TASK-70/task.md": "# TASK-70: Print receipts\n\n**Status:** pending\n\n## Success Criteria\n\n- [ ] A receipt prints\n",
		RunDir + "/metadata.yaml":      "loop:\n  agent: executor\n  timestamp_end: null\n  duration_seconds: null\nstate:\n  task_claimed: TASK-7\n  task_status: completed\n",
		RunDir + "/LEARNINGS.md":       "# Learnings\n\n## Key Learnings\n\n- " + Learning + "\n\n## Patterns\n\n- _Add patterns here_\n",
		RunDir + "/THOUGHTS.md": `# Thoughts

## Reasoning Log

### Decision 1: How to hold prices
**Context:** Floats lose cents.
**Options Considered:** Floats with rounding, or integers.
**Decision:** Integers that count cents.
**Rationale:** Sums are then exact.
**Confidence:** High
`,
	}
}

// Env is the environment of a session that works on the task.
func (r *Repo) Env() map[string]string {
	return map[string]string{"HOOKWAKE_TASK_ID": TaskID, "HOOKWAKE_RUN_DIR": r.Path(RunDir), "HOOKWAKE_AGENT_TYPE": "executor"}
}

// Location returns the location of a session that works on the task.
func (r *Repo) Location() events.SessionLocation {
	return events.SessionLocation{Project: r.Dir, Dir: r.Dir, Branch: Branch, Env: r.Env()}
}

// Path makes a path absolute.
func (r *Repo) Path(path string) string { return filepath.Join(r.Dir, path) }

// ReadFile returns a file's content, or "" if there is no such file.
func (r *Repo) ReadFile(path string) string {
	content, _ := os.ReadFile(r.Path(path))
	return string(content)
}

// WriteFile writes a file, and returns the change as a session's file tool would be recorded.
func (r *Repo) WriteFile(path, content string) events.FileChange {
	r.t.Helper()
	change := events.FileChange{Path: r.Path(path), Before: events.AbsentHash, After: events.ContentHash([]byte(content))}
	if old, err := os.ReadFile(change.Path); err == nil {
		change.Before = events.ContentHash(old)
	}
	if err := os.MkdirAll(filepath.Dir(change.Path), 0o755); err != nil {
		r.t.Fatal(err)
	}
	if err := os.WriteFile(change.Path, []byte(content), 0o644); err != nil {
		r.t.Fatal(err)
	}
	return change
}

// InstallHook installs a shell script as one of git's hooks.
func (r *Repo) InstallHook(name, script string) {
	r.t.Helper()
	if err := os.Chmod(r.WriteFile(".git/hooks/"+name, "#!/bin/sh\n"+script+"\n").Path, 0o755); err != nil {
		r.t.Fatal(err)
	}
}

// RunGit runs git without the machine's config and without refreshing the index, and returns its output.
func (r *Repo) RunGit(args ...string) string {
	r.t.Helper()
	cmd := exec.Command("git", append([]string{"--no-optional-locks", "-C", r.Dir}, args...)...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	var stderr strings.Builder
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		r.t.Fatalf("git %s: %v\n%s", strings.Join(args, " "), err, &stderr)
	}
	return strings.TrimRight(string(output), "\n")
}

// CommitAll commits every change in the work tree.
func (r *Repo) CommitAll(message string) {
	r.t.Helper()
	r.RunGit("add", "--all")
	r.RunGit("commit", "--quiet", "--no-verify", "--allow-empty", "--message", message)
}

// Snapshot returns the mode and content of every file and directory in the work tree, by path.
func (r *Repo) Snapshot() map[string]string {
	r.t.Helper()
	files := map[string]string{}
	err := fs.WalkDir(os.DirFS(r.Dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if path == ".git" && entry.IsDir() {
			return fs.SkipDir
		}
		info, err := entry.Info()
		if err == nil {
			files[path] = info.Mode().String() + " " + r.ReadFile(path)
		}
		return err
	})
	if err != nil {
		r.t.Fatal(err)
	}
	return files
}
