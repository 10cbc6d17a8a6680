package gitstate

import (
	"bytes"
	"crypto/sha1"
	"os"
	"path"
	"slices"
	"strings"
)

type treeEntry struct {
	id    string
	isDir bool
}

// readTree returns the entries of a tree by name, or nil if it is unreadable. An entry is "MODE NAME\0ID".
func (r *Repository) readTree(id string) map[string]treeEntry {
	if cached, found := r.trees[id]; found {
		return cached
	}
	r.trees[id] = nil
	stored, ok := r.objects.readObject(id)
	if !ok || stored.kind != "tree" {
		return nil
	}
	entries := map[string]treeEntry{}
	for data := stored.data; len(data) > 0; data = data[sha1.Size:] {
		var header []byte
		header, data, _ = bytes.Cut(data, []byte{0})
		if len(data) < sha1.Size {
			return nil
		}
		mode, name, _ := strings.Cut(string(header), " ")
		entries[name] = treeEntry{encodeID(data), strings.TrimPrefix(mode, "0") == "40000"}
	}
	r.trees[id] = entries
	return entries
}

// findRootTree returns "" if the commit is unreadable.
func (r *Repository) findRootTree(commitID string) string {
	if parsed := r.readCommit(commitID); parsed != nil {
		return parsed.tree
	}
	return ""
}

// hasFile reports whether tree has a file called name with the content blob.
func (r *Repository) hasFile(tree, name, blob string) bool {
	index := r.loadIndex()
	isIndexed := index.entries[name].object == blob
	dir := "."
	for component := range strings.SplitSeq(name, "/") {
		if tree != "" && index.trees[dir] == tree {
			return isIndexed
		}
		tree = r.readTree(tree)[component].id
		dir = path.Join(dir, component)
	}
	return tree == blob
}

// findEntry reports whether matches is true for a file or directory in tree, the directory dir, that is in or above scope.
// It skips the directories that are identical in the index, and is true if a tree is unreadable.
func (r *Repository) findEntry(tree, dir, scope string, matches func(name string, entry treeEntry) bool) bool {
	if tree != "" && r.loadIndex().trees[dir] == tree {
		return false
	}
	entries := r.readTree(tree)
	for base, entry := range entries {
		name := path.Join(dir, base)
		if !isWithin(name, scope) && !isWithin(scope, name) {
			continue
		}
		r.visitedEntryCount++ // trees that repeat a subtree can describe exponentially many files
		if r.visitedEntryCount > maxTotalEntries || matches(name, entry) || entry.isDir && r.findEntry(entry.id, name, scope, matches) {
			return true
		}
	}
	return entries == nil
}

// isWithin takes paths that are relative to the root of the work tree, which is ".".
func isWithin(name, dir string) bool {
	rest, found := strings.CutPrefix(name, dir)
	return dir == "." || found && (rest == "" || rest[0] == '/')
}

// IsCommitted reports whether each file that the index holds in scope, a file or a directory, is identical in HEAD or on
// a main branch, or has a conflict that nobody has edited.
func (r *Repository) IsCommitted(scope string) bool {
	index := r.loadIndex()
	head := r.findRootTree(r.resolveRef("HEAD"))
	if !index.isReadable || head != "" && index.trees["."] == head {
		return index.isReadable
	}
	for name, entry := range index.entries {
		if !isWithin(name, scope) || !entry.hasConflict && r.hasFile(head, name, entry.object) || entry.hasConflict && r.isUneditedConflict(name) {
			continue
		}
		isInCommit := func(id string) bool { return r.hasFile(r.findRootTree(id), name, entry.object) }
		if entry.hasConflict || !slices.ContainsFunc(r.listMainTips(), isInCommit) {
			return false
		}
	}
	return true
}

// OverwritesUntracked reports whether checking out scope from a commit may replace an untracked or ignored file.
func (r *Repository) OverwritesUntracked(commitID, scope string) bool {
	return r.findEntry(r.findRootTree(commitID), ".", scope, func(name string, entry treeEntry) bool {
		if _, isTracked := r.index.entries[name]; isTracked {
			return false
		}
		info, err := os.Lstat(r.root + "/" + name)
		return err == nil && (!entry.isDir || !info.IsDir())
	})
}

// IsStashApplied reports whether each file that the stash at position changes is identical in HEAD or in the work tree.
func (r *Repository) IsStashApplied(position int) bool {
	entries := readReflog(r.commonDir + "/logs/refs/stash")
	if position < 0 || position >= len(entries) {
		return false
	}
	stash := r.readCommit(entries[len(entries)-1-position].newCommit)
	if stash == nil || len(stash.parents) == 0 || !r.loadIndex().isReadable {
		return false
	}
	base, head := r.findRootTree(stash.parents[0]), r.findRootTree(r.resolveRef("HEAD"))
	isLost := func(name string, entry treeEntry) bool {
		return !entry.isDir && !r.hasFile(base, name, entry.id) && !r.hasFile(head, name, entry.id) && r.hashFile(name) != entry.id
	}
	// The other parents hold the staged and the untracked files.
	return !slices.ContainsFunc(append([]string{stash.id}, stash.parents[1:]...), func(id string) bool {
		return r.findEntry(r.findRootTree(id), ".", ".", isLost)
	})
}
