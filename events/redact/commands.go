package redact

import "strings"

// passwordFlags are the programs whose one-letter flag takes a password. Long
// flags such as --password are read as assignments.
var passwordFlags = [...]struct {
	program  string
	flag     byte
	attached bool // -psecret; after a space comes a database
}{
	{"mysql", 'p', true},
	{"mariadb", 'p', true},
	{"7z ", 'p', true},
	{"sshpass", 'p', false},
	{"mongo", 'p', false},
	{"docker login", 'p', false},
	{"podman login", 'p', false},
	{"registry login", 'p', false},
	{"az login", 'p', false},
	{"oc login", 'p', false},
	{"twine ", 'p', false},
	{"sqlcmd", 'P', false},
	{"mosquitto_", 'P', false},
	{"zip ", 'P', false},
	{"security add-", 'w', false},
	{"redis-cli", 'a', false},
	{"valkey-cli", 'a', false},
}

func (s *scanner) matchPasswordFlag(at int) {
	flag, i := s.text[at+2], at+3
	spaced := s.byteAt(i) == ' '
	if spaced && s.byteAt(i+1) == '-' {
		return
	}
	command := s.readCommandBefore(at)
	for _, p := range passwordFlags {
		if p.flag != flag || p.attached && spaced {
			continue
		}
		// After "sshpass -p … ssh", a second -p is a port.
		_, arguments, found := strings.Cut(command, p.program)
		if !found || strings.Contains(arguments, " -"+string(flag)) || strings.Contains(arguments, " ssh") {
			continue
		}
		v := s.readValue(s.scanForward(i, blank|equals, 1), false)
		isPorts := strings.Contains(command, " run ") && containsOnly(strings.ReplaceAll(v.text, ":", ""), digit|dot)
		// An attached word can be the rest of a long flag: find mysql -print.
		if v.text != "" && v.text[0] != '-' && !isPorts && !inWordList(v.text, " rint rune ath erm ort ") && !strings.HasPrefix(v.text, "assword") {
			s.addPassword(v.start, v.end)
		}
		return
	}
}

// matchUserFlag masks the password in curl's -u user:password.
func (s *scanner) matchUserFlag(at int) {
	i := at + len(" -u")
	if s.text[at] == '-' {
		i = at + len("-user")
	}
	v := s.readValue(s.scanForward(i, blank|equals, 4), false)
	colon := strings.IndexByte(s.text[v.start:v.end], ':')
	if colon < 0 || !strings.Contains(s.readCommandBefore(at), "curl") {
		return
	}
	if inner := s.readValue(v.start+colon+1, false); !v.quoted && inner.quoted { // user:'password'
		s.addPassword(inner.start, inner.end)
	} else if key := s.decode(v.start, v.start+colon); v.start+colon+1 == v.end && len(key) >= 12 && looksGenerated(key) && !isPlaceholder(key) {
		s.addSecret(v.start, v.start+colon, s.detectKind(v.start, "secret")) // an API key as the user, with no password
	} else if user := v.text[:min(colon, len(v.text))]; !strings.Contains(user, "${") || strings.HasSuffix(user, "}") {
		s.addPassword(v.start+colon+1, v.end)
	}
}

// matchSQLPassword masks the string in IDENTIFIED BY '…'.
func (s *scanner) matchSQLPassword(at int) {
	if v := s.readValue(at+len("IDENTIFIED BY "), false); s.text[at] == 'I' && v.quoted || s.byteAt(v.start-1) == '\'' && strings.Contains(s.readLineBefore(at, maxNameLength), "user ") {
		s.addPassword(v.start, v.end)
	}
}

// readCommandBefore returns the simple command that leads up to i, over continued lines.
func (s *scanner) readCommandBefore(i int) string {
	start := i
	for start > 0 && i-start < maxInspected {
		start -= len(s.readLineBefore(start, maxInspected))
		before := s.text[max(0, start-8):start]
		continued := len(before) - len(strings.TrimRight(before, "\\n\r\n"))
		if !strings.HasSuffix(before, "\\\n") && !strings.HasSuffix(before, "\\\r\n") && !strings.HasSuffix(before, `\\\n`) {
			break
		}
		start -= continued
	}
	command := s.text[start:i]
	for _, separator := range [...]string{"; ", "| ", "&& ", `\u0026 `} {
		if cut := strings.LastIndex(command, separator); cut >= 0 {
			command = command[cut+len(separator):]
		}
	}
	return command
}
