// Package backoff computes the delays between retries and polls.
package backoff

import (
	"context"
	"math"
	"time"
)

// Policy is an exponential backoff without jitter.
type Policy struct {
	Initial, Max time.Duration
	Multiplier   float64 // 2 if zero
}

// Delay returns the delay after the given attempt, counted from 1.
func (p Policy) Delay(attempt int) time.Duration {
	multiplier := p.Multiplier
	if multiplier == 0 {
		multiplier = 2
	}
	delay := float64(p.Initial) * math.Pow(multiplier, float64(attempt-1))
	return time.Duration(min(delay, float64(max(p.Max, p.Initial))))
}

// Wait sleeps for Delay(attempt).
func (p Policy) Wait(ctx context.Context, attempt int) error { return Sleep(ctx, p.Delay(attempt)) }

// Sleep returns nil after the duration, or the cause of ctx if that is cancelled first.
func Sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(duration):
		return nil
	}
}
