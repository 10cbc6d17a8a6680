package workers

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/hookwake/hookwake/events/stream"
)

// Run handles a worker's tasks until ctx ends, and returns once those in progress have stopped.
func (q *Queues) Run(ctx context.Context, spec Spec, handler Handler) error {
	consumers, err := q.ensureConsumers(ctx, spec)
	if err != nil {
		return err
	}
	semaphore := make(chan struct{}, max(1, spec.Concurrency))
	group, ctx := errgroup.WithContext(ctx)
	for _, consumer := range consumers {
		loop := &consumerLoop{Queues: q, spec: spec, handler: handler, semaphore: semaphore, tracker: newTaskTracker()}
		group.Go(func() error { return loop.consume(ctx, consumer) })
	}
	return group.Wait()
}

// consumerLoop serves one consumer.
type consumerLoop struct {
	*Queues
	spec      Spec
	handler   Handler
	semaphore chan struct{}
	tracker   *taskTracker
}

func (l *consumerLoop) consume(ctx context.Context, consumer jetstream.Consumer) error {
	info := consumer.CachedInfo()
	subscription, err := l.Log.Conn.Subscribe(backoffSubject(info.Stream, info.Name), func(request *nats.Msg) {
		_ = request.Respond(l.tracker.encodeBackoffState(string(request.Data), time.Now()))
	})
	if err != nil {
		return err
	}
	defer func() { _ = subscription.Unsubscribe() }()
	var running sync.WaitGroup
	defer running.Wait()
	for {
		message, err := l.pullMessage(ctx, consumer)
		if err != nil {
			return fmt.Errorf("consuming queue %s: %w", l.spec.Queue, err)
		}
		metadata, err := message.Metadata()
		if err != nil {
			return err
		}
		attempt, started := l.tracker.start(metadata.Sequence.Stream)
		if !started {
			continue // a restart of the broker outlasted the ack deadline of a task in progress
		}
		stopExtending := extendAckDeadline(message)
		l.semaphore <- struct{}{}
		running.Go(func() {
			defer func() { <-l.semaphore }()
			task, err := l.runTask(ctx, message, metadata, attempt)
			stopExtending()
			l.reportResult(ctx, message, metadata, task, err)
		})
	}
}

// pullMessage waits for a consumer's next message.
func (l *consumerLoop) pullMessage(ctx context.Context, consumer jetstream.Consumer) (jetstream.Msg, error) {
	for {
		message, err := stream.Call(ctx, l.Log.Conn, func(ctx context.Context) (jetstream.Msg, error) {
			options, cancel := l.Log.PullOptions(ctx)
			defer cancel()
			return consumer.Next(options...)
		})
		expired := errors.Is(err, nats.ErrTimeout) || errors.Is(err, context.DeadlineExceeded)
		interrupted := errors.Is(err, jetstream.ErrConsumerLeadershipChanged) || errors.Is(err, jetstream.ErrServerShutdown)
		if !expired && !interrupted || ctx.Err() != nil {
			return message, err
		}
	}
}

// extendAckDeadline keeps the broker from redelivering a message until stop is called.
func extendAckDeadline(message jetstream.Msg) (stop func()) {
	done := make(chan struct{})
	go func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(ackWait / 3):
				_ = message.InProgress()
			}
		}
	}()
	return func() { close(done) }
}

// runTask loads a message's event and calls the handler.
func (l *consumerLoop) runTask(ctx context.Context, message jetstream.Msg, metadata *jetstream.MsgMetadata, attempt int) (Task, error) {
	task := Task{Attempt: attempt, DeliveryCount: int(metadata.NumDelivered)}
	queued := job{EventSeq: metadata.Sequence.Stream}
	var err error
	if metadata.Stream == stream.EventsName {
		task.Event, err = l.Log.Unpack(ctx, stream.RawMessage{Seq: queued.EventSeq, Data: message.Data()})
	} else {
		err = json.Unmarshal(message.Data(), &queued)
		if err == nil {
			task.Event, err = l.Log.GetEvent(ctx, queued.EventSeq)
		}
	}
	task.Event.Seq = queued.EventSeq
	task.Manual = queued.Manual
	switch {
	case errors.Is(err, stream.ErrMissing):
		return task, nil // its session was forgotten or archived
	case errors.Is(err, stream.ErrCorrupt):
		return task, Permanent(err)
	case err != nil:
		return task, err
	}
	return task, l.handler.callWithRecover(ctx, task)
}

// reportResult acks, naks or dead-letters a message. If the broker does not receive that, it redelivers the message.
func (l *consumerLoop) reportResult(ctx context.Context, message jetstream.Msg, metadata *jetstream.MsgMetadata, task Task, cause error) {
	seq := metadata.Sequence.Stream
	if cause == nil {
		l.tracker.finish(seq)
		_ = message.Ack()
		return
	}
	var decision retryDecision
	if ctx.Err() == nil {
		decision = l.spec.decideRetry(cause, task.Attempt, time.Since(metadata.Timestamp))
	}
	switch {
	case decision.deadLetter:
		err := l.publishDeadLetter(ctx, l.spec, task, cause)
		if err == nil {
			l.tracker.finish(seq)
			_ = message.Ack()
			return
		}
		l.Logger.Error("publishing a dead letter", "worker", l.spec.Queue, "error", err)
		decision = retryDecision{delay: time.Second}
	case decision.failed:
		l.Logger.Warn("a job will be retried", "worker", l.spec.Queue, "attempt", task.Attempt, "in", decision.delay, "error", cause)
	}
	l.tracker.requeue(seq, decision, time.Now())
	if decision.failed {
		l.tracker.recordFailure(seq, task, cause, time.Now())
	}
	_ = message.NakWithDelay(decision.delay)
}
