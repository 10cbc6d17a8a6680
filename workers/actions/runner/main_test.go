package runner_test

import (
	"errors"
	"log"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/checkout"
	"github.com/hookwake/hookwake/workers/actions/actionstest"
	"github.com/hookwake/hookwake/workers/actions/runner"
)

func TestMain(m *testing.M) {
	if encoded := os.Getenv(childRunEnv); encoded != "" {
		os.Exit(runChild(encoded))
	}
	home, err := os.MkdirTemp("", "home")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(home)
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "GIT_") || name == "XDG_CONFIG_HOME" || name == "EMAIL" {
			_ = os.Unsetenv(name)
		}
	}
	if err := errors.Join(os.Setenv("HOME", home), os.Setenv("GIT_CONFIG_NOSYSTEM", "1")); err != nil {
		log.Fatal(err)
	}
	m.Run()
}

// fixture is a closed session in a real repository.
type fixture struct {
	*actionstest.Repo
	t        testing.TB
	stateDir string
	request  runner.Request
}

func newFixture(t testing.TB, repo *actionstest.Repo, actions ...string) *fixture {
	ended := time.Now().Add(time.Second).Truncate(time.Second)
	return &fixture{repo, t, t.TempDir(), runner.Request{
		ID: "job", Session: "session-1", Location: repo.Location(), Actions: actions, FirstPrompt: "Fix the totals\nand more",
		Started: ended.Add(-90 * time.Second), Ended: ended, Outcome: events.Done,
		Tokens: events.Tokens{Input: 10, Output: 20, CacheCreation: 30, CacheRead: 40}, Skills: []string{"review", "pdf", "review"},
	}}
}

// newWorkspaceFixture returns a session that edited a file and finished its task, with every action enabled.
func newWorkspaceFixture(t testing.TB) *fixture {
	f := newFixture(t, actionstest.New(t), runner.ListActions()...)
	f.editAsSession(actionstest.SourceFile, "package shop\n\ntype Cents int\n")
	return f
}

// newCommitFixture returns a session with only the commit action, in a repository without a workspace.
func newCommitFixture(t testing.TB) *fixture {
	f := newFixture(t, actionstest.NewEmpty(t), "commit")
	f.request.Location.Env = nil
	f.WriteFile("a.txt", "a\n")
	f.WriteFile("b.txt", "b\n")
	f.CommitAll("Start")
	return f
}

// editAsSession changes a file as the session's file tools do, and summarizes the change as the store does.
func (f *fixture) editAsSession(path, content string) {
	change := f.WriteFile(path, content)
	change.Location = checkout.LocateProject(f.request.Location.Dir)
	for i, earlier := range f.request.Files {
		if earlier.Path == change.Path {
			f.request.Files[i] = earlier.Merge(change)
			return
		}
	}
	f.request.Files = append(f.request.Files, change)
}

// replaceExternally changes part of a file as someone other than the session.
func (f *fixture) replaceExternally(path, old, next string) {
	f.t.Helper()
	assertContains(f.t, f.ReadFile(path), old)
	f.WriteFile(path, strings.Replace(f.ReadFile(path), old, next, 1))
}

// runActions runs the actions as a new job.
func (f *fixture) runActions() events.ActionRun {
	f.t.Helper()
	f.request.ID += "+"
	result, err := runner.Run(f.t.Context(), f.stateDir, f.request)
	if err != nil {
		f.t.Fatal(err)
	}
	f.assertNoTempFiles()
	return result.Report
}

// assertRunFails expects an error that contains all parts, and an unchanged work tree, index and branch.
func (f *fixture) assertRunFails(busy bool, parts ...string) {
	f.t.Helper()
	before := f.snapshotWithGitState()
	_, err := runner.Run(f.t.Context(), f.stateDir, f.request)
	if err == nil || errors.Is(err, runner.ErrBusy) != busy {
		f.t.Fatalf("error = %v, expected one with busy = %v", err, busy)
	}
	assertContains(f.t, err.Error(), parts...)
	assertSameFiles(f.t, f.snapshotWithGitState(), before)
}

func (f *fixture) snapshotWithGitState() map[string]string {
	files := f.Snapshot()
	files[".git/index"], files["refs"] = f.ReadFile(".git/index"), f.RunGit("for-each-ref")
	return files
}

func (f *fixture) assertNoTempFiles() {
	f.t.Helper()
	for _, pattern := range []string{f.Path(".git/*.lock"), f.Path(".git/refs/heads/*.lock"), f.Path(".git/index.*"), filepath.Join(f.stateDir, "pending/*/run.json")} {
		if matches, _ := filepath.Glob(pattern); matches != nil {
			f.t.Fatalf("left behind: %v", matches)
		}
	}
}

// assertCommitted expects exactly these files in the last commit.
func (f *fixture) assertCommitted(report events.ActionRun, paths ...string) {
	f.t.Helper()
	assertEqual(f.t, report.Commit, f.RunGit("rev-parse", "HEAD"))
	actual := strings.Split(strings.TrimSuffix(f.RunGit("show", "--format=", "--name-only", "--no-renames", "-z"), "\x00"), "\x00")
	slices.Sort(paths)
	if !slices.Equal(actual, paths) {
		f.t.Fatalf("committed %q, expected %q; skipped %q", actual, paths, report.Skipped)
	}
}

func (f *fixture) gitStatus() string {
	return f.RunGit("status", "--porcelain", "--untracked-files=all")
}

func (f *fixture) endTimestamp() string { return f.request.Ended.UTC().Format(time.RFC3339) }

func assertSkipped(t testing.TB, report events.ActionRun, parts ...string) {
	t.Helper()
	assertContains(t, strings.Join(report.Skipped, "\n"), parts...)
}

func assertContains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("no %q in:\n%s", part, text)
		}
	}
}

func assertEqual[T comparable](t testing.TB, actual, expected T) {
	t.Helper()
	if actual != expected {
		t.Fatalf("got:\n%v\nexpected:\n%v", actual, expected)
	}
}

func assertSameFiles(t testing.TB, actual, expected map[string]string) {
	t.Helper()
	for _, path := range slices.Concat(slices.Sorted(maps.Keys(actual)), slices.Sorted(maps.Keys(expected))) {
		if actual[path] != expected[path] {
			t.Fatalf("%s is:\n%s\nexpected:\n%s", path, actual[path], expected[path])
		}
	}
}

func assertNoError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fakeToken has the form of a GitHub token.
func fakeToken() string { return "ghp" + "_" + "k3J9sQ7xLm2Vb8Zr5Tn1Wc4Yd6Hf0Ga9PeUi" }

// waitUntil polls condition and reports whether it became true within timeout.
func waitUntil(timeout time.Duration, condition func() bool) bool {
	deadline := time.Now().Add(timeout)
	for !condition() {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(5 * time.Millisecond)
	}
	return true
}

func skipIfShort(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("runs git many times or waits for a timeout")
	}
}
