package score

import (
	"math"

	"github.com/hookwake/hookwake/events"
)

// rule gives its score to a sentence that has all required cues and no excluded one.
type rule struct {
	score      float64
	required   cue
	supporting cue // one of these must be in the sentence, or at adjacentPenalty in an adjacent one
	excluded   cue
}

// ruleSet scores a sentence for one category by the best matching rule, unless the sentence has a veto cue.
type ruleSet struct {
	category events.Category
	veto     cue
	rules    []rule
}

const (
	tentativeCues   = question | hedge | narration
	adjacentPenalty = 0.1
)

var ruleSets = [...]ruleSet{
	{events.Preference, question, []rule{
		{score: 0.95, required: byUser | permanence | directive, excluded: hedge | decided | deferral | longPromptPart},
		{score: 0.9, required: byUser | permanence | absoluteRule, excluded: longPromptPart},
		{score: 0.9, required: byUser | standingRule, excluded: hedge | decided | longPromptPart},
		{score: 0.85, required: byUser | generalRule | workflow, excluded: hedge | taskScoped | longPromptPart | authority},
		{score: 0.85, required: byUser | absoluteRule | practice, excluded: hedge | taskScoped | longPromptPart | authority},
		{score: 0.8, required: byUser | permanence | norm, excluded: hedge | longPromptPart},
		{score: 0.8, required: byUser | permanence | practice, excluded: hedge | taskScoped | longPromptPart | completed},
		{score: 0.8, required: byUser | userOpinion | practice, excluded: hedge | taskScoped | longPromptPart},
		{score: 0.6, required: byAssistant | acknowledgement, excluded: hedge | taskScoped},
		{score: 0.6, required: byAssistant | permanence | practice, excluded: hedge | taskScoped},
		{score: 0.55, required: byUser | permanence, excluded: hedge | taskScoped},
		{score: 0.55, required: byUser | norm, excluded: hedge | taskScoped | failure | longPromptPart | authority},
		{score: 0.5, required: byUser | userOpinion, excluded: taskScoped | longPromptPart},
		{score: 0.5, required: byUser | absoluteRule, excluded: taskScoped | authority},
	}},
	{events.Constraint, tentativeCues | transient, []rule{
		{score: 0.9, required: limit | external | quantity, excluded: completed | ownCode},
		{score: 0.85, required: authority | prohibition, excluded: completed | ownCode | labelled | fixAction},
		{score: 0.85, required: authority | limit, excluded: completed | ownCode},
		{score: 0.7, required: limit | external, excluded: completed | failure | ownCode | labelled},
		{score: 0.75, required: limitTerm | external | quantity, excluded: completed | ownCode | failure | fixAction},
		{score: 0.6, required: limit | external, excluded: completed},
		{score: 0.55, required: limitTerm | external, excluded: completed | ownCode | fixAction},
		{score: 0.55, required: limitTerm | authority, excluded: completed},
		{score: 0.5, required: limitTerm | quantity, excluded: completed | ownCode | fixAction},
		{score: 0.6, required: authority | prohibition, excluded: completed},
		{score: 0.6, required: limit | quantity, excluded: completed | ownCode},
		{score: 0.55, required: prohibition | external | quantity, excluded: completed},
		{score: 0.5, required: limit, excluded: completed | ownCode | failure | fixAction},
		{score: 0.45, required: prohibition | external},
	}},
	{events.Decision, tentativeCues, []rule{
		{score: 0.9, required: decided, supporting: reason | alternative, excluded: taskScoped},
		{score: 0.65, required: decided, supporting: reason | alternative},
		{score: 0.65, required: choice | reason | alternative, excluded: temporary | failure},
		{score: 0.55, required: choice, supporting: reason, excluded: temporary | failure | taskScoped},
		{score: 0.45, required: choice | alternative, excluded: temporary | failure | taskScoped | norm | permanence},
		{score: 0.4, required: byUser | intention | elaborated, excluded: temporary | failure | taskScoped | deferral | permanence},
		{score: 0.5, required: decided, excluded: temporary | backReference},
	}},
	{events.TechDebt, question | hedge | debtResolved, []rule{
		{score: 0.9, required: shortcut | deferral, excluded: narration},
		{score: 0.85, required: debt | deferral},
		{score: 0.85, required: debt | shortcut},
		{score: 0.75, required: byAssistant | shortcut | temporary, excluded: narration | transient | backReference},
		{score: 0.55, required: shortcut | temporary, excluded: narration},
		{score: 0.75, required: temporary, supporting: deferral, excluded: narration},
		{score: 0.6, required: debt, excluded: narration},
		{score: 0.6, required: shortcut, supporting: deferral, excluded: narration},
		{score: 0.45, required: deferral, excluded: narration | completed},
	}},
}

