package runner

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/redact"
	"github.com/hookwake/hookwake/workers/internal/git"
	"github.com/hookwake/hookwake/workers/internal/journal"
)

// maxReportedFiles limits the report lines about excluded files, because the report must fit in an event.
const maxReportedFiles = 200

// submoduleMode is git's file mode for a submodule.
const submoduleMode = "160000"

// fileSelector decides which changed files a commit may contain.
type fileSelector struct {
	*changePlan
	tree  git.Entries
	index git.Index
	// remainingTree and remainingIndex lack the files that the session deleted.
	remainingTree, remainingIndex git.Entries
	ignored                       map[string]bool
	blobs                         *git.BlobCache
	err                           error
}

// filterChangedFiles fills selection.Files and reports each excluded file with its reason.
func (p *changePlan) filterChangedFiles(ctx context.Context, index git.Index) error {
	files := p.ledger.Files
	var paths, blobPaths []string
	reasons := map[string]string{}
	for _, path := range slices.Sorted(maps.Keys(files)) {
		history := files[path]
		if history.isCommitted() {
			continue
		}
		if p.isInNestedRepository(path) || p.isInNestedRepository(history.MovedFrom) {
			reasons[path] = reasonOtherRepository
			if p.isInSubmodule(path) {
				reasons[path] = reasonSubmodule
			}
			continue
		}
		paths = append(paths, path)
		blobPaths = append(blobPaths, path, cmp.Or(history.MovedFrom, path))
	}
	selector := &fileSelector{changePlan: p, tree: p.selection.Tree, index: index}
	selector.remainingTree = p.withoutDeletions(selector.tree)
	selector.remainingIndex = p.withoutDeletions(index.Entries)
	var errIgnored, errBlobs error
	selector.ignored, errIgnored = p.repo.FindIgnored(ctx, paths)
	selector.blobs, errBlobs = p.repo.LoadBlobs(ctx, blobPaths, selector.tree, index.Entries)
	if err := errors.Join(errIgnored, errBlobs); err != nil {
		return err
	}
	paths = slices.DeleteFunc(paths, func(path string) bool {
		committed, reason := selector.classifyFile(ctx, path)
		if reason != "" {
			reasons[path] = reason
		}
		return committed
	})
	for _, path := range paths {
		if partner := files[path].CommitWith; partner != "" && reasons[partner] != "" {
			reasons[path] = cmp.Or(reasons[path], "it goes with "+partner)
		} else if partner != "" && reasons[path] != "" {
			reasons[partner] = "it goes with " + path
		}
	}
	p.selection.Files = git.Entries{}
	for _, path := range paths {
		if base := cmp.Or(files[path].MovedFrom, path); reasons[path] == "" {
			p.selection.Files[path] = cmp.Or(selector.tree[base], index.Entries[path])
			if selector.tree[base].ID != "" {
				p.selection.Files[base] = selector.tree[base]
			}
			if entry := p.selection.Files[path]; entry.ID != "" {
				p.selection.Files[path] = git.Entry{Mode: cmp.Or(files[path].Mode, entry.Mode), ID: entry.ID}
			}
		}
	}
	if err := p.addUnobservedChanges(ctx, reasons); err != nil {
		return err
	}
	p.requireWholeCommit(reasons)
	excluded := slices.Sorted(maps.Keys(reasons))
	for _, path := range excluded[:min(len(excluded), maxReportedFiles)] {
		p.reportSkipped("left out %s: %s", path, reasons[path])
	}
	if len(excluded) > maxReportedFiles {
		p.reportSkipped("left out %s", formatCount(len(excluded)-maxReportedFiles, "more file"))
	}
	return selector.err
}

// isInNestedRepository reports whether a path is in a submodule, or in a repository or work tree kept inside this one.
func (p *changePlan) isInNestedRepository(path string) bool {
	for dir := path; dir != "." && dir != ""; dir = filepath.Dir(dir) {
		if p.workspace.Exists(filepath.Join(dir, ".git")) {
			return true
		}
	}
	return p.isInSubmodule(path)
}

func (p *changePlan) isInSubmodule(path string) bool {
	for dir := path; dir != "." && dir != ""; dir = filepath.Dir(dir) {
		if p.selection.Tree[dir].Mode == submoduleMode {
			return true
		}
	}
	return false
}

