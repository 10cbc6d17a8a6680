package relay

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/broker/brokertest"
	"github.com/hookwake/hookwake/events/spool"
	"github.com/hookwake/hookwake/events/stream"
	"github.com/hookwake/hookwake/store"
	"github.com/hookwake/hookwake/workers/contexts/contextstest"
	"github.com/hookwake/hookwake/workers/ingest"
)

var check = brokertest.Check

type fixture struct {
	*contextstest.Store
	relay *relay
	now   time.Time
	dir   string
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	f := &fixture{Store: contextstest.Start(t), now: time.Now(), dir: t.TempDir()}
	f.restartRelay()
	return f
}

func (f *fixture) restartRelay() {
	f.relay = newRelay(Options{
		Ingester: ingest.Ingester{
			Log: f.Log, CheckDiskSpace: func() error { return nil },
			Describe: func(location events.SessionLocation) events.Marker { return events.Marker{Location: location} },
		},
		Spool: spool.Dir(filepath.Join(f.dir, "spool")), RepairStatePath: filepath.Join(f.dir, "repair"), Logger: brokertest.Logger,
		InactivityTimeout: func() time.Duration { return time.Hour }, Busy: &atomic.Bool{},
	})
	f.relay.now = func() time.Time { return f.now }
}

func (f *fixture) transcriptPath(session string) string {
	return filepath.Join(f.dir, "projects", "shop", session+".jsonl")
}

func (f *fixture) spoolHook(session string, kind events.Kind, reply string) {
	f.T.Helper()
	fields := contextstest.Fields{"transcript_path": f.transcriptPath(session), "last_assistant_message": reply}
	check(f.T, f.relay.Spool.Append(contextstest.NewHookEvent(session, kind, f.now, fields)))
}

func (f *fixture) writePrompt(session, prompt string) {
	f.T.Helper()
	contextstest.AppendToFile(f.T, f.transcriptPath(session), contextstest.FormatPromptLine(session, prompt, f.now))
}

func (f *fixture) runPass() {
	f.T.Helper()
	check(f.T, f.relay.runPass(f.T.Context(), true))
}

func (f *fixture) listEvents(kind events.Kind) (listed []events.Event) {
	f.T.Helper()
	check(f.T, f.Log.ScanEvents(f.T.Context(), stream.ScanOptions{}, func(event events.Event) error {
		if event.Kind == kind {
			listed = append(listed, event)
		}
		return nil
	}))
	return listed
}

func (f *fixture) assertTexts(session string, expected ...string) {
	f.T.Helper()
	if actual := f.ListTexts(session); !slices.Equal(actual, expected) {
		f.T.Errorf("session %s has %q, expected %q", session, actual, expected)
	}
}

func (f *fixture) countSpooled() int {
	ids, err := f.relay.Spool.List()
	check(f.T, err)
	return len(ids)
}

func TestRelay_AdvancesCursorsOnlyAfterAck(t *testing.T) {
	f := newFixture(t)
	writePrompts := func(prompt string) {
		for i := range 8 { // enough for an atomic batch
			f.writePrompt(fmt.Sprint(i), prompt)
		}
	}
	for i := range 8 {
		f.spoolHook(fmt.Sprint(i), events.SessionStart, "")
	}
	writePrompts("first")
	f.runPass()
	writePrompts("second")
	restore := brokertest.RejectAppends(t, f.Log)
	if err := f.relay.runPass(t.Context(), true); err == nil {
		t.Error("the failed append was not reported")
	}
	restore()
	writePrompts("third")
	f.runPass()
	for i := range 8 {
		f.assertTexts(fmt.Sprint(i), "first", "second", "third")
	}
}

func TestRelay_KeepsSpoolFilesUntilAck(t *testing.T) {
	f := newFixture(t)
	f.spoolHook("s", events.SessionStart, "")
	f.relay.CheckDiskSpace = func() error { return syscall.ENOSPC }
	if err := f.relay.runPass(t.Context(), true); err == nil || f.countSpooled() != 1 {
		t.Fatalf("error = %v, with %d files in the spool", err, f.countSpooled())
	}
	f.restartRelay()
	f.runPass()
	if f.countSpooled() != 0 || f.GetSession("s").State != store.Idle {
		t.Errorf("%d files remain in the spool", f.countSpooled())
	}
}

