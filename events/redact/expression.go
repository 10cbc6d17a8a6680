package redact

import "strings"

// isExpression reports whether a value with no quotes is code.
func (a *assignment) isExpression() bool {
	text := a.value.text
	// In a shell most punctuation is part of the word.
	literal := a.inShell() || a.name[0] == '-'
	if a.startsWithOperator(literal) {
		return true
	}
	if inClass(text[0], digit) {
		return strings.HasPrefix(text, "0x") && len(text) < 32
	}
	s := scanner{text: text}
	head := text[:s.scanForward(0, urlSafe|dot, len(text))]
	switch rest := text[len(head):]; {
	case rest == "" || rest == "!" && containsClass(head, dot):
		return a.isReference(literal)
	case len(rest) <= 2 && strings.Trim(rest, "!*?&;") == "" && !literal:
		return a.isOperand(head)
	case strings.IndexByte("([{<", rest[0]) >= 0 || strings.HasPrefix(rest, "!("):
		closed := strings.IndexByte("([{)]}>", text[len(text)-1]) >= 0 || inClass(a.value.terminator, quote) || a.inList()
		return closed || !literal && !looksRandom(head)
	case strings.HasPrefix(rest, "::"), strings.HasPrefix(rest, "?."), head == "this." && rest[0] == '#', strings.HasPrefix(rest, "!."), strings.Contains(text, "->"):
		return true
	default:
		return !literal && !looksRandom(text) && strings.ContainsAny(rest, "([|")
	}
}

// isOperand reports whether a name before a postfix operator is code, as in yield*, apiKey! and String!, and not a
// password such as Summer2024!.
func (a *assignment) isOperand(name string) bool {
	if name == "" || !containsOnly(name, identifier|dot) || looksRandom(name) && containsClass(name, digit) {
		return false
	}
	isCamelCase := inClass(name[0], lower) && containsClass(name, upper|underscore)
	return a.inList() || inWordList(name, nonSecretWords+"yield function ") ||
		!containsClass(name, digit) && (isCamelCase || a.separator == spacedEquals) || isCamelCase && hasWord(name, " key token secret password ")
}

func (a *assignment) startsWithOperator(literal bool) bool {
	text := a.value.text
	switch first := text[0]; {
	case first == '$':
		return !literal
	case strings.IndexByte("([{<-=>|:.\\", first) >= 0:
		return len(text) < 12 || !containsOnly(text, anyToken) || !looksRandom(text)
	case strings.HasPrefix(text, "!0,"), strings.HasPrefix(text, "!1,"): // true and false in minified JavaScript
		return true
	case strings.IndexByte("*&!@#?^~+", first) >= 0: // also a YAML alias, anchor, tag or comment
		return (!literal || a.separator == colon) && !looksRandom(text) && (!containsClass(text, digit) || !containsClass(text, upper))
	}
	return false
}

// isReference reports whether the value names a field, as in cfg.Token, or a variable such as testEd25519Key.
func (a *assignment) isReference(literal bool) bool {
	text := a.value.text
	if containsClass(text, dash) {
		return false
	}
	return containsClass(text, dot) && !looksRandom(text) && (!literal || !containsClass(text, digit)) ||
		(a.separator == spacedEquals || a.inList()) && containsClass(text, upper|underscore) && hasWord(text, " key token secret password ")
}
