// Package reasoning checks the reasoning log that an agent keeps in its run directory's THOUGHTS.md.
package reasoning

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hookwake/hookwake/workers/actions/markdown"
)

// FileName is the name of the reasoning log in a run directory.
const FileName = "THOUGHTS.md"

const exampleLog = `## Reasoning Log

### Decision 1: Where to keep sessions
**Context:** Sessions are lost whenever the server restarts.
**Options Considered:**
- A table in the existing database
- A separate cache server
**Decision:** A table in the existing database.
**Rationale:** It is already backed up, and the load is small.
**Confidence:** High
**Reversibility:** Easy (optional)
`

// Problem is a missing or invalid part of a log.
type Problem struct {
	Line    int    `json:"line"`
	Message string `json:"message"`
}

// Report is the result of checking one log.
type Report struct {
	Decisions int       `json:"decisions"`
	Problems  []Problem `json:"problems"`          // in the order of their lines
	Example   string    `json:"example,omitempty"` // a log that passes, if this one does not
}

// OK reports whether the log is complete.
func (r Report) OK() bool { return len(r.Problems) == 0 }

// Summary returns the result in one line. It quotes nothing from the log.
func (r Report) Summary() string {
	if r.OK() {
		return "complete, " + formatCount(r.Decisions, "decision")
	}
	return fmt.Sprintf("%s (line %d: %s)", formatCount(len(r.Problems), "problem"), r.Problems[0].Line, r.Problems[0].Message)
}

// String lists every problem, followed by the example.
func (r Report) String() string {
	if r.OK() {
		return r.Summary() + "\n"
	}
	var b strings.Builder
	for _, problem := range r.Problems {
		fmt.Fprintf(&b, "line %d: %s\n", problem.Line, problem.Message)
	}
	return b.String() + "\nA complete log looks like this:\n\n" + r.Example
}

func formatCount(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

func (r *Report) addProblem(line int, format string, args ...any) {
	r.Problems = append(r.Problems, Problem{line, fmt.Sprintf(format, args...)})
	r.Example = exampleLog
}

var (
	logHeadingPattern        = markdown.LazyRegexp{Expr: `(?i)\b(?:reasoning log|decision log|decisions)\b`}
	confidencePattern        = markdown.LazyRegexp{Expr: `(?i)^[^\pL\d\[]*(?:very )?(?:high|medium|low)\b`}
	confidenceChoicesPattern = markdown.LazyRegexp{Expr: `(?i)\bhigh\W+medium\W+(?:or )?low\b|\blow\W+medium\W+(?:or )?high\b`}
	placeholderPattern       = markdown.LazyRegexp{Expr: `^\[[^\[\]]*\pL{2}[^\[\]]*\]$`}
)

// Check validates the content of a THOUGHTS.md and reports every problem.
func Check(content []byte) Report {
	report := Report{Problems: []Problem{}}
	lines, err := markdown.Parse(content)
	if err != nil {
		report.addProblem(1, "the file cannot be checked: %v", err)
		return report
	}
	decisions := ParseDecisions(lines)
	report.Decisions = len(decisions)
	sectionIndex := slices.IndexFunc(lines, func(l markdown.Line) bool { return l.HeadingLevel != 0 && logHeadingPattern.Get().MatchString(l.Text) })
	// A lone "## Decision: topic" is a section of its own.
	if sectionIndex < 0 && (len(decisions) == 0 || !strings.HasPrefix(strings.ToLower(decisions[0].Heading), "decision:")) {
		report.addProblem(1, `there is no "Reasoning Log" section`)
	}
	if len(decisions) == 0 {
		report.addProblem(max(sectionIndex, 0)+1, `there is no "### Decision N: topic"`)
	}
	for i, decision := range decisions {
		report.checkDecision(fmt.Sprint("decision ", i+1), decision)
	}
	reportedLines := map[int]bool{}
	for _, problem := range report.Problems {
		reportedLines[problem.Line] = true
	}
	for _, line := range lines {
		if item, _ := line.ParseItem(); line.IsProse() && !reportedLines[line.Number] && placeholderPattern.Get().MatchString(markdown.StripFormatting(item)) {
			report.addProblem(line.Number, "a placeholder is not filled in")
		}
	}
	slices.SortStableFunc(report.Problems, func(a, b Problem) int { return a.Line - b.Line })
	return report
}

func (r *Report) checkDecision(name string, decision Decision) {
	if markdown.IsPlaceholder(decision.Topic) {
		r.addProblem(decision.Line, "%s has no topic", name)
	}
	for _, label := range []string{FieldContext, FieldOptions, FieldChoice, FieldRationale, FieldConfidence, FieldReversibility} {
		field, ok := decision.Fields[label]
		switch {
		case label == FieldReversibility && !strings.Contains(field.Text(), "["):
		case !ok:
			r.addProblem(decision.Line, "%s has no %s", name, label)
		case !field.IsFilled():
			r.addProblem(field.Line, "the %s of %s is not filled in", label, name)
		case label == FieldConfidence && (!confidencePattern.Get().MatchString(field.Text()) || confidenceChoicesPattern.Get().MatchString(field.Text())):
			r.addProblem(field.Line, "the Confidence of %s must be High, Medium or Low", name)
		}
	}
}
