package redact

import "strings"

// isSecret classifies an assignment by its name, value and separator.
func (s *scanner) isSecret(a *assignment) bool {
	text := a.value.text
	if len(text) < 4 || isPlaceholder(text) || strings.Contains(text, "-----BEGIN") {
		return false
	}
	if !a.value.quoted && (a.separator == codeOperator || a.isExpression()) {
		return false
	}
	if containsClass(text, blank|newline) {
		return a.isPassphrase()
	}
	flag := a.name[0] == '-'
	switch {
	case a.separator == whitespace && a.value.quoted && a.level == password && !inWordList(a.name, passwordAbbreviations):
		// In f("password", "…") the second word is more often a column's type or a selector.
		isTypedPassword := (a.quote == "" || isEnvName(a.name)) && isStrongPassword(text) && a.isMixedLiteral()
		return isTypedPassword || len(text) >= 12 && containsOnly(text, anyToken) && looksGenerated(text)
	case a.separator == whitespace:
		isSetter := a.quote != "" && isEnvName(a.name) && a.value.quoted && containsOnly(text, anyToken) // Setenv("API_TOKEN", "…")
		return len(text) >= 20 && (isSetter || containsOnly(strings.TrimRight(text, "="), anyToken&^equals)) && looksGenerated(text) &&
			(isSetter || a.level > ambiguous || !containsOnly(text, hexDigit|dash))
	case a.separator == proseVerb && !flag && !isEnvName(a.name) && !s.inNetrc(a.nameStart):
		return a.level == password && isStrongPassword(text) || a.level != password && len(text) >= 16 && looksGenerated(text)
	case a.level == ambiguous && flag && hasWord(a.name, " token "):
		return len(text) >= 12 && looksGenerated(text) && !strings.HasPrefix(text, "0x") || len(text) >= 8 && a.isMixedLiteral() && containsClass(text, symbol)
	case a.level == ambiguous:
		return len(text) >= 12 && containsOnly(strings.Map(removeTokenPunctuation, text), anyToken) && !strings.HasPrefix(text, "0x") && looksGenerated(text) ||
			len(text) >= 8 && a.inShell() && hasWord(a.name, " token ") && containsClass(text, digit) && containsClass(text, lower)
	case len(text) >= 12 && looksGenerated(text):
		return true
	case a.separator == colon && a.value.terminator == ' ' && inClass(s.byteAt(a.value.end+1), letter) && !a.isMixedLiteral():
		return false // a sentence
	case a.level == credential:
		return a.isCredential()
	}
	return s.isPassword(a)
}

// removeTokenPunctuation is a mapping for strings.Map. It drops the symbols that some providers put in tokens.
func removeTokenPunctuation(r rune) rune {
	if strings.ContainsRune("%~|", r) {
		return -1
	}
	return r
}

// isCredential classifies a value that a person chose for something like client_secret.
func (a *assignment) isCredential() bool {
	text := a.value.text
	if strings.ContainsFunc(text, func(r rune) bool { return r >= nonASCII }) {
		return false // a label in a translation file
	}
	if a.inShell() {
		return len(text) >= 8 && a.isPlainLiteral() || len(text) >= 6 && a.isMixedLiteral()
	}
	return len(text) >= 8 && a.isMixedLiteral() ||
		len(text) >= 12 && (a.value.quoted || a.separator == colon && !a.inList()) && (containsOnly(text, lower) || isEnvName(a.name) && containsOnly(text, lower|dash) && !isSecretLabel(text))
}

