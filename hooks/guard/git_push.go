package guard

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hookwake/hookwake/hooks/guard/internal/gitstate"
)

// sharedBranches are never rewritten without asking, whoever has pushed to them.
const sharedBranches = "main master trunk dev develop development next stable staging prod production gh-pages release*"

// overwritesNoWork reports whether a push is `--force-with-lease` to a topic branch, and replaces only commits that it has
// newer versions of, or the user's own. The lease makes the push fail if the remote has any other commit.
func (sh *shell) overwritesNoWork(_ string, a arguments) bool {
	leases := a.values("--force-with-lease")
	repository, _ := sh.openRepository()
	if repository == nil || len(leases) != 1 || len(a.operands) > 2 ||
		a.has("-f --force --mirror -d --delete --prune --all --branches --tags --repo") {
		return false
	}
	push, ok := sh.resolvePush(repository, wordAt(a.operands, 0), wordAt(a.operands, 1))
	if !ok || matchAny(push.Branch, sharedBranches) || repository.IsDefaultBranch(push) {
		return false
	}
	changes := &sh.gitChanges
	leasedBranch, leasedCommit, hasCommit := strings.Cut(leases[0], ":")
	isFetched := slices.ContainsFunc(changes.fetchedBranches, func(wildcard string) bool { return matchWildcard(push.Branch, wildcard) })
	switch {
	case leasedBranch != "" && strings.TrimPrefix(leasedBranch, "refs/heads/") != push.Branch:
		return false
	case !hasCommit:
		// A fetch renews the lease, so that it covers commits which are not on disk yet.
		if isFetched && (!a.has("--force-if-includes") || changes.mayDropCommits) {
			return false
		}
		push.OldCommit = repository.FindTrackedCommit(push)
	case leasedCommit != "":
		push.OldCommit = sh.resolveCommit(repository, leasedCommit)
		if push.OldCommit == "" || isHead(leasedCommit) {
			return false
		}
	}
	if push.OldCommit == "" { // the push can only create the branch
		return repository.HasBranch(push.Source)
	}
	if !changes.mayDropCommits && repository.KeepsEveryCommit(push) {
		return true
	}
	if !repository.IsSolePusher(push) && !repository.IsSoleAuthor(push, sh.home) {
		return false
	}
	return changes.history == historyExtended || changes.history == historyUnchanged && !repository.IsRewind(push)
}

// resolvePush takes the operands of `git push`, either of which may be empty.
func (sh *shell) resolvePush(repository *gitstate.Repository, remote, refspec string) (push gitstate.Push, ok bool) {
	source, branch, hasBranch := strings.Cut(refspec, ":")
	if matchAny(refspec, "+* :*") || strings.ContainsAny(refspec, "*"+unknown+unset) || isHead(source) && len(sh.gitChanges.checkouts) > 0 {
		return push, false
	}
	if isHead(source) {
		source = cmp.Or(repository.CurrentBranch(), "HEAD")
	}
	source = strings.TrimPrefix(source, "refs/heads/")
	if !hasBranch {
		branch = source
	}
	push = gitstate.Push{Branch: strings.TrimPrefix(branch, "refs/heads/"), Source: source}
	push.Remote = repository.FindPushRemote(remote, push.Branch, sh.home)
	return push, push.Remote != "" && !matchAny(push.Branch, "HEAD refs/* heads/* tags/*") && (hasBranch || repository.HasBranch(source))
}
