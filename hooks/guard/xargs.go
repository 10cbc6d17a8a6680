package guard

import (
	"cmp"
	"slices"
	"strings"
)

// unwrapXargs checks the command with the words of its input added, or put in place of {}.
func (sh *shell) unwrapXargs(c command) func() string {
	a := parseLeadingFlags(c.args, "-I -J -n -P -L -s -d -E -a -j --max-args --max-procs --delimiter --arg-file --jobs")
	words, input := a.operands, c.stdin
	if file := wordAt(a.values("-a --arg-file"), 0); file != "" {
		sh.checkAccess(file)
		input = sh.getKnownContent(file)
	}
	if i := slices.Index(words, ":::"); i >= 0 {
		words, input = words[:i], strings.Join(words[i+1:], " ")
	}
	if len(words) == 0 {
		return func() string { return input }
	}
	placeholder := cmp.Or(wordAt(a.values("-I -J --replace"), 0), "{}")
	return func() string { return sh.checkForEachItem(words, placeholder, strings.Fields(input)) }
}

// checkForEachItem checks a command with each item in place of the placeholder, or at the end if there is none.
func (sh *shell) checkForEachItem(template []string, placeholder string, items []string) string {
	if !slices.ContainsFunc(template, func(word string) bool { return strings.Contains(word, placeholder) }) {
		return sh.newChild().checkCommand(slices.Concat(template, items), "")
	}
	return sh.checkLoopBody(items, func(item string) string {
		var words []string
		for _, word := range template {
			if sh.consumeSteps(1 + (len(word)+strings.Count(word, placeholder)*len(item))/stepBytes) {
				words = append(words, strings.ReplaceAll(word, placeholder, item))
			}
		}
		return sh.newChild().deferCommandOrScript(words, "")()
	})
}