func (s *scanner) isPassword(a *assignment) bool {
	text := a.value.text
	switch {
	case inWordList(a.name, passwordAbbreviations):
		return len(text) >= 6 && containsClass(text, digit) && a.isMixedLiteral() && !containsClass(text, dot|underscore)
	case a.isMixedLiteral():
		return true
	case a.inShell():
		return a.isPlainLiteral()
	case isSecretLabel(text) && !hasWord(text, " secret super my "), !containsClass(text, alnum), containsOnly(text, upper|digit|underscore) && containsClass(text, underscore):
		return false
	case a.value.quoted:
		// A capitalised or accented word is a label in a translation file.
		return containsOnly(text, anyToken) && (!inClass(text[0], upper) || !containsOnly(text[1:], lower))
	case a.name[0] == '-':
		return len(text) >= 6 && !a.inList() && (a.separator == shellEquals || !inClass(a.value.terminator, blank) || s.byteAt(a.value.end+1) == '-') && !containsOnly(text, upper) &&
			!hasWord(text, " option options flag flags argument arguments parameter parameters switch instead ")
	case a.separator == proseVerb:
		return true
	case !containsOnly(text, alnum|dash) || a.inList():
		return false
	case a.separator == shellEquals:
		return true
	case containsClass(text, upper):
		return false // a type
	}
	// One word that ends a line of YAML. In code a comma would follow.
	return a.separator == colon && len(text) >= 6 && (a.value.terminator == endOfText || inClass(a.value.terminator, newline|quote)) && s.startsLine(a.nameStart)
}

// startsLine reports whether no word precedes i on its line. A line number or a comment sign may.
func (s *scanner) startsLine(i int) bool {
	i = s.scanBackward(i, blank|digit|dash|plusSlash|symbol, maxNameLength)
	return !inClass(s.byteAt(i-1), letter) || s.byteAt(i-2) == '\\'
}

// inShell reports whether this is an environment variable being set, where a bare word is a literal.
func (a *assignment) inShell() bool {
	return isEnvName(a.name) && (a.separator == shellEquals || a.separator == proseVerb || a.separator == colon && !a.value.quoted && !a.inList())
}

// inList reports whether the value ends as an argument, field or statement does.
func (a *assignment) inList() bool {
	return strings.IndexByte(",)]", a.value.terminator) >= 0 || a.separator != shellEquals && (a.value.terminator == ';' || a.value.terminator == '}')
}

// isPlainLiteral reports whether the value of an environment variable is more than another variable's name.
func (a *assignment) isPlainLiteral() bool {
	text := a.value.text
	return containsClass(text, lower|digit) && (a.value.quoted || !a.inList()) &&
		(!isSecretLabel(text) || containsClass(text, dash) || a.separator == shellEquals && !containsClass(text, upper))
}

// isMixedLiteral reports whether the value mixes letters with digits or signs, and is not a variable.
func (a *assignment) isMixedLiteral() bool {
	text := a.value.text
	if !containsClass(text, letter) || !containsClass(text, digit) && !strings.ContainsAny(strings.TrimRight(text, "?"), "!@#$%^&*") {
		return false
	}
	if a.value.quoted {
		return !containsOnly(text, upper|digit|underscore) || !containsClass(text, underscore)
	}
	if !containsOnly(text, identifier) || a.inShell() && !a.inList() {
		return true
	}
	if a.inList() {
		return len(text) >= 6 && looksRandom(text)
	}
	if containsClass(text, underscore) && a.separator == spacedEquals {
		return false
	}
	// secret1 and Uint8Array are names; hunter2 and s3cret are not.
	stem := strings.TrimRight(text, "0123456789")
	return len(text) >= 6 && (len(text)-len(stem) > 2 || !isSecretLabel(stem)) && !hasWord(text, " int uint float sha base utf bytes array vec ")
}

// isPassphrase distinguishes a multi-word secret from a label or a message.
func (a *assignment) isPassphrase() bool {
	text := a.value.text
	if a.level != password || len(text) > 80 || containsClass(text, newline) || isSecretLabel(text) {
		return false
	}
	if a.inShell() || a.name[0] == '-' {
		return true
	}
	return containsOnly(text, lower|digit|blank|dash) && strings.Count(text, " ") >= 2 &&
		!hasWord(text, " the a an is are be must should to of for or and in not no at de la password characters ")
}

// isStrongPassword distinguishes a password from the next word of a sentence.
func isStrongPassword(text string) bool {
	text = strings.TrimRight(text, ".,")
	return len(text) >= 6 && containsClass(text, letter) && containsClass(text, digit) &&
		!hasWord(text, " sha md base utf argon pbkdf aes bit bits byte bytes char chars character characters digit digits ")
}
