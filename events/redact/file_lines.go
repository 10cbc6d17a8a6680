package redact

import (
	"slices"
	"strings"
)

// notSecretSuffixes mark a file that is named like a secret file as a template or as source code.
const notSecretSuffixes = " example sample template tmpl tpl dist default defaults schema skel md ts js mjs cjs py go rb pub "

// matchSecretFileLine masks the values in lines that output attributes to a file of NAME=value secrets:
// "api/.env:3:NAME=value" from grep, the lines below a heading from head, ripgrep or Gemini CLI, or a patch of the file.
func (s *scanner) matchSecretFileLine(at int) {
	nameEnd := s.scanForward(at+1, urlSafe|dot|plusSlash, maxNameLength)
	terminator, _ := s.readChar(nameEnd)
	if strings.IndexByte(":= \n", terminator) < 0 || strings.HasSuffix(s.text[:at], "process") || strings.HasSuffix(s.text[:at], ".meta") {
		return
	}
	name, variable, isContextLine := strings.Cut(s.text[at:nameEnd], "-")
	if terminator != '=' {
		name = s.text[at:nameEnd]
	}
	if !isSecretFileName(name) {
		return
	}
	pathStart := s.findPathStart(at)
	isHeading := strings.HasSuffix(s.text[:pathStart], "= ") || strings.HasSuffix(s.text[:pathStart], "-- ") ||
		strings.HasSuffix(s.text[:pathStart], "> ") || strings.HasSuffix(s.text[:pathStart], `\u003e `)
	switch {
	case terminator == ' ':
		if isHeading && s.closesHeading(nameEnd+1) {
			s.maskListing(s.findLineEnd(nameEnd, maxNameLength), false)
		}
	case terminator == '\n' && s.followsPatchHeading(pathStart):
		s.maskPatch(nameEnd)
	case terminator == '\n' && strings.HasSuffix(s.text[:pathStart], "File: "):
		s.maskListing(nameEnd, true)
	case terminator == ':' && strings.HasSuffix(s.text[:pathStart], "Content from @"):
		s.maskListing(nameEnd+1, false)
	case s.byteAt(pathStart-1) == ' ' && !s.startsLine(pathStart):
	case terminator == ':':
		s.maskAssignmentLine(s.skipLineNumber(nameEnd + 1))
	case terminator == '=' && isContextLine && isEnvName(variable[strings.LastIndexByte(variable, '-')+1:]):
		s.maskLineValue(nameEnd + 1) // grep -C writes .env-3-NAME=value
	case terminator == '\n':
		s.maskListing(nameEnd, true)
	}
}

func (s *scanner) closesHeading(i int) bool {
	i, _ = s.consumeText(i, "<")
	return strings.HasPrefix(s.text[i:], "==") || strings.HasPrefix(s.text[i:], "--")
}

// isSecretFileName takes a file's name from its keyword on.
func isSecretFileName(name string) bool {
	for _, known := range [...]string{".env", ".envrc", ".dev.vars", ".aws/credentials", ".pypirc", ".my.cnf", ".tfvars"} {
		suffix, found := strings.CutPrefix(name, known)
		if found && (suffix == "" || inClass(suffix[0], dot|dash|underscore) && !strings.Contains(suffix, "/") && !hasWord(suffix, notSecretSuffixes)) {
			return true
		}
	}
	return false
}

func (s *scanner) findPathStart(i int) int {
	return s.skipEscape(s.scanBackward(i, urlSafe|dot|plusSlash, maxInspected))
}

// skipLineNumber skips "3:" or "3-", or Gemini CLI's "L3: " or "L3- ".
func (s *scanner) skipLineNumber(i int) int {
	start, isLabelled := s.consumeText(i, "l")
	end := s.scanForward(start, digit, 8)
	switch {
	case end == start || s.byteAt(end) != ':' && s.byteAt(end) != '-':
		return i
	case isLabelled:
		return s.scanForward(end+1, blank, 1)
	}
	return end + 1
}

