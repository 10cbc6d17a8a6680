// Package workers holds the loop that consumes, retries and dead-letters for the workers that handle events.
//
// A worker receives events from the subjects that it subscribes to, and from its own job queue. A job is only a
// reference to an event, so queues hold nothing of a conversation.
package workers

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/backoff"
	"github.com/hookwake/hookwake/events/stream"
	"github.com/hookwake/hookwake/store"
)

const (
	initialRetryDelay     = 250 * time.Millisecond
	unavailableRetryDelay = 500 * time.Millisecond
)

// Task is one delivery of an event to a handler.
type Task struct {
	Event events.Event
	// Attempt is 1 plus the number of times that the task has failed in this process. Postponements, waits for
	// the broker or the contexts worker, and shutdowns are not failures.
	Attempt int
	// DeliveryCount is how often the broker has delivered the task, for whatever reason, from 1.
	DeliveryCount int
	Manual        bool // requested with `hookwake dead retry`
}

// Spec says what a worker consumes and how its failures are retried.
type Spec struct {
	Name     string   // as dead letters show it
	Queue    string   // names its consumers and its jobs; copies of a worker share it
	Subjects []string // the events that it handles
	// DeliverExisting gives a new consumer the events that are already in the stream. Workers that cause effects leave it
	// off, and start at the end.
	DeliverExisting bool
	// Ordered delivers one job at a time among all copies, and none while the first waits for a retry.
	Ordered     bool
	Concurrency int // how many tasks one process runs at once; 0 means 1

	MaxAttempts int           // dead-letter after this many failures, or
	MaxRetryAge time.Duration // at the first failure of a task that is this old
	MaxBackoff  time.Duration
}

// Handler handles a task. Delivery is at least once, so it must be idempotent. An error is retried with backoff
// unless it is marked with Permanent. When ctx ends, the task returns to its queue.
type Handler func(ctx context.Context, task Task) error

type permanentError struct{ error }

func (e permanentError) Unwrap() error { return e.error }

// Permanent marks an error that retrying cannot fix. The task is dead-lettered at once.
func Permanent(err error) error { return permanentError{err} }

type delayedError struct {
	error
	delay time.Duration
}

func (e delayedError) Unwrap() error { return e.error }

// RetryAfter marks an error with the delay before the next attempt.
func RetryAfter(delay time.Duration, err error) error { return delayedError{err, delay} }

var errPostponed = errors.New("postponed")

// Postpone returns a task to its queue for a time. That is not a failure, and never ends in a dead letter.
func Postpone(delay time.Duration) error { return delayedError{errPostponed, delay} }

// IsUnavailable reports whether err only means that the broker or the contexts worker did not answer.
func IsUnavailable(err error) bool {
	return errors.Is(err, store.ErrUnavailable) || errors.Is(err, stream.ErrUnavailable)
}

// IsLastAttempt reports whether a failure of this attempt, at a task of this age, would be final.
func (s Spec) IsLastAttempt(attempt int, age time.Duration) bool {
	return s.MaxAttempts > 0 && attempt >= s.MaxAttempts || s.MaxRetryAge > 0 && age >= s.MaxRetryAge
}

// retryDecision is what becomes of a task whose handler returned an error.
type retryDecision struct {
	delay      time.Duration
	failed     bool // the attempt counts
	deadLetter bool
}

func (s Spec) decideRetry(err error, attempt int, age time.Duration) retryDecision {
	delayed, _ := errors.AsType[delayedError](err)
	_, permanent := errors.AsType[permanentError](err)
	switch {
	case errors.Is(err, errPostponed):
		return retryDecision{delay: delayed.delay}
	case IsUnavailable(err), errors.Is(err, events.ErrNewerFormat):
		return retryDecision{delay: unavailableRetryDelay}
	case permanent, s.IsLastAttempt(attempt, age):
		return retryDecision{failed: true, deadLetter: true}
	case delayed.delay > 0:
		return retryDecision{delay: delayed.delay, failed: true}
	}
	return retryDecision{delay: backoff.Policy{Initial: initialRetryDelay, Max: s.MaxBackoff}.Delay(attempt), failed: true}
}

// callWithRecover turns a panic into a permanent error, so that one event cannot stop the others.
func (h Handler) callWithRecover(ctx context.Context, task Task) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = Permanent(fmt.Errorf("panic: %v", cause))
		}
	}()
	return h(ctx, task)
}
