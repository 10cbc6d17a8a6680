package guard

import (
	"path"
	"slices"
	"strings"

	"github.com/hookwake/hookwake/hooks/guard/internal/gitstate"
)

const gitValueFlags = "-m --message -F -b -B --orphan -s --source -e --exclude -o --push-option --repo --author -x --exec --conflict"

const branchNames = "feat/* feature/* fix/* bugfix/* hotfix/* chore/* release/* origin/* dependabot/* renovate/* " +
	"deps/* upgrade/* update/* refactor/* upstream/*"

// These distinguish a file from a branch when it is not on the disk.
const (
	sourceTypes = "c cc cjs cpp cs css dart ex exs go gradle h hpp html java js json jsx kt kts lock md mdx mjs mod php prisma " +
		"proto py rb rs scss sh snap sql sum svelte swift tf toml ts tsx txt vue xml yaml yml"
	sourceNames = "Makefile Dockerfile Gemfile Rakefile Procfile LICENSE .*"
)

func (sh *shell) checkGit(c command) {
	global := parseLeadingFlags(c.args, "-C -c --git-dir --work-tree --namespace --config-env")
	if len(global.operands) == 0 {
		return
	}
	sh = sh.newChild()
	for _, dir := range global.values("-C") {
		sh.changeDir(dir)
	}
	verb, args := global.operands[0], global.operands[1:]
	if verb == "grep" {
		sh.checkFiles(command{name: "grep", args: args})
	}
	a := parseArguments(args, getGitValueFlags(verb))
	if a.has("-h --help --dry-run") {
		return
	}
	sh.trackNewRepository(verb, args)
	if inList(verb, "init clone worktree config archive") {
		sh.checkDataDirArguments(command{name: "git", args: args})
	}
	// With another git directory or work tree, the working directory says nothing about what a command affects.
	usesWorkingDir := !global.has("--git-dir --work-tree") && sh.vars["GIT_DIR"] == nil && sh.vars["GIT_WORK_TREE"] == nil
	isHarmless := func(isLossless func(verb string, a arguments) bool) bool {
		return usesWorkingDir && (sh.affectsOnlyNewRepository(verb, a) || isLossless(verb, a))
	}
	discards := sh.discardsWork(verb, a)
	switch {
	case verb == "push" && overwritesRemote(a) && !isHarmless(sh.overwritesNoWork):
		sh.report(gitForcePush, "git push")
	case discards && !isHarmless(sh.discardsNothing):
		sh.report(gitDiscard, "git "+verb)
	}
	sh.gitChanges.hasDiscarded = sh.gitChanges.hasDiscarded || discards
	if usesWorkingDir {
		sh.gitChanges.recordCommand(verb, a, sh.dir)
	} else {
		sh.gitChanges.recordCommand(verb, a, unknown)
	}
	if inList(verb, "branch tag") && usesWorkingDir && sh.createsRefAtHead(a) {
		sh.gitChanges.backedUpDir = sh.dir
	}
	if verb == "stash" && stashesAllChanges(a) && usesWorkingDir {
		sh.gitChanges.stashedDir = sh.dir
	}
	switch {
	case verb == "submodule" && wordAt(a.operands, 0) == "foreach":
		sh.gitChanges.invalidate()
		words := parseLeadingFlags(args[slices.Index(args, "foreach")+1:], "").operands
		sh.runNested(sh.deferScript(strings.Join(words, " "), ""))
	case verb == "rebase":
		sh.runNested(sh.deferScript(strings.Join(a.values("-x --exec"), "\n"), ""))
	}
	if showsOrStores(verb, a) {
		for _, name := range a.operands {
			if !matchAny(name, ":!* :^* :(exclude*") {
				sh.checkFileAccess(name[strings.LastIndexByte(name, ':')+1:]) // HEAD:.env
			}
		}
	}
}

func getGitValueFlags(verb string) string {
	switch verb {
	case "clean":
		return "-e --exclude"
	case "switch":
		return "-c -C --create --force-create --orphan --conflict"
	case "branch", "show", "diff", "log":
		return "-S -G --grep --author"
	}
	return gitValueFlags
}

