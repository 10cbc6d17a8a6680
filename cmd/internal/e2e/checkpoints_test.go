package e2e

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hookwake/hookwake/cmd/internal/testenv"
	"github.com/hookwake/hookwake/workers/actions/actionstest"
	"github.com/hookwake/hookwake/workers/checkpoints"
)

// checkpointFixture is a repository with the commit action, in which simulated sessions run real shell commands.
type checkpointFixture struct {
	*testenv.Environment
	t    *testing.T
	repo *actionstest.Repo
}

func newCheckpointFixture(t *testing.T, setupScript string) checkpointFixture {
	f := checkpointFixture{newEnvironment(t), t, actionstest.NewEmpty(t)}
	f.runScript("mkdir src; seq 1 20 >src/a.txt; echo b >src/b.txt; echo '*.log' >.gitignore; git add -A; git commit -qm Start; " + setupScript)
	f.WriteConfig("%s", formatActionsConfig(f.repo, `["commit"]`))
	return f
}

// runScript runs a script in the scratch repository. The delays keep its file timestamps, which can lag by a clock
// tick, apart from those of the hooks before and after it.
func (f checkpointFixture) runScript(script string) {
	f.t.Helper()
	const clockTick = 12 * time.Millisecond
	time.Sleep(clockTick)
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = f.repo.Dir
	cmd.Env = append(slices.Clone(f.Vars), "GIT_CONFIG_NOSYSTEM=1")
	if output, err := cmd.CombinedOutput(); err != nil {
		f.t.Fatalf("%s: %v\n%s", script, err, output)
	}
}

// startTurn waits for the prompt's checkpoint, for which a real model's latency leaves time.
func (f checkpointFixture) startTurn(session *testenv.Session, prompt string) {
	session.SubmitPrompt(prompt)
	f.RunCLI("sync")
}

func (f checkpointFixture) startSession(prompt string) *testenv.Session {
	session := f.NewSession(f.repo.Dir)
	session.Start()
	f.startTurn(session, prompt)
	return session
}

func (f checkpointFixture) runShellCall(session *testenv.Session, script string) {
	f.t.Helper()
	call := session.BeginToolCall("Bash", object{"command": "./script"})
	f.runScript(script)
	call.Succeed("")
	f.RunCLI("sync")
}

func (f checkpointFixture) endSession(session *testenv.Session) {
	session.FinishTurn("Done.")
	session.End()
	f.RunCLI("sync")
}

// listDiff returns a line for each changed file, with its status and notes.
func (f checkpointFixture) listDiff(args ...string) string {
	var lines []string
	for _, diff := range testenv.RunJSON[[]checkpoints.FileDiff](f.Environment, append([]string{"diff"}, args...)...) {
		lines = append(lines, strings.Join(append([]string{string(diff.Status), diff.Path}, diff.ListNotes()...), " "))
	}
	return strings.Join(lines, "\n")
}

func (f checkpointFixture) assertText(actual, expected string) {
	f.t.Helper()
	if actual != expected {
		f.t.Fatalf("got:\n%s\nexpected:\n%s\nactions:\n%s", actual, expected, f.RunCLI("actions"))
	}
}

func (f checkpointFixture) assertSnapshot(expected map[string]string) {
	f.t.Helper()
	if actual := f.repo.Snapshot(); !maps.Equal(actual, expected) {
		f.t.Fatalf("the work tree is:\n%q\nexpected:\n%q", actual, expected)
	}
}