// maskListing masks the assignments in the lines after i, up to the first line that is no assignment, comment or blank.
func (s *scanner) maskListing(i int, needsLineNumbers bool) {
	if i < s.listingEnd {
		return
	}
	for {
		lineStart, found := s.findNextLine(i)
		start := s.skipLineNumber(lineStart)
		if !found || needsLineNumbers && start == lineStart {
			return
		}
		end, isAssignment := s.maskAssignmentLine(start)
		if c, _ := s.readChar(start); !isAssignment && c != '#' && !inClass(c, newline) {
			return
		}
		i = s.findLineEnd(end, maxInspected)
		s.listingEnd = i
	}
}

// followsPatchHeading reports whether the path at pathStart is the file of a unified diff, or of a Codex CLI patch.
func (s *scanner) followsPatchHeading(pathStart int) bool {
	return slices.ContainsFunc([]string{"+++ ", "--- ", "*** Add File: ", "*** Update File: ", "*** Move to: "}, func(heading string) bool {
		return strings.HasSuffix(s.text[:pathStart], heading)
	})
}

// maskPatch masks the assignments in the added, removed and unchanged lines after i, up to the next file.
func (s *scanner) maskPatch(i int) {
	if i < s.listingEnd {
		return
	}
	for isFirstLine := true; ; isFirstLine = false {
		lineStart, found := s.findNextLine(i)
		marker, start := s.readChar(lineStart)
		rest := s.text[min(lineStart, len(s.text)):]
		continuesHeading := isFirstLine && strings.HasPrefix(rest, "*** Move to: ")
		if !found || strings.HasPrefix(rest, "--- ") || strings.IndexByte("+- @\n", marker) < 0 && !continuesHeading {
			return
		}
		end := lineStart
		if marker != '\n' {
			end, _ = s.maskAssignmentLine(start)
		}
		i = s.findLineEnd(end, maxInspected)
		s.listingEnd = i
	}
}

// maskAssignmentLine masks the value if the line at i is NAME=value, which may be exported or commented out.
func (s *scanner) maskAssignmentLine(i int) (end int, isAssignment bool) {
	start, _ := s.consumeText(s.scanForward(i, blank, 8), "#")
	start, _ = s.consumeText(s.scanForward(start, blank, 8), "export ")
	nameEnd := s.scanForward(start, urlSafe|dot, maxNameLength)
	valueStart, found := s.consumeText(s.scanForward(nameEnd, blank, maxNameLength), "=")
	if nameEnd == start || !found || s.byteAt(valueStart) == '=' {
		return i, false
	}
	return max(valueStart, s.maskLineValue(s.scanForward(valueStart, blank, 1))), true
}

func (s *scanner) maskLineValue(i int) (end int) {
	if strings.HasPrefix(s.text[i:], Mark) || s.byteAt(i) == '#' {
		return i
	}
	v := s.readLineValue(i)
	if !strings.HasPrefix(v.text, Mark) && !strings.Contains(v.text, "-----BEGIN") {
		s.addValue(v, "secret")
	}
	return v.end
}

// matchKeyFileLine masks a line of base64 that grep attributes to a private key's file.
func (s *scanner) matchKeyFileLine(at int) {
	nameEnd := s.scanForward(at, identifier|dot, maxNameLength)
	if s.byteAt(nameEnd) != ':' || strings.HasSuffix(s.text[:nameEnd], ".pub") {
		return
	}
	start := s.skipLineNumber(nameEnd + 1)
	if end := s.scanEscaped(start, base64Std, maxInspected); isKeyLine(s.decode(start, end)) {
		s.addSecret(start, end, privateKey)
	}
}

// matchPgpassLine masks the last field of host:port:database:user:password in a line that grep attributes to .pgpass.
func (s *scanner) matchPgpassLine(at int) {
	start := at + len(".pgpass:")
	line := s.text[start:s.scanEscaped(start, unquoted, maxInspected)]
	if strings.Count(line, ":") >= 4 && !strings.Contains(line, Mark) {
		s.addPassword(start+strings.LastIndexByte(line, ':')+1, start+len(line))
	}
}
