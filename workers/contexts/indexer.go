package contexts

import (
	"context"
	"errors"
	"time"

	"github.com/hookwake/hookwake/store/projection"
)

const (
	// indexDelay is the time between two steps of indexing while events arrive. Each step costs a commit.
	indexDelay = 2 * time.Second
	// indexStepTime bounds how long a step delays an event.
	indexStepTime = 30 * time.Millisecond
	// indexRetryDelay applies after a write error, such as a full disk.
	indexRetryDelay = time.Minute
)

// indexSchedule says when the writer next adds pages to the recall index.
type indexSchedule struct {
	timer       *time.Timer
	isScheduled bool
	lastEventAt time.Time
	waiters     []chan struct{} // closed once the index is complete, or cannot be written
}

// newIndexSchedule schedules one step, for what an earlier process has left.
func newIndexSchedule() *indexSchedule {
	return &indexSchedule{timer: time.NewTimer(idleCommitDelay), isScheduled: true}
}

func (s *indexSchedule) scheduleStep(delay time.Duration) {
	s.timer.Reset(delay)
	s.isScheduled = true
}

// recordEvent is called after each event is applied.
func (s *indexSchedule) recordEvent() {
	s.lastEventAt = time.Now()
	if !s.isScheduled {
		s.scheduleStep(indexDelay)
	}
}

func (s *indexSchedule) addWaiter(done chan struct{}) {
	s.waiters = append(s.waiters, done)
	s.scheduleStep(0)
}

func (s *indexSchedule) releaseWaiters() {
	for _, done := range s.waiters {
		close(done)
	}
	s.waiters = nil
}

// waitForIndex delays a recall while much is unindexed, since each query would otherwise index all of that in memory.
func (p *projector) waitForIndex(ctx context.Context) {
	if hasBacklog, _ := p.db.HasIndexBacklog(); !hasBacklog { // the query reports the same error
		return
	}
	done := make(chan struct{})
	select {
	case p.indexRequests <- done:
		<-done // the writer also closes it when it stops
	case <-p.stopped:
	case <-ctx.Done():
	}
}

// runIndexStep commits the batch and indexes some pages. Steps follow each other without delay only while the log is
// idle or a query waits.
func (w *batchWriter) runIndexStep(schedule *indexSchedule) error {
	if err := w.commit(); err != nil {
		return err
	}
	w.batchCount = 0 // no event is the cause of a failure from here on
	isComplete, err := w.db.IndexPages(indexStepTime)
	switch {
	case errors.Is(err, projection.ErrCorrupt):
		return err
	case err != nil: // queries work without the index, so the projector continues
		w.worker.Logger.Warn("writing the recall index failed, and will be retried", "cause", err)
		schedule.scheduleStep(indexRetryDelay)
		schedule.releaseWaiters()
	case isComplete:
		schedule.isScheduled = false
		schedule.releaseWaiters()
	case len(schedule.waiters) > 0, time.Since(schedule.lastEventAt) > idleCommitDelay:
		schedule.scheduleStep(0)
	default:
		schedule.scheduleStep(indexDelay)
	}
	return nil
}
