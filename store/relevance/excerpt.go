package relevance

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// Excerpt is the part of a text that best matches a question, on one line.
type Excerpt struct {
	Text string
	// MatchRanges are the byte ranges of Text that have the question's terms, in order and disjoint.
	MatchRanges [][2]int
	// Score is the sum of the weights of the distinct terms in Text.
	Score float64
}

// FindExcerpt returns at most maxSize bytes of text, with an ellipsis at each end that was cut.
func (r Ranking) FindExcerpt(text string, maxSize int) Excerpt {
	text = strings.Join(strings.Fields(strings.ToValidUTF8(text, "\ufffd")), " ")
	matches := slices.DeleteFunc(r.analyzer.appendTokens(nil, text), func(t token) bool { return r.weights[t.term] == 0 })
	slices.SortStableFunc(matches, func(a, b token) int { return a.start - b.start })
	contextSize := maxSize / 5
	firstMatch, score := r.findBestSpan(matches, maxSize-contextSize)
	start := findWordStart(text, max(0, min(firstMatch-contextSize, len(text)-maxSize)))
	end := findWordStart(text, min(len(text), start+maxSize))
	prefix := ""
	if start > 0 {
		prefix = "…"
	}
	excerpt := Excerpt{Text: prefix + strings.TrimRight(text[start:end], " "), Score: score}
	if end < len(text) {
		excerpt.Text += "…"
	}
	for _, t := range matches {
		if t.start >= start && t.end <= end {
			excerpt.addMatchRange(len(prefix)+t.start-start, len(prefix)+t.end-start)
		}
	}
	return excerpt
}

// findBestSpan returns the offset and the score of the span of size bytes whose distinct terms weigh the most.
func (r Ranking) findBestSpan(matches []token, size int) (bestStart int, bestScore float64) {
	const roundingError = 1e-9 // so that the first of equal spans wins
	counts := map[Term]int{}
	score := 0.0
	end := 0
	for i, first := range matches {
		for ; end < len(matches) && (end <= i || matches[end].end <= first.start+size); end++ {
			counts[matches[end].term]++
			if counts[matches[end].term] == 1 {
				score += r.weights[matches[end].term]
			}
		}
		if score > bestScore+roundingError {
			bestStart = first.start
			bestScore = score
		}
		counts[first.term]--
		if counts[first.term] == 0 {
			score -= r.weights[first.term]
		}
	}
	return bestStart, bestScore
}

// findWordStart moves offset back to the start of its word or, if that is far, of its character.
func findWordStart(text string, offset int) int {
	const maxDistance = 20
	if offset == len(text) {
		return offset
	}
	lowest := max(0, offset-maxDistance)
	if space := strings.LastIndexByte(text[lowest:offset], ' '); space >= 0 || lowest == 0 {
		return lowest + space + 1
	}
	for !utf8.RuneStart(text[offset]) {
		offset--
	}
	return offset
}

func (e *Excerpt) addMatchRange(start, end int) {
	if last := len(e.MatchRanges) - 1; last >= 0 && start <= e.MatchRanges[last][1] {
		e.MatchRanges[last][1] = max(e.MatchRanges[last][1], end)
		return
	}
	e.MatchRanges = append(e.MatchRanges, [2]int{start, end})
}
