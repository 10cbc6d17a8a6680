package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hookwake/hookwake/events/disk"
	"github.com/hookwake/hookwake/workers/internal/journal"
)

const (
	// lockTimeout is how long to wait for index.lock. An editor's "git status" holds it briefly.
	lockTimeout      = 2 * time.Second
	lockPollInterval = 10 * time.Millisecond
)

// Suffixes of the temporary files next to the index: the content for index.lock, the new index while it is written, and
// the complete new index.
const (
	tokenSuffix = ".hookwake-lock"
	draftSuffix = ".hookwake-draft"
	readySuffix = ".hookwake-ready"
)

// PendingCommit has everything needed to update a branch to a commit, or to clean up after an attempt. The caller
// stores it before UpdateBranch.
type PendingCommit struct {
	Head       Head    `json:"head"`
	Commit     string  `json:"commit"`
	Subject    string  `json:"subject"`
	OldEntries Entries `json:"old"` // the entries of the commit's files in the user's index
	NewEntries Entries `json:"new"`
	LockToken  string  `json:"token"` // the content of index.lock, which identifies this run as its owner
}

// CheckUnlocked fails if another process keeps the index locked.
func (r *Repo) CheckUnlocked(ctx context.Context) error {
	return r.retryWhileLocked(ctx, func(lockPath string) error {
		if pathExists(lockPath) {
			return fs.ErrExist
		}
		return nil
	})
}

func (r *Repo) retryWhileLocked(ctx context.Context, attempt func(lockPath string) error) error {
	lockPath := r.indexPath() + ".lock"
	deadline := time.Now().Add(lockTimeout)
	for {
		if err := attempt(lockPath); !errors.Is(err, fs.ErrExist) {
			return err
		}
		if ctx.Err() != nil || time.Now().After(deadline) {
			return fmt.Errorf("%s %w", lockPath, ErrLocked)
		}
		time.Sleep(lockPollInterval)
	}
}

func (r *Repo) ownsIndexLock(pending PendingCommit) bool {
	content, err := os.ReadFile(r.indexPath() + ".lock")
	return err == nil && string(content) == pending.LockToken
}

