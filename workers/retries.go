package workers

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"time"

	"github.com/hookwake/hookwake/events/redact"
	"github.com/hookwake/hookwake/events/stream"
)

// failuresRequest is the body of a request on a backoff subject that asks for the failures instead of their count.
const failuresRequest = "failures"

// Retry is a queued job that has failed, or that is queued behind one that has.
type Retry struct {
	EventSeq uint64 `json:"event"`
	// The other fields are zero for a job that has not been attempted.
	Attempts int       `json:"attempts"`
	Error    string    `json:"error"`
	FailedAt time.Time `json:"failed_at"`
}

// ListRetries returns the jobs in a queue, oldest first, if its worker reports that one of them awaits a retry.
func (q *Queues) ListRetries(ctx context.Context, spec Spec) ([]Retry, error) {
	seqs, err := q.ListQueuedSeqs(ctx, spec.Queue)
	if err != nil || len(seqs) == 0 {
		return nil, err
	}
	var failures []Retry
	// A worker that is not running, or is of an older release, reports no failures.
	_ = json.Unmarshal(q.requestBackoffState(ctx, stream.JobsName, spec.Queue, failuresRequest), &failures)
	if len(failures) == 0 {
		return nil, nil
	}
	retries := make([]Retry, len(seqs))
	for i, seq := range seqs {
		retries[i].EventSeq = seq
		if index := slices.IndexFunc(failures, func(failure Retry) bool { return failure.EventSeq == seq }); index >= 0 {
			retries[i] = failures[index]
		}
	}
	return retries, nil
}

// encodeBackoffState returns the response to a request on the backoff subject.
func (t *taskTracker) encodeBackoffState(request string, now time.Time) []byte {
	count := t.countInBackoff(now)
	if request != failuresRequest {
		return []byte(strconv.Itoa(count))
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	var failures []Retry
	for _, task := range t.tasks {
		if task.inBackoff {
			failures = append(failures, task.lastFailure)
		}
	}
	slices.SortFunc(failures, func(a, b Retry) int { return cmp.Compare(a.EventSeq, b.EventSeq) })
	const maxReportedFailures = 20 // keeps the response within one message
	encoded, _ := json.Marshal(failures[:min(len(failures), maxReportedFailures)])
	return encoded
}

// recordFailure keeps the error of a task that has just been requeued.
func (t *taskTracker) recordFailure(seq uint64, failed Task, cause error, now time.Time) {
	const maxReportedLength = 1 << 10
	text := redact.Text(cause.Error())
	t.mu.Lock()
	defer t.mu.Unlock()
	task := t.tasks[seq]
	task.lastFailure = Retry{EventSeq: failed.Event.Seq, Attempts: failed.Attempt, Error: text[:min(len(text), maxReportedLength)], FailedAt: now}
	t.tasks[seq] = task
}
