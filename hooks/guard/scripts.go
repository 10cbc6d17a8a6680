package guard

import (
	"cmp"
	"slices"
	"strings"
)

// deferCommand returns a function that checks words as a command, after the NAME=value words that may lead it.
func (sh *shell) deferCommand(words []string, stdin string) func() string {
	return func() string {
		for ; len(words) > 0 && (words[0] == "-" || strings.ContainsAny(words[0], "="+envFileContent)); words = words[1:] {
			name, value, _ := strings.Cut(sh.loadSecrets(words[0]), "=")
			sh.setVariable(name, value)
		}
		funcs := sh.funcs
		sh.funcs = nil // `command rm` inside a function named rm is the program
		defer func() { sh.funcs = funcs }()
		return sh.checkCommand(words, stdin)
	}
}

// deferScript returns a function that checks text as shell source.
func (sh *shell) deferScript(text, stdin string) func() string {
	return func() string { return sh.checkScript(text, stdin) }
}

// deferCommandOrScript is for programs that take a command either as words or as one string.
func (sh *shell) deferCommandOrScript(words []string, stdin string) func() string {
	if len(words) == 1 {
		return sh.newChild().deferScript(words[0], stdin)
	}
	return sh.deferCommand(words, stdin)
}

// getScriptText is the text of the script that a program is given by name, or else on its standard input.
func (sh *shell) getScriptText(name, stdin string) string {
	if name == "" || name == "-" || name == "/dev/stdin" {
		return stdin
	}
	return sh.getKnownContent(name)
}

func (sh *shell) unwrapShell(c command) func() string {
	a := parseLeadingFlags(c.args, "-o -O --rcfile --init-file")
	sh.tracing = a.has("-x")
	switch first := wordAt(a.operands, 0); {
	case a.has("-n"):
		return sh.deferScript("", "")
	case a.has("-c"):
		sh.setVariable("0", cmp.Or(wordAt(a.operands, 1), c.name))
		sh.params = skipWords(a.operands, 2)
		return sh.deferScript(first, c.stdin)
	case a.has("-s"):
		sh.params = a.operands
		return sh.deferScript(c.stdin, "")
	default:
		sh.checkAccess(first)
		sh.params = skipWords(a.operands, 1)
		return sh.deferScript(sh.getScriptText(first, c.stdin), "")
	}
}

// checkScriptFile checks a file that the command line wrote and now runs.
func (sh *shell) checkScriptFile(text string, args []string) string {
	if line, _, _ := strings.Cut(text, "\n"); strings.HasPrefix(line, "#!") {
		return sh.runNested(sh.deferCommand(slices.Concat(strings.Fields(line[2:]), []string{"-"}, args), text))
	}
	child := sh.newChild()
	child.params = args
	return child.runNested(child.deferScript(text, ""))
}
