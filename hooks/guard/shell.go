package guard

import (
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// shell follows a command line without running it. It takes every branch and assumes that every command succeeds.
type shell struct {
	*inspection
	dir, oldDir   string
	dirStack      []string
	vars          map[string][]string // a plain variable is an array of one
	params        []string            // $1 and on
	tracing       bool                // set -x
	funcs         map[string]*syntax.Stmt
	callStack     []*syntax.Stmt
	privileged    bool // under sudo or an equivalent
	remote        bool // on another machine or in a container
	overSSH       bool // remote, and not in a container
	captured      bool // standard output goes to a pipe, a substitution or a file, and not to the transcript
	defersEnvFile bool // the running command is one of envReaders
	readsEnvFile  bool // and it has named a .env file
}

// newChild returns a shell whose changes do not reach this one.
func (sh *shell) newChild() *shell {
	sh.consumeSteps((len(sh.vars) + len(sh.funcs)) / 64)
	child := *sh
	child.vars, child.funcs, child.dirStack = maps.Clone(sh.vars), maps.Clone(sh.funcs), slices.Clip(sh.dirStack)
	return &child
}

func (sh *shell) newCapturedChild() *shell {
	child := sh.newChild()
	child.captured = true
	return child
}

// runNested runs check one level further in, unless that is too deep.
func (sh *shell) runNested(check func() string) string {
	if sh.depth >= maxScripts {
		sh.report(unreadable, errTooDeep.Error())
		return unknown
	}
	sh.depth++
	defer func() { sh.depth-- }()
	return check()
}

func (sh *shell) setVariable(name string, values ...string) {
	if sh.vars == nil {
		sh.vars = map[string][]string{}
	}
	sh.vars[name] = values
}

func (sh *shell) checkStatements(list []*syntax.Stmt, stdin string) string {
	var output strings.Builder
	for _, s := range list {
		output.WriteString(sh.checkStatement(s, stdin))
	}
	return output.String()
}

// checkStatement checks s and returns what is known of its output.
func (sh *shell) checkStatement(s *syntax.Stmt, stdin string) string {
	if s == nil || !sh.consumeSteps(1) {
		return ""
	}
	if s.Background {
		sh = sh.newChild()
	}
	for _, r := range s.Redirs {
		stdin = sh.redirectInput(r, stdin)
	}
	dir := sh.dir
	wasCaptured := sh.captured
	sh.captured = wasCaptured || slices.ContainsFunc(s.Redirs, redirectsStdout)
	output := sh.checkCompound(s.Cmd, stdin)
	sh.captured = wasCaptured
	if !sh.consumeSteps(len(output) / stepBytes) {
		return ""
	}
	dir, sh.dir = sh.dir, dir // a redirection is opened before its command changes directory
	for _, r := range s.Redirs {
		output = sh.redirectOutput(r, output)
	}
	sh.dir = dir
	return output
}

func (sh *shell) checkCompound(node syntax.Command, stdin string) string {
	switch n := node.(type) {
	case nil:
		return sh.emit(stdin) // $(< file)
	case *syntax.CallExpr:
		return sh.checkSimpleCommand(n, stdin)
	case *syntax.BinaryCmd:
		if n.Op == syntax.Pipe || n.Op == syntax.PipeAll {
			return sh.newChild().checkStatement(n.Y, sh.newCapturedChild().checkStatement(n.X, stdin))
		}
		if n.Op == syntax.AndStmt {
			return sh.checkConditional([]*syntax.Stmt{n.X}, []*syntax.Stmt{n.Y}, stdin)
		}
		return sh.checkStatement(n.X, stdin) + sh.checkStatement(n.Y, stdin)
	case *syntax.Subshell:
		return sh.newChild().checkStatements(n.Stmts, stdin)
	case *syntax.Block:
		return sh.checkStatements(n.Stmts, stdin)
	case *syntax.TimeClause:
		return sh.checkStatement(n.Stmt, stdin)
	case *syntax.CoprocClause:
		return sh.newChild().checkStatement(n.Stmt, "")
	case *syntax.IfClause:
		output := ""
		for ; n != nil; n = n.Else {
			output += sh.checkConditional(n.Cond, n.Then, stdin)
		}
		return output
	case *syntax.CaseClause:
		sh.expandWord(n.Word)
		var branches []*syntax.Stmt
		for _, item := range n.Items {
			branches = append(branches, item.Stmts...)
		}
		return sh.checkStatements(branches, stdin)
	case *syntax.WhileClause:
		return sh.checkLoopBody(strings.Split(strings.TrimSpace(stdin), "\n"), func(line string) string {
			return sh.checkStatements(n.Cond, line) + sh.checkStatements(n.Do, "")
		})
	case *syntax.ForClause:
		return sh.checkForLoop(n, stdin)
	case *syntax.DeclClause:
		return sh.checkDeclaration(n)
	case *syntax.FuncDecl:
		sh.declareFunction(n)
	case *syntax.TestClause:
		sh.forEachWord(n, func(word string) { sh.testedPaths = append(sh.testedPaths, sh.resolve(word)) })
	default:
		sh.forEachWord(n, func(string) {})
	}
	return ""
}

// forEachWord expands the words under a node, which checks the commands substituted in them.
func (sh *shell) forEachWord(node syntax.Node, visit func(string)) {
	syntax.Walk(node, func(n syntax.Node) bool {
		word, isWord := n.(*syntax.Word)
		if isWord {
			visit(sh.expandWord(word))
		}
		return !isWord && sh.consumeSteps(1)
	})
}

func (sh *shell) checkSimpleCommand(n *syntax.CallExpr, stdin string) string {
	words := sh.expandFields(n.Args)
	if len(n.Assigns) > 0 && len(words) > 0 && words[0] != "read" {
		sh = sh.newChild()
	}
	sh.applyAssignments(n.Assigns)
	return sh.checkCommand(words, stdin)
}

// checkDeclaration applies export, declare and similar builtins. With only flags, they print every variable.
func (sh *shell) checkDeclaration(n *syntax.DeclClause) string {
	sh.applyAssignments(n.Args)
	var flags []string
	var values strings.Builder
	for _, a := range n.Args {
		if a.Name != nil {
			values.WriteString(wordAt(sh.lookupVariable(a.Name.Value), 0))
		} else if a.Value != nil && isFlag(a.Value.Lit()) {
			flags = append(flags, a.Value.Lit())
		}
	}
	switch {
	case len(flags) == len(n.Args):
		return sh.emit(sh.listEnvironment())
	case hasFlag(flags, "-p"):
		return sh.emit(values.String())
	}
	return ""
}

func (sh *shell) applyAssignments(assignments []*syntax.Assign) {
	for _, a := range assignments {
		if a.Name == nil || a.Naked {
			sh.loadSecrets(sh.expandWord(a.Value))
			continue
		}
		var values []string
		if a.Append {
			values = slices.Clone(sh.lookupVariable(a.Name.Value))
		}
		if a.Array == nil {
			values = []string{wordAt(values, 0) + sh.loadSecrets(sh.expandWord(a.Value))}
		} else {
			for _, element := range a.Array.Elems {
				values = append(values, sh.expandFields([]*syntax.Word{element.Value})...)
			}
		}
		sh.setVariable(a.Name.Value, values...)
	}
}

func (sh *shell) checkForLoop(n *syntax.ForClause, stdin string) string {
	each, overWords := n.Loop.(*syntax.WordIter)
	if !overWords || each.Name == nil {
		return sh.checkStatements(n.Do, stdin)
	}
	items := sh.params
	if each.InPos.IsValid() {
		items = sh.expandFields(each.Items)
	}
	return sh.checkLoopBody(items, func(item string) string {
		sh.setVariable(each.Name.Value, item)
		return sh.checkStatements(n.Do, stdin)
	})
}

// checkLoopBody checks a body once for each item, and at least once.
func (sh *shell) checkLoopBody(items []string, body func(item string) string) string {
	if len(items) == 0 {
		return body(unknown)
	}
	var output strings.Builder
	for _, item := range items {
		if !sh.consumeSteps(1) {
			break
		}
		output.WriteString(body(item))
	}
	return output.String()
}

func (sh *shell) declareFunction(n *syntax.FuncDecl) {
	if n.Name == nil {
		sh.checkStatement(n.Body, "") // zsh runs a function with no name at once
		return
	}
	if sh.funcs == nil {
		sh.funcs = map[string]*syntax.Stmt{}
	}
	sh.funcs[n.Name.Value] = n.Body
	callsItself := func(s *syntax.Stmt) bool {
		call, ok := s.Cmd.(*syntax.CallExpr)
		return ok && len(call.Args) == 1 && call.Args[0].Lit() == n.Name.Value
	}
	syntax.Walk(n, func(node syntax.Node) bool {
		if pipe, ok := node.(*syntax.BinaryCmd); ok && pipe.Op == syntax.Pipe && callsItself(pipe.X) && callsItself(pipe.Y) {
			sh.report(forkBomb, n.Name.Value)
		}
		return sh.consumeSteps(1)
	})
}

func (sh *shell) callFunction(body *syntax.Stmt, args []string, stdin string) string {
	if slices.Contains(sh.callStack, body) {
		return unknown
	}
	params, calling := sh.params, sh.callStack
	sh.params, sh.callStack = args, append(slices.Clip(calling), body)
	defer func() { sh.params, sh.callStack = params, calling }()
	return sh.runNested(func() string { return sh.checkStatement(body, stdin) })
}
