package guard

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"
)

// checkConditional checks a body that runs if condition succeeds. After `test -f FILE` the body finds FILE present.
func (sh *shell) checkConditional(condition, body []*syntax.Stmt, stdin string) string {
	start := len(sh.testedPaths)
	output := sh.checkStatements(condition, stdin)
	if len(sh.testedPaths) == start || slices.ContainsFunc(condition, containsNegation) {
		return output + sh.checkStatements(body, stdin)
	}
	present := slices.Clone(sh.testedPaths[start:])
	sh.testedPaths = sh.testedPaths[:start]
	output += sh.checkStatements(body, stdin)
	sh.testedPaths = append(sh.testedPaths, present...)
	return output
}

// containsNegation reports whether s has a ! or an ||, so that it can succeed when a test in it fails.
func containsNegation(s *syntax.Stmt) bool {
	found := false
	syntax.Walk(s, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.Stmt:
			found = found || n.Negated
		case *syntax.UnaryTest:
			found = found || n.Op == syntax.TsNot
		case *syntax.BinaryCmd:
			found = found || n.Op == syntax.OrStmt
		case *syntax.Lit:
			found = found || n.Value == "!"
		}
		return !found
	})
	return found
}
