package projection

import (
	"slices"
	"strings"
	"sync"
	"unicode"
)

// Each list has a space before and after every word, for containsWord.
const (
	// ruleSyntaxWords make a sentence a rule or a decision, and say nothing about its subject.
	ruleSyntaxWords = " always ever from now going forward henceforth future please actually ok okay let lets s ll ve re m d do does " +
		"should must want need like make sure remember only use uses using used prefer prefers preferred favor favour stick sticking go went " +
		"decided decide decision chose choose chosen picked opted settled agreed switch switched switching anymore again more any all every " +
		"my your us me here new rule repo repository project codebase don doesn won can " +
		"siempre immer toujours sempre "
	ruleNegationWords = " no not never t dont stop quit avoid nunca jamás nicht nie niemals kein keine ne pas jamais não 不 别 勿 禁 않 마 "
	// contrastWords precede the rejected option.
	contrastWords = " over instead than not never "
	// scopeWords precede the circumstances in which a rule applies.
	scopeWords = " for in on at to into with when whenever while before after unless without except if during as inside under "
	// reasonWords precede an explanation, which is no part of the subject.
	reasonWords = " because since porque weil parce "
	// approvalWords are the ways to end "without…" or "unless…" that all mean the user's approval.
	approvalWords = " approval approve permission consent authorization authorisation auth instruction instructions confirmation " +
		"ask asking asked checking say so tell explicit explicitly first with "
	// genericScopeWords name circumstances to which many compatible tools apply.
	genericScopeWords = " cod fil everything script test commit work chang task function command ci "
)

// optionGroup lists options of which a project uses one, and the words that only name what they are for.
type optionGroup struct{ options, topics wordSet }

var listOptionGroups = sync.OnceValue(func() []optionGroup {
	const packageTopics = "package packages manager management install installs installing dependency dependencies deps manage run script command "
	var groups []optionGroup
	for _, group := range [][2]string{
		{"npm pnpm yarn bun", packageTopics + "node js javascript"},
		{"pip poetry uv pipenv conda pdm", packageTopics + "python"},
		{"tabs spaces", "indent indentation code file"},
		{"single double", "string"},
		{"jest vitest mocha jasmine ava", "test runner framework write run"},
		{"pytest unittest", "test runner framework write run python"},
		{"playwright cypress selenium puppeteer", "test browser e2e write"},
		{"javascript typescript", "write code file"},
		{"prettier biome", "format formatting formatter code"},
		{"webpack vite rollup parcel", "build bundle bundler"},
		{"react vue svelte angular", "frontend framework ui"},
		{"maven gradle", "build"},
		{"docker podman", "container run"},
		{"postgres postgresql mysql mariadb sqlite mongodb", "database db"},
		{"redis memcached", "cache"},
		{"camelcase snakecase kebabcase pascalcase", "name"},
		{"british american", "spelling english"},
		{"english spanish german french portuguese chinese japanese korean", "language"},
	} {
		groups = append(groups, optionGroup{stemWords(strings.Fields(group[0])), stemWords(strings.Fields(group[1]))})
	}
	return groups
})

// directive is one thing that a rule requires or forbids.
type directive struct {
	negated bool
	object  wordSet // what is required or forbidden
	scope   wordSet // where it applies; empty for everywhere
	words   wordSet // object and scope together
	// selectsTool is set for the form "use X for Y".
	selectsTool bool
}

// parseDirectives returns the directives of a rule. "Use pnpm instead of npm for scripts" has two, with the same scope.
func parseDirectives(text string) []directive {
	words := splitWords(strings.NewReplacer("snake_case", "snakecase", "kebab-case", "kebabcase").Replace(text))
	if end := slices.IndexFunc(words, func(word string) bool { return containsWord(reasonWords, word) }); end > 0 {
		words = words[:end]
	}
	words = normalizeApproval(words)
	directives := []directive{{}}
	var scope []string
	inScope := false
	for i, word := range words {
		current := &directives[len(directives)-1]
		switch {
		case containsWord(contrastWords, word) && len(current.object) > 0 && !current.negated:
			directives = append(directives, directive{negated: true})
			inScope = false
		case containsWord(ruleNegationWords, word) && !inScope:
			current.negated = true
		case word == "from" && i > 0 && strings.HasPrefix(words[i-1], "switch"):
			current.negated = true
		case current.negated && len(current.object) > 0 && isReplacementStart(words, i):
			directives = append(directives, directive{})
			inScope = false
		case containsWord(scopeWords, word):
			inScope = len(current.object) > 0
			current.selectsTool = current.selectsTool || inScope && word == "for" && slices.Contains(words[:i], "use")
		case containsWord(fillerWords, word), containsWord(ruleSyntaxWords, word), word == "rather", word == "instead":
		case inScope:
			scope = append(scope, word)
		default:
			current.object = append(current.object, word)
		}
	}
	directives = slices.DeleteFunc(directives, func(d directive) bool { return len(d.object) == 0 })
	for i := range directives {
		d := &directives[i]
		d.words = stemWords(slices.Concat(d.object, scope))
		d.object = stemWords(d.object)
		d.scope = stemWords(scope)
	}
	return directives
}

