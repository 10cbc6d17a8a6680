package runner_test

import (
	"context"
	"encoding/json"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hookwake/hookwake/workers/actions/actionstest"
	"github.com/hookwake/hookwake/workers/actions/runner"
	"github.com/hookwake/hookwake/workers/internal/journal"
)

const childRunEnv = "RUNNER_TEST_CHILD_RUN"

// childRun tells a child process what to run and where to crash: at the first crash point that matches either field.
type childRun struct {
	StateDir   string
	Request    runner.Request
	CrashIndex int                // counts the crash points reached, from 1; 0 matches none
	CrashPoint journal.CrashPoint // "" matches none
}

// runChild runs the JSON-encoded childRun and returns the exit code, unless it kills this process first.
func runChild(encoded string) int {
	var run childRun
	if err := json.Unmarshal([]byte(encoded), &run); err != nil {
		return 2
	}
	reachedCount := 0
	ctx := journal.WithCrashHook(context.Background(), func(point journal.CrashPoint) {
		reachedCount++
		if reachedCount == run.CrashIndex || point == run.CrashPoint {
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
			select {}
		}
	})
	if _, err := runner.Run(ctx, run.StateDir, run.Request); err != nil {
		return 1
	}
	return 0
}

func (f *fixture) startChild(crashIndex int, point journal.CrashPoint) *exec.Cmd {
	encoded, err := json.Marshal(childRun{f.stateDir, f.request, crashIndex, point})
	assertNoError(f.t, err)
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), childRunEnv+"="+string(encoded))
	assertNoError(f.t, cmd.Start())
	return cmd
}

// crashAt runs the actions in a child process, and reports whether it reached the crash point and was killed.
func (f *fixture) crashAt(crashIndex int, point journal.CrashPoint) bool {
	cmd := f.startChild(crashIndex, point)
	_ = cmd.Wait()
	return !cmd.ProcessState.Exited()
}

func (f *fixture) recoverRuns() {
	f.t.Helper()
	err := runner.Recover(f.t.Context(), f.stateDir)
	for attempt := 0; isBusy(err) && attempt < 5; attempt++ {
		err = runner.Recover(f.t.Context(), f.stateDir)
	}
	assertNoError(f.t, err)
	f.assertNoTempFiles()
}

// cloneRepository copies the repository, to start again from the same bytes.
func (f *fixture) cloneRepository(t *testing.T) *fixture {
	c := newFixture(t, actionstest.NewEmpty(t))
	assertNoError(t, os.RemoveAll(c.Path(".git")))
	assertNoError(t, os.CopyFS(c.Dir, os.DirFS(f.Dir)))
	encoded, err := json.Marshal(f.request)
	assertNoError(t, err)
	assertNoError(t, json.Unmarshal([]byte(strings.ReplaceAll(string(encoded), f.Dir, c.Dir)), &c.request))
	return c
}

func (f *fixture) snapshotWithHistory() map[string]string {
	files := f.Snapshot()
	files["index"] = f.RunGit("ls-files", "--stage")
	files["history"] = f.RunGit("log", "--format=%T %s")
	return files
}

func TestRecover_AfterCrashAtEveryPoint(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	for name, actions := range map[string][]string{"with a commit": runner.ListActions(), "without": runner.ListActions()[:6]} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			template := newWorkspaceFixture(t)
			template.request.Actions = actions
			template.WriteFile("staged.txt", "the user's")
			template.RunGit("add", "staged.txt")
			reference := template.cloneRepository(t)
			before := reference.snapshotWithHistory()
			reference.runActions()
			after := reference.snapshotWithHistory()
			rolledBack := 0
			finished := 0
			for f := template.cloneRepository(t); f.crashAt(rolledBack+finished+1, ""); f = template.cloneRepository(t) {
				f.recoverRuns()
				if actual := f.snapshotWithHistory(); maps.Equal(actual, after) {
					finished++
				} else {
					assertSameFiles(t, actual, before)
					rolledBack++
				}
				result, err := runner.Run(t.Context(), f.stateDir, f.request)
				assertNoError(t, err)
				assertEqual(t, result.Report.Task, actionstest.TaskID)
				assertEqual(t, len(result.Learnings), 2)
				assertSameFiles(t, f.snapshotWithHistory(), after)
			}
			t.Logf("%d crashes were rolled back and %d finished", rolledBack, finished)
			if rolledBack < 25 || finished < 3 {
				t.Fatal("too few steps were reached")
			}
		})
	}
}

