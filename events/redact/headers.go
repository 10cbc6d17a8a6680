package redact

import (
	"strings"
	"unicode/utf8"
)

func (s *scanner) matchBearerToken(at int) {
	start := s.scanForward(at+len("Bearer "), blank, maxNameLength)
	end := s.scanEscaped(start, anyToken, maxInspected)
	for s.byteAt(end-1) == '.' && end > start {
		end--
	}
	if text := s.decode(start, end); len(text) >= 12 && isTokenBody(text) && !isPlaceholder(text) && !strings.HasPrefix(s.text[end:], "...") {
		v := s.readWord(start)
		if c := s.byteAt(end); c != '|' && c != '~' && c != '%' && c != ':' {
			v.end = end
		}
		s.addValue(v, "bearer-token")
	}
}

// matchBasicAuth masks base64 that holds a user and a password.
func (s *scanner) matchBasicAuth(at int) {
	start := at + len("Basic ")
	end := s.scanEscaped(start, base64Std, maxInspected)
	if end-start < 8 {
		return
	}
	text := s.decode(start, end)
	plain := decodeBase64Prefix(text)
	if len(text)%4 == 0 && strings.Contains(plain, ":") && utf8.ValidString(plain) && !strings.ContainsFunc(plain, func(r rune) bool { return r < ' ' }) {
		s.addValue(value{start: start, end: end}, "basic-auth")
	}
}

// matchCookies masks the generated values in a Cookie or Set-Cookie header.
func (s *scanner) matchCookies(at int) {
	i := at + len("Cookie")
	if i += len(s.quoteAt(i)); s.byteAt(i) != ':' {
		return
	}
	i = s.scanForward(i+1, blank, 1)
	for i += len(s.quoteAt(i)); ; {
		equalsIndex := s.scanForward(i, urlSafe|dot, maxNameLength)
		if equalsIndex == i || s.byteAt(equalsIndex) != '=' {
			return
		}
		end := s.scanEscaped(equalsIndex+1, unquoted&^semicolon, maxInspected)
		if text := s.decode(equalsIndex+1, end); len(text) >= 16 && looksGenerated(text) && !isPlaceholder(text) {
			end = s.scanEscaped(end, unquoted&^semicolon, len(s.text))
			s.addSecret(equalsIndex+1, end, s.detectKind(equalsIndex+1, "cookie"))
		}
		if s.byteAt(end) != ';' {
			return
		}
		i = s.scanForward(end+1, blank, 1)
	}
}
