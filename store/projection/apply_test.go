package projection

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/hookwake/hookwake/events"
)

// applyLog applies events to the file at path, committing after those for which commit says so and crashing after
// those for which crash does. It returns the answers to every query.
func applyLog(t rapid.TB, path string, log []events.Event, commit, crash func() bool) string {
	failOnError := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	for {
		db, err := Open(path, "stream", uint64(len(log)))
		failOnError(err)
		db.bolt.NoSync = true
		batch, err := db.BeginBatch()
		failOnError(err)
		crashed := false
		for i := db.Progress().LastAppliedSeq; i < uint64(len(log)) && !crashed; i++ {
			e := log[i]
			e.Seq = i + 1
			failOnError(batch.ApplyEvent(ParseEvent(e)))
			if commit() {
				failOnError(batch.Commit())
				batch, err = db.BeginBatch()
				failOnError(err)
			}
			crashed = crash()
		}
		if crashed {
			batch.Rollback()
			failOnError(db.Close())
			continue
		}
		failOnError(batch.Commit())
		defer db.Close()
		return runAllQueries(t, db)
	}
}

func runAllQueries(t rapid.TB, db *DB) string {
	queries := []string{`sessions {}`, `usage {"By":["day","model","session"]}`, `memories {}`, `search {"Text":"word"}`, `search {"File":"f0"}`}
	for _, id := range []string{`"a"`, `"b"`} {
		queries = append(queries, `session `+id, `files `+id, `timeline {"Session":`+id+`}`, `timeline {"Limit":3,"Turn":2,"Session":`+id+`}`)
	}
	var all strings.Builder
	for _, query := range queries {
		name, request, _ := strings.Cut(query, " ")
		answer, err := db.RunQuery(name, []byte(request))
		if err != nil && !strings.Contains(err.Error(), "not found") {
			t.Fatalf("%s: %v", query, err)
		}
		fmt.Fprintf(&all, "%s\n%s\n", query, answer)
	}
	return all.String()
}

// generateTranscript makes up a session's lines. Its messages run over several lines, and some ids are shared with the
// other session, as after a fork.
func generateTranscript(t *rapid.T, session string) (lines []string) {
	at := time.Date(2026, 12, 31, 23, 0, 0, 0, time.UTC).Add(time.Duration(session[0]) * time.Millisecond)
	add := func(kind, message string) {
		at = at.Add(7 * time.Minute)
		lines = append(lines, fmt.Sprintf(`{"type":%q,"uuid":"%s%d","sessionId":%[2]q,"cwd":"/p","timestamp":%[4]q,"message":{%[5]s}}`+"\n",
			kind, session, len(lines), at.Format(time.RFC3339Nano), message))
	}
	for step := range rapid.IntRange(1, 10).Draw(t, "steps") {
		if rapid.Bool().Draw(t, "prompted") {
			add("user", fmt.Sprintf(`"content":"a word %d"`, step))
		}
		reply := func(output int, block string) {
			add("assistant", fmt.Sprintf(`"id":"m%d","model":"m","usage":{"input_tokens":3,"output_tokens":%d},"content":[%s]`, step, output, block))
		}
		reply(rapid.IntRange(1, 9).Draw(t, "output"), `{"type":"text","text":"word"}`)
		reply(rapid.IntRange(1, 9).Draw(t, "output"), fmt.Sprintf(`{"type":"tool_use","id":"t%d","name":"Write","input":{"file_path":"/p/f%d"}}`, step, step%2))
		add("user", fmt.Sprintf(`"content":[{"type":"tool_result","tool_use_id":"t%d","content":"word","is_error":%t}]`, step, rapid.Bool().Draw(t, "failed")))
	}
	return lines
}

func newChunkEvent(session, id string, lines []string) events.Event {
	e := events.New(events.TranscriptChunk, id, session, events.Chunk{Path: session})
	e.Lines = []byte(strings.Join(lines, ""))
	return e
}

