package journal

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"unicode/utf8"

	"golang.org/x/sys/unix"
)

// spareBytes is the free space required in addition to the files and their backups.
const spareBytes = 1 << 20

// CheckPreconditions returns every reason why the plan could not be applied with a journal under dir.
func (p Plan) CheckPreconditions(dir string) []error {
	var failures []error
	requiredBytes := uint64(spareBytes)
	changedPaths := p.targetPaths()
	isDeleted := map[string]bool{}
	for _, write := range p.Writes {
		if write.Deleted && !write.BeforeMode.IsDir() {
			isDeleted[filepath.Join(p.Top, write.Path)] = true // a directory may replace it
		}
		requiredBytes += uint64(len(write.Before) + 2*len(write.After))
		if write.hasModes() {
			changedPaths = append(changedPaths, write.Path)
		} else if !write.Created && !isWritable(filepath.Join(p.Top, write.Path)) {
			failures = append(failures, fmt.Errorf("%s is not writable", write.Path))
		}
	}
	for _, move := range p.Moves {
		changedPaths = append(changedPaths, move.From)
		if pathExists(filepath.Join(p.Top, move.To)) {
			failures = append(failures, fmt.Errorf("%s cannot move, since %s already exists", move.From, move.To))
		}
	}
	var directories []string
	for _, path := range changedPaths {
		if !utf8.ValidString(p.Top + path) {
			failures = append(failures, fmt.Errorf("the name %q is not UTF-8, so the journal cannot store it", path))
		}
		if directory := findExistingAncestor(filepath.Dir(filepath.Join(p.Top, path))); !isDeleted[directory] {
			directories = append(directories, directory)
		}
	}
	slices.Sort(directories)
	for _, directory := range slices.Compact(directories) {
		if unix.Access(directory+"/.", unix.W_OK|unix.X_OK) != nil {
			failures = append(failures, fmt.Errorf("%s is not a writable directory", directory))
		}
	}
	for _, directory := range []string{p.Top, findExistingAncestor(dir)} {
		var stats unix.Statfs_t
		if unix.Statfs(directory, &stats) == nil && stats.Blocks > 0 && stats.Bavail*uint64(stats.Bsize) < requiredBytes {
			failures = append(failures, fmt.Errorf("the disk of %s is full", directory))
		}
	}
	return failures
}

// isWritable reports whether path can be written. It respects a read-only mode even for root.
func isWritable(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode()&0o222 != 0 && unix.Access(path, unix.W_OK) == nil
}

// findExistingAncestor returns the path or its closest parent that exists.
func findExistingAncestor(path string) string {
	for !pathExists(path) && path != filepath.Dir(path) {
		path = filepath.Dir(path)
	}
	return path
}
