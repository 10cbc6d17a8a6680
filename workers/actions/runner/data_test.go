package runner_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"

	"github.com/hookwake/hookwake/workers/actions/actionstest"
	"github.com/hookwake/hookwake/workers/actions/runner"
	"github.com/hookwake/hookwake/workers/actions/yamledit"
)

func readTestData(t *testing.T, name string) string {
	dir := os.Getenv("HOOKWAKE_TESTDATA")
	if dir == "" {
		t.Skip("HOOKWAKE_TESTDATA is not set")
	}
	content, err := os.ReadFile(filepath.Join(dir, "workspace", name))
	assertNoError(t, err)
	return string(content)
}

// diffLines returns the removed and added lines, without their indentation.
func diffLines(before, after string) (removed, added []string) {
	for line := range strings.Lines(udiff.Unified("a", "b", before, after)) {
		if text := strings.TrimSpace(line[1:]); strings.HasPrefix(line, "- ") {
			removed = append(removed, text)
		} else if strings.HasPrefix(line, "+ ") {
			added = append(added, text)
		}
	}
	return removed, added
}

func TestTask_CompletesEveryOpenTaskOfRealQueues(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	for _, name := range []string{"queue-list", "tasks-list-commented", "tasks-list-current"} {
		queue := readTestData(t, "queue/"+name+".yaml")
		doc, err := yamledit.Parse([]byte(queue))
		assertNoError(t, err)
		open := 0
		for _, entry := range append(doc.Root().Key("tasks").Items(), doc.Root().Key("queue").Items()...) {
			if entry.Key("status").Text() == "completed" {
				continue
			}
			open++
			id := entry.Key("id").Text() + entry.Key("task_id").Text()
			dir := t.TempDir()
			assertNoError(t, os.MkdirAll(dir+"/tasks/active/"+id, 0o755))
			assertNoError(t, os.WriteFile(dir+"/tasks/active/"+id+"/task.md", []byte(readTestData(t, "task/task.md")), 0o644))
			assertNoError(t, os.WriteFile(dir+"/queue.yaml", []byte(queue), 0o644))
			request := runner.Request{ID: "job", Session: "s", Actions: []string{"task"}}
			request.Location.Dir = dir
			request.Location.Env = map[string]string{"RALF_TASK_ID": id}
			_, err := runner.Run(t.Context(), t.TempDir(), request)
			assertNoError(t, err)
			after, err := os.ReadFile(dir + "/queue.yaml")
			assertNoError(t, err)
			removed, added := diffLines(queue, string(after))
			if len(removed) != 1 || len(added) != 3 || strings.Replace(removed[0], entry.Key("status").Text(), "completed", 1) != added[0] {
				t.Errorf("%s in %s: -%q +%q", id, name, removed, added)
			}
		}
		t.Logf("%s: %d open tasks", name, open)
		assertEqual(t, open > 0, true)
	}
}

func TestRun_UpdatesRealControlRecordAndSkillUsage(t *testing.T) {
	t.Parallel()
	idle := readTestData(t, "queue/control-record.yaml")
	usage := readTestData(t, "skill-usage/skill-usage.yaml")
	f := newFixture(t, actionstest.New(t), "task", "skills")
	f.request.Skills = []string{"bmad-dev"}
	f.WriteFile("skill-usage.yaml", usage)
	f.WriteFile("queue.yaml", strings.NewReplacer("next_task: null", "next_task: TASK-7", "status: waiting", "status: executing",
		" task_id: null", " task_id: TASK-7", "claimed_by: null", "claimed_by: run-0042").Replace(idle))
	f.runActions()
	assertEqual(t, f.ReadFile("queue.yaml"), idle)
	removed, added := diffLines(usage, f.ReadFile("skill-usage.yaml"))
	assertEqual(t, len(removed), 5)
	assertContains(t, strings.Join(added, "\n"), "usage_count: 2", "success_count: 1", "total_invocations: 2", "last_used: '"+f.endTimestamp()+"'")
}

// BenchmarkFullRun runs all seven actions on a workspace with 90 queued tasks, 220 task directories and 1,000 events.
func BenchmarkFullRun(b *testing.B) {
	for b.Loop() {
		b.StopTimer()
		f := newWorkspaceFixture(b)
		queue := f.ReadFile("queue.yaml")
		log := f.ReadFile("events.yaml")
		for i := range 220 {
			f.WriteFile(fmt.Sprintf("tasks/%s/TASK-B%d/task.md", []string{"active", "completed"}[min(i/50, 1)], i),
				fmt.Sprintf("# TASK-B%d: A task\n\n**Status:** pending\n\n%s", i, strings.Repeat("## Notes\n\nSome words about the work to be done.\n\n", 40)))
		}
		for i := range 88 {
			queue += fmt.Sprintf("\n  - id: \"TASK-B%d\"\n    status: \"pending\"\n    roi:\n", i)
			for field := range 18 {
				queue += fmt.Sprintf("      measure_%d: \"medium\"\n", field)
			}
		}
		for i := range 998 {
			log += fmt.Sprintf("- timestamp: '%s'\n  type: agent_stop\n  agent_type: unknown\n  agent_id: unknown\n  parent_task: ''\n  source: hook\n",
				[]string{"2020-01-01T00:00:00Z", f.endTimestamp()}[min(i/500, 1)])
		}
		f.WriteFile("queue.yaml", queue)
		f.WriteFile("events.yaml", log)
		f.CommitAll("Grow")
		f.editAsSession("src/receipt.go", "package shop\n")
		b.StartTimer()
		if report := f.runActions(); report.Commit == "" || len(report.Skipped) > 0 {
			b.Fatalf("%+v", report)
		}
	}
}
