package contexts

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/broker/brokertest"
	"github.com/hookwake/hookwake/events/disk/disktest"
	"github.com/hookwake/hookwake/events/stream"
	"github.com/hookwake/hookwake/store"
	"github.com/hookwake/hookwake/store/projection"
)

var check = brokertest.Check

type fixture struct {
	t    *testing.T
	log  *stream.Log
	path string
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	log, _ := brokertest.StartEmbedded(t, t.TempDir())
	return &fixture{t: t, log: log, path: filepath.Join(t.TempDir(), "contexts.db")}
}

func (f *fixture) startWorker(beforeApply func(path string, seq uint64) error) (stop func() error) {
	stop = brokertest.RunInBackground(f.t, func(ctx context.Context) error {
		return Run(ctx, Options{Log: f.log, Path: f.path, Logger: brokertest.Logger, beforeApply: beforeApply})
	})
	brokertest.WaitUntil(f.t, "the worker", func() bool { return store.Client{Conn: f.log.Conn}.Ping(f.t.Context()) == nil })
	return stop
}

func (f *fixture) appendEvents(batch ...events.Event) {
	f.t.Helper()
	_, err := f.log.Append(f.t.Context(), batch...)
	check(f.t, err)
}

// appendPrompts appends a session with one prompt for each id.
func (f *fixture) appendPrompts(ids ...string) {
	f.t.Helper()
	for _, id := range ids {
		data := `{"prompt":"text of ` + id + `","transcript_path":"/` + id + `.jsonl"}`
		f.appendEvents(events.Event{ID: id, Session: id, Kind: events.UserPromptSubmit, Time: time.Now(), Data: []byte(data)})
	}
}

func (f *fixture) newClient() store.Client {
	f.t.Helper()
	client, err := store.NewCurrentClient(f.t.Context(), f.log)
	check(f.t, err)
	return client
}

func (f *fixture) assertSessionCount(client store.Client, expected int) store.Progress {
	f.t.Helper()
	sessions, err := client.ListSessions(f.t.Context(), store.SessionFilter{})
	if err != nil || len(sessions) != expected {
		f.t.Fatalf("%d sessions, expected %d: %v", len(sessions), expected, err)
	}
	progress, err := client.GetProgress(f.t.Context())
	check(f.t, err)
	return progress
}

func TestWorker_SkipsAndReportsEventsThatCannotBeApplied(t *testing.T) {
	f := newFixture(t)
	f.appendPrompts("a")
	stop := f.startWorker(nil)
	f.assertSessionCount(f.newClient(), 1)
	_ = stop()
	for i := range 20 {
		f.appendPrompts("before" + strconv.Itoa(i))
	}
	oversizedKey := events.New(events.MemoryNoted, "key", "a", events.Memory{ID: strings.Repeat("x", 40_000), Project: "/shop"})
	wrongPayload := events.Event{ID: "payload", Session: "a", Kind: events.TranscriptChunk, Data: []byte(`[]`)}
	f.appendEvents(oversizedKey, wrongPayload, events.NewMemoryEvent("/shop", "a", "triage", events.Finding{Category: events.Decision, Text: "kept"}))
	f.appendPrompts("panics", "after")
	const panickingSeq = 25
	_, err := f.log.JetStream.Publish(t.Context(), stream.LiveSubject("laptop", events.Stop), []byte("not an event"))
	check(t, err)
	f.startWorker(func(_ string, seq uint64) error {
		if seq == panickingSeq {
			return projection.ErrCorrupt // what a panic becomes
		}
		return nil
	})
	for range 2 {
		progress := f.assertSessionCount(f.newClient(), 22)
		if progress.SkippedCount != 3 || progress.Skipped[2].Seq != panickingSeq || len(progress.Gaps) != 1 {
			t.Errorf("progress = %+v", progress)
		}
		if memories, err := f.newClient().ListMemories(t.Context(), store.MemoryFilter{}); err != nil || len(memories) != 1 {
			t.Errorf("memories = %+v, %v", memories, err)
		}
		_, err = f.newClient().Rebuild(t.Context())
		check(t, err)
	}
	f.appendEvents(events.New(events.SessionForgotten, "tombstone", "panics", events.Erasure{}))
	if pending, err := f.newClient().GetPendingErasure(t.Context()); err != nil || !pending.Forgotten.Contains(panickingSeq) {
		t.Errorf("forgetting would leave the skipped event: %+v, %v", pending, err)
	}
}

