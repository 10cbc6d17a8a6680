package projection

import (
	"slices"
	"strings"
	"unicode"
)

// wordSet is the sorted words that carry a text's meaning.
type wordSet []string

const (
	fillerWords = " a an the is are was be it its this that to of and we i you our please so just also will have has "
	// negationWords reverse a statement. In scripts without spaces, each character is a word.
	negationWords = " no not never t dont without except unless stop avoid longer nunca jamás sin ni nicht nie niemals kein keine ohne " +
		"ne n pas jamais sans não nem sem 不 别 没 勿 禁 非 な ず ん 않 안 못 말 마 없 "
)

// splitWords returns the case-folded words of text, in order.
func splitWords(text string) []string {
	var spaced strings.Builder
	for _, r := range string(appendCaseFolded(nil, text)) {
		switch {
		case unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul):
			spaced.WriteString(" " + string(r) + " ")
		case unicode.IsLetter(r) || unicode.IsDigit(r) || r == '+' || r == '#':
			spaced.WriteRune(r)
		default:
			spaced.WriteByte(' ')
		}
	}
	return strings.Fields(spaced.String())
}

func extractWords(text string) wordSet {
	words := slices.DeleteFunc(splitWords(text), func(word string) bool { return containsWord(fillerWords, word) })
	if order := findContrast(words); order != "" {
		words = append(words, order)
	}
	slices.Sort(words)
	return slices.Compact(words)
}

// findContrast returns a synthetic word that distinguishes "A over B" from "B over A".
func findContrast(words []string) string {
	for i, word := range words[:max(0, len(words)-1)] {
		if containsWord(contrastWords, word) {
			return word + ">" + words[i+1]
		}
	}
	return ""
}

func containsWord(list, word string) bool { return strings.Contains(list, " "+word+" ") }

// isEquivalent reports whether two texts say the same: one only adds a few words to the other, and negates nothing.
// A swapped word is a different statement, however long the rest.
func (a wordSet) isEquivalent(b wordSet) bool {
	if len(a) > len(b) {
		a, b = b, a
	}
	if len(a) == 0 || 10*len(a) < 7*len(b) {
		return false
	}
	for _, word := range b {
		switch {
		case len(a) > 0 && a[0] == word:
			a = a[1:]
		case len(a) > 0 && a[0] < word, containsWord(negationWords, word):
			return false
		}
	}
	return len(a) == 0
}

// overlaps reports whether at least two thirds of the smaller set are in the larger one.
func (a wordSet) overlaps(b wordSet) bool {
	sharedCount := len(a.intersect(b))
	return sharedCount > 1 && 3*sharedCount >= 2*min(len(a), len(b))
}

func (a wordSet) has(word string) bool {
	_, found := slices.BinarySearch(a, word)
	return found
}

func (a wordSet) includes(subset wordSet) bool {
	return !slices.ContainsFunc(subset, func(word string) bool { return !a.has(word) })
}

func (a wordSet) intersect(b wordSet) wordSet { return a.filter(b.has) }

func (a wordSet) filter(matches func(word string) bool) wordSet {
	var matching wordSet
	for _, word := range a {
		if matches(word) {
			matching = append(matching, word)
		}
	}
	return matching
}
