package contexts

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/stream"
	"github.com/hookwake/hookwake/store"
	"github.com/hookwake/hookwake/store/projection"
)

// trustPeriod is how long a file that this process created is assumed not to be corrupt. A failure in such a file is
// the fault of an event. In any other file it could be either, and a rebuild decides.
const trustPeriod = time.Hour

// projector applies the log to one file.
type projector struct {
	worker   *worker
	db       *projection.DB
	path     string
	created  bool // the file was empty when it was opened
	openedAt time.Time
	// minReadableSeq is the stream's last sequence when the file was opened or swapped in. A query waits for at least
	// that, because an earlier state can have gaps that only a later event accounts for.
	minReadableSeq    atomic.Uint64
	satisfiedRebuilds int

	commitRequested chan struct{}
	indexRequests   chan chan struct{}
	stopped         chan struct{} // closed once the writer has returned
	cancel          context.CancelCauseFunc
	running         sync.WaitGroup

	mu          sync.Mutex
	current     projectorStatus
	awaitedSeqs map[uint64]int // how many queries wait for each
}

type projectorStatus struct {
	progress      store.Progress // as of the last commit
	hasLostEvents bool           // the file holds events that the stream no longer does, and that nobody erased
	err           error          // why the projector has stopped
}

// openProjector opens or creates a file, and starts to apply the log to it.
func (w *worker) openProjector(ctx context.Context, path string) (*projector, error) {
	workerState, _ := w.getState()
	streamState, err := w.Log.GetState(ctx)
	if err != nil {
		return nil, err
	}
	db, err := projection.Open(path, w.Log.ID, streamState.LastSeq)
	if err != nil {
		return nil, err
	}
	progress := db.Progress()
	if err := errors.Join(w.checkLastEvent(ctx, progress), w.eraseQuarantinedFiles(progress)); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	p := &projector{
		worker: w, db: db, path: path, created: progress.LastAppliedSeq == 0, openedAt: time.Now(),
		commitRequested: make(chan struct{}, 1), awaitedSeqs: map[uint64]int{},
		indexRequests: make(chan chan struct{}), stopped: make(chan struct{}),
	}
	p.minReadableSeq.Store(streamState.LastSeq)
	if p.created {
		p.satisfiedRebuilds = workerState.requestedRebuilds
	}
	writer := &batchWriter{projector: p, uncheckedState: &streamState}
	writer.checkMessageCount(progress, progress.LastAppliedSeq+1)
	p.current = projectorStatus{progress: progress, hasLostEvents: writer.hasLostEvents}
	ctx, p.cancel = context.WithCancelCause(ctx)
	p.running.Go(func() {
		defer close(p.stopped)
		err := writer.run(ctx)
		if errors.Is(err, events.ErrNewerFormat) {
			w.Logger.Error("the projection has stopped", "cause", err)
		}
		p.updateStatus(func(status *projectorStatus) { status.err = err })
	})
	return p, nil
}

// checkLastEvent notices a stream that lost its end and has since grown past the projection again.
func (w *worker) checkLastEvent(ctx context.Context, progress store.Progress) error {
	if progress.LastEventHash == "" {
		return nil
	}
	event, err := w.Log.GetEvent(ctx, progress.LastAppliedSeq)
	if stream.IsUnreadable(err) {
		return nil
	}
	if err == nil && events.DeriveID(event.ID) != progress.LastEventHash {
		return fmt.Errorf("sequence %d holds another event: %w", progress.LastAppliedSeq, projection.ErrLost)
	}
	return err
}

// stop returns once the queries in progress have finished and the file is closed.
func (p *projector) stop() {
	p.cancel(nil)
	p.running.Wait()
	_ = p.db.Close()
}

func (p *projector) trustsFile() bool { return p.created && time.Since(p.openedAt) < trustPeriod }

func (p *projector) getStatus() projectorStatus {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.current
}

func (p *projector) updateStatus(change func(*projectorStatus)) {
	p.mu.Lock()
	change(&p.current)
	p.mu.Unlock()
	p.worker.updateState(func(*workerState) {})
}

// awaitSeq has the projector commit as soon as it has applied seq, until done is called.
func (p *projector) awaitSeq(seq uint64) (done func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.awaitedSeqs[seq]++
	select {
	case p.commitRequested <- struct{}{}:
	default:
	}
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.awaitedSeqs[seq]--
		if p.awaitedSeqs[seq] == 0 {
			delete(p.awaitedSeqs, seq)
		}
	}
}

// isAwaited reports whether a query, or a rebuild, waits for a sequence above afterSeq and up to lastSeq.
func (p *projector) isAwaited(afterSeq, lastSeq uint64) bool {
	if seq := p.minReadableSeq.Load(); seq > afterSeq && seq <= lastSeq {
		return true
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for seq := range p.awaitedSeqs {
		if seq > afterSeq && seq <= lastSeq {
			return true
		}
	}
	return false
}
