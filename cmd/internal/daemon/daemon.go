// Package daemon supervises the broker and the workers, and wires them to the configuration.
package daemon

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hookwake/hookwake/cmd/internal/client"
	"github.com/hookwake/hookwake/cmd/internal/config"
	"github.com/hookwake/hookwake/cmd/internal/home"
	"github.com/hookwake/hookwake/cmd/internal/version"
	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/backoff"
	"github.com/hookwake/hookwake/events/broker"
	"github.com/hookwake/hookwake/workers/alerts"
)

// Options configure one `serve` process.
type Options struct {
	Home home.Dir
	// Only lists the roles of an externally supervised process, which never shuts down when idle.
	Only       []home.Role
	Listen     string // TCP address on which the embedded broker accepts other hosts
	Background bool   // started by a hook or a command, without a terminal
}

// These errors end a run without a retry.
var (
	errIdle          = errors.New("idle")
	errReconfigured  = errors.New("the broker or worker settings changed")
	errBrokerStartup = errors.New("starting the broker")
	// ErrReplaced is returned when the executable file has been replaced. The caller executes the new one.
	ErrReplaced = errors.New("the executable was replaced")
)

// softMemoryLimit makes garbage collection more frequent during a long import, when the broker caches its writes.
const softMemoryLimit = 380<<20 + heapBallastSize

// heapBallastSize is allocated and never touched, so it takes no memory. Without it the idle heap is so small that one
// query causes several garbage collections.
const heapBallastSize = 32 << 20

const (
	defaultMaxRestartDelay  = 2 * time.Second
	restartBackoffResetTime = time.Minute // a run this long resets the restart delay

	monitorInterval = time.Second
	// After inactivityThreshold without an event, the daemon releases memory and monitors less often.
	inactivityThreshold     = 20 * time.Second
	inactiveMonitorInterval = 5 * time.Second
)

type daemon struct {
	Options
	logger     *slog.Logger
	settings   *config.Reloader
	executable client.Executable
	roles      []home.Role
	relayBusy  atomic.Bool
	status     *statusWriter
	unrecorded alerts.ReceiptBuffer
}

// Serve runs the daemon until ctx is cancelled, the idle timeout expires or a permanent error occurs.
func Serve(ctx context.Context, options Options) error {
	if err := options.Home.Create(); err != nil {
		return err
	}
	debug.SetGCPercent(50) // the heap is mostly text, which is cheap to collect
	debug.SetMemoryLimit(softMemoryLimit)
	ballast := make([]byte, heapBallastSize)
	defer runtime.KeepAlive(ballast)
	logger, closeLog := openLog(options)
	defer closeLog()
	d := &daemon{Options: options, logger: logger, executable: client.CurrentExecutable(), status: newStatusWriter(options)}
	if err := d.stopTokenlessDaemon(ctx); err != nil {
		return err
	}
	env := config.ReadEnv()
	// Git and its hooks are child processes of the daemon, and must not inherit these secrets.
	_ = os.Unsetenv("HOOKWAKE_TELEGRAM_TOKEN")
	_ = os.Unsetenv("HOOKWAKE_NATS_URL")
	defer env.Restore()
	var err error
	d.settings, err = config.NewReloader(options.Home.Config(), env, func(err error) {
		logger.Error("keeping the last valid settings", "cause", err)
	})
	if err == nil {
		err = d.serveUntilShutdown(ctx)
	}
	if err != nil && !errors.Is(err, home.ErrRunning) && !errors.Is(err, ErrReplaced) {
		logger.Error("the daemon cannot run", "cause", err)
		d.status.setComponentError(client.DaemonComponent, err)
	}
	return err
}

