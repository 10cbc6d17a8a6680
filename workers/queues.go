package workers

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookwake/hookwake/events/stream"
)

const (
	// ackWait is how soon the task of a killed worker is redelivered. A running worker keeps extending it.
	ackWait = 3 * time.Second
	// subjectFullMessage is in the broker's error when a job is already queued.
	subjectFullMessage = "maximum messages per subject exceeded"
	manualSuffix       = "-retry"
)

// Queues are the job queues and dead letters beside a log.
type Queues struct {
	Log    *stream.Log
	Logger *slog.Logger

	deadLetters jetstream.Stream
}

// job is a message in a queue.
type job struct {
	EventSeq uint64 `json:"event"`
	Manual   bool   `json:"manual,omitempty"`
}

// OpenQueues creates the streams if they do not exist.
func OpenQueues(ctx context.Context, log *stream.Log, logger *slog.Logger) (*Queues, error) {
	_, err := log.EnsureStream(ctx, jetstream.StreamConfig{
		Name: stream.JobsName, Subjects: []string{"hookwake.jobs.>"}, Retention: jetstream.WorkQueuePolicy,
		MaxMsgsPerSubject: 1, Discard: jetstream.DiscardNew, DiscardNewPerSubject: true,
	})
	if err != nil {
		return nil, err
	}
	deadLetters, err := log.EnsureStream(ctx, jetstream.StreamConfig{Name: stream.DeadLettersName, Subjects: []string{deadLetterPrefix + ">"}})
	return &Queues{Log: log, Logger: logger, deadLetters: deadLetters}, err
}

func jobSubjectPrefix(queue string) string { return "hookwake.jobs." + queue + "." }

// Enqueue adds the event at a sequence to a queue, unless it is already there.
func (q *Queues) Enqueue(ctx context.Context, queue string, eventSeq uint64) error {
	return q.enqueueJob(ctx, queue, job{EventSeq: eventSeq})
}

func (q *Queues) enqueueJob(ctx context.Context, queue string, queued job) error {
	data, err := json.Marshal(queued)
	if err != nil {
		return err
	}
	subject := jobSubjectPrefix(queue) + strconv.FormatUint(queued.EventSeq, 10)
	if queued.Manual {
		subject += manualSuffix // the job that failed may not have left the queue yet
	}
	err = q.publishMessage(ctx, subject, data)
	if err != nil && !strings.Contains(err.Error(), subjectFullMessage) {
		return fmt.Errorf("adding a job to queue %s: %w", queue, err)
	}
	return nil
}

func (q *Queues) publishMessage(ctx context.Context, subject string, data []byte) error {
	return q.Log.Conn.Do(ctx, func(ctx context.Context) error {
		_, err := q.Log.JetStream.Publish(ctx, subject, data)
		return err
	})
}

// ListQueuedSeqs returns the sequences of the events in a queue, in order.
func (q *Queues) ListQueuedSeqs(ctx context.Context, queue string) ([]uint64, error) {
	prefix := jobSubjectPrefix(queue)
	info, err := stream.CallAPI(ctx, q.Log.Conn, func(ctx context.Context) (*jetstream.StreamInfo, error) {
		jobs, err := q.Log.JetStream.Stream(ctx, stream.JobsName)
		if err != nil {
			return nil, err
		}
		return jobs.Info(ctx, jetstream.WithSubjectFilter(prefix+"*"))
	})
	if err != nil {
		return nil, err
	}
	var seqs []uint64
	for subject := range info.State.Subjects {
		number := strings.TrimSuffix(strings.TrimPrefix(subject, prefix), manualSuffix)
		if seq, err := strconv.ParseUint(number, 10, 64); err == nil {
			seqs = append(seqs, seq)
		}
	}
	slices.Sort(seqs)
	return slices.Compact(seqs), nil
}

