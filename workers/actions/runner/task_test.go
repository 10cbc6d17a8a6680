package runner_test

import (
	"os"
	"strings"
	"testing"

	"github.com/hookwake/hookwake/workers/actions/actionstest"
	"github.com/hookwake/hookwake/workers/actions/runner"
)

const taskFile, metadataFile = actionstest.ActiveDir + "/task.md", actionstest.RunDir + "/metadata.yaml"

func TestTask_CompletesOnlyClaimedAndDoneTask(t *testing.T) {
	t.Parallel()
	type env = map[string]string
	run := env{"RALF_RUN_ID": actionstest.RunID}
	unclaimed := [3]string{"queue.yaml", `"run-0042"`, `""`}
	open := [3]string{taskFile, "- [x] T", "- [x] Tests\n  - [ ] T"}
	nameless := [3]string{metadataFile, "TASK-7", "null"}
	byAgent := func(at string) [3]string {
		return [3]string{"queue.yaml", `"run-0042"`, "bot-1\n    claimed_at: " + at}
	}
	for name, c := range map[string]struct {
		env     env
		edits   [][3]string
		skipped string
	}{
		"by environment":        {env: env{"BB5_TASK_ID": "TASK-7"}, edits: [][3]string{unclaimed}},
		"by run metadata":       {env: run, edits: [][3]string{unclaimed}},
		"by the queue":          {env: run, edits: [][3]string{nameless}},
		"by session id":         {edits: [][3]string{{"queue.yaml", "run-0042", "session-1"}}},
		"by agent id":           {env: env{"RALF_AGENT_ID": "bot-1"}, edits: [][3]string{byAgent("2020-01-01T00:00:00Z")}},
		"agent's later claim":   {env: env{"RALF_AGENT_ID": "bot-1"}, edits: [][3]string{byAgent("2999-01-01T00:00:00Z")}, skipped: "claimed no task"},
		"only mentioned":        {skipped: "claimed no task"},
		"a prefix of its id":    {env: env{"RALF_TASK_ID": "TASK"}, skipped: "not shown done"},
		"done by the run alone": {env: run, edits: [][3]string{open}},
		"open criteria":         {env: run, edits: [][3]string{open, {metadataFile, "completed", "partial"}}, skipped: "1 of its 2 criteria are open"},
		"a failed run":          {env: run, edits: [][3]string{{metadataFile, "completed", "failed"}}, skipped: "the run's status is failed"},
		"no criteria":           {env: env{"RALF_TASK_ID": "TASK-7"}, edits: [][3]string{{taskFile, "Success Criteria", "Notes"}}, skipped: "not shown done"},
		"another task's status": {env: env{"RALF_TASK_ID": "TASK-70", "RALF_RUN_ID": actionstest.RunID}, skipped: "TASK-70 is not shown done"},
		"taken over":            {env: run, edits: [][3]string{{"queue.yaml", "run-0042", "run-0043"}}, skipped: "now claimed by run-0043"},
		"cancelled":             {env: run, edits: [][3]string{{taskFile, "in_progress", "Cancelled"}}, skipped: "was cancelled"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, actionstest.New(t), "task")
			f.request.Location.Env = c.env
			f.request.FirstPrompt = "Finish TASK-7"
			for _, edit := range c.edits {
				f.replaceExternally(edit[0], edit[1], edit[2])
			}
			before := f.Snapshot()
			report := f.runActions()
			if c.skipped != "" {
				assertSkipped(t, report, c.skipped)
				assertSameFiles(t, f.Snapshot(), before)
				return
			}
			assertEqual(t, report.Task, actionstest.TaskID)
			assertContains(t, f.ReadFile(actionstest.CompletedDir+"/task.md"), "**Status:** completed\n")
			assertContains(t, f.ReadFile("queue.yaml"), `status: "completed"  # set`, `status: "pending"`)
		})
	}
}

