package telegram

import (
	"context"
	"errors"
	"time"

	"github.com/hookwake/hookwake/events/backoff"
	"github.com/hookwake/hookwake/notify"
)

// Telegram allows 20 messages a minute to a group, and one a second to a private chat.
const groupIntervalFactor = 3

// chatLimiter serializes and rate-limits the messages to one chat. The semaphore guards the other fields.
type chatLimiter struct {
	semaphore        chan struct{}
	id               int64     // changes when a group becomes a supergroup
	nextSendAt       time.Time // the client-side limit
	rateLimitedUntil time.Time // from Telegram's retry_after
}

func (b *Bot) getChatLimiter(id int64) *chatLimiter {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.chats[id] == nil {
		b.chats[id] = &chatLimiter{semaphore: make(chan struct{}, 1), id: id}
	}
	return b.chats[id]
}

func (c *chatLimiter) acquireLock(ctx context.Context) error {
	select {
	case c.semaphore <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *chatLimiter) releaseLock() { <-c.semaphore }

// waitForInterval sleeps until nextSendAt. A server-side rate limit can last for hours, so it is returned as an
// error.
func (c *chatLimiter) waitForInterval(ctx context.Context) error {
	if remaining := time.Until(c.rateLimitedUntil); remaining > 0 {
		return &notify.RateLimitError{RetryAfter: remaining}
	}
	return sleepFor(ctx, time.Until(c.nextSendAt))
}

// recordResult measures the interval from the response, so that network delays cannot bring two messages closer.
func (c *chatLimiter) recordResult(sendErr error, sendInterval time.Duration) {
	if c.id < 0 {
		sendInterval *= groupIntervalFactor
	}
	if sendErr == nil {
		c.nextSendAt = time.Now().Add(sendInterval)
	} else if rateLimit, ok := errors.AsType[*notify.RateLimitError](sendErr); ok {
		c.rateLimitedUntil = time.Now().Add(rateLimit.RetryAfter)
	}
}

// sleepFor returns ctx.Err() if ctx is cancelled, even if duration is not positive.
func sleepFor(ctx context.Context, duration time.Duration) error {
	if duration <= 0 || backoff.Sleep(ctx, duration) != nil {
		return ctx.Err()
	}
	return nil
}
