package runner_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/hookwake/hookwake/workers/actions/runner"
)

func isBusy(err error) bool { return errors.Is(err, runner.ErrBusy) }

// hangingHookScript is a hook that ignores SIGTERM, as does its child. It writes both ids to .git/pids.
const hangingHookScript = `trap '' TERM; sleep 600 & echo $$ $! >.git/pids.new; mv .git/pids.new .git/pids; wait`

func (f *fixture) waitForPIDs() []string {
	waitUntil(time.Minute, func() bool { return f.ReadFile(".git/pids") != "" })
	return strings.Fields(f.ReadFile(".git/pids"))
}

func (f *fixture) assertNoOrphans() {
	f.t.Helper()
	pids := f.waitForPIDs()
	assertEqual(f.t, len(pids), 2)
	haveExited := func() bool {
		states, err := exec.Command("ps", "-o", "stat=", "-p", strings.Join(pids, ",")).Output()
		if errors.Is(err, exec.ErrNotFound) {
			f.t.Skip("ps is not installed")
		}
		return !strings.ContainsAny(string(states), "RSDTI")
	}
	if !waitUntil(10*time.Second, haveExited) {
		f.t.Fatalf("processes %v are still running", pids)
	}
}

func TestGitHooks_RunInOrder(t *testing.T) {
	t.Parallel()
	f := newCommitFixture(t)
	f.WriteFile("b.txt", "staged")
	f.RunGit("add", "b.txt")
	f.editAsSession("a.txt", "changed")
	f.InstallHook("pre-commit", "git diff --cached --name-only >>.git/seen")
	f.InstallHook("prepare-commit-msg", `echo $2 >>.git/seen`)
	f.InstallHook("commit-msg", `echo 'Checked-by: hook' >>"$1"`)
	f.InstallHook("post-commit", "git diff --cached --name-only >>.git/seen; exit 1")
	assertNoError(t, os.Rename(f.Path(".git/hooks"), f.Path(".git/mine")))
	f.RunGit("config", "core.hooksPath", ".git/mine")
	f.assertCommitted(f.runActions(), "a.txt")
	assertEqual(t, f.ReadFile(".git/seen"), "a.txt\nmessage\nb.txt\n")
	assertEqual(t, f.RunGit("log", "-1", "--format=%(trailers)"), "Hookwake-Session: session-1\nChecked-by: hook")
}

func TestGitHooks_FailureRollsBackRun(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	for _, hook := range []string{"pre-commit", "commit-msg", "reference-transaction"} {
		t.Run(hook, func(t *testing.T) {
			f := newWorkspaceFixture(t)
			f.InstallHook(hook, "echo lint says no to "+fakeToken()+"; exit 1")
			f.assertRunFails(false, "lint says no to [REDACTED")
			f.assertNoTempFiles()
			f.InstallHook(hook, "")
			f.runActions()
			assertEqual(t, f.gitStatus(), "")
		})
	}
}

func TestGitHooks_CancellationKillsProcessGroup(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	f := newWorkspaceFixture(t)
	f.InstallHook("pre-commit", hangingHookScript)
	before := f.snapshotWithGitState()
	ctx, cancel := context.WithCancel(t.Context())
	go func() { f.waitForPIDs(); cancel() }()
	if _, err := runner.Run(ctx, f.stateDir, f.request); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	f.assertNoOrphans()
	f.assertNoTempFiles()
	assertSameFiles(t, f.snapshotWithGitState(), before)
}

func TestGitHooks_BackgroundJobIsKilled(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	f := newCommitFixture(t)
	f.editAsSession("a.txt", "changed")
	f.InstallHook("pre-commit", "sleep 600 & echo $$ $! >.git/pids")
	f.assertCommitted(f.runActions(), "a.txt")
	f.assertNoOrphans()
}

