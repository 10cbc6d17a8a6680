package redact

import "strings"

// separator is what joins a name to its value.
type separator int

const (
	noSeparator  separator = iota
	shellEquals            // NAME=value, --name value: a shell, a URL or a properties file
	colon                  // name: value
	spacedEquals           // name = value
	codeOperator           // name := value: only a quoted value is a literal
	proseVerb              // the name is value
	whitespace             // name value
)

// assignment is a name and the value given to it.
type assignment struct {
	name      string
	nameStart int
	quote     string // what closes the name, if it is quoted
	separator separator
	level     sensitivity
	value     value
}

// matchAssignment masks the value given to the name that has a keyword at i.
func (s *scanner) matchAssignment(i int) {
	end := s.scanForward(i, urlSafe, maxNameLength)
	if s.byteAt(end) == ' ' && s.matchProse(i, end) {
		return
	}
	if c := s.byteAt(end); c == ' ' && s.isProse(end+1) || c != ' ' && strings.IndexByte("=:\\\"'`\t\r\n>]?", c) < 0 {
		return
	}
	if s.text[i:end] == "tokens" {
		return // A token count, which every reply has several of.
	}
	a := assignment{nameStart: s.skipEscape(s.scanBackward(i, urlSafe|dot, maxNameLength)), quote: s.quoteAt(end)}
	if a.nameStart > i {
		return
	}
	a.name = s.text[a.nameStart:end]
	var at int
	if a.separator, at = s.readSeparator(&a, end+len(a.quote)); a.separator == noSeparator {
		return
	}
	isQuotedKey := a.quote != "" && a.separator == colon
	if c := s.byteAt(at); isQuotedKey && (c == '{' || c == '[' || inClass(c, digit) && !hasPrefixFold(s.text[i:], "p")) {
		return
	}
	if a.level = s.classifyAssignment(&a); a.level == notSensitive {
		return
	}
	if at < s.nestedLongWordEnd && s.quoteAt(at) == "" {
		return
	}
	a.value = s.readValue(at, isQuotedKey && a.quote == s.quoteAt(at))
	if hasPrefixFold(s.text[i:], "authorization") {
		s.skipScheme(&a)
	}
	switch {
	case isQuotedKey && !a.value.quoted:
		s.matchNumericPassword(&a, at)
	case a.quote == `"` && s.inJSON && !a.value.quoted: // The value may be outside any string.
	case s.isSecret(&a):
		s.addValue(a.value, a.kind())
	case !a.value.quoted && a.value.end-at >= maxInspected:
		// Many names in one very long word: classifying each value would take quadratic time.
		if at < s.longWordEnd {
			s.nestedLongWordEnd = a.value.end
		}
		s.longWordEnd = a.value.end
	}
}

// isProse rejects early the many keywords that are words in a sentence.
func (s *scanner) isProse(i int) bool {
	end := s.scanForward(i, lower|digit, 12)
	if end == i || end-i == 12 || !inClass(s.byteAt(end), blank|newline) && s.byteAt(end) != '\\' || s.byteAt(end+1) == '=' {
		return false
	}
	name := s.scanBackward(i-1, urlSafe, maxNameLength)
	return s.text[i:end] != "is" && s.text[name] != '-' && !inClass(s.text[i-2], upper) && !strings.HasSuffix(s.text[name:i], "word ") &&
		s.text[name:i] != "requirepass "
}

