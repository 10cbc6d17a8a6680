package workers

import (
	"sync"
	"time"
)

// redeliveryTimeout is how long after its retry was due a task is assumed to have gone to another copy of the worker.
const redeliveryTimeout = time.Minute

// taskTracker knows what the broker cannot tell about a consumer's unacknowledged messages: which are in progress,
// and how often each has really failed. The broker's delivery count also includes postponements and restarts.
type taskTracker struct {
	mu    sync.Mutex
	tasks map[uint64]trackedTask // by the message's sequence
}

type trackedTask struct {
	inProgress   bool
	inBackoff    bool
	failureCount int
	retryAt      time.Time
	lastFailure  Retry
}

func newTaskTracker() *taskTracker { return &taskTracker{tasks: map[uint64]trackedTask{}} }

// start marks a task as in progress, unless it already is.
func (t *taskTracker) start(seq uint64) (attempt int, started bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	task := t.tasks[seq]
	if task.inProgress {
		return 0, false
	}
	task.inProgress = true
	t.tasks[seq] = task
	return task.failureCount + 1, true
}

func (t *taskTracker) finish(seq uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.tasks, seq)
}

func (t *taskTracker) requeue(seq uint64, decision retryDecision, now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	task := trackedTask{failureCount: t.tasks[seq].failureCount, inBackoff: decision.failed, retryAt: now.Add(decision.delay)}
	if decision.failed {
		task.failureCount++
	}
	if task.failureCount == 0 {
		delete(t.tasks, seq)
		return
	}
	t.tasks[seq] = task
}

// countInBackoff returns how many tasks failed at their last attempt. It also drops those that were not redelivered.
func (t *taskTracker) countInBackoff(now time.Time) (count int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for seq, task := range t.tasks {
		switch {
		case !task.inProgress && now.Sub(task.retryAt) > redeliveryTimeout:
			delete(t.tasks, seq)
		case task.inBackoff:
			count++
		}
	}
	return count
}