func (r *Repo) lockIndex(ctx context.Context, pending PendingCommit) error {
	tokenPath := r.indexPath() + tokenSuffix
	if err := disk.WriteSynced(tokenPath, strings.NewReader(pending.LockToken), 0o600); err != nil {
		return err
	}
	defer os.Remove(tokenPath)
	defer journal.ReachCrashPoint(ctx, journal.AfterIndexLocked)
	return r.retryWhileLocked(ctx, func(lockPath string) error {
		// A hard link creates the lock and its token atomically, so a crash cannot leave a lock without an owner. The
		// code after it is for file systems without hard links.
		err := os.Link(tokenPath, lockPath)
		if err == nil || errors.Is(err, fs.ErrExist) {
			return err
		}
		file, err := os.OpenFile(lockPath, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if err != nil {
			return err
		}
		_, err = file.WriteString(pending.LockToken)
		return errors.Join(err, file.Close())
	})
}

// prepareIndex writes a copy of the user's index with entries applied, under readySuffix.
func (r *Repo) prepareIndex(ctx context.Context, entries Entries) error {
	draftPath := r.indexPath() + draftSuffix
	if err := copyIndex(r.indexPath(), draftPath); err != nil {
		return err
	}
	if err := r.setEntries(ctx, draftPath, entries); err != nil {
		return err
	}
	var existingPaths []string
	for path, entry := range entries {
		if entry.ID != "" {
			existingPaths = append(existingPaths, path)
		}
	}
	if existingPaths != nil {
		// This only caches file times, which git can also do later.
		_, _ = r.runGit(ctx, invocation{[]string{"--literal-pathspecs", "add", "--refresh", "--pathspec-from-file=-", "--pathspec-file-nul"}, draftPath, joinNUL(existingPaths)})
	}
	journal.ReachCrashPoint(ctx, journal.AfterIndexDrafted)
	if err := disk.SyncPath(draftPath); err != nil {
		return err
	}
	return os.Rename(draftPath, r.indexPath()+readySuffix)
}

// UpdateBranch locks the index and updates the branch to the commit. The caller must then call FinalizeCommit, even
// after an error.
func (r *Repo) UpdateBranch(ctx context.Context, pending PendingCommit) error {
	r.removeTempFiles()
	if err := r.lockIndex(ctx, pending); err != nil {
		return err
	}
	head, err := r.ReadHead(ctx)
	if err != nil {
		return err
	}
	index, err := r.ReadIndex(ctx)
	if err != nil {
		return err
	}
	hasChanged := head != pending.Head || index.HasConflicts || r.OperationInProgress() != ""
	for path, old := range pending.OldEntries {
		hasChanged = hasChanged || index.Entries[path] != old
	}
	if hasChanged {
		return ErrConcurrentUpdate
	}
	if err := r.prepareIndex(ctx, pending.NewEntries); err != nil {
		return err
	}
	journal.ReachCrashPoint(ctx, journal.AfterIndexPrepared)
	_, err = r.readOutput(ctx, "update-ref", "-m", "commit: "+pending.Subject, pending.Head.Ref, pending.Commit, pending.Head.Commit)
	journal.ReachCrashPoint(ctx, journal.AfterBranchUpdated)
	if getExitCode(err) > 0 {
		if currentHead, _ := r.ReadHead(ctx); currentHead != pending.Head {
			return ErrConcurrentUpdate
		}
		if strings.Contains(err.Error(), ".lock") || strings.Contains(err.Error(), "cannot lock references") { // the latter with reftable
			return fmt.Errorf("%s %w", pending.Head.Ref, ErrLocked)
		}
	}
	return err
}

// FinalizeCommit reports whether the commit reached its branch and, if so, updates the user's index to match. It
// removes the lock and the temporary files of UpdateBranch, and is idempotent.
func (r *Repo) FinalizeCommit(ctx context.Context, pending PendingCommit) (published bool, err error) {
	// The ref's lock contains this commit only if git was killed during UpdateBranch, so the lock is stale.
	refLock := filepath.Join(r.commonDir, pending.Head.Ref+".lock")
	if content, _ := os.ReadFile(refLock); strings.TrimSpace(string(content)) == pending.Commit {
		if info, err := os.Stat(filepath.Join(r.gitDir, "HEAD.lock")); err == nil && info.Size() == 0 {
			_ = os.Remove(filepath.Join(r.gitDir, "HEAD.lock"))
		}
		_ = os.Remove(refLock)
	}
	published, err = r.isPublished(ctx, pending)
	if err != nil {
		return false, err
	}
	if published {
		if err := r.installIndex(ctx, pending); err != nil {
			return true, err
		}
	}
	r.removeTempFiles()
	if r.ownsIndexLock(pending) {
		err = os.Remove(r.indexPath() + ".lock")
		journal.ReachCrashPoint(ctx, journal.AfterIndexUnlocked)
	}
	return published, err
}

func (r *Repo) removeTempFiles() {
	for _, suffix := range []string{readySuffix, draftSuffix, draftSuffix + ".lock", tokenSuffix} {
		_ = os.Remove(r.indexPath() + suffix)
	}
}

// isPublished reports whether a ref contains the commit, or did before an amend or a rebase.
func (r *Repo) isPublished(ctx context.Context, pending PendingCommit) (bool, error) {
	if commitID, err := r.readOptionalOutput(ctx, "rev-parse", "--quiet", "--verify", pending.Commit+"^{commit}"); err != nil || commitID == "" {
		return false, err
	}
	if containingRef, err := r.readOutput(ctx, "for-each-ref", "--count=1", "--contains", pending.Commit); err != nil || containingRef != "" {
		return containingRef != "", err
	}
	// The commit may have been amended or rebased since. Git writes the reflog before the ref, so a reflog entry counts
	// only if the branch has changed.
	if tip, err := r.readOptionalOutput(ctx, "rev-parse", "--quiet", "--verify", pending.Head.Ref); err != nil || tip == pending.Head.Commit {
		return false, err
	}
	reflog, _ := r.readOutput(ctx, "rev-list", "--walk-reflogs", "HEAD", "--")
	return slices.Contains(strings.Fields(reflog), pending.Commit), nil
}

func (r *Repo) installIndex(ctx context.Context, pending PendingCommit) error {
	readyPath := r.indexPath() + readySuffix
	if !r.ownsIndexLock(pending) || !pathExists(readyPath) {
		// Either the index is already installed, or another process removed the lock and may have changed the index.
		r.removeTempFiles()
		if stale, err := r.findStaleEntries(ctx, pending); err != nil || len(stale) == 0 {
			return err
		}
		if !r.ownsIndexLock(pending) {
			if err := r.lockIndex(ctx, pending); err != nil {
				return err
			}
		}
		stale, err := r.findStaleEntries(ctx, pending)
		if err != nil || len(stale) == 0 {
			return err
		}
		if err := r.prepareIndex(ctx, stale); err != nil {
			return err
		}
	}
	if err := os.Rename(readyPath, r.indexPath()); err != nil {
		return err
	}
	journal.ReachCrashPoint(ctx, journal.AfterIndexInstalled)
	return journal.SyncDirectory(r.gitDir)
}

// findStaleEntries returns the commit's entries that HEAD has, but for which the index still has the old entry.
func (r *Repo) findStaleEntries(ctx context.Context, pending PendingCommit) (Entries, error) {
	head, err := r.ReadHead(ctx)
	if err != nil {
		return nil, err
	}
	tree, errTree := r.ReadTree(ctx, head.Commit)
	index, errIndex := r.ReadIndex(ctx)
	stale := Entries{}
	for path, entry := range pending.NewEntries {
		if tree[path] == entry && index.Entries[path] == pending.OldEntries[path] && entry != pending.OldEntries[path] {
			stale[path] = entry
		}
	}
	return stale, errors.Join(errTree, errIndex)
}
