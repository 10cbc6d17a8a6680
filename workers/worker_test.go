package workers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/broker/brokertest"
	"github.com/hookwake/hookwake/events/stream"
	"github.com/hookwake/hookwake/store"
)

var check = brokertest.Check

func TestDecideRetry(t *testing.T) {
	failure := errors.New("failure")
	counted := Spec{MaxAttempts: 3, MaxBackoff: time.Minute}
	timed := Spec{MaxRetryAge: 24 * time.Hour, MaxBackoff: 20 * time.Second}
	deadLetter := retryDecision{failed: true, deadLetter: true}
	for name, test := range map[string]struct {
		spec     Spec
		err      error
		attempt  int
		age      time.Duration
		expected retryDecision
	}{
		"backoff":              {counted, failure, 2, 0, retryDecision{delay: 500 * time.Millisecond, failed: true}},
		"last attempt":         {counted, failure, 3, 0, deadLetter},
		"permanent":            {timed, Permanent(failure), 1, 0, deadLetter},
		"explicit delay":       {timed, RetryAfter(time.Hour, failure), 1, 0, retryDecision{delay: time.Hour, failed: true}},
		"maximum delay":        {timed, failure, 4000, 23 * time.Hour, retryDecision{delay: 20 * time.Second, failed: true}},
		"maximum age":          {timed, RetryAfter(time.Second, failure), 2, 25 * time.Hour, deadLetter},
		"postponed":            {counted, Postpone(time.Second), 9, 0, retryDecision{delay: time.Second}},
		"contexts unavailable": {counted, fmt.Errorf("query: %w", store.ErrUnavailable), 9, 0, retryDecision{delay: unavailableRetryDelay}},
		"broker unavailable":   {timed, stream.ErrUnavailable, 1, 25 * time.Hour, retryDecision{delay: unavailableRetryDelay}},
	} {
		if actual := test.spec.decideRetry(test.err, test.attempt, test.age); actual != test.expected {
			t.Errorf("%s: decision = %+v, expected %+v", name, actual, test.expected)
		}
	}
}

func TestSentinels_AreDistinct(t *testing.T) {
	if errors.Is(nats.ErrNoResponders, store.ErrUnavailable) || errors.Is(stream.ErrUnavailable, store.ErrUnavailable) {
		t.Error("a failed append would be taken for an unavailable contexts worker")
	}
}

func startQueues(t *testing.T) *Queues {
	t.Parallel()
	log, _ := brokertest.StartEmbedded(t, t.TempDir())
	queues, err := OpenQueues(t.Context(), log, brokertest.Logger)
	check(t, err)
	return queues
}

func appendProbe(t *testing.T, queues *Queues) {
	_, err := queues.Log.Append(t.Context(), events.New(events.Probe, "probe", "session", events.Marker{}))
	check(t, err)
}

var probeSpec = Spec{Name: "test", Queue: "test", DeliverExisting: true, MaxAttempts: 3, Subjects: []string{stream.KindSubject(events.Probe)}}

func TestRun_CountsOnlyFailuresAsAttempts(t *testing.T) {
	queues := startQueues(t)
	appendProbe(t, queues)
	failure := RetryAfter(time.Millisecond, errors.New("real failure"))
	postponed := Postpone(time.Millisecond)
	results := []error{postponed, postponed, store.ErrUnavailable, postponed, failure, postponed, failure, failure}
	var attempts []int
	stop := brokertest.RunInBackground(t, func(ctx context.Context) error {
		return queues.Run(ctx, probeSpec, func(_ context.Context, task Task) error {
			attempts = append(attempts, task.Attempt)
			return results[task.DeliveryCount-1]
		})
	})
	var letters []DeadLetterEntry
	brokertest.WaitUntil(t, "the dead letter", func() bool {
		letters, _ = queues.ListDeadLetters(t.Context())
		return len(letters) > 0
	})
	_ = stop()
	if !slices.Equal(attempts, []int{1, 1, 1, 1, 1, 2, 2, 3}) || letters[0].Attempts != 3 {
		t.Errorf("attempts = %v, letter = %+v", attempts, letters[0])
	}
}

func TestRun_ContinuesTaskThroughCompaction(t *testing.T) {
	queues := startQueues(t)
	appendProbe(t, queues)
	appendProbe(t, queues)
	handled := make(chan uint64, 10)
	brokertest.RunInBackground(t, func(ctx context.Context) error {
		return queues.Run(ctx, probeSpec, func(ctx context.Context, task Task) (err error) {
			if task.Event.Seq == 2 {
				err = queues.Log.Erase(ctx, events.NewRanges(1), nil)
			}
			if err == nil {
				handled <- task.Event.Seq
			}
			return err
		})
	})
	brokertest.WaitUntil(t, "the erasure", func() bool { return len(handled) == 2 })
	appendProbe(t, queues)
	brokertest.WaitUntil(t, "the next task", func() bool { return queues.HasProcessed(t.Context(), probeSpec.Queue, 3) })
	if len(handled) != 3 {
		t.Errorf("%d tasks were handled, expected 3", len(handled))
	}
}

func TestIsConsumerPast_IgnoresPendingCount(t *testing.T) {
	queues := startQueues(t)
	check(t, queues.RegisterConsumers(t.Context(), probeSpec))
	_, err := queues.Log.Append(t.Context(), events.New(events.Stop, "stop", "session", events.Marker{}))
	check(t, err)
	appendProbe(t, queues)
	consumer, err := queues.getConsumer(t.Context(), stream.EventsName, probeSpec.Queue)
	check(t, err)
	info := consumer.CachedInfo()
	info.NumPending = 0 // as the broker reports it while a consumer starts
	if !queues.isConsumerPast(t.Context(), info, 1) {
		t.Error("an event outside the consumer's subjects is reported as unprocessed")
	}
	if queues.isConsumerPast(t.Context(), info, 2) {
		t.Error("an undelivered event is reported as processed")
	}
}

func TestLagAndRegister_LeaveFilterOfAnotherRelease(t *testing.T) {
	queues := startQueues(t)
	if lag, err := queues.GetLag(t.Context(), probeSpec); err != nil || lag.Active != 0 {
		t.Fatalf("Lag of an unregistered worker = %+v, %v", lag, err)
	}
	check(t, queues.RegisterConsumers(t.Context(), probeSpec))
	appendProbe(t, queues)
	other := probeSpec
	other.Subjects = []string{stream.KindSubject(events.Stop)}
	check(t, queues.RegisterConsumers(t.Context(), other))
	if lag, err := queues.GetLag(t.Context(), other); err != nil || lag.Active != 1 {
		t.Errorf("Lag = %+v, %v", lag, err)
	}
}

func TestDead_MergesDuplicatesAndListsUnreadableLetters(t *testing.T) {
	queues := startQueues(t)
	for _, id := range []int{1, 2, 1} {
		check(t, queues.publishDeadLetter(t.Context(), probeSpec, Task{Event: events.Event{ID: strconv.Itoa(id)}}, errors.New("failure")))
	}
	check(t, queues.publishMessage(t.Context(), deadLetterPrefix+"test", []byte("not JSON")))
	letters, err := queues.ListDeadLetters(t.Context())
	if err != nil || len(letters) != 3 {
		t.Fatalf("Dead = %+v, %v", letters, err)
	}
	for _, letter := range append(letters, letters[0]) {
		check(t, queues.DropDeadLetter(t.Context(), letter))
	}
	if count, err := queues.CountDeadLetters(t.Context()); err != nil || count != 0 {
		t.Errorf("DeadCount = %d, %v", count, err)
	}
}
