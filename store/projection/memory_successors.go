package projection

import (
	"slices"

	"github.com/hookwake/hookwake/store"
)

// parsedRule is a confident or kept preference, constraint or decision.
type parsedRule struct {
	store.Memory
	directives []directive
}

// ruleIndex finds the rules of one project that can replace another, without comparing each with all others.
type ruleIndex struct {
	rules          []parsedRule // the newest first
	directivesByID map[string][]directive
	// byRequiredWord lists the indexes of rules, in ascending order. Each directive is under the rarest of its required
	// words, or under "" if it has none.
	byRequiredWord map[string][]int
}

func newRuleIndex(activeRules []store.Memory) *ruleIndex {
	index := &ruleIndex{directivesByID: map[string][]directive{}, byRequiredWord: map[string][]int{}}
	wordCounts := map[string]int{}
	for _, memory := range activeRules {
		directives := parseDirectives(memory.Text)
		index.rules = append(index.rules, parsedRule{memory, directives})
		index.directivesByID[memory.ID] = directives
		for _, d := range directives {
			for _, word := range d.words {
				wordCounts[word]++
			}
		}
	}
	slices.SortStableFunc(index.rules, func(a, b parsedRule) int { return b.Time.Compare(a.Time) })
	for i, rule := range index.rules {
		for _, d := range rule.directives {
			rarest := ""
			if required := d.listRequiredWords(); len(required) > 0 {
				rarest = slices.MinFunc(required, func(a, b string) int { return wordCounts[a] - wordCounts[b] })
			}
			index.byRequiredWord[rarest] = append(index.byRequiredWord[rarest], i)
		}
	}
	return index
}

// findSuccessor returns the id of the newest rule that replaces memory, or "". An agent's note never replaces the user's rule.
func (x *ruleIndex) findSuccessor(memory store.Memory) string {
	directives := x.directivesByID[memory.ID]
	words := []string{""}
	for _, d := range directives {
		words = append(words, d.words...)
	}
	newest := len(x.rules)
	for _, word := range words {
		for _, i := range x.byRequiredWord[word] {
			rule := &x.rules[i]
			if i >= newest || !rule.Time.After(memory.Time) {
				break
			}
			if (rule.IsFromUser() || !memory.IsFromUser()) && replacesRule(rule.directives, directives) {
				newest = i
			}
		}
	}
	if newest == len(x.rules) {
		return ""
	}
	return x.rules[newest].ID
}

// successorFinder finds the rules that replace others. That is computed for each query and never stored, so dropping or
// forgetting a successor restores the older rule.
type successorFinder struct {
	view           view
	indexByProject map[string]*ruleIndex
}

func (f successorFinder) findSuccessor(memory store.Memory) string {
	if !isActiveRule(memory) {
		return ""
	}
	if f.indexByProject[memory.Project] == nil {
		f.indexByProject[memory.Project] = newRuleIndex(f.view.listActiveRules(memory.Project))
	}
	return f.indexByProject[memory.Project].findSuccessor(memory)
}

func (v view) listActiveRules(project string) (rules []store.Memory) {
	for _, value := range v.scanPrefix(memoriesBucket, hashKey(project)) {
		if memory := v.decodeMemory(value); isActiveRule(memory) {
			rules = append(rules, memory)
		}
	}
	return rules
}

func isActiveRule(memory store.Memory) bool {
	return memory.Category.IsRule() && memory.Status.IsBriefed()
}
