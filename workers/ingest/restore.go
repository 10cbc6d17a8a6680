package ingest

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/archive"
	"github.com/hookwake/hookwake/events/backoff"
	"github.com/hookwake/hookwake/store"
)

const (
	maxRestoreEvents = 1000
	maxRestoreBytes  = 16 << 20
	// erasureTimeout is how long a restore waits for the cleanup worker.
	erasureTimeout = 2 * time.Minute
)

var erasurePollBackoff = backoff.Policy{Initial: 5 * time.Millisecond, Max: 200 * time.Millisecond}

// RestoreReport counts the events of one restored file.
type RestoreReport struct {
	NewCount, KnownCount, ForgottenCount int
	// TombstoneCount is how many of the new events are tombstones. Each erases its session here too.
	TombstoneCount int
}

// Restore appends the events of exports or archives that the log lacks, and reports on each file. It checks a whole
// file first, so a corrupt one changes nothing.
func (in Ingester) Restore(ctx context.Context, paths []string, handleReport func(path string, report RestoreReport)) error {
	refreshProjection := sync.OnceValue(func() error { return in.refreshProjection(ctx) })
	for _, path := range paths {
		if err := archive.VerifyFile(path); err != nil {
			return err
		}
		if err := refreshProjection(); err != nil {
			return err
		}
		report, err := in.restoreFile(ctx, path)
		if err != nil {
			return err
		}
		handleReport(path, report)
	}
	return nil
}

// refreshProjection returns once the projection knows no event that the log has lost or is about to remove, because
// those would be taken for present. It reads the whole log.
func (in Ingester) refreshProjection(ctx context.Context) error {
	client, progress, err := in.waitForArchiveRemoval(ctx)
	if err != nil {
		return err
	}
	missing, err := in.Log.FindMissingSeqs(ctx, progress.LastAppliedSeq)
	if err != nil {
		return err
	}
	erased, err := client.ListErased(ctx)
	if err == nil && len(missing.Subtract(erased).Subtract(progress.Gaps)) > 0 {
		_, err = client.Rebuild(ctx)
	}
	return err
}

func (in Ingester) waitForArchiveRemoval(ctx context.Context) (store.Client, store.Progress, error) {
	deadline := time.Now().Add(erasureTimeout)
	for attempt := 1; ; attempt++ {
		client, err := store.NewCurrentClient(ctx, in.Log)
		if err != nil {
			return client, store.Progress{}, err
		}
		progress, err := client.AfterRebuild().GetProgress(ctx)
		if err != nil || progress.Erasure.LastArchiveSeq <= progress.Erasure.ProjectionSeq {
			return client, progress, err
		}
		if time.Now().After(deadline) {
			return client, progress, errors.New("the cleanup worker has not finished removing archived sessions; see `hookwake doctor`")
		}
		if err := erasurePollBackoff.Wait(ctx, attempt); err != nil {
			return client, progress, err
		}
	}
}

// restoreFile returns once the file's events can be queried.
func (in Ingester) restoreFile(ctx context.Context, path string) (RestoreReport, error) {
	var report RestoreReport
	client, err := store.NewCurrentClient(ctx, in.Log)
	if err != nil {
		return report, err
	}
	var batch []events.Event
	size := 0
	err = archive.ReadFile(path, func(event events.Event) error {
		event.Historic = true
		batch = append(batch, event)
		size += len(event.Data) + len(event.Lines)
		if size < maxRestoreBytes && len(batch) < maxRestoreEvents {
			return nil
		}
		full := batch
		batch = nil
		size = 0
		return in.restoreBatch(ctx, client, full, &report)
	})
	if err != nil {
		return report, err
	}
	if err := in.restoreBatch(ctx, client, batch, &report); err != nil {
		return report, err
	}
	client, err = store.NewCurrentClient(ctx, in.Log)
	if err == nil {
		_, err = client.GetProgress(ctx)
	}
	return report, err
}

func (in Ingester) restoreBatch(ctx context.Context, client store.Client, batch []events.Event, report *RestoreReport) error {
	refs := make([]store.EventRef, len(batch))
	for i, event := range batch {
		refs[i] = store.EventRef{Session: event.Session, ID: event.ID}
	}
	known, err := client.HasEvents(ctx, refs...)
	if err != nil {
		return err
	}
	if err := errors.Join(in.CheckDiskSpace(), in.Log.RefreshTombstones(ctx)); err != nil {
		return err
	}
	var missing []events.Event
	for i, event := range batch {
		switch {
		case !in.Log.MayStore(event):
			report.ForgottenCount++
		case known[i]:
			report.KnownCount++
		default:
			missing = append(missing, event)
			report.NewCount++
			if event.Kind == events.SessionForgotten {
				report.TombstoneCount++
			}
		}
	}
	_, err = in.Log.Append(ctx, missing...)
	return err
}
