package daemon

import (
	"context"
	"errors"
	"time"

	"github.com/hookwake/hookwake/workers"
	"github.com/hookwake/hookwake/workers/checkpoints"
)

func (r *runState) newCheckpointsHandler() workers.Handler {
	worker := &checkpoints.Worker{
		Log: r.client.Log, Store: r.client.Checkpoints(), Logger: r.logger, NewStoreClient: r.client.NewFlushedStoreClient,
		IsEnabled: func() bool { return r.settings.Get().Checkpoints.Enabled },
	}
	return worker.Handle
}

func (r *runState) expireCheckpointsPeriodically(ctx context.Context) error {
	getRetention := func() time.Duration { return r.settings.Get().Checkpoints.Retention.Duration }
	expire := func(ctx context.Context) error {
		store := r.client.Checkpoints()
		return errors.Join(store.RecoverUndo(ctx), store.Expire(ctx, getRetention(), checkpoints.MaxTotalSize))
	}
	return periodicTask{setting: getRetention, run: expire}.runPeriodically(ctx)
}

func getCheckpointsQueue(host string) string { return checkpoints.ConsumerSpec(host).Queue }