func TestApply_IgnoresCrashesRedeliveriesAndChunkBoundaries(t *testing.T) {
	dir, runs := t.TempDir(), 0
	rapid.Check(t, func(t *rapid.T) {
		var clean, redelivered []events.Event
		for _, session := range []string{"a", "b"} {
			lines := generateTranscript(t, session)
			clean = append(clean, newChunkEvent(session, "whole", lines))
			for end := 0; end < len(lines); {
				// A relay that starts again can read from an earlier line.
				start := rapid.IntRange(max(0, end-3), end).Draw(t, "start")
				end = rapid.IntRange(end+1, len(lines)).Draw(t, "end")
				redelivered = append(redelivered, newChunkEvent(session, fmt.Sprint(start, end), lines[start:end]))
				if rapid.Bool().Draw(t, "redelivered") {
					redelivered = append(redelivered, rapid.SampledFrom(redelivered).Draw(t, "again"))
				}
			}
			stop := events.Event{ID: "stop", Session: session, Kind: events.Stop, Time: time.Date(2027, 2, 1, 0, 0, int(session[0]), 0, time.UTC),
				Data: []byte(`{"last_assistant_message":"a late word"}`)}
			note := events.NewMemoryEvent("/p", session, "triage", events.Finding{Category: events.Decision, Text: "We chose " + session + " Redis for the cache"})
			clean, redelivered = append(clean, stop, note), append(redelivered, stop, note, stop, note)
		}
		path := func() string {
			runs++
			return filepath.Join(dir, fmt.Sprint(runs))
		}
		never, crashes := func() bool { return false }, rapid.IntRange(0, 4).Draw(t, "crashes")
		expected := applyLog(t, path(), clean, never, never)
		actual := applyLog(t, path(), redelivered, func() bool { return rapid.Bool().Draw(t, "commit") }, func() bool {
			if crashes == 0 || rapid.IntRange(0, 3).Draw(t, "crash") > 0 {
				return false
			}
			crashes--
			return true
		})
		if actual != expected {
			t.Fatalf("actual\n%s\nwant\n%s", actual, expected)
		}
	})
}

// An event that causes a panic is skipped, so what it says would be missing from every answer.
func FuzzApplyEvent(f *testing.F) {
	f.Add(`{"type":"user","uuid":"1","message":{"content":"a word"}}`, "UserPromptSubmit", `{"prompt":"/x word"}`)
	f.Add(`{"type":"assistant","timestamp":"9999-01-01T00:00:00Z","message":{"id":"m","usage":{"output_tokens":-1e30},"content":[{"type":"tool_use","id":"t","name":"Write","input":{"file_path":"f0"}}]}}`+
		"\n"+`{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"t","content":"İ WORD \ud800"}]}}`,
		"PostToolUse", `{"tool_name":"Edit","tool_input":[],"tool_response":"word"}`)
	f.Add(`{"type":"attachment","isSidechain":true,"attachment":{"type":"queued_command","prompt":[1]}}`, "Notification", `{"notification_type":"permission_prompt"}`)
	f.Fuzz(func(t *testing.T, lines, name, payload string) {
		hook := events.Event{ID: "hook", Session: "a", Kind: events.HookKind(name), Time: time.Now(), Data: json.RawMessage(payload)}
		own := events.Event{ID: "own", Session: "b", Kind: events.Kind(name), Data: json.RawMessage(payload)}
		never := func() bool { return false }
		applyLog(t, filepath.Join(t.TempDir(), "db"), []events.Event{hook, newChunkEvent("a", "1", []string{lines}), own}, never, never)
	})
}

func TestNgramFilter_HasNoFalseNegatives(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := []rune(rapid.StringOfN(rapid.OneOf(rapid.Rune(), rapid.RuneFrom([]rune("aAzZ@[`{ \n\x7f"))), 1, 300, -1).Draw(t, "text"))
		start := rapid.IntRange(0, len(text)-1).Draw(t, "start")
		term := appendCaseFolded(nil, strings.ToUpper(string(text[start:rapid.IntRange(start+1, len(text)).Draw(t, "end")])))
		if folded := appendCaseFolded(nil, string(text)); !bytes.Contains(folded, term) || !newNgramFilter(folded).mayContain(term) {
			t.Fatalf("%q is not found in %q", term, folded)
		}
	})
	if newNgramFilter([]byte("a page about parsers")).mayContain([]byte("xylophone")) {
		t.Error("the filter lets everything through")
	}
}