// readSeparator reads what follows a name, and returns where the value starts.
func (s *scanner) readSeparator(a *assignment, end int) (separator, int) {
	if a.quote != "" && s.byteAt(end) == ']' {
		end++ // env["NAME"] = …
	}
	i := s.scanEscaped(end, blank, maxNameLength)
	if at, ok := s.findPairedValue(i); ok && isEnvName(a.name) {
		return colon, at
	}
	if at, ok := s.findDeclaredValue(a, i); ok {
		return codeOperator, at
	}
	c, next := s.readChar(i)
	if a.quote != "" && strings.IndexByte(":=,|?", c) < 0 {
		return noSeparator, 0
	}
	for _, operator := range [...]string{":=", "::=", ":::=", ".=", "+=", "=>", "?=", "||=", "??=", "||", "??"} {
		if at, ok := s.consumeText(i, operator); ok {
			return codeOperator, s.findValueStart(at)
		}
	}
	switch following := s.byteAt(next); {
	case c == '=' && following == '=', c == ':' && following == ':':
		return noSeparator, 0
	case c == '=' && i == end && a.quote == "":
		return shellEquals, next // With a space next, the value is empty.
	case c == '=':
		return spacedEquals, s.findValueStart(next)
	case c == ':' && following == '-' && s.byteAt(a.nameStart-1) == '{':
		return shellEquals, next + 1 // ${NAME:-default}
	case c == ':':
		if at, ok := s.skipTypeAnnotation(next); ok {
			return codeOperator, at
		}
		if a.quote != "" && strings.HasSuffix(s.text[:a.nameStart], "? "+a.quote) {
			return noSeparator, 0 // shown ? "password" : "other"
		}
		return colon, s.findValueStart(next)
	case c == ',' && a.quote != "":
		if a.name[0] == '-' {
			return codeOperator, s.scanEscaped(next, blank, maxNameLength) // ["--password", "…"]
		}
		if opening := a.nameStart - len(a.quote); opening > 0 && s.byteAt(s.scanBackward(opening, blank, 1)-1) == '(' {
			return whitespace, s.scanEscaped(next, blank, maxNameLength) // Setenv("NAME", "…")
		}
	case c == '>' && s.opensTag(a.nameStart):
		return shellEquals, s.findElementText(next)
	case i > end && a.quote == "":
		return s.readSeparatorAfterSpace(a, i)
	}
	return noSeparator, 0
}

// findElementText returns the start of an XML element's text if it is alone on the next line, and otherwise i.
func (s *scanner) findElementText(i int) int {
	start := s.scanEscaped(i, blank|newline, maxNameLength)
	if start == i {
		return i
	}
	if _, isClosed := s.consumeText(s.scanEscaped(s.readWord(start).end, blank|newline, maxNameLength), "</"); isClosed {
		return start
	}
	return i
}

func (s *scanner) opensTag(name int) bool {
	return s.byteAt(name-1) == '<' || strings.HasSuffix(s.text[:name], `\u003c`)
}

func (s *scanner) readSeparatorAfterSpace(a *assignment, i int) (separator, int) {
	if at, ok := s.skipTypeAnnotation(i); ok {
		return codeOperator, at
	}
	if at, ok := s.consumeText(i, "is"); ok && (s.byteAt(at) == ' ' || s.byteAt(at) == ':') {
		return proseVerb, s.scanEscaped(at+1, blank, maxNameLength)
	}
	before := s.text[:a.nameStart]
	if s.byteAt(i) == '\'' && (a.name == "PASSWORD" || a.name == "password" && strings.HasSuffix(before, "with ")) {
		return codeOperator, i // SQL
	}
	if a.name[0] == '-' || a.name == "requirepass" || a.name == "password" && s.inNetrc(a.nameStart) || strings.HasSuffix(before, "ENV ") {
		return proseVerb, i
	}
	return whitespace, i
}

func (s *scanner) inNetrc(name int) bool {
	user := s.scanBackward(name-1, unquoted, maxNameLength)
	return user > 0 && strings.HasSuffix(s.text[:user], " login ") && strings.Contains(s.readLineBefore(user, maxInspected), "machine ")
}

// skipTypeAnnotation skips the type in `name: string = "…"`.
func (s *scanner) skipTypeAnnotation(i int) (int, bool) {
	i = s.scanEscaped(i, blank, 4)
	for _, name := range [...]string{"string = ", "str = ", "&str = ", "&'static str = ", "secretstr = ", "optional[str] = "} {
		if end, ok := s.consumeText(i, name); ok {
			return end, true
		}
	}
	return 0, false
}

