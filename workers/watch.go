package workers

import (
	"context"
	"time"

	"github.com/hookwake/hookwake/events/backoff"
	"github.com/hookwake/hookwake/events/stream"
	"github.com/hookwake/hookwake/store"
)

// maxDutyCycle limits a watcher to about one part in so many of the time, however slow its queries are.
const maxDutyCycle = 20

// LogWatcher recomputes an optional figure over the whole store. Unlike a consumer it costs nothing for each event.
type LogWatcher struct {
	Log          *stream.Log
	PollInterval time.Duration
	IsEnabled    func() bool
	// Update runs when the log has grown, and otherwise once a minute, since days and settings change too.
	Update func(ctx context.Context, client store.Client) error
}

// Run returns the first error of Update, or that of ctx.
func (w LogWatcher) Run(ctx context.Context) error {
	var updatedSeq uint64
	var updatedAt time.Time
	for {
		startedAt := time.Now()
		if w.IsEnabled() {
			client, err := store.NewCurrentClient(ctx, w.Log)
			if err != nil {
				return err
			}
			if client.MinSeq() != updatedSeq || startedAt.Sub(updatedAt) >= time.Minute {
				if err := w.Update(ctx, client); err != nil {
					return err
				}
				updatedSeq = client.MinSeq()
				updatedAt = startedAt
			}
		}
		delay := min(max(w.PollInterval, maxDutyCycle*time.Since(startedAt)), 10*w.PollInterval)
		if err := backoff.Sleep(ctx, delay); err != nil {
			return err
		}
	}
}
