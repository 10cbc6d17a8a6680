package contexts

import (
	"context"
	"errors"
	"math"
	"runtime"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookwake/hookwake/events/parallel"
	"github.com/hookwake/hookwake/events/stream"
	"github.com/hookwake/hookwake/store"
	"github.com/hookwake/hookwake/store/projection"
)

const (
	// A commit costs two syncs, which hooks would queue behind. So it waits for a query, a full batch or an idle log.
	maxBatchSize    = 12 << 20
	maxBatchAge     = 2 * time.Second
	idleCommitDelay = 250 * time.Millisecond
	// parallelThreshold is the message size from which parsing is worth a goroutine.
	parallelThreshold = 8 << 10
	// readAhead keeps the cores busy while a commit waits for the disk.
	readAhead = 12
	// countCheckInterval is how often the stream is checked for messages that it has lost since they were applied.
	countCheckInterval = 10 * time.Second
)

// batchWriter is the state of a projector's goroutine.
type batchWriter struct {
	*projector

	batch          *projection.Batch
	batchStartedAt time.Time
	batchCount     int
	lastSeq        uint64 // of the last event given to the batch

	// After a failure, batches are halved until the event at fault is alone in one.
	maxBatchCount   int
	isolateUntilSeq uint64
	skipSeq         uint64
	skipCause       error

	// uncheckedState is compared with the projection once that reaches its last sequence.
	uncheckedState *jetstream.StreamState
	hasLostEvents  bool
}

type parseResult struct {
	parsed projection.ParsedEvent
	err    error
}