// matchesVersion reports whether entry has one of the content hashes in versions.
func (s *fileSelector) matchesVersion(ctx context.Context, path string, entry git.Entry, versions ...string) bool {
	hashes, err := s.blobs.ComputeHashes(ctx, path, entry)
	s.err = cmp.Or(s.err, err)
	return slices.ContainsFunc(hashes, func(hash string) bool { return slices.Contains(versions, hash) })
}

// classifyFile reports whether HEAD already has the changes to path. Otherwise a non-empty reason excludes the file.
func (s *fileSelector) classifyFile(ctx context.Context, path string) (committed bool, reason string) {
	history := s.ledger.Files[path]
	content, err := s.readPlannedContent(path)
	currentHash := hashContent(content, err)
	base := cmp.Or(history.MovedFrom, path)
	head := s.tree[base]
	moved := base != path
	hasNewMode := history.Mode != "" && head.ID != "" && history.Mode != head.Mode
	if s.matchesVersion(ctx, path, s.tree[path], currentHash) && !hasNewMode && (!moved || head.ID == "") {
		if !moved && !history.IsAmbiguous && currentHash != history.Hash && slices.Contains(history.BaseHashes, currentHash) {
			return false, "its changes were stashed or undone"
		}
		s.ledger.Files[path] = fileHistory{BaseHashes: []string{currentHash}, Hash: currentHash}
		return true, ""
	}
	hasOnlyOwnStagedChanges := func(path string) bool {
		staged := s.index.Entries[path]
		if staged == s.tree[path] {
			return true
		}
		hasSameMode := staged.Mode == s.tree[path].Mode || staged.Mode == history.Mode || s.tree[path].ID == ""
		return hasSameMode && s.matchesVersion(ctx, path, staged, append(slices.Clip(history.BaseHashes), currentHash)...)
	}
	switch {
	case s.ignored[path] && s.tree[path].ID == "":
		return false, reasonIgnored
	case currentHash != events.AbsentHash && s.isSecretFile(path):
		return false, reasonSecretFile
	case currentHash == "":
		return false, err.Error()
	case history.Hash == "":
		return false, reasonContentUnknown
	case currentHash != history.Hash, moved && journal.PathAfterMoves(s.fileChanges.Moves, base) == base && s.hashFile(base) != events.AbsentHash:
		return false, reasonModifiedExternally
	case moved && s.tree[path].ID != "", !s.descendsFromHead(ctx, base, history):
		return false, cmp.Or(history.GapReason, reasonDirtyBefore)
	case s.tree[path].ID == "" && (hasPathConflict(s.remainingTree, path) || hasPathConflict(s.remainingIndex, path)):
		return false, "git has a file where it needs a directory, or a directory at its path"
	case s.index.Hidden[path] || s.index.Hidden[base]:
		return false, "it is marked assume-unchanged or skip-worktree"
	case !hasOnlyOwnStagedChanges(path) || !hasOnlyOwnStagedChanges(base) || moved && head.ID == "" && s.index.Entries[base].ID != "":
		return false, "it has staged changes that are not the session's"
	case redact.Found(content) && redact.AddsSecret(s.blobs.StoredContent(head), content):
		return false, "it would add a secret"
	}
	return false, ""
}

// hasPathConflict reports whether adding path would replace other entries: a parent is a file, or path is a directory.
func hasPathConflict(entries git.Entries, path string) bool {
	for dir := filepath.Dir(path); dir != "."; dir = filepath.Dir(dir) {
		if entries[dir].ID != "" {
			return true
		}
	}
	prefix := path + "/"
	for other := range entries {
		if strings.HasPrefix(other, prefix) {
			return true
		}
	}
	return false
}

// descendsFromHead reports whether the session's edits alone lead from HEAD's version of path to the current one.
func (s *fileSelector) descendsFromHead(ctx context.Context, path string, history fileHistory) bool {
	head := s.tree[path]
	baseHashes := history.BaseHashes
	if history.HeadBlob == cmp.Or(head.ID, events.AbsentHash) {
		// Nothing was committed meanwhile. If the file passed through HEAD's version, as in `git stash` and `git stash
		// pop`, it can still hold the changes that the session found in it.
		baseHashes = []string{history.FirstHash}
	}
	return history.CommittedBlob != "" && history.CommittedBlob == head.ID || s.matchesVersion(ctx, path, head, baseHashes...)
}
