package projection

import (
	"bytes"
	"strings"
	"unicode/utf8"
)

// The characters that a snippet shows around its first match.
const (
	snippetLengthBefore = 40
	snippetLengthAfter  = 100
)

// findByteOffset returns where the character at an index begins.
func findByteOffset(text string, characterIndex int) int {
	for offset := range text {
		if characterIndex == 0 {
			return offset
		}
		characterIndex--
	}
	return len(text)
}

// buildSnippet returns the text around a match, on one line. matchIndex and matchLength count characters.
func buildSnippet(text string, matchIndex, matchLength int) string {
	firstIndex := max(0, matchIndex-snippetLengthBefore)
	start := findByteOffset(text, firstIndex)
	end := start + findByteOffset(text[start:], matchIndex-firstIndex+matchLength+snippetLengthAfter)
	snippet := strings.Join(strings.Fields(strings.ToValidUTF8(text[start:end], "\ufffd")), " ")
	if start > 0 {
		snippet = "…" + snippet
	}
	if strings.TrimSpace(text[end:]) != "" {
		snippet += "…"
	}
	return strings.Clone(snippet)
}

// findMatchRanges returns the byte ranges of the terms in a snippet. Of matches that start together, the longest wins.
func findMatchRanges(snippet string, terms [][]byte) (ranges [][2]int) {
	folded := appendCaseFolded(nil, snippet)
	toSnippetOffset := func(foldedOffset int) int { return findByteOffset(snippet, utf8.RuneCount(folded[:foldedOffset])) }
	for offset := 0; ; {
		start := len(folded)
		end := 0
		for _, term := range terms {
			index := bytes.Index(folded[offset:], term)
			if index < 0 {
				continue
			}
			index += offset
			if index < start || index == start && index+len(term) > end {
				start = index
				end = index + len(term)
			}
		}
		if end == 0 {
			return ranges
		}
		ranges = append(ranges, [2]int{toSnippetOffset(start), toSnippetOffset(end)})
		offset = end
	}
}
