package stream

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/backoff"
)

const (
	// pullExpiry is how often a reader with nothing to read repeats its request.
	pullExpiry   = 20 * time.Second
	pullMessages = 256
	pullBytes    = 4 << 20
	// readRetryTimeout is longer than a cluster's leader election.
	readRetryTimeout = 30 * time.Second
	// deliveryTimeout is how long a reader waits for a message before it checks that the next one exists.
	deliveryTimeout = time.Second
	unboundedSeq    = math.MaxUint64 - 1
)

var readBackoff = backoff.Policy{Initial: 10 * time.Millisecond, Max: 2 * time.Second, Multiplier: 1.5}

var (
	errScanComplete = errors.New("the scan is complete")
	// errInterrupted marks a failure that a new consumer may not have.
	errInterrupted = errors.New("the broker stopped delivering")
)

// PullOptions configure one request to a consumer, which ends with ctx, on a disconnect, or once cancel is called.
// Readers make each request themselves, because the client library's iterator waits forever for one that was lost.
func (l *Log) PullOptions(ctx context.Context) (options []jetstream.FetchOpt, cancel func()) {
	// The loss of a single server ends the connection, so an idle daemon needs no frequent heartbeat.
	heartbeat := pullExpiry / 3
	if l.Conn.ConnectedClusterName() != "" {
		heartbeat = 2 * time.Second
	}
	// The deadline becomes the request's expiry, and the caller's could be too short for a heartbeat.
	request, cancelRequest := context.WithTimeout(context.WithoutCancel(ctx), pullExpiry)
	unlinkCaller := context.AfterFunc(ctx, cancelRequest)
	unlinkEpoch := context.AfterFunc(l.Conn.currentEpoch(), cancelRequest)
	return []jetstream.FetchOpt{jetstream.FetchContext(request), jetstream.FetchHeartbeat(heartbeat)}, func() {
		unlinkCaller()
		unlinkEpoch()
		cancelRequest()
	}
}

// Follow passes every message from fromSeq on to handleMessage, in order, until ctx ends or handleMessage fails.
func (l *Log) Follow(ctx context.Context, fromSeq uint64, handleMessage func(RawMessage) error) error {
	return l.read(ctx, cursor{nextSeq: fromSeq, lastSeq: unboundedSeq}, handleMessage)
}

// cursor says what to read, and how far reading has come.
type cursor struct {
	nextSeq, lastSeq uint64
	headersOnly      bool
	// handleMissing, if set, receives the sequences that the broker skips. The broker does so silently, whether they
	// were erased, fail their checksum or cannot be read, so counting is the only way to know.
	handleMissing func(events.Range)
}

// skipTo advances to seq, or to just after lastSeq.
func (c *cursor) skipTo(seq uint64) {
	seq = min(seq, c.lastSeq+1)
	if seq > c.nextSeq && c.handleMissing != nil {
		c.handleMissing(events.Range{First: c.nextSeq, Last: seq - 1})
	}
	c.nextSeq = max(c.nextSeq, seq)
}

type reader struct {
	cursor
	log            *Log
	handleMessage  func(RawMessage) error
	deliveredCount uint64 // by the current consumer
	failureCount   int    // since the last success
	firstFailureAt time.Time
}

