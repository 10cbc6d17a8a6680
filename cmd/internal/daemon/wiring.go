package daemon

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/hookwake/hookwake/cmd/internal/client"
	"github.com/hookwake/hookwake/events/backoff"
	"github.com/hookwake/hookwake/events/broker"
	"github.com/hookwake/hookwake/store/pricing"
	"github.com/hookwake/hookwake/workers"
	"github.com/hookwake/hookwake/workers/actions"
	"github.com/hookwake/hookwake/workers/actions/runner"
	"github.com/hookwake/hookwake/workers/alerts"
	"github.com/hookwake/hookwake/workers/briefings"
	"github.com/hookwake/hookwake/workers/cleanup"
	"github.com/hookwake/hookwake/workers/contexts"
	"github.com/hookwake/hookwake/workers/relay"
	"github.com/hookwake/hookwake/workers/triage"
)

const (
	configPollInterval = 2 * time.Second
	// minFileAge is how long a file must be unmodified before its writer is assumed to have finished.
	minFileAge = time.Second
)

// runState holds what the workers share during one run, which lasts as long as one broker connection.
type runState struct {
	*daemon
	embedded *broker.Broker // nil if the broker is in another process
	client   *client.Client

	// Set by openQueues.
	queues      *workers.Queues
	eraser      *cleanup.Eraser
	alertWorker alerts.Worker
}

func (r *runState) openQueues(ctx context.Context) error {
	queues, err := workers.OpenQueues(ctx, r.client.Log, r.logger)
	if err != nil {
		return err
	}
	r.queues = queues
	r.eraser = cleanup.NewEraser(queues, r.Home.Archive())
	r.alertWorker = alerts.Worker{
		Queues: queues, Settings: newAlertSettingsLoader(r.settings.Get), TriageQueue: triage.LiveSpec().Queue, PendingReceipts: &r.unrecorded,
		GetCheckpointsQueue: getCheckpointsQueue,
	}
	return nil
}

func (r *runState) runProjection(ctx context.Context) error {
	return contexts.Run(ctx, contexts.Options{Log: r.client.Log, Path: r.Home.Projection(), Logger: r.logger})
}

func (r *runState) runRelay(ctx context.Context) error {
	// Register every consumer before the first event is published, so that a worker that starts later misses none.
	for _, spec := range ConsumerSpecs(r.client.Log.Host) {
		if err := r.queues.RegisterConsumers(ctx, spec); err != nil {
			return err
		}
	}
	return relay.Run(ctx, relay.Options{
		Ingester: r.client.NewIngester(), Spool: r.Home.Spool(), RepairStatePath: r.Home.RepairState(), Logger: r.logger, Busy: &r.relayBusy,
		InactivityTimeout: func() time.Duration { return r.settings.Get().Daemon.CloseAfter.Duration },
	})
}

// maintainSharedConfig restores the config symlink, which tools such as `sed -i` replace with a regular file.
func (r *runState) maintainSharedConfig(ctx context.Context) error {
	for {
		info, err := os.Lstat(r.Home.Config())
		if err == nil && time.Since(info.ModTime()).Abs() > minFileAge {
			if err := client.ShareConfig(r.Home); err != nil {
				return err
			}
		}
		if err := backoff.Sleep(ctx, configPollInterval); err != nil {
			return err
		}
	}
}

func (r *runState) newTriageHandler() workers.Handler { return triage.NewHandler(r.client.Log) }

func (r *runState) newReevaluationHandler() workers.Handler {
	return triage.NewReevaluationHandler(r.client.Log)
}

func (r *runState) newActionsHandler() workers.Handler {
	return actions.Worker{
		Log: r.client.Log, Queues: r.queues, CheckpointsQueue: getCheckpointsQueue(r.client.Log.Host), StateDir: r.Home.Actions(), Settings: r.client.ActionSettings,
	}.Handle
}

func (r *runState) recoverActions(ctx context.Context) error {
	return runner.Recover(ctx, r.Home.Actions())
}

func (r *runState) getRetention() time.Duration { return r.settings.Get().Cleanup.Retention.Duration }

func (r *runState) deleteExpiredFilesPeriodically(ctx context.Context) error {
	deleteFiles := func(context.Context) error { return r.client.DeleteExpiredFiles() }
	return periodicTask{setting: r.getRetention, run: deleteFiles}.runPeriodically(ctx)
}

func (r *runState) archiveSessionsPeriodically(ctx context.Context) error {
	archiveSessions := func(ctx context.Context) error {
		report, err := r.client.ArchiveExpiredSessions(ctx)
		if err != nil {
			return err
		}
		r.reportError("archiving", summarizeFailures(report.Failures))
		return nil
	}
	return periodicTask{setting: r.getRetention, run: archiveSessions}.runPeriodically(ctx)
}

func summarizeFailures(failures []error) error {
	if len(failures) > 1 {
		return fmt.Errorf("%w, and %d more", failures[0], len(failures)-1)
	}
	return errors.Join(failures...)
}

func (r *runState) runEraser(ctx context.Context) error { return r.eraser.Run(ctx) }

func (r *runState) newErasureHandler() workers.Handler { return r.eraser.Handle }

func (r *runState) newHostCleanupHandler() workers.Handler {
	return func(ctx context.Context, task workers.Task) error {
		return r.client.DeleteSessionFiles(ctx, task.Event.Session)
	}
}

func (r *runState) newBriefingsHandler() workers.Handler { return r.client.NewBriefingWriter().Handle }

func (r *runState) writeBriefingsPeriodically(ctx context.Context) error {
	return periodicTask{run: r.client.NewBriefingWriter().WriteAll}.runPeriodically(ctx)
}

func (r *runState) writeStatusLine(ctx context.Context) error {
	getPrices := func() pricing.Prices { return r.settings.Get().Prices }
	return briefings.StatusLineWriter{Log: r.client.Log, Path: r.Home.StatusLineFile(), Prices: getPrices}.Run(ctx)
}

func (r *runState) watchBudget(ctx context.Context) error { return r.alertWorker.WatchBudget(ctx) }

func (r *runState) newAlertDispatchHandler() workers.Handler { return r.alertWorker.Dispatch }

func defineChannelConsumer(channel alerts.Channel, host string) consumerDefinition {
	newHandler := func(r *runState) workers.Handler { return r.alertWorker.NewDeliveryHandler(channel) }
	return consumerDefinition{alerts.ChannelSpec(channel, host), newHandler}
}

// recordDeliveredAlerts appends the receipts that the previous run could not. It does not wait for the jobs to be
// redelivered, because another instance of the worker may receive them.
func (r *runState) recordDeliveredAlerts(ctx context.Context) error {
	return r.unrecorded.Flush(ctx, r.client.Log)
}
