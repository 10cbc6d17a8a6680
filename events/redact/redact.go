// Package redact masks secrets in hook payloads, transcripts and plain text.
//
// A secret is replaced by a mark such as [REDACTED:github-token], and every
// other byte stays as it was. Masking cannot be undone, so a value is masked
// only when its format or its context shows that it is a secret: looking random is
// never enough. Masking masked text changes nothing.
//
// One pass looks for a few anchors (scan.go) and passes each to a matcher.
// Matchers read through JSON escapes of any depth (escape.go), so the input is
// never parsed and need not be well formed. Time is linear in its size.
package redact

import "unsafe"

// Mark starts every replacement. The kind of secret and "]" follow it.
const Mark = "[REDACTED:"

// maxPasses bounds the search for secrets that only show once a neighbour is
// masked, such as two tokens with nothing between them.
const maxPasses = 8

// JSON masks one JSON value or many JSON lines, complete or truncated. Valid JSON stays
// valid and the number of lines is kept. It never modifies data, and returns
// data itself when there is nothing to mask.
func JSON(data []byte) []byte {
	if masked := maskSecrets(viewAsString(data), true); masked != nil {
		return masked
	}
	return data
}

// Text masks plain text. The number of lines is kept.
func Text(text string) string {
	if masked := maskSecrets(text, false); masked != nil {
		return string(masked)
	}
	return text
}

// Found reports whether Text would mask anything in text.
func Found(text []byte) bool {
	return len(findSecrets(viewAsString(text), false)) > 0
}

// maskSecrets returns nil when text holds no secret.
func maskSecrets(text string, inJSON bool) []byte {
	var masked []byte
	for range maxPasses {
		secrets := findSecrets(text, inJSON)
		if len(secrets) == 0 {
			break
		}
		masked = replaceSecrets(text, secrets)
		text = viewAsString(masked)
	}
	return masked
}

func replaceSecrets(text string, secrets []secret) []byte {
	size := len(text)
	for _, s := range secrets {
		size += len(Mark) + len(s.kind) + len("]") + 2*len(s.quote) - (s.end - s.start)
	}
	out := make([]byte, 0, size)
	copiedEnd := 0
	for _, s := range secrets {
		for _, part := range [...]string{text[copiedEnd:s.start], s.quote, Mark, s.kind, "]", s.quote} {
			out = append(out, part...)
		}
		copiedEnd = s.end
	}
	return append(out, text[copiedEnd:]...)
}

// viewAsString reads data as a string without copying it.
func viewAsString(data []byte) string {
	return unsafe.String(unsafe.SliceData(data), len(data)) // The string is only read, and does not outlive the call.
}
