package gitstate

import (
	"cmp"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

const symbolicRefPrefix = "ref: "

// HasBranch reports whether name is a local branch, or a branch of the remote origin.
func (r *Repository) HasBranch(name string) bool {
	refs := r.readRefs()
	return refs["refs/heads/"+name] != "" || refs["refs/remotes/origin/"+name] != ""
}

// CurrentBranch returns "" if HEAD is detached.
func (r *Repository) CurrentBranch() string {
	branch, found := strings.CutPrefix(strings.TrimSpace(readText(r.gitDir+"/HEAD")), symbolicRefPrefix+"refs/heads/")
	if !found {
		return ""
	}
	return branch
}

// resolveRef returns the object id of the ref called name, in the order of gitrevisions(7), or "".
func (r *Repository) resolveRef(name string) string {
	refs := r.readRefs()
	var value string
	switch name {
	case "@":
		return r.resolveRef("HEAD")
	case "HEAD", "FETCH_HEAD", "ORIG_HEAD":
		value, _, _ = strings.Cut(strings.ReplaceAll(readText(r.gitDir+"/"+name), "\t", "\n"), "\n")
	default:
		value = cmp.Or(refs[name], refs["refs/"+name], refs["refs/tags/"+name], refs["refs/heads/"+name],
			refs["refs/remotes/"+name], refs["refs/remotes/"+name+"/HEAD"])
	}
	if target, isSymbolic := strings.CutPrefix(value, symbolicRefPrefix); isSymbolic {
		return refs[target]
	}
	return value
}

// listMainTips returns the object ids of the branches into which work is usually merged.
func (r *Repository) listMainTips() []string {
	var tips []string
	for _, name := range [...]string{"origin/HEAD", "origin/main", "origin/master", "main", "master"} {
		if tip := r.resolveRef(name); tip != "" {
			tips = append(tips, tip)
		}
	}
	return tips
}

// listTips returns the object ids of the refs that start with one of prefixes, sorted by name.
func listTips(refs map[string]string, prefixes ...string) []string {
	var tips []string
	names := slices.Sorted(maps.Keys(refs))
	for _, prefix := range prefixes {
		for _, name := range names {
			if strings.HasPrefix(name, prefix) {
				tips = append(tips, refs[name])
			}
		}
	}
	return tips
}

// AreBranchesBackedUp reports whether the commits of each branch are in a tag, a remote's branch or a branch outside
// branches, or were fetched from a pull request.
func (r *Repository) AreBranchesBackedUp(branches ...string) bool {
	refs := r.readRefs()
	otherRefs := maps.Clone(refs)
	for _, branch := range branches {
		delete(otherRefs, "refs/heads/"+branch)
	}
	for _, branch := range branches {
		tips := listTips(otherRefs, "refs/remotes/origin/"+branch, "refs/remotes/origin/main", "refs/heads/", "refs/remotes/", "refs/tags/")
		if !r.isPullRequestCopy(branch) && !r.isReachable(refs["refs/heads/"+branch], tips) {
			return false
		}
	}
	return len(branches) > 0
}

// isPullRequestCopy reports whether only `git fetch REMOTE pull/N/head:BRANCH` has written branch. A forge keeps that ref.
func (r *Repository) isPullRequestCopy(branch string) bool {
	entries := readReflog(r.commonDir + "/logs/refs/heads/" + branch)
	return len(entries) > 0 && !slices.ContainsFunc(entries, func(entry reflogEntry) bool {
		isPullRequest := strings.Contains(entry.message, "pull/") || strings.Contains(entry.message, "merge-requests/")
		return !strings.HasPrefix(entry.message, "fetch ") || !isPullRequest || !strings.Contains(entry.message, "/head:"+branch)
	})
}

type reflogEntry struct{ oldCommit, newCommit, message string }

// readReflog returns the entries of a reflog file, oldest first. A line is "OLD NEW NAME <EMAIL> TIME ZONE\tMESSAGE".
func readReflog(file string) []reflogEntry {
	var entries []reflogEntry
	for line := range strings.Lines(readText(file)) {
		header, message, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		if fields := strings.Fields(header); len(fields) > 1 {
			entries = append(entries, reflogEntry{fields[0], fields[1], message})
		}
	}
	return entries
}

// hasUnpushedRefs reports whether there is a stash, or a branch or detached HEAD with local commits that no remote has.
// A repository without a remote is judged by its stash alone: it is usually a fixture or a generated project.
func (r *Repository) hasUnpushedRefs() bool {
	refs := r.readRefs()
	if refs["refs/stash"] != "" {
		return true
	}
	remoteTips := listTips(refs, "refs/remotes/")
	isUnpushed := func(name string) bool {
		return strings.Contains(readText(r.commonDir+"/logs/"+name), "\tcommit") && !r.isReachable(r.resolveRef(name), remoteTips)
	}
	if len(remoteTips) == 0 {
		return false
	}
	for name := range refs {
		if strings.HasPrefix(name, "refs/heads/") && isUnpushed(name) {
			return true
		}
	}
	return isUnpushed("HEAD")
}

// readRefs returns the value of each ref, by its full name. The caller must not change the result.
func (r *Repository) readRefs() map[string]string {
	if r.refs != nil {
		return r.refs
	}
	r.refs = map[string]string{}
	for line := range strings.Lines(readText(r.commonDir + "/packed-refs")) {
		if id, name, _ := strings.Cut(strings.TrimSpace(line), " "); strings.HasPrefix(name, "refs/") {
			r.refs[name] = id
		}
	}
	// The callback returns no error, so neither does the walk.
	_ = filepath.WalkDir(r.commonDir+"/refs", func(file string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			r.refs[strings.TrimPrefix(file, r.commonDir+"/")] = strings.TrimSpace(readText(file))
		}
		return nil
	})
	return r.refs
}
