// Package gitstate reads a git repository's files to tell whether work would be lost. The hook cannot run git, so
// this reads the index, the refs, the work tree, commits and trees. Whatever it cannot read counts as unsaved work.
package gitstate

import (
	"io"
	"os"
	"path"
	"strings"
)

// maxFileSize limits the index, and each other file that is read or hashed.
const maxFileSize = 16 << 20

// Repository is one work tree.
type Repository struct {
	root              string
	gitDir            string
	commonDir         string            // differs from gitDir in a linked worktree
	index             *index            // read on first use
	refs              map[string]string // read on first use
	objects           objectStore
	commits           map[string]*commit              // by id; nil if unreadable
	trees             map[string]map[string]treeEntry // by id; nil if unreadable
	hashedBytes       int
	visitedEntryCount int
}

// Open returns the repository whose work tree starts at root, if there is one. The caller must close it.
func Open(root string) (*Repository, bool) {
	r := &Repository{root: root, gitDir: root + "/.git", commits: map[string]*commit{}, trees: map[string]map[string]treeEntry{}}
	if link, found := strings.CutPrefix(readText(r.gitDir), "gitdir: "); found {
		r.gitDir = resolvePath(root, link)
	}
	if _, err := os.Stat(r.gitDir + "/HEAD"); err != nil {
		return nil, false
	}
	r.commonDir = resolvePath(r.gitDir, readText(r.gitDir+"/commondir"))
	r.objects.dir = r.commonDir + "/objects"
	return r, true
}

// Close closes the repository's pack files.
func (r *Repository) Close() {
	for _, p := range r.objects.packs {
		p.close()
	}
}

// HasUnsavedWork reports whether deleting the work tree loses modified, staged or untracked files, a stash, or
// commits that were not pushed to the repository's remote.
func (r *Repository) HasUnsavedWork() bool {
	if isBelow := strings.HasPrefix(r.commonDir, r.root+"/"); isBelow && r.hasUnpushedRefs() {
		return true
	}
	return !r.IsCommitted(".") || r.newWalk(".", true).run()
}

func resolvePath(dir, name string) string {
	name = strings.TrimSpace(name)
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(dir, name)
}

// readFile returns the content of a regular file of at most maxFileSize bytes.
func readFile(name string) (content []byte, ok bool) {
	info, err := os.Stat(name)
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxFileSize {
		return nil, false
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, false
	}
	defer file.Close()
	content = make([]byte, info.Size())
	_, err = io.ReadFull(file, content)
	return content, err == nil
}

// readText returns "" for a file that cannot be read.
func readText(name string) string {
	content, _ := readFile(name)
	return string(content)
}