func TestRelay_AppendsHookEventsButNoMarkersWithoutContextsWorker(t *testing.T) {
	f := newFixture(t)
	_ = f.StopContexts()
	f.writePrompt("s", "first")
	f.spoolHook("s", events.SessionEnd, "")
	f.runPass()
	if len(f.listEvents(events.SessionEnd)) != 1 || len(f.listEvents(events.SessionClosed)) != 0 || f.countSpooled() != 1 || f.relay.blockedBy == nil {
		t.Fatalf("blocked by %v, with %d files in the spool", f.relay.blockedBy, f.countSpooled())
	}
	f.StartContexts()
	f.restartRelay()
	f.runPass()
	if len(f.listEvents(events.SessionClosed)) != 1 || f.countSpooled() != 0 {
		t.Errorf("the marker was not appended")
	}
	f.assertTexts("s", "first")
}

func TestRelay_DelaysTurnMarkerUntilReplyOrTimeout(t *testing.T) {
	f := newFixture(t)
	for _, session := range []string{"replied", "silent"} {
		f.writePrompt(session, "question")
		f.spoolHook(session, events.Stop, "answer")
	}
	assertMarkerCount := func(expected int) {
		t.Helper()
		f.runPass()
		if actual := len(f.listEvents(events.TurnSettled)); actual != expected {
			t.Fatalf("%d markers, expected %d", actual, expected)
		}
	}
	assertMarkerCount(0)
	contextstest.AppendToFile(t, f.transcriptPath("replied"), contextstest.FormatReplyLine("replied", "answer", f.now))
	assertMarkerCount(1)
	f.now = f.now.Add(replyTimeout)
	assertMarkerCount(2)
}

func TestRelay_ClosesInactiveSessionAndStopsFollowingAfterGracePeriod(t *testing.T) {
	f := newFixture(t)
	f.spoolHook("s", events.SessionStart, "")
	f.runPass()
	f.now = f.now.Add(59 * time.Minute)
	f.runPass()
	if state := f.GetSession("s").State; state != store.Idle {
		t.Fatalf("state = %s before the timeout", state)
	}
	f.now = f.now.Add(2 * time.Minute)
	f.runPass()
	if outcome := f.GetSession("s").Outcome; outcome != events.Lost {
		t.Fatalf("outcome = %s after the timeout", outcome)
	}
	f.writePrompt("s", "late")
	f.now = f.now.Add(closeGracePeriod + time.Second)
	f.runPass()
	f.writePrompt("s", "too late")
	f.runPass()
	f.assertTexts("s", "late")
}

func TestRelay_DoesNotReadUnchangedFileAgain(t *testing.T) {
	f := newFixture(t)
	line := contextstest.FormatPromptLine("s", "prompt", f.now)
	path := f.transcriptPath("s")
	contextstest.AppendToFile(t, path, strings.Repeat("x", len(line))) // an incomplete line
	f.spoolHook("s", events.SessionStart, "")
	f.runPass()
	info, err := os.Stat(path)
	check(t, err)
	check(t, os.WriteFile(path, []byte(line), 0o600))
	check(t, os.Chtimes(path, time.Time{}, info.ModTime()))
	f.runPass()
	f.assertTexts("s")
	check(t, os.Chtimes(path, time.Time{}, info.ModTime().Add(time.Second)))
	f.runPass()
	f.assertTexts("s", "prompt")
}

func TestRelay_QuarantinesUnreadableSpoolFiles(t *testing.T) {
	f := newFixture(t)
	f.spoolHook("s", events.SessionStart, "")
	check(t, os.WriteFile(filepath.Join(string(f.relay.Spool), "0001.event"), []byte("{\n"), 0o600))
	check(t, os.Mkdir(filepath.Join(string(f.relay.Spool), "0002.event"), 0o700))
	f.runPass()
	if count, _ := f.relay.Spool.CountQuarantined(); count != 2 || f.GetSession("s").State != store.Idle {
		t.Errorf("%d files were quarantined", count)
	}
}

