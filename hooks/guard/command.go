package guard

import (
	"path"
	"slices"
	"strings"
)

// command is a program about to run, with its words expanded.
type command struct {
	name  string // without its directory
	args  []string
	stdin string // as far as it is known
}

func newCommand(words []string, stdin string) command {
	name := strings.ToLower(path.Base(wordAt(words, 0))) // macOS finds RM as well as rm
	name = strings.TrimSuffix(name, ".exe")
	name, _, _ = strings.Cut(name, "@") // npx prisma@latest
	if inList(name, "grm gfind gsed gawk ggrep gdd gcp gmv gcat gtar gxargs gtimeout gshred") {
		name = name[1:]
	}
	return command{name, skipWords(words, 1), stdin}
}

// matches reports whether the command is the pattern's program, with its other words among the arguments.
func (c command) matches(pattern string) bool {
	program, words, _ := strings.Cut(pattern, " ")
	return matchWildcard(c.name, strings.ToLower(program[strings.LastIndexByte(program, '/')+1:])) &&
		!anyInList(words, func(word string) bool { return !c.has(word) })
}

// findMatchingPattern returns the first of the patterns, separated by commas, that c matches. Each starts with a lower-case letter.
func findMatchingPattern(c command, patterns string) string {
	for pattern := range strings.SplitSeq(patterns, ",") {
		// Every command is tried against every table, and the first letter rules out most patterns.
		if strings.HasPrefix(c.name, pattern[:1]) && c.matches(pattern) {
			return pattern
		}
	}
	return ""
}

// has reports whether an argument matches the pattern. A flag such as -f is also found in -uf, and --force in --force=yes.
func (c command) has(pattern string) bool {
	if len(pattern) > 1 && pattern[0] == '-' && parseArguments(c.args, "").has(pattern) {
		return true
	}
	return slices.ContainsFunc(c.args, func(arg string) bool { return matchWildcard(arg, pattern) })
}

type flag struct{ name, value string }

// arguments are a command's arguments, read as getopt would.
type arguments struct {
	flags          []flag
	operands       []string
	separatorIndex int // the number of operands before "--", or -1 if there is none
}

// parseArguments reads flags in any position. Those listed in valueFlags take a value.
func parseArguments(args []string, valueFlags string) arguments {
	return parseFlags(args, valueFlags, false)
}

// parseLeadingFlags reads flags up to the first operand, as a program does that runs another.
func parseLeadingFlags(args []string, valueFlags string) arguments {
	return parseFlags(args, valueFlags, true)
}

func parseFlags(args []string, valueFlags string, leading bool) arguments {
	a := arguments{separatorIndex: -1}
	for i := 0; i < len(args); i++ {
		arg := args[i]
		switch {
		case arg == "--":
			a.separatorIndex, a.operands = len(a.operands), append(a.operands, args[i+1:]...)
			return a
		case !isFlag(arg) && leading:
			a.operands = args[i:]
			return a
		case !isFlag(arg):
			a.operands = append(a.operands, arg)
		case inList(arg, valueFlags):
			i++
			a.flags = append(a.flags, flag{arg, wordAt(args, i)})
		case arg[1] == '-':
			name, value, _ := strings.Cut(arg, "=")
			a.flags = append(a.flags, flag{name, value})
		default:
			const maxCluster = 32
			for j := 1; j < min(len(arg), maxCluster); j++ {
				short := flag{name: "-" + arg[j:j+1]}
				if inList(short.name, valueFlags) {
					if short.value, j = arg[j+1:], len(arg); short.value == "" {
						i++
						short.value = wordAt(args, i)
					}
				}
				a.flags = append(a.flags, short)
			}
		}
	}
	return a
}

func isFlag(arg string) bool { return len(arg) > 1 && arg[0] == '-' }

func (a arguments) has(names string) bool {
	return slices.ContainsFunc(a.flags, func(f flag) bool { return inList(f.name, names) })
}

func (a arguments) hasOnly(names string) bool {
	return !slices.ContainsFunc(a.flags, func(f flag) bool { return !inList(f.name, names) })
}

func (a arguments) values(names string) []string {
	var values []string
	for _, f := range a.flags {
		if inList(f.name, names) {
			values = append(values, f.value)
		}
	}
	return values
}

// checkCommand checks a command against every rule and returns what is known of its output.
func (sh *shell) checkCommand(words []string, stdin string) string {
	if len(words) == 0 || !sh.consumeSteps(1+len(words)/16) {
		return ""
	}
	if body := sh.funcs[words[0]]; body != nil {
		return sh.callFunction(body, words[1:], stdin)
	}
	c := newCommand(words, stdin)
	sh.mayHaveChangedFiles = sh.mayHaveChangedFiles || !inList(c.name, nonWritingPrograms)
	sh.checkCustomCommands(c)
	if sh.filtersToPublicSettings(c) {
		c.stdin = unknown
	}
	sh.checkSecretInput(c)
	if script, known := sh.writtenFiles[sh.resolve(words[0])]; known && strings.Contains(words[0], "/") {
		return sh.checkScriptFile(script, c.args)
	}
	if wordAt(c.args, 0) == "--help" || wordAt(c.args, 0) == "--version" || sh.applyBuiltin(c) {
		return ""
	}
	if output, wraps := sh.checkWrappedCommand(c); wraps {
		return sh.emit(output)
	}
	switch c.name {
	case "find":
		return sh.checkFind(c)
	case "fd", "fdfind":
		return sh.checkFd(c)
	}
	markers := sh.checkProgram(c) + sh.predictSecrets(c)
	if markers != "" && hidesValues(c) && !sh.printsMultilineValue(c, markers) {
		return unknown + "\n"
	}
	output := sh.predictOutput(c)
	if markers != "" {
		output = strings.TrimSuffix(output, "\n") + markers + "\n"
	}
	return sh.emit(output)
}

// checkProgram checks a command that runs no other, and returns the markers of the secrets that it reads.
func (sh *shell) checkProgram(c command) string {
	sh.checkResources(c)
	if c.name == "git" || c.name == "hub" {
		sh.checkGit(c)
		return ""
	}
	sh.checkDeletion(c)
	sh.checkDisks(c)
	sh.checkForge(c)
	sh.checkDatabases(c)
	sh.checkDataDirArguments(c)
	switch {
	case isInterpreter(c.name):
		return sh.checkInterpreter(c)
	case !inList(c.name, envReaders) || editsInPlace(c):
		sh.checkFiles(c)
	case sh.checkDeferringEnvFile(func() { sh.checkFiles(c) }) && !sh.selectsOnlyPublicSettings(c):
		return envFileContent
	}
	return ""
}

func (sh *shell) checkCustomCommands(c command) {
	for _, rule := range sh.options.Rules {
		pattern := strings.Join(strings.Fields(rule.Command), " ")
		if pattern != "" && c.matches(pattern) && !slices.ContainsFunc(rule.Unless, c.has) {
			sh.reportCustom(rule, pattern)
		}
	}
}
