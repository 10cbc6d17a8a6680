package redact

import (
	"strconv"
	"strings"
)

const (
	// endOfText represents the end of the input or of a JSON string. No secret extends past it.
	endOfText = 0
	// nonASCII represents an escaped character outside ASCII.
	nonASCII = 0x80
)

// readChar reads the character at i through any depth of JSON escaping, and
// returns where the next one starts. An escape is always read whole, so
// replacing whole characters leaves JSON valid.
func (s *scanner) readChar(i int) (c byte, next int) {
	if i >= len(s.text) {
		return endOfText, len(s.text)
	}
	switch c = s.text[i]; {
	case c == '\\':
		return s.readEscape(i)
	case c == '"' && s.inJSON:
		return endOfText, i + 1
	}
	return c, i + 1
}

func (s *scanner) readEscape(i int) (c byte, next int) {
	end := i
	for s.byteAt(end) == '\\' {
		end++
	}
	odd := (end-i)%2 == 1
	switch c = s.byteAt(end); c {
	case 'n':
		return '\n', end + 1
	case 'r':
		return '\r', end + 1
	case 't':
		return '\t', end + 1
	case '/':
		return c, end + 1
	case '"', 'b', 'f':
		if odd {
			return c, end + 1
		}
	case 'u':
		if code, ok := s.readHex(end+1, 4); ok {
			return byte(min(code, nonASCII)), end + 5
		}
	}
	return '\\', end
}

func (s *scanner) readHex(i, digits int) (uint64, bool) {
	if i < 0 || s.scanForward(i, hexDigit, digits) != i+digits {
		return 0, false
	}
	code, err := strconv.ParseUint(s.text[i:i+digits], 16, 16)
	return code, err == nil
}

// decode returns the characters from start to end, without JSON escapes.
func (s *scanner) decode(start, end int) string {
	if !strings.Contains(s.text[start:end], `\`) {
		return s.text[start:end]
	}
	plain := make([]byte, 0, end-start)
	for i := start; i < end; {
		var c byte
		c, i = s.readChar(i)
		plain = append(plain, c)
	}
	return string(plain)
}

// quoteAt returns the quotation mark at i as it is written, or "".
func (s *scanner) quoteAt(i int) string {
	if c, next := s.readChar(i); inClass(c, quote) || s.byteAt(i) == '"' {
		return s.text[i:next]
	}
	return ""
}

// byteAt returns endOfText outside the input.
func (s *scanner) byteAt(i int) byte {
	if i < 0 || i >= len(s.text) {
		return endOfText
	}
	return s.text[i]
}

// scanForward returns the end of the bytes of set that start at i, reading limit at most.
func (s *scanner) scanForward(i int, set byteClass, limit int) int {
	for end := min(len(s.text), i+limit); i < end && inClass(s.text[i], set); {
		i++
	}
	return i
}

// scanBackward returns the start of the bytes of set that end at i, reading limit at most.
func (s *scanner) scanBackward(i int, set byteClass, limit int) int {
	for start := max(0, i-limit); i > start && inClass(s.text[i-1], set); {
		i--
	}
	return i
}

// scanEscaped is scanForward for characters that may be escaped.
func (s *scanner) scanEscaped(i int, set byteClass, limit int) int {
	for end := i + limit; i < end; {
		c, next := s.readChar(i)
		if !inClass(c, set) {
			break
		}
		i = next
	}
	return i
}

// consumeText returns the end of the lower-case ASCII text expected, matched in any case at i.
func (s *scanner) consumeText(i int, expected string) (int, bool) {
	end := i
	for n := range len(expected) {
		var c byte
		if c, end = s.readChar(end); toLower(c) != expected[n] {
			return i, false
		}
	}
	return end, true
}

// skipEscape moves i out of an escape whose backslash is at i-1.
func (s *scanner) skipEscape(i int) int {
	if s.byteAt(i-1) != '\\' {
		return i
	}
	_, next := s.readEscape(i - 1)
	return next
}

// startsWord reports whether a word can start at i: outside another word, or directly after an escape
// (\n, \u00a0, %20) or an ANSI colour sequence.
func (s *scanner) startsWord(i int) bool {
	before := s.byteAt(i - 1)
	if !inClass(before, alnum) {
		return s.skipEscape(i) == i
	}
	if s.byteAt(i-2) == '\\' {
		return strings.IndexByte("nrtbf", before) >= 0
	}
	if _, ok := s.readHex(i-2, 2); ok && s.byteAt(i-3) == '%' {
		return true
	}
	if _, ok := s.readHex(i-4, 4); ok && s.byteAt(i-5) == 'u' && s.byteAt(i-6) == '\\' {
		return true
	}
	return (before == 'm' || before == 'K') && s.byteAt(s.scanBackward(i-1, digit|semicolon, 16)-1) == '['
}

// readLineBefore returns up to limit bytes of the line, real or escaped, that leads up to i.
func (s *scanner) readLineBefore(i, limit int) string {
	start := i
	for start > max(0, i-limit) {
		c := s.text[start-1]
		escaped := s.byteAt(start-2) == '\\'
		if c == '\n' || c == 'n' && escaped || c == '"' && s.inJSON && !escaped {
			break
		}
		start--
	}
	return s.text[start:i]
}
