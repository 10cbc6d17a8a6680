package conversation

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/message"
	"github.com/hookwake/hookwake/events/transcript/replay"
)

func requireTestData(t *testing.T, directory string) fs.FS {
	root := os.Getenv("HOOKWAKE_TESTDATA")
	if root == "" {
		t.Skip("HOOKWAKE_TESTDATA is not set")
	}
	return os.DirFS(filepath.Join(root, directory))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// comparableJSON is JSON as two contexts are compared: without cache_control, and with content as lists.
func comparableJSON(messages string) string {
	list := decodeJSON(messages).([]any)
	for _, m := range list {
		m.(map[string]any)["content"] = asList(m.(map[string]any)["content"])
	}
	return string(appendCanonical(nil, list))
}

func equalsJSON(c replay.Context, messages string) bool {
	return comparableJSON(string(must(json.Marshal(c.Messages)))) == comparableJSON(messages)
}

func checkValid(t *testing.T, name string, c replay.Context) {
	t.Helper()
	if _, err := message.Compose(c.Messages...); err != nil {
		t.Errorf("%s: %v", name, err)
	}
}

func TestReadThread_MatchesCapturedRequests(t *testing.T) {
	captures := requireTestData(t, "captures")
	names := must(fs.Glob(captures, "*/messages.json"))
	var inexact []string
	for _, name := range names {
		dir, sent := filepath.Dir(name), string(must(fs.ReadFile(captures, name)))
		thread := ReadThread(must(fs.ReadFile(captures, dir+"/transcript.jsonl")), "")
		if !equalsJSON(must(thread.ContextAt(len(thread.requests))), sent) {
			t.Errorf("%s: the last request is not what was sent", dir)
		}
		for _, check := range thread.VerifyRequests() {
			if check.Status != replay.Exact {
				t.Errorf("%s: %+v", dir, check)
			}
		}
		checkValid(t, dir, must(thread.CurrentContext()))
		last := thread.requests[len(thread.requests)-1]
		if !equalsJSON(must(thread.reconstructContext(thread.buildPath(last.leaf, last.before, 0), last.target)), sent) {
			inexact = append(inexact, dir)
		}
		var log []events.Event
		for line := range strings.Lines(string(must(fs.ReadFile(captures, dir+"/hooks.jsonl")))) {
			log = append(log, hookEvent(gjson.Get(line, "hook_event_name").Str, line))
		}
		checkValid(t, dir+" from hooks", must(ReplayHooks(log, "")))
	}
	t.Logf("reconstruction alone is exact for %d of %d; not for %v", len(names)-len(inexact), len(names), inexact)
	if len(names) == 0 || len(inexact) > 2 {
		t.Error("too few are exact")
	}
}

func hookEvent(name, payload string) events.Event {
	return events.Event{Kind: events.HookKind(name), Data: json.RawMessage(payload)}
}

func TestReadThread_GivesValidContextsForPublicTranscripts(t *testing.T) {
	projects := requireTestData(t, "transcripts/projects")
	names := append(must(fs.Glob(projects, "*/*.jsonl")), must(fs.Glob(projects, "*/*/subagents/*.jsonl"))...)
	requests := 0
	for _, name := range names {
		agent, ok := strings.CutPrefix(strings.TrimSuffix(filepath.Base(name), ".jsonl"), "agent-")
		if !ok {
			agent = ""
		}
		thread := ReadThread(must(fs.ReadFile(projects, name)), agent)
		now := must(thread.CurrentContext())
		checkValid(t, name, now)
		if len(now.Notes) > 0 {
			t.Log(filepath.Base(name), now.Notes)
		}
		for _, r := range thread.Requests() {
			if c, err := thread.ContextAt(r.Number); err != nil {
				t.Errorf("%s, request %d: %v", name, r.Number, err)
			} else {
				checkValid(t, name, c)
			}
			requests++
		}
	}
	if t.Logf("%d files, %d requests", len(names), requests); requests == 0 {
		t.Error("found no request")
	}
}
