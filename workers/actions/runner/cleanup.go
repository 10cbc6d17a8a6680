package runner

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/hookwake/hookwake/workers/actions/workspace"
)

// DeleteOldBackups deletes the backups of runs that ended more than olderThan ago. Ledgers and interrupted runs stay.
func DeleteOldBackups(stateDir string, olderThan time.Duration) error {
	var failures []error
	for _, session := range workspace.ListNames(filepath.Join(stateDir, sessionsDir)) {
		backups := filepath.Join(stateDir, sessionsDir, session, backupsDir)
		for _, name := range workspace.ListNames(backups) {
			if info, err := os.Stat(filepath.Join(backups, name)); err == nil && time.Since(info.ModTime()) > olderThan {
				failures = append(failures, os.RemoveAll(filepath.Join(backups, name)))
			}
		}
	}
	return errors.Join(failures...)
}

// ForgetSession deletes a session's ledger and backups. It first resolves an interrupted run of that session, because only the
// run's journal can restore the workspace.
func ForgetSession(stateDir, session string) error {
	if err := recoverMatchingRuns(context.Background(), stateDir, func(p pendingRun) bool { return p.Session == session }); err != nil {
		return err
	}
	return os.RemoveAll(sessionDir(stateDir, session))
}
