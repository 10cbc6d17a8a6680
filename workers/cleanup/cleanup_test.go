package cleanup

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/broker/brokertest"
	"github.com/hookwake/hookwake/events/disk/disktest"
	"github.com/hookwake/hookwake/events/stream"
	"github.com/hookwake/hookwake/store"
	"github.com/hookwake/hookwake/workers"
	"github.com/hookwake/hookwake/workers/contexts/contextstest"
)

var (
	check    = brokertest.Check
	baseTime = time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)
)

type fixture struct {
	*contextstest.Store
	eraser   *Eraser
	archiver Archiver
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	s := contextstest.Start(t)
	dir := filepath.Join(s.Dir, "archive")
	return &fixture{Store: s, eraser: NewEraser(s.Queues, dir), archiver: Archiver{Log: s.Log, Dir: dir}}
}

func formatCanary(session string) string { return "canary-of-" + session }

// appendSession appends a closed session, whose text is in a plain event, a compressed one and a memory.
func (f *fixture) appendSession(id string, at time.Time) (lastSeq uint64) {
	chunk := events.New(events.TranscriptChunk, "chunk", id, events.Chunk{Path: "/" + id, End: 1})
	chunk.ID += id
	chunk.Lines = []byte(contextstest.FormatReplyLine(id, strings.Repeat("padding ", 1000)+formatCanary(id), at))
	return f.Append(
		contextstest.NewHookEvent(id, events.UserPromptSubmit, at, contextstest.Fields{"prompt": formatCanary(id)}), chunk,
		events.NewMemoryEvent("/shop", id, "triage", events.Finding{Category: events.Decision, Text: formatCanary(id)}),
		contextstest.NewHookEvent(id, events.SessionEnd, at, nil),
	).Seq
}

func (f *fixture) completeErasure() {
	f.T.Helper()
	check(f.T, f.eraser.erasePending(f.T.Context(), f.Client()))
	progress, err := f.Client().AfterRebuild().GetProgress(f.T.Context())
	if err != nil || progress.Erasure.Pending() || len(progress.Gaps) > 0 || progress.Lost != "" {
		f.T.Fatalf("progress = %+v, %v", progress, err)
	}
}

func (f *fixture) assertErased(session string) {
	f.T.Helper()
	if paths := disktest.FindText(f.Dir, formatCanary(session)); len(paths) > 0 {
		f.T.Errorf("the text of session %s is in %v", session, paths)
	}
}

func (f *fixture) archiveSessions(cutoff time.Time) ArchiveReport {
	f.T.Helper()
	report, err := f.archiver.ArchiveExpiredSessions(f.T.Context(), cutoff)
	check(f.T, err)
	return report
}

func TestEraser_FinishesAfterFailureAtEveryStep(t *testing.T) {
	f := newFixture(t)
	f.appendSession("kept", baseTime)
	for failingStep, session := range []string{"a", "b", "c", "d", "e"} {
		f.appendSession(session, baseTime)
		check(t, f.Log.AppendTombstone(t.Context(), session))
		step := 0
		f.eraser.beforeStep = func() error {
			step++
			if step == failingStep+1 {
				return errors.New("injected failure")
			}
			return nil
		}
		if err := f.eraser.erasePending(t.Context(), f.Client()); err == nil || !f.GetProgress().Erasure.ForgetPending() {
			t.Fatalf("after a failure at step %d, error = %v and progress = %+v", failingStep, err, f.GetProgress())
		}
		if memories, _ := f.Client().ListMemories(t.Context(), store.MemoryFilter{}); len(memories) != 1 {
			t.Errorf("memories = %+v while the erasure is pending", memories)
		}
		_, err := f.Client().Rebuild(t.Context())
		check(t, err)
		f.completeErasure()
		f.assertErased(session)
	}
	if len(f.ListTexts("kept")) == 0 {
		t.Error("another session lost its events")
	}
}

func TestEraser_ErasesEventsThatFollowTombstone(t *testing.T) {
	f := newFixture(t)
	f.appendSession("s", baseTime)
	check(t, f.Log.AppendTombstone(t.Context(), "s"))
	f.completeErasure()
	f.appendSession("s", baseTime)
	brokertest.RunInBackground(t, f.eraser.Run)
	brokertest.WaitUntil(t, "the erasure", func() bool { return !f.GetProgress().Erasure.Pending() })
	f.assertErased("s")
}

