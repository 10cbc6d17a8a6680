package workers

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookwake/hookwake/events/stream"
)

// Lag is how many tasks a worker has left.
type Lag struct {
	Queue string `json:"queue"`
	// Active tasks are in progress, or will be as soon as the worker reaches them.
	Active int `json:"active"`
	// Waiting tasks have failed and await a retry, or are queued behind one that has.
	Waiting int `json:"waiting"`
}

// GetLag returns how many tasks a worker has left. It changes nothing, so a worker that was never registered has none.
func (q *Queues) GetLag(ctx context.Context, spec Spec) (Lag, error) {
	lag := Lag{Queue: spec.Queue}
	for streamName := range spec.consumerConfigs() {
		consumer, err := q.getConsumer(ctx, streamName, spec.Queue)
		if errors.Is(err, jetstream.ErrConsumerNotFound) {
			continue
		}
		if err != nil {
			return lag, fmt.Errorf("reading consumer %s: %w", spec.Queue, err)
		}
		info := consumer.CachedInfo()
		remaining := int(info.NumPending) + info.NumAckPending
		waiting := q.requestBackoffCount(ctx, info)
		if waiting > 0 && info.Config.MaxAckPending == 1 {
			waiting = remaining
		}
		lag.Active += remaining - waiting
		lag.Waiting += waiting
	}
	return lag, nil
}

func backoffSubject(streamName, queue string) string {
	return "hookwake.backoff." + streamName + "." + queue
}

// requestBackoffCount asks the worker how many of its tasks have failed, because the broker cannot tell those from
// tasks in progress.
func (q *Queues) requestBackoffCount(ctx context.Context, info *jetstream.ConsumerInfo) int {
	if info.NumAckPending == 0 {
		return 0
	}
	count, _ := strconv.Atoi(string(q.requestBackoffState(ctx, info.Stream, info.Name, "")))
	return min(count, info.NumAckPending)
}

// requestBackoffState returns the worker's response, or nil if there is none.
func (q *Queues) requestBackoffState(ctx context.Context, streamName, queue, request string) []byte {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	reply, err := stream.Call(ctx, q.Log.Conn, func(ctx context.Context) (*nats.Msg, error) {
		return q.Log.Conn.RequestWithContext(ctx, backoffSubject(streamName, queue), []byte(request))
	})
	if err != nil {
		return nil
	}
	return reply.Data
}

// HasProcessed reports whether a worker has finished with every event up to a sequence.
func (q *Queues) HasProcessed(ctx context.Context, queue string, seq uint64) bool {
	consumer, err := q.getConsumer(ctx, stream.EventsName, queue)
	return err == nil && q.isConsumerPast(ctx, consumer.CachedInfo(), seq)
}

// isConsumerPast looks for undelivered events in the log. It ignores NumPending, which is zero while the consumer
// starts, and is raised only after an append is acked.
func (q *Queues) isConsumerPast(ctx context.Context, info *jetstream.ConsumerInfo, seq uint64) bool {
	if info.AckFloor.Stream >= seq {
		return true
	}
	if info.NumAckPending > 0 {
		return false
	}
	for _, subject := range info.Config.FilterSubjects {
		undelivered, err := q.Log.GetNextMessage(ctx, info.Delivered.Stream+1, subject)
		if errors.Is(err, stream.ErrMissing) {
			continue
		}
		if err != nil || undelivered.Seq <= seq {
			return false
		}
	}
	return true
}

// HasActiveConsumer reports whether a copy of the worker is pulling a job, or has one in progress.
func (q *Queues) HasActiveConsumer(ctx context.Context, spec Spec) (bool, error) {
	consumer, err := q.getConsumer(ctx, stream.JobsName, spec.Queue)
	if err != nil {
		return false, fmt.Errorf("reading consumer %s: %w", spec.Queue, err)
	}
	info := consumer.CachedInfo()
	return info.NumWaiting+info.NumAckPending > 0, nil
}
