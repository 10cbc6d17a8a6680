package runner

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/workers/actions/workspace"
	"github.com/hookwake/hookwake/workers/internal/git"
	"github.com/hookwake/hookwake/workers/internal/journal"
)

const pendingFile = "run.json"

// errNotRestored means that a rollback finished, but did not restore files that were edited after the run wrote them.
var errNotRestored = errors.New("edited since, and so left as found")

// pendingRun describes a run in progress. It is stored in the run's journal directory.
type pendingRun struct {
	Job     string   `json:"job"`
	Session string   `json:"session"`
	Project string   `json:"project"`
	Top     string   `json:"top"`
	Locks   []string `json:"locks"`
	// Ledger is set once every file is written and verified. The run has then taken effect, unless it has a
	// PendingCommit that is not yet on its branch.
	Ledger             *ledger            `json:"ledger"`
	UncommittedChanges *ledger            `json:"leftovers,omitempty"`
	PendingCommit      *git.PendingCommit `json:"landing"`
}

func (r lockedRepository) journalDir() string {
	return filepath.Join(r.stateDir, pendingDir, events.DeriveID(r.project))
}

func (r lockedRepository) hasPendingRun() bool { return !isMissing(r.journalDir()) }

func (r lockedRepository) savePendingRun(ctx context.Context, pending pendingRun) error {
	defer journal.ReachCrashPoint(ctx, journal.AfterRunRecorded)
	return saveJSON(filepath.Join(r.journalDir(), pendingFile), pending)
}

func readPendingRun(dir string) (pending pendingRun, err error) {
	err = readJSON(filepath.Join(dir, pendingFile), &pending)
	return pending, err
}

// recoverPendingRun resolves the run of a process that died, if there is one.
func (r lockedRepository) recoverPendingRun(ctx context.Context) error {
	if !r.hasPendingRun() {
		return nil
	}
	pending, _ := readPendingRun(r.journalDir())
	locks, err := acquireLocks(ctx, pending.Top, pending.Locks...)
	if err != nil {
		return err
	}
	defer locks.release()
	_, err = r.resolvePendingRun(context.WithoutCancel(ctx))
	if errors.Is(err, errNotRestored) {
		slog.WarnContext(ctx, "actions: undid an interrupted run", "project", r.project, "note", redactError(err))
		return nil
	}
	return err
}

// resolvePendingRun finishes the pending run if it has taken effect, and otherwise rolls it back. It uses only the
// state on disk. If it fails, the run stays pending.
func (r lockedRepository) resolvePendingRun(ctx context.Context) (tookEffect bool, err error) {
	pending, err := readPendingRun(r.journalDir())
	if errors.Is(err, fs.ErrNotExist) {
		return false, os.RemoveAll(r.journalDir())
	}
	if err != nil {
		return false, err
	}
	var unrestored []string
	tookEffect, err = r.finalizeCommit(ctx, pending)
	if err == nil && tookEffect {
		err = errors.Join(pending.Ledger.save(r.stateDir, pending.Session), pending.UncommittedChanges.save(r.stateDir, workTreeLedgerKey(pending.Top)))
	} else if err == nil {
		unrestored, err = r.rollBack(ctx)
	}
	journal.ReachCrashPoint(ctx, journal.AfterRunResolved)
	backupDir := ""
	if err == nil {
		backupDir, err = r.archiveJournal(pending.Session)
	}
	if err != nil {
		return tookEffect, fmt.Errorf("%w: the run recorded in %s could not be finished or rolled back: %w", ErrBusy, r.journalDir(), err)
	}
	journal.ReachCrashPoint(ctx, journal.AfterJournalArchived)
	if unrestored != nil {
		return false, fmt.Errorf("%s: %w; the earlier content is in %s", strings.Join(unrestored, ", "), errNotRestored, backupDir)
	}
	return tookEffect, nil
}

// finalizeCommit completes or cleans up the run's branch update, if any, and reports whether the run has taken effect.
func (r lockedRepository) finalizeCommit(ctx context.Context, pending pendingRun) (bool, error) {
	if pending.PendingCommit == nil || isMissing(filepath.Join(pending.Top, ".git")) {
		return pending.Ledger != nil && pending.PendingCommit == nil, nil
	}
	repo, err := git.Open(ctx, pending.Top, r.lockFile)
	if err != nil {
		return false, err
	}
	return repo.FinalizeCommit(ctx, *pending.PendingCommit)
}

func (r lockedRepository) rollBack(ctx context.Context) ([]string, error) {
	runJournal, err := journal.Open(r.journalDir())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return runJournal.Rollback(ctx)
}

// archiveJournal moves the journal directory into the session's backups, and returns its new path.
func (r lockedRepository) archiveJournal(session string) (string, error) {
	name := time.Now().UTC().Format("20060102-150405-") + rand.Text()[:6]
	backupDir := filepath.Join(sessionDir(r.stateDir, session), backupsDir, name)
	if err := os.MkdirAll(filepath.Dir(backupDir), 0o700); err != nil {
		return "", err
	}
	if err := os.Rename(r.journalDir(), backupDir); err != nil {
		return "", err
	}
	for _, tempFile := range []string{"index", "index.lock"} {
		_ = os.Remove(filepath.Join(backupDir, tempFile))
	}
	return backupDir, journal.SyncDirectory(filepath.Dir(r.journalDir()))
}

// Recover finishes or rolls back every interrupted run. A failure does not stop the recovery of other runs.
func Recover(ctx context.Context, stateDir string) error {
	return recoverMatchingRuns(ctx, stateDir, func(pendingRun) bool { return true })
}

func recoverMatchingRuns(ctx context.Context, stateDir string, matches func(pendingRun) bool) error {
	stateDir, err := filepath.Abs(stateDir)
	if err != nil {
		return err
	}
	var failures []error
	for _, name := range workspace.ListNames(filepath.Join(stateDir, pendingDir)) {
		pending, err := readPendingRun(filepath.Join(stateDir, pendingDir, name))
		// A directory without a record has changed nothing. It may belong to a live run, so the project's next run
		// removes it.
		if errors.Is(err, fs.ErrNotExist) || !matches(pending) {
			continue
		}
		var locks fileLocks
		if err == nil {
			locks, err = acquireLocks(ctx, pending.Project, ".")
		}
		if err == nil {
			repository := lockedRepository{stateDir, pending.Project, locks.firstFile()}
			err = repository.recoverPendingRun(ctx)
			locks.release()
		}
		failures = append(failures, err)
	}
	return redactError(errors.Join(failures...))
}
