package runner

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
)

const maxSubjectLength = 72

// confirmationPattern matches a prompt that only accepts a proposal, and so does not describe the change.
var confirmationPattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^(\W|y|yes|yep|ok|okay|sure|please|thanks|now|and|go|on|ahead|do|it|that|continue|proceed|sounds|looks|good|lgtm)*$`)
})

func (p *changePlan) commitSubject() string {
	subject, _, _ := strings.Cut(strings.TrimSpace(sanitizeText(cmp.Or(p.Title, p.findCausingPrompt()))), "\n")
	if task := p.claim.id; task != "" {
		subject = task + ": " + cmp.Or(p.claim.title, subject, "Work on the task")
	}
	runes := []rune(cmp.Or(sanitizeLine(subject), "Commit the changes of an agent session"))
	if len(runes) > maxSubjectLength {
		return strings.TrimSpace(string(runes[:maxSubjectLength-1])) + "…"
	}
	return string(runes)
}

// listSelectedTurns returns the turns that changed the selected files since the session's last commit, in order.
func (p *changePlan) listSelectedTurns() []int {
	turns := map[int]bool{}
	for _, change := range p.sessionFiles {
		for _, turn := range change.Turns {
			if _, isSelected := p.selection.Files[change.Path]; isSelected && turn > p.ledger.CommittedTurn {
				turns[turn] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(turns))
}

// findCausingPrompt returns the prompt of the first turn that changed a selected file. For a confirmation it returns
// the prompt before.
func (p *changePlan) findCausingPrompt() string {
	turns := p.listSelectedTurns()
	if len(turns) == 0 {
		return p.FirstPrompt
	}
	for turn := turns[0]; turn > 0; turn-- {
		if prompt := p.Prompts[turn]; !confirmationPattern().MatchString(prompt) {
			return prompt
		}
	}
	return p.FirstPrompt
}
