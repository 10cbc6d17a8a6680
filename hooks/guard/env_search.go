package guard

import (
	"slices"
	"strconv"
	"strings"
)

const (
	// nonWritingPrograms cannot change a .env file, except through a redirection.
	nonWritingPrograms = "cd pwd echo printf test [ true ls cat head tail wc cut grep egrep fgrep"
	// lineSelectingFlags make grep print no line that its pattern does not match.
	lineSelectingFlags = "-E -F -G -i -n -h -H -r -R -s -w -x -o"
	// secretNameParts exclude a variable whatever its value is.
	secretNameParts = "SECRET TOKEN PASS PWD KEY PIN OTP SALT CRED PRIVATE"
	// wordSettings are the variables whose value is public if it is a plain word.
	wordSettings = "ENV *_ENV ENVIRONMENT *_ENVIRONMENT *HOST *HOSTNAME *REGION *LOG_LEVEL TZ"
	// numberSettings are the variables whose value is public if it is a 16-bit number.
	numberSettings = "PORT *_PORT"
	wordCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	// maxPublicWordLength is in bytes. A longer host name label may be a token.
	maxPublicWordLength = 15
)

// selectsOnlyPublicSettings reports whether c is a cat, head, tail or grep of .env files, and the lines on disk that it may
// print hold no secret.
func (sh *shell) selectsOnlyPublicSettings(c command) bool {
	if inList(c.name, "cat head tail") {
		return sh.areLinesPublic(parseArguments(c.args, "-n -c").operands, []string{""})
	}
	literals, names := parseWordSearch(c)
	return literals != nil && sh.areLinesPublic(names, literals)
}

// filtersToPublicSettings reports whether c is a grep whose input is one .env file, and whose matching lines hold no secret.
func (sh *shell) filtersToPublicSettings(c command) bool {
	if c.stdin != unknown+envFileContent+"\n" || sh.sources.hasManyEnvFiles {
		return false
	}
	literals, names := parseWordSearch(c)
	return literals != nil && len(names) == 0 && sh.areLinesPublic([]string{sh.sources.envFile}, literals)
}

// parseWordSearch returns the result of extractLiterals for the pattern of a grep, and the files that it searches.
func parseWordSearch(c command) (literals, names []string) {
	a := parseArguments(c.args, "")
	pattern := wordAt(a.operands, 0)
	// After a conditional cd the command may read another file, so a search for a secret never passes.
	if !inList(c.name, "grep egrep fgrep") || !a.hasOnly(lineSelectingFlags) || containsAny(strings.ToUpper(pattern), secretNameParts) {
		return nil, nil
	}
	return extractLiterals(pattern), skipWords(a.operands, 1)
}

// areLinesPublic reports whether each line that contains one of literals, in the files called names, is blank or a public setting.
func (sh *shell) areLinesPublic(names, literals []string) bool {
	if len(names) == 0 || sh.mayHaveChangedFiles || len(sh.writtenFiles) > 0 {
		return false
	}
	for _, name := range names {
		text := sh.readFileStart(sh.resolve(name), maxSniffedText)
		if text == "" || len(text) == maxSniffedText || !sh.consumeSteps(len(literals)*(1+len(text)/stepBytes)) {
			return false
		}
		for line := range strings.Lines(text) {
			upperLine := strings.ToUpper(line)
			mayMatch := slices.ContainsFunc(literals, func(literal string) bool { return strings.Contains(upperLine, literal) })
			if mayMatch && !isBlank(line) && !isPublicSetting(strings.TrimSpace(line)) {
				return false
			}
		}
	}
	return true
}

// printsMultilineValue reports whether c cuts the values from a .env file with a line that continues a value, as in a
// private key. Such a line has no name, so c prints all of it.
func (sh *shell) printsMultilineValue(c command, markers string) bool {
	if !inList(c.name, "cut awk sed") || !strings.Contains(markers, envFileContent) {
		return false
	}
	for line := range strings.Lines(sh.readFileStart(sh.sources.envFile, maxSniffedText)) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' && !strings.Contains(line, "=") {
			return true
		}
	}
	return false
}

// extractLiterals returns upper-case strings of which each line that matches pattern contains one. It returns nil
// unless pattern is an alternation of words, with optional anchors and groups.
func extractLiterals(pattern string) []string {
	var literals []string
	for alternative := range strings.SplitSeq(strings.ReplaceAll(pattern, `\|`, "|"), "|") {
		// In ^DB_(HOST|PORT)= the first alternative needs HOST, and the second PORT.
		literal := alternative[strings.LastIndexByte(alternative, '(')+1:]
		literal, _, _ = strings.Cut(strings.TrimPrefix(literal, "^"), ")")
		if literal == "" || !consistsOf(alternative, wordCharacters+"^()=") || strings.Contains(literal, "^") {
			return nil
		}
		literals = append(literals, strings.ToUpper(literal))
	}
	return literals
}

// isPublicSetting reports whether line assigns a boolean, a port, a host, an environment's name or a URL of only a host.
func isPublicSetting(line string) bool {
	name, value, isAssignment := strings.Cut(strings.TrimPrefix(line, "export "), "=")
	if !isAssignment || !consistsOf(name, wordCharacters) || containsAny(strings.ToUpper(name), secretNameParts) {
		return false
	}
	value = strings.Trim(value, `"'`)
	if scheme, address, isURL := strings.Cut(value, "://"); isURL {
		host, port, hasPort := strings.Cut(strings.TrimSuffix(address, "/"), ":")
		return inList(scheme, "http https ws wss") && isPlainName(host) && (!hasPort || isPort(port))
	}
	return inList(value, "true false") || matchAny(name, numberSettings) && isPort(value) || matchAny(name, wordSettings) && isPlainName(value)
}

// isPlainName reports whether text is short words joined by dots.
func isPlainName(text string) bool {
	return !slices.ContainsFunc(strings.Split(text, "."), func(word string) bool {
		return word == "" || len(word) > maxPublicWordLength || !consistsOf(word, wordCharacters)
	})
}

func isPort(text string) bool {
	_, err := strconv.ParseUint(text, 10, 16)
	return err == nil
}

func consistsOf(text, characters string) bool { return strings.Trim(text, characters) == "" }
