package daemon

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"time"

	"github.com/hookwake/hookwake/cmd/internal/client"
	"github.com/hookwake/hookwake/cmd/internal/home"
	"github.com/hookwake/hookwake/events/backoff"
	"github.com/hookwake/hookwake/store"
	"github.com/hookwake/hookwake/workers"
)

// monitorRun checks the run periodically, and returns the reason to end it.
func (r *runState) monitorRun(ctx context.Context, initialSettings string) error {
	lastBusyAt := time.Now()
	var lastSeq uint64
	var releasedAtSeq uint64 // lastSeq when memory was last released
	for {
		idleTimeout := r.settings.Get().Daemon.IdleTimeout.Duration
		interval := monitorInterval
		if releasedAtSeq == lastSeq && time.Since(lastBusyAt) > inactivityThreshold {
			interval = inactiveMonitorInterval
		}
		if err := backoff.Sleep(ctx, interval); err != nil {
			return err
		}
		if err := r.checkRestartConditions(initialSettings); err != nil {
			return err
		}
		if r.Background {
			r.updateTokenRequest()
		}
		if r.embedded != nil {
			if err := r.embedded.CheckHealth(); err != nil {
				return err
			}
		}
		state, err := r.client.Log.GetState(ctx)
		if err != nil {
			return err
		}
		hasNewEvents := state.LastSeq != lastSeq
		lastSeq = state.LastSeq
		if hasNewEvents {
			r.status.updateDeadLetterCount(r.queues)
		}
		brokerBusy := r.embedded != nil && (hasNewEvents || r.embedded.HasClients())
		if brokerBusy || r.relayBusy.Load() {
			lastBusyAt = time.Now()
		}
		if time.Since(state.LastTime) > inactivityThreshold && releasedAtSeq != lastSeq {
			releasedAtSeq = lastSeq
			releaseMemory()
			r.status.updateGoroutineCount()
		}
		if r.canShutDownWhenIdle() && idleTimeout > 0 && time.Since(lastBusyAt) >= idleTimeout {
			if !r.hasPendingWork(ctx) {
				return errIdle
			}
			lastBusyAt = time.Now()
		}
	}
}

// releaseMemory returns free memory to the operating system, which the runtime does only slowly after an import.
func releaseMemory() {
	runtime.GC() // the first collection only empties the sync.Pools
	debug.FreeOSMemory()
}

// hasPendingWork reports whether this process has a job or an erasure to finish, or cannot read its backlog.
func (r *runState) hasPendingWork(ctx context.Context) bool {
	lags, err := client.ReadLags(ctx, r.queues, listConsumerSpecs(r.client.Log.Host, r.roles))
	if err != nil || slices.ContainsFunc(lags, func(lag workers.Lag) bool { return lag.Active+lag.Waiting > 0 }) {
		return true
	}
	if !slices.Contains(r.roles, home.Contexts) {
		return false
	}
	progress, err := store.Client{Conn: r.client.Log.Conn}.GetProgress(ctx)
	return err == nil && progress.Erasure.Pending()
}

// canShutDownWhenIdle reports whether only local hooks and commands, which can start it again, use this process.
func (d *daemon) canShutDownWhenIdle() bool {
	servesSharedQueries := d.settings.Get().NATS.URL != "" && slices.Contains(d.roles, home.Contexts)
	pollsTelegram := slices.Contains(d.roles, home.Remote) && convertRemoteSettings(d.settings.Get()).UsesTelegram()
	return len(d.Only) == 0 && d.Listen == "" && !servesSharedQueries && !pollsTelegram
}

// formatRestartSettings returns, in comparable form, the settings that take effect only after a restart.
func (d *daemon) formatRestartSettings() string {
	settings := d.settings.Get()
	if len(d.Only) > 0 {
		return fmt.Sprint(settings.NATS)
	}
	return fmt.Sprint(settings.NATS, settings.Daemon.Workers)
}

// checkRestartConditions returns an error if the home was deleted, or the executable or the restart settings changed.
func (d *daemon) checkRestartConditions(initialSettings string) error {
	if _, err := os.Stat(string(d.Home)); err != nil {
		return fmt.Errorf("%w: the home directory no longer exists", errIdle)
	}
	if d.executable.IsReplaced() {
		return ErrReplaced
	}
	if d.formatRestartSettings() != initialSettings {
		return errReconfigured
	}
	return nil
}
