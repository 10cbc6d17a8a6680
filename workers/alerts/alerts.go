// Package alerts decides which events cause an alert, and delivers the alerts.
//
// The dispatcher enqueues one job per channel, so that a failure of one channel neither delays nor repeats delivery
// on another. A job holds only its event's sequence. The message is composed at delivery, from the settings at that
// time.
package alerts

import (
	"context"
	"strings"
	"time"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/source"
	"github.com/hookwake/hookwake/events/stream"
	"github.com/hookwake/hookwake/notify"
	"github.com/hookwake/hookwake/store"
	"github.com/hookwake/hookwake/store/pricing"
	"github.com/hookwake/hookwake/workers"
)

// Kind is a kind of alert. Its value is the name of its setting.
type Kind string

// The kinds.
const (
	SessionEnded Kind = "session_ended"
	NeedsYou     Kind = "needs_you"
	Idle         Kind = "idle"
	LongTurnDone Kind = "long_turn_done"
	TurnFailed   Kind = "turn_failed"
	DeadLetter   Kind = "dead_letter"
)

// Channel names a delivery channel.
type Channel string

// The channels.
const (
	Telegram Channel = "telegram"
	Webhook  Channel = "webhook"
	Desktop  Channel = "desktop"
)

// Settings select the alerts and their channels.
type Settings struct {
	Channels       map[Channel]notify.Notifier // only the configured channels
	HasDefaultChat bool                        // Telegram has a chat for the projects without their own
	Disabled       map[Kind]bool
	MinDuration    time.Duration
	LongTurn       time.Duration
	DailyBudget    float64 // in dollars; 0 for none
	OmitText       bool    // omit all conversation text
	LookupProject  func(path string) (route notify.Route, muted bool)
	Prices         pricing.Prices
}

const (
	workerName = "alerts"
	// A session-end alert waits this long for the session's auto-actions, and for the triage of its last turn.
	actionsTimeout = 10 * time.Second
	triageTimeout  = time.Second
	maxRetryAge    = 24 * time.Hour
)

// DispatcherSpec returns the dispatcher's consumer specification.
func DispatcherSpec() workers.Spec {
	return workers.Spec{
		Name: workerName, Queue: workerName, MaxRetryAge: maxRetryAge, MaxBackoff: 30 * time.Second,
		Subjects: []string{
			stream.LiveSubject(stream.AnyToken, events.SessionClosed), stream.LiveSubject(stream.AnyToken, events.TurnSettled),
			stream.LiveSubject(stream.AnyToken, events.Notification), stream.LiveSubject(stream.AnyToken, events.JobFailed),
			stream.LiveSubject(stream.AnyToken, events.BudgetExceeded), stream.LiveSubject(stream.AnyToken, events.PermissionRequest),
		},
	}
}

// ChannelSpec returns the specification of one channel's queue. The desktop channel has a queue per host.
func ChannelSpec(channel Channel, host string) workers.Spec {
	queue := workerName + "-" + string(channel)
	if channel == Desktop {
		queue += "-" + stream.EscapeToken(host)
	}
	// MaxBackoff plus the request timeout is under a minute, which bounds the delay after the network recovers.
	return workers.Spec{Name: workerName, Queue: queue, Ordered: true, MaxRetryAge: maxRetryAge, MaxBackoff: 20 * time.Second}
}

// Worker dispatches and delivers alerts.
type Worker struct {
	Queues   *workers.Queues
	Settings func() Settings
	// GetCheckpointsQueue names a host's checkpoints consumer. A session-end alert waits for it, to list every changed file.
	GetCheckpointsQueue func(host string) string
	// TriageQueue names the triage consumer. A session-end alert waits for it, to count the session's memories.
	TriageQueue     string
	PendingReceipts *ReceiptBuffer // may be nil

	clock func() time.Time // replaces time.Now in tests
}

func (w Worker) now() time.Time {
	if w.clock != nil {
		return w.clock()
	}
	return time.Now()
}

// Dispatch is the handler for DispatcherSpec.
func (w Worker) Dispatch(ctx context.Context, task workers.Task) error {
	e := task.Event
	settings := w.Settings()
	if len(settings.Channels) == 0 {
		return nil
	}
	client, err := store.NewCurrentClient(ctx, w.Queues.Log)
	if err != nil {
		return err
	}
	a, err := composeAlert(ctx, client, settings, e)
	if err != nil || a == nil || a.answered && e.Kind == events.PermissionRequest {
		return err
	}
	delay := w.computeDispatchDelay(ctx, a, task)
	if delay > 0 {
		return workers.Postpone(delay)
	}
	for channel := range settings.Channels {
		queue := ChannelSpec(channel, e.Host).Queue
		lacksChat := channel == Telegram && !settings.HasDefaultChat && a.message.To.ChatID == 0
		if queue == a.failedQueue || lacksChat || channel == Telegram && a.sentByRemote {
			continue
		}
		if err := w.Queues.Enqueue(ctx, queue, e.Seq); err != nil {
			return err
		}
	}
	return nil
}

// computeDispatchDelay returns how long to postpone an alert whose content is not final yet. A result that is not
// positive means dispatch now.
func (w Worker) computeDispatchDelay(ctx context.Context, a *alert, task workers.Task) time.Duration {
	e := task.Event
	age := w.now().Sub(e.Time).Abs()
	// The interval starts short, since the usual wait is a few milliseconds.
	pollInterval := min(time.Duration(task.DeliveryCount)*10*time.Millisecond, 250*time.Millisecond)
	switch {
	case a.kind == LongTurnDone:
		return store.StopGracePeriod - age
	case e.Kind == events.PermissionRequest:
		return source.NotificationDelay - age
	case a.kind != SessionEnded:
	case age < triageTimeout && !w.Queues.HasProcessed(ctx, w.TriageQueue, e.Seq):
		return pollInterval
	case age < triageTimeout && w.GetCheckpointsQueue != nil && !w.Queues.HasProcessed(ctx, w.GetCheckpointsQueue(e.Host), e.Seq):
		return pollInterval
	case age < actionsTimeout && a.awaitsActions:
		return pollInterval
	}
	return 0
}

// shouldAlertOnDeadLetter is false for the failed delivery of a dead-letter alert. Otherwise two broken channels
// would report each other indefinitely.
func shouldAlertOnDeadLetter(deadLetter events.DeadLetter) bool {
	return deadLetter.Kind != events.JobFailed || !strings.HasPrefix(deadLetter.Queue, workerName)
}