// read uses an ephemeral consumer, and continues with a new one whenever that fails.
func (l *Log) read(ctx context.Context, position cursor, handleMessage func(RawMessage) error) error {
	position.nextSeq = max(1, position.nextSeq)
	if position.nextSeq == 1 {
		l.verifyFiles(ctx)
	}
	r := &reader{cursor: position, log: l, handleMessage: handleMessage}
	for {
		err := r.consume(ctx)
		if errors.Is(err, errScanComplete) {
			r.skipTo(r.lastSeq + 1)
			return nil
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if !errors.Is(err, errInterrupted) || errors.Is(err, jetstream.ErrStreamNotFound) || errors.Is(err, ErrReplaced) {
			return err
		}
		if l.Conn.IsClosed() {
			return interruptedError(nats.ErrConnectionClosed)
		}
		if r.failureCount == 0 {
			r.firstFailureAt = time.Now()
		}
		r.failureCount++
		if time.Since(r.firstFailureAt) > readRetryTimeout {
			return err
		}
		if err := readBackoff.Wait(ctx, r.failureCount); err != nil {
			return err
		}
	}
}

func interruptedError(cause error) error { return fmt.Errorf("%w: %w", errInterrupted, cause) }

// seekReadable advances to the next message that the broker can read, and reports whether there is one.
func (r *reader) seekReadable(ctx context.Context) (found bool, err error) {
	seq, err := r.log.FirstReadable(ctx, r.nextSeq)
	missing := errors.Is(err, ErrMissing)
	switch {
	case missing && r.lastSeq == unboundedSeq:
		return false, nil
	case missing, err == nil && seq > r.lastSeq:
		return false, errScanComplete
	case err != nil:
		return false, interruptedError(err)
	}
	r.skipTo(seq)
	return true, nil
}

func (r *reader) consume(ctx context.Context) error {
	if _, err := r.seekReadable(ctx); err != nil {
		return err
	}
	epoch := r.log.Conn.currentEpoch()
	consumer, err := CallAPI(ctx, r.log.Conn, func(ctx context.Context) (jetstream.Consumer, error) {
		return r.log.JetStream.CreateConsumer(ctx, EventsName, jetstream.ConsumerConfig{
			DeliverPolicy: jetstream.DeliverByStartSequencePolicy, OptStartSeq: r.nextSeq, HeadersOnly: r.headersOnly,
			AckPolicy: jetstream.AckNonePolicy, Replicas: 1, MemoryStorage: true, InactiveThreshold: 30 * time.Second,
		})
	})
	if err != nil {
		return interruptedError(err)
	}
	defer r.deleteConsumer(ctx, consumer)
	r.deliveredCount = 0
	for {
		if epoch.Err() != nil { // the consumer was in the memory of a server that has stopped
			return interruptedError(nats.ErrDisconnected)
		}
		countBefore := r.deliveredCount
		if err := r.pullMessages(ctx, consumer); err != nil {
			return err
		}
		if r.deliveredCount > countBefore {
			continue
		}
		// An empty fetch is valid only if the stream has no readable message at or after r.nextSeq.
		found, err := r.seekReadable(ctx)
		if err != nil {
			return err
		}
		if found {
			return interruptedError(fmt.Errorf("sequence %d was not delivered", r.nextSeq))
		}
		r.failureCount = 0
	}
}

// deleteConsumer does not wait for the inactivity threshold, because a stream may have a limit on its consumers.
func (r *reader) deleteConsumer(ctx context.Context, consumer jetstream.Consumer) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = r.log.Conn.Do(ctx, func(ctx context.Context) error { return r.log.stream.DeleteConsumer(ctx, consumer.CachedInfo().Name) })
}

// pullMessages handles the messages of one pull request.
func (r *reader) pullMessages(ctx context.Context, consumer jetstream.Consumer) error {
	options, cancel := r.log.PullOptions(ctx)
	defer cancel()
	count := pullMessages
	if serverLimit := consumer.CachedInfo().Config.MaxRequestBatch; serverLimit > 0 {
		count = min(count, serverLimit)
	}
	batch, err := consumer.Fetch(count, append(options, jetstream.FetchMaxBytes(pullBytes))...)
	if err != nil {
		return interruptedError(err)
	}
	timeout := time.NewTimer(deliveryTimeout)
	defer timeout.Stop()
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-timeout.C:
			// The awaited message may be erased or unreadable, and a consumer never passes a block that it cannot read.
			awaitedSeq := r.nextSeq
			if _, err := r.seekReadable(ctx); err != nil {
				return err
			}
			if r.nextSeq > awaitedSeq {
				return interruptedError(fmt.Errorf("sequence %d cannot be read", awaitedSeq))
			}
		case message, open := <-batch.Messages():
			if !open {
				if err := batch.Error(); err != nil {
					return interruptedError(err)
				}
				return nil
			}
			if err := r.processMessage(message); err != nil {
				return err
			}
			timeout.Reset(deliveryTimeout)
		}
	}
}

func (r *reader) processMessage(message jetstream.Msg) error {
	metadata, err := message.Metadata()
	if err != nil {
		return err
	}
	seq := metadata.Sequence.Stream
	r.deliveredCount++
	if metadata.Sequence.Consumer != r.deliveredCount {
		return interruptedError(fmt.Errorf("a delivery before sequence %d was lost", seq))
	}
	r.skipTo(seq)
	if seq > r.lastSeq {
		return errScanComplete
	}
	r.nextSeq = seq + 1
	r.failureCount = 0
	if err := r.handleMessage(RawMessage{Seq: seq, Data: message.Data()}); err != nil {
		return err
	}
	if seq == r.lastSeq {
		return errScanComplete
	}
	return nil
}
