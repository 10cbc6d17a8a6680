package client

import (
	"context"
	"errors"
	"time"

	"github.com/hookwake/hookwake/workers"
	"github.com/hookwake/hookwake/workers/actions/runner"
	"github.com/hookwake/hookwake/workers/cleanup"
	"github.com/hookwake/hookwake/workers/triage/gate"
)

// ArchiveExpiredSessions archives the sessions that are older than the retention period, if one is set.
func (c *Client) ArchiveExpiredSessions(ctx context.Context) (cleanup.ArchiveReport, error) {
	retention := c.Settings().Cleanup.Retention.Duration
	if retention == 0 {
		return cleanup.ArchiveReport{}, nil
	}
	return cleanup.Archiver{Log: c.Log, Dir: c.Home.Archive()}.ArchiveExpiredSessions(ctx, time.Now().Add(-retention))
}

// DeleteExpiredFiles deletes this host's action backups and gate flags that are older than the retention period, if one
// is set.
func (c *Client) DeleteExpiredFiles() error {
	retention := c.Settings().Cleanup.Retention.Duration
	if retention == 0 {
		return nil
	}
	return errors.Join(runner.DeleteOldBackups(c.Home.Actions(), retention), gate.DeleteExpiredState(c.Home.Gates(), retention))
}

// DeleteSessionFiles deletes this home's checkpoints, archives, gate flags, remote requests and unreadable spool files of a forgotten session.
func (c *Client) DeleteSessionFiles(ctx context.Context, session string) error {
	if session == "" {
		return nil
	}
	return errors.Join(c.Checkpoints().ForgetSession(ctx, session), cleanup.DeleteArchives(ctx, c.Home.Archive(), session), gate.DeleteSessionState(c.Home.Gates(), session), c.Home.Spool().DeleteSessionFiles(session),
		c.Home.Exchange().DeleteSessionFiles(session))
}

// WaitForErasure returns nil once neither the log, the projection nor this home holds a forgotten session's text.
func (c *Client) WaitForErasure(ctx context.Context, session string, specs []workers.Spec, stallTimeout time.Duration) error {
	if err := c.Sync(ctx, specs, stallTimeout); err != nil {
		return err
	}
	// Sync does not wait for a worker that has failed and awaits a retry. Repeating its step returns its error.
	return errors.Join(c.DeleteSessionFiles(ctx, session), runner.ForgetSession(c.Home.Actions(), session), c.NewBriefingWriter().WriteAll(ctx))
}
