package projection

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/source"
	"github.com/hookwake/hookwake/events/source/registry"
	"github.com/hookwake/hookwake/events/transcript"
	"github.com/hookwake/hookwake/store"
)

var baseTime = time.Date(2027, 1, 2, 3, 0, 0, 0, time.UTC)

// testDB applies each event in a batch of its own, one second after the last.
type testDB struct {
	*DB
	t *testing.T
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openTestDB(t *testing.T) testDB {
	db, err := Open(filepath.Join(t.TempDir(), "db"), "stream", 0)
	requireNoError(t, err)
	db.bolt.NoSync = true
	t.Cleanup(func() { _ = db.Close() })
	return testDB{db, t}
}

func (db testDB) applyEvents(log ...events.Event) {
	db.t.Helper()
	for _, event := range log {
		event.Seq = db.Progress().LastAppliedSeq + 1
		event.ID = cmp.Or(event.ID, strconv.FormatUint(event.Seq, 10))
		event.Time = baseTime.Add(time.Duration(event.Seq) * time.Second)
		batch, err := db.BeginBatch()
		requireNoError(db.t, err)
		requireNoError(db.t, batch.ApplyEvent(ParseEvent(event)))
		requireNoError(db.t, batch.Commit())
	}
}

func runQuery[Answer, Request any](db testDB, name string, request Request) (answer Answer) {
	db.t.Helper()
	data, err := db.RunQuery(name, encodeJSON(request))
	requireNoError(db.t, err)
	requireNoError(db.t, json.Unmarshal(data, &answer))
	return answer
}

func newHookEvent(kind events.Kind, payload string) events.Event {
	return events.Event{Session: "s", Kind: kind, Data: []byte(payload), Capture: &events.Capture{AgentProcess: events.Process{PID: 100}}}
}

func TestSessionState_FollowsHookEvents(t *testing.T) {
	var (
		start        = newHookEvent(events.SessionStart, `{"source":"startup"}`)
		resume       = newHookEvent(events.SessionStart, `{"source":"resume"}`)
		compact      = newHookEvent(events.SessionStart, `{"source":"compact"}`)
		prompt       = newHookEvent(events.UserPromptSubmit, `{"prompt":"fix it"}`)
		callA        = newHookEvent(events.PreToolUse, `{"tool_name":"Bash","tool_use_id":"a","tool_input":{"command":"make"}}`)
		callB        = newHookEvent(events.PreToolUse, `{"tool_name":"Bash","tool_use_id":"b","tool_input":{"command":"ls"}}`)
		subagentCall = newHookEvent(events.PreToolUse, `{"tool_name":"Bash","tool_use_id":"c","agent_id":"x","tool_input":{"command":"ls"}}`)
		resultA      = newHookEvent(events.PostToolUse, `{"tool_name":"Bash","tool_use_id":"a"}`)
		failureB     = newHookEvent(events.PostToolUseFailure, `{"tool_name":"Bash","tool_use_id":"b","error":"no"}`)
		permission   = newHookEvent(events.Notification, `{"notification_type":"permission_prompt","message":"Allow?"}`)
		idleNotice   = newHookEvent(events.Notification, `{"notification_type":"idle_prompt"}`)
		stop         = newHookEvent(events.Stop, `{"last_assistant_message":"done"}`)
		stopSubagent = newHookEvent(events.Stop, `{"background_tasks":[{"type":"subagent","status":"running"}]}`)
		stopServer   = newHookEvent(events.Stop, `{"background_tasks":[{"type":"shell","status":"running"}]}`)
		stopFailure  = newHookEvent(events.StopFailure, `{"error":"overloaded"}`)
		end          = newHookEvent(events.SessionEnd, `{"reason":"other"}`)
		exited       = events.New(events.SessionClosed, "", "s", events.Marker{Reason: events.ReasonProcessExited})
		interrupt    = newChunkEvent("s", "", []string{`{"type":"user","uuid":"1","timestamp":"2027-01-02T04:00:00Z","message":{"content":"[Request interrupted by user]"}}`})
	)
	otherProcess := callA
	otherProcess.Capture = &events.Capture{AgentProcess: events.Process{PID: 200}}
	restored := func(log ...events.Event) []events.Event {
		for i := range log {
			log[i].Historic = true
		}
		return log
	}
	type log = []events.Event
	for name, test := range map[string]struct {
		log     log
		state   store.State
		outcome events.Outcome
	}{
		"started":                             {log{start}, store.Idle, ""},
		"prompted":                            {log{start, prompt}, store.Working, ""},
		"installed in mid-turn":               {log{callA}, store.Working, ""},
		"turn ended":                          {log{start, prompt, stop}, store.Idle, ""},
		"compaction keeps the turn":           {log{start, prompt, compact}, store.Working, ""},
		"permission prompt":                   {log{start, prompt, callA, permission}, store.Waiting, ""},
		"permission granted":                  {log{start, prompt, callA, permission, resultA}, store.Working, ""},
		"one of two candidate calls ended":    {log{start, prompt, callA, callB, permission, resultA}, store.Waiting, ""},
		"both candidate calls ended":          {log{start, prompt, callA, callB, permission, resultA, failureB}, store.Working, ""},
		"new prompt dismisses the question":   {log{start, prompt, callA, permission, prompt}, store.Working, ""},
		"idle notice is no question":          {log{start, prompt, stop, idleNotice}, store.Idle, ""},
		"background subagent still waits":     {log{start, prompt, subagentCall, permission, stopSubagent}, store.Waiting, ""},
		"subagent's call starts no turn":      {log{start, prompt, stop, subagentCall}, store.Idle, ""},
		"blocked stop continues the turn":     {log{start, prompt, stop, callA}, store.Working, ""},
		"interrupt ends the turn":             {log{start, prompt, callA, interrupt}, store.Idle, ""},
		"closed after a turn":                 {log{start, prompt, stop, end}, store.Closed, events.Done},
		"closed without a turn":               {log{start, end}, store.Closed, events.Done},
		"closed in a turn":                    {log{start, prompt, end}, store.Closed, events.Interrupted},
		"closed after a failure":              {log{start, prompt, stopFailure, end}, store.Closed, events.Failed},
		"closed with a running subagent":      {log{start, prompt, stopSubagent, end}, store.Closed, events.Interrupted},
		"closed with a running server":        {log{start, prompt, stopServer, end}, store.Closed, events.Done},
		"interrupt read after the close":      {log{start, prompt, stop, end, interrupt}, store.Closed, events.Interrupted},
		"process exited":                      {log{start, prompt, exited}, store.Closed, events.Lost},
		"second close is ignored":             {log{start, prompt, stop, end, exited}, store.Closed, events.Done},
		"late event does not reopen":          {log{start, prompt, stop, end, resultA}, store.Closed, events.Done},
		"event of another process reopens":    {log{start, prompt, stop, end, otherProcess}, store.Working, ""},
		"event after a presumed exit reopens": {log{start, prompt, exited, callA}, store.Working, ""},
		"resumed":                             {log{start, prompt, stop, end, resume}, store.Idle, ""},
		"resumed without a turn":              {log{start, prompt, stopFailure, end, resume, end}, store.Closed, events.Failed},
		"restored in mid-turn":                {restored(start, prompt, callA), store.Imported, ""},
		"restored whole":                      {restored(start, prompt, stop, end), store.Closed, events.Done},
		"live after a restore":                {append(restored(start, prompt), resume, prompt), store.Working, ""},
	} {
		t.Run(name, func(t *testing.T) {
			db := openTestDB(t)
			db.applyEvents(test.log...)
			actual := runQuery[store.Detail](db, "session", "s")
			if actual.State != test.state || actual.Outcome != test.outcome || (actual.PendingQuestion != "") != (test.state == store.Waiting) {
				t.Errorf("state %q, outcome %q, asking %q; expected %q, %q", actual.State, actual.Outcome, actual.PendingQuestion, test.state, test.outcome)
			}
		})
	}
}

func TestSessionState_TakesFailureFromTranscriptInAnyOrder(t *testing.T) {
	newFailureChunk := func(offset time.Duration) events.Event {
		const format = `{"timestamp":%q,"type":"event_msg","payload":{"type":"task_complete","error":{"message":"overloaded"}}}` + "\n"
		chunk := events.New(events.TranscriptChunk, "", "s", events.Chunk{Path: "/t", End: 1})
		chunk.Lines = fmt.Appendf(nil, format, baseTime.Add(offset).Format(time.RFC3339))
		return chunk
	}
	start, prompt, end := newHookEvent(events.SessionStart, `{}`), newHookEvent(events.UserPromptSubmit, `{"prompt":"go"}`), newHookEvent(events.SessionEnd, `{}`)
	prompt.Capture.Attendance = events.Unattended
	exited := events.New(events.SessionClosed, "", "s", events.Marker{Reason: events.ReasonProcessExited})
	failure := newFailureChunk(time.Minute)
	for name, test := range map[string]struct {
		log      []events.Event
		expected events.Outcome
	}{
		"before the prompt":  {[]events.Event{start, failure, prompt, end}, events.Failed},
		"during the turn":    {[]events.Event{start, prompt, failure, end}, events.Failed},
		"after the end":      {[]events.Event{start, prompt, end, failure}, events.Failed},
		"without an end":     {[]events.Event{start, prompt, failure, exited}, events.Failed},
		"of an earlier turn": {[]events.Event{start, newFailureChunk(0), prompt, end}, events.Interrupted},
	} {
		db := openTestDB(t)
		for _, event := range test.log {
			event.Source = "codex"
			db.applyEvents(event)
		}
		if actual := runQuery[store.Detail](db, "session", "s").Outcome; actual != test.expected {
			t.Errorf("%s: outcome = %q, expected %q", name, actual, test.expected)
		}
	}
}

func TestApply_AcceptsPathLongerThanKeyLimit(t *testing.T) {
	db := openTestDB(t)
	write := newHookEvent(events.PostToolUse, `{"tool_name":"Write","tool_use_id":"a"}`)
	write.Capture.File = &events.FileState{Path: strings.Repeat("/directory", 4000) + "/file"}
	db.applyEvents(write)
	if files := runQuery[[]events.FileChange](db, "files", "s"); len(files) != 1 {
		t.Errorf("files = %v", files)
	}
}

func TestApply_RereadsTranscriptWithGapInFileOrder(t *testing.T) {
	var lines []string
	for turn := range 3 {
		lines = append(lines, fmt.Sprintf(`{"type":"user","uuid":"u%d","message":{"content":"<command-name>/turn%[1]d</command-name>"}}`+"\n"+
			`{"type":"assistant","uuid":"a%[1]d","message":{"id":"m%[1]d","usage":{"output_tokens":%[1]d1},"content":[{"type":"tool_use","id":"t%[1]d","name":"Bash"}]}}`+"\n", turn))
	}
	newChunk := func(first, last, generation int) events.Event {
		event := events.New(events.TranscriptChunk, "", "s", events.Chunk{Path: "/t", Start: int64(first), End: int64(last + 1), Generation: generation})
		event.Lines = []byte(strings.Join(lines[first:last+1], ""))
		return event
	}
	describe := func(db testDB) string {
		detail := runQuery[store.Detail](db, "session", "s")
		return fmt.Sprint(detail.Title, detail.SlashCommands, detail.ToolCalls, detail.Tokens, runQuery[store.Timeline](db, "timeline", store.TimelineRequest{Session: "s"}),
			runQuery[[]store.Hit](db, "search", store.SearchRequest{Text: "turn"}))
	}
	whole := openTestDB(t)
	whole.applyEvents(newChunk(0, 2, 0))
	for name, chunks := range map[string][]events.Event{"first": {newChunk(1, 2, 0)}, "middle": {newChunk(0, 0, 0), newChunk(2, 2, 0)}} {
		db := openTestDB(t)
		db.applyEvents(chunks...)
		if cursor := runQuery[[]store.Cursor](db, "cursors", "s")[0]; !cursor.Incomplete || cursor.Generation != 1 {
			t.Fatalf("without the %s chunk, cursor = %+v", name, cursor)
		}
		db.applyEvents(newChunk(0, 1, 1), newChunk(2, 2, 1), newChunk(1, 1, 0))
		if cursor := runQuery[[]store.Cursor](db, "cursors", "")[0]; cursor.Incomplete || cursor.End != 3 {
			t.Errorf("cursor = %+v", cursor)
		}
		if actual, expected := describe(db), describe(whole); actual != expected {
			t.Errorf("without the %s chunk:\n%s\nexpected\n%s", name, actual, expected)
		}
	}
}

func TestPendingErasure_IgnoresRangesOfRestoredEvents(t *testing.T) {
	db := openTestDB(t)
	erasure := events.Erasure{Stream: "stream", Ranges: events.NewRanges(1)}
	snapshot := events.New(events.SessionArchived, "", "other", events.Snapshot{Erasure: erasure})
	tombstone := events.New(events.SessionForgotten, "", "other", erasure)
	snapshot.Historic = true
	tombstone.Historic = true
	db.applyEvents(newHookEvent(events.Stop, `{}`), snapshot, tombstone)
	if pending := runQuery[store.PendingErasure](db, "pending-erasure", struct{}{}); !slices.Equal(pending.Forgotten, events.NewRanges(2)) || len(pending.Archived) > 0 {
		t.Errorf("pending = %+v", pending)
	}
}

// statefulSource is a source whose prompts name the previous line, which may be in the previous chunk.
type statefulSource struct{ source.Source }

func (statefulSource) NewParser(state []byte) source.Parser {
	return &statefulParser{previousLine: string(state)}
}

type statefulParser struct{ previousLine string }

func (p *statefulParser) State() []byte { return []byte(p.previousLine) }

func (p *statefulParser) ParseLine(line []byte) transcript.Record {
	entry := transcript.Entry{Kind: transcript.Prompt, Text: "after " + p.previousLine}
	p.previousLine = strings.TrimSpace(string(line))
	return transcript.Record{Entries: []transcript.Entry{entry}}
}

func TestApply_PassesParserStateToNextChunk(t *testing.T) {
	db := openTestDB(t)
	for i, line := range []string{"a\n", "b\n", "c\n"} {
		event := events.New(events.TranscriptChunk, line, "s", events.Chunk{Path: "/t", Start: int64(2 * i), End: int64(2*i + 2)})
		event.Seq = uint64(i + 1)
		event.Lines = []byte(line)
		batch, err := db.BeginBatch()
		requireNoError(t, err)
		t.Cleanup(batch.Rollback) // an open batch would block Close
		requireNoError(t, batch.ApplyEvent(parseWithSource(event, statefulSource{registry.Default()}, nil)))
		requireNoError(t, batch.Commit())
	}
	var texts []string
	for _, entry := range runQuery[store.Timeline](db, "timeline", store.TimelineRequest{Session: "s"}).Entries {
		texts = append(texts, entry.Text)
	}
	if expected := []string{"after ", "after a", "after b"}; !slices.Equal(texts, expected) {
		t.Errorf("entries = %q, expected %q", texts, expected)
	}
}

func TestBriefing_ListsFilesThatChangedBeforeAnyPrompt(t *testing.T) {
	db := openTestDB(t)
	newEdit := func(path string) events.Event {
		event := newHookEvent(events.PostToolUse, `{"tool_name":"Write","tool_use_id":"`+path+`"}`)
		event.Capture.Location = events.SessionLocation{Project: "/shop", Dir: "/shop"}
		event.Capture.Attendance = events.Attended
		event.Capture.File = &events.FileState{Path: path}
		return event
	}
	prompt := newHookEvent(events.UserPromptSubmit, `{"prompt":"fix it"}`)
	db.applyEvents(newEdit("/shop/a"), prompt, newEdit("/shop/b"))
	contents := runQuery[[]store.BriefingContent](db, string(store.BriefingsQuery), "/shop")
	if len(contents) != 1 || !slices.Equal(contents[0].Sessions[0].Files, []string{"b", "a"}) {
		t.Errorf("contents = %+v, expected the files b and a", contents)
	}
}
