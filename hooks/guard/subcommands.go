package guard

import (
	"slices"
	"strings"
)

// subcommandRule describes the subcommands of a family of programs that break one rule.
//
// patterns and exceptions hold one pattern per line. A pattern is a sequence of terms, and a term is a list of
// wildcards separated by "|", in which a final \* is a literal star:
//
//	word    the next operand, in lower case; flags and their values before it are skipped
//	...     any operands, unless one is in readOnlyVerbs
//	$       no further operand
//	-flag   a flag in any position
//	+word   an argument in any position, in lower case
type subcommandRule struct {
	programs   string // wildcards, separated by spaces
	valueFlags string // flags whose value is never a subcommand
	patterns   string
	exceptions string
}

const (
	readOnlyVerbs = "list ls describe show get read help search find create"
	// dryRunFlags make any program print its help or its plan.
	dryRunFlags = "--help|-help|--dry-run|-dry-run|--dryrun|--dry|--pretend|--what-if|--preview|--preview-only|" +
		"--generate-cli-skeleton|--validate-only|--noop"
)

// findSubcommand returns the program and the subcommand of c if one of rules matches, and otherwise "".
// The result has no resource names, which may be secret.
func findSubcommand(c command, rules []subcommandRule) string {
	for i := range rules {
		rule := &rules[i]
		if !matchAny(c.name, rule.programs) || isDryRun(c) {
			continue
		}
		verbs, matched := rule.matchPatterns(rule.patterns, c.args)
		if !matched {
			continue
		}
		if _, excepted := rule.matchPatterns(rule.exceptions, c.args); !excepted {
			return strings.Join(append([]string{c.name}, verbs...), " ")
		}
	}
	return ""
}

// isDryRun reports whether c asks for help or a dry run. Before a value, -h names a host.
func isDryRun(c command) bool {
	return hasFlag(c.args, dryRunFlags) || wordAt(c.args, 0) == "help" || inList(wordAt(c.args, len(c.args)-1), "-h help")
}

func (r *subcommandRule) matchPatterns(patterns string, args []string) (verbs []string, matched bool) {
	for pattern := range strings.Lines(patterns) {
		terms := strings.Fields(pattern)
		if len(terms) == 0 {
			continue
		}
		if verbs, matched = r.matchTerms(terms, args, 0); matched {
			return verbs, true
		}
	}
	return nil, false
}

// matchTerms matches terms against the operands from args[start] on, and returns the operands that matched by name.
func (r *subcommandRule) matchTerms(terms, args []string, start int) (verbs []string, matched bool) {
	if len(terms) == 0 {
		return nil, true
	}
	term, rest := terms[0], terms[1:]
	if term[0] == '-' || term[0] == '+' {
		if !hasArgument(args, term) {
			return nil, false
		}
		return r.matchTerms(rest, args, start)
	}
	// Subcommands come first, so a long list of resources need not be read.
	const maxArguments = 32
	for i := start; i < min(len(args), maxArguments); i++ {
		previous := wordAt(args, i-1)
		if isFlag(args[i]) || inList(previous, r.valueFlags) {
			continue
		}
		operand := strings.ToLower(args[i])
		if term == "..." {
			if verbs, matched = r.matchTerms(rest, args, i); matched || inList(operand, readOnlyVerbs) {
				return verbs, matched
			}
			continue
		}
		if matchOperand(operand, term) {
			if verbs, matched = r.matchTerms(rest, args, i+1); matched {
				if term != "*" {
					verbs = slices.Insert(verbs, 0, operand)
				}
				return verbs, true
			}
		}
		mayBeFlagValue := isFlag(previous) && previous != "--" && !strings.Contains(previous, "=")
		if !mayBeFlagValue {
			return nil, false
		}
	}
	if term == "$" {
		return r.matchTerms(rest, args, len(args))
	}
	return nil, false
}

// matchOperand also finds a resource type in a list (pods,pvc) and before a name (pvc/data).
func matchOperand(operand, term string) bool {
	for member := range strings.SplitSeq(operand, ",") {
		resourceType, _, _ := strings.Cut(member, "/")
		if matchAlternatives(member, term) || resourceType != member && matchAlternatives(resourceType, term) {
			return true
		}
	}
	return false
}

func matchAlternatives(text, term string) bool {
	for wildcard := range strings.SplitSeq(term, "|") {
		wildcard, needsStar := strings.CutSuffix(wildcard, `\*`)
		if matchWildcard(text, wildcard) && (!needsStar || strings.HasSuffix(text, "*")) {
			return true
		}
	}
	return false
}

func hasArgument(args []string, term string) bool {
	if term[0] == '-' {
		return hasFlag(args, term)
	}
	return slices.ContainsFunc(args, func(arg string) bool { return matchAlternatives(strings.ToLower(arg), term[1:]) })
}

// hasFlag reports whether args switch on one of flags, which are separated by "|". A one-letter flag may be in a cluster.
func hasFlag(args []string, flags string) bool {
	const maxCluster = len("-abcd")
	for _, arg := range args {
		name, value, _ := strings.Cut(arg, "=")
		if !isFlag(arg) || inList(value, "false none") {
			continue
		}
		for flag := range strings.SplitSeq(flags, "|") {
			if name == flag || len(flag) == 2 && arg[1] != '-' && len(name) <= maxCluster && strings.Contains(name, flag[1:]) {
				return true
			}
		}
	}
	return false
}