func TestGitHooks_OnlySelectedFilesAreCommitted(t *testing.T) {
	t.Parallel()
	f := newCommitFixture(t)
	f.WriteFile("b.txt", "mine")
	f.WriteFile("untracked.txt", "mine")
	f.editAsSession("a.txt", "one\n")
	f.InstallHook("pre-commit", "tr a-z A-Z <a.txt >.git/up; cat .git/up >a.txt; git add --all")
	report := f.runActions()
	f.assertCommitted(report, "a.txt")
	assertSkipped(t, report, "untracked.txt: the pre-commit hook staged it")
	f.editAsSession("a.txt", "ONE\ntwo\n")
	f.assertCommitted(f.runActions(), "a.txt")
	assertEqual(t, f.RunGit("show", "HEAD:a.txt"), "ONE\nTWO")
	assertEqual(t, f.gitStatus(), " M b.txt\n?? untracked.txt")
}

func TestGitHooks_ExternalEditOfRewrittenFileIsExcluded(t *testing.T) {
	t.Parallel()
	f := newCommitFixture(t)
	f.request.IsPartial = true
	f.editAsSession("a.txt", "one\n")
	f.InstallHook("pre-commit", "tr a-z A-Z <a.txt >.git/up; cat .git/up >a.txt; git add a.txt")
	f.assertCommitted(f.runActions(), "a.txt")
	f.InstallHook("pre-commit", "")
	f.WriteFile("a.txt", "ONE\ntheirs\n")
	f.editAsSession("a.txt", "ONE\ntheirs\ntwo\n")
	f.editAsSession("b.txt", "changed\n")
	report := f.runActions()
	f.assertCommitted(report, "b.txt")
	assertSkipped(t, report, "a.txt: someone else changed it")
	assertEqual(t, f.gitStatus(), " M a.txt")
}

func TestGitHooks_EditDuringHookIsExternal(t *testing.T) {
	t.Parallel()
	f := newCommitFixture(t)
	f.editAsSession("a.txt", "one\n")
	f.InstallHook("pre-commit", "echo ONE >a.txt; git add a.txt; echo theirs >>a.txt")
	f.assertCommitted(f.runActions(), "a.txt")
	f.InstallHook("pre-commit", "")
	f.editAsSession("a.txt", "ONE\ntheirs\ntwo\n")
	assertSkipped(t, f.runActions(), "a.txt: someone else changed it")
	assertEqual(t, f.RunGit("show", "HEAD:a.txt"), "ONE")
}

func TestCommit_KeepsConcurrentCommit(t *testing.T) {
	t.Parallel()
	f := newWorkspaceFixture(t)
	f.InstallHook("pre-commit", `[ -e theirs.txt ] && exit
unset GIT_INDEX_FILE; echo x >theirs.txt; git add theirs.txt; git commit --quiet --no-verify -m Theirs`)
	f.runActions()
	assertEqual(t, f.RunGit("log", "--format=%s", "-1", "HEAD^"), "Theirs")
	assertEqual(t, f.RunGit("show", "HEAD:theirs.txt")+f.gitStatus(), "x")
	assertEqual(t, strings.Count(f.ReadFile("events.yaml"), "task_completed"), 1)
}

func TestCommit_KeepsConcurrentStaging(t *testing.T) {
	t.Parallel()
	f := newCommitFixture(t)
	f.editAsSession("a.txt", "changed")
	f.InstallHook("pre-commit", `unset GIT_INDEX_FILE; echo x >>b.txt; git add b.txt`)
	f.assertCommitted(f.runActions(), "a.txt")
	assertEqual(t, f.gitStatus(), "M  b.txt")
}

func TestCommit_KeepsForeignGitLock(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	for _, lock := range []string{".git/index.lock", ".git/refs/heads/main.lock"} {
		t.Run(lock, func(t *testing.T) {
			t.Parallel()
			f := newWorkspaceFixture(t)
			f.InstallHook("pre-commit", "echo theirs >"+lock)
			f.assertRunFails(true, "held by another git process")
			assertEqual(t, f.ReadFile(lock), "theirs\n")
		})
	}
}
