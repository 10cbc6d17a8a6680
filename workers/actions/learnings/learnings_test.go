package learnings

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func formatFindings(t *testing.T, name, content string) string {
	findings, err := Extract(name, []byte(content))
	if err != nil {
		t.Fatal(err)
	}
	var b strings.Builder
	for _, finding := range findings {
		fmt.Fprintln(&b, finding.Category, finding.Confident, finding.Text)
	}
	return b.String()
}

func TestExtract_ClassifiesNotesAndSkipsTemplates(t *testing.T) {
	for name, c := range map[string][3]string{
		"template": {"LEARNINGS.md", `# Learnings - run-7

**Task:** TASK-7 - Round all the prices to whole cents

## Learning Log

| Timestamp | Learning | Category | Impact |
|---|---|---|---|
| 09:00 | Task claimed and workspace made ready | process | low |

## Key Learnings

- *What surprised you most in this run?*
- _Write down anything that others should know_
- [Something that you learned during the run]
- **Insight:** [what you found out]
- Add your learnings here as you go along
- None so far in this run at all
1.

<!-- - The cache must be warmed before any benchmark is run. -->
`, ""},
		"lessons": {"LEARNINGS.md", "# Learnings\n\n## Lessons Learned\n\n1. **Order:** Migrations must run before the\n   seed script, or it fails.\n" +
			"2. Tests read `rows[0]` from a shared fixture.\n\n## What Worked Well\n\n- Pairing the two changes in one review\n\n## Next Steps\n\n- Write the release notes for the next version\n",
			"CONSTRAINT true Order: Migrations must run before the seed script, or it fails.\nRUNBOOK true Tests read `rows[0]` from a shared fixture.\n" +
				"RUNBOOK false Pairing the two changes in one review\n"},
		"results": {"RESULTS.md", "# Results: build the learning engine\n\n- Wrote four hundred lines of new code today\n\n## Feature: Learning Engine and Search\n\n- Added the engine and twelve tests for it\n\n## Known Issues\n\n- The export still loads every row into memory.\n",
			"TECH_DEBT true The export still loads every row into memory.\n"},
		"label": {"THOUGHTS.md", "## Challenges\n\n**Issue:** The port was taken by something else.\n\n**Lesson:** Ask the system for a free port in tests.\n",
			"RUNBOOK true Ask the system for a free port in tests.\n"},
		"decisions": {"DECISIONS.md", "## D-001: Storage\n**Selected:** SQLite\n**Rationale:**\n- One file\n- No server\n\n## Decision 2: Port\n**Decision:** Use 8080\n\n## Decision 3: [topic]\n**Decision:** [choice]\n",
			"DECISION true Storage: SQLite. One file; No server\nDECISION false Port: Use 8080\n"},
		"secret": {"LEARNINGS.md", "## Lessons\n- The deploy works with ghp" + "_k3J9sQ7xLm2Vb8Zr5Tn1Wc4Yd6Hf0Ga9PeUi and no other.\n",
			"RUNBOOK true The deploy works with [REDACTED:github-token] and no other.\n"},
	} {
		for _, content := range []string{c[1], "\ufeff" + strings.ReplaceAll(c[1], "\n", "\r\n")} {
			if actual := formatFindings(t, c[0], content); actual != c[2] {
				t.Errorf("%s: got\n%sexpected\n%s", name, actual, c[2])
			}
		}
	}
}

func TestExtract_CountsConfidentFindingsInRealLogs(t *testing.T) {
	dir := os.Getenv("HOOKWAKE_TESTDATA")
	if dir == "" {
		t.Skip("HOOKWAKE_TESTDATA is not set")
	}
	for name, confident := range map[string]int{
		"decisions-near-complete": 11, "decisions-partial": 1, "decision-as-headings": 0, "no-decisions-skill-section": 0, "unfilled-template": 0,
	} {
		content, err := os.ReadFile(filepath.Join(dir, "workspace/thoughts", name+".md"))
		actual := formatFindings(t, "THOUGHTS.md", string(content))
		t.Log(name, "\n"+actual)
		if err != nil || strings.Count(actual, " true ") != confident || name == "unfilled-template" && actual != "" {
			t.Errorf("%s: expected %d confident; %v", name, confident, err)
		}
	}
}