func TestRecover_AfterCrashDuringRecovery(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	template := newWorkspaceFixture(t)
	before := template.cloneRepository(t).snapshotWithHistory()
	for crashIndex := 1; ; crashIndex++ {
		f := template.cloneRepository(t)
		assertEqual(t, f.crashAt(0, journal.AfterIndexPrepared), true)
		// The next run begins by recovering, and dies before it records a run of its own.
		assertEqual(t, f.crashAt(crashIndex, journal.AfterJournalArchived), true)
		isRecovered := f.ReadFile(".git/index.lock") == "" && !f.hasPendingRun()
		f.recoverRuns()
		assertSameFiles(t, f.snapshotWithHistory(), before)
		if isRecovered {
			t.Logf("%d kills", crashIndex)
			return
		}
	}
}

func (f *fixture) hasPendingRun() bool {
	entries, _ := os.ReadDir(f.stateDir + "/pending")
	return len(entries) > 0
}

func TestRecover_AfterCrashWhileGitRuns(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	// While the second hook runs, git holds the locks of the branch and of HEAD, and we hold that of the index.
	for _, hook := range []string{"pre-commit", "reference-transaction"} {
		t.Run(hook, func(t *testing.T) {
			t.Parallel()
			f := newWorkspaceFixture(t)
			f.InstallHook(hook, hangingHookScript)
			before := f.snapshotWithGitState()
			cmd := f.startChild(0, "")
			f.waitForPIDs()
			assertNoError(t, cmd.Process.Kill())
			_ = cmd.Wait()
			f.recoverRuns()
			f.assertNoOrphans()
			assertSameFiles(t, f.snapshotWithGitState(), before)
		})
	}
}

func TestRecover_AfterGitIsAlsoKilled(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	f := newWorkspaceFixture(t)
	f.InstallHook("reference-transaction", `[ $1 = prepared ] && kill -KILL $PPID; true`)
	before := f.snapshotWithGitState()
	assertEqual(t, f.crashAt(0, journal.AfterBranchUpdated), true)
	assertContains(t, f.ReadFile(".git/refs/heads/main.lock"), "\n")
	f.recoverRuns()
	assertSameFiles(t, f.snapshotWithGitState(), before)
}

func TestRecover_KeepsUserChangesMadeAfterCrash(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	t.Run("edits the queue", func(t *testing.T) {
		f := newWorkspaceFixture(t)
		queue := f.ReadFile("queue.yaml")
		log := f.ReadFile("events.yaml")
		assertEqual(t, f.crashAt(0, journal.AfterFilesStaged), true)
		f.replaceExternally("queue.yaml", "Print receipts", "Print invoices")
		f.WriteFile("events.yaml", f.ReadFile("events.yaml")+"- type: later\n")
		f.recoverRuns()
		assertEqual(t, f.ReadFile("queue.yaml"), strings.Replace(queue, "Print receipts", "Print invoices", 1))
		assertEqual(t, f.ReadFile("events.yaml"), log+"- type: later\n")
	})
	t.Run("removes the lock and stages a file", func(t *testing.T) {
		f := newWorkspaceFixture(t)
		assertEqual(t, f.crashAt(0, journal.AfterBranchUpdated), true)
		assertNoError(t, os.Remove(f.Path(".git/index.lock")))
		f.RunGit("add", f.WriteFile("mine.txt", "mine").Path)
		f.recoverRuns()
		assertEqual(t, f.gitStatus(), "A  mine.txt")
	})
	t.Run("amends the commit", func(t *testing.T) {
		f := newWorkspaceFixture(t)
		assertEqual(t, f.crashAt(0, journal.AfterIndexUnlocked), true)
		f.RunGit("commit", "--quiet", "--amend", "--message", "Better words")
		f.recoverRuns()
		assertEqual(t, f.gitStatus(), "")
	})
	t.Run("forgets the session", func(t *testing.T) {
		f := newWorkspaceFixture(t)
		before := f.snapshotWithGitState()
		assertEqual(t, f.crashAt(0, journal.AfterPathMoved), true)
		assertNoError(t, runner.ForgetSession(f.stateDir, f.request.Session))
		assertSameFiles(t, f.snapshotWithGitState(), before)
		assertEqual(t, f.hasPendingRun(), false)
	})
}

// TestRecover_AfterCrashAtRandomTime covers the states between crash points, including those in which git runs.
func TestRecover_AfterCrashAtRandomTime(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	template := newWorkspaceFixture(t)
	reference := template.cloneRepository(t)
	before := reference.snapshotWithHistory()
	start := time.Now()
	assertNoError(t, reference.startChild(0, "").Wait())
	duration := time.Since(start)
	after := reference.snapshotWithHistory()
	for range 12 {
		f := template.cloneRepository(t)
		cmd := f.startChild(0, "")
		time.Sleep(rand.N(duration))
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		f.recoverRuns()
		if actual := f.snapshotWithHistory(); !maps.Equal(actual, after) {
			assertSameFiles(t, actual, before)
		}
		f.runActions()
		assertSameFiles(t, f.snapshotWithHistory(), after)
	}
}
