// Package contexts applies the log to the projection and answers queries about it. It has no side effects.
//
// A projection that holds erased or lost events is replaced in the background: it keeps following the log and
// answering until a second one has caught up.
package contexts

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/backoff"
	"github.com/hookwake/hookwake/events/disk"
	"github.com/hookwake/hookwake/events/stream"
	"github.com/hookwake/hookwake/store/projection"
)

// Suffixes of the files beside the projection.
const (
	rebuildSuffix = ".rebuild" // the replacement that is being built
	lostSuffix    = ".lost"    // a projection with events that the log has lost
	corruptSuffix = ".damaged" // a projection that could not be read
)

var rebuildBackoff = backoff.Policy{Initial: 500 * time.Millisecond, Max: 10 * time.Second}

// Options say which log to apply, and to which file.
type Options struct {
	Log    *stream.Log
	Path   string
	Logger *slog.Logger

	// beforeApply lets a test fail or delay the application of an event to a file.
	beforeApply func(path string, seq uint64) error
}

// Files lists the projection at path and the files that the worker keeps beside it.
func Files(path string) []string {
	return []string{path, path + rebuildSuffix, path + lostSuffix, path + corruptSuffix}
}

type worker struct {
	Options

	mu    sync.Mutex
	state workerState
	// changed is closed and replaced whenever state or a projector's status changes.
	changed chan struct{}
}

type workerState struct {
	// repaired is the last projector that a failed query has stopped, at repairedAt.
	repaired   *projector
	repairedAt time.Time

	current     *projector // answers queries; nil between two files
	replacement *projector // nil unless a rebuild is running
	// requestedRebuilds counts the `rebuild` requests. A file satisfies those that were made before it was created.
	requestedRebuilds int
	rebuildErr        error
}

// Run applies events and answers queries until ctx ends.
func Run(ctx context.Context, options Options) error {
	w := &worker{Options: options, changed: make(chan struct{})}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	service, err := w.startService(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = service.Stop() }()
	for {
		current, err := w.openProjector(ctx, w.Path)
		created := err == nil && current.created
		if err == nil {
			err = w.superviseProjectors(ctx, current)
		}
		if err := w.discardFile(err); err != nil {
			return fmt.Errorf("applying the log: %w", err)
		}
		if created {
			// A disk that corrupts every new file must not be written to without pause.
			if err := rebuildBackoff.Wait(ctx, 1); err != nil {
				return err
			}
		}
	}
}

// discardFile removes the projection if cause says that a new one would work, and otherwise returns cause.
func (w *worker) discardFile(cause error) error {
	switch {
	case errors.Is(cause, projection.ErrLost):
		w.Logger.Error("quarantining the projection, which has the only copy of some events", "cause", cause)
		return os.Rename(w.Path, w.Path+lostSuffix)
	case errors.Is(cause, projection.ErrCorrupt), errors.Is(cause, projection.ErrStale):
		w.Logger.Warn("rebuilding the projection", "cause", cause)
		return disk.RemoveIfExists(w.Path, w.Path+corruptSuffix)
	}
	return cause
}

// superviseProjectors serves from current, and from each replacement in turn, until the one in use fails.
func (w *worker) superviseProjectors(ctx context.Context, current *projector) error {
	w.updateState(func(state *workerState) { state.current = current })
	defer w.stopProjectors()
	if err := disk.RemoveIfExists(w.Path + rebuildSuffix); err != nil {
		return err
	}
	var retry <-chan time.Time
	failureCount := 0
	for {
		state, changed := w.getState()
		if err := state.current.getStatus().err; err != nil && !errors.Is(err, events.ErrNewerFormat) {
			return err // after ErrNewerFormat the worker stays up, so that every command can report it
		}
		if retry == nil {
			err := w.advanceRebuild(ctx, state)
			if errors.Is(err, errSwapFailed) {
				return err
			}
			if err != nil {
				failureCount++
				retry = time.After(rebuildBackoff.Delay(failureCount))
				w.abortRebuild(err)
			}
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-changed:
		case <-retry:
			retry = nil
		}
	}
}

func (w *worker) stopProjectors() {
	state, _ := w.getState()
	w.updateState(func(state *workerState) {
		state.current = nil
		state.replacement = nil
	})
	state.current.stop()
	if state.replacement != nil {
		state.replacement.stop()
		_ = os.Remove(w.Path + rebuildSuffix) // the next start removes it otherwise
	}
}

// updateState changes the worker's or a projector's state, and wakes everything that waits for either.
func (w *worker) updateState(change func(*workerState)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change(&w.state)
	close(w.changed)
	w.changed = make(chan struct{})
}

func (w *worker) getState() (state workerState, changed <-chan struct{}) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.state, w.changed
}
