package guard

import (
	"slices"
	"strings"
)

// The guard's tables are lists of words separated by single spaces. Unlike maps, they cost nothing at start-up.

func anyInList(list string, matches func(member string) bool) bool {
	for member := range strings.SplitSeq(list, " ") {
		if member != "" && matches(member) {
			return true
		}
	}
	return false
}

func inList(word, list string) bool {
	return anyInList(list, func(member string) bool { return member == word })
}

func hasAny(words []string, list string) bool {
	return anyInList(list, func(member string) bool { return slices.Contains(words, member) })
}

func containsAny(text, list string) bool {
	return anyInList(list, func(member string) bool { return strings.Contains(text, member) })
}

func matchAny(text, patterns string) bool {
	return anyInList(patterns, func(pattern string) bool { return matchWildcard(text, pattern) })
}

// matchWildcard reports whether text matches a pattern in which * matches any text, slashes included.
func matchWildcard(text, pattern string) bool {
	head, rest, starred := strings.Cut(pattern, "*")
	text, found := strings.CutPrefix(text, head)
	if !found || !starred {
		return found && text == ""
	}
	for {
		if head, rest, starred = strings.Cut(rest, "*"); !starred {
			return strings.HasSuffix(text, head)
		}
		if _, text, found = strings.Cut(text, head); !found {
			return false
		}
	}
}

// wordAt returns words[i], or "" if i is out of range.
func wordAt(words []string, i int) string {
	if i < 0 || i >= len(words) {
		return ""
	}
	return words[i]
}

// skipWords returns the words after the first n.
func skipWords(words []string, n int) []string { return words[min(n, len(words)):] }