// forgetSession does what the cleanup worker does, for the session at a sequence.
func (f *fixture) forgetSession(id string, seq uint64) {
	f.t.Helper()
	erasure := events.Erasure{Stream: f.log.ID, Ranges: events.NewRanges(seq)}
	tombstoneSeq, err := f.log.Append(f.t.Context(), events.New(events.SessionForgotten, "tombstone", id, erasure))
	check(f.t, errors.Join(err, f.log.Erase(f.t.Context(), erasure.Ranges, nil)))
	f.appendEvents(events.New(events.LogErased, "erased", "", events.Erasure{Stream: f.log.ID, CompletedSeq: tombstoneSeq}))
}

func TestWorker_AnswersQueriesDuringRebuildAndRetriesIt(t *testing.T) {
	f := newFixture(t)
	var diskFull atomic.Bool
	diskFull.Store(true)
	f.startWorker(func(path string, _ uint64) error {
		if strings.HasSuffix(path, rebuildSuffix) && diskFull.Load() {
			return syscall.ENOSPC
		}
		return nil
	})
	f.appendPrompts("forgotten", "kept")
	f.assertSessionCount(f.newClient(), 2)
	f.forgetSession("forgotten", 1)
	if _, err := f.newClient().AfterRebuild().GetProgress(t.Context()); err == nil || !strings.Contains(err.Error(), "no space") {
		t.Errorf("waiting for the rebuild gave %v", err)
	}
	f.appendPrompts("new")
	if progress := f.assertSessionCount(f.newClient(), 2); !progress.Erasure.ForgetPending() || !progress.Rebuilding || progress.RebuildError == "" {
		t.Errorf("progress = %+v", progress)
	}
	diskFull.Store(false)
	brokertest.WaitUntil(t, "the rebuild", func() bool { return !f.assertSessionCount(f.newClient(), 2).Erasure.Pending() })
	progress := f.assertSessionCount(f.newClient(), 2)
	if paths := disktest.FindText(filepath.Dir(f.path), "text of forgotten"); len(paths) > 0 || len(progress.Gaps) > 0 || progress.Lost != "" {
		t.Errorf("the text is in %v; progress = %+v", paths, progress)
	}
}

func TestWorker_QuarantinesProjectionWhenLogLosesEvents(t *testing.T) {
	f := newFixture(t)
	f.appendPrompts("lost", "forgotten", "kept")
	stop := f.startWorker(nil)
	f.assertSessionCount(f.newClient(), 3)
	_ = stop()
	check(t, f.log.Erase(t.Context(), nil, events.NewRanges(1)))
	f.appendPrompts("new")
	stop = f.startWorker(nil)
	if progress := f.assertSessionCount(f.newClient().AfterRebuild(), 3); progress.Lost == "" || !progress.Gaps.Contains(1) {
		t.Errorf("progress = %+v", progress)
	}
	refs, err := f.newClient().ListTranscripts(t.Context(), brokertest.Host)
	if err != nil || !slices.Contains(refs, store.TranscriptRef{Session: "lost", Source: "claude-code", Path: "/lost.jsonl"}) {
		t.Errorf("Transcripts = %v, %v", refs, err)
	}

	// The quarantined file is erased even if no projection exists to be rebuilt.
	_ = stop()
	f.forgetSession("forgotten", 2)
	check(t, os.Remove(f.path))
	f.startWorker(nil)
	progress := f.assertSessionCount(f.newClient(), 2)
	if paths := disktest.FindText(filepath.Dir(f.path), "text of forgotten"); len(paths) > 0 || progress.Lost == "" {
		t.Errorf("the text is in %v; progress = %+v", paths, progress)
	}
}