// normalizeApproval gives endings such as "without my consent" and "unless I ask" one spelling.
func normalizeApproval(words []string) []string {
	start := slices.IndexFunc(words, func(word string) bool { return word == "without" || word == "unless" })
	if start < 0 {
		return words
	}
	namesOtherCondition := slices.ContainsFunc(words[start+1:], func(word string) bool {
		return !containsWord(approvalWords, word) && !containsWord(fillerWords, word) && !containsWord(ruleSyntaxWords, word)
	})
	if namesOtherCondition {
		return words
	}
	return append(words[:start], "without", "approval")
}

// isReplacementStart reports whether words[i] introduces the new option, as in "stop using X, use Y" or "switch from X to Y".
func isReplacementStart(words []string, i int) bool {
	return containsWord(" use always prefer ", words[i]) || words[i] == "to" && slices.Contains(words[:i], "switch")
}

// stemWords returns the set of words without their English inflections.
func stemWords(words []string) wordSet {
	const minStemLength = 3
	stems := make(wordSet, len(words))
	for i, word := range words {
		for _, suffix := range []string{"s", "ing", "ed", "e"} {
			if len(word) >= len(suffix)+minStemLength {
				word = strings.TrimSuffix(word, suffix)
			}
		}
		last := len(word) - 1
		if last >= minStemLength && word[last] == word[last-1] && word[last] >= 'a' && word[last] <= 'z' {
			word = word[:last]
		}
		stems[i] = word
	}
	slices.Sort(stems)
	return slices.Compact(stems)
}

// replacesRule reports whether a rule with the directives newer contradicts or restates one with the directives older.
func replacesRule(newer, older []directive) bool {
	if len(newer) == 1 && len(older) == 1 && newer[0].negated == older[0].negated && slices.Equal(newer[0].words, older[0].words) {
		return slices.Equal(newer[0].object, older[0].object)
	}
	return slices.ContainsFunc(newer, func(d directive) bool { return slices.ContainsFunc(older, d.contradicts) })
}

// listRequiredWords returns words that every directive which d restates or contradicts also has.
func (d directive) listRequiredWords() wordSet {
	words := d.words
	if d.selectsTool && !d.negated {
		words = d.scope
	}
	return words.filter(func(word string) bool {
		isInGroup := func(group optionGroup) bool { return group.options.has(word) || group.topics.has(word) }
		return !isNumber(word) && !slices.ContainsFunc(listOptionGroups(), isInGroup)
	})
}

// contradicts reports whether d excludes older wherever older applies. A narrower rule is an exception, and does not.
func (d directive) contradicts(older directive) bool {
	if d.negated && older.negated {
		return d.changesNumber(older)
	}
	for _, group := range listOptionGroups() {
		option := d.words.intersect(group.options)
		olderOption := older.words.intersect(group.options)
		if len(option) == 0 && len(olderOption) == 0 {
			continue
		}
		if len(option) == 0 || len(olderOption) == 0 {
			return d.negated && d.forbids(older)
		}
		isQualifier := func(word string) bool { return !group.options.has(word) && !group.topics.has(word) && !isNumber(word) }
		qualifiers := d.words.filter(isQualifier)
		olderQualifiers := older.words.filter(isQualifier)
		sameOption := len(option.intersect(olderOption)) > 0
		switch {
		case d.negated:
			return sameOption && olderQualifiers.includes(qualifiers)
		case older.negated:
			return sameOption && slices.Equal(qualifiers, olderQualifiers)
		case !sameOption:
			return slices.Equal(qualifiers, olderQualifiers)
		}
	}
	switch {
	case d.negated:
		return d.forbids(older)
	case older.negated:
		return slices.Equal(d.words, older.words)
	}
	return d.changesNumber(older) || d.changesTool(older)
}

func (d directive) forbids(older directive) bool {
	return older.object.includes(d.object) && older.words.includes(d.scope)
}

// changesNumber reports whether two directives differ only in their numbers.
func (d directive) changesNumber(older directive) bool {
	if !slices.ContainsFunc(d.words, isNumber) || !slices.ContainsFunc(older.words, isNumber) || slices.Equal(d.words, older.words) {
		return false
	}
	isWord := func(word string) bool { return !isNumber(word) }
	return slices.Equal(d.words.filter(isWord), older.words.filter(isWord))
}

// changesTool reports whether two directives each select another single tool for the same specific purpose.
func (d directive) changesTool(older directive) bool {
	if !d.selectsTool || !older.selectsTool || len(d.object) != 1 || len(older.object) != 1 || d.object[0] == older.object[0] {
		return false
	}
	isSpecific := func(word string) bool { return !containsWord(genericScopeWords, word) }
	return slices.Equal(d.scope, older.scope) && slices.ContainsFunc(d.scope, isSpecific)
}

func isNumber(word string) bool {
	return !strings.ContainsFunc(word, func(r rune) bool { return !unicode.IsDigit(r) })
}
