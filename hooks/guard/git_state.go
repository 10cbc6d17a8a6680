package guard

import (
	"cmp"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/hookwake/hookwake/hooks/guard/internal/gitstate"
)

// openRepository returns the repository of the working directory and the root of its work tree, or nil.
func (sh *shell) openRepository() (repository *gitstate.Repository, root string) {
	root, marker := sh.findWorkTree(sh.resolveSymlinks(sh.dir))
	if marker == nil || !sh.isDirectory(sh.dir) { // after a failed cd, the command runs elsewhere
		return nil, ""
	}
	return sh.openWorkTree(root), root
}

// openWorkTree returns the repository whose work tree starts at root, or nil. It stays open until the inspection ends.
func (in *inspection) openWorkTree(root string) *gitstate.Repository {
	if in.repositories[root] == nil {
		repository, found := gitstate.Open(root)
		if !found {
			return nil
		}
		if in.repositories == nil {
			in.repositories = map[string]*gitstate.Repository{}
		}
		in.repositories[root] = repository
	}
	return in.repositories[root]
}

// isBranch reports whether the repository of the working directory has a branch called name.
func (sh *shell) isBranch(name string) bool {
	repository, _ := sh.openRepository()
	return repository != nil && repository.HasBranch(name)
}

// discardsNothing reports whether a discarding command is known to find no work that only it would remove.
func (sh *shell) discardsNothing(verb string, a arguments) bool {
	first := wordAt(a.operands, 0)
	isForced := a.has("-f --force --discard-changes")
	switch {
	case a.has("--pathspec-from-file"):
		return false
	case sh.gitChanges.stashedDir == sh.dir && (inList(verb, "restore checkout") && !isForced || verb == "reset" && isHead(first)):
		repository, _ := sh.openRepository()
		return repository == nil || !repository.HasConflicts() // with which the stash fails
	case verb == "restore":
		revision := wordAt(a.values("-s --source"), 0)
		if a.has("-S --staged") {
			revision = cmp.Or(revision, "HEAD")
		}
		return sh.compareWithIndex(a.operands, revision) == gitstate.Unchanged
	case verb == "checkout" && !isForced:
		if a.separatorIndex == 0 || a.separatorIndex < 0 && sh.isPathspec(first) {
			return sh.compareWithIndex(a.operands, "") == gitstate.Unchanged
		}
		return sh.compareWithIndex(skipWords(a.operands, 1), first) == gitstate.Unchanged
	case inList(verb, "checkout switch"):
		return len(a.operands) <= 1 && !a.has("-B -C --force-create") && sh.isWorkTreeClean(cmp.Or(first, "HEAD"))
	case verb == "reset":
		if isHead(first) {
			return sh.isWorkTreeClean("HEAD")
		}
		return sh.isHeadBackedUp() && sh.isWorkTreeClean(first)
	case verb == "branch":
		return a.has("-r --remotes") || sh.areBranchesBackedUp(a.operands)
	case verb == "update-ref":
		return strings.HasPrefix(first, "refs/remotes/")
	case verb == "stash":
		return first == "drop" && sh.isStashApplied(wordAt(a.operands, 1))
	case verb == "worktree":
		root := sh.resolveSymlinks(sh.resolve(wordAt(a.operands, 1)))
		worktree := sh.openWorkTree(root)
		return worktree != nil && !sh.remote && !sh.mayHaveChangedWorkTree(root) && !worktree.HasUnsavedWork()
	}
	return false
}

// isStashApplied reports whether HEAD or the work tree has every change in the stash called name, or in the latest for "".
func (sh *shell) isStashApplied(name string) bool {
	position, err := strconv.Atoi(strings.TrimSuffix(strings.TrimPrefix(cmp.Or(name, "0"), "stash@{"), "}"))
	repository, root := sh.openRepository()
	changes := &sh.gitChanges
	return err == nil && repository != nil && !changes.stashes && !changes.branches && !changes.hasDiscarded && !sh.mayHaveChangedWorkTree(root) &&
		repository.IsStashApplied(position)
}

// isHeadBackedUp reports whether another ref keeps the current branch's commits.
func (sh *shell) isHeadBackedUp() bool {
	if sh.gitChanges.backedUpDir == sh.dir {
		return true
	}
	repository, _ := sh.openRepository()
	// A checkout may fail, so the current branch counts as well as each one that the call has named.
	return repository != nil && sh.areBranchesBackedUp(append([]string{repository.CurrentBranch()}, sh.gitChanges.checkouts...))
}

