package gemini

import (
	"bytes"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/hookwake/hookwake/events/redact"
	"github.com/hookwake/hookwake/events/source"
)

var _ source.Sanitizer = Source{}

// SanitizeLines implements source.Sanitizer. In a terminal, a command's output is also recorded as a grid of cells,
// which splits a secret at each wrapped line and change of colour. A search's matches are also recorded apart from the
// name of their file. The result's text has the same output, so these copies are removed.
func (Source) SanitizeLines(lines []byte) []byte {
	// Inside a JSON string, the quote after each name would be escaped.
	lines = emptyArrays(lines, `Display":[[`, len(`Display":`))
	return emptyArrays(lines, `"matches":[{"filePath"`, len(`"matches":`))
}

// emptyArrays empties each array that begins at arrayOffset in an occurrence of pattern.
func emptyArrays(lines []byte, pattern string, arrayOffset int) []byte {
	var kept []byte
	for {
		index := bytes.Index(lines, []byte(pattern))
		if index < 0 && kept == nil {
			return lines
		}
		if index < 0 {
			return append(kept, lines...)
		}
		start := index + arrayOffset
		rest, _, _ := bytes.Cut(lines[start:], []byte("\n"))
		size := len(gjson.Get(source.ViewAsString(rest), "..0").Raw) // the first of a sequence of values
		kept = append(append(slices.Grow(kept, len(lines)), lines[:start]...), "[]"...)
		lines = lines[start+max(size, 1):]
	}
}

// SanitizeHook implements source.Sanitizer. prompt_response has a space wherever the API's stream was divided, which
// can be inside a secret. It is emptied if it may hold one, since the transcript has the reply as it was.
func (s Source) SanitizeHook(payload []byte) []byte {
	payload = s.SanitizeLines(payload)
	if !bytes.Contains(payload, []byte(`"prompt_response"`)) {
		return payload
	}
	reply := gjson.GetBytes(payload, "prompt_response")
	if reply.Type != gjson.String || !mayHoldSecret(reply.Str) {
		return payload
	}
	return slices.Concat(payload[:reply.Index], []byte(`""`), payload[reply.Index+len(reply.Raw):])
}

// mayHoldSecret reports whether text has a secret as it is, or without the spaces between two or three of its words.
func mayHoldSecret(text string) bool {
	candidates := []byte(text)
	words := strings.Split(text, " ")
	for i := range words {
		for end := i + 2; end <= min(i+3, len(words)); end++ {
			candidates = append(candidates, '\n')
			for _, word := range words[i:end] {
				candidates = append(candidates, word...)
			}
		}
	}
	return redact.Found(candidates)
}
