package checkpoints

import (
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/redact"
	"github.com/hookwake/hookwake/hooks/guard"
	"github.com/hookwake/hookwake/workers/internal/git"
)

// fileCopier turns candidates into index entries, and copies the content that HEAD does not have.
type fileCopier struct {
	*Scanner
	headFiles  git.Entries
	startedAt  time.Time
	copiedSize atomic.Int64
}

func (s *Scanner) readCandidates(ctx context.Context, candidates []candidate, headFiles git.Entries) (map[string]indexEntry, error) {
	entries := map[string]indexEntry{}
	if len(candidates) == 0 {
		return entries, nil
	}
	copier := &fileCopier{Scanner: s, headFiles: headFiles, startedAt: time.Now()}
	for _, entry := range s.index.entries {
		if entry.Size > 0 && entry.scanSeen == s.index.scanCount {
			copier.copiedSize.Add(entry.Size)
		}
	}
	var mu sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, found := range candidates {
		group.Go(func() error {
			entry, err := copier.readCandidate(ctx, found)
			mu.Lock()
			defer mu.Unlock()
			entries[found.path] = entry
			return err
		})
	}
	return entries, group.Wait()
}

func (c *fileCopier) readCandidate(ctx context.Context, found candidate) (indexEntry, error) {
	if previous := c.index.entries[found.path]; previous != nil {
		c.copiedSize.Add(-previous.Size)
	}
	entry := indexEntry{Stat: found.stat, Version: version{Exists: true, Mode: found.stat.getFileMode()}}
	var content []byte
	switch {
	case found.isIgnored:
		entry.Version.Omitted = omittedIgnored
	case entry.Version.isDir():
	case found.stat.Size > maxFileSize:
		entry.Version.Omitted = omittedTooLarge
	default:
		var err error
		content, entry.Stat, err = readFile(filepath.Join(c.top, found.path), found.stat)
		if isNotExist(err) {
			return indexEntry{}, nil
		}
		if err != nil {
			entry.Version.Omitted = omittedUnreadable
		}
	}
	entry.Version.ChangedAt = time.Unix(0, entry.Stat.ChangedAt)
	entry.modifiedAt = time.Unix(0, entry.Stat.ModifiedAt)
	if entry.Version.Omitted != "" || entry.Version.isDir() {
		return entry, ctx.Err()
	}
	if isWithinClockResolution(entry.Version.ChangedAt, c.startedAt) {
		entry.Stat = fileStat{} // another write could leave the same timestamps
	}
	entry.Version.Hash = events.ContentHash(content)
	entry.Version.Blob = git.ComputeBlobID(content, c.headCommit)
	if entry.Version.Blob == c.headFiles[found.path].ID {
		return entry, ctx.Err()
	}
	reason, err := c.findOmissionReason(ctx, found.path, content)
	if err != nil || reason != "" {
		entry.Version.Omitted = reason
		return entry, err
	}
	entry.Size = int64(len(content))
	c.copiedSinceExpiry.Add(entry.Size)
	return entry, c.tree.writeObject(entry.Version.Hash, content)
}

func (c *fileCopier) findOmissionReason(ctx context.Context, path string, content []byte) (string, error) {
	if isSecretFile(c.top, path) {
		return omittedSecretFile, nil
	}
	if redact.Found(content) {
		var committed []byte
		err := c.repo.ReadBlobs(ctx, []string{c.headFiles[path].ID}, func(_ string, blob []byte) { committed = blob })
		if err != nil || redact.AddsSecret(committed, content) {
			return omittedSecretAdded, err
		}
	}
	if c.copiedSize.Add(int64(len(content))) > maxCopiedSize {
		c.copiedSize.Add(-int64(len(content)))
		return omittedOverBudget, nil
	}
	return "", nil
}

func isSecretFile(top, path string) bool { return guard.IsSecretFile(path, top, os.Getenv("HOME")) }

// readFile returns the content of a regular file or the target of a link, with a stat that is no older than the content.
func readFile(path string, stat fileStat) ([]byte, fileStat, error) {
	if stat.getFileMode()&fs.ModeSymlink != 0 {
		target, err := os.Readlink(path)
		return []byte(target), stat, err
	}
	// The flags matter if the file has become a link or a pipe since lstat.
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, stat, err
	}
	file := os.NewFile(uintptr(fd), path)
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if err != nil {
		return nil, stat, err
	}
	var info unix.Stat_t
	if err := unix.Fstat(fd, &info); err != nil {
		return nil, stat, err
	}
	current := newFileStat(&info)
	if len(content) > maxFileSize || !current.getFileMode().IsRegular() {
		return nil, stat, fs.ErrInvalid
	}
	if current != stat {
		current.Inode = 0 // it was written during the scan, so the next one must read it again
	}
	return content, current, nil
}
