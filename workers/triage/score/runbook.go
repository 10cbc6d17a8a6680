package score

import (
	"github.com/hookwake/hookwake/events"
)

// The maximum distance from a failure to its fix.
const (
	maxFixSentenceDistance = 8
	maxFixMessageDistance  = 4
)

// minSelfContainedScore is the score from which one sentence holds both a failure and its fix.
const minSelfContainedScore = 0.7

// runbookMatcher pairs each fix with the last failure before it. A failure is quoted from one message only, and whether
// a message sets or clears it depends on no other message, so a pair has the same text wherever the window starts.
type runbookMatcher struct {
	failureSentences []sentence // the symptom, the cause, or both
	sentenceDistance int        // since the failure
	messageDistance  int
}

// findRunbooks returns the failures that a message fixes, or whose cause it states.
func (r *runbookMatcher) findRunbooks(sentences []sentence) []events.Finding {
	var findings []events.Finding
	var diagnosis []events.Finding // returned only if no fix follows in this message
	r.messageDistance++
	for i, s := range sentences {
		r.sentenceDistance++
		if !s.cues.hasAny(failure | cause | fix | fixAction | recovered) {
			continue
		}
		score, passage := runbookRules.findBestMatch(sentences, i)
		pairScore := r.scoreFix(s)
		switch {
		case score >= minSelfContainedScore:
			findings = append(findings, newRunbook(score, passage.slice(sentences)))
			r.failureSentences = nil
			diagnosis = nil
		case s.cues.hasAny(fix|recovered) || s.cues.hasAny(fixAction) && !s.cues.hasAny(cause) && (score == 0 || !s.cues.hasAny(failure)):
			if pairScore > 0 {
				findings = append(findings, newRunbook(pairScore, append(r.failureSentences, s)))
				if r.messageDistance == 0 {
					diagnosis = nil
				}
				r.failureSentences = nil
			}
		case s.cues.hasAny(trivial):
			r.failureSentences = nil
		case score > 0 || s.cues.hasAny(failure) && !s.cues.hasAny(narration):
			r.setFailure(sentences[:i+1])
			if score > 0 {
				findings = append(findings, diagnosis...)
				diagnosis = []events.Finding{newRunbook(score, r.failureSentences)}
			}
		}
	}
	return append(findings, diagnosis...)
}

// setFailure makes the last of sentences the pending failure.
func (r *runbookMatcher) setFailure(sentences []sentence) {
	s := sentences[len(sentences)-1]
	isNearFailure := len(r.failureSentences) > 0 && r.messageDistance == 0 && r.sentenceDistance <= 2
	switch {
	case isNearFailure && s.cues.hasAny(cause) && !r.getFailureCues().hasAny(cause):
		r.failureSentences = append(r.failureSentences, s)
	case isNearFailure && !s.cues.hasAny(cause) && r.getFailureCues().hasAny(cause):
		return // more about the same failure
	case s.cues.hasAny(backReference) && len(sentences) > 1:
		r.failureSentences = []sentence{sentences[len(sentences)-2], s}
	default:
		r.failureSentences = []sentence{s}
	}
	r.sentenceDistance = 0
	r.messageDistance = 0
}

func (r *runbookMatcher) getFailureCues() (all cue) {
	for _, s := range r.failureSentences {
		all |= s.cues
	}
	return all
}

// scoreFix scores s as the fix of the pending failure.
func (r *runbookMatcher) scoreFix(s sentence) float64 {
	if len(r.failureSentences) == 0 || r.sentenceDistance > maxFixSentenceDistance || r.messageDistance > maxFixMessageDistance || s.cues.hasAny(runbookRules.veto) {
		return 0
	}
	failureCues := r.getFailureCues()
	adjacent := r.messageDistance == 0 && r.sentenceDistance == 1
	// A heading such as "Solution" also precedes plans and unrelated text.
	isFix := s.cues.hasAny(fix) && (!s.cues.hasAny(labelled) || s.cues.hasAll(fixAction|code)) || s.cues.hasAll(fixAction|recovered)
	switch {
	case isFix && failureCues.hasAny(tentativeCues):
		return 0.6
	case isFix && failureCues.hasAny(ownCode) && !(failureCues | s.cues).hasAny(code):
		return 0.6 // routine debugging, with no code that identifies the failure
	case isFix && r.messageDistance == 0 && r.sentenceDistance <= 4:
		return 0.8
	case isFix && r.sentenceDistance <= 3:
		return 0.7
	case isFix:
		return 0.6
	case failureCues.hasAny(cause) && s.cues.hasAny(fixAction) && r.messageDistance == 0:
		return 0.65
	case failureCues.hasAny(cause) || s.cues.hasAll(fix|fixAction):
		return 0.5
	case !s.cues.hasAny(fixAction):
		return 0
	case adjacent && !failureCues.hasAny(tentativeCues) && failureCues.hasAny(condition):
		return 0.65
	case adjacent && !failureCues.hasAny(tentativeCues) && (failureCues.hasAny(reason) || s.cues.hasAny(code|completed)):
		return 0.45
	}
	return 0
}

func newRunbook(score float64, sentences []sentence) events.Finding {
	finding, _ := newFinding(events.Runbook, score, sentences) // a runbook is never confident, so truncation does not matter
	return finding
}
