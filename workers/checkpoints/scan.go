package checkpoints

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hookwake/hookwake/events/checkout"
	"github.com/hookwake/hookwake/workers/internal/git"
)

// After a scan that takes longer than slowScanDuration, tool calls wait, so that scans use a quarter of the time at most.
const (
	slowScanDuration = 2 * time.Second
	maxThrottleDelay = 15 * time.Second
)

// Scanner takes the checkpoints of one work tree. It caches the index and HEAD's files between them.
type Scanner struct {
	tree        treeStore
	top         string
	excludedDir string
	repo        *git.Repo

	// throttledUntil is when, in Unix nanoseconds, a tool call may cause the next scan.
	throttledUntil    atomic.Int64
	copiedSinceExpiry atomic.Int64 // in bytes

	// cacheMutex guards the rest. The tree's file lock excludes other scans, but does not order memory accesses.
	cacheMutex sync.Mutex
	index      *index
	headCommit string
	headFiles  git.Entries
}

// NewScanner returns a scanner for the work tree at top, an absolute path without symbolic links.
func (s Store) NewScanner(top string) *Scanner {
	return &Scanner{tree: s.getTree(top), top: top, excludedDir: checkout.ResolvePath(filepath.Dir(s.Dir)), repo: git.OpenReadOnly(top)}
}

// TakeCheckpoint scans the work tree for session, unless a scan has started since requestedAt.
func (s *Scanner) TakeCheckpoint(ctx context.Context, session string, requestedAt time.Time) error {
	return s.tree.runLocked(ctx, func() error {
		s.cacheMutex.Lock()
		defer s.cacheMutex.Unlock()
		if err := os.MkdirAll(s.tree.sessionDir(session), 0o700); err != nil {
			return err
		}
		s.index = s.tree.loadIndex(s.index)
		if s.index.ScannedAt.After(requestedAt) && s.index.ScannedAt.Before(time.Now()) {
			return nil
		}
		state := s.index.indexState
		state.Delta = maps.Clone(state.Delta)
		s.index.Top = s.top
		startedAt := time.Now()
		err := s.scanTree(ctx, requestedAt)
		if duration := time.Since(startedAt); duration > slowScanDuration && (err != nil || !state.ScannedAt.IsZero()) {
			s.throttledUntil.Store(time.Now().Add(min(3*duration, maxThrottleDelay)).UnixNano())
		}
		if err == nil {
			return nil
		}
		s.index = nil
		state.Top = s.top
		state.Failure = err.Error()
		return errors.Join(err, s.tree.saveState(state))
	})
}

// firstScanLookback is how long before its request a change can be, and still be reported by a tree's first scan.
const firstScanLookback = time.Minute

func (s *Scanner) scanTree(ctx context.Context, requestedAt time.Time) error {
	x := s.index
	observed := observation{Since: x.ScannedAt, Started: time.Now()}
	w := &walker{index: x, excludedDir: s.excludedDir}
	w.listIgnored = sync.OnceValues(func() (map[string]bool, error) { return s.repo.ListIgnored(ctx) })
	var head string
	var group errgroup.Group
	group.Go(func() (err error) {
		head, err = s.repo.ReadHeadCommit(ctx)
		return err
	})
	group.Go(func() error {
		_, err := w.listIgnored()
		return err
	})
	group.Go(func() error { return w.walkTree(ctx) })
	if err := group.Wait(); err != nil {
		return err
	}
	if w.hasNewPathSince(observed.Started) {
		ignored, err := s.repo.ListIgnored(ctx)
		if err != nil {
			return err
		}
		w.reclassifyNewPaths(ignored)
	}
	previousFiles, _ := s.readCommitFiles(ctx, x.Head) // git may have pruned that commit
	headFiles, err := s.readCommitFiles(ctx, head)
	if err != nil {
		return err
	}
	deletedPaths := w.listDeletedPaths()
	if head != x.Head {
		w.addFilesThatLeftHead(previousFiles, headFiles)
	}
	entries, err := s.readCandidates(ctx, w.candidates, headFiles)
	if err != nil {
		return err
	}
	for _, path := range deletedPaths {
		entries[path] = indexEntry{}
	}
	if observed.Since.IsZero() {
		observed.Changes, err = s.compareWithHead(ctx, entries, w, headFiles, requestedAt.Add(-firstScanLookback))
	} else {
		observed.Changes = s.compareWithIndex(entries, previousFiles, observed.Since)
	}
	if err != nil {
		return err
	}
	for path, entry := range entries {
		x.setEntry(path, entry)
	}
	observed.Ended = time.Now()
	if len(observed.Changes) > 0 {
		observed.Location = checkout.LocateProject(s.top)
		x.Pending = append(x.Pending, observed)
	}
	x.Head = head
	x.SkippedDirs = w.skippedDirs
	x.ScannedAt = observed.Started
	x.Failure = ""
	return s.tree.saveIndex(x)
}

func (s *Scanner) readCommitFiles(ctx context.Context, commit string) (git.Entries, error) {
	if commit == s.headCommit {
		return s.headFiles, nil
	}
	files, err := s.repo.ReadTree(ctx, commit)
	if err != nil {
		return nil, err
	}
	s.headCommit = commit
	s.headFiles = files
	return files, nil
}

// isUnvisited reports whether path is below a directory that the walk did not enter.
func (w *walker) isUnvisited(path string) bool {
	for dir := filepath.Dir(path); dir != "."; dir = filepath.Dir(dir) {
		if w.ignored[dir] || slices.Contains(w.skippedDirs, dir+"/") {
			return true
		}
	}
	return false
}

func (w *walker) listDeletedPaths() (paths []string) {
	for path, entry := range w.index.entries {
		if entry.scanSeen != w.index.scanCount && !w.isUnvisited(path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// addFilesThatLeftHead has the unchanged files read again whose content HEAD no longer holds, as after a reset.
func (w *walker) addFilesThatLeftHead(previousFiles, headFiles git.Entries) {
	isCandidate := map[string]bool{}
	for _, found := range w.candidates {
		isCandidate[found.path] = true
	}
	for path, previous := range previousFiles {
		entry := w.index.entries[path]
		if entry != nil && entry.scanSeen == w.index.scanCount && !isCandidate[path] && entry.Version.Blob == previous.ID && headFiles[path].ID != previous.ID {
			w.candidates = append(w.candidates, candidate{path: path, stat: entry.Stat})
		}
	}
}
