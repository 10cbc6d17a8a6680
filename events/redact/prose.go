package redact

import "strings"

const (
	maxProseWords = 7 // between a secret's name and its value
	settingVerbs  = " set sets reset resets changed change updated update rotated rotate regenerated "
)

// matchProse masks a value that a sentence gives for the secret whose name is from start to end:
// "reset the password to VALUE", "the token for staging is now VALUE", "log in with password VALUE".
func (s *scanner) matchProse(start, end int) bool {
	isPassword := inWordList(s.text[start:end], " password passphrase ")
	isAPIKey := s.text[start:end] == "key" && strings.HasSuffix(s.text[:start], "API ")
	if !isPassword && !isAPIKey && !inWordList(s.text[start:end], " token secret ") {
		return false
	}
	previous := ""
	for i, count := end, 0; s.byteAt(i) == ' ' && count <= maxProseWords; count++ {
		wordEnd := s.scanForward(i+1, lower, maxNameLength)
		isPlainWord := wordEnd > i+1 && s.byteAt(wordEnd) == ' '
		if !isPlainWord {
			v := s.readProseValue(i + 1)
			if s.isProseSecret(v, isPassword, s.introducesValue(start, i, previous, isPassword)) {
				kind := "secret"
				if isPassword {
					kind = "password"
				}
				return s.addValue(v, kind)
			}
			wordEnd = s.scanEscaped(i+1, unquoted|quote, maxNameLength)
			if strings.IndexByte(".,;", s.byteAt(wordEnd-1)) >= 0 {
				return false
			}
		}
		previous = s.text[i+1 : wordEnd]
		i = wordEnd
	}
	return false
}

// introduction is how clearly a sentence says that the next word is a secret's value.
type introduction int

const (
	notIntroduced introduction = iota
	described                  // "is": an adjective or a name may follow
	assigned                   // "set … to"
)

// introducesValue classifies the words from a secret's name at start up to end, of which previous is the last.
func (s *scanner) introducesValue(start, end int, previous string, isPassword bool) introduction {
	switch strings.TrimSuffix(previous, ":") {
	case "to":
		if hasWord(s.readLineBefore(end, end-start+maxNameLength/2), settingVerbs) {
			return assigned
		}
	case "is", "was", "now", "be", "remains":
		return described
	case "":
		if isPassword && hasWord(s.readLineBefore(start, len("with the new ")), " with and using ") {
			return described
		}
	}
	return notIntroduced
}

// readProseValue reads a word without Markdown emphasis and the punctuation that ends a clause.
func (s *scanner) readProseValue(i int) value {
	i, isBold := s.consumeText(i, "**")
	v := s.readValue(i, false)
	if v.quoted || v.end-v.start >= maxInspected {
		return v
	}
	trimmed := strings.TrimRight(v.text, ".:?")
	if isBold {
		trimmed = strings.TrimSuffix(trimmed, "**")
	}
	v.end -= len(v.text) - len(trimmed)
	if !strings.HasPrefix(s.text[v.end:], v.text[len(trimmed):]) { // the punctuation is escaped
		return value{}
	}
	v.text = trimmed
	return v
}

func (s *scanner) isProseSecret(v value, isPassword bool, intro introduction) bool {
	text := v.text
	if intro == notIntroduced || len(text) < 6 || containsClass(text, blank|newline) || isPlaceholder(text) || strings.ContainsAny(text, "([{<") {
		return false
	}
	isGenerated := len(text) >= 16 && containsOnly(text, anyToken) && looksGenerated(text)
	if !isPassword {
		return isGenerated && (intro == assigned || !containsOnly(text, hexDigit|dash)) && !containsClass(text, dot)
	}
	isName := containsOnly(text, identifier|dot) && containsClass(text, dot|underscore) && !looksRandom(text)
	if !isStrongPassword(text) || isName {
		return false
	}
	return intro == assigned || isGenerated || containsClass(text, upper) && containsClass(text, lower) && len(text) >= 8
}
