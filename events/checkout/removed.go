package checkout

import (
	"bytes"
	"os"
	"path"
	"path/filepath"
	"strings"
)

const maxRefFileSize = 64 << 20

// FindProjectOfRemovedWorkTree returns the project that dir was a linked work tree of, or "". It looks at the
// repositories beside dir and beside its parent. branch is the one that dir had checked out.
func FindProjectOfRemovedWorkTree(dir, branch string) string {
	if !filepath.IsAbs(dir) || len(dir) > maxPathLength || pathExists(dir) {
		return ""
	}
	removed := dir
	for !pathExists(filepath.Dir(removed)) {
		removed = filepath.Dir(removed)
	}
	if FindWorkTree(filepath.Dir(removed)) != "" {
		return "" // LocateProject finds the enclosing project
	}
	var matches []string
	for _, neighbour := range []string{removed, filepath.Dir(removed)} {
		entries, _ := os.ReadDir(filepath.Dir(neighbour))
		for _, entry := range entries {
			repository, isRepository := openRepository(filepath.Join(filepath.Dir(neighbour), entry.Name()))
			if !isRepository || filepath.Join(repository.top, ".git") != repository.commonDir {
				continue
			}
			if repository.hasWorkTreeRecord(dir) {
				return ResolvePath(repository.top)
			}
			if repository.resemblesOwnerOf(strings.TrimPrefix(dir, filepath.Dir(neighbour)+"/"), branch) {
				matches = append(matches, repository.top)
			}
		}
	}
	if len(matches) != 1 {
		return ""
	}
	return ResolvePath(matches[0])
}

// hasWorkTreeRecord reports whether git still lists the work tree that contained dir, as after `rm -r`.
func (r repository) hasWorkTreeRecord(dir string) bool {
	records, _ := os.ReadDir(filepath.Join(r.commonDir, "worktrees"))
	for _, record := range records {
		recordDir := filepath.Join(r.commonDir, "worktrees", record.Name())
		top := filepath.Dir(resolveRelative(recordDir, readTrimmedFile(filepath.Join(recordDir, "gitdir"))))
		if strings.HasPrefix(ResolveExistingPrefix(dir)+"/", top+"/") {
			return true
		}
	}
	return false
}

// resemblesOwnerOf is for `git worktree remove`, which leaves no record. A deleted repository must not be mistaken for a
// work tree, so it requires two of three signs, and a branch that not every repository has.
func (r repository) resemblesOwnerOf(relativeDir, branch string) bool {
	if branch == "" || branch == "HEAD" || branch == "main" || branch == "master" || branch == "develop" {
		return false
	}
	suffix, hasPrefix := strings.CutPrefix(relativeDir, filepath.Base(r.top))
	signCount := 0
	for _, hasSign := range []bool{
		hasPrefix && strings.IndexAny(suffix, "-_.+@") == 0,
		strings.Contains(relativeDir, path.Base(branch)),
		r.hasHadBranch(branch),
	} {
		if hasSign {
			signCount++
		}
	}
	return signCount >= 2
}

func (r repository) hasHadBranch(branch string) bool {
	packedRefs, _ := ReadRegularFile(filepath.Join(r.commonDir, "packed-refs"), maxRefFileSize)
	reflog, _ := ReadRegularFile(filepath.Join(r.commonDir, "logs", "HEAD"), maxRefFileSize)
	return pathExists(filepath.Join(r.commonDir, "refs", "heads", branch)) || pathExists(filepath.Join(r.commonDir, "refs", "remotes", "origin", branch)) ||
		bytes.Contains(packedRefs, []byte("/"+branch+"\n")) || bytes.Contains(reflog, []byte("\tmerge "+branch+":"))
}

func pathExists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
