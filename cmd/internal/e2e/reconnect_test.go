package e2e

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/hookwake/hookwake/cmd/internal/client"
	"github.com/hookwake/hookwake/cmd/internal/config"
	"github.com/hookwake/hookwake/cmd/internal/testenv"
	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/stream"
)

// openSharedConnection starts a daemon first, because the connection would start this test's executable as one.
func openSharedConnection(t *testing.T, env *testenv.Environment, idleTimeout time.Duration) *client.SharedConnection {
	startDaemonAndWait(env)
	shared := &client.SharedConnection{Home: env.Home, Settings: func() config.Config { return config.Config{} }, IdleTimeout: idleTimeout}
	t.Cleanup(shared.Close)
	return shared
}

func TestSharedConnection_RetriesOnlyOnLostConnection(t *testing.T) {
	env := newEnvironment(t)
	shared := openSharedConnection(t, env, time.Hour)
	failure := errors.New("failure")
	var used []client.Connection
	err := shared.RunQuery(t.Context(), func(c client.Connection) error {
		used = append(used, c)
		return failure
	})
	if !errors.Is(err, failure) || len(used) != 1 || used[0].Log.Conn.IsClosed() {
		t.Fatalf("error = %v after %d calls; expected one call that leaves the connection open", err, len(used))
	}
	err = shared.RunQuery(t.Context(), func(c client.Connection) error {
		used = append(used, c)
		c.Close()
		return failure
	})
	if !errors.Is(err, failure) || len(used) != 3 || used[1] != used[0] || used[2] == used[1] {
		t.Errorf("error = %v after %d calls; expected one retry on a new connection", err, len(used)-1)
	}
}

func TestSharedConnection_ClosesOnlyWhenUnused(t *testing.T) {
	env := newEnvironment(t)
	shared := openSharedConnection(t, env, time.Millisecond)
	var used client.Connection
	env.RequireNoError(shared.Use(t.Context(), func(c client.Connection) error {
		used = c
		env.RequireNoError(shared.Use(t.Context(), func(client.Connection) error { return nil }))
		time.Sleep(50 * time.Millisecond) // past the idle timeout of the inner call
		_, err := c.Log.GetState(t.Context())
		return err
	}))
	env.WaitUntil("the idle connection to close", used.Log.Conn.IsClosed)
}

func TestSharedConnection_FollowsEventsAcrossReconnect(t *testing.T) {
	env := newEnvironment(t)
	shared := openSharedConnection(t, env, time.Hour)
	session := env.NewSession()
	session.Start()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	countsByKind := map[events.Kind]int{}
	env.RequireNoError(shared.FollowEvents(ctx, stream.ScanOptions{OnCorrupt: func(error) {}}, func(event events.Event) error {
		countsByKind[event.Kind]++
		switch event.Kind {
		case events.SessionStart:
			shared.Close()
			session.End()
		case events.SessionEnd:
			cancel()
		}
		return nil
	}))
	if countsByKind[events.SessionStart] != 1 || countsByKind[events.SessionEnd] != 1 {
		t.Errorf("got %v, expected each event once", countsByKind)
	}
}