func TestEraser_ErasesArchivedSessionWithItsArchives(t *testing.T) {
	f := newFixture(t)
	f.appendSession("s", baseTime)
	f.appendSession("s-kept", baseTime)
	f.archiveSessions(baseTime.Add(time.Hour))
	f.completeErasure()
	partial := filepath.Join(f.archiver.Dir, ".s-12345678.jsonl.gz42")
	check(t, os.WriteFile(partial, []byte(formatCanary("s")), 0o600))
	check(t, f.Log.AppendTombstone(t.Context(), "s"))
	f.completeErasure()
	if paths := disktest.FindText(f.Dir, formatCanary("s")+`"`); len(paths) > 0 {
		t.Errorf("the text is in %v", paths)
	}
	if entries, _ := os.ReadDir(f.archiver.Dir); len(entries) != 1 || !strings.HasPrefix(entries[0].Name(), "s-kept-") {
		t.Errorf("archives = %v", entries)
	}
}

func TestEraser_ErasesDeadLetters(t *testing.T) {
	f := newFixture(t)
	f.appendSession("s", baseTime)
	f.appendSession("other", baseTime)
	spec := workers.Spec{Name: "test", Queue: "test", DeliverExisting: true, Subjects: []string{stream.KindSubject(events.SessionEnd)}}
	stop := brokertest.RunInBackground(t, func(ctx context.Context) error {
		return f.Queues.Run(ctx, spec, func(_ context.Context, task workers.Task) error {
			return workers.Permanent(errors.New(formatCanary(task.Event.Session)))
		})
	})
	brokertest.WaitUntil(t, "the dead letters", func() bool { return f.Queues.HasProcessed(t.Context(), spec.Queue, 8) })
	_ = stop()
	check(t, f.Log.AppendTombstone(t.Context(), "s"))
	f.completeErasure()
	f.assertErased("s")
	if letters, err := f.Queues.ListDeadLetters(t.Context()); err != nil || len(letters) != 1 || letters[0].Session != "other" {
		t.Errorf("Dead = %+v, %v", letters, err)
	}
}

// Format 1 deleted message by message, and wrote a log.erased event without a completed sequence.
func TestEraser_RemovesBytesThatEarlierReleaseLeft(t *testing.T) {
	f := newFixture(t)
	lastSeq := f.appendSession("s", baseTime)
	f.appendSession("kept", baseTime)
	erasure := events.Erasure{Stream: f.Log.ID, Ranges: events.Ranges{{First: 1, Last: lastSeq}}}
	f.Append(events.New(events.SessionForgotten, "tombstone", "s", erasure))
	handle, err := f.Log.JetStream.Stream(t.Context(), stream.EventsName)
	check(t, err)
	for seq := range lastSeq {
		check(t, handle.DeleteMsg(t.Context(), seq+1))
	}
	f.Append(events.New(events.LogErased, "erased", "", erasure))
	f.completeErasure()
	f.assertErased("s")
}

func TestArchiver_ArchivesOnlyExpiredSessionsOnce(t *testing.T) {
	f := newFixture(t)
	f.appendSession("expired", baseTime)
	f.appendSession("recent", baseTime.Add(48*time.Hour))
	f.Append(contextstest.NewHookEvent("live", events.SessionStart, baseTime, nil))
	var passes errgroup.Group
	reports := make([]ArchiveReport, 4)
	for i := range reports {
		passes.Go(func() (err error) {
			reports[i], err = f.archiver.ArchiveExpiredSessions(t.Context(), baseTime.Add(24*time.Hour))
			return errors.Join(append(reports[i].Failures, err)...)
		})
	}
	check(t, passes.Wait())
	f.completeErasure()
	if total := reports[0].ArchivedCount + reports[1].ArchivedCount + reports[2].ArchivedCount + reports[3].ArchivedCount; total != 1 {
		t.Errorf("reports = %+v", reports)
	}
	for id, expected := range map[string]store.State{"expired": store.Archived, "recent": store.Closed, "live": store.Idle} {
		if session := f.GetSession(id); session.State != expected || id != "live" && session.Tokens.Output != 10 {
			t.Errorf("session = %+v, expected state %s", session.Session, expected)
		}
	}
	if paths := disktest.FindText(filepath.Join(f.Dir, "stream"), "padding "+formatCanary("expired")); len(paths) > 0 {
		t.Errorf("the archived transcript is in %v", paths)
	}
}

func TestArchiver_ContinuesPastSessionWithMissingEvent(t *testing.T) {
	f := newFixture(t)
	f.appendSession("corrupt", baseTime)
	f.appendSession("intact", baseTime.Add(time.Minute))
	f.GetProgress()
	check(t, f.Log.Erase(t.Context(), nil, events.NewRanges(2)))
	report := f.archiveSessions(baseTime.Add(time.Hour))
	if report.ArchivedCount != 1 || len(report.Failures) != 1 || !strings.Contains(report.Failures[0].Error(), "session corrupt") {
		t.Errorf("report = %+v", report)
	}
	if entries, _ := os.ReadDir(f.archiver.Dir); len(entries) != 1 || f.GetSession("corrupt").State != store.Closed {
		t.Errorf("archives = %v", entries)
	}
}
