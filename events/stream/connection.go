package stream

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookwake/hookwake/events/backoff"
)

// EmbeddedNamePrefix starts the server name of an embedded broker. The rest identifies one instance, and stays the same
// when that instance restarts its server for a compaction.
const EmbeddedNamePrefix = "hookwake-embedded-"

const (
	maxReconnectAttempts = 20
	// resubscribeWindow is how long after a reconnect other processes may still be restoring their subscriptions.
	resubscribeWindow = 3 * time.Second
	retryInterval     = 5 * time.Millisecond
)

// ErrUnavailable wraps the error of a request that the broker did not answer, or could not serve for the moment.
var ErrUnavailable = errors.New("the broker is unavailable")

// Connection is a NATS connection that survives the embedded broker's restart for a compaction. Any other
// disconnect closes it, because the stream may then have changed and every worker has to start over.
type Connection struct {
	*nats.Conn
	embedded bool

	mu            sync.Mutex
	epoch         context.Context // cancelled at the next disconnect or permission violation
	endEpoch      context.CancelCauseFunc
	reconnectedAt time.Time
}

// Connect opens a connection to url, or to the server that a nats.InProcessServer option names. It logs the errors
// that the server and the client library report asynchronously.
func Connect(url string, logger *slog.Logger, options ...nats.Option) (*Connection, error) {
	options = append(options, nats.MaxReconnects(maxReconnectAttempts), nats.ReconnectWait(time.Millisecond), nats.ReconnectJitter(0, 0))
	conn, err := nats.Connect(url, options...)
	if err != nil {
		return nil, err
	}
	serverName := conn.ConnectedServerName()
	c := &Connection{Conn: conn, embedded: strings.HasPrefix(serverName, EmbeddedNamePrefix)}
	c.epoch, c.endEpoch = context.WithCancelCause(context.Background())
	conn.SetDisconnectErrHandler(func(*nats.Conn, error) {
		if !c.embedded {
			conn.Close()
		}
		c.startEpoch(nats.ErrDisconnected)
		c.markReconnected()
	})
	conn.SetErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
		if errors.Is(err, io.ErrClosedPipe) || errors.Is(err, syscall.EPIPE) {
			return // a write to a server that is restarting; the disconnect handler follows
		}
		logger.Warn("asynchronous NATS error", "cause", err)
		if errors.Is(err, nats.ErrPermissionViolation) { // the request that caused it gets no reply
			c.startEpoch(err)
		}
	})
	conn.SetReconnectHandler(func(*nats.Conn) {
		if conn.IsConnected() && conn.ConnectedServerName() != serverName {
			conn.Close()
		}
		c.markReconnected()
	})
	return c, nil
}

// Embedded reports whether the server is hookwake's own broker, in this process or another.
func (c *Connection) Embedded() bool { return c.embedded }

func (c *Connection) startEpoch(cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.endEpoch(cause)
	c.epoch, c.endEpoch = context.WithCancelCause(context.Background())
}

func (c *Connection) markReconnected() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.reconnectedAt = time.Now()
}

func (c *Connection) currentEpoch() context.Context {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.epoch
}

func (c *Connection) recentlyReconnected() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return time.Since(c.reconnectedAt) < resubscribeWindow
}

// Do runs an idempotent request, and runs it again if a restart of the broker interrupts it. The context that
// request receives has no deadline of its own, and is cancelled on a disconnect.
func (c *Connection) Do(ctx context.Context, request func(context.Context) error) error {
	for {
		epoch := c.currentEpoch()
		if c.IsClosed() {
			return classifyError(nats.ErrConnectionClosed)
		}
		if c.IsConnected() {
			err := runUntilCancelled(ctx, epoch, request)
			if err == nil || ctx.Err() != nil {
				return err
			}
			if cause := context.Cause(epoch); errors.Is(cause, nats.ErrPermissionViolation) {
				return fmt.Errorf("%w: check the user's permissions: %w", ErrUnavailable, cause)
			}
			interrupted := epoch.Err() != nil || !c.IsConnected()
			if !interrupted && (!errors.Is(err, nats.ErrNoResponders) || !c.recentlyReconnected()) {
				return classifyError(err)
			}
		}
		if err := backoff.Sleep(ctx, retryInterval); err != nil {
			return err
		}
	}
}

// Call is Do for a request that returns a value.
func Call[T any](ctx context.Context, c *Connection, request func(context.Context) (T, error)) (result T, err error) {
	err = c.Do(ctx, func(ctx context.Context) error {
		result, err = request(ctx)
		return err
	})
	return result, err
}

// firstAttemptTimeout doubles with each repetition of a request.
const firstAttemptTimeout = time.Second

// CallAPI is Call for a request to the JetStream API. It also repeats a request that gets no reply, because a cluster
// silently drops the requests that arrive while a stream or consumer has no leader.
func CallAPI[T any](ctx context.Context, c *Connection, request func(context.Context) (T, error)) (result T, err error) {
	remaining := requestTimeout
	for timeout := firstAttemptTimeout; remaining > 0; timeout = min(2*timeout, remaining) {
		remaining -= timeout
		result, err = Call(ctx, c, func(ctx context.Context) (T, error) {
			ctx, cancel := context.WithTimeout(ctx, timeout)
			defer cancel()
			return request(ctx)
		})
		if ctx.Err() != nil || !errors.Is(err, context.DeadlineExceeded) {
			break
		}
	}
	return result, err
}

func runUntilCancelled(ctx, epoch context.Context, request func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(epoch, cancel)()
	return request(ctx)
}

// classifyError wraps transient failures in ErrUnavailable.
func classifyError(err error) error {
	apiErr, isAPIError := errors.AsType[*jetstream.APIError](err)
	transient := isAPIError && apiErr.Code == http.StatusServiceUnavailable
	for _, cause := range []error{context.DeadlineExceeded, nats.ErrTimeout, nats.ErrNoResponders, nats.ErrConnectionClosed, jetstream.ErrNoStreamResponse} {
		transient = transient || errors.Is(err, cause)
	}
	if !transient {
		return err
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, err)
}
