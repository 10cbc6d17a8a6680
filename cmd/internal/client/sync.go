package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/hookwake/hookwake/cmd/internal/config"
	"github.com/hookwake/hookwake/cmd/internal/home"
	"github.com/hookwake/hookwake/events/backoff"
	"github.com/hookwake/hookwake/store"
	"github.com/hookwake/hookwake/workers"
	"github.com/hookwake/hookwake/workers/relay"
)

const (
	// newEventsReason is the pending reason when events were appended while the workers were being checked.
	newEventsReason = "new events are being appended"
	// maxNewEventRounds exceeds the longest chain in which one worker's events are another worker's jobs.
	maxNewEventRounds = 8

	maxSyncPollInterval = 200 * time.Millisecond
	// spoolFlushTimeout allows for a daemon that starts on a busy machine.
	spoolFlushTimeout = 5 * time.Second
)

// ReadLags returns the backlog of each consumer in specs.
func ReadLags(ctx context.Context, queues *workers.Queues, specs []workers.Spec) ([]workers.Lag, error) {
	var lags []workers.Lag
	for _, spec := range specs {
		lag, err := queues.GetLag(ctx, spec)
		if err != nil {
			return nil, err
		}
		lags = append(lags, lag)
	}
	return lags, nil
}

// ConnectForQueries is Connect followed by NewStoreClient, with one request less if the spool is empty.
func ConnectForQueries(ctx context.Context, dir home.Dir, settings func() config.Config) (*Client, store.Client, error) {
	spooled, _ := dir.Spool().List()
	c, err := Connect(ctx, dir, settings)
	if err != nil {
		return nil, store.Client{}, err
	}
	if len(spooled) == 0 { // then the log had every earlier event when it was opened
		return c, store.Client{Conn: c.Log.Conn}.AsOf(c.Log.OpenedAtSeq), nil
	}
	storeClient, err := c.NewStoreClient(ctx)
	return c, storeClient, err
}

// NewStoreClient returns a query client that sees the events that hooks have spooled so far. It waits at most
// spoolFlushTimeout for the relay to publish them.
func (c *Client) NewStoreClient(ctx context.Context) (store.Client, error) {
	if spooled, _ := c.Home.Spool().List(); len(spooled) > 0 {
		c.flushSpool(ctx)
	}
	return store.NewCurrentClient(ctx, c.Log)
}

func (c *Client) flushSpool(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, spoolFlushTimeout)
	defer cancel()
	for {
		if _, err := relay.Flush(ctx, c.Log, false); err == nil {
			return
		}
		if err := backoff.Sleep(ctx, pollInterval); err != nil {
			return
		}
	}
}

// Sync waits until the spool is empty, the live transcripts are read and every consumer in specs has caught up. It
// does not wait for jobs in backoff, and returns an error after stallTimeout without progress.
func (c *Client) Sync(ctx context.Context, specs []workers.Spec, stallTimeout time.Duration) error {
	err := c.waitUntilCaughtUp(ctx, specs, stallTimeout)
	if pending := DescribeForgetRequests(c.Home); pending != "" && err != nil {
		return fmt.Errorf("%s: %w", pending, err)
	}
	return err
}

func (c *Client) waitUntilCaughtUp(ctx context.Context, specs []workers.Spec, stallTimeout time.Duration) error {
	queues, err := c.OpenQueues(ctx)
	if err != nil {
		return err
	}
	policy := newPollPolicy(maxSyncPollInterval)
	var previous syncState
	lastProgressAt := time.Now()
	newEventRounds := 0
	for attempt := 1; ; attempt++ {
		state, err := c.readSyncState(ctx, queues, specs, stallTimeout)
		if err != nil || state.pendingReason == "" {
			return err
		}
		if state.pendingReason == newEventsReason {
			newEventRounds++
			if newEventRounds > maxNewEventRounds {
				return nil // an active session never stops appending events
			}
		}
		if state != previous {
			previous = state
			lastProgressAt = time.Now()
		}
		if time.Since(lastProgressAt) > stallTimeout {
			return addDiagnostics(c.Home, fmt.Errorf("no progress for %s: %s", stallTimeout, state.pendingReason))
		}
		if err := policy.Wait(ctx, attempt); err != nil {
			return ctx.Err()
		}
	}
}

