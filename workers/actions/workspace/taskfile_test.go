package workspace

import (
	"strings"
	"testing"
)

func TestMarkCompleted_ChangesOnlyTheStatus(t *testing.T) {
	for before, expected := range map[string]string{
		"# T\n\n**Status:** pending  \n**Owner:** x\n":          "# T\n\n**Status:** completed  \n**Owner:** x\n",
		"# T\n- **Status**: 🚧 In Progress (since May)\n":        "# T\n- **Status**: 🚧 completed (since May)\n",
		"# T\nStatus: `in_progress`\n---\n":                     "# T\nStatus: `completed`\n---\n",
		"# T\n**Status:** [pending/done]\n":                     "# T\n**Status:** completed\n",
		"# T\n**Status:** pending | done\n":                     "# T\n**Status:** completed\n",
		"# T\n**Status:** active | **Owner:** x\n":              "# T\n**Status:** completed | **Owner:** x\n",
		"# T\n**Status:**\u00a0open\u00a0(new)\n":               "# T\n**Status:**\u00a0completed\u00a0(new)\n",
		"# T\n**Status:**\n":                                    "# T\n**Status:** completed\n",
		"# T\n**Status:** COMPLETED\n":                          "# T\n**Status:** COMPLETED\n",
		"# T\n## Status\n\npending\n":                           "# T\n## Status\n\ncompleted\n",
		"# T\n## Status: pending\n":                             "# T\n## Status: completed\n",
		"---\nstatus: 'open' # c\n---\n# T\n**Status:** open\n": "---\nstatus: 'completed' # c\n---\n# T\n**Status:** completed\n",
		"---\nid: T-1\n---\n# T\n":                              "---\nid: T-1\nstatus: completed\n---\n# T\n",
		"# T\n```\nStatus: x\n```\n## Step\n**Status:** open\n": "# T\n\n**Status:** completed\n```\nStatus: x\n```\n## Step\n**Status:** open\n",
	} {
		for _, encode := range []func(string) string{strings.Clone, func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") }} {
			task, err := ParseTask([]byte(encode(before)))
			if err != nil {
				t.Fatal(err)
			}
			if actual, err := task.MarkCompleted(); err != nil || string(actual) != encode(expected) {
				t.Errorf("got %q, %v; expected %q", actual, err, encode(expected))
			}
		}
	}
}

func TestParseTask_CountsCriteria(t *testing.T) {
	for text, expected := range map[string][2]int{
		"## Acceptance Criteria\n### Must\n- [x] a\n### May\n* [X] b\n1. [~] c\n## Steps\n- [ ] d\n": {2, 1},
		"**Success Criteria:**\n- [x] a\n- [a](link)\n## Steps\n- [ ] d\n":                           {1, 0},
		"## Success Criteria\n```\n- [x] a\n```\n<!--\n- [x] b\n-->\n- [] c\n":                       {0, 1},
		"## Success Criteria\n- [x] a\n\ntext\n\n    - [ ] indented too far\n":                       {1, 1},
		"## Entry Criteria\n- [x] a\n":                                                               {0, 0},
	} {
		if task, err := ParseTask([]byte("# T\n" + text)); err != nil || [2]int{task.CheckedCount, task.UncheckedCount} != expected {
			t.Errorf("%q: %d checked, %d unchecked, %v", text, task.CheckedCount, task.UncheckedCount, err)
		}
	}
}

func TestMatchTasks_PrefersBestMatch(t *testing.T) {
	var tasks []Task
	for name, title := range map[string]string{
		"TASK-1-fix-login": "", "TASK-2-3-more": "", "TASK-2D": "", "TASK-4-b-side": "TASK-4-b: B", "TASK-5-UI": "TASK-5: UI", "notes": "TASK-6: Six", "TASK-8.md": "",
	} {
		text, err := ParseTask([]byte("# " + title))
		if err != nil {
			t.Fatal(err)
		}
		tasks = append(tasks, Task{Path: name, Parsed: text})
	}
	for id, expected := range map[string]string{
		"TASK-1": "TASK-1-fix-login", "TASK-2": "", "TASK-4": "", "TASK-5": "TASK-5-UI", "TASK-6": "notes", "TASK-8": "TASK-8.md", "TASK": "",
	} {
		actual := ""
		for _, task := range MatchTasks(tasks, id) {
			actual += task.Path
		}
		if actual != expected {
			t.Errorf("%s: got %q, expected %q", id, actual, expected)
		}
	}
}