func TestTask_SupportsEveryQueueFormat(t *testing.T) {
	t.Parallel()
	for name, c := range map[string][2]string{
		"dashes in column 0": {
			"tasks:\n- id: TASK-70\n  status: pending\n- id: TASK-7\n  status: pending\n  title: A long title that\n    is folded\n  blocks:\n  - TASK-70\n# NOTE\nqueue_metadata:\n  completed: 3\n",
			"tasks:\n- id: TASK-70\n  status: pending\n- id: TASK-7\n  status: completed\n  title: A long title that\n    is folded\n  blocks:\n  - TASK-70\n  completed_at: \"NOW\"\n  completed_by: run-0042\n# NOTE\nqueue_metadata:\n  completed: 3\n",
		},
		"claim after a banner": {
			"tasks:\n  - id: 'TASK-7'\n    status: 'pending'\n\n  # == ÉTÉ ==\n\n    claimed_by: 'dev'\n  - id: 'TASK-8'",
			"tasks:\n  - id: 'TASK-7'\n    status: 'completed'\n\n  # == ÉTÉ ==\n\n    claimed_by: 'dev'\n    completed_at: 'NOW'\n    completed_by: 'run-0042'\n  - id: 'TASK-8'",
		},
		"planner": {
			"queue:\n  - task_id: TASK-7\n    completed_at:   # later\n    status: in_progress\nmetadata:\n  notes: |\n    ✅ TASK-7\n    status: in_progress\n",
			"queue:\n  - task_id: TASK-7\n    completed_at: \"NOW\"   # later\n    status: completed\n    completed_by: run-0042\nmetadata:\n  notes: |\n    ✅ TASK-7\n    status: in_progress\n",
		},
		"control record": {
			"next_task: TASK-7\nstatus: executing  # waiting | executing\nactive_execution:\n  task_id: \"TASK-7\"\n  claimed_by: run-0042  # a run\nheartbeat:\n  status: executing\n",
			"next_task: null\nstatus: waiting  # waiting | executing\nactive_execution:\n  task_id: null\n  claimed_by: null  # a run\nheartbeat:\n  status: executing\n",
		},
		"empty": {"queue: []\n", "queue: []\n"},
	} {
		for lineEnding, encode := range map[string]func(string) string{
			"LF":           func(s string) string { return s },
			"BOM and CRLF": func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") },
		} {
			t.Run(name+" "+lineEnding, func(t *testing.T) {
				f := newFixture(t, actionstest.New(t), "task")
				f.WriteFile("queue.yaml", encode(c[0]))
				f.runActions()
				assertEqual(t, f.ReadFile("queue.yaml"), encode(strings.ReplaceAll(c[1], "NOW", f.endTimestamp())))
			})
		}
	}
}

func TestTask_FailsOnInvalidWorkspace(t *testing.T) {
	t.Parallel()
	for expected, corrupt := range map[string]func(*fixture){
		"queue.yaml does not parse: line 3": func(f *fixture) { f.WriteFile("queue.yaml", "queue:\n  - task_id: x\n    title: {TITLE} of {KIND}\n") },
		"lists TASK-7 twice":                func(f *fixture) { f.replaceExternally("queue.yaml", `id: "TASK-70"`, `id: "TASK-7"`) },
		"has no directory":                  func(f *fixture) { assertNoError(f.t, os.RemoveAll(f.Path(actionstest.ActiveDir))) },
		"match the task id TASK-7":          func(f *fixture) { f.WriteFile("tasks/active/TASK-7-again/task.md", "# TASK-7: Again\n") },
		"a git merge is in progress":        func(f *fixture) { f.WriteFile(".git/MERGE_HEAD", f.RunGit("rev-parse", "HEAD")+"\n") },
	} {
		t.Run(expected, func(t *testing.T) {
			f := newWorkspaceFixture(t)
			corrupt(f)
			f.assertRunFails(false, expected)
		})
	}
}

func TestRun_FindsNestedLayoutFromSubdirectory(t *testing.T) {
	t.Parallel()
	const project, agents = "5-project-memory/shop/", ".autonomous/agents/communications/"
	f := newFixture(t, actionstest.NewEmpty(t), runner.ListActions()...)
	parentDirs := map[string]string{"queue.yaml": agents, "events.yaml": agents, "skill-usage.yaml": ".autonomous/operations/"}
	for path, content := range actionstest.WorkspaceFiles() {
		f.WriteFile(project+parentDirs[path]+path, content)
		f.WriteFile("5-project-memory/other/"+parentDirs[path]+path, content)
	}
	f.WriteFile("lib/x.go", "package lib\n")
	f.CommitAll("Start")
	f.request.Location.Dir = f.Path("lib")
	f.request.Location.Env = map[string]string{"RALF_RUN_DIR": f.Path(project + actionstest.RunDir)}
	report := f.runActions()
	assertEqual(t, report.RunDir, f.Path(project+actionstest.ArchivedDir))
	assertContains(t, f.ReadFile(project+agents+"queue.yaml"), "completed_by")
	assertContains(t, f.ReadFile(project+parentDirs["skill-usage.yaml"]+"skill-usage.yaml"), "review")
	assertEqual(t, f.gitStatus()+f.RunGit("diff", "HEAD^", "--", "5-project-memory/other"), "")
}