var runbookRules = ruleSet{events.Runbook, tentativeCues | trivial, []rule{
	{score: 0.9, required: failure | fix, excluded: labelled},
	{score: 0.9, required: cause | fix, excluded: labelled},
	{score: 0.85, required: condition | failure | fixAction},
	{score: 0.75, required: cause | failure | fixAction},
	{score: 0.55, required: cause | failure},
	{score: 0.45, required: cause | code, excluded: ownCode},
	{score: 0.45, required: cause | external, excluded: ownCode},
	{score: 0.35, required: cause},
	{score: 0.45, required: failure | reason | fixAction},
	{score: 0.8, required: failure | fixAction | recovered},
	{score: 0.55, required: failure | recovered | quantity},
	{score: 0.45, required: failure | fixAction | prohibition | code},
}}

// ruleCues holds a cue of every rule, so that one test skips most sentences.
const ruleCues = standingRule | generalRule | permanence | absoluteRule | norm | userOpinion | acknowledgement | limit | limitTerm | prohibition | decided | choice | intention | debt | shortcut | temporary | deferral

// findInMessage returns the findings that need no other message.
func findInMessage(message Message, sentences []sentence) []events.Finding {
	var findings []events.Finding
	quoteEnds := map[events.Category]int{} // the index after the last quoted sentence
	for i, s := range sentences {
		if !s.cues.hasAny(ruleCues) {
			continue
		}
		hasConfident := false
		for _, set := range ruleSets {
			if i < quoteEnds[set.category] {
				continue
			}
			score, passage := set.findBestMatch(sentences, i)
			if score == 0 {
				continue
			}
			finding, isComplete := newFinding(set.category, score, passage.slice(sentences))
			// The same words go into a briefing once, under the most useful category.
			finding.Confident = isComplete && !hasConfident && isConfident(finding, message, passage.slice(sentences))
			hasConfident = hasConfident || finding.Confident
			quoteEnds[set.category] = passage.end
			findings = append(findings, finding)
		}
	}
	return findings
}

// span is a half-open range of sentence indexes.
type span struct{ start, end int }

func (s span) slice(sentences []sentence) []sentence { return sentences[s.start:s.end] }

func (set *ruleSet) findBestMatch(sentences []sentence, i int) (score float64, passage span) {
	cues := sentences[i].cues
	if cues.hasAny(set.veto) {
		return 0, span{}
	}
	isSupportedBy := func(j int, supporting cue) bool {
		return j >= 0 && j < len(sentences) && sentences[j].paragraph == sentences[i].paragraph &&
			sentences[j].cues.hasAny(supporting) && !sentences[j].cues.hasAny(set.veto)
	}
	for _, r := range set.rules {
		if !cues.hasAll(r.required) || cues.hasAny(r.excluded) {
			continue
		}
		value := r.score
		matched := span{i, i + 1}
		switch {
		case r.supporting == 0 || cues.hasAny(r.supporting):
		case isSupportedBy(i+1, r.supporting):
			value -= adjacentPenalty
			matched.end++
		case isSupportedBy(i-1, r.supporting):
			value -= adjacentPenalty
			matched.start--
		default:
			continue
		}
		if value > score {
			score = value
			passage = matched
		}
	}
	if score == 0 {
		return 0, span{}
	}
	// A sentence that is a back reference, or only says that something is a rule, is quoted with the previous one.
	if first := sentences[passage.start].cues; passage.start > 0 && (first.hasAny(backReference) || first.hasAny(permanence) && !first.hasAny(directive|practice|standingRule|generalRule)) {
		passage.start--
	}
	return score, passage
}

// newFinding returns a candidate that quotes sentences, and reports whether the quote holds all of their text.
func newFinding(category events.Category, score float64, sentences []sentence) (finding events.Finding, isComplete bool) {
	text, isComplete := joinQuote(sentences...)
	return events.Finding{Category: category, Score: math.Round(score*100) / 100, Text: text}, isComplete
}
