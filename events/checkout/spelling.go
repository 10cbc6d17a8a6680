package checkout

import (
	"os"
	"path/filepath"
	"slices"
)

// IsSameDir reports whether two paths name one directory, also on a file system that ignores letter case or Unicode
// normalization, as that of macOS does. Paths that do not exist are compared as text.
func IsSameDir(path, other string) bool {
	info, err := os.Stat(path)
	otherInfo, otherErr := os.Stat(other)
	if err != nil || otherErr != nil {
		return filepath.Clean(path) == filepath.Clean(other)
	}
	return os.SameFile(info, otherInfo)
}

// ResolveSpelling is ResolvePath for an absolute path that a user typed, as $PWD is. It spells each element as its
// directory lists it, which is how a coding agent reports its working directory.
func ResolveSpelling(path string) string {
	path = ResolvePath(path)
	parent := filepath.Dir(path)
	if parent == path {
		return path
	}
	parent = ResolveSpelling(parent)
	name := filepath.Base(path)
	if info, err := os.Lstat(path); err == nil {
		name = findListedName(parent, name, info)
	}
	return filepath.Join(parent, name)
}

// findListedName returns name if dir lists it or cannot be read, and otherwise the entry that is the file of info.
func findListedName(dir, name string, info os.FileInfo) string {
	entries, _ := os.ReadDir(dir)
	if slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return entry.Name() == name }) {
		return name
	}
	for _, entry := range entries {
		if entryInfo, err := entry.Info(); err == nil && os.SameFile(info, entryInfo) {
			return entry.Name()
		}
	}
	return name
}
