package checkpoints

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// candidate is a path whose index entry may be outdated.
type candidate struct {
	path      string
	stat      fileStat
	isIgnored bool
}

// walker compares a work tree with its index by lstat. It does not enter an ignored directory or another repository.
type walker struct {
	index *index
	// listIgnored waits for git's list, which is being read while the walk runs.
	listIgnored func() (map[string]bool, error)
	ignored     map[string]bool // set once the walk has ended
	excludedDir string          // the absolute path of the hookwake home

	group      errgroup.Group
	fileCount  atomic.Int64
	mu         sync.Mutex
	candidates []candidate
	// skippedDirs cannot be listed or have become repositories, so their files must not count as deleted.
	skippedDirs []string
}

// walkTree first assumes that no indexed path has become ignored or ceased to be, and walks again if that was wrong.
func (w *walker) walkTree(ctx context.Context) (err error) {
	w.group.SetLimit(runtime.GOMAXPROCS(0) - 1)
	walkErr := w.walkOnce(ctx)
	w.ignored, err = w.listIgnored()
	if err != nil {
		return err
	}
	for path, entry := range w.index.entries {
		if entry.scanSeen == w.index.scanCount && w.ignored[path] != (entry.Version.Omitted == omittedIgnored) {
			return w.walkOnce(ctx)
		}
	}
	return walkErr
}

func (w *walker) isIgnored(path string, entry *indexEntry) bool {
	if entry != nil && w.ignored == nil {
		return entry.Version.Omitted == omittedIgnored
	}
	ignored, err := w.listIgnored()
	return ignored[path] || err != nil // walkTree returns the error
}

func (w *walker) walkOnce(ctx context.Context) error {
	w.index.scanCount++
	w.fileCount.Store(0)
	w.candidates = nil
	w.skippedDirs = nil
	err := w.walkDirectory(ctx, "")
	return errors.Join(err, w.group.Wait())
}

// walkDirectory visits the directory prefix, which is empty or ends in a slash.
func (w *walker) walkDirectory(ctx context.Context, prefix string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	subdirectories, err := w.compareDirectory(prefix)
	if err != nil {
		return err
	}
	if w.fileCount.Load() > maxFileCount {
		return fmt.Errorf("the work tree has over %d files that git does not ignore", maxFileCount)
	}
	for _, subdirectory := range subdirectories {
		walk := func() error { return w.walkDirectory(ctx, subdirectory+"/") }
		if w.group.TryGo(walk) {
			continue
		}
		if err := walk(); err != nil {
			return err
		}
	}
	return nil
}

func (w *walker) compareDirectory(prefix string) (subdirectories []string, err error) {
	absolutePath := filepath.Join(w.index.Top, prefix)
	fd, err := unix.Open(absolutePath, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	var paths []string
	if err == nil {
		defer unix.Close(fd)
		paths, err = w.listDirectory(fd, prefix)
	}
	switch {
	case prefix == "" && err != nil:
		return nil, fmt.Errorf("listing %s: %w", absolutePath, err)
	case isNotExist(err):
		return nil, nil
	case err != nil, absolutePath == w.excludedDir, prefix != "" && slices.Contains(paths, prefix+".git"):
		w.mu.Lock()
		defer w.mu.Unlock()
		w.skippedDirs = append(w.skippedDirs, prefix)
		return nil, nil
	}
	w.fileCount.Add(int64(len(paths)))
	for _, path := range paths {
		name := path[len(prefix):]
		var info unix.Stat_t
		if name == ".git" || unix.Fstatat(fd, name, &info, unix.AT_SYMLINK_NOFOLLOW) != nil {
			continue
		}
		entry := w.index.entries[path]
		found := candidate{path: path, stat: newFileStat(&info), isIgnored: w.isIgnored(path, entry)}
		mode := found.stat.getFileMode()
		if mode&fs.ModeIrregular != 0 {
			continue
		}
		if mode.IsDir() && !found.isIgnored {
			subdirectories = append(subdirectories, path)
		}
		w.compareEntry(found, entry)
	}
	return subdirectories, nil
}

// directoryListing is the content of a directory, which is valid while the directory's stat is unchanged.
type directoryListing struct {
	stat  fileStat
	paths []string
}

// listDirectory returns the paths in the open directory fd, whose own path is prefix.
func (w *walker) listDirectory(fd int, prefix string) ([]string, error) {
	var info unix.Stat_t
	if err := unix.Fstat(fd, &info); err != nil {
		return nil, err
	}
	listing := directoryListing{stat: newFileStat(&info)}
	w.mu.Lock()
	cached := w.index.listings[prefix]
	w.mu.Unlock()
	if cached.stat == listing.stat {
		return cached.paths, nil
	}
	isRecent := isWithinClockResolution(time.Unix(0, listing.stat.ChangedAt), time.Now())
	buffer := make([]byte, 8<<10)
	for {
		size, err := unix.ReadDirent(fd, buffer)
		if err != nil {
			return nil, err
		}
		if size == 0 {
			break
		}
		_, _, names := unix.ParseDirent(buffer[:size], -1, nil)
		for _, name := range names {
			listing.paths = append(listing.paths, prefix+name)
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if !isRecent {
		w.index.listings[prefix] = listing
	}
	return listing.paths, nil
}

// isWithinClockResolution reports whether a write at the time now, or later, could have the timestamp changedAt.
func isWithinClockResolution(changedAt, now time.Time) bool {
	return now.Sub(changedAt) < getClockResolution(changedAt)
}

// hasNewPathSince reports whether the walk found a path that git's list from the time listedAt may lack.
func (w *walker) hasNewPathSince(listedAt time.Time) bool {
	return slices.ContainsFunc(w.candidates, func(found candidate) bool {
		return !found.isIgnored && w.index.entries[found.path] == nil && isWithinClockResolution(time.Unix(0, found.stat.ChangedAt), listedAt)
	})
}

// reclassifyNewPaths applies a list of ignored paths that was read after the walk.
func (w *walker) reclassifyNewPaths(ignored map[string]bool) {
	maps.Copy(w.ignored, ignored)
	w.candidates = slices.DeleteFunc(w.candidates, func(found candidate) bool { return w.isUnvisited(found.path) })
	for i, found := range w.candidates {
		w.candidates[i].isIgnored = w.ignored[found.path]
	}
}

func (w *walker) compareEntry(found candidate, entry *indexEntry) {
	if entry != nil {
		entry.scanSeen = w.index.scanCount
		if entry.Stat == found.stat && found.isIgnored == (entry.Version.Omitted == omittedIgnored) {
			return
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.candidates = append(w.candidates, found)
}

func newFileStat(info *unix.Stat_t) fileStat {
	return fileStat{Size: info.Size, ModifiedAt: info.Mtim.Nano(), ChangedAt: info.Ctim.Nano(), Inode: info.Ino, Mode: uint32(info.Mode)} //nolint:unconvert // Mode has 16 bits on macOS
}

func (s fileStat) getFileMode() fs.FileMode {
	permissions := fs.FileMode(s.Mode).Perm()
	switch s.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		return permissions
	case unix.S_IFDIR:
		return fs.ModeDir | permissions
	case unix.S_IFLNK:
		return fs.ModeSymlink
	}
	return fs.ModeIrregular
}
