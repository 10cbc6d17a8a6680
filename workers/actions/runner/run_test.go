package runner_test

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/workers/actions/actionstest"
	"github.com/hookwake/hookwake/workers/actions/runner"
)

func eventsArchivePath() string {
	return "events-archive/" + time.Now().UTC().Format("2006-01") + ".yaml"
}

func TestRun_AppliesAllActionsIdempotently(t *testing.T) {
	t.Parallel()
	f := newWorkspaceFixture(t)
	original := actionstest.WorkspaceFiles()
	original["events.yaml"] = f.ReadFile("events.yaml")
	result, err := runner.Run(t.Context(), f.stateDir, f.request)
	assertNoError(t, err)
	oldEvent := "- timestamp: '2020-01-01T09:00:00Z'\n  type: agent_start\n"
	use := func(skill string) string {
		return "  - timestamp: \"NOW\"\n    task_id: TASK-7\n    skill: " + skill + "\n    result: success\n    session_id: session-1\n"
	}
	counters := func(skill, n string) string {
		return "  - name: " + skill + "\n    usage_count: " + n + "\n    success_count: " + n + "\n    failure_count: 0\n    first_used: \"NOW\"\n    last_used: \"NOW\"\n"
	}
	for path, expected := range map[string]string{
		"queue.yaml": strings.NewReplacer(`"in_progress"`, `"completed"`,
			"\"run-0042\"\n", "\"run-0042\"\n    completed_at: \"NOW\"\n    completed_by: \"run-0042\"\n").Replace(original["queue.yaml"]),
		actionstest.CompletedDir + "/task.md": strings.Replace(original[actionstest.ActiveDir+"/task.md"], "in_progress", "completed", 1),
		"events.yaml": strings.TrimPrefix(original["events.yaml"], oldEvent) +
			"- timestamp: 'NOW'\n  type: task_completed\n  task_id: TASK-7\n  agent: executor\n  run_id: run-0042\n  session_id: session-1\n",
		eventsArchivePath(): oldEvent,
		"STATE.yaml": "# Kept by hand.\ntasks:\n  active:\n    - id: TASK-70\n      title: Print receipts\n  completed:\n" +
			"    - id: TASK-7\n      title: Round prices to whole cents\n      completed_at: \"NOW\"\n      completed_by: run-0042\n",
		"skill-usage.yaml": "usage_log:\n" + use("pdf") + use("review") + use("review") + "skills:\n" + counters("pdf", "1") + counters("review", "2") +
			"metadata:\n  total_invocations: 3\n  last_updated: \"NOW\"\n",
		actionstest.ArchivedDir + "/metadata.yaml": "loop:\n  agent: executor\n  timestamp_end: \"NOW\"\n  duration_seconds: 90\n  session_outcome: done\n  tokens:\n" +
			"    input: 10\n    output: 20\n    cache_creation: 30\n    cache_read: 40\n    total: 100\nstate:\n  task_claimed: TASK-7\n  task_status: completed\n",
	} {
		assertEqual(t, f.ReadFile(path), strings.ReplaceAll(expected, "NOW", f.endTimestamp()))
	}
	assertEqual(t, f.gitStatus(), "")
	f.RunGit("diff-index", "--quiet", "HEAD")
	assertEqual(t, f.RunGit("log", "-1", "--format=%B"), "TASK-7: Round prices to whole cents\n\nHookwake-Session: session-1")
	assertEqual(t, result.Report.Commit, f.RunGit("rev-parse", "HEAD"))
	assertEqual(t, result.Report.Task, actionstest.TaskID)
	assertEqual(t, result.Report.RunDir, f.Path(actionstest.ArchivedDir))
	assertEqual(t, len(result.Report.Skipped), 0)
	expected := []events.Finding{
		{Category: events.Runbook, Score: 0.9, Text: actionstest.Learning, Confident: true},
		{Category: events.Decision, Score: 0.9, Text: "How to hold prices: Integers that count cents. Sums are then exact.", Confident: true},
	}
	if !reflect.DeepEqual(result.Learnings, expected) {
		t.Fatalf("learnings = %+v", result.Learnings)
	}

	done := f.snapshotWithGitState()
	again, err := runner.Run(t.Context(), f.stateDir, f.request)
	if err != nil || !reflect.DeepEqual(again, result) {
		t.Fatalf("the same job gave %+v, %v", again, err)
	}
	assertEqual(t, len(f.runActions().Done), 0)
	assertNoError(t, runner.ForgetSession(f.stateDir, f.request.Session))
	assertEqual(t, len(f.runActions().Done), 0)
	assertSameFiles(t, f.snapshotWithGitState(), done)
}

