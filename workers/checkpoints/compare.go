package checkpoints

import (
	"context"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/workers/internal/git"
)

const ambiguousUnscanned = "it was in a nested repository or an unreadable directory, which checkpoints do not enter"

func (s *Scanner) compareWithIndex(entries map[string]indexEntry, previousFiles git.Entries, since time.Time) (changes []change) {
	listAvailableHashes := sync.OnceValue(s.index.listAvailableHashes)
	for _, path := range slices.Sorted(maps.Keys(entries)) {
		c := change{Path: path, After: entries[path].Version, HeadBlob: previousFiles[path].ID}
		if previous := s.index.entries[path]; previous != nil {
			c.Before = previous.Version
		}
		// A new ignore rule decides whether a file is read, and changes no file.
		isUntouched := c.Before.Exists && c.After.Exists && c.isIgnored() && (c.After.isDir() || c.Before.ChangedAt.Equal(c.After.ChangedAt))
		if c.Before.equal(c.After) || isUntouched {
			continue
		}
		s.setChangeTime(&c, since)
		// In a directory that the previous scan did not enter, the index lacks the path or has an outdated version.
		switch {
		case !c.After.Exists:
		case s.wasInIgnoredDirectory(path):
			if c.IsTimeUpperBound {
				continue
			}
			c.Before = version{Exists: true, Mode: c.After.Mode, Omitted: omittedIgnored}
		case slices.ContainsFunc(s.index.SkippedDirs, func(prefix string) bool { return strings.HasPrefix(path, prefix) }):
			c.Ambiguous = ambiguousUnscanned
		case c.Before.Hash != c.After.Hash && entries[path].wasWrittenBefore(since):
			c.IsMovedIn = !listAvailableHashes()[c.After.Hash]
		}
		changes = append(changes, c)
	}
	return changes
}

func (s *Scanner) wasInIgnoredDirectory(path string) bool {
	for dir := filepath.Dir(path); dir != "."; dir = filepath.Dir(dir) {
		if entry := s.index.entries[dir]; entry != nil && entry.Version.isDir() && entry.Version.Omitted == omittedIgnored {
			return true
		}
	}
	return false
}

func (e indexEntry) wasWrittenBefore(limit time.Time) bool {
	return e.Version.isFile() && e.modifiedAt.Before(limit.Add(-getClockResolution(e.Version.ChangedAt)))
}

// setChangeTime dates a change. A deleted path has no change time, and a file keeps its own when its directory is
// renamed, so these are bounded by the change time of the closest directory that has changed.
func (s *Scanner) setChangeTime(c *change, since time.Time) {
	c.Time = c.After.ChangedAt
	if c.After.isFile() && c.Time.After(since.Add(-getClockResolution(c.Time))) {
		c.IsTimeUpperBound = c.Time.Nanosecond() == 0
		if c.IsTimeUpperBound {
			c.Time = c.Time.Add(getClockResolution(c.Time))
		}
		return
	}
	c.IsTimeUpperBound = true
	for dir := filepath.Dir(c.Path); ; dir = filepath.Dir(dir) {
		var info unix.Stat_t
		if unix.Lstat(filepath.Join(s.top, dir), &info) == nil {
			c.Time = time.Unix(info.Ctim.Unix())
		}
		if dir == "." || c.Time.After(since.Add(-getClockResolution(c.Time))) && info.Ino != 0 {
			return
		}
	}
}

// getClockResolution returns how far a file's timestamp can lag behind the write.
func getClockResolution(timestamp time.Time) time.Duration {
	if timestamp.Nanosecond() == 0 {
		return 2 * time.Second // the file system stores whole seconds
	}
	return 10 * time.Millisecond
}

// compareWithHead returns the recent changes that a tree's first scan finds. HEAD stands in for the missing checkpoint.
func (s *Scanner) compareWithHead(ctx context.Context, entries map[string]indexEntry, w *walker, headFiles git.Entries, notBefore time.Time) ([]change, error) {
	paths := slices.Concat(slices.Collect(maps.Keys(entries)), slices.Collect(maps.Keys(headFiles)))
	slices.Sort(paths)
	var changes []change
	var blobIDs []string
	for _, path := range slices.Compact(paths) {
		c := change{Path: path, After: entries[path].Version, HeadBlob: headFiles[path].ID}
		mode, isTracked := map[string]fs.FileMode{gitModeFile: 0o644, gitModeExecutable: 0o755, gitModeLink: fs.ModeSymlink}[headFiles[path].Mode]
		if !isTracked && !c.After.isFile() || c.isIgnored() || c.After.Blob != "" && c.After.Blob == c.HeadBlob || w.isUnvisited(path) {
			continue
		}
		s.setChangeTime(&c, time.Time{})
		if c.Time.Before(notBefore) {
			continue
		}
		c.IsMovedIn = entries[path].wasWrittenBefore(notBefore)
		if isTracked {
			if headFiles[path].Mode == c.After.getGitMode() {
				mode = c.After.Mode
			}
			c.Before = version{Exists: true, Mode: mode, Blob: c.HeadBlob}
			blobIDs = append(blobIDs, c.HeadBlob)
		}
		changes = append(changes, c)
	}
	hashByBlob := map[string]string{}
	err := s.repo.ReadBlobs(ctx, blobIDs, func(id string, content []byte) { hashByBlob[id] = events.ContentHash(content) })
	for i := range changes {
		changes[i].Before.Hash = hashByBlob[changes[i].Before.Blob]
	}
	return changes, err
}
