package contexts

import (
	"context"
	"errors"
	"os"

	"github.com/hookwake/hookwake/events/disk"
	"github.com/hookwake/hookwake/store"
	"github.com/hookwake/hookwake/store/projection"
)

// maxSwapLag is how many events a replacement may be behind when it is swapped in. Queries wait for those.
const maxSwapLag = 100

var errSwapFailed = errors.New("replacing the projection")

// needsRebuild reports whether the current projection is to be replaced.
func (s workerState) needsRebuild() bool {
	status := s.current.getStatus()
	return status.progress.Erasure.RequiresRebuild() || status.hasLostEvents || s.current.satisfiedRebuilds < s.requestedRebuilds
}

// advanceRebuild starts a replacement if one is needed, and swaps it in once it has caught up.
func (w *worker) advanceRebuild(ctx context.Context, state workerState) error {
	if state.replacement == nil {
		if !state.needsRebuild() {
			return nil
		}
		replacement, err := w.openProjector(ctx, w.Path+rebuildSuffix)
		if err == nil {
			w.updateState(func(state *workerState) { state.replacement = replacement })
		}
		return err
	}
	status := state.replacement.getStatus()
	if status.err != nil || status.progress.LastAppliedSeq < state.replacement.minReadableSeq.Load() {
		return status.err
	}
	streamState, err := w.Log.GetState(ctx)
	if err != nil {
		return err
	}
	state.replacement.minReadableSeq.Store(streamState.LastSeq)
	if streamState.LastSeq-status.progress.LastAppliedSeq > maxSwapLag {
		return nil
	}
	return w.swapProjectors(state.current, state.replacement)
}

func (w *worker) abortRebuild(cause error) {
	state, _ := w.getState()
	if state.rebuildErr == nil || state.rebuildErr.Error() != cause.Error() {
		w.Logger.Error("rebuilding the projection failed, and will be retried", "cause", cause)
	}
	if state.replacement != nil {
		state.replacement.stop()
	}
	_ = os.Remove(w.Path + rebuildSuffix) // a file that remains is opened and continued
	w.updateState(func(state *workerState) {
		state.replacement = nil
		state.rebuildErr = cause
	})
}

func (w *worker) swapProjectors(current, replacement *projector) error {
	old := current.getStatus()
	if old.hasLostEvents && !old.progress.Erasure.Pending() {
		w.Logger.Error("quarantining the projection, which has the only copy of some events")
		if err := os.Rename(w.Path, w.Path+lostSuffix); err != nil {
			return err
		}
	}
	if err := os.Rename(w.Path+rebuildSuffix, w.Path); err != nil {
		return errors.Join(errSwapFailed, err)
	}
	w.updateState(func(state *workerState) {
		state.current = replacement
		state.replacement = nil
		state.rebuildErr = nil
	})
	current.stop()
	return nil
}

// eraseQuarantinedFiles empties the quarantined projection if it may hold events that were erased. The empty file
// stays, so that doctor still reports the loss.
func (w *worker) eraseQuarantinedFiles(progress store.Progress) error {
	if progress.Erasure.ProjectionSeq == 0 || progress.LastAppliedSeq < progress.CreatedAtSeq {
		return nil
	}
	if err := disk.RemoveIfExists(w.Path + corruptSuffix); err != nil {
		return err
	}
	if info, err := os.Stat(w.Path + lostSuffix); err != nil || info.Size() == 0 {
		return nil
	}
	if lost, err := projection.OpenReadOnly(w.Path + lostSuffix); err == nil {
		lostProgress := lost.Progress()
		_ = lost.Close()
		if lostProgress.Stream == progress.Stream && lostProgress.Erasure.ProjectionSeq == progress.Erasure.ProjectionSeq {
			return nil
		}
	}
	return os.Truncate(w.Path+lostSuffix, 0)
}
