package checkpoints

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/backoff"
	"github.com/hookwake/hookwake/events/checkout"
	"github.com/hookwake/hookwake/events/stream"
	"github.com/hookwake/hookwake/events/transcript"
	"github.com/hookwake/hookwake/store"
	"github.com/hookwake/hookwake/workers"
)

const (
	// debounceDelay lets a call's hooks finish, and lets calls in quick succession share a checkpoint.
	debounceDelay = 50 * time.Millisecond
	// fileToolTimeout is how long attribution waits for the PostToolUse of a file tool whose file has changed.
	fileToolTimeout      = 2 * time.Second
	fileToolPollInterval = 20 * time.Millisecond
	// expiryCheckSize is how many copied bytes cause a check of the store's size before the hourly one.
	expiryCheckSize = 64 << 20
	// maxCachedTrees limits the indexes in memory.
	maxCachedTrees = 8
)

// ConsumerSpec describes the consumer for host. Each host has its own, because checkpoints need the local work tree.
func ConsumerSpec(host string) workers.Spec {
	spec := workers.Spec{Name: "checkpoints", Queue: "checkpoints-" + stream.EscapeToken(host), Concurrency: 16, MaxAttempts: 8, MaxBackoff: 10 * time.Second}
	for _, kind := range []events.Kind{
		events.SessionStart, events.UserPromptSubmit, events.PreToolUse, events.PostToolUse, events.PostToolUseFailure, events.Stop, events.StopFailure,
		events.TranscriptChunk, events.SessionClosed, events.ActionsRequested,
	} {
		spec.Subjects = append(spec.Subjects, stream.LiveSubject(host, kind))
	}
	return spec
}

// Worker takes checkpoints and publishes the changes that it attributes to sessions.
type Worker struct {
	Log       *stream.Log
	Store     Store
	Logger    *slog.Logger
	IsEnabled func() bool
	// NewStoreClient returns a client that sees what this host's hooks and transcripts have reported so far.
	NewStoreClient func(context.Context) (store.Client, error)

	mu       sync.Mutex
	trees    map[string]*treeWorker // by top
	reader   *activityReader
	isInTurn map[string]bool // by session
}

// treeWorker serializes the attribution in one work tree. Scans do not wait for it.
type treeWorker struct {
	*Scanner
	attributing sync.Mutex
	userCount   int
	hasFailed   atomic.Bool // only the first failure is logged
}

// Handle implements workers.Handler.
func (w *Worker) Handle(ctx context.Context, task workers.Task) error {
	event := task.Event
	if !w.IsEnabled() || event.Session == "" {
		return nil
	}
	tops, err := w.selectWorkTrees(ctx, event)
	if err != nil || len(tops) == 0 {
		return err
	}
	if _, err := exec.LookPath("git"); err != nil {
		return nil // diff and undo say so
	}
	if err := w.Log.RefreshTombstones(ctx); err != nil || w.Log.IsForgotten(event.Session) {
		return err
	}
	if event.Kind == events.PostToolUse || event.Kind == events.PostToolUseFailure {
		if err := backoff.Sleep(ctx, min(debounceDelay, debounceDelay-time.Since(event.Time))); err != nil {
			return err
		}
	}
	isComplete := true
	for _, top := range tops {
		isScanned, err := w.processWorkTree(ctx, top, event)
		if err != nil {
			return err
		}
		isComplete = isComplete && isScanned
	}
	if marker, _ := events.DecodePayload[events.Marker](event); isComplete && (event.Kind == events.ActionsRequested || event.Kind == events.SessionClosed && marker.HasActions) {
		_, err = w.Log.Append(ctx, events.New(events.CheckpointRecorded, events.DeriveCheckpointReceiptID(event.ID), event.Session, events.Checkpoint{}))
	}
	return err
}

// selectWorkTrees returns the work trees for which event requests a checkpoint.
func (w *Worker) selectWorkTrees(ctx context.Context, event events.Event) ([]string, error) {
	var current string
	switch event.Kind {
	case events.TranscriptChunk:
		isInterrupted, err := w.checkInterrupted(ctx, event.Session)
		if err != nil || !isInterrupted {
			return nil, err
		}
	case events.SessionClosed, events.ActionsRequested:
		marker, err := events.DecodePayload[events.Marker](event)
		if err != nil {
			return nil, workers.Permanent(err)
		}
		current = checkout.FindWorkTree(marker.Location.Dir)
	default:
		step := decodeStep(event)
		current = step.top
		if current == "" || isToolEvent(event.Kind) && !mayWrite(step.class) {
			return nil, nil
		}
		if !step.endsTurn() {
			w.setInTurn(event.Session, event.Kind != events.SessionStart)
			return []string{current}, nil
		}
	}
	w.setInTurn(event.Session, false)
	tops := []string{current}
	for _, tree := range w.Store.listSessionTrees(event.Session) {
		state, _ := tree.loadState()
		tops = append(tops, state.Top)
	}
	slices.Sort(tops)
	return slices.DeleteFunc(slices.Compact(tops), func(top string) bool { return top == "" || checkout.FindWorkTree(top) != top }), nil
}

func isToolEvent(kind events.Kind) bool {
	return kind == events.PreToolUse || kind == events.PostToolUse || kind == events.PostToolUseFailure
}

func (w *Worker) setInTurn(session string, isInTurn bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.isInTurn == nil {
		w.isInTurn = map[string]bool{}
	}
	if isInTurn {
		w.isInTurn[session] = true
	} else {
		delete(w.isInTurn, session)
	}
}

