package gitstate

import (
	"crypto/sha1"
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"
)

// A work tree that needs more directory entries read, or more bytes hashed, counts as changed.
const (
	maxWalkEntries  = 20_000
	maxTotalEntries = 100_000 // of all walks of one Repository
	maxHashedBytes  = 64 << 20
)

// FileState is the result of comparing a file with the index. The values are ordered by what may be lost.
type FileState int

// The file states.
const (
	Unchanged FileState = iota // identical to the index or the latest stash, or deleted
	Unknown                    // a directory, untracked or unreadable
	Changed
)

// CompareFile compares the file called name, relative to the root of the work tree, with the index.
func (r *Repository) CompareFile(name string) FileState {
	index := r.loadIndex()
	entry, isTracked := index.entries[name]
	if !index.isReadable || !isTracked || entry.isSubmodule {
		return Unknown
	}
	info, err := os.Lstat(r.root + "/" + name)
	switch {
	case os.IsNotExist(err):
		return Unchanged
	case err != nil:
		return Unknown
	case entry.hasConflict && r.isUneditedConflict(name):
		return Unchanged
	case entry.hasConflict:
		return Changed
	// A file as new as the index may have changed within the same clock tick.
	case uint32(info.Size()) == entry.size && info.ModTime().Equal(entry.modTime) && entry.modTime.Before(index.modTime):
		return Unchanged
	}
	switch blob := r.hashFile(name); {
	case blob == "":
		return Unknown
	case blob == entry.object, r.hasFile(r.findRootTree(r.resolveRef("refs/stash")), name, blob):
		return Unchanged
	}
	return Changed
}

// isUneditedConflict reports whether a file with a merge conflict is as git wrote it, which the tree AUTO_MERGE records.
func (r *Repository) isUneditedConflict(name string) bool {
	blob := r.hashFile(name)
	return blob != "" && r.hasFile(strings.TrimSpace(readText(r.gitDir+"/AUTO_MERGE")), name, blob)
}

// hashFile returns the id that the file called name has as a blob, or "" if it is unreadable.
func (r *Repository) hashFile(name string) string {
	info, err := os.Lstat(r.root + "/" + name)
	if err != nil || r.hashedBytes > maxHashedBytes {
		return ""
	}
	content, ok := readBlob(r.root+"/"+name, info)
	r.hashedBytes += len(content)
	if !ok {
		return ""
	}
	id := sha1.Sum(append([]byte("blob "+strconv.Itoa(len(content))+"\x00"), content...))
	return encodeID(id[:])
}

// IsUntracked reports whether the index is known to have entries, and none for the file or directory called name.
func (r *Repository) IsUntracked(name string) bool {
	index := r.loadIndex()
	_, isTracked := index.entries[name]
	return index.isReadable && len(index.entries) > 0 && !isTracked && !r.IsTrackedDirectory(name)
}

// IsTrackedDirectory reports whether the index has a file below name.
func (r *Repository) IsTrackedDirectory(name string) bool { return r.listTrackedDirs()[name] }

// HasUnstagedChanges reports whether a file in scope that has no merge conflict is known to differ from the index.
func (r *Repository) HasUnstagedChanges(scope string) bool {
	for name, entry := range r.loadIndex().entries {
		if !isWithin(name, scope) || entry.hasConflict {
			continue
		}
		r.visitedEntryCount++
		if r.visitedEntryCount <= maxTotalEntries && r.CompareFile(name) == Changed {
			return true
		}
	}
	return false
}

// readBlob returns what git stores for a file: its content, or the target of a symbolic link.
func readBlob(file string, info fs.FileInfo) (content []byte, ok bool) {
	if info.Mode()&fs.ModeSymlink == 0 {
		return readFile(file)
	}
	target, err := os.Readlink(file)
	return []byte(target), err == nil
}

// CompareDirectory compares the files below dir, which is relative to the root of the work tree or ".", with the index.
// With includeUntracked set, a file that is neither tracked nor ignored is a change. It never returns Changed.
func (r *Repository) CompareDirectory(dir string, includeUntracked bool) FileState {
	walk := r.newWalk(dir, includeUntracked)
	if !r.index.isReadable || !walk.trackedDirs[dir] || walk.run() {
		return Unknown
	}
	return Unchanged
}

type workTreeWalk struct {
	*Repository
	scope            string // the directory whose files count; empty or ending in a slash
	includeUntracked bool
	trackedDirs      map[string]bool
	entryCount       int
}

func (r *Repository) newWalk(dir string, includeUntracked bool) *workTreeWalk {
	walk := &workTreeWalk{Repository: r, includeUntracked: includeUntracked, trackedDirs: r.listTrackedDirs()}
	if dir != "." {
		walk.scope = dir + "/"
	}
	return walk
}

// listTrackedDirs returns the set of directories that hold a tracked file at any depth. The root is ".".
func (r *Repository) listTrackedDirs() map[string]bool {
	index := r.loadIndex()
	if index.directories != nil {
		return index.directories
	}
	index.directories = map[string]bool{}
	for name := range index.entries {
		for parent := path.Dir(name); !index.directories[parent]; parent = path.Dir(parent) {
			index.directories[parent] = true
		}
	}
	return index.directories
}

// run reports whether a file in the walk's scope may have changed.
func (w *workTreeWalk) run() bool {
	return w.findChange("", parseIgnoreFile(nil, "", ".DS_Store\n"+readText(w.commonDir+"/info/exclude")), !w.includeUntracked)
}

// findChange searches dir, which is empty or ends in a slash. In an ignored directory only tracked files count.
func (w *workTreeWalk) findChange(dir string, patterns []ignorePattern, isDirIgnored bool) bool {
	entries, err := os.ReadDir(w.root + "/" + dir)
	w.visitedEntryCount += len(entries)
	w.entryCount += len(entries)
	if err != nil || w.entryCount > maxWalkEntries || w.visitedEntryCount > maxTotalEntries {
		return true
	}
	if !isDirIgnored {
		patterns = parseIgnoreFile(patterns, dir, readText(w.root+"/"+dir+".gitignore"))
	}
	for _, entry := range entries {
		name := dir + entry.Name()
		isInScope := strings.HasPrefix(name, w.scope) || strings.HasPrefix(w.scope, name+"/")
		if name != ".git" && isInScope && w.isChanged(name, entry.IsDir(), patterns, isDirIgnored) {
			return true
		}
	}
	return false
}

func (w *workTreeWalk) isChanged(name string, isDir bool, patterns []ignorePattern, isParentIgnored bool) bool {
	if entry, isTracked := w.index.entries[name]; isTracked && entry.isSubmodule {
		submodule, found := Open(w.root + "/" + name)
		if found {
			defer submodule.Close()
		}
		return found && submodule.HasUnsavedWork()
	} else if isTracked {
		return w.CompareFile(name) != Unchanged
	}
	ignored := isParentIgnored || isIgnored(patterns, name, isDir)
	if isDir && (!ignored || w.trackedDirs[name]) {
		return w.findChange(name+"/", patterns, ignored)
	}
	return !ignored || w.trackedDirs[name] // a file that has replaced a tracked directory
}
