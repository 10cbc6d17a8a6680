package guard

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// lookupVariable returns a variable's values, or a marker if they are not known.
func (sh *shell) lookupVariable(name string) []string {
	if values, known := sh.vars[name]; known {
		return values
	}
	if name == "@" || name == "*" {
		return sh.params
	}
	if position, err := strconv.Atoi(name); err == nil {
		return []string{cmp.Or(wordAt(sh.params, position-1), unknown)}
	}
	value := sh.env(name)
	switch name {
	case "HOME":
		value = sh.home
	case "PWD":
		value = sh.dir
	case "OLDPWD":
		value = cmp.Or(sh.oldDir, unknown)
	case "USER", "LOGNAME":
		value = path.Base(sh.home)
	case "CLAUDE_PROJECT_DIR":
		value = sh.project
	case "XDG_CONFIG_HOME":
		value = sh.home + "/.config"
	case "XDG_CACHE_HOME":
		value = sh.home + "/.cache"
	case "SHELL", "BASH":
		value = "/bin/bash"
	case "XDG_DATA_HOME":
		value = sh.home + "/.local/share"
	case "$", "!", "?", "#", "RANDOM", "UID":
		value = unknown
	}
	return []string{cmp.Or(value, unset+sh.markVariable(name))}
}

// expandParameter expands $NAME and the common forms of ${…}.
func (sh *shell) expandParameter(p *syntax.ParamExp) []string {
	if p.Param == nil || p.Excl || p.Length || p.Slice != nil || p.Repl != nil {
		return []string{unknown}
	}
	values := sh.lookupVariable(p.Param.Value)
	index, _ := p.Index.(*syntax.Word)
	if subscript := sh.expandWord(index); !inList(subscript, "@ *") && !inList(p.Param.Value, "@ *") {
		position, _ := strconv.Atoi(subscript)
		values = []string{wordAt(values, position)}
	}
	if p.Exp == nil {
		return values
	}
	value, operand := wordAt(values, 0), sh.expandWord(p.Exp.Word)
	markers := extractMarkers(value)
	missing := value == markers || value == unset+markers || value == unknown+markers
	switch p.Exp.Op {
	case syntax.DefaultUnset, syntax.DefaultUnsetOrNull, syntax.AssignUnset, syntax.AssignUnsetOrNull:
		if missing {
			return []string{cmp.Or(operand, value) + markers}
		}
	case syntax.ErrorUnset, syntax.ErrorUnsetOrNull:
		if missing {
			return []string{unknown + markers}
		}
	case syntax.AlternateUnset, syntax.AlternateUnsetOrNull:
		return []string{operand}
	case syntax.RemSmallSuffix, syntax.RemLargeSuffix, syntax.RemSmallPrefix, syntax.RemLargePrefix:
		if !sh.consumeSteps(len(value) * len(value) / (64 * stepBytes)) {
			return nil
		}
		return []string{trimPattern(value, operand, p.Exp.Op)}
	}
	return values
}

// trimPattern does ${value%pattern}, and the same with %%, # and ##.
func trimPattern(value, pattern string, op syntax.ParExpOperator) string {
	suffix := op == syntax.RemSmallSuffix || op == syntax.RemLargeSuffix
	for i := range len(value) + 1 {
		if op == syntax.RemSmallSuffix || op == syntax.RemLargePrefix {
			i = len(value) - i
		}
		if suffix && matchWildcard(value[i:], pattern) {
			return value[:i]
		}
		if !suffix && matchWildcard(value[:i], pattern) {
			return value[i:]
		}
	}
	return value
}

// applyBuiltin follows the commands that change the shell's own state, and reports whether c is one.
func (sh *shell) applyBuiltin(c command) bool {
	switch c.name {
	case "cd", "pushd":
		target := wordAt(parseArguments(c.args, "").operands, 0)
		if c.name == "pushd" {
			sh.dirStack = append(sh.dirStack, sh.dir)
		}
		if target == "-" {
			target = wordAt(sh.lookupVariable("OLDPWD"), 0)
		}
		sh.changeDir(cmp.Or(target, wordAt(sh.lookupVariable("HOME"), 0)))
	case "popd":
		if last := len(sh.dirStack) - 1; last >= 0 {
			sh.dir, sh.dirStack = sh.dirStack[last], sh.dirStack[:last:last]
		}
	case "read":
		line, _, _ := strings.Cut(c.stdin, "\n")
		for _, name := range parseArguments(c.args, "-d -n -N -p -t -u").operands {
			sh.setVariable(name, cmp.Or(line, unknown))
			line = ""
		}
	case "unset":
		for _, name := range c.args {
			sh.setVariable(name, "")
		}
	case "set":
		if len(c.args) == 0 {
			return false // it prints the variables
		}
		if hasFlag(c.args, "-x") || slices.Contains(c.args, "+x") {
			sh.tracing = hasFlag(c.args, "-x")
		}
		if a := parseLeadingFlags(c.args, "-o"); a.separatorIndex == 0 {
			sh.params = a.operands
		}
	case "test", "[":
		for _, arg := range c.args {
			sh.testedPaths = append(sh.testedPaths, sh.resolve(arg))
		}
	default:
		return false
	}
	return true
}

func (sh *shell) changeDir(target string) {
	if target != "" {
		sh.oldDir, sh.dir = sh.dir, sh.resolve(target)
	}
}