func TestRun_AppliesOnlyNewChangesAfterResume(t *testing.T) {
	t.Parallel()
	f := newWorkspaceFixture(t)
	f.editAsSession("queue.yaml", f.ReadFile("queue.yaml")+"# checked\n")
	f.runActions()
	f.WriteFile(actionstest.RunDir+"/metadata.yaml", "task_id: TASK-70\nstatus: completed\n") // a new run took the old name
	f.editAsSession(actionstest.SourceFile, "package shop\n\ntype Cents int64\n")
	f.editAsSession("queue.yaml", f.ReadFile("queue.yaml")+"# checked again\n")
	f.request.Skills = append(f.request.Skills, "pdf")
	f.request.Ended = f.request.Ended.Add(time.Minute)
	report := f.runActions()
	f.assertCommitted(report, actionstest.SourceFile, "queue.yaml", "skill-usage.yaml", actionstest.ArchivedDir+"/metadata.yaml")
	assertEqual(t, report.Task, "")
	assertEqual(t, f.gitStatus(), "?? "+actionstest.RunDir+"/metadata.yaml")
	assertContains(t, f.ReadFile("skill-usage.yaml"), "total_invocations: 4")
	assertContains(t, f.ReadFile(actionstest.ArchivedDir+"/metadata.yaml"), "duration_seconds: 150")
	assertEqual(t, strings.Count(f.ReadFile("events.yaml"), "task_completed"), 1)
}

func TestRun_CommitsDeferredChangesLater(t *testing.T) {
	t.Parallel()
	f := newWorkspaceFixture(t)
	f.RunGit("switch", "--quiet", "--create", "side")
	assertSkipped(t, f.runActions(), "the branch changed from main to side")
	f.RunGit("switch", "--quiet", "main")
	assertEqual(t, f.runActions().Commit, f.RunGit("rev-parse", "HEAD"))
	assertEqual(t, f.gitStatus(), "")
}

func TestManualRun_CommitsOnBranchOfEdits(t *testing.T) {
	t.Parallel()
	f := newCommitFixture(t)
	f.RunGit("switch", "--quiet", "--create", "side")
	f.editAsSession("a.txt", "changed")
	assertSkipped(t, f.runActions(), "the branch changed from main to side")
	f.request.IsManual = true
	f.RunGit("switch", "--quiet", "--create", "third")
	assertSkipped(t, f.runActions(), "the branch changed from main to third")
	f.RunGit("switch", "--quiet", "side")
	f.assertCommitted(f.runActions(), "a.txt")
}

func TestManualRun_CommitsEditsFromDetachedHead(t *testing.T) {
	t.Parallel()
	f := newCommitFixture(t)
	f.RunGit("switch", "--quiet", "--detach")
	f.request.Location.Branch = ""
	f.editAsSession("a.txt", "changed")
	f.RunGit("switch", "--quiet", "--create", "rescue")
	assertSkipped(t, f.runActions(), "the branch changed")
	f.request.IsManual = true
	f.assertCommitted(f.runActions(), "a.txt")
}

func TestRun_AddsUncommittedChangesToNextCommit(t *testing.T) {
	t.Parallel()
	idle := newFixture(t, actionstest.New(t), "skills", "metrics", "state", "archive", "commit")
	next := *idle
	otherBranch := *idle
	assertSkipped(t, idle.runActions(), "the session changed nothing")
	assertContains(t, idle.gitStatus(), "skill-usage.yaml", actionstest.ArchivedDir)
	otherBranch.request.Session = "session-3"
	otherBranch.request.Location.Env = nil
	otherBranch.request.Location.Branch = "side"
	otherBranch.editAsSession("astray.txt", "x")
	assertSkipped(t, otherBranch.runActions(), "the branch changed")
	next.request.Session = "session-2"
	next.request.Location.Env = nil
	next.editAsSession(actionstest.SourceFile, "package price\n")
	assertEqual(t, next.runActions().Commit, next.RunGit("rev-parse", "HEAD"))
	assertEqual(t, next.gitStatus(), "?? astray.txt")
}

