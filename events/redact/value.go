package redact

import "strings"

// value is a literal that may be a secret.
type value struct {
	start, end int
	text       string // decoded, and truncated to maxInspected bytes
	quoted     bool
	terminator byte // the character after a value that is not quoted
}

// readValue reads a quoted string, or else a word. The value is empty if there is neither.
func (s *scanner) readValue(i int, followsJSONKey bool) value {
	// String prefixes: b"…", @"…".
	if strings.IndexByte("bru@", s.byteAt(i)) >= 0 && s.quoteAt(i+1) != "" && inClass(s.byteAt(i+1+len(s.quoteAt(i+1))), alnum) {
		i++
	}
	open := s.quoteAt(i)
	if open == "" {
		return s.readWord(i)
	}
	start := i + len(open)
	// Unless it follows a key, a quote that punctuation follows closes a string.
	if c := s.byteAt(s.scanForward(start, blank|newline, len(s.text))); !followsJSONKey && strings.IndexByte(",:]})\x00", c) >= 0 ||
		inClass(s.byteAt(start), blank|newline) {
		return value{}
	}
	if strings.HasPrefix(s.text[start:], open+open) && (open != `"` || !s.inJSON) {
		start += 2 * len(open)
	}
	end := s.findClosingQuote(start, open)
	text := strings.TrimRight(s.decode(start, min(end, start+maxInspected)), " \t\r\n")
	return value{start: start, end: end, text: text, quoted: true}
}

// findClosingQuote returns where the string ends: at its quote, or with its line.
func (s *scanner) findClosingQuote(i int, open string) int {
	mark, _ := s.readChar(i - len(open))
	for {
		c, next := s.readChar(i)
		// A deeper quote or line break than the string's own is part of it.
		outer := next-i <= len(open)
		if c == endOfText || c == mark && (outer || (next-i)%(2*len(open)) != 0) || inClass(c, newline) && (next-i == 1 || s.inJSON && next-i == 2 && open != `"`) {
			return i
		}
		i = next
	}
}

// readWord reads a value with no quotes, without the surrounding punctuation.
func (s *scanner) readWord(start int) value {
	end, depth := start, 0
	for {
		c, next := s.readChar(end)
		switch c {
		case '(', '[', '{':
			depth++
		case ')', ']', '}':
			depth--
		}
		if !inClass(c, unquoted) || strings.IndexByte(`,;&|)]}<\`, c) >= 0 && s.isDelimiter(c, next, depth) || end-start >= maxInspected {
			return value{start: start, end: end, text: s.decode(start, end), terminator: c}
		}
		end = next
	}
}

// isDelimiter distinguishes punctuation that ends a word from punctuation inside a password.
func (s *scanner) isDelimiter(c byte, next, depth int) bool {
	following, _ := s.readChar(next)
	switch {
	case c == '<':
		return following == '/'
	case c == ')' || c == ']' || c == '}':
		return depth < 0 && !inClass(following, alnum)
	case !inClass(following, unquoted) || following == c:
		return true
	}
	return s.byteAt(s.scanForward(next, urlSafe|dot|blank, maxNameLength)) == '=' // the next parameter
}

// addValue masks v, and the rest of a word that was longer than maxInspected.
func (s *scanner) addValue(v value, kind string) bool {
	if !v.quoted && v.end-v.start >= maxInspected {
		v.end = s.scanEscaped(v.end, anyToken, len(s.text))
	}
	return s.addSecret(v.start, v.end, s.detectKind(v.start, kind))
}
