package redact

import (
	"slices"
	"strings"
)

// secretSetters are parts of the commands that store a secret, or log in with one, given as input or as a flag's value.
var secretSetters = [...]string{
	"secret set", "secret put", "secret create", "secret add", "secrets set", "secrets:set", "secrets create", "secrets put",
	"secrets versions add", "secrets import", "create secret", "create-secret", "update-secret", "put-secret", "SecureString",
	"vercel env add", "variable set", "kv put", "-stdin", "--with-token", "--with-api-key", "sudo -S", "chpasswd", "pass insert",
	"secret-tool store", "keyring set", "encrypt_string", "kubeseal", "--secret", "--passphrase-fd", "vault login",
}

func setsSecret(command string) bool {
	if strings.Contains(command, "gh variable") { // GitLab keeps secrets in variables, but GitHub does not
		return false
	}
	return slices.ContainsFunc(secretSetters[:], func(setter string) bool { return strings.Contains(command, setter) })
}

// matchPipedLiteral masks the argument of echo or printf if it is piped to a command that sets a secret.
func (s *scanner) matchPipedLiteral(at int) {
	const maxLiteral = 1024
	i := at + strings.IndexByte(s.text[at:], ' ') + 1
	if strings.IndexByte(s.text[i:min(len(s.text), i+maxLiteral)], '|') < 0 {
		return
	}
	for _, flag := range [...]string{"-n ", "-e ", "-ne ", "-- "} {
		i, _ = s.consumeText(i, flag)
	}
	v, next := s.readArgument(i)
	if strings.HasPrefix(v.text, "%s") {
		v, next = s.readArgument(next)
	}
	if c, afterBackslash := s.readChar(next); c == '\\' || c == '\n' && afterBackslash-next > len(`\n`) { // a continued line
		next = s.scanEscaped(afterBackslash, blank|newline, maxNameLength)
	}
	if s.byteAt(next) == '|' && s.byteAt(next+1) != '|' && setsSecret(s.readCommandAfter(next)) {
		s.addLiteral(v)
	}
}

// matchHereString masks the string after <<< in a command that sets a secret.
func (s *scanner) matchHereString(at int) {
	if start := at + len("<<<"); s.byteAt(at-1) == ' ' && s.byteAt(start) != '<' && setsSecret(s.readCommandBefore(at)) {
		v, _ := s.readArgument(s.scanForward(start, blank, 1))
		s.addLiteral(v)
	}
}

// matchValueFlag masks the value of a flag such as --body in a command that sets a secret.
func (s *scanner) matchValueFlag(at int) {
	end := s.scanForward(at+1, lower|dash, maxNameLength)
	if c := s.byteAt(end); c != ' ' && c != '=' {
		return
	}
	if !setsSecret(s.readCommandBefore(at)) && !strings.Contains(s.readCommandAfter(end), "SecureString") {
		return
	}
	start := end + 1
	if s.text[at:end] != "--from-literal" {
		v, _ := s.readArgument(start)
		s.addLiteral(v)
		return
	}
	// Quotes may be around the value, or around NAME=value.
	outer, _ := s.readArgument(start)
	valueStart, found := s.consumeText(s.scanForward(start+len(s.quoteAt(start)), urlSafe|dot, maxNameLength), "=")
	switch {
	case !found:
	case outer.quoted:
		s.addLiteral(value{start: valueStart, end: outer.end, text: s.decode(valueStart, max(valueStart, outer.end)), quoted: true})
	default:
		v, _ := s.readArgument(valueStart)
		s.addLiteral(v)
	}
}

// matchSecureString masks the value of a parameter of AWS Systems Manager, which follows its type.
func (s *scanner) matchSecureString(at int) {
	end := at + len("SecureString")
	if start, found := s.findPairedValue(end + len(s.quoteAt(end))); found {
		s.addLiteral(s.readValue(start, s.quoteAt(start) == s.quoteAt(end)))
	}
}

// readArgument returns the shell word at i, and the start of the next one.
func (s *scanner) readArgument(i int) (v value, next int) {
	v = s.readValue(i, false)
	next = max(v.end, i)
	if v.quoted {
		next += len(s.quoteAt(next))
	}
	return v, s.scanEscaped(next, blank, maxNameLength)
}

// readCommandAfter returns the start of the pipeline that continues at i.
func (s *scanner) readCommandAfter(i int) string {
	command := s.text[i:s.findLineEnd(i, maxInspected)]
	for _, separator := range [...]string{"; ", "&& ", `\u0026 `} {
		command, _, _ = strings.Cut(command, separator)
	}
	return command
}

// addLiteral masks a value that its position shows to be secret, unless it is a reference or a placeholder.
func (s *scanner) addLiteral(v value) {
	const minLength = 4
	if strings.ContainsAny(v.text, "`\"") && strings.Contains(v.text, " + ") { // code that builds the command
		return
	}
	if len(v.text) >= minLength && !isPlaceholder(strings.ReplaceAll(v.text, "://", ":")) && v.text[0] != '-' && !strings.HasPrefix(v.text, "file://") &&
		!strings.Contains(v.text, "-----BEGIN") {
		s.addValue(v, "secret")
	}
}
