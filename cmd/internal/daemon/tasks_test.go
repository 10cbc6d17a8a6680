package daemon

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hookwake/hookwake/cmd/internal/client"
	"github.com/hookwake/hookwake/cmd/internal/home"
	"github.com/hookwake/hookwake/store"
)

func newTestDaemon(t *testing.T) *daemon {
	options := Options{Home: home.Dir(t.TempDir())}
	return &daemon{Options: options, logger: slog.New(slog.DiscardHandler), status: newStatusWriter(options)}
}

func TestSuperviseTask_BacksOffAndReportsErrorUntilTaskIsStable(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newTestDaemon(t)
		var runCount atomic.Int64
		var failure atomic.Pointer[error]
		failure.Store(&store.ErrUnavailable)
		go d.superviseTask(t.Context(), task{name: "erasure", maxRestartDelay: 10 * time.Second, run: func(ctx context.Context) error {
			runCount.Add(1)
			if err := failure.Load(); err != nil {
				return *err
			}
			<-ctx.Done()
			return nil
		}})
		assertReported := func(expected string) {
			t.Helper()
			time.Sleep(time.Minute)
			synctest.Wait()
			if actual := client.ReadDaemonStatus(client.DaemonStatusPath(d.Home, nil)).ComponentErrors["erasure"]; actual != expected {
				t.Errorf("reported %q, expected %q", actual, expected)
			}
		}
		assertReported("")
		failure.Store(new(errors.New("disk full")))
		assertReported("disk full")
		runCount.Store(0)
		assertReported("disk full")
		if count := runCount.Load(); count != 6 {
			t.Errorf("%d runs in a minute at the maximum delay", count)
		}
		failure.Store(nil)
		assertReported("")
	})
}

func TestPeriodicTask_RunsHourlyAndWhenItsSettingChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		startedAt := time.Now()
		var runTimes []time.Duration
		task := periodicTask{
			setting: func() time.Duration { return min(time.Since(startedAt)/(90*time.Minute), 1) },
			run: func(context.Context) error {
				runTimes = append(runTimes, time.Since(startedAt))
				return nil
			},
		}
		ctx, cancel := context.WithTimeout(t.Context(), 3*time.Hour)
		defer cancel()
		_ = task.runPeriodically(ctx)
		if expected := []time.Duration{0, time.Hour, 90 * time.Minute, 150 * time.Minute}; !slices.Equal(runTimes, expected) {
			t.Errorf("ran at %v, expected %v", runTimes, expected)
		}
	})
}
