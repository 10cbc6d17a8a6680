package alerts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/plain"
	"github.com/hookwake/hookwake/events/stream"
	"github.com/hookwake/hookwake/notify"
	"github.com/hookwake/hookwake/store"
	"github.com/hookwake/hookwake/workers"
)

const (
	digestThreshold = 10
	maxDigestLines  = 25
	// An alert is late if it was retried, was queued behind one that was, or is older than lateThreshold.
	lateThreshold = 30 * time.Second
	// Jobs of a channel that is missing from the settings are retried for this long and then dropped, so that a
	// temporary mistake in config.toml loses no alert.
	unconfiguredTimeout = time.Hour

	shutdownGracePeriod  = 2 * time.Second
	receiptRetryInterval = 100 * time.Millisecond
)

// channelSender delivers one job on one channel.
type channelSender struct {
	Worker
	channel  Channel
	settings Settings
	client   store.Client
}

// NewDeliveryHandler returns the handler for a channel's queue, which takes one job at a time.
func (w Worker) NewDeliveryHandler(channel Channel) workers.Handler {
	var missingSince, lastRetryAt time.Time
	return func(ctx context.Context, task workers.Task) error {
		s := channelSender{Worker: w, channel: channel, settings: w.Settings()}
		if s.settings.Channels[channel] == nil {
			missingSince = cmp.Or(missingSince, w.now())
			if w.now().Sub(missingSince) > unconfiguredTimeout {
				return nil
			}
			return fmt.Errorf("%s is no longer set up in config.toml", channel)
		}
		missingSince = time.Time{}
		retried := task.DeliveryCount > 1
		if retried {
			lastRetryAt = w.now()
		}
		queuedBehindRetry := task.Event.Time.Before(lastRetryAt)
		late := retried || task.Manual || queuedBehindRetry || w.now().Sub(task.Event.Time) > lateThreshold
		return s.deliverEvent(ctx, task.Event, late)
	}
}

func (s channelSender) deliverEvent(ctx context.Context, e events.Event, late bool) error {
	err := s.PendingReceipts.Flush(ctx, s.Queues.Log)
	if err != nil {
		return err
	}
	s.client, err = store.NewCurrentClient(ctx, s.Queues.Log)
	if err != nil {
		return err
	}
	head, err := s.composeIfUnsent(ctx, e, late)
	if err != nil || head == nil {
		return err
	}
	if late {
		backlog, err := s.listBacklog(ctx)
		if err != nil {
			return err
		}
		if len(backlog) > digestThreshold {
			return s.sendDigests(ctx, head, backlog)
		}
	}
	return s.sendMessage(ctx, head.message, head)
}

func (s channelSender) receiptID(e events.Event) string {
	return events.DeriveID("sent", string(s.channel), e.ID)
}

// composeIfUnsent returns the alert for an event. It returns nil if the alert has a receipt, is disabled, or is late
// and its question is answered.
func (s channelSender) composeIfUnsent(ctx context.Context, e events.Event, late bool) (*alert, error) {
	sent, err := s.client.HasEvents(ctx, store.EventRef{Session: e.Session, ID: s.receiptID(e)})
	if err != nil || sent[0] {
		return nil, err
	}
	a, err := composeAlert(ctx, s.client, s.settings, e)
	if a != nil && a.answered && late {
		return nil, nil
	}
	return a, err
}

// listBacklog returns the unsent alerts in the channel's queue, or nil if the queue is too short for a digest.
func (s channelSender) listBacklog(ctx context.Context) ([]*alert, error) {
	log := s.Queues.Log
	seqs, err := s.Queues.ListQueuedSeqs(ctx, ChannelSpec(s.channel, log.Host).Queue)
	if err != nil || len(seqs) <= digestThreshold {
		return nil, err
	}
	var backlog []*alert
	seenIDs := map[string]bool{}
	for _, seq := range seqs {
		e, err := log.GetEvent(ctx, seq)
		if stream.IsUnreadable(err) || seenIDs[e.ID] {
			continue
		}
		var a *alert
		if err == nil {
			a, err = s.composeIfUnsent(ctx, e, true)
		}
		if err != nil {
			return nil, err
		}
		seenIDs[e.ID] = true
		if a != nil {
			backlog = append(backlog, a)
		}
	}
	return backlog, nil
}

// sendDigests sends the alerts in backlog that have the same route as head. Their jobs later find the receipts and
// send nothing. Alerts for another chat are left to their own jobs, so that a permanent error there does not
// dead-letter this one.
func (s channelSender) sendDigests(ctx context.Context, head *alert, backlog []*alert) error {
	backlog = slices.DeleteFunc(backlog, func(a *alert) bool { return s.channel == Telegram && a.message.To != head.message.To })
	if len(backlog) <= 1 {
		return s.sendMessage(ctx, head.message, head)
	}
	for page := range slices.Chunk(backlog, maxDigestLines) {
		digest := notify.Message{
			Kind: "digest", Title: "Digest: " + plain.FormatCount(len(page), "alert") + " that could not be sent in time",
			Command: "hookwake sessions", To: head.message.To,
		}
		for _, a := range page {
			digest.Lines = append(digest.Lines, a.formatDigestLine())
		}
		if err := s.sendMessage(ctx, digest, page...); err != nil {
			return err
		}
	}
	return nil
}

// sendMessage delivers a message and appends a receipt for each included alert.
func (s channelSender) sendMessage(ctx context.Context, message notify.Message, included ...*alert) error {
	// A request in flight may finish during shutdown, or it would be sent again after the restart.
	ctx, cancel := withGracePeriod(ctx, shutdownGracePeriod)
	defer cancel()
	err := s.settings.Channels[s.channel].Notify(ctx, message)
	var rateLimit *notify.RateLimitError
	switch {
	case errors.As(err, &rateLimit):
		return workers.RetryAfter(rateLimit.RetryAfter, err)
	case errors.As(err, new(*notify.PermanentError)):
		return workers.Permanent(err)
	case err != nil:
		return err
	}
	receipts := make([]events.Event, len(included))
	for i, a := range included {
		delivery := events.Delivery{Channel: string(s.channel), CauseID: a.event.ID, Digest: len(message.Lines) > 0}
		receipts[i] = events.New(events.AlertSent, s.receiptID(a.event), a.event.Session, delivery)
	}
	return s.appendReceipts(ctx, receipts)
}

// appendReceipts retries until the broker is reachable, since a missing receipt causes a duplicate alert. If ctx is
// cancelled first, the receipts are buffered for the next connection.
func (s channelSender) appendReceipts(ctx context.Context, receipts []events.Event) error {
	for {
		_, err := s.Queues.Log.Append(ctx, receipts...)
		if err == nil {
			return nil
		}
		if ctx.Err() != nil {
			s.PendingReceipts.addReceipts(receipts)
			return err
		}
		time.Sleep(receiptRetryInterval)
	}
}

// withGracePeriod returns a context that is cancelled grace after its parent.
func withGracePeriod(parent context.Context, grace time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(parent))
	stop := context.AfterFunc(parent, func() { time.AfterFunc(grace, cancel) })
	return ctx, func() {
		stop()
		cancel()
	}
}
