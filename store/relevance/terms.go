package relevance

import (
	"math/bits"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/english"
	"github.com/blevesearch/snowballstem/russian"
	"github.com/cespare/xxhash/v2"
	"golang.org/x/text/unicode/norm"
)

const (
	// maxWordSize is in bytes. A longer word is encoded data, and has no terms.
	maxWordSize = 128
	// maxDigitRuns is how many runs of digits an identifier can have. A word with more is a hash, and is not split.
	maxDigitRuns   = 2
	maxCachedWords = 100_000
)

// Term is the hash of a word's stem.
type Term uint64

// token is one occurrence of a term, with its byte offsets in the text.
type token struct {
	term       Term
	start, end int
}

// Analyzer turns text into terms. It caches stems, and is not safe for concurrent use. The zero value is ready.
type Analyzer struct {
	tokensByWord map[string][]token
}

type runeClass int

const (
	separatorRune runeClass = iota
	wordRune
	unspacedRune // of a script in which spaces do not delimit words
)

func classifyRune(r rune) runeClass {
	switch {
	case r < utf8.RuneSelf && (r|0x20 >= 'a' && r|0x20 <= 'z' || r >= '0' && r <= '9' || r == '_'):
		return wordRune
	case r < utf8.RuneSelf:
		return separatorRune
	case !unicode.In(r, unicode.Letter, unicode.Mark, unicode.Digit), unicode.Is(unicode.Variation_Selector, r):
		return separatorRune
	case r == 'ー' || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar):
		return unspacedRune
	}
	return wordRune
}

// appendTokens appends the tokens of text, in the order of their words.
func (a *Analyzer) appendTokens(tokens []token, text string) []token {
	start := 0
	class := separatorRune
	for offset, r := range text {
		if next := classifyRune(r); next != class {
			tokens = a.appendRun(tokens, class, text, start, offset)
			start = offset
			class = next
		}
	}
	return a.appendRun(tokens, class, text, start, len(text))
}

// appendRun appends the tokens of text[offset:end], whose characters are of one class.
func (a *Analyzer) appendRun(tokens []token, class runeClass, text string, offset, end int) []token {
	run := text[offset:end]
	switch {
	case class == unspacedRune:
		return appendBigrams(tokens, run, offset)
	case class == separatorRune || len(run) > maxWordSize:
		return tokens
	}
	wordTokens, cached := a.tokensByWord[run]
	if !cached {
		if a.tokensByWord == nil || len(a.tokensByWord) >= maxCachedWords {
			a.tokensByWord = map[string][]token{}
		}
		wordTokens = analyzeWord(run)
		a.tokensByWord[strings.Clone(run)] = wordTokens
	}
	// In a name such as go-git or cart.go, the adjacent terms together are much rarer than either.
	if last := len(tokens) - 1; last >= 0 && len(wordTokens) > 0 && tokens[last].end == offset-1 && (text[offset-1] == '-' || text[offset-1] == '.') {
		pair := Term(bits.RotateLeft64(uint64(tokens[last].term), 1)) ^ wordTokens[0].term
		tokens = append(tokens, token{pair, tokens[last].start, offset + wordTokens[0].end})
	}
	for _, t := range wordTokens {
		tokens = append(tokens, token{t.term, offset + t.start, offset + t.end})
	}
	return tokens
}

// appendBigrams appends each pair of adjacent characters, and each ideograph, since one can be a word.
func appendBigrams(tokens []token, run string, offset int) []token {
	previousStart := -1
	for start, r := range run {
		end := start + utf8.RuneLen(r)
		if previousStart >= 0 {
			tokens = append(tokens, token{hashTerm(run[previousStart:end]), offset + previousStart, offset + end})
		}
		if unicode.Is(unicode.Han, r) || end-start == len(run) {
			tokens = append(tokens, token{hashTerm(run[start:end]), offset + start, offset + end})
		}
		previousStart = start
	}
	return tokens
}

// analyzeWord returns a token for the whole word and, if it is an identifier, one for each of its parts.
func analyzeWord(word string) []token {
	ranges := [][2]int{{0, len(word)}}
	if parts := splitIdentifier(word); len(parts) > 1 {
		ranges = append(ranges, parts...)
	}
	var tokens []token
	for _, r := range ranges {
		if folded := foldWord(word[r[0]:r[1]]); folded != "" && !isStopWord(folded) {
			tokens = append(tokens, token{hashTerm(stemWord(folded)), r[0], r[1]})
		}
	}
	return tokens
}

// splitIdentifier returns the byte ranges between underscores, changes of case, and letters and digits.
func splitIdentifier(word string) (parts [][2]int) {
	start := 0
	digitRunCount := 0
	previous := '_'
	for offset, r := range word + "_" {
		if unicode.IsDigit(r) && !unicode.IsDigit(previous) {
			digitRunCount++
		}
		if r == '_' || previous == '_' || startsPart(previous, r, word[offset+utf8.RuneLen(r):]) {
			if previous != '_' {
				parts = append(parts, [2]int{start, offset})
			}
			start = offset
		}
		previous = r
	}
	if digitRunCount > maxDigitRuns && !strings.Contains(word, "_") {
		return nil
	}
	return parts
}

// startsPart reports whether current, which is between previous and rest, begins a part of an identifier.
func startsPart(previous, current rune, rest string) bool {
	if unicode.IsDigit(previous) != unicode.IsDigit(current) {
		return true
	}
	next, _ := utf8.DecodeRuneInString(rest)
	endsAcronym := unicode.IsLower(next) && rest != "s" // HTTPHeader, but not URLs
	return unicode.IsUpper(current) && (unicode.IsLower(previous) || endsAcronym)
}

// foldWord returns word in lower case, without underscores and diacritics.
func foldWord(word string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r >= 0x300 && r <= 0x36f { // the block of combining diacritics
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFKD.String(word))
}

func stemWord(word string) string {
	env := snowballstem.NewEnv(toBaseForm(word))
	if first, _ := utf8.DecodeRuneInString(word); unicode.Is(unicode.Cyrillic, first) {
		russian.Stem(env)
	} else {
		english.Stem(env)
	}
	return env.Current()
}

func hashTerm(stem string) Term { return Term(xxhash.Sum64String(stem)) }