// run applies events until ctx ends or the file fails. An event that cannot be applied is skipped.
func (w *batchWriter) run(ctx context.Context) error {
	for {
		err := w.applyEvents(ctx)
		if w.batch != nil {
			w.batch.Rollback()
			w.batch = nil
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if !errors.Is(err, projection.ErrCorrupt) || !w.trustsFile() || w.batchCount == 0 || w.batchCount == 1 && w.skipSeq == w.lastSeq {
			return err
		}
		if w.batchCount == 1 {
			w.worker.Logger.Error("skipping an event that cannot be applied", "seq", w.lastSeq, "cause", err)
			w.skipSeq = w.lastSeq
			w.skipCause = errors.New(strings.TrimPrefix(err.Error(), projection.ErrCorrupt.Error()+": "))
		}
		w.maxBatchCount = max(1, w.batchCount/2)
		w.isolateUntilSeq = w.lastSeq
	}
}

// startReading parses the log's events in parallel, and delivers them in order.
func (w *batchWriter) startReading(ctx context.Context, fromSeq uint64) <-chan chan parseResult {
	pipeline := parallel.NewOrdered[parseResult](runtime.GOMAXPROCS(0), readAhead)
	go func() {
		cause := w.worker.Log.Follow(ctx, fromSeq, func(message stream.RawMessage) error {
			if len(message.Data) > parallelThreshold {
				return pipeline.Go(ctx, func() parseResult { return w.parseMessage(ctx, message) })
			}
			return pipeline.Add(ctx, w.parseMessage(ctx, message))
		})
		_ = pipeline.Add(ctx, parseResult{err: cause}) // fails only once nothing reads the results
	}()
	return pipeline.Results()
}

func (w *batchWriter) parseMessage(ctx context.Context, message stream.RawMessage) parseResult {
	event, err := w.worker.Log.Unpack(ctx, message)
	if errors.Is(err, stream.ErrCorrupt) {
		w.worker.Logger.Error("skipping a corrupt event", "cause", err)
		return parseResult{parsed: projection.NewCorruptEvent(event)}
	}
	return parseResult{projection.ParseEvent(event), err}
}

func (w *batchWriter) committedSeq() uint64 { return w.db.Progress().LastAppliedSeq }

func (w *batchWriter) applyEvents(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	results := w.startReading(ctx, w.committedSeq()+1)
	idle := time.NewTimer(idleCommitDelay)
	defer idle.Stop()
	countCheck := time.NewTicker(countCheckInterval)
	defer countCheck.Stop()
	indexing := newIndexSchedule()
	defer indexing.timer.Stop()
	defer indexing.releaseWaiters()
	for {
		var err error
		select {
		case <-ctx.Done():
			return ctx.Err()
		case result := <-results:
			err = w.applyEvent(<-result)
			indexing.recordEvent()
			idle.Reset(idleCommitDelay)
		case <-w.commitRequested:
			idle.Reset(idleCommitDelay)
		case done := <-w.indexRequests:
			indexing.addWaiter(done)
		case <-indexing.timer.C:
			err = w.runIndexStep(indexing)
		case <-countCheck.C:
			w.scheduleCountCheck(ctx)
		case <-idle.C:
			err = w.commit()
			if err == nil && w.isAwaited(w.committedSeq(), math.MaxUint64) {
				err = w.skipMissingTail(ctx)
				idle.Reset(idleCommitDelay)
			}
		}
		if err == nil && w.batch != nil && w.isCommitDue() {
			err = w.commit()
		}
		if err != nil {
			return err
		}
	}
}

func (w *batchWriter) isCommitDue() bool {
	isolating := w.committedSeq() < w.isolateUntilSeq && w.batchCount >= w.maxBatchCount
	return isolating || w.batch.Size() > maxBatchSize || time.Since(w.batchStartedAt) > maxBatchAge ||
		w.isAwaited(w.committedSeq(), w.lastSeq)
}

func (w *batchWriter) beginBatch() (err error) {
	if w.batch != nil {
		return nil
	}
	w.batchStartedAt = time.Now()
	w.batchCount = 0
	w.batch, err = w.db.BeginBatch()
	return err
}

func (w *batchWriter) applyEvent(result parseResult) error {
	if result.err != nil {
		return result.err
	}
	if err := w.beginBatch(); err != nil {
		return err
	}
	parsed := result.parsed
	w.lastSeq = parsed.Seq()
	w.batchCount++
	if w.lastSeq == w.skipSeq {
		parsed = parsed.AsSkipped(w.skipCause)
	} else if inject := w.worker.beforeApply; inject != nil {
		if err := inject(w.path, w.lastSeq); err != nil {
			return err
		}
	}
	if w.uncheckedState != nil {
		w.checkMessageCount(w.batch.Progress(), w.lastSeq)
	}
	return w.batch.ApplyEvent(parsed)
}

func (w *batchWriter) commit() error {
	if w.batch == nil {
		return nil
	}
	err := w.batch.Commit()
	w.batch = nil
	if err != nil {
		return err
	}
	progress := w.db.Progress()
	if w.getStatus().progress.LastAppliedSeq < w.minReadableSeq.Load() && progress.LastAppliedSeq >= w.minReadableSeq.Load() {
		// Before any query can learn from this file that an erasure is complete.
		if err := w.worker.eraseQuarantinedFiles(progress); err != nil {
			return err
		}
	}
	w.publishProgress()
	return nil
}

func (w *batchWriter) publishProgress() {
	progress := w.db.Progress()
	w.checkMessageCount(progress, progress.LastAppliedSeq+1)
	w.updateStatus(func(status *projectorStatus) {
		status.progress = progress
		status.hasLostEvents = w.hasLostEvents
	})
}

// skipMissingTail records the stream's last sequences as a gap if they are missing, because no later message shows that.
func (w *batchWriter) skipMissingTail(ctx context.Context) error {
	log := w.worker.Log
	state, err := log.GetState(ctx)
	if err != nil || state.LastSeq <= w.committedSeq() {
		return err
	}
	if _, err := log.FirstReadable(ctx, w.committedSeq()+1); !errors.Is(err, stream.ErrMissing) {
		return err
	}
	if err := w.beginBatch(); err != nil {
		return err
	}
	w.batch.SkipTo(state.LastSeq)
	return w.commit()
}

func (w *batchWriter) scheduleCountCheck(ctx context.Context) {
	state, err := w.worker.Log.GetState(ctx)
	if err != nil || w.uncheckedState != nil {
		return // the reader reports a broker that stays unavailable
	}
	w.uncheckedState = &state
	if w.batch == nil {
		w.publishProgress()
	}
}

// checkMessageCount compares progress, which has every message below nextSeq, with the stream as it was at that
// sequence. The projection has more only if the stream has lost some, or an erasure has removed them.
func (w *batchWriter) checkMessageCount(progress store.Progress, nextSeq uint64) {
	state := w.uncheckedState
	if state == nil || nextSeq <= state.LastSeq {
		return
	}
	w.uncheckedState = nil
	if progress.LastAppliedSeq <= state.LastSeq && progress.MessageCount > state.Msgs && !progress.Erasure.Pending() {
		w.hasLostEvents = true
	}
}