func stashesAllChanges(a arguments) bool {
	isPush := len(a.operands) == 0 || len(a.operands) == 1 && a.operands[0] == "push" || a.operands[0] == "save"
	return isPush && !a.has("-p --patch -k --keep-index -S --staged --pathspec-from-file")
}

func overwritesRemote(a arguments) bool {
	return !a.has("-n") && (a.has("-f --force --force-with-lease --mirror -d --delete --prune") ||
		slices.ContainsFunc(a.operands, func(ref string) bool { return len(ref) > 1 && matchAny(ref, "+* :*") }))
}

// checkForge checks `gh repo sync --force`, which resets a branch.
func (sh *shell) checkForge(c command) {
	if c.matches("gh repo sync --force") && !isDryRun(c) {
		sh.report(gitForcePush, "gh repo sync")
	}
}

func (sh *shell) discardsWork(verb string, a arguments) bool {
	first, force := wordAt(a.operands, 0), a.has("-f --force")
	if inList(verb, "checkout restore") && a.has("--ours --theirs") && !force {
		// Git still holds both sides of a conflict, but the command also restores the paths that have none.
		return sh.overwritesUnstagedChanges(a.operands)
	}
	switch verb {
	case "reset":
		return a.has("--hard")
	case "checkout":
		return force || !a.has("-b -B --orphan -p --patch -t --track") &&
			(a.separatorIndex >= 0 && len(a.operands) > a.separatorIndex || len(a.operands) > 1 || a.has("--pathspec-from-file") || sh.isPathspec(first))
	case "switch":
		return force || a.has("--discard-changes")
	case "restore":
		return (!a.has("-S --staged") || a.has("-W --worktree")) && !a.has("-p --patch")
	case "clean":
		return !a.has("-n -i --interactive") && (force || a.has("-d -x -X"))
	case "stash":
		return first == "drop" || first == "clear"
	case "branch":
		return a.has("-D") || a.has("-d --delete") && force
	case "rm":
		return force && !a.has("--cached -n") && (hasAny(a.operands, ". *") || sh.compareWithIndex(a.operands, "") == gitstate.Changed)
	case "worktree":
		return first == "remove" && force
	case "submodule":
		return first == "deinit" && force
	case "checkout-index":
		return force && !a.has("--prefix")
	case "read-tree":
		return a.has("--reset") && a.has("-u")
	case "reflog":
		return (first == "expire" || first == "delete") && !a.has("-n")
	case "gc":
		return hasAny(a.values("--prune"), "now all")
	case "prune":
		return !a.has("-n")
	case "update-ref":
		return a.has("-d")
	case "filter-branch", "filter-repo":
		return !a.has("--analyze")
	}
	return false
}

// isPathspec distinguishes `git checkout FILE` from `git checkout BRANCH`.
func (sh *shell) isPathspec(name string) bool {
	if name == "." || name == ".." || matchAny(name, "./* ../* */ :/*") || strings.Contains(name, "*") {
		return true
	}
	if info := sh.stat(name); name != "" && info != nil {
		if !info.IsDir() {
			return true
		}
		repository, _ := sh.openRepository()
		return repository != nil && !repository.HasBranch(name) // a directory such as docs may share its name with a branch
	}
	return !matchAny(name, branchNames) &&
		(inList(strings.TrimPrefix(path.Ext(name), "."), sourceTypes) || name != "" && matchAny(path.Base(name), sourceNames)) &&
		!sh.isBranch(name)
}

// showsOrStores reports whether the command prints its files or puts them into history.
func showsOrStores(verb string, a arguments) bool {
	switch verb {
	case "show", "diff":
		return !a.has("--stat --name-only --name-status --numstat --shortstat --quiet -s --no-patch")
	case "log":
		return a.has("-p --patch -u")
	case "cat-file":
		return !a.has("-e -t -s")
	case "add":
		return !a.has("-n")
	}
	return inList(verb, "blame annotate commit archive")
}