func TestRun_UsesPathSettingsOutsideGit(t *testing.T) {
	t.Parallel()
	f := newWorkspaceFixture(t)
	assertNoError(t, os.RemoveAll(f.Path(".git")))
	assertNoError(t, os.Rename(f.Path("queue.yaml"), f.Path("work.yaml")))
	f.request.Paths = runner.Paths{Queue: "work.yaml", Completed: "done", RunsArchive: "old"}
	assertSkipped(t, f.runActions(), "not a git repository")
	assertContains(t, f.ReadFile("work.yaml")+f.ReadFile("done/TASK-7-round-prices/PLAN.md")+f.ReadFile("old/run-0042/LEARNINGS.md"), "completed_by", "# Plan", actionstest.Learning)
}

func TestArchive_MovesOnlyFinishedRunsAndOldEvents(t *testing.T) {
	t.Parallel()
	t.Run("never over another", func(t *testing.T) {
		f := newFixture(t, actionstest.New(t), "archive")
		f.WriteFile(actionstest.ArchivedDir+"/THOUGHTS.md", "older")
		assertEqual(t, f.runActions().RunDir, f.Path(actionstest.ArchivedDir+"-2"))
		assertEqual(t, f.ReadFile(actionstest.ArchivedDir+"/THOUGHTS.md"), "older")
	})
	for dir, expected := range map[string]string{"src": "not inside runs", "runs": "not inside runs", "runs/executor": "holds other runs"} {
		t.Run(dir, func(t *testing.T) {
			f := newFixture(t, actionstest.New(t), "archive")
			f.request.Location.Env = map[string]string{"HOOKWAKE_RUN_DIR": f.Path(dir)}
			assertSkipped(t, f.runActions(), expected)
		})
	}
	t.Run("open task", func(t *testing.T) {
		f := newFixture(t, actionstest.New(t), "archive")
		f.replaceExternally(taskFile, "[x]", "[ ]")
		f.replaceExternally(metadataFile, "completed", "in_progress")
		assertSkipped(t, f.runActions(), "stays while TASK-7 is open")
	})
	t.Run("events under a key", func(t *testing.T) {
		f := newFixture(t, actionstest.New(t), "archive")
		f.WriteFile("events.yaml", "events:\n  # old\n  - timestamp: 2020-01-01T09:00:00+07:00\n    notes: |\n      a\n\n      b\n  - timestamp: soon\n")
		f.WriteFile(eventsArchivePath(), "- type: earlier\n")
		f.runActions()
		assertEqual(t, f.ReadFile("events.yaml"), "events:\n  # old\n  - timestamp: soon\n")
		assertEqual(t, f.ReadFile(eventsArchivePath()), "- type: earlier\n- timestamp: 2020-01-01T09:00:00+07:00\n  notes: |\n    a\n\n    b\n")
	})
}

func TestState_SyncsTaskLists(t *testing.T) {
	t.Parallel()
	for before, expected := range map[string]string{
		"active_tasks: [TASK-1, TASK-7]\ncompleted_tasks:\n- TASK-70\n- TASK-0 # gone\n": "active_tasks: [TASK-7, TASK-70]\ncompleted_tasks:\n- TASK-0 # gone\n- TASK-3\n",
		"tasks:\n  active: 2\n  completed: 1\n":                                          "tasks:\n  active: 2\n  completed: 1\n",
		"goals:\n  G-1: open\n":                                                          "goals:\n  G-1: open\n",
	} {
		f := newFixture(t, actionstest.New(t), "state")
		f.WriteFile("tasks/completed/TASK-3/task.md", "# TASK-3: Old\n")
		f.WriteFile("tasks/active/README.md", "# How tasks work\n")
		f.WriteFile("STATE.yaml", before)
		f.runActions()
		assertEqual(t, f.ReadFile("STATE.yaml"), expected)
	}
}
