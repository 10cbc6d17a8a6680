package redact

import "strings"

const (
	privateKey = "private-key"
	// maxGap is the maximum number of bytes between two lines of a key: line numbers,
	// file names, or the headers of an encrypted key.
	maxGap = 256
	// Keys are wrapped at 64, 70 or 76 characters.
	minKeyLine, maxKeyLine = 60, 78
)

// matchPEMKey masks the text between BEGIN and END, of which one may be
// missing. The two lines themselves stay, as they do in code that parses keys.
func (s *scanner) matchPEMKey(at int) {
	end, _ := s.consumeText(at+len("PRIVATE KEY"), " block")
	end = s.scanForward(end, blank, 1)
	if !strings.HasPrefix(s.text[end:], "----") {
		return
	}
	label := s.scanBackward(at, upper|digit|blank, 32)
	switch words := strings.TrimLeft(s.text[label:at], " "); {
	case strings.HasPrefix(words, "BEGIN "):
		s.maskKeyLines(s.scanForward(end, dash, 5))
	case strings.HasPrefix(words, "END "):
		if start, ok := s.findFirstKeyLine(label); ok {
			s.maskKeyLines(start)
		}
	}
}

func (s *scanner) matchPuTTYKey(at int) {
	s.maskKeyLines(at + len("Private-Lines:"))
}

// maskKeyLines masks each line of base64 from i on, and leaves what is between
// them: line breaks, line numbers, quotes, commas and the signs of a diff.
func (s *scanner) maskKeyLines(i int) {
	started, adjacent := false, true // adjacent: no other word since the last line
	for last, gap := i, 0; i < len(s.text) && i-last < maxGap; {
		c, next := s.readChar(i)
		if !inClass(c, base64Std) || c == '+' {
			if c == '}' || s.isAtFooter(i) || strings.HasPrefix(s.text[i:], "-----BEGIN") || strings.HasPrefix(s.text[i:], Mark) {
				return
			}
			i = next
			continue
		}
		end := s.scanEscaped(i, base64Std, maxInspected)
		if quote := s.quoteAt(end); quote != "" && s.byteAt(end+len(quote)) == ':' {
			return // The string has ended, and this is the next JSON key.
		}
		switch word := s.decode(i, end); {
		case isLiteral(word):
		case isKeyLine(word), adjacent && s.isIrregularKeyLine(word, end, started), started && s.endsKey(end),
			// The last line, behind the same file name as the others.
			started && gap > 8 && i-last >= gap && i-last <= gap+1 && s.scanEscaped(end, newline, 1) > end:
			end = s.scanEscaped(end, base64Std, len(s.text))
			s.addSecret(i, end, privateKey)
			started, adjacent, gap, last = true, true, i-last, end
		default:
			adjacent = false
		}
		i = end
	}
}

// isLiteral reports whether word is a line number, a comment sign, or a JSON literal outside a string.
func isLiteral(word string) bool {
	return strings.Trim(word, "0123456789eE+/") == "" || inWordList(word, " true false null ")
}

func isKeyLine(word string) bool {
	return len(word) >= minKeyLine && len(word) <= maxKeyLine && containsClass(word, upper) && looksRandom(word)
}

// isIrregularKeyLine distinguishes a truncated or unusually wrapped key line from the text after it.
func (s *scanner) isIrregularKeyLine(word string, end int, started bool) bool {
	switch {
	case isFiller(word) && !started:
		return false
	case len(word) >= 40, len(word) >= 12 && (looksRandom(word) || strings.HasPrefix(word, "MI")):
		return true
	case started:
		c, _ := s.readChar(end)
		return c == endOfText || inClass(c, quote) || strings.HasSuffix(word, "=") || len(word) >= 6 && looksRandom(word)
	}
	return len(word) >= 8 && containsClass(word, digit) && s.endsKey(end)
}

// endsKey reports whether there is no word between i and the END line.
func (s *scanner) endsKey(i int) bool {
	if s.byteAt(i) == ':' {
		return false // the file name before END
	}
	for limit := min(len(s.text), i+maxNameLength); i < limit; {
		if s.isAtFooter(i) {
			return true
		}
		var c byte
		if c, i = s.readChar(i); inClass(c, letter) {
			break
		}
	}
	return false
}

func (s *scanner) isAtFooter(i int) bool {
	return strings.HasPrefix(s.text[i:], "--END ") || strings.HasPrefix(s.text[i:], "-- END ")
}

// findFirstKeyLine walks back from an END line, as in the tail of a key file.
func (s *scanner) findFirstKeyLine(footer int) (start int, ok bool) {
	const gap = unquoted&^letter | quote | blank | newline
	for i, lines := footer, 0; i > s.maskedEnd; lines++ {
		end := s.scanBackward(i, gap, maxNameLength)
		for s.byteAt(end-2) == '\\' && i-end < maxNameLength {
			end = s.scanBackward(end-1, gap, maxNameLength)
		}
		i = s.scanBackward(end, base64Std, maxInspected)
		first := s.skipEscape(i)
		if first >= end || first < s.maskedEnd {
			break
		}
		if isKeyLine(s.text[first:s.scanForward(end, base64Std, maxKeyLine)]) {
			start, ok = first, true
		} else if lines > 0 {
			break // Only the last line may be short.
		}
		i = first
	}
	return start, ok
}
