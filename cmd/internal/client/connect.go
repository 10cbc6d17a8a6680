package client

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/hookwake/hookwake/cmd/internal/config"
	"github.com/hookwake/hookwake/cmd/internal/home"
	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/backoff"
	"github.com/hookwake/hookwake/events/stream"
	"github.com/hookwake/hookwake/store"
)

const (
	startTimeout = 20 * time.Second
	// remoteStartTimeout applies if another host serves the queries, so that no local startup is awaited.
	remoteStartTimeout = 2 * time.Second
	relaunchDelay      = 100 * time.Millisecond
	pingTimeout        = 3 * time.Second
	stopTimeout        = 20 * time.Second // after SIGTERM, and again after SIGKILL
	pollInterval       = 2 * time.Millisecond
)

// newPollPolicy returns a backoff whose delay is about 5% of the time waited so far, up to maxDelay.
func newPollPolicy(maxDelay time.Duration) backoff.Policy {
	return backoff.Policy{Initial: pollInterval, Multiplier: 1.05, Max: maxDelay}
}

// Connect returns a client once the projection responds to queries. It starts the daemon if none is running, and
// restarts a background daemon whose executable is older than this one.
func Connect(ctx context.Context, dir home.Dir, settings func() config.Config) (*Client, error) {
	if err := dir.Create(); err != nil {
		return nil, err
	}
	executable := CurrentExecutable()
	if isDaemonOutdated(dir, executable) {
		if err := StopDaemon(ctx, dir); err != nil {
			return nil, err
		}
	}
	deadline := time.Now().Add(selectStartTimeout(settings()))
	policy := newPollPolicy(time.Second)
	var exited <-chan struct{} // nil unless this call has a child process
	for attempt := 1; ; attempt++ {
		if exited == nil && !dir.IsDaemonRunning() {
			var err error
			exited, err = startDaemon(dir, executable)
			if err != nil {
				return nil, err
			}
		}
		c, err := DialAndPing(ctx, dir, settings)
		if err == nil || isPermanentConnectError(err) {
			return c, err
		}
		select {
		case <-exited: // another daemon took the lock first, or the child failed
			exited = nil
			if !dir.IsDaemonRunning() {
				if cause := readDefaultStatus(dir).ComponentErrors[DaemonComponent]; cause != "" {
					return nil, fmt.Errorf("the daemon cannot run: %s", cause)
				}
				_ = backoff.Sleep(ctx, relaunchDelay) // policy.Wait reports a cancellation
			}
		default:
		}
		if time.Now().After(deadline) {
			return nil, addDiagnostics(dir, err)
		}
		if waitErr := policy.Wait(ctx, attempt); waitErr != nil {
			return nil, addDiagnostics(dir, err)
		}
	}
}

func isDaemonOutdated(dir home.Dir, current Executable) bool {
	status := readDefaultStatus(dir)
	isOlder := status.Executable.Size != current.Size && status.Executable.Modified.Before(current.Modified)
	return status.Background && isOlder && slices.Contains(DaemonPIDs(dir), status.PID)
}

func selectStartTimeout(settings config.Config) time.Duration {
	if settings.NATS.URL != "" && !slices.Contains(settings.Daemon.Workers, home.Contexts) {
		return remoteStartTimeout
	}
	return startTimeout
}

// startDaemon starts a background daemon, and returns a channel that is closed when its process exits.
func startDaemon(dir home.Dir, executable Executable) (<-chan struct{}, error) {
	process, err := dir.StartDaemon(executable.Path)
	if err != nil {
		return nil, fmt.Errorf("starting the daemon: %w", err)
	}
	exited := make(chan struct{})
	go func() {
		_, _ = process.Wait()
		close(exited)
	}()
	return exited, nil
}

func isPermanentConnectError(err error) bool {
	return errors.Is(err, events.ErrNewerFormat) || errors.Is(err, stream.ErrUnsupportedBroker) || errors.Is(err, nats.ErrPermissionViolation)
}

// DialAndPing connects to a running broker and checks that the projection responds to queries.
func DialAndPing(ctx context.Context, dir home.Dir, settings func() config.Config) (*Client, error) {
	c, err := Dial(ctx, dir, settings)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	if err := (store.Client{Conn: c.Log.Conn}).Ping(ctx); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// addDiagnostics appends the daemon's component errors to err or, if there are none, the path of its log file.
func addDiagnostics(dir home.Dir, err error) error {
	if componentErrors := ComponentErrors(dir); len(componentErrors) > 0 {
		return fmt.Errorf("%w\n%s", err, strings.Join(componentErrors, "\n"))
	}
	if errors.Is(err, nats.ErrNoResponders) || errors.Is(err, store.ErrUnavailable) {
		return fmt.Errorf("%w; see %s", err, dir.Log())
	}
	return fmt.Errorf("%w; `hookwake stop` terminates an unresponsive daemon; see also %s", err, dir.Log())
}

// StopDaemon terminates every process that serves dir, the broker last. A process that is still running after
// stopTimeout is killed, which loses no data.
func StopDaemon(ctx context.Context, dir home.Dir) error {
	for _, pid := range slices.Backward(DaemonPIDs(dir)) {
		if err := stopProcess(ctx, dir, pid); err != nil {
			return err
		}
	}
	return nil
}

func stopProcess(ctx context.Context, dir home.Dir, pid int) error {
	_ = syscall.Kill(pid, syscall.SIGTERM)
	_ = syscall.Kill(pid, syscall.SIGCONT) // a suspended process cannot handle SIGTERM
	startedAt := time.Now()
	for slices.Contains(DaemonPIDs(dir), pid) {
		elapsed := time.Since(startedAt)
		err := backoff.Sleep(ctx, pollInterval)
		if err != nil || elapsed > 2*stopTimeout {
			return fmt.Errorf("process %d has not stopped", pid)
		}
		if elapsed > stopTimeout {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	}
	return nil
}
