// Package learnings extracts findings from a run's Markdown notes by their structure, without a model.
package learnings

import (
	"slices"
	"strings"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/redact"
	"github.com/hookwake/hookwake/workers/actions/markdown"
	"github.com/hookwake/hookwake/workers/actions/reasoning"
)

const (
	maxFindingsPerFile = 25
	maxFindingLength   = 500 // characters
	minWords           = 4
	minConfidentWords  = 6
)

// FileNames returns the names of the note files in a run directory.
func FileNames() []string {
	return []string{"LEARNINGS.md", "DECISIONS.md", "RESULTS.md", reasoning.FileName}
}

// noteKind classifies text by the heading or label above it.
type noteKind int

const (
	kindUnrelated noteKind = iota
	kindCandidate
	kindLesson
	kindDebt
)

var (
	lessonTitlePattern    = markdown.LazyRegexp{Expr: `(?i)\b(?:learnings|learn(?:ed|t)|lessons|takeaways|gotchas|pitfalls)\b|^\PL*(?:key )?(?:learning|lesson|takeaway|gotcha)(?: log)?[\s\d]*(?::|$)`}
	debtTitlePattern      = markdown.LazyRegexp{Expr: `(?i)\b(?:tech(?:nical)? debt|known (?:issues|limitations))\b`}
	candidateTitlePattern = markdown.LazyRegexp{Expr: `(?i)\b(?:insights?|patterns?|recommendations?|improve(?:ments?|d)?|worked well|harder|key findings?|discoveries)\b`}
	unrelatedTitlePattern = markdown.LazyRegexp{Expr: `(?i)^\PL*(?:next steps|files|metadata|references|related|template|format|instructions|example|how to use)\b`}
	boilerplatePattern    = markdown.LazyRegexp{Expr: `(?i)^(?:\*[^*]*\*|_.*_|\(.*\))$|^(?:none|n/a|nothing|no (?:new )?(?:learnings|lessons)|to be (?:filled|added|determined|documented)|tbd|todo\b|` +
		`(?:add|list|document|describe|record|capture|write|fill in|note) (?:your |any |the |key |all |down )*(?:learning|lesson|insight|what|observation|pattern|decision)|this (?:file|document|section) )|` +
		`\bgoes here\b|\bedit as needed\b|\btask (?:was )?claimed\b|\brun (?:folder )?(?:started|initiali[sz]ed|created)\b|\?$`}
	placeholderPattern = markdown.LazyRegexp{Expr: `(?:^|\s)(?:\[[\pL][^\[\]]*\](?:[\s.,]|$)|\{\{?[A-Za-z_ ]+\}\}?)`}
	codeSpanPattern    = markdown.LazyRegexp{Expr: "`[^`]*`"}
	constraintPattern  = markdown.LazyRegexp{Expr: `(?i)\b(?:must|never|cannot|can't|do not|don't|only works|requires?)\b`}
	bareChoicePattern  = markdown.LazyRegexp{Expr: `(?i)^(?:option )?\w\.?$`}
)

// Extract returns the masked findings in content, the file called name in FileNames. A finding is confident only if it
// is a decision with a rationale, or a full sentence under a heading for lessons or technical debt.
func Extract(name string, content []byte) ([]events.Finding, error) {
	// Mask first, because a secret can span lines and truncation could leave part of one.
	lines, err := markdown.Parse([]byte(redact.Text(string(content))))
	if err != nil {
		return nil, err
	}
	var findings []events.Finding
	addFinding := func(category events.Category, text string, isConfident bool) {
		finding := events.Finding{Category: category, Score: 0.5, Text: sanitizeAndTruncate(text), Confident: isConfident}
		if isConfident {
			finding.Score = 0.9
		}
		findings = append(findings, finding)
	}
	for _, decision := range reasoning.ParseDecisions(lines) {
		choice := decision.Fields[reasoning.FieldChoice].Text()
		rationale := decision.Fields[reasoning.FieldRationale].Text()
		if isTemplate(decision.Topic) || isTemplate(choice) {
			continue
		}
		text := decision.Topic + ": " + choice
		hasRationale := !isTemplate(rationale)
		if hasRationale {
			text = strings.TrimRight(text, ".") + ". " + rationale
		}
		hasLowConfidence := strings.HasPrefix(strings.ToLower(decision.Fields[reasoning.FieldConfidence].Text()), "low")
		addFinding(events.Decision, text, hasRationale && !hasLowConfidence && !bareChoicePattern.Get().MatchString(choice))
	}
	for _, note := range parseNotes(lines, name == FileNames()[0]) {
		text := markdown.StripFormatting(note.text)
		wordCount := len(strings.Fields(text))
		if wordCount < minWords && len([]rune(text)) == len(text) || isTemplate(note.text) {
			continue
		}
		category := events.Runbook
		if note.kind == kindDebt {
			category = events.TechDebt
		} else if constraintPattern.Get().MatchString(text) {
			category = events.Constraint
		}
		addFinding(category, text, note.kind >= kindLesson && wordCount >= minConfidentWords && !strings.HasSuffix(text, ":"))
	}
	slices.SortStableFunc(findings, func(a, b events.Finding) int { return int(10 * (b.Score - a.Score)) })
	return findings[:min(len(findings), maxFindingsPerFile)], nil
}

func isTemplate(text string) bool {
	text = markdown.StripFormatting(text)
	value := text
	if label, ok := (markdown.Line{Text: text}).ParseLabel(); ok && label.Value != "" {
		value = label.Value
	}
	return markdown.IsPlaceholder(value) || boilerplatePattern.Get().MatchString(text) || boilerplatePattern.Get().MatchString(value) ||
		placeholderPattern.Get().MatchString(codeSpanPattern.Get().ReplaceAllString(strings.ReplaceAll(text, redact.Mark, ""), "code"))
}

func sanitizeAndTruncate(text string) string {
	text = strings.Map(func(r rune) rune {
		if r < ' ' || r >= 0x7f && r < 0xa0 {
			return -1
		}
		return r
	}, text)
	if runes := []rune(text); len(runes) > maxFindingLength {
		return strings.TrimSpace(string(runes[:maxFindingLength-1])) + "…"
	}
	return text
}