// syncState is the result of one poll by Sync. A change in any field counts as progress.
type syncState struct {
	pendingReason       string // empty if everything has caught up
	lastSeq, eventCount uint64
}

func newSyncState(pendingReason string, stream jetstream.StreamState) syncState {
	return syncState{pendingReason, stream.LastSeq, stream.Msgs}
}

// readSyncState finds the first of the relay, the projection and the consumers that has not caught up.
func (c *Client) readSyncState(ctx context.Context, queues *workers.Queues, specs []workers.Spec, flushTimeout time.Duration) (syncState, error) {
	// Read before the flush, during which the relay restores the events that a completed rebuild found missing.
	progressBeforeFlush, _ := store.Client{Conn: c.Log.Conn}.GetProgress(ctx) // the second query reports a failure
	flushCtx, cancel := context.WithTimeout(ctx, flushTimeout)
	backlog, flushErr := relay.Flush(flushCtx, c.Log, true)
	cancel()
	before, err := c.Log.GetState(ctx)
	switch {
	case err != nil:
		return syncState{}, err
	case flushErr != nil:
		return newSyncState(flushErr.Error(), before), CheckDiskSpace(c.Home)
	case backlog.Refused != "":
		return syncState{}, errors.New(backlog.Refused)
	case backlog.Markers > 0 || backlog.Stuck != "":
		reason := fmt.Sprintf("%d markers wait for the relay. %s", backlog.Markers, backlog.Stuck)
		return newSyncState(strings.TrimSpace(reason), before), nil
	}
	if DescribeForgetRequests(c.Home) != "" {
		return newSyncState("the relay has not appended the tombstone", before), nil
	}
	progress, err := store.Client{Conn: c.Log.Conn}.AsOf(before.LastSeq).GetProgress(ctx)
	if errors.Is(err, store.ErrUnavailable) {
		return newSyncState(err.Error(), before), nil
	}
	if err != nil {
		return syncState{}, err
	}
	if reason := cmp.Or(DescribePendingWork(progress), DescribePendingWork(progressBeforeFlush)); reason != "" {
		return newSyncState(reason, before), nil
	}
	lags, err := ReadLags(ctx, queues, specs)
	if err != nil {
		return syncState{}, err
	}
	for _, lag := range lags {
		if lag.Active > 0 {
			return newSyncState(fmt.Sprintf("%s has %d pending jobs", lag.Queue, lag.Active), before), nil
		}
	}
	// An event that a worker appended in the meantime may be a job for a consumer that was already checked.
	after, err := c.Log.GetState(ctx)
	if after.LastSeq != before.LastSeq {
		return newSyncState(newEventsReason, after), err
	}
	return syncState{}, err
}

// DescribePendingWork says which erasure or rebuild is incomplete, or returns "".
func DescribePendingWork(progress store.Progress) string {
	var description string
	switch {
	case progress.Erasure.ForgetPending():
		description = "the erasure of a forgotten session is not complete"
	case progress.Erasure.Pending():
		description = "the removal of archived sessions from the log is not complete"
	case progress.Rebuilding:
		description = "the projection is being rebuilt"
	}
	switch {
	case progress.RebuildError != "" && description != "":
		description += "; the rebuild failed: " + progress.RebuildError
	case progress.RebuildSeq > 0:
		description += fmt.Sprintf("; the rebuild is at event %d", progress.RebuildSeq)
	}
	return description
}

// DescribeForgetRequests names the sessions that `forget` could only note in the spool, or returns "".
func DescribeForgetRequests(dir home.Dir) string {
	sessions, _ := dir.Spool().ListForgetRequests() // the relay reports a spool that cannot be listed
	if len(sessions) == 0 {
		return ""
	}
	return "the erasure of session " + strings.Join(sessions, ", ") + " has not begun"
}
