package runner_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hookwake/hookwake/workers/actions/actionstest"
	"github.com/hookwake/hookwake/workers/actions/runner"
)

func TestCommit_SeparatesSessionsAndKeepsStagedChanges(t *testing.T) {
	t.Parallel()
	f := newCommitFixture(t)
	other := *f
	other.request.Session = "session-2"
	f.WriteFile("staged.txt", "one\n")
	f.RunGit("add", "staged.txt")
	f.WriteFile("staged.txt", "one\ntwo\n")
	f.WriteFile("untracked.txt", "u\n")
	f.editAsSession("a.txt", "first\n")
	other.editAsSession("b.txt", "second\n")
	f.assertCommitted(f.runActions(), "a.txt")
	assertEqual(t, f.RunGit("log", "-1", "--format=%an %s %(trailers:key=Hookwake-Session,valueonly)"), "Test Fix the totals session-1")
	assertEqual(t, f.gitStatus(), " M b.txt\nAM staged.txt\n?? untracked.txt")
	f.assertCommitted(other.runActions(), "b.txt")
	assertEqual(t, f.RunGit("show", ":staged.txt"), "one")
}

func TestCommit_SerializesConcurrentSessions(t *testing.T) {
	t.Parallel()
	f := newCommitFixture(t)
	var group sync.WaitGroup
	for _, name := range []string{"p", "q", "r"} {
		request := f.request
		request.Session = name
		request.Files = append(request.Files, f.WriteFile(name, name))
		group.Go(func() {
			_, err := runner.Run(t.Context(), f.stateDir, request)
			for isBusy(err) {
				_, err = runner.Run(t.Context(), f.stateDir, request)
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	assertEqual(t, f.RunGit("rev-list", "--count", "HEAD")+f.gitStatus(), "4")
}

func TestCommit_ExcludesUnsafeFiles(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	const dirty, changed, staged = "it held uncommitted changes", "someone else changed it", "it has staged changes"
	for name, c := range map[string]struct {
		prepare func(*fixture)
		reason  string
	}{
		"dirty before":     {func(f *fixture) { f.WriteFile("b.txt", "mine\n"); f.editAsSession("b.txt", "mine\nits\n") }, dirty},
		"untracked before": {func(f *fixture) { f.WriteFile("c.txt", "mine\n"); f.editAsSession("c.txt", "mine\nits\n") }, dirty},
		"deleted before":   {func(f *fixture) { assertNoError(f.t, os.Remove(f.Path("b.txt"))); f.editAsSession("b.txt", "its\n") }, dirty},
		"new line ends":    {func(f *fixture) { f.WriteFile("b.txt", "b\r\n"); f.editAsSession("b.txt", "b\r\nits\r\n") }, dirty},
		"changed since":    {func(f *fixture) { f.editAsSession("b.txt", "its\n"); f.WriteFile("b.txt", "its\nmine\n") }, changed},
		"changed between": {func(f *fixture) {
			f.editAsSession("b.txt", "1")
			f.WriteFile("b.txt", "12")
			f.editAsSession("b.txt", "123")
		}, changed},
		"partly staged": {func(f *fixture) {
			f.WriteFile("b.txt", "staged\n")
			f.RunGit("add", "b.txt")
			f.WriteFile("b.txt", "b\n")
			f.editAsSession("b.txt", "its\n")
		}, staged},
		"staged mode":    {func(f *fixture) { f.RunGit("update-index", "--chmod=+x", "b.txt"); f.editAsSession("b.txt", "its\n") }, staged},
		"staged removal": {func(f *fixture) { f.RunGit("rm", "--cached", "b.txt"); f.editAsSession("b.txt", "its\n") }, staged},
		"a staged file at its directory's path": {func(f *fixture) {
			f.WriteFile("notes", "only in the index")
			f.RunGit("add", "notes")
			assertNoError(f.t, os.Remove(f.Path("notes")))
			f.editAsSession("notes/a.md", "x")
		}, "a file where it needs a directory"},
		"a tracked file at its directory's path": {func(f *fixture) { assertNoError(f.t, os.Remove(f.Path("b.txt"))); f.editAsSession("b.txt/x", "x") }, "a file where it needs a directory"},
		"hidden":                                 {func(f *fixture) { f.RunGit("update-index", "--skip-worktree", "b.txt"); f.editAsSession("b.txt", "x") }, "skip-worktree"},
		"ignored":                                {func(f *fixture) { f.WriteFile(".git/info/exclude", "*.log\n"); f.editAsSession("x.log", "x") }, "git ignores it"},
		"secret":                                 {func(f *fixture) { f.editAsSession("b.txt", "token = "+fakeToken()+"\n") }, "it would add a secret"},
		"secret file":                            {func(f *fixture) { f.editAsSession(".env", "A=1") }, "it is a secret file"},
		"unknown before":                         {func(f *fixture) { f.editAsSession("b.txt", "x"); f.request.Files[1].Before = "" }, "not known"},
		"inner repo":                             {func(f *fixture) { f.RunGit("init", "--quiet", "inner"); f.editAsSession("inner/x", "x") }, "another repository"},
		"git's own":                              {func(f *fixture) { f.editAsSession(".git/description", "x") }, "outside this work tree"},
		"outside":                                {func(f *fixture) { f.editAsSession("../elsewhere", "x") }, "outside this work tree"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newCommitFixture(t)
			f.editAsSession("a.txt", "changed\n")
			c.prepare(f)
			files := f.Snapshot()
			status := f.gitStatus()
			report := f.runActions()
			if isListedOnly := slices.Contains([]string{"ignored", "secret file", "inner repo", "git's own", "outside"}, name); !isListedOnly {
				assertEqual(t, report.Commit, "")
				assertContains(t, strings.Join(report.Blockers, "\n"), c.reason)
				f.request.IsPartial = true
				report = f.runActions()
			}
			f.assertCommitted(report, "a.txt")
			assertSkipped(t, report, c.reason)
			assertSameFiles(t, f.Snapshot(), files)
			assertEqual(t, f.gitStatus(), strings.TrimPrefix(strings.TrimPrefix(status, " M a.txt"), "\n"))
		})
	}
}

func TestCommit_IncludesSessionChanges(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	renormalize := func(f *fixture) {
		f.CommitAll("Convert")
		assertNoError(f.t, os.Remove(f.Path("b.txt")))
		f.RunGit("checkout", "--", "b.txt")
	}
	for name, c := range map[string]struct {
		prepare func(*fixture)
		stored  string
	}{
		"autocrlf": {func(f *fixture) {
			f.RunGit("config", "core.autocrlf", "true")
			renormalize(f)
			f.editAsSession("b.txt", f.ReadFile("b.txt")+"its\r\n")
		}, "b\nits"},
		"text=auto over a CRLF copy": {func(f *fixture) {
			f.WriteFile(".git/info/attributes", "* text=auto\n")
			f.WriteFile("b.txt", "b\r\n")
			f.editAsSession("b.txt", "b\r\nits\r\n")
		}, "b\nits"},
		"filter": {func(f *fixture) {
			f.RunGit("config", "filter.case.clean", "tr a-z A-Z")
			f.RunGit("config", "filter.case.smudge", "tr A-Z a-z")
			f.WriteFile(".git/info/attributes", "b.txt filter=case\n")
			f.RunGit("add", "--renormalize", ".")
			renormalize(f)
			f.editAsSession("b.txt", f.ReadFile("b.txt")+"its\n")
		}, "B\nITS"},
		"tracked though ignored": {func(f *fixture) { f.WriteFile(".git/info/exclude", "b.txt\n"); f.editAsSession("b.txt", "its") }, "its"},
		"staged by the session":  {func(f *fixture) { f.editAsSession("b.txt", "its"); f.RunGit("add", "b.txt") }, "its"},
		"staged half way": {func(f *fixture) {
			f.editAsSession("b.txt", "one")
			f.RunGit("add", "b.txt")
			f.editAsSession("b.txt", "two")
		}, "two"},
		"split index": {func(f *fixture) { f.RunGit("update-index", "--split-index"); f.editAsSession("b.txt", "its") }, "its"},
		"secret already there": {func(f *fixture) {
			f.WriteFile("b.txt", fakeToken()+"\n")
			f.CommitAll("Oops")
			f.editAsSession("b.txt", fakeToken()+"\nits")
		}, fakeToken() + "\nits"},
		"through a link": {func(f *fixture) {
			assertNoError(f.t, os.Symlink("b.txt", f.Path("link")))
			f.CommitAll("Link")
			f.editAsSession("link", "its")
		}, "its"},
		"after someone else's committed change": {func(f *fixture) {
			f.editAsSession("b.txt", "one")
			f.WriteFile("b.txt", "one, theirs")
			f.CommitAll("Theirs")
			f.editAsSession("b.txt", "one, theirs, two")
		}, "one, theirs, two"},
		"after the session's own commit": {func(f *fixture) {
			f.editAsSession("b.txt", "one")
			f.CommitAll("Half way")
			f.editAsSession("b.txt", "two")
		}, "two"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newCommitFixture(t)
			c.prepare(f)
			f.assertCommitted(f.runActions(), "b.txt")
			assertEqual(t, f.RunGit("show", "HEAD:b.txt"), c.stored)
			assertEqual(t, f.gitStatus(), "")
		})
	}
}

func TestCommit_HandlesSpecialPathsOnUnbornBranch(t *testing.T) {
	t.Parallel()
	f := newFixture(t, actionstest.NewEmpty(t), "commit")
	f.request.Location.Env = nil
	f.request.FirstPrompt = "# use " + fakeToken() + " \x1b[31m" + strings.Repeat("é", 100)
	names := []string{"*", ":(top)x", ":!y", "-rf", "a b", "new\nline", `q"uo\te`, "[ab].txt", "ü/$(x)", "HEAD"}
	for _, name := range names {
		f.editAsSession(name, name)
	}
	f.WriteFile("a.txt", "the user's")
	f.assertCommitted(f.runActions(), names...)
	assertEqual(t, f.gitStatus(), "?? a.txt")
	subject := f.RunGit("log", "--format=%s")
	if strings.Contains(subject, fakeToken()[:8]) || strings.Contains(subject, "\x1b") || len([]rune(subject)) != 72 {
		t.Fatalf("subject %q", subject)
	}
}

func TestCommit_KeepsTrackedFileModes(t *testing.T) {
	t.Parallel()
	f := newCommitFixture(t)
	f.editAsSession("a.txt", "changed")
	f.editAsSession("run.sh", "echo")
	assertNoError(t, os.Chmod(f.Path("a.txt"), 0o755))
	assertNoError(t, os.Chmod(f.Path("run.sh"), 0o755))
	f.runActions()
	assertEqual(t, f.RunGit("ls-tree", "--format=%(objectmode)", "HEAD"), "100644\n100644\n100755")
}

func TestCommit_SkipsUnsafeRepositoryStates(t *testing.T) {
	t.Parallel()
	diverge := func(f *fixture, verb string) {
		f.RunGit("switch", "--quiet", "--create", "side")
		f.WriteFile("b.txt", "side\n")
		f.CommitAll("Side")
		f.RunGit("switch", "--quiet", "main")
		f.WriteFile("b.txt", "main\n")
		f.CommitAll("Main")
		if exec.Command("git", "-C", f.Dir, verb, "side").Run() == nil {
			f.t.Fatal("no conflict")
		}
	}
	for reason, prepare := range map[string]func(*fixture){
		"a merge is in progress":  func(f *fixture) { diverge(f, "merge") },
		"a rebase is in progress": func(f *fixture) { diverge(f, "rebase") },
		"HEAD is detached":        func(f *fixture) { f.RunGit("switch", "--quiet", "--detach") },
		"the branch changed":      func(f *fixture) { f.RunGit("switch", "--quiet", "--create", "side") },
	} {
		t.Run(reason, func(t *testing.T) {
			f := newCommitFixture(t)
			prepare(f)
			f.editAsSession("a.txt", "changed\n")
			before := f.snapshotWithGitState()
			assertSkipped(t, f.runActions(), reason)
			assertSameFiles(t, f.snapshotWithGitState(), before)
		})
	}
}

func TestCommit_DoesNotRefreshIndexWhenReading(t *testing.T) {
	t.Parallel()
	f := newCommitFixture(t)
	f.WriteFile("a.txt", "mine")
	f.editAsSession("a.txt", "mine and its")
	assertNoError(t, os.Chtimes(f.Path("b.txt"), time.Time{}, time.Now().Add(-time.Hour)))
	before := f.snapshotWithGitState()
	_, err := runner.Plan(t.Context(), f.stateDir, f.request)
	assertNoError(t, err)
	assertSkipped(t, f.runActions(), "a.txt: it held")
	assertSameFiles(t, f.snapshotWithGitState(), before)
}

func TestCommit_IsolatesWorkTrees(t *testing.T) {
	t.Parallel()
	f := newCommitFixture(t)
	f.RunGit("worktree", "add", "--quiet", "-b", "side", ".trees/side")
	second := *f
	second.request.Session = "session-2"
	second.request.Location.Dir = f.Path(".trees/side")
	second.request.Location.Branch = "side"
	second.editAsSession(".trees/side/a.txt", "side\n")
	assertEqual(t, second.runActions().Commit, f.RunGit("rev-parse", "side"))
	assertEqual(t, f.RunGit("-C", ".trees/side", "status", "--porcelain")+f.RunGit("show", "main:a.txt"), "a")

	// The first tree now looks as if it undid the second's change.
	f.RunGit("-C", ".trees/side", "update-ref", "refs/heads/main", "side")
	before := f.snapshotWithGitState()
	assertSkipped(t, f.runActions(), "the session changed nothing")
	assertSameFiles(t, f.snapshotWithGitState(), before)
	f.editAsSession("a.txt", "a\nmore\n")
	f.editAsSession("b.txt", "more\n")
	f.request.IsPartial = true
	f.assertCommitted(f.runActions(), "b.txt")
	assertEqual(t, f.RunGit("show", "main:a.txt"), "side")

	f.RunGit("worktree", "remove", ".trees/side")
	assertSkipped(t, second.runActions(), "no longer exists")
}

func TestCommit_ExcludesExternalChangesInMovedDirectory(t *testing.T) {
	t.Parallel()
	f := newWorkspaceFixture(t)
	f.replaceExternally(actionstest.ActiveDir+"/PLAN.md", "Round", "Mine: round")
	f.replaceExternally("events.yaml", "agent_start", "agent_stop")
	f.WriteFile(actionstest.ActiveDir+"/scratch.txt", "mine")
	assertSkipped(t, f.runActions(), "PLAN.md: it held", "scratch.txt: it held", "it goes with events.yaml")
	assertEqual(t, f.gitStatus(), " M events.yaml\n D "+actionstest.ActiveDir+"/PLAN.md\n?? "+eventsArchivePath()+
		"\n?? "+actionstest.CompletedDir+"/PLAN.md\n?? "+actionstest.CompletedDir+"/scratch.txt")
}

func TestCommit_ExcludesExternalEditAfterResume(t *testing.T) {
	t.Parallel()
	f := newCommitFixture(t)
	f.editAsSession("a.txt", "1")
	f.editAsSession("b.txt", "1")
	f.runActions()
	f.WriteFile("b.txt", "1 mine")
	f.editAsSession("a.txt", "a\n") // back to how it began
	f.editAsSession("b.txt", "1 mine 2")
	f.request.IsPartial = true
	f.assertCommitted(f.runActions(), "a.txt")
}

func TestCommit_SignsWhenConfigured(t *testing.T) {
	t.Parallel()
	f := newCommitFixture(t)
	f.editAsSession("a.txt", "changed")
	key := filepath.Join(t.TempDir(), "key")
	f.RunGit("config", "commit.gpgSign", "true")
	f.RunGit("config", "gpg.format", "ssh")
	f.RunGit("config", "user.signingKey", key)
	f.assertRunFails(false, "git commit-tree")
	if err := exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key).Run(); err != nil {
		t.Skip("no ssh-keygen: ", err)
	}
	assertContains(t, f.RunGit("cat-file", "commit", f.runActions().Commit), "BEGIN SSH SIGNATURE")
}

func TestCommit_KeepsStagedModeOfNewFile(t *testing.T) {
	t.Parallel()
	f := newCommitFixture(t)
	f.editAsSession("run.sh", "echo")
	f.RunGit("add", "--chmod=+x", "run.sh")
	f.assertCommitted(f.runActions(), "run.sh")
	assertContains(t, f.RunGit("ls-files", "--stage", "run.sh"), "100755")
}

func TestCommit_DetectsExternalEditAcrossSymlinkAndResume(t *testing.T) {
	t.Parallel()
	f := newCommitFixture(t)
	assertNoError(t, os.Symlink("a.txt", f.Path("link")))
	f.CommitAll("Link")
	f.editAsSession("link", "1")
	f.WriteFile("a.txt", "1 mine")
	f.editAsSession("a.txt", "1 mine 2")
	slices.Reverse(f.request.Files) // the store lists them by name
	f.runActions()
	f.editAsSession("link", "1 mine 2 3")
	assertSkipped(t, f.runActions(), "a.txt: someone else changed it")
	assertEqual(t, f.RunGit("show", "HEAD:a.txt"), "a")
}

func TestCommit_IncludesStashedChangesOnceRestored(t *testing.T) {
	t.Parallel()
	f := newCommitFixture(t)
	f.editAsSession("a.txt", "changed")
	f.RunGit("stash", "--quiet")
	assertSkipped(t, f.runActions(), "a.txt: its changes were stashed")
	f.RunGit("stash", "pop", "--quiet")
	f.assertCommitted(f.runActions(), "a.txt")
}

func TestCommit_RequiresManualRunForEditsFromAnotherBranch(t *testing.T) {
	t.Parallel()
	f := newCommitFixture(t)
	f.RunGit("switch", "--quiet", "--create", "side")
	f.editAsSession("a.txt", "changed")
	f.RunGit("switch", "--quiet", "main")
	assertSkipped(t, f.runActions(), "the branch changed from side to main")
	assertEqual(t, f.gitStatus(), " M a.txt")
	f.request.IsManual = true
	f.assertCommitted(f.runActions(), "a.txt")
}
