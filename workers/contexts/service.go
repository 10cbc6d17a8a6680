package contexts

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/micro"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/store"
	"github.com/hookwake/hookwake/store/projection"
)

const (
	// stallTimeout is how long a query waits for a projection that makes no progress.
	stallTimeout      = time.Minute
	keepAliveInterval = time.Second
)

type query struct {
	name, inbox  string
	data         []byte
	minSeq       uint64
	afterRebuild bool
}

func (w *worker) startService(ctx context.Context) (micro.Service, error) {
	handler := micro.HandlerFunc(func(request micro.Request) {
		header := nats.Header(request.Headers())
		go w.replyToQuery(ctx, query{
			name: strings.TrimPrefix(request.Subject(), store.Subject+"."), inbox: request.Reply(), data: request.Data(),
			minSeq: store.ParseMinSeq(header), afterRebuild: store.WaitsForRebuild(header),
		})
	})
	return micro.AddService(w.Log.Conn.Conn, micro.Config{
		Name:     store.Service,
		Version:  "1.0.0",
		Endpoint: &micro.EndpointConfig{Subject: store.Subject + ".*", Handler: handler},
	})
}

func (w *worker) replyToQuery(ctx context.Context, q query) {
	var answer []byte
	done := make(chan error, 1)
	go func() {
		var err error
		answer, err = w.answerQuery(ctx, q)
		done <- err
	}()
	for {
		select {
		case <-time.After(keepAliveInterval):
			_ = store.SendKeepAlive(w.Log.Conn, q.inbox)
		case err := <-done:
			_ = store.SendResponse(w.Log.Conn, q.inbox, answer, err)
			return
		}
	}
}

func (w *worker) answerQuery(ctx context.Context, q query) ([]byte, error) {
	if q.name == string(store.RebuildQuery) {
		w.updateState(func(state *workerState) {
			state.requestedRebuilds++
			state.rebuildErr = nil
		})
		q.name = string(store.ProgressQuery)
		q.afterRebuild = true
	}
	var unusable *projector
	for {
		state, err := w.waitForProjection(ctx, q, unusable)
		if err != nil {
			return nil, err
		}
		if q.name == string(store.RecallQuery) {
			state.current.waitForIndex(ctx)
		}
		answer, err := w.runQuery(state, q)
		switch {
		case errors.Is(err, projection.ErrCorrupt) && w.claimRepair(state.current):
			state.current.cancel(err)
		case !errors.Is(err, bolterrors.ErrDatabaseNotOpen):
			return answer, err
		}
		unusable = state.current
	}
}

// claimRepair reports whether a query that failed on a file should cause a rebuild. If a rebuild has recently not helped,
// the fault is the query's, and repeating it for each retry would stall every other query and worker.
func (w *worker) claimRepair(failed *projector) (claimed bool) {
	w.updateState(func(state *workerState) {
		claimed = state.repaired == failed || time.Since(state.repairedAt) > trustPeriod
		if claimed {
			state.repaired = failed
			state.repairedAt = time.Now()
		}
	})
	return claimed
}

func (w *worker) runQuery(state workerState, q query) ([]byte, error) {
	switch q.name {
	case string(store.ProgressQuery):
		return json.Marshal(w.describeProgress(state))
	case string(store.TranscriptsQuery):
		return w.listTranscripts(state.current, q.data)
	}
	return state.current.db.RunQuery(q.name, q.data)
}

func (w *worker) describeProgress(state workerState) store.Progress {
	progress := state.current.getStatus().progress
	progress.Rebuilding = state.needsRebuild()
	if state.replacement != nil {
		progress.RebuildSeq = state.replacement.getStatus().progress.LastAppliedSeq
	}
	if state.rebuildErr != nil {
		progress.RebuildError = state.rebuildErr.Error()
	}
	if info, err := os.Stat(w.Path + lostSuffix); err == nil {
		progress.Lost = w.Path + lostSuffix
		progress.LostAt = info.ModTime()
	}
	return progress
}

func (w *worker) listTranscripts(current *projector, request []byte) ([]byte, error) {
	var host string
	if err := json.Unmarshal(request, &host); err != nil {
		return nil, fmt.Errorf("decoding query %s: %w", store.TranscriptsQuery, err)
	}
	refs, err := current.db.ListTranscripts(host)
	if err != nil {
		return nil, err
	}
	// The quarantined file may be absent, emptied or of another layout.
	if lost, err := projection.OpenReadOnly(w.Path + lostSuffix); err == nil {
		defer lost.Close()
		lostRefs, _ := lost.ListTranscripts(host)
		refs = append(refs, lostRefs...)
	}
	return json.Marshal(refs)
}

// waitForProjection waits until a projection other than unusable can answer the query.
func (w *worker) waitForProjection(ctx context.Context, q query, unusable *projector) (workerState, error) {
	stalled := time.NewTimer(stallTimeout)
	defer stalled.Stop()
	var lastPosition [2]uint64
	for {
		state, changed := w.getState()
		done := func() {}
		if current := state.current; current != nil && current != unusable {
			status := current.getStatus()
			targetSeq := max(q.minSeq, current.minReadableSeq.Load())
			switch {
			case errors.Is(status.err, events.ErrNewerFormat):
				return state, status.err
			case status.progress.LastAppliedSeq < targetSeq:
				done = current.awaitSeq(targetSeq)
			case !q.afterRebuild || !state.needsRebuild():
				return state, nil
			case state.rebuildErr != nil && state.replacement == nil:
				return state, fmt.Errorf("rebuilding the projection: %w", state.rebuildErr)
			}
			position := [2]uint64{min(status.progress.LastAppliedSeq, targetSeq)}
			if state.replacement != nil {
				position[1] = state.replacement.getStatus().progress.LastAppliedSeq
			}
			if position != lastPosition {
				lastPosition = position
				stalled.Reset(stallTimeout)
			}
		}
		var err error
		select {
		case <-changed:
		case <-stalled.C:
			err = fmt.Errorf("the projection has stalled at sequence %d: %w", lastPosition[0], store.ErrUnavailable)
		case <-ctx.Done():
			err = fmt.Errorf("the contexts worker is stopping: %w", store.ErrUnavailable)
		}
		done()
		if err != nil {
			return state, err
		}
	}
}