// RegisterConsumers creates a worker's consumers if they do not exist. From then on no event for it is missed, whether or not
// it runs. Only the worker itself changes an existing consumer, so that processes of different releases do not compete.
func (q *Queues) RegisterConsumers(ctx context.Context, spec Spec) error {
	for streamName, config := range spec.consumerConfigs() {
		consumer, err := q.getConsumer(ctx, streamName, spec.Queue)
		if err == nil && streamName == stream.EventsName {
			err = q.deleteIfAheadOfLog(ctx, consumer.CachedInfo())
		}
		if errors.Is(err, jetstream.ErrConsumerNotFound) {
			_, err = q.putConsumer(ctx, streamName, config)
		}
		if err != nil {
			return fmt.Errorf("registering consumer %s: %w", spec.Queue, err)
		}
	}
	return nil
}

// deleteIfAheadOfLog deletes a consumer that would skip the sequences that a truncated stream assigns again. It then
// returns jetstream.ErrConsumerNotFound.
func (q *Queues) deleteIfAheadOfLog(ctx context.Context, info *jetstream.ConsumerInfo) error {
	state, err := q.Log.GetState(ctx)
	if err != nil || info.Delivered.Stream <= state.LastSeq {
		return err
	}
	_, err = stream.CallAPI(ctx, q.Log.Conn, func(ctx context.Context) (struct{}, error) {
		return struct{}{}, q.Log.JetStream.DeleteConsumer(ctx, info.Stream, info.Name)
	})
	if err != nil {
		return err
	}
	return jetstream.ErrConsumerNotFound
}

// consumerConfigs returns the worker's consumers by the name of their stream.
func (s Spec) consumerConfigs() map[string]jetstream.ConsumerConfig {
	jobs := jetstream.ConsumerConfig{Durable: s.Queue, AckWait: ackWait, MaxAckPending: -1, FilterSubject: jobSubjectPrefix(s.Queue) + "*"}
	if s.Ordered {
		jobs.MaxAckPending = 1
	}
	configs := map[string]jetstream.ConsumerConfig{stream.JobsName: jobs}
	if len(s.Subjects) > 0 {
		subscribed := jetstream.ConsumerConfig{Durable: s.Queue, AckWait: ackWait, MaxAckPending: -1, FilterSubjects: s.Subjects}
		if !s.DeliverExisting {
			subscribed.DeliverPolicy = jetstream.DeliverNewPolicy
		}
		configs[stream.EventsName] = subscribed
	}
	return configs
}

// ensureConsumers returns a worker's consumers, after creating them or updating their subjects.
func (q *Queues) ensureConsumers(ctx context.Context, spec Spec) ([]jetstream.Consumer, error) {
	var consumers []jetstream.Consumer
	for streamName, config := range spec.consumerConfigs() {
		consumer, err := q.getConsumer(ctx, streamName, spec.Queue)
		outdated := err == nil && !slices.Equal(consumer.CachedInfo().Config.FilterSubjects, config.FilterSubjects)
		if outdated || errors.Is(err, jetstream.ErrConsumerNotFound) {
			consumer, err = q.putConsumer(ctx, streamName, config)
		}
		if err != nil {
			return nil, fmt.Errorf("opening consumer %s: %w", spec.Queue, err)
		}
		consumers = append(consumers, consumer)
	}
	return consumers, nil
}

func (q *Queues) getConsumer(ctx context.Context, streamName, queue string) (jetstream.Consumer, error) {
	return stream.CallAPI(ctx, q.Log.Conn, func(ctx context.Context) (jetstream.Consumer, error) {
		return q.Log.JetStream.Consumer(ctx, streamName, queue)
	})
}

func (q *Queues) putConsumer(ctx context.Context, streamName string, config jetstream.ConsumerConfig) (jetstream.Consumer, error) {
	return stream.CallAPI(ctx, q.Log.Conn, func(ctx context.Context) (jetstream.Consumer, error) {
		return q.Log.JetStream.CreateOrUpdateConsumer(ctx, streamName, config)
	})
}