// findPairedValue finds the value in {"name": "NAME", "value": "…"} and its YAML form.
func (s *scanner) findPairedValue(i int) (int, bool) {
	if c := s.byteAt(i); c != ',' && c != '\\' && !inClass(c, newline) {
		return 0, false
	}
	i = s.scanEscaped(i, blank|newline|digit|symbol|plusSlash, maxNameLength)
	quote := s.quoteAt(i)
	end, ok := s.consumeText(i+len(quote), "value")
	if !ok || s.quoteAt(end) != quote || s.byteAt(end+len(quote)) != ':' {
		return 0, false
	}
	return s.scanEscaped(end+len(quote)+1, blank, maxNameLength), true
}

// findDeclaredValue finds the value in <add key="NAME" value="…"/>, and the default of Terraform's variable "NAME" {…}.
func (s *scanner) findDeclaredValue(a *assignment, i int) (int, bool) {
	if a.quote == "" {
		return 0, false
	}
	if s.byteAt(i) != '{' || !strings.HasSuffix(s.text[:a.nameStart], "variable "+a.quote) {
		return s.consumeText(i, "value=")
	}
	block, _, _ := strings.Cut(s.text[i:min(len(s.text), i+maxInspected)], "}")
	found := strings.Index(block, " default ")
	if found < 0 {
		return 0, false
	}
	return s.consumeText(s.scanForward(i+found+len(" default"), blank, maxNameLength), "= ")
}

// findValueStart skips blanks, and over a line break before a string or in a YAML block.
func (s *scanner) findValueStart(i int) int {
	i, _ = s.consumeText(i, "** ") // **Password:** in Markdown
	i = s.scanEscaped(i, blank, maxNameLength)
	end := i
	if c, next := s.readChar(i); c == '|' || c == '>' {
		end = s.scanForward(next, dash, 1)
	}
	if c, _ := s.readChar(end); !inClass(c, newline) {
		return i
	}
	below := s.scanEscaped(end, blank|newline, maxNameLength)
	if end > i {
		return below
	}
	if v := s.readValue(below, false); v.quoted && looksGenerated(v.text) {
		return below
	}
	return i
}

func (s *scanner) classifyAssignment(a *assignment) sensitivity {
	before := s.byteAt(a.nameStart - 1)
	inQuery := before == '?' || before == '&' || strings.HasSuffix(s.text[:a.nameStart], `\u0026`)
	if inQuery && a.separator == shellEquals && inWordList(a.name, " key sig x-amz-signature x-goog-signature ") {
		return ambiguous
	}
	if before == ' ' && inWordList(a.name, " key ") { // API key: …
		return min(ambiguous, classifyName(s.text[s.skipEscape(s.scanBackward(a.nameStart-1, letter, maxNameLength)):a.nameStart]+a.name))
	}
	if before == ':' && strings.Contains(s.readLineBefore(a.nameStart, maxNameLength), ":secretsmanager:") {
		return notSensitive // an ARN, which names a secret
	}
	return classifyName(a.name)
}

// skipScheme advances to the credentials in "Authorization: Token …".
func (s *scanner) skipScheme(a *assignment) {
	scheme, _, _ := strings.Cut(a.value.text, " ")
	if end := a.value.start + len(scheme); inWordList(scheme, " bearer basic token bot apikey key ssws ") && s.byteAt(end) == ' ' {
		a.value, a.separator, a.level = s.readWord(end+1), proseVerb, credential
	}
}

// matchNumericPassword masks "password": 123456 as a string, which keeps JSON valid.
func (s *scanner) matchNumericPassword(a *assignment, start int) {
	end := s.scanForward(start, digit, maxNameLength)
	if a.level == password && len(a.name) > len("pass") && end-start >= 4 && !inClass(s.byteAt(end), alnum|dot) && s.addSecret(start, end, a.kind()) {
		s.secrets[len(s.secrets)-1].quote = a.quote
	}
}

func (a *assignment) kind() string {
	switch {
	case a.level == password:
		return "password"
	case len(a.value.text) == 40 && hasWord(a.name, " secret ") && hasWord(a.name, " aws access "):
		return "aws-secret-key"
	}
	return "secret"
}
