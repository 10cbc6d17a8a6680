package relay

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/store"
)

const repairCheckInterval = 10 * time.Second

// repairLog reads this host's transcripts again whenever the projection reports a new loss.
func (r *relay) repairLog(ctx context.Context) error {
	if r.now().Before(r.nextRepairCheck) {
		return nil
	}
	r.nextRepairCheck = time.Time{}
	progress, err := store.Client{Conn: r.Log.Conn}.GetProgress(ctx)
	if err != nil || progress.Rebuilding {
		return err // until it is replaced, the projection's cursors include what was lost
	}
	losses := describeLosses(progress)
	if repaired, _ := os.ReadFile(r.RepairStatePath); losses != "" && losses != string(repaired) {
		r.Busy.Store(true)
		for _, s := range r.sessions {
			s.resetCursors()
		}
		report, err := r.Repair(ctx)
		if err != nil {
			return fmt.Errorf("reading transcripts again after a loss in the log: %w", err)
		}
		r.Logger.Warn("read transcripts again after a loss in the log", "sessions", report.SessionCount, "bytes", report.Bytes, "problems", report.Problems)
		if err := os.WriteFile(r.RepairStatePath, []byte(losses), 0o600); err != nil {
			return err
		}
	}
	r.nextRepairCheck = r.now().Add(repairCheckInterval)
	return nil
}

// describeLosses returns a hash that changes with each new loss, or "" if there is none.
func describeLosses(progress store.Progress) string {
	if len(progress.Gaps) == 0 && progress.TranscriptGapCount == 0 && progress.Lost == "" {
		return ""
	}
	return events.DeriveID(progress.Stream, fmt.Sprint(progress.Gaps, progress.TranscriptGapCount, progress.LostAt.UnixNano()))
}
