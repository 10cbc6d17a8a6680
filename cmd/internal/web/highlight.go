package web

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/hookwake/hookwake/store"
)

// maxHighlights is the most matches that are marked in one text.
const maxHighlights = 1000

// highlighter finds the terms of a search in a text. The zero value finds nothing.
type highlighter struct{ pattern *regexp.Regexp }

func newHighlighter(query string) (highlighter, error) {
	terms := store.ParseSearchTerms(query)
	if len(terms) == 0 {
		return highlighter{}, nil
	}
	// The search reads a control character as a space, and treats all apostrophes alike.
	const apostrophe = `['‘’]`
	equivalents := strings.NewReplacer(" ", `[\x00- ]`, "'", apostrophe, "‘", apostrophe, "’", apostrophe)
	slices.SortFunc(terms, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for i, term := range terms {
		terms[i] = equivalents.Replace(regexp.QuoteMeta(term))
	}
	pattern, err := regexp.Compile("(?i)" + strings.Join(terms, "|"))
	return highlighter{pattern}, err
}

func (h highlighter) hasMatch(text string) bool {
	return h.pattern != nil && h.pattern.MatchString(text)
}

// SplitMatches splits text at the matches.
func (h highlighter) SplitMatches(text string) []store.SnippetPart {
	hit := store.Hit{Snippet: text}
	if h.pattern != nil {
		for _, match := range h.pattern.FindAllStringIndex(text, maxHighlights) {
			hit.MatchRanges = append(hit.MatchRanges, [2]int(match))
		}
	}
	return hit.SplitSnippet()
}

// markSpans splits the spans of blocks at the matches, and reports whether any block has one.
func (h highlighter) markSpans(blocks []markdownBlock) (hasMatch bool) {
	for i, block := range blocks {
		hasMatch = hasMatch || h.hasMatch(block.Code)
		blocks[i].Spans = nil
		for _, span := range block.Spans {
			for _, part := range h.SplitMatches(span.Text) {
				if part.Text != "" {
					blocks[i].Spans = append(blocks[i].Spans, textSpan{Text: part.Text, Code: span.Code, Bold: span.Bold, Matched: part.Matched})
				}
				hasMatch = hasMatch || part.Matched
			}
		}
	}
	return hasMatch
}