// areBranchesBackedUp reports whether other refs keep the commits of branches after the call's earlier commands.
func (sh *shell) areBranchesBackedUp(branches []string) bool {
	changes := &sh.gitChanges
	repository, _ := sh.openRepository()
	if repository == nil || changes.branches {
		return false
	}
	if changes.hasNewCommits {
		mayHaveNewCommits := func(branch string) bool {
			return branch == repository.CurrentBranch() || slices.Contains(changes.checkouts, branch)
		}
		isUnknown := func(branch string) bool { return !repository.HasBranch(branch) } // such as `git checkout -`
		if repository.CurrentBranch() == "" || slices.ContainsFunc(branches, mayHaveNewCommits) || slices.ContainsFunc(changes.checkouts, isUnknown) ||
			slices.ContainsFunc(changes.checkoutDirs, func(dir string) bool { return dir != sh.dir }) {
			return false
		}
	}
	return len(branches) > 0 && repository.AreBranchesBackedUp(slices.Concat(branches, changes.deletedBranches)...)
}

// isWorkTreeClean reports whether replacing the whole work tree with revision overwrites only committed content.
func (sh *shell) isWorkTreeClean(revision string) bool {
	repository, root := sh.openRepository()
	return repository != nil && sh.compareWithIndex([]string{root}, revision) == gitstate.Unchanged
}

// compareWithIndex returns the state of the paths called names, taken together: Unchanged only if all are, and Changed
// if any file is. revision is the commit that would replace them, or "" for the index. With a revision, staged changes
// count, and so do the untracked files that it may overwrite.
func (sh *shell) compareWithIndex(names []string, revision string) gitstate.FileState {
	if sh.gitChanges.hasUnstaged {
		revision = cmp.Or(revision, "HEAD")
	}
	repository, root := sh.openRepository()
	if repository == nil || len(names) == 0 || sh.mayHaveChangedWorkTree(root) || revision != "" && sh.gitChanges.index {
		return gitstate.Unknown
	}
	commit := ""
	if revision != "" {
		commit = sh.resolveCommit(repository, revision)
	}
	isUnknownCommit := revision != "" && commit == ""
	combined := gitstate.Unchanged
	for _, name := range names {
		relativePath, isLiteral := sh.resolvePathspec(name, root)
		state := gitstate.Unknown
		switch _, err := os.Lstat(root + "/" + relativePath); {
		case !isLiteral, revision != "" && !repository.IsCommitted(relativePath), commit != "" && repository.OverwritesUntracked(commit, relativePath):
		case repository.IsTrackedDirectory(relativePath):
			state = repository.CompareDirectory(relativePath, isUnknownCommit)
		case os.IsNotExist(err) && !isHead(revision), sh.isCopiedOutside(name, root):
			state = gitstate.Unchanged
		case err == nil && !isUnknownCommit && repository.IsUntracked(relativePath) && consistsOf(relativePath, wordCharacters+"./"): // git leaves it alone
			state = gitstate.Unchanged
		default:
			state = repository.CompareFile(relativePath)
		}
		combined = max(combined, state)
	}
	return combined
}

// resolveCommit returns the id of the commit that revision will name when the command runs, or "" if that is not known.
// For HEAD it is the commit on disk: a work tree that matches that one still matches HEAD after a checkout or a commit.
func (sh *shell) resolveCommit(repository *gitstate.Repository, revision string) string {
	id := repository.ResolveCommit(revision)
	name, _, _ := strings.Cut(strings.ReplaceAll(revision, "^", "~"), "~")
	if sh.gitChanges.mayHaveMoved(name) && !isHead(revision) && (repository.HasBranch(name) || !consistsOf(name, "0123456789abcdef")) {
		return ""
	}
	return id
}

// resolvePathspec returns name relative to root. isLiteral is false if name is a pattern or is outside the work tree.
func (sh *shell) resolvePathspec(name, root string) (relativePath string, isLiteral bool) {
	if name == ":/" {
		return ".", true
	}
	file := sh.resolve(name)
	if file == sh.dir {
		file = sh.resolveSymlinks(file)
	}
	file = path.Join(sh.resolveSymlinks(path.Dir(file)), path.Base(file))
	if !isWithin(file, root) || strings.HasPrefix(name, ":") || !sh.consumeSteps(1) {
		return "", false
	}
	relativePath = cmp.Or(strings.TrimPrefix(file[len(root):], "/"), ".")
	if strings.ContainsAny(relativePath, `*?\`+unknown+unset+subtree) {
		return "", false
	}
	return relativePath, !strings.Contains(relativePath, "[") || sh.stat(file) != nil // such as pages/[id].tsx
}

// overwritesUnstagedChanges reports whether one of the paths called names has changes that are not part of a merge conflict.
func (sh *shell) overwritesUnstagedChanges(names []string) bool {
	repository, root := sh.openRepository()
	return repository != nil && slices.ContainsFunc(names, func(name string) bool {
		relativePath, isLiteral := sh.resolvePathspec(name, root)
		return isLiteral && repository.HasUnstagedChanges(relativePath)
	})
}
