package alerts

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/broker/brokertest"
	"github.com/hookwake/hookwake/notify"
	"github.com/hookwake/hookwake/workers"
	"github.com/hookwake/hookwake/workers/contexts/contextstest"
)

var check = brokertest.Check

// fakeChannel records the messages that it accepts.
type fakeChannel struct {
	messages  []notify.Message
	err       error
	afterSend func()
}

func (c *fakeChannel) Notify(_ context.Context, message notify.Message) error {
	if c.err != nil {
		return c.err
	}
	c.messages = append(c.messages, message)
	if c.afterSend != nil {
		c.afterSend()
	}
	return nil
}

type fixture struct {
	*contextstest.Store
	worker   Worker
	settings Settings
	channel  *fakeChannel
	now      time.Time
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	f := &fixture{Store: contextstest.Start(t), channel: &fakeChannel{}, now: time.Date(2027, 1, 2, 3, 0, 0, 0, time.UTC)}
	f.settings = Settings{
		Channels: map[Channel]notify.Notifier{Webhook: f.channel}, MinDuration: time.Minute, LongTurn: 5 * time.Minute,
		LookupProject: func(string) (notify.Route, bool) { return notify.Route{}, false },
	}
	f.worker = Worker{Queues: f.Queues, Settings: func() Settings { return f.settings }, PendingReceipts: &ReceiptBuffer{}, clock: func() time.Time { return f.now }}
	return f
}

func (f *fixture) appendHook(session string, kind events.Kind, fields contextstest.Fields) events.Event {
	return f.Append(contextstest.NewHookEvent(session, kind, f.now, fields))
}

// playTurn appends a turn of some duration and the hook that ends it, and returns the marker that follows.
func (f *fixture) playTurn(session string, duration time.Duration, lastHook events.Kind, payload events.Marker) events.Event {
	f.appendHook(session, events.SessionStart, nil)
	f.appendHook(session, events.UserPromptSubmit, contextstest.Fields{"prompt": "fix it"})
	f.now = f.now.Add(duration)
	payload.CauseID = f.appendHook(session, lastHook, contextstest.Fields{"last_assistant_message": "the reply", "reason": payload.Reason}).ID
	marker := events.New(events.TurnSettled, "marker"+payload.CauseID, session, payload)
	if lastHook == events.SessionEnd {
		marker.Kind = events.SessionClosed
	}
	marker.Time = f.now
	return f.Append(marker)
}

func (f *fixture) dispatchEvent(event events.Event) (queued bool, err error) {
	err = f.worker.Dispatch(f.T.Context(), workers.Task{Event: event, Attempt: 1, DeliveryCount: 1})
	seqs, queuedErr := f.Queues.ListQueuedSeqs(f.T.Context(), ChannelSpec(Webhook, f.Log.Host).Queue)
	check(f.T, queuedErr)
	return len(seqs) > 0 && seqs[len(seqs)-1] == event.Seq, err
}

func (f *fixture) deliverEvent(event events.Event, deliveryCount int) error {
	return f.worker.NewDeliveryHandler(Webhook)(f.T.Context(), workers.Task{Event: event, Attempt: 1, DeliveryCount: deliveryCount})
}

func TestDispatch_QueuesAlertsAfterTheirDelay(t *testing.T) {
	f := newFixture(t)
	for name, test := range map[string]struct {
		duration time.Duration
		lastHook events.Kind
		payload  events.Marker
		delay    time.Duration
		expected bool
	}{
		"short turn":           {time.Minute, events.Stop, events.Marker{}, 0, false},
		"long turn":            {6 * time.Minute, events.Stop, events.Marker{}, 3 * time.Second, true},
		"failed turn":          {time.Second, events.StopFailure, events.Marker{}, 0, true},
		"short session":        {time.Second, events.SessionEnd, events.Marker{}, 0, false},
		"cleared session":      {time.Hour, events.SessionEnd, events.Marker{Reason: events.ReasonCleared}, 0, false},
		"session":              {time.Hour, events.SessionEnd, events.Marker{}, triageTimeout, true},
		"session with actions": {time.Hour, events.SessionEnd, events.Marker{HasActions: true}, actionsTimeout, true},
	} {
		marker := f.playTurn(name, test.duration, test.lastHook, test.payload)
		if test.delay > 0 {
			f.now = marker.Time.Add(test.delay - time.Millisecond)
			if queued, err := f.dispatchEvent(marker); queued || err == nil {
				t.Errorf("%s: before the delay, queued = %t and error = %v", name, queued, err)
			}
		}
		f.now = marker.Time.Add(test.delay)
		if queued, err := f.dispatchEvent(marker); queued != test.expected || err != nil {
			t.Errorf("%s: queued = %t, error = %v", name, queued, err)
		}
	}
}