func TestRelay_PollsSpoolIfWatcherCannotStart(t *testing.T) {
	f := newFixture(t)
	f.relay.startWatcher = func(spool.Dir) (*spoolWatcher, error) { return nil, syscall.EMFILE }
	brokertest.RunInBackground(t, f.relay.run)
	brokertest.WaitUntil(t, "the relay", func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := Flush(ctx, f.Log, true)
		return err == nil
	})
	if interval := newRelay(Options{}).computePollInterval(false); interval != spoolPollInterval {
		t.Errorf("an idle relay without a watcher polls every %s", interval)
	}
	f.spoolHook("s", events.SessionStart, "")
	brokertest.WaitUntil(t, "the event", func() bool { return len(f.listEvents(events.SessionStart)) == 1 })
}

func TestRelay_ReadsTranscriptsAgainAfterLogLosesEvents(t *testing.T) {
	f := newFixture(t)
	for _, session := range []string{"partly", "wholly"} {
		f.spoolHook(session, events.SessionStart, "")
	}
	for _, prompt := range []string{"first", "second", "third"} {
		f.writePrompt("partly", prompt)
		f.runPass()
	}
	f.writePrompt("wholly", "only")
	f.runPass()
	f.writePrompt("unrecorded", "not ours to import")
	f.Append(events.New(events.Probe, "last", "", events.Marker{}))
	f.assertTexts("wholly", "only")
	_ = f.StopContexts()
	chunks := f.listEvents(events.TranscriptChunk)
	check(t, f.Log.Erase(t.Context(), nil, events.NewRanges(2, chunks[1].Seq, chunks[3].Seq)))
	f.StartContexts()
	_, err := f.Client().AfterRebuild().GetProgress(t.Context())
	check(t, err)
	f.assertTexts("partly", "first", "third")

	f.now = f.now.Add(repairCheckInterval)
	f.runPass()
	f.writePrompt("partly", "fourth")
	f.runPass()
	f.assertTexts("partly", "first", "second", "third", "fourth")
	f.assertTexts("wholly", "only")
	if sessions, _ := f.Client().ListSessions(t.Context(), store.SessionFilter{}); len(sessions) != 2 || f.GetSession("partly").Prompts != 4 {
		t.Errorf("sessions = %+v", sessions)
	}
}

func TestIsReadOnlyCall(t *testing.T) {
	for _, test := range []struct {
		kind     events.Kind
		tool     string
		expected bool
	}{
		{events.PreToolUse, "Read", true},
		{events.PostToolUse, "Grep", true},
		{events.PreToolUse, "Bash", false},
		{events.PostToolUse, "Edit", false},
		{events.PermissionRequest, "Read", false},
	} {
		if actual := isReadOnlyCall(events.Event{Kind: test.kind, Data: []byte(`{"tool_name":"` + test.tool + `"}`)}); actual != test.expected {
			t.Errorf("isReadOnlyCall(%s of %s) = %t, expected %t", test.kind, test.tool, actual, test.expected)
		}
	}
}

func TestRelay_KeepsForgetRequestUntilTombstoneIsStored(t *testing.T) {
	f := newFixture(t)
	f.spoolHook("a/b", events.SessionStart, "")
	f.runPass()
	check(t, f.relay.Spool.AddForgetRequest("a/b"))
	restore := brokertest.RejectAppends(t, f.Log)
	if err := f.relay.runPass(t.Context(), true); err == nil {
		t.Error("the pass succeeded although the log rejects appends")
	}
	restore()
	f.restartRelay()
	f.runPass()
	f.runPass()
	if tombstones := f.listEvents(events.SessionForgotten); len(tombstones) != 1 || tombstones[0].Session != "a/b" {
		t.Errorf("tombstones = %+v, expected one of session a/b", tombstones)
	}
}
