// Package remote offers a host's permission requests on Telegram, and passes answers and prompts back.
//
// It acts only on files in the exchange directory and on updates from paired Telegram users. It reads the projection
// to describe a request and to close it, and appends to the log only to record what happened.
package remote

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/backoff"
	"github.com/hookwake/hookwake/events/exchange"
	"github.com/hookwake/hookwake/events/redact"
	"github.com/hookwake/hookwake/events/stream"
	"github.com/hookwake/hookwake/notify"
	"github.com/hookwake/hookwake/notify/telegram"
)

const (
	pollInterval = 200 * time.Millisecond
	// disabledPollInterval is how often the settings are read while remote answers are off.
	disabledPollInterval = 2 * time.Second
	cleanupInterval      = time.Minute
	// PollerComponent is the name under which the poller's errors are reported.
	PollerComponent  = "telegram poller"
	requestComponent = "remote request"
)

// Settings are read again whenever they are used.
type Settings struct {
	Enabled       bool
	Users         []int64 // the only Telegram senders that count
	Telegram      telegram.Options
	OmitText      bool // send no conversation text
	LookupProject func(path string) (route notify.Route, muted bool)
}

// UsesTelegram reports whether requests are sent to Telegram, and updates are read from it.
func (s Settings) UsesTelegram() bool { return s.Enabled && len(s.Users) > 0 && s.Telegram.Token != "" }

// Worker has two tasks, TrackRequests and PollUpdates.
type Worker struct {
	Log      *stream.Log
	Files    exchange.Dir
	Settings func() Settings
	// ReportError shows a component's error in `doctor`, or clears it with nil.
	ReportError func(component string, err error)

	mu         sync.Mutex
	bot        *telegram.Bot
	botOptions telegram.Options
}

// getBot returns a client that the alerts do not share, so that a failing alert holds up no request.
func (w *Worker) getBot(settings Settings) *telegram.Bot {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.bot == nil || w.botOptions != settings.Telegram {
		w.bot = telegram.New(settings.Telegram)
		w.botOptions = settings.Telegram
	}
	return w.bot
}

// TrackRequests follows each request and prompt until it is recorded. It returns when ctx ends.
func (w *Worker) TrackRequests(ctx context.Context) error {
	var running sync.WaitGroup
	defer running.Wait()
	var trackedIDs sync.Map
	startOnce := func(id string, track func()) {
		if _, tracked := trackedIDs.LoadOrStore(id, true); !tracked {
			running.Go(func() {
				defer trackedIDs.Delete(id)
				track()
			})
		}
	}
	var cleanedAt time.Time
	for {
		for _, id := range w.Files.ListRequestIDs() {
			startOnce(id, func() { w.trackRequest(ctx, id) })
		}
		for _, prompt := range w.Files.ListPrompts() {
			startOnce(prompt.ID, func() { w.trackPrompt(ctx, prompt) })
		}
		if time.Since(cleanedAt) > cleanupInterval {
			cleanedAt = time.Now()
			w.ReportError("remote files", w.Files.DeleteIncompleteEntries(cleanedAt))
		}
		if err := w.waitForNextPoll(ctx); err != nil {
			return err
		}
	}
}

func (w *Worker) waitForNextPoll(ctx context.Context) error {
	if w.Settings().Enabled {
		return backoff.Sleep(ctx, pollInterval)
	}
	return backoff.Sleep(ctx, disabledPollInterval)
}

// recordAnswer masks an answer and appends it to the log.
func (w *Worker) recordAnswer(ctx context.Context, session string, answer events.Answer, answeredAt time.Time) error {
	answer.Text = redact.Text(answer.Text)
	answer.Failure = redact.Text(answer.Failure)
	event := events.New(events.RemoteAnswered, events.DeriveID(string(events.RemoteAnswered), answer.CauseID, answer.Failure), session, answer)
	event.Time = answeredAt
	if !w.Log.MayStore(event) {
		return nil
	}
	_, err := w.Log.Append(ctx, event)
	return err
}

// computeRetryDelay returns how long to wait after a call to Telegram has failed failureCount times in a row.
func computeRetryDelay(err error, failureCount int) time.Duration {
	if rateLimit, ok := errors.AsType[*notify.RateLimitError](err); ok {
		return rateLimit.RetryAfter
	}
	return backoff.Policy{Initial: 250 * time.Millisecond, Max: 20 * time.Second}.Delay(failureCount)
}

func isPermanent(err error) bool { return errors.As(err, new(*notify.PermanentError)) }

// sendNotice sends a response to a person's message. It is useless once it is late, so it is retried only briefly.
func (w *Worker) sendNotice(ctx context.Context, notice notify.Message) {
	const maxAttempts = 6
	for attempt := 1; attempt <= maxAttempts; attempt++ {
		err := w.getBot(w.Settings()).Notify(ctx, notice)
		if err == nil || isPermanent(err) || backoff.Sleep(ctx, computeRetryDelay(err, attempt)) != nil {
			return
		}
	}
}