func TestDeliver_SendsOnceAfterFailures(t *testing.T) {
	f := newFixture(t)
	marker := f.playTurn("s", time.Hour, events.SessionEnd, events.Marker{})
	f.channel.err = errors.New("502")
	if err := f.deliverEvent(marker, 1); !errors.Is(err, f.channel.err) {
		t.Fatalf("error = %v", err)
	}
	f.channel.err = nil
	_ = f.StopContexts()
	if err := f.deliverEvent(marker, 2); !workers.IsUnavailable(err) {
		t.Fatalf("without the contexts worker, error = %v", err)
	}
	f.StartContexts()
	check(t, errors.Join(f.deliverEvent(marker, 3), f.deliverEvent(marker, 4)))
	if len(f.channel.messages) != 1 || !strings.HasPrefix(f.channel.messages[0].Title, "Session ended") {
		t.Errorf("messages = %+v", f.channel.messages)
	}
}

func TestDeliver_DoesNotRepeatAlertWhoseReceiptWasNotStored(t *testing.T) {
	if testing.Short() {
		t.Skip("waits for shutdownGracePeriod")
	}
	f := newFixture(t)
	marker := f.playTurn("s", time.Hour, events.SessionEnd, events.Marker{})
	ctx, cancel := context.WithCancel(t.Context())
	var restore func()
	f.channel.afterSend = func() {
		restore = brokertest.RejectAppends(t, f.Log)
		cancel()
	}
	if err := f.worker.NewDeliveryHandler(Webhook)(ctx, workers.Task{Event: marker}); err == nil {
		t.Fatal("the receipt was stored")
	}
	restore()
	f.channel.afterSend = nil
	check(t, f.deliverEvent(marker, 2))
	if len(f.channel.messages) != 1 {
		t.Errorf("%d messages were sent", len(f.channel.messages))
	}
}

func TestDeliver_RetriesWhileChannelIsUnconfigured(t *testing.T) {
	f := newFixture(t)
	task := workers.Task{Event: f.playTurn("s", time.Hour, events.SessionEnd, events.Marker{})}
	f.settings.Channels = nil
	deliver := f.worker.NewDeliveryHandler(Webhook)
	for _, step := range []struct {
		elapsed time.Duration
		retried bool
	}{{0, true}, {unconfiguredTimeout, true}, {time.Second, false}} {
		f.now = f.now.Add(step.elapsed)
		if err := deliver(t.Context(), task); (err != nil) != step.retried {
			t.Errorf("after %s more, error = %v", step.elapsed, err)
		}
	}
}

func TestDeliver_DropsLateAlertOfAnsweredQuestion(t *testing.T) {
	f := newFixture(t)
	f.appendHook("s", events.UserPromptSubmit, contextstest.Fields{"prompt": "fix it"})
	question := f.appendHook("s", events.Notification, contextstest.Fields{"notification_type": "permission_prompt"})
	f.appendHook("s", events.Stop, nil)
	f.now = f.now.Add(lateThreshold + time.Second)
	check(t, f.deliverEvent(question, 1))
	if len(f.channel.messages) != 0 {
		t.Errorf("messages = %+v", f.channel.messages)
	}
}

func TestDeliver_SendsBacklogAsDigest(t *testing.T) {
	f := newFixture(t)
	var markers []events.Event
	for i := range digestThreshold + 1 {
		markers = append(markers, f.playTurn(fmt.Sprint(i), time.Hour, events.SessionEnd, events.Marker{}))
		check(t, f.Queues.Enqueue(t.Context(), ChannelSpec(Webhook, f.Log.Host).Queue, markers[i].Seq))
	}
	for _, marker := range markers {
		check(t, f.deliverEvent(marker, 1))
	}
	if len(f.channel.messages) != 1 || len(f.channel.messages[0].Lines) != len(markers) {
		t.Errorf("messages = %+v", f.channel.messages)
	}
}
