// Package relay appends one host's events to the log: the spool, the transcripts of live sessions, and the markers
// that say when a turn has settled or a session has closed.
//
// Its state is only a cache of the spool and the log. After any error, run a new one.
package relay

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/hookwake/hookwake/events/spool"
	"github.com/hookwake/hookwake/store"
	"github.com/hookwake/hookwake/workers/ingest"
)

const (
	// pollInterval is how often the transcripts and processes of live sessions are checked.
	pollInterval = 500 * time.Millisecond
	// idlePollInterval is how often the spool is listed with no live session, in case a notification was lost.
	idlePollInterval = 10 * time.Second
	// markerPollInterval is how often a transcript is checked while a marker waits for it.
	markerPollInterval = 10 * time.Millisecond
	// spoolPollInterval is how often the spool is listed if it cannot be watched.
	spoolPollInterval = 50 * time.Millisecond
	// debounceDelay lets a hook finish its own syncs before the broker's begin, and lets events share one.
	debounceDelay = 3 * time.Millisecond
	// readOnlyDelay is the debounceDelay of a call that only reads. The coding agent has then usually finished it and waits
	// for the model, so the workers do not compete with it. A query flushes the spool, and never waits for this.
	readOnlyDelay = 200 * time.Millisecond
	// tempFileAge is when a temporary spool file is assumed to belong to a killed hook.
	tempFileAge = time.Minute
)

// Options configure a relay.
type Options struct {
	ingest.Ingester
	Spool spool.Dir
	// RepairStatePath is a file that records which losses of the log the transcripts were already read again for.
	RepairStatePath string
	Logger          *slog.Logger
	// InactivityTimeout is how long a session whose agent process is unknown stays open without an event.
	InactivityTimeout func() time.Duration
	// Busy is kept true while a session is live or anything waits to be relayed.
	Busy *atomic.Bool
}

type relay struct {
	Options
	now          func() time.Time
	startWatcher func(spool.Dir) (*spoolWatcher, error)

	sessions map[string]*session
	// retainedIDs are the spool files that are in the stream, and stay until their markers are.
	retainedIDs     map[string]bool
	restored        bool  // the sessions of an earlier relay have been loaded
	blockedBy       error // why the last pass had to leave something behind
	nextRepairCheck time.Time
}

func newRelay(options Options) *relay {
	return &relay{Options: options, now: time.Now, startWatcher: startSpoolWatcher, sessions: map[string]*session{}, retainedIDs: map[string]bool{}}
}

// Run relays until ctx ends or something fails.
func Run(ctx context.Context, options Options) error { return newRelay(options).run(ctx) }

func (r *relay) run(ctx context.Context) error {
	if err := os.MkdirAll(string(r.Spool), 0o700); err != nil {
		return err
	}
	watcher, err := r.startWatcher(r.Spool)
	if err != nil {
		if !errors.Is(err, errors.ErrUnsupported) {
			r.Logger.Warn("polling the spool, because it cannot be watched", "cause", err)
		}
		watcher = &spoolWatcher{}
	}
	defer watcher.close()
	requests := make(chan *nats.Msg, 256)
	subscription, err := r.Log.Conn.ChanSubscribe(flushSubject(r.Log.Host), requests)
	if err != nil {
		return err
	}
	defer func() { _ = subscription.Unsubscribe() }()
	var lastPollAt time.Time
	var request *nats.Msg
	for {
		flushTranscripts := request != nil && string(request.Data) == flushTranscriptsRequest
		if flushTranscripts {
			r.nextRepairCheck = time.Time{}
		}
		pollSessions := flushTranscripts || r.now().Sub(lastPollAt) >= pollInterval
		if pollSessions {
			lastPollAt = r.now()
		}
		if err := r.runPass(ctx, pollSessions); err != nil {
			return err
		}
		if request != nil {
			_ = request.Respond(r.encodeBacklog())
		}
		request, err = r.waitForWork(ctx, watcher, requests)
		if err != nil {
			return err
		}
	}
}

func (r *relay) computePollInterval(watching bool) time.Duration {
	switch {
	case r.countPendingMarkers() > 0 && r.blockedBy == nil:
		return markerPollInterval
	case !watching:
		return spoolPollInterval
	case len(r.sessions) > 0, !r.restored, r.nextRepairCheck.IsZero():
		return pollInterval
	}
	return idlePollInterval
}

// waitForWork returns when there may be work, with the flush request if there was one.
func (r *relay) waitForWork(ctx context.Context, watcher *spoolWatcher, requests <-chan *nats.Msg) (*nats.Msg, error) {
	busy := false
	for _, s := range r.sessions {
		busy = busy || s.Open || len(s.markers) > 0
	}
	r.Busy.Store(busy)
	pollDelay := r.computePollInterval(watcher.isActive())
	timer := time.NewTimer(pollDelay)
	defer timer.Stop()
	created, createdReadOnly := watcher.created, watcher.createdReadOnly
	for {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case request := <-requests:
			return request, nil
		case <-timer.C:
			return nil, nil
		case <-watcher.removed:
			return nil, errors.New("the spool directory was removed")
		case <-created:
			created, createdReadOnly = nil, nil
			r.Busy.Store(true)
			timer.Reset(debounceDelay)
		case <-createdReadOnly:
			createdReadOnly = nil
			r.Busy.Store(true)
			timer.Reset(min(readOnlyDelay, pollDelay))
		}
	}
}

// runPass appends the spool, and then what follows from it. With pollSessions it also checks every live session.
func (r *relay) runPass(ctx context.Context, pollSessions bool) error {
	r.blockedBy = nil
	var abandoned []session
	if pollSessions {
		// Checked before the spool is read, so that a process's last events are in the log before it counts as exited.
		abandoned = r.listAbandonedSessions()
		if err := r.Spool.RecoverTempFiles(r.now().Add(-tempFileAge)); err != nil {
			return err
		}
		if err := r.appendRequestedTombstones(ctx); err != nil {
			return err
		}
	}
	if err := r.drainSpool(ctx); err != nil {
		return err
	}
	err := r.processSessions(ctx, abandoned, pollSessions)
	// Hook events reach the log without the contexts worker. Transcripts and markers wait for it.
	if errors.Is(err, store.ErrUnavailable) {
		r.blockedBy = err
		return nil
	}
	return err
}

func (r *relay) processSessions(ctx context.Context, abandoned []session, pollSessions bool) error {
	if !r.restored {
		if err := r.restoreSessions(ctx); err != nil {
			return err
		}
	}
	r.closeAbandonedSessions(abandoned)
	if err := r.advanceSessions(ctx, pollSessions); err != nil || !pollSessions {
		return err
	}
	return r.repairLog(ctx)
}
