package redact

import "strings"

// findLineEnd returns the end of the line or JSON string that holds i, reading at most limit bytes.
func (s *scanner) findLineEnd(i, limit int) int {
	return s.scanEscaped(i, unquoted|quote|blank, limit)
}

// findNextLine returns the start of the line after the line break at i. In the client's patches, each line is a
// string in an array. Gemini CLI puts a heading and the lines below it in separate parts.
func (s *scanner) findNextLine(i int) (start int, found bool) {
	if s.inJSON && strings.HasPrefix(s.text[i:], `","`) {
		return i + len(`","`), true
	}
	c, next := s.readChar(i)
	if c == '\r' {
		c, next = s.readChar(next)
	}
	if partBoundary := `"},{"text":"`; s.inJSON && strings.HasPrefix(s.text[min(next, len(s.text)):], partBoundary) {
		next += len(partBoundary)
	}
	return next, c == '\n'
}

// readLineValue reads a quoted string, or else the rest of the line up to a comment or a double quote.
func (s *scanner) readLineValue(start int) value {
	if s.quoteAt(start) != "" {
		return s.readValue(start, false)
	}
	end := start
	for i := start; ; {
		c, next := s.readChar(i)
		if !inClass(c, unquoted|quote|blank) || c == '"' || c == '#' && i > end {
			// The value is read whole, so it counts as quoted.
			return value{start: start, end: end, text: s.decode(start, min(end, start+maxInspected)), quoted: true}
		}
		if !inClass(c, blank) {
			end = next
		}
		i = next
	}
}