// serveUntilShutdown locks the roles and runs them. It repeats this when the configured roles may have changed.
func (d *daemon) serveUntilShutdown(ctx context.Context) error {
	for {
		d.roles = d.Only
		if len(d.roles) == 0 {
			d.roles = DefaultRoles(d.settings.Get())
		}
		lock, err := d.Home.LockRoles(d.roles)
		if err != nil {
			return err
		}
		d.status.resetErrors(d.executable)
		d.updateTokenRequest()
		d.logger.Info("serving", "version", version.String(), "pid", os.Getpid(), "workers", d.roles)
		cause := d.runWithRestart(ctx)
		d.logger.Info("shutting down", "cause", cause)
		if errors.Is(cause, events.ErrNewerFormat) || errors.Is(cause, errBrokerStartup) {
			return errors.Join(cause, lock.Close())
		}
		if err := errors.Join(d.Home.AllowStart(), lock.Close()); err != nil {
			return err
		}
		if errors.Is(cause, ErrReplaced) {
			return cause
		}
		// A hook that spooled an event during the shutdown found the lock held, and started no daemon.
		spooled, _ := d.Home.Spool().List()
		hasNewEvents := errors.Is(cause, errIdle) && len(spooled) > 0
		if !hasNewEvents && !errors.Is(cause, errReconfigured) {
			return nil
		}
	}
}

// runWithRestart repeats runOnce after transient errors, such as a lost connection. It returns the shutdown cause.
func (d *daemon) runWithRestart(ctx context.Context) error {
	policy := backoff.Policy{Initial: 20 * time.Millisecond, Max: defaultMaxRestartDelay}
	initialSettings := d.formatRestartSettings()
	startedAt := time.Now()
	for attempt := 1; ; attempt++ {
		if time.Since(startedAt) > restartBackoffResetTime {
			attempt = 1
		}
		startedAt = time.Now()
		err := d.runOnce(ctx, initialSettings)
		if isShutdownCause(err) {
			return err
		}
		if ctx.Err() == nil {
			changed := d.status.setComponentError(client.DaemonComponent, err)
			if changed {
				d.logger.Error("restarting", "cause", err)
			}
		}
		if err := policy.Wait(ctx, attempt); err != nil {
			return err
		}
		if err := d.checkRestartConditions(initialSettings); err != nil {
			return err
		}
	}
}

func isShutdownCause(err error) bool {
	causes := []error{errIdle, errReconfigured, ErrReplaced, errBrokerStartup, events.ErrNewerFormat}
	return slices.ContainsFunc(causes, func(cause error) bool { return errors.Is(err, cause) })
}

// runOnce starts the broker, the connection and the workers, and stops them when monitorRun returns.
func (d *daemon) runOnce(ctx context.Context, initialSettings string) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	dialOptions := client.DialOptions{Logger: d.logger, OnClose: func() { cancel(errors.New("the connection to the broker was lost")) }}
	run := &runState{daemon: d}
	var err error
	if slices.Contains(d.roles, home.Broker) {
		run.embedded, err = d.startBroker()
		if err != nil {
			return err
		}
		defer run.embedded.Stop()
		dialOptions.Embedded = run.embedded
	}
	run.client, err = client.DialWithOptions(ctx, d.Home, d.settings.Get, dialOptions)
	if err != nil {
		return err
	}
	defer run.client.Close()
	var running sync.WaitGroup
	defer func() {
		cancel(nil)
		running.Wait()
		_ = run.client.Log.Conn.FlushTimeout(time.Second) // send the last acks
	}()
	startTasks := func(tasks []task) {
		for _, t := range tasks {
			running.Go(func() { d.superviseTask(ctx, t) })
		}
	}
	startTasks(run.listEarlyTasks())
	if err := run.openQueues(ctx); err != nil {
		return err
	}
	d.status.setComponentError(client.DaemonComponent, nil)
	defer d.status.updateDeadLetterCount(run.queues)
	startTasks(run.listTasks())
	return run.monitorRun(ctx, initialSettings)
}

// startBroker starts the embedded broker. Only a failure on a full disk is retried.
func (d *daemon) startBroker() (*broker.Broker, error) {
	settings := d.settings.Get().NATS
	embedded, err := broker.Start(broker.Options{
		Dir: d.Home.Stream(), Socket: d.Home.Socket(), Listen: d.Listen, User: settings.User, Password: settings.Password, Logger: d.logger,
	})
	if err == nil {
		return embedded, nil
	}
	if diskErr := client.CheckDiskSpace(d.Home); diskErr != nil {
		return nil, diskErr
	}
	return nil, fmt.Errorf("%w: %w", errBrokerStartup, err)
}
