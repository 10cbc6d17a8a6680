package score

import (
	"slices"
	"strings"

	"github.com/hookwake/hookwake/events"
)

const (
	// minConfidentSize is in bytes. A shorter rule, such as "Always run.", tells a later session nothing.
	minConfidentSize = 13
	// maxSaveRequestSize is in bytes, and excludes the rule.
	maxSaveRequestSize = 100
)

// isConfident reports whether a finding goes into briefings without review. A person must have typed it, it must be
// understandable without its conversation, and its form must show that it outlasts the task. No threshold affects this.
func isConfident(finding events.Finding, message Message, passage []sentence) bool {
	if message.Role != User || message.Unattended || !isSelfContained(finding.Text, passage) {
		return false
	}
	cues := passage[0].cues
	switch finding.Category {
	case events.Preference:
		// In a longer prompt, or about another subject, "always" and "never" usually specify the task or the product.
		return cues.hasAny(standingRule) || cues.hasAll(generalRule|workflow|shortPrompt)
	case events.Decision:
		return cues.hasAll(explicitDecision|shortPrompt) && !cues.hasAny(temporary)
	case events.Constraint:
		// A policy is a rule. A vendor's limit in a prompt is usually part of a pasted error message.
		return cues.hasAll(authority|prohibition|shortPrompt) && !cues.hasAny(failure|completed)
	}
	return false
}

// isSelfContained reports whether passage, quoted as text, is a complete statement that needs nothing around it.
func isSelfContained(text string, passage []sentence) bool {
	const dependentCues = pastedDocument | contextReference | taskScoped | question | hedge
	if len(text) < minConfidentSize || strings.HasSuffix(text, ":") || passage[0].cues.hasAny(backReference) {
		return false
	}
	return !slices.ContainsFunc(passage, func(s sentence) bool { return s.cues.hasAny(dependentCues) })
}

// extractSavedRule reduces a sentence such as "Add to CLAUDE.md: use tabs" to its rule, so that a briefing does not
// repeat the request. It returns any other sentence unchanged.
func (r *sentenceParser) extractSavedRule(s sentence, speaker cue) sentence {
	var request strings.Builder
	namesMemory := false
	for rest := s.text; rest != "" && request.Len() < maxSaveRequestSize; {
		var word string
		word, rest, _ = strings.Cut(rest, " ")
		if isMemoryName(word) {
			namesMemory = true
			word = "memory" + word[len(strings.TrimRight(word, ":,")):]
		}
		request.WriteString(word + " ")
		if !namesMemory {
			continue
		}
		if cues, _ := r.matchCues(request.String(), speaker, false, false); !cues.hasAny(saveRequest) {
			continue
		}
		cues, _ := r.matchCues(rest, speaker, false, false)
		if cues.hasAny(directive | norm | prohibition | generalRule) {
			s.text = strings.TrimSpace(rest)
			s.cues = cues | standingRule
		}
		break
	}
	return s
}

// isMemoryName reports whether word is "memory" or the name of a coding agent's instruction file.
func isMemoryName(word string) bool {
	word = strings.Trim(word, "@`:,")
	for _, name := range [...]string{"memory", "CLAUDE.md", "AGENTS.md", "GEMINI.md"} {
		if len(word) >= len(name) && strings.EqualFold(word[len(word)-len(name):], name) {
			return true
		}
	}
	return false
}

// hasDocumentLayout reports whether lines have more Markdown structure than a person types into a prompt.
func hasDocumentLayout(lines []line) bool {
	const maxTypedMarkupCount = 1
	markupCount := 0
	for _, l := range lines {
		if l.isHeading || strings.HasPrefix(l.text, "**") {
			markupCount++
		}
	}
	return markupCount > maxTypedMarkupCount
}
