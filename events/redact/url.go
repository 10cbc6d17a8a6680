package redact

import "strings"

// matchURLPassword masks the password in scheme://user:password@host, or a token in the user field.
func (s *scanner) matchURLPassword(at int) {
	start, _ := s.consumeText(at, "://")
	colon, atIndex, slash := -1, -1, -1
scan:
	for i := start; i < start+maxInspected; {
		c, next := s.readChar(i)
		switch {
		case !inClass(c, unquoted), c == ',' && atIndex >= 0, strings.HasPrefix(s.text[i:], Mark):
			break scan
		case (c == '?' || c == '#') && colon >= 0 && atIndex >= 0 && !strings.ContainsAny(s.text[atIndex:i], ".:"):
			// What followed the @ may be more of the password, and no host.
		case c == '/' || c == '?' || c == '#':
			if colon < 0 || atIndex >= 0 || slash < 0 && isPort(s.text[colon:i]) || c == '/' && s.byteAt(next) == '/' {
				break scan
			}
			slash = i // Passwords often contain these characters unescaped.
		case c == ':' && colon < 0 && atIndex < 0:
			colon = next
		case c == ':' && colon < 0 && inClass(s.byteAt(next), letter):
			colon, atIndex = next, -1 // The user is an e-mail address.
		case c == '@':
			atIndex = i
		}
		i = next
	}
	if atIndex < 0 {
		return
	}
	userEnd := atIndex
	if colon >= 0 {
		userEnd = colon - 1
	}
	if user := s.text[start:userEnd]; len(user) >= 20 && containsOnly(user, urlSafe) && looksGenerated(user) && (colon < 0 || colon == atIndex || s.text[colon] == 'x') {
		s.addSecret(start, userEnd, s.detectKind(start, "secret"))
	} else if colon >= 0 && s.byteAt(start) != '[' && !strings.Contains(s.decode(start, atIndex), `\`) {
		s.addPassword(colon, atIndex)
	}
}

func isPort(text string) bool {
	return containsOnly(text, digit) || strings.ContainsAny(text[:1], "$%{<") || inWordList(text, " port ")
}

// matchDSNPassword masks the password in user:password@tcp(host), as Go's MySQL driver has it.
func (s *scanner) matchDSNPassword(atIndex int) {
	start := s.scanBackward(atIndex, unquoted, maxNameLength)
	if colon := strings.IndexByte(s.text[start:atIndex], ':'); colon > 0 && !strings.Contains(s.text[start+colon:atIndex], `\`) {
		s.addPassword(start+colon+1, atIndex)
	}
}

// matchOraclePassword masks the password in jdbc:oracle:thin:user/password@host.
func (s *scanner) matchOraclePassword(at int) {
	slash := s.scanForward(at+len(":thin:"), identifier, maxNameLength)
	if start, ok := s.consumeText(slash, "/"); ok {
		if atIndex := strings.IndexByte(s.text[start:s.scanForward(start, unquoted, maxNameLength)], '@'); atIndex > 0 {
			s.addPassword(start, start+atIndex)
		}
	}
}

// addPassword masks a value that its context shows to be a password, whatever it looks like.
func (s *scanner) addPassword(start, end int) {
	if text := s.decode(start, end); !isPlaceholder(text) && (!isEnvName(text) || !isSecretLabel(text)) {
		s.addSecret(start, end, s.detectKind(start, "password"))
	}
}
