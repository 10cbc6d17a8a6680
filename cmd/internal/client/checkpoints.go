package client

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hookwake/hookwake/events/checkout"
	"github.com/hookwake/hookwake/events/plain"
	"github.com/hookwake/hookwake/events/stream"
	"github.com/hookwake/hookwake/store"
	"github.com/hookwake/hookwake/workers/checkpoints"
	"github.com/hookwake/hookwake/workers/relay"
)

// Checkpoints returns this host's checkpoints.
func (c *Client) Checkpoints() checkpoints.Store { return checkpoints.Store{Dir: c.Home.Checkpoints()} }

// NewFlushedStoreClient returns a query client that sees what this host's hooks and live transcripts hold now. It fails
// while the relay is behind, because a tool call that is still in the spool would be missed.
func (c *Client) NewFlushedStoreClient(ctx context.Context) (store.Client, error) {
	const flushTimeout = 5 * time.Second // a job is retried after it, without using up an attempt
	flushCtx, cancel := context.WithTimeout(ctx, flushTimeout)
	defer cancel()
	backlog, err := relay.Flush(flushCtx, c.Log, true)
	if err != nil {
		return store.Client{}, fmt.Errorf("%w: %w", stream.ErrUnavailable, err)
	}
	if backlog.Stuck != "" {
		return store.Client{}, fmt.Errorf("the relay is blocked (%s): %w", backlog.Stuck, store.ErrUnavailable)
	}
	return store.NewCurrentClient(ctx, c.Log)
}

// BuildCheckpointQuery returns the query for a turn of session, or for the default with turn 0.
func (c *Client) BuildCheckpointQuery(ctx context.Context, session store.Detail, turn int) (checkpoints.Query, error) {
	switch {
	case session.State == store.Imported:
		return checkpoints.Query{}, fmt.Errorf("%w: it was imported", checkpoints.ErrNoCheckpoints)
	case session.Host != c.Log.Host:
		return checkpoints.Query{}, fmt.Errorf("%w on this machine: it ran on %s", checkpoints.ErrNoCheckpoints, session.Hostname)
	}
	storeClient, err := store.NewCurrentClient(ctx, c.Log)
	if err != nil {
		return checkpoints.Query{}, err
	}
	files, err := storeClient.ListChangedFiles(ctx, session.ID)
	return checkpoints.Query{Session: session.ID, Dir: session.Location.Dir, Turn: turn, Files: files}, err
}

// CheckNoTurnRunning returns an error if session is in a turn, or another session is in one in one of workTrees.
func (c *Client) CheckNoTurnRunning(ctx context.Context, session store.Detail, workTrees []string) error {
	storeClient, err := c.NewFlushedStoreClient(ctx)
	if err != nil {
		return err
	}
	live, err := storeClient.ListSessions(ctx, store.SessionFilter{Live: true})
	if err != nil {
		return err
	}
	for _, other := range live {
		if other.Host != c.Log.Host {
			continue
		}
		detail, err := storeClient.GetSession(ctx, other.ID)
		if err != nil {
			return err
		}
		hasRunningCall := len(detail.Activity.PendingCalls) > 0 // of a background subagent, if the session is idle
		isInWorkTree := slices.ContainsFunc(workTrees, func(top string) bool {
			return top == checkout.FindWorkTree(detail.Location.Dir) || c.Checkpoints().HasSession(top, other.ID)
		})
		if (other.State != store.Idle || hasRunningCall) && (other.ID == session.ID || isInWorkTree) {
			return fmt.Errorf("session %s is running a turn in that work tree; wait for its end, or interrupt it", plain.ShortID(other.ID))
		}
	}
	return nil
}
