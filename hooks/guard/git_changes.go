package guard

import (
	"slices"
	"strings"
)

// historyChange is what the call has last done to a branch's commits.
type historyChange int

const (
	historyUnchanged historyChange = iota
	historyRewound                 // a branch was set to another commit
	historyExtended                // commits were added or rewritten
)

// gitChanges records which parts of a repository's state on disk the call's earlier commands have outdated.
type gitChanges struct {
	workTreeDirs    []string // where a tracked file may hold older work; unknown for anywhere
	index           bool     // an untracked file may have been staged
	hasUnstaged     bool     // a staged change may now be in the work tree alone
	checkouts       []string // the branches that may be checked out in place of the current one; unknown for any
	checkoutDirs    []string // the working directories of those checkouts, and of the commands that added commits
	hasNewCommits   bool     // a checked-out branch may have gained commits
	deletedBranches []string
	branches        bool              // a ref may have lost commits, or been deleted under a name that is not in deletedBranches
	backedUpDir     string            // where a new branch or tag points at HEAD
	fetchedBranches []string          // wildcards
	stashedDir      string            // where `git stash` has just saved every tracked change
	stashes         bool              // the list of stashes may have changed
	hasDiscarded    bool              // a work tree may have lost changes that a stash also has
	copiedFiles     map[string]string // the source of each copy that `cp` has made, by the copy's path
	history         historyChange
	mayDropCommits  bool // a branch may lack a commit that it had, and any rebased version of it
}

func (changes *gitChanges) recordCommand(verb string, a arguments, dir string) {
	isStashPush := verb == "stash" && stashesAllChanges(a)
	isStashQuery := verb == "stash" && inList(wordAt(a.operands, 0), "list show")
	if inList(verb, "stash reset apply am merge rebase cherry-pick revert pull mv") && !isStashPush && !isStashQuery && !a.has("--hard --soft") {
		changes.workTreeDirs = append(changes.workTreeDirs, dir)
		changes.stashedDir = ""
	}
	if inList(verb, "add stage update-index") || verb == "reset" && a.has("--soft") {
		changes.index = true
		changes.stashedDir = ""
	}
	if verb == "restore" && a.has("-S --staged") || inList(verb, "read-tree update-index") {
		changes.hasUnstaged = true
	}
	if verb == "stash" && !isStashQuery || a.has("--autostash") {
		changes.stashes = true
	}
	if verb == "stash" && inList(wordAt(a.operands, 0), "drop clear") {
		changes.workTreeDirs = append(changes.workTreeDirs, unknown) // any work tree may now have the only copy of its changes
	}
	changes.recordHistoryChange(verb, a)
	changes.recordRefChanges(verb, a, dir)
	switch {
	case inList(verb, "fetch pull") && len(a.operands) > 1 && !a.has("--all --multiple") && !containsAny(strings.Join(a.operands, " "), ": refs/ "+unknown+" "+unset):
		changes.fetchedBranches = append(changes.fetchedBranches, a.operands[1:]...)
	case inList(verb, "fetch pull"), verb == "remote" && wordAt(a.operands, 0) == "update":
		changes.fetchedBranches = []string{"*"}
	}
}

func (changes *gitChanges) recordHistoryChange(verb string, a arguments) {
	switch {
	case verb == "reset" && a.separatorIndex != 0 && !isHead(wordAt(a.operands, 0)), verb == "update-ref",
		inList(verb, "checkout switch branch") && a.has("-B -C -M --force-create"), verb == "branch" && a.has("-f --force -m --move"):
		changes.history = historyRewound
		changes.mayDropCommits = true
	case inList(verb, "commit cherry-pick merge am rebase"):
		changes.history = historyExtended
		changes.mayDropCommits = changes.mayDropCommits || verb == "rebase" && a.has("--onto --skip -i --interactive --continue -X --strategy-option")
	}
}

// mayHaveChangedWorkTree reports whether a tracked file below root may differ from what is on disk.
func (sh *shell) mayHaveChangedWorkTree(root string) bool {
	return slices.ContainsFunc(sh.gitChanges.workTreeDirs, func(dir string) bool {
		return !sh.isDirectory(dir) || isWithin(sh.resolveSymlinks(dir), root)
	})
}

// mayHaveMoved reports whether the ref called name may point at another commit than on disk.
func (changes *gitChanges) mayHaveMoved(name string) bool {
	return changes.branches || changes.hasNewCommits || changes.stashes || len(changes.deletedBranches)+len(changes.fetchedBranches) > 0 ||
		isHead(name) && len(changes.checkouts) > 0
}

func isHead(revision string) bool { return revision == "" || inList(revision, "HEAD @") }

func (changes *gitChanges) recordRefChanges(verb string, a arguments, dir string) {
	hasRefspec := strings.Contains(strings.Join(skipWords(a.operands, 1), " "), ":")
	switch {
	case inList(verb, "checkout switch") && (a.separatorIndex < 0 || a.separatorIndex == len(a.operands)):
		branch := unknown
		if len(a.operands) == 1 && a.hasOnly("-q --quiet") {
			branch = a.operands[0]
		}
		changes.checkouts = append(changes.checkouts, branch)
		changes.checkoutDirs = append(changes.checkoutDirs, dir)
		changes.branches = changes.branches || a.has("-B -C --force-create")
	case verb == "rebase" && len(a.operands) > 1:
		changes.checkouts = append(changes.checkouts, unknown)
		changes.branches = true
	case verb == "commit" && !a.has("--amend"), verb == "merge", verb == "pull" && a.has("--ff-only") && !hasRefspec:
		changes.hasNewCommits = true
		changes.checkoutDirs = append(changes.checkoutDirs, dir)
	case verb == "branch" && a.has("-d -D --delete") && a.hasOnly("-d -D --delete -f --force -q --quiet"):
		changes.deletedBranches = append(changes.deletedBranches, a.operands...)
	case verb == "fetch" && hasRefspec && (a.has("-f --force") || strings.Contains(strings.Join(a.operands, " "), " +")),
		inList(verb, "commit reset am rebase cherry-pick revert pull update-ref"), inList(verb, "branch tag") && a.has("-d -D -f -m -M -C --delete --force --move"),
		verb == "remote" && inList(wordAt(a.operands, 0), "remove rm"):
		changes.branches = true
	default:
		return
	}
	changes.backedUpDir = ""
}

// invalidate is for commands that run in a directory that the guard does not know.
func (changes *gitChanges) invalidate() {
	*changes = gitChanges{
		workTreeDirs: []string{unknown}, index: true, checkouts: []string{unknown}, branches: true, fetchedBranches: []string{"*"},
		stashes: true, history: historyRewound, mayDropCommits: true,
	}
}

// createsRefAtHead takes the arguments of `git branch` or `git tag`, which fail for an existing name unless forced.
func (sh *shell) createsRefAtHead(a arguments) bool {
	if !a.hasOnly("-f --force") || len(a.operands) != 1 && (len(a.operands) != 2 || a.operands[1] != "HEAD") {
		return false
	}
	repository, _ := sh.openRepository()
	return a.has("-f --force") || repository == nil || repository.ResolveCommit(a.operands[0]) == ""
}
