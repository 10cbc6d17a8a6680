package daemon

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/hookwake/hookwake/cmd/internal/client"
	"github.com/hookwake/hookwake/cmd/internal/config"
	"github.com/hookwake/hookwake/cmd/internal/home"
	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/broker/brokertest"
	"github.com/hookwake/hookwake/events/disk/disktest"
	"github.com/hookwake/hookwake/store"
	"github.com/hookwake/hookwake/workers/contexts/contextstest"
)

var check = brokertest.Check

// startDaemon runs some workers in this process, without the lock file, and returns a connection to them.
func startDaemon(t *testing.T, dir home.Dir, roles ...home.Role) (c *client.Client, stop func() error) {
	t.Helper()
	d := newTestDaemon(t)
	d.Home = dir
	d.roles = roles
	var err error
	d.settings, err = config.NewReloader(dir.Config(), config.Env{}, func(error) {})
	check(t, err)
	stop = brokertest.RunInBackground(t, func(ctx context.Context) error { return d.runWithRestart(ctx) })
	brokertest.WaitUntil(t, "the daemon", func() bool {
		c, err = client.DialAndPing(t.Context(), dir, d.settings.Get)
		return err == nil
	})
	t.Cleanup(c.Close)
	return c, stop
}

func TestSync_ReportsErasureUntilCleanupWorkerCompletesIt(t *testing.T) {
	t.Parallel()
	dir := home.Dir(t.TempDir())
	c, stop := startDaemon(t, dir, home.Broker, home.Relay, home.Contexts)
	check(t, dir.Spool().Append(contextstest.NewHookEvent("s", events.UserPromptSubmit, time.Now(), contextstest.Fields{"prompt": "canarytext"})))
	check(t, dir.Spool().QuarantineInput([]byte(`{"session_id":"s","prompt":"canarytext`)))
	check(t, c.Sync(t.Context(), ConsumerSpecs(c.Log.Host), time.Minute))
	check(t, c.Log.AppendTombstone(t.Context(), "s"))
	if err := c.WaitForErasure(t.Context(), "s", ConsumerSpecs(c.Log.Host), 500*time.Millisecond); err == nil || !strings.Contains(err.Error(), "erasure of a forgotten session is not complete") {
		t.Errorf("without the cleanup worker, error = %v", err)
	}
	_ = stop()
	c, _ = startDaemon(t, dir, home.Roles()...)
	check(t, c.Sync(t.Context(), ConsumerSpecs(c.Log.Host), time.Minute))
	if paths := disktest.FindText(string(dir), "canarytext"); len(paths) > 0 {
		t.Errorf("the text is in %v", paths)
	}
}

func TestDaemon_RestartsWhenStreamIsReplaced(t *testing.T) {
	t.Parallel()
	dir := home.Dir(t.TempDir())
	c, _ := startDaemon(t, dir, home.Roles()...)
	check(t, c.Sync(t.Context(), ConsumerSpecs(c.Log.Host), time.Minute))
	check(t, c.Log.JetStream.DeleteStream(t.Context(), "EVENTS"))
	brokertest.WaitUntil(t, "the connection to close", c.Log.Conn.IsClosed)
	check(t, dir.Spool().Append(contextstest.NewHookEvent("s", events.SessionStart, time.Now(), nil)))
	brokertest.WaitUntil(t, "the event", func() bool {
		c, err := client.DialAndPing(t.Context(), dir, c.Settings)
		if err != nil {
			return false
		}
		defer c.Close()
		_, err = store.Client{Conn: c.Log.Conn}.AsOf(1).GetSession(t.Context(), "s")
		return err == nil
	})
}

func TestDaemon_ExitsWhenItsHomeIsRemoved(t *testing.T) {
	d := newTestDaemon(t)
	check(t, os.Remove(string(d.Home)))
	if err := d.checkRestartConditions(""); !errors.Is(err, errIdle) {
		t.Errorf("error = %v", err)
	}
}
