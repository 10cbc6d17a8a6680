package client

import (
	"context"
	"sync"
	"time"

	"github.com/hookwake/hookwake/cmd/internal/config"
	"github.com/hookwake/hookwake/cmd/internal/home"
	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/backoff"
	"github.com/hookwake/hookwake/events/stream"
	"github.com/hookwake/hookwake/workers"
)

// shutdownDelay lets a daemon that has closed its connections finish its shutdown, before another is started.
const shutdownDelay = time.Second

// Connection is a Client with its job queues.
type Connection struct {
	*Client
	Queues *workers.Queues
}

// SharedConnection is the connection of a long-running process. It connects on first use, and again after the
// connection has closed. It is safe for concurrent use.
type SharedConnection struct {
	Home     home.Dir
	Settings func() config.Config
	// IdleTimeout is how long an unused connection stays open. An open connection prevents the daemon's idle shutdown.
	IdleTimeout time.Duration

	mu        sync.Mutex
	current   Connection
	userCount int
	idleTimer *time.Timer
}

// Use calls use once, with a connection that is not closed for idleness before use returns.
func (s *SharedConnection) Use(ctx context.Context, use func(Connection) error) error {
	c, err := s.acquire(ctx)
	if err != nil {
		return err
	}
	defer s.release()
	// Other callers share the connection, so one that fails must leave it open.
	return use(c)
}

// RunQuery is Use for an idempotent function. If the connection is lost, it retries once on a new connection.
func (s *SharedConnection) RunQuery(ctx context.Context, query func(Connection) error) error {
	isLost, err := s.useAndCheck(ctx, query)
	if isLost {
		return s.Use(ctx, query)
	}
	return err
}

// useAndCheck is Use, and also reports whether use failed on a connection that has closed.
func (s *SharedConnection) useAndCheck(ctx context.Context, use func(Connection) error) (isLost bool, err error) {
	err = s.Use(ctx, func(c Connection) error {
		err := use(c)
		isLost = err != nil && ctx.Err() == nil && c.Log.Conn.IsClosed()
		return err
	})
	return isLost, err
}

// FollowEvents calls handleEvent for each event from scan.FromSeq until ctx is cancelled, across restarts of the daemon.
func (s *SharedConnection) FollowEvents(ctx context.Context, scan stream.ScanOptions, handleEvent func(events.Event) error) error {
	scan.Follow = true
	for {
		isLost, err := s.useAndCheck(ctx, func(c Connection) error {
			return c.Log.ScanEvents(ctx, scan, func(event events.Event) error {
				scan.FromSeq = event.Seq + 1
				return handleEvent(event)
			})
		})
		if isLost {
			_ = backoff.Sleep(ctx, shutdownDelay) // fails only if ctx has ended
		}
		if ctx.Err() != nil {
			return nil
		}
		if !isLost {
			return err
		}
	}
}

func (s *SharedConnection) acquire(ctx context.Context) (Connection, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current.Client == nil || s.current.Log.Conn.IsClosed() {
		c, err := Connect(ctx, s.Home, s.Settings)
		if err != nil {
			return Connection{}, err
		}
		queues, err := c.OpenQueues(ctx)
		if err != nil {
			c.Close()
			return Connection{}, err
		}
		s.current = Connection{c, queues}
	}
	s.userCount++
	return s.current, nil
}

func (s *SharedConnection) release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.userCount--
	if s.idleTimer == nil {
		s.idleTimer = time.AfterFunc(s.IdleTimeout, s.closeIfUnused)
		return
	}
	s.idleTimer.Reset(s.IdleTimeout)
}

func (s *SharedConnection) closeIfUnused() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.userCount == 0 {
		s.current.Close()
	}
}

// Close closes the current connection, even if it is in use.
func (s *SharedConnection) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.idleTimer != nil {
		s.idleTimer.Stop()
	}
	if s.current.Client != nil {
		s.current.Close()
	}
}