func TestWorker_NoticesSequencesThatWereAssignedAgain(t *testing.T) {
	t.Parallel()
	dir, backup := t.TempDir(), filepath.Join(t.TempDir(), "backup")
	log, stopBroker := brokertest.StartEmbedded(t, dir)
	f := &fixture{t: t, log: log, path: filepath.Join(t.TempDir(), "contexts.db")}
	f.appendPrompts("kept")
	check(t, os.CopyFS(backup, os.DirFS(dir)))
	f.appendPrompts("lost")
	stop := f.startWorker(nil)
	f.assertSessionCount(f.newClient(), 2)
	_ = stop()
	stopBroker()
	f.log, _ = brokertest.StartEmbedded(t, backup)
	f.appendPrompts("first", "second")
	f.startWorker(nil)
	if _, err := f.newClient().GetSession(t.Context(), "first"); err != nil || f.assertSessionCount(f.newClient(), 3).Lost == "" {
		t.Errorf("the event at the reassigned sequence was not applied: %v", err)
	}
}

func TestQueries_FitSmallMaxPayload(t *testing.T) {
	t.Parallel()
	log, err := brokertest.OpenLog(t, brokertest.StartStock(t, "max_payload: 65536", ""))
	check(t, err)
	f := &fixture{t: t, log: log, path: filepath.Join(t.TempDir(), "contexts.db")}
	var batch []events.Event
	var refs []store.EventRef
	for i := range 3000 {
		id := events.DeriveID(strconv.Itoa(i))
		refs = append(refs, store.EventRef{Session: id, ID: id})
		if i%3 == 0 {
			batch = append(batch, events.Event{ID: id, Session: id, Kind: events.SessionStart, Time: time.Now()})
		}
	}
	f.appendEvents(batch...)
	f.startWorker(nil)
	f.assertSessionCount(f.newClient(), len(batch))
	known, err := f.newClient().HasEvents(t.Context(), refs...)
	check(t, err)
	for i := range refs {
		if known[i] != (i%3 == 0) {
			t.Fatalf("known[%d] = %t", i, known[i])
		}
	}
}

func TestWorker_RecallWaitsForIndexOfLargeImport(t *testing.T) {
	f := newFixture(t)
	for i := range 8 {
		var text strings.Builder
		for range 8000 {
			text.WriteString(rand.Text() + " ")
		}
		id := "session" + strconv.Itoa(i)
		chunk := events.New(events.TranscriptChunk, id, id, events.Chunk{Path: "/" + id + ".jsonl", End: 1})
		chunk.Lines = []byte(`{"type":"user","message":{"role":"user","content":"subject` + strconv.Itoa(i) + " " + text.String() + `"}}` + "\n")
		f.appendEvents(chunk)
	}
	stop := f.startWorker(nil)
	results, err := f.newClient().Recall(t.Context(), store.RecallRequest{Question: "subject3"})
	if err != nil || len(results) == 0 || results[0].Session != "session3" {
		t.Fatalf("recall = %+v, %v; expected session3 first", results, err)
	}
	_ = stop()
	db, err := projection.OpenReadOnly(f.path)
	check(t, err)
	defer db.Close()
	if hasBacklog, err := db.HasIndexBacklog(); hasBacklog || err != nil {
		t.Errorf("HasIndexBacklog = %t, %v after the recall", hasBacklog, err)
	}
}

func TestClaimRepair_AllowsOneRebuildInTrustPeriod(t *testing.T) {
	w := &worker{changed: make(chan struct{})}
	corrupt, rebuilt := &projector{}, &projector{}
	for i := range 2 { // concurrent queries fail on the same file
		if !w.claimRepair(corrupt) {
			t.Errorf("query %d on the corrupt file does not wait for a rebuild", i)
		}
	}
	if w.claimRepair(rebuilt) {
		t.Error("a query that also fails on the rebuilt file causes another rebuild")
	}
	w.updateState(func(state *workerState) { state.repairedAt = time.Now().Add(-2 * trustPeriod) })
	if !w.claimRepair(rebuilt) {
		t.Error("a file that fails after trustPeriod is not rebuilt")
	}
}