func TestRun_KeepsRunDirectoryReusedByLaterSession(t *testing.T) {
	t.Parallel()
	for asked, task := range map[bool]string{false: actionstest.TaskID, true: ""} {
		f := newWorkspaceFixture(t)
		f.request.Location.Env = map[string]string{"HOOKWAKE_RUN_ID": actionstest.RunID}
		f.request.IsManual = asked
		f.request.OtherSessions = []runner.OtherSession{{Location: f.request.Location, StartedLater: true}}
		assertEqual(t, f.runActions().Task, task)
		assertContains(t, f.ReadFile(metadataFile), actionstest.TaskID)
	}
}

func TestRun_ArchivesCreatedFileWithRunDirectory(t *testing.T) {
	t.Parallel()
	f := newWorkspaceFixture(t)
	assertNoError(t, os.Remove(f.Path(metadataFile)))
	f.CommitAll("No metadata")
	f.runActions()
	assertContains(t, f.RunGit("show", "HEAD:"+actionstest.ArchivedDir+"/metadata.yaml"), "duration_seconds: 90")
	assertEqual(t, f.gitStatus(), "")
}

func TestPlan_IsReadOnlyAndMatchesRun(t *testing.T) {
	t.Parallel()
	f := newWorkspaceFixture(t)
	f.request.IsPartial = true
	f.editAsSession("key.txt", fakeToken())
	f.replaceExternally("queue.yaml", "# set on claiming", "# "+fakeToken())
	before := f.snapshotWithGitState()
	preview, err := runner.Plan(t.Context(), f.stateDir, f.request)
	assertNoError(t, err)
	assertSameFiles(t, f.snapshotWithGitState(), before)
	if entries, _ := os.ReadDir(f.stateDir); len(entries) > 0 || strings.Contains(preview.Diff, fakeToken()) {
		t.Fatalf("state %v, diff %s", entries, preview.Diff)
	}
	assertContains(t, preview.Diff, "--- a/queue.yaml", `-    status: "in_progress"`, `+    status: "completed"`, "--- /dev/null")
	assertEqual(t, preview.Moves[0], runner.Move{From: actionstest.ActiveDir, To: actionstest.CompletedDir})
	report := f.runActions()
	f.assertCommitted(report, preview.Commit...)
	assertEqual(t, strings.Join(report.Skipped, "\n"), strings.Join(preview.Skipped, "\n"))
	assertEqual(t, f.RunGit("log", "-1", "--format=%B"), preview.Message)
}

func TestRun_ReportsEveryFailedPrecondition(t *testing.T) {
	t.Parallel()
	f := newWorkspaceFixture(t)
	f.WriteFile("STATE.yaml", "tasks:\n  active:\n    - id: A\n   title: x\n")
	f.replaceExternally("skill-usage.yaml", "total_invocations: 0", "total_invocations: many")
	f.WriteFile(actionstest.CompletedDir+"/task.md", "# An older one\n")
	f.RunGit("config", "--unset", "user.email")
	f.RunGit("config", "user.useConfigOnly", "true")
	f.assertRunFails(false, "STATE.yaml does not parse: line 4", "skill-usage.yaml: line 4", actionstest.CompletedDir+" already exists", "no identity")
}

func TestRun_RejectsReadOnlyFile(t *testing.T) {
	t.Parallel()
	f := newWorkspaceFixture(t)
	assertNoError(t, os.Chmod(f.Path("queue.yaml"), 0o444))
	f.assertRunFails(false, "queue.yaml is not writable")
}

