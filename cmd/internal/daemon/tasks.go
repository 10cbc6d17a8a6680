package daemon

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/hookwake/hookwake/events/backoff"
	"github.com/hookwake/hookwake/workers"
)

const (
	// stableRunTime is how long a task has to run for its last error to be cleared.
	stableRunTime = time.Second
	// maxErasureRetryDelay is longer than other tasks', because each attempt reads the whole stream.
	maxErasureRetryDelay = 10 * time.Second

	periodicInterval    = time.Hour
	settingPollInterval = 5 * time.Second
)

// task is a function that runs until it completes or its context is cancelled. It is restarted if it fails.
type task struct {
	name            string // the component under which errors are reported
	run             func(context.Context) error
	maxRestartDelay time.Duration // by default defaultMaxRestartDelay
}

// superviseTask runs a task again whenever it fails.
func (d *daemon) superviseTask(ctx context.Context, t task) {
	policy := backoff.Policy{Initial: 10 * time.Millisecond, Max: cmp.Or(t.maxRestartDelay, defaultMaxRestartDelay)}
	for attempt := 1; ; attempt++ {
		startedAt := time.Now()
		stable := time.AfterFunc(stableRunTime, func() { d.reportError(t.name, nil) })
		err := t.run(ctx)
		stable.Stop()
		if err == nil || ctx.Err() != nil {
			return
		}
		// A task that is slow to fail must still reach the maximum delay.
		if time.Since(startedAt) > policy.Max {
			attempt = 1
		}
		delay := policy.Delay(attempt)
		if workers.IsUnavailable(err) && !errors.Is(err, nats.ErrPermissionViolation) {
			delay = min(delay, defaultMaxRestartDelay) // another worker is not up yet, and reports its own errors
		} else {
			d.reportError(t.name, err)
		}
		if backoff.Sleep(ctx, delay) != nil {
			return
		}
	}
}

// reportError records a component's error for status and doctor, or clears it with nil. It logs each new error once.
func (d *daemon) reportError(component string, err error) {
	changed := d.status.setComponentError(component, err)
	if changed && err != nil {
		d.logger.Error("a worker has failed", "worker", component, "cause", err)
	}
}

// periodicTask runs at the start, every hour, and whenever its setting changes.
type periodicTask struct {
	run     func(context.Context) error
	setting func() time.Duration // may be nil
}

func (p periodicTask) runPeriodically(ctx context.Context) error {
	readSetting := p.setting
	if readSetting == nil {
		readSetting = func() time.Duration { return 0 }
	}
	for {
		setting := readSetting()
		if err := p.run(ctx); err != nil {
			return err
		}
		for ranAt := time.Now(); time.Since(ranAt) < periodicInterval && readSetting() == setting; {
			if err := backoff.Sleep(ctx, settingPollInterval); err != nil {
				return err
			}
		}
	}
}
