package reasoning

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/workers/actions/workspace"
)

func formatProblems(content string) string {
	var lines []string
	for _, problem := range Check([]byte(content)).Problems {
		lines = append(lines, fmt.Sprint(problem.Line, " ", problem.Message))
	}
	return strings.Join(lines, "; ")
}

func TestCheck_ReportsProblemsWithLines(t *testing.T) {
	editExample := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(exampleLog) }
	const context = "Sessions are lost whenever the server restarts."
	for name, c := range map[string][2]string{
		"the example":       {exampleLog, ""},
		"other spellings":   {editExample("Reasoning Log", "Key Decisions", "Options Considered", "Alternatives", "**Decision:", "**Selected:"), ""},
		"no-break spaces":   {editExample(" ", "\u00a0"), ""},
		"colon outside":     {editExample(":**", "**:"), ""},
		"as a list":         {editExample("\n**", "\n- **", "\n- A", "\n  - A"), ""},
		"without bold":      {editExample("**", ""), ""},
		"as headings":       {editExample("\n**", "\n#### ", ":** ", "\n", ":**", ""), ""},
		"value on its line": {editExample(":** ", ":**\n\n", "High", "**HIGH** - tested"), ""},
		"link and code":     {editExample(context, "[The report](https://example.com) on `a[0]`") + "```\n[placeholder]\n```\n- [x] done\n", ""},
		"options' reasons":  {editExample("- A separate", "  - Rationale: [x]\n- A separate"), ""},
		"a short choice":    {editExample("**Decision:** ", "**Decision:** Option B.\n**Note:** "), ""},
		"empty":             {"", `1 there is no "Reasoning Log" section; 1 there is no "### Decision N: topic"`},
		"only in a fence":   {"## Reasoning Log\n```md\n" + exampleLog + "```\n", `1 there is no "### Decision N: topic"`},
		"only in a comment": {"## Reasoning Log\n<!--\n" + exampleLog + "-->\n", `1 there is no "### Decision N: topic"`},
		"no section":        {editExample("Reasoning Log", "Notes"), `1 there is no "Reasoning Log" section`},
		"all at once": {
			editExample("Where to keep sessions", "[topic]", context, "[What led to this?]", "**Rationale:**", "**Impact:**", "High", "85%"),
			"3 decision 1 has no topic; 3 decision 1 has no Rationale; 4 the Context of decision 1 is not filled in; 10 the Confidence of decision 1 must be High, Medium or Low",
		},
		"unfilled options":   {editExample("A table in the existing database\n", "[Option A] - [why]\n", "A separate cache server", "Option B: [name]. Pros: [gains]"), "5 the Options Considered of decision 1 is not filled in"},
		"stray placeholders": {editExample("Easy (optional)", "[Easy/Hard]") + "\n## Analysis\n[Write here]\n", "11 the Reversibility of decision 1 is not filled in; 14 a placeholder is not filled in"},
		"levels not chosen":  {editExample("High", "High / Medium / Low"), "10 the Confidence of decision 1 must be High, Medium or Low"},
		"another section's":  {editExample("**Confidence", "## Skills\n**Confidence"), "3 decision 1 has no Confidence"},
		"not text":           {"\xff\xfe#\x00", "1 the file cannot be checked: not UTF-8 text; save it as UTF-8"},
		"deep":               {strings.Repeat("> ", 1<<18), "1 the file cannot be checked: line 1 is nested too deeply"},
	} {
		for _, content := range []string{c[0], "\ufeff" + strings.ReplaceAll(c[0], "\n", "\r\n")} {
			if actual := formatProblems(content); actual != c[1] {
				t.Errorf("%s: got %q, expected %q", name, actual, c[1])
			}
		}
	}
}

func TestReport_FormatsSummaryAndExample(t *testing.T) {
	if actual := Check([]byte(exampleLog)).Summary(); actual != "complete, 1 decision" {
		t.Error(actual)
	}
	incomplete := Check([]byte("# Thoughts\n"))
	if incomplete.OK() || incomplete.Summary() != `2 problems (line 1: there is no "Reasoning Log" section)` || !strings.HasSuffix(incomplete.String(), exampleLog) {
		t.Error(incomplete.Summary(), incomplete)
	}
}

func TestCheck_CountsProblemsInRealLogs(t *testing.T) {
	dir := os.Getenv("HOOKWAKE_TESTDATA")
	if dir == "" {
		t.Skip("HOOKWAKE_TESTDATA is not set")
	}
	for name, expected := range map[string][2]int{ // decisions, problems
		"decisions-near-complete": {4, 4}, "decisions-partial": {2, 7}, "decision-as-headings": {1, 3},
		"no-decisions-skill-section": {0, 2}, "unfilled-template": {0, 3},
	} {
		content, err := os.ReadFile(filepath.Join(dir, "workspace/thoughts", name+".md"))
		if report := Check(content); err != nil || [2]int{report.Decisions, len(report.Problems)} != expected {
			t.Errorf("%s: %d decisions, %s, %v", name, report.Decisions, formatProblems(string(content)), err)
		}
	}
}

func createProject(t *testing.T, directories ...string) string {
	dir := filepath.Join(workspace.ResolveSymlinks(t.TempDir()), "planner")
	for _, directory := range append(directories, ".git") {
		if err := os.MkdirAll(filepath.Join(dir, directory), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestRunDir_UsesEnvironmentOrWorkingDirectory(t *testing.T) {
	top := createProject(t, "runs/executor/run-1", "runs/planner/run-1", "runs/planner/run-2/notes", "src")
	type env = map[string]string
	for _, c := range []struct {
		dir      string
		env      env
		expected string
	}{
		{"", nil, ""},
		{"src", env{"RALF_RUN_DIR": "runs/executor/run-1"}, "runs/executor/run-1"},
		{"src", env{"RALF_RUN_ID": "run-2"}, "runs/planner/run-2"},
		{"", env{"RALF_RUN_ID": "run-1"}, ""},
		{"", env{"RALF_RUN_ID": "run-1", "BB5_AGENT_TYPE": "planner"}, "runs/planner/run-1"},
		{"", env{"RALF_RUN_DIR": t.TempDir()}, ""},
		{"runs/planner/run-2/notes", nil, "runs/planner/run-2"},
	} {
		actual := FindRunDir(events.SessionLocation{Project: top, Dir: filepath.Join(top, c.dir), Env: c.env}, workspace.Paths{})
		if strings.TrimPrefix(actual, top+"/") != c.expected {
			t.Errorf("%+v: got %q", c, actual)
		}
	}
}

func TestAgentType_UsesEnvironmentPathsAndBranch(t *testing.T) {
	top := createProject(t, "tasks", "queue.yaml", "design/system-designs")
	for expected, location := range map[string]events.SessionLocation{
		"":          {Dir: top, Branch: "architecture"},
		"writer":    {Dir: top + "/executor", Env: map[string]string{"BB5_AGENT_TYPE": "writer"}},
		"executor":  {Dir: top, Env: map[string]string{"RALF_RUN_DIR": top + "/runs/executor/run-1"}},
		"architect": {Dir: top + "/design"},
		"analyst":   {Dir: top + "/.autonomous/agents/analyst/work"},
		"planner":   {Dir: top, Branch: "bots/planner-3"},
	} {
		location.Project = top
		if actual := DetectAgentType(location); actual != expected {
			t.Errorf("got %q, expected %q", actual, expected)
		}
	}
}