func TestRun_RejectsPathsOutsideWorkTree(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	link := func(path string) func(*fixture, *actionstest.Repo) {
		return func(f *fixture, outside *actionstest.Repo) {
			assertNoError(f.t, os.RemoveAll(f.Path(path)))
			assertNoError(f.t, os.Symlink(outside.Path(path), f.Path(path)))
		}
	}
	for name, escape := range map[string]func(*fixture, *actionstest.Repo){
		"task id": func(f *fixture, _ *actionstest.Repo) { f.request.Location.Env["HOOKWAKE_TASK_ID"] = "../../src" },
		"run id": func(f *fixture, _ *actionstest.Repo) {
			f.request.Location.Env = map[string]string{"RALF_RUN_ID": "../src"}
		},
		"run directory": func(f *fixture, o *actionstest.Repo) {
			f.request.Location.Env["HOOKWAKE_RUN_DIR"] = o.Path(actionstest.RunDir)
		},
		"git's directory": func(f *fixture, _ *actionstest.Repo) {
			f.request.Location.Env["HOOKWAKE_RUN_DIR"] = f.Path(".git/hooks")
		},
		"workspace":     func(f *fixture, o *actionstest.Repo) { f.request.Location.Env["HOOKWAKE_WORKSPACE"] = o.Dir },
		"setting":       func(f *fixture, o *actionstest.Repo) { f.request.Paths.Completed = o.Path("tasks") },
		"queue link":    link("queue.yaml"),
		"task link":     link(actionstest.ActiveDir),
		"file link":     link(actionstest.ActiveDir + "/task.md"),
		"notes link":    link(actionstest.RunDir + "/LEARNINGS.md"),
		"dangling link": link("tasks/completed"),
	} {
		t.Run(name, func(t *testing.T) {
			f := newWorkspaceFixture(t)
			outside := actionstest.New(t)
			escape(f, outside)
			before := outside.Snapshot()
			f.assertRunFails(false)
			assertSameFiles(t, outside.Snapshot(), before)
		})
	}
}

func TestRun_ReturnsErrBusyWhileLocked(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	for _, path := range []string{".queue.lock", ".events.lock", "."} {
		t.Run(path, func(t *testing.T) {
			t.Parallel()
			f := newWorkspaceFixture(t)
			f.WriteFile(".queue.lock", "")
			f.WriteFile(".events.lock", "")
			held, err := os.Open(f.Path(path))
			assertNoError(t, err)
			assertNoError(t, syscall.Flock(int(held.Fd()), syscall.LOCK_EX))
			f.assertRunFails(true, "holds the lock")
			assertNoError(t, held.Close())
			assertEqual(t, f.runActions().Task, actionstest.TaskID)
		})
	}
}

func TestRollback_KeepsExternalEdits(t *testing.T) {
	t.Parallel()
	f := newWorkspaceFixture(t)
	expected := f.Snapshot()
	f.InstallHook("pre-commit", `echo '# by hand' >>queue.yaml; echo 'mine: 1' >STATE.yaml; echo note >`+actionstest.CompletedDir+`/NOTE.md; exit 1`)
	_, err := runner.Run(t.Context(), f.stateDir, f.request)
	assertContains(t, err.Error(), "the pre-commit hook", "STATE.yaml: edited since")
	assertEqual(t, f.ReadFile("STATE.yaml"), "mine: 1\n")
	assertEqual(t, f.ReadFile(actionstest.ActiveDir+"/NOTE.md"), "note\n")
	actual := f.Snapshot()
	expected["queue.yaml"] += "# by hand\n"
	expected["STATE.yaml"] = actual["STATE.yaml"]
	expected[actionstest.ActiveDir+"/NOTE.md"] = actual[actionstest.ActiveDir+"/NOTE.md"]
	assertSameFiles(t, actual, expected)
}

func TestCleanup_DeletesBackupsAndLedgers(t *testing.T) {
	t.Parallel()
	f := newWorkspaceFixture(t)
	f.runActions()
	countFiles := func(pattern string) int {
		found, _ := filepath.Glob(filepath.Join(f.stateDir, "sessions", "*", pattern))
		return len(found)
	}
	assertNoError(t, runner.DeleteOldBackups(f.stateDir, time.Hour))
	assertEqual(t, countFiles("backups/*/*-queue.yaml"), 1)
	assertNoError(t, runner.DeleteOldBackups(f.stateDir, 0))
	assertEqual(t, countFiles("backups/*"), 0)
	assertEqual(t, countFiles("ledger.json"), 1)
	assertNoError(t, runner.ForgetSession(f.stateDir, "another"))
	assertEqual(t, countFiles("ledger.json"), 1)
	assertNoError(t, runner.ForgetSession(f.stateDir, f.request.Session))
	assertEqual(t, countFiles("*"), 0)
}

func TestValidate_RejectsUnknownAction(t *testing.T) {
	t.Parallel()
	assertNoError(t, runner.ValidateActions(runner.ListActions()))
	assertContains(t, runner.ValidateActions([]string{"task", "push"}).Error(), `"push"`)
}