// checkInterrupted reports whether the transcript has ended the session's turn, which no hook reports.
func (w *Worker) checkInterrupted(ctx context.Context, session string) (bool, error) {
	w.mu.Lock()
	isInTurn := w.isInTurn[session]
	w.mu.Unlock()
	if !isInTurn {
		return false, nil
	}
	client, err := store.NewCurrentClient(ctx, w.Log)
	if err != nil {
		return false, err
	}
	detail, err := client.GetSession(ctx, session)
	if errors.Is(err, store.ErrNotFound) {
		return false, nil
	}
	return detail.State == store.Idle && (detail.Activity.LastTurnOutcome == events.Interrupted || detail.Activity.LastTurnOutcome == events.Failed), err
}

func (w *Worker) acquireTree(top string) (tree *treeWorker, release func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.trees == nil {
		w.trees = map[string]*treeWorker{}
		w.reader = &activityReader{log: w.Log}
	}
	if w.trees[top] == nil {
		if len(w.trees) >= maxCachedTrees {
			maps.DeleteFunc(w.trees, func(_ string, cached *treeWorker) bool { return cached.userCount == 0 })
		}
		w.trees[top] = &treeWorker{Scanner: w.Store.NewScanner(top)}
	}
	tree = w.trees[top]
	tree.userCount++
	return tree, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		tree.userCount--
	}
}

// processWorkTree does not return the error of a scan. A retry would be too late, and every tool call in a repository
// that git refuses would become a dead letter.
func (w *Worker) processWorkTree(ctx context.Context, top string, event events.Event) (isScanned bool, err error) {
	tree, release := w.acquireTree(top)
	defer release()
	if delay := time.Until(time.Unix(0, tree.throttledUntil.Load())); delay > 0 && isToolEvent(event.Kind) {
		return false, workers.Postpone(min(delay, maxThrottleDelay))
	}
	scanErr := tree.TakeCheckpoint(ctx, event.Session, event.Time)
	if ctx.Err() != nil {
		return false, ctx.Err()
	}
	if scanErr != nil && tree.hasFailed.CompareAndSwap(false, true) {
		w.Logger.Warn("a checkpoint failed", "work_tree", top, "cause", scanErr)
	}
	tree.attributing.Lock()
	defer tree.attributing.Unlock()
	state, _ := tree.tree.loadState()
	for _, observed := range state.Pending {
		if err := w.publishObservation(ctx, tree.tree, top, observed); err != nil {
			return false, err
		}
	}
	if tree.copiedSinceExpiry.Load() > expiryCheckSize {
		tree.copiedSinceExpiry.Store(0)
		err = w.Store.Expire(ctx, 0, MaxTotalSize)
	}
	return scanErr == nil, err
}

// publishObservation attributes a pending observation. Repeating it after a crash writes the same records and events.
func (w *Worker) publishObservation(ctx context.Context, tree treeStore, top string, observed observation) error {
	activities, err := w.waitForActivities(ctx, top, observed)
	if err != nil {
		return err
	}
	records := map[string]record{}
	var batch []events.Event
	for session, changes := range attributeChanges(top, observed, activities) {
		if slices.ContainsFunc(changes, func(c change) bool { return !c.After.isFile() && c.replacesUncommittedContent() }) {
			earlier, _ := loadRecords(tree.sessionDir(session)) // without them, more files count as the user's
			earlier = slices.DeleteFunc(earlier, func(r record) bool { return !r.Time.Before(observed.Started) })
			markMovedUserWork(changes, history{records: earlier}.listActiveChanges())
		}
		records[session] = record{Top: top, Time: observed.Started, Changes: changes}
		batch = append(batch, records[session].buildEvents(session, observed.Location)...)
	}
	if _, err := w.Log.Append(ctx, batch...); err != nil {
		return err
	}
	return tree.runLocked(ctx, func() error {
		state, err := tree.loadState()
		if isNotExist(err) {
			return nil // forget has deleted the tree's checkpoints
		}
		err = errors.Join(err, w.Log.RefreshTombstones(ctx))
		if err != nil {
			return err
		}
		for session, r := range records {
			if w.Log.IsForgotten(session) {
				continue
			}
			if err := saveValue(tree.recordPath(session, r.Time), r); err != nil {
				return err
			}
		}
		state.Pending = slices.DeleteFunc(state.Pending, func(pending observation) bool { return pending.Started.Equal(observed.Started) })
		return tree.saveState(state)
	})
}

// waitForActivities reads the sessions' activity, once no file tool that may have made one of the changes is running.
func (w *Worker) waitForActivities(ctx context.Context, top string, observed observation) ([]*activity, error) {
	isChanged := map[string]bool{}
	earliest := observed.Started
	for _, c := range observed.Changes {
		isChanged[filepath.Join(top, c.Path)] = true
		earliest = minTime(earliest, c.Time)
	}
	since := cmp.Or(observed.Since, earliest.Add(-firstScanLookback))
	isUnfinishedEdit := func(call *toolCall) bool {
		return call.pre.class == transcript.ToolFileWrite && !call.hasEnded() && isChanged[call.pre.resolvedPath] && call.running.covers(period{observed.Ended, observed.Ended})
	}
	for {
		client, err := w.NewStoreClient(ctx)
		if err != nil {
			return nil, err
		}
		activities, err := w.reader.readActivities(ctx, client, top, since)
		isWaiting := slices.ContainsFunc(activities, func(a *activity) bool { return slices.ContainsFunc(a.calls, isUnfinishedEdit) })
		if err != nil || !isWaiting || time.Since(observed.Ended).Abs() > fileToolTimeout {
			return activities, err
		}
		if err := backoff.Sleep(ctx, fileToolPollInterval); err != nil {
			return nil, err
		}
	}
}