// readFiles returns the content of every file below dir, by path.
func readFiles(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	err := filepath.WalkDir(dir, func(path string, entry os.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			content, _ := os.ReadFile(path)
			files[path] = string(content)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func TestCheckpoints_ShellChangesAreListedDiffedAndCommitted(t *testing.T) {
	f := newCheckpointFixture(t, "echo mine >notes.txt")
	session := f.startSession("what does this repo do?")
	session.FinishTurn("Nothing yet.")
	f.startTurn(session, "Rename b and fix a")
	session.EditFile("src/new.txt", "new\r\n")
	f.runShellCall(session, "sed -i s/^3$/three/ src/a.txt; git mv src/b.txt 'src/c d.txt'; chmod +x .gitignore; ln -s src/a.txt link; echo x >build.log; echo K=1 >.env")
	session.FinishTurn("Done.")
	f.assertText(f.listDiff("last", "--turn", "1"), "")
	f.assertText(f.listDiff("last"), "added .env no content: it is a secret file\nmodified .gitignore\nadded build.log no content: git ignores it\nadded link\n"+
		"modified src/a.txt\ndeleted src/b.txt\nadded src/c d.txt\nadded src/new.txt")
	assertContains(t, f.RunCLI("show", "last"), "src/c d.txt", "src/a.txt")
	assertContains(t, f.RunCLI("search", "--file", "src/a.txt"), "Rename b and fix a")
	assertCommandFails(t, f.Environment, "the session has 2 turns", "diff", "last", "--turn", "3")

	patchPath := filepath.Join(f.UserHome, "session.patch")
	f.WriteFile(patchPath, f.RunCLI("diff", "last", "--turn", "2"))
	f.repo.RunGit("apply", "--reverse", "--check", patchPath)

	session.End()
	f.RunCLI("sync")
	f.assertText(f.repo.RunGit("status", "--porcelain"), "?? .env\n?? notes.txt")
	f.assertText(f.repo.RunGit("log", "-1", "--format=%s"), "Rename b and fix a")
}

func TestCheckpoints_NeverWriteToRepositoryOrRunItsPrograms(t *testing.T) {
	f := newCheckpointFixture(t, `printf 'crlf\r\n' >src/c.txt; echo '* text=auto filter=spy' >.gitattributes; git add -A; git commit -qm Convert
		for key in filter.spy.clean filter.spy.smudge core.fsmonitor; do git config $key "touch '$HOME/ran'; cat"; done; touch src/*`)
	f.repo.InstallHook("post-index-change", `touch "$HOME/ran"`)
	f.WriteConfig("")
	gitFiles, before := readFiles(t, f.repo.Path(".git")), f.repo.Snapshot()
	session := f.startSession("Remove it")
	f.runShellCall(session, "rm -r src; echo new >new.txt")
	f.endSession(session)
	f.RunCLI("undo", "last", "--yes")
	f.assertSnapshot(before)
	if _, err := os.Stat(filepath.Join(f.UserHome, "ran")); err == nil || !maps.Equal(gitFiles, readFiles(t, f.repo.Path(".git"))) {
		t.Error("a program of the repository ran, or .git changed")
	}
}

func TestCheckpoints_CopyNoSecretAndForgetErasesCopies(t *testing.T) {
	f := newCheckpointFixture(t, "")
	f.WriteConfig("")
	other := f.startSession("Look")
	other.FinishTurn("Looked.")
	session := f.startSession("Write")
	f.runShellCall(session, "echo "+secret+" >>src/b.txt; echo PLAIN=envword >.env; echo ignoredword >x.log; echo sessionword >new.txt; truncate -s 17M large.bin")
	f.endSession(session)
	assertContains(t, f.listDiff(session.ID), "src/b.txt no content: it gained a secret", "large.bin no content: it is larger than 16 MiB")
	readHome := func() string { return strings.Join(slices.Collect(maps.Values(readFiles(t, string(f.Home)))), "") }
	assertNotContains(t, readHome(), secret, "envword", "ignoredword")
	assertContains(t, readHome(), "sessionword")
	assertNotContains(t, f.RunCLI("events", "--json"), "sessionword")
	f.RunCLI("forget", session.ID, "--yes")
	if strings.Contains(readHome(), "sessionword") {
		t.Error("forget left a copy in the home")
	}
}

func TestCheckpoints_AreReportedAsMissingOrInexact(t *testing.T) {
	f := newCheckpointFixture(t, "")
	allowDaemon := blockDaemonStart(f.Environment)
	late := f.NewSession(f.repo.Dir)
	late.SubmitPrompt("Fix a")
	call := late.BeginToolCall("Bash", object{"command": "./script"})
	f.runScript("echo more >>src/a.txt")
	call.Succeed("")
	allowDaemon()
	f.endSession(late)
	assertContains(t, f.listDiff(late.ID), "modified src/a.txt inexact: ")
	assertContains(t, f.RunCLI("actions"), "no commit", "src/a.txt: ambiguous")

	outside := f.NewSession().RunSingleTurn("Hello", "Hi.")
	assertCommandFails(t, f.Environment, "is not in a git work tree", "diff", outside.ID)

	f.WriteConfig("[checkpoints]\nenabled = false\n%s", formatActionsConfig(f.repo, `["commit"]`))
	f.RunCLI("stop")
	unobserved := f.startSession("Fix b")
	unobserved.EditFile("new.txt", "new\n")
	f.runShellCall(unobserved, "echo more >>src/b.txt")
	f.endSession(unobserved)
	assertCommandFails(t, f.Environment, "were disabled", "undo", unobserved.ID)
	assertContains(t, f.RunCLI("actions"), "src/b.txt: a shell command may have changed it")
	if countCommits(f.repo) != 0 {
		t.Error("an incomplete commit was made")
	}
}

func TestCommit_IsNotMadeIfItWouldLackChangeOrHoldUserWork(t *testing.T) {
	for name, c := range map[string]struct{ setup, script, userScript, reason string }{
		"formatted a dirty file": {setup: "echo mine >>src/b.txt", script: "echo its >>src/b.txt", reason: "src/b.txt: it held uncommitted changes"},
		"stashed and restored":   {setup: "echo mine >>src/b.txt", script: "git stash -q|git stash pop -q; echo its >>src/b.txt", reason: "src/b.txt: it held uncommitted changes"},
		"renamed the user's":     {setup: "echo mine >notes", script: "mv notes renamed; echo its >>renamed", reason: "renamed: ambiguous"},
		"gained a secret":        {script: "echo " + secret + " >>src/b.txt", reason: "src/b.txt: it would add a secret"},
		"edited during the turn": {script: "true", userScript: "echo mine >>src/b.txt", reason: "src/b.txt: ambiguous"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newCheckpointFixture(t, c.setup)
			bot := startTelegramMock(t, f.Environment, formatActionsConfig(f.repo, `["commit"]`))
			session := f.startSession("Work")
			session.EditFile("new.txt", "new\n")
			for script := range strings.SplitSeq(c.script, "|") {
				f.runShellCall(session, script)
			}
			f.runScript(c.userScript)
			f.endSession(session)
			assertContains(t, f.RunCLI("actions"), "not committed", c.reason)
			f.WaitUntil("the alert", func() bool { return len(getMessageTexts(bot)) > 0 })
			assertContains(t, getMessageTexts(bot)[0], c.reason, "--partial")
			f.assertText(f.repo.RunGit("log", "--format=%s"), "Start")
			f.RunCLI("actions", "run", "last", "--partial")
			f.assertText(f.repo.RunGit("show", "--format=", "--name-only"), "new.txt")
		})
	}
}

func TestUndo_StepsBackKeepsLaterEditsAndIsReversible(t *testing.T) {
	f := newCheckpointFixture(t, "")
	start := f.repo.Snapshot()
	session := f.startSession("First")
	f.runShellCall(session, "rm src/b.txt; mkdir -p src/b.txt/deep; echo x >src/b.txt/deep/x; chmod 600 src/a.txt")
	session.FinishTurn("Done.")
	f.startTurn(session, "Second")
	f.runShellCall(session, "sed -i s/^3$/three/ src/a.txt")
	assertCommandFails(t, f.Environment, "is running a turn", "undo", "last", "--yes")
	session.FinishTurn("Done.")
	f.startTurn(session, "Third")
	session.FinishTurn("Nothing to do.")
	f.RunCLI("sync")

	f.runScript("sed -i s/^three$/mine/ src/a.txt")
	edited := f.repo.Snapshot()
	assertCommandFails(t, f.Environment, "src/a.txt", "undo", "last", "--turn", "1", "--yes")
	f.assertSnapshot(edited)

	f.runScript("sed -i -e s/^mine$/three/ -e s/^15$/mine/ src/a.txt")
	edited = f.repo.Snapshot()
	assertCommandFails(t, f.Environment, "nothing was changed", "undo", "last")
	assertContains(t, f.RunCLI("undo", "last", "--yes"), "from turn 2", "keeps later edits", "--reverse")
	assertContains(t, f.repo.ReadFile("src/a.txt"), "\n3\n", "\nmine\n")
	assertContains(t, f.RunCLI("undo", "last", "--yes"), "from turn 1")
	start["src/a.txt"] = strings.Replace(start["src/a.txt"], "15", "mine", 1)
	f.assertSnapshot(start)
	for range 2 {
		f.RunCLI("undo", "last", "--reverse", "--yes")
	}
	f.assertSnapshot(edited)
}

func TestUndo_RevertsInterruptedCallAndCommitFollows(t *testing.T) {
	f := newCheckpointFixture(t, "")
	session := f.startSession("First")
	session.EditFile("src/b.txt", "first\n")
	session.FinishTurn("Done.")
	before := f.repo.Snapshot()
	f.startTurn(session, "Second")
	call := session.BeginToolCall("Bash", object{"command": "./script"})
	f.runScript("rm -r src")
	time.Sleep(2 * time.Millisecond) // record timestamps have millisecond resolution
	call.Deny("Interrupted")
	session.AppendRecord("user", object{"message": object{"content": "[Request interrupted by user for tool use]"}})
	f.RunCLI("undo", "last", "--yes")
	f.assertSnapshot(before)
	f.RunCLI("actions", "run", "last")
	f.assertText(f.repo.RunGit("show", "--format=%s", "--name-only"), "First\n\nsrc/b.txt")
}
