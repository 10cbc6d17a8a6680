package stream_test

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/broker/brokertest"
	"github.com/hookwake/hookwake/events/stream"
)

const eventCount = 1000 // several pulls' worth

var check = brokertest.Check

func appendEvents(t *testing.T, log *stream.Log) {
	t.Helper()
	var batch []events.Event
	for i := range eventCount {
		batch = append(batch, events.New(events.Probe, strconv.Itoa(i), "session", events.Marker{}))
	}
	_, err := log.Append(t.Context(), batch...)
	check(t, err)
}

// startFilledLog returns a log on a broker of its own, and a context that ends a test which hangs.
func startFilledLog(t *testing.T) (context.Context, *stream.Log, jetstream.Stream) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Second)
	t.Cleanup(cancel)
	log, _ := brokertest.StartEmbedded(t, t.TempDir())
	appendEvents(t, log)
	handle, err := log.JetStream.Stream(ctx, stream.EventsName)
	check(t, err)
	return ctx, log, handle
}

func listConsumers(ctx context.Context, handle jetstream.Stream) (names []string) {
	for name := range handle.ConsumerNames(ctx).Name() {
		names = append(names, name)
	}
	return names
}

func TestEvents_RecoversFromConsumerFaults(t *testing.T) {
	faults := map[string]func(ctx context.Context, handle jetstream.Stream, consumer string) error{
		// The broker does so to a reader that pauses, as one that prints into a pager does.
		"the consumer is removed": func(ctx context.Context, handle jetstream.Stream, consumer string) error {
			return handle.DeleteConsumer(ctx, consumer)
		},
		"some deliveries are lost": func(ctx context.Context, handle jetstream.Stream, consumer string) error {
			return divertMessages(ctx, handle, consumer, 3)
		},
		"the last deliveries are lost": func(ctx context.Context, handle jetstream.Stream, consumer string) error {
			return divertMessages(ctx, handle, consumer, eventCount)
		},
	}
	for name, injectFault := range faults {
		t.Run(name, func(t *testing.T) {
			if testing.Short() && name == "the last deliveries are lost" {
				t.Skip("waits for a pull request to expire")
			}
			ctx, log, handle := startFilledLog(t)
			var seqs []uint64
			check(t, log.ScanEvents(ctx, stream.ScanOptions{}, func(event events.Event) error {
				seqs = append(seqs, event.Seq)
				if len(seqs) > 1 {
					return nil
				}
				return injectFault(ctx, handle, listConsumers(ctx, handle)[0])
			}))
			if len(seqs) != eventCount || !slices.IsSorted(seqs) {
				t.Errorf("read %d of %d events: %v", len(seqs), eventCount, seqs)
			}
			if remaining := listConsumers(ctx, handle); len(remaining) > 0 {
				t.Errorf("the scan left the consumers %v", remaining)
			}
		})
	}
}

// divertMessages takes messages that were meant for a consumer's reader.
func divertMessages(ctx context.Context, handle jetstream.Stream, name string, count int) error {
	consumer, err := handle.Consumer(ctx, name)
	if err != nil {
		return err
	}
	batch, err := consumer.Fetch(count, jetstream.FetchMaxWait(time.Second))
	if err != nil {
		return err
	}
	if <-batch.Messages() == nil {
		return errors.New("no message was left to divert")
	}
	for range batch.Messages() {
		continue
	}
	return nil
}

func TestEvents_EndsWhenLastEventsAreErased(t *testing.T) {
	ctx, log, _ := startFilledLog(t)
	erased := events.NewRanges(eventCount-9, eventCount-1, eventCount)
	readCount := 0
	var missing events.Ranges
	check(t, log.ScanEvents(ctx, stream.ScanOptions{OnMissing: func(gap events.Range) { missing = append(missing, gap) }}, func(events.Event) error {
		readCount++
		if readCount > 1 {
			return nil
		}
		return log.Erase(ctx, erased, nil)
	}))
	if readCount != eventCount-3 || !slices.Equal(missing, erased) {
		t.Errorf("read %d events and missed %v", readCount, missing)
	}
}

func TestEvents_FailsIfStreamIsReplaced(t *testing.T) {
	ctx, log, _ := startFilledLog(t)
	err := log.ScanEvents(ctx, stream.ScanOptions{}, func(event events.Event) error {
		if event.Seq > 1 {
			return nil
		}
		check(t, log.JetStream.DeleteStream(ctx, stream.EventsName))
		_, err := stream.Open(ctx, log.Conn, log.Host, 1)
		return err
	})
	if !errors.Is(err, stream.ErrReplaced) {
		t.Errorf("error = %v", err)
	}
}

func TestAudit_WorksUnderShortDeadline(t *testing.T) {
	ctx, log, _ := startFilledLog(t)
	ctx, cancel := context.WithTimeout(ctx, stream.PullExpiry/2)
	defer cancel()
	if missing, err := log.FindMissingSeqs(ctx, eventCount); err != nil || len(missing) > 0 {
		t.Errorf("Audit = %v, %v", missing, err)
	}
}

func TestFollow_EndsWithConnection(t *testing.T) {
	ctx, log, _ := startFilledLog(t)
	err := log.Follow(ctx, eventCount, func(stream.RawMessage) error {
		log.Conn.Close()
		return nil
	})
	if !errors.Is(err, nats.ErrConnectionClosed) {
		t.Errorf("error = %v", err)
	}
}
