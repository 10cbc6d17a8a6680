package projection

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/store"
)

// buildQueueTranscript takes a line for each step: a record type or a queue operation, and then its text. A reply with
// the text "early" is timed before all other records.
func buildQueueTranscript(steps string) testFile {
	file := newTestFile("s")
	for i, step := range strings.Split(steps, "; ") {
		kind, text, _ := strings.Cut(step, " ")
		minute := i - 100 // before any hook event
		if text == "early" {
			minute = -200
		}
		fields := fmt.Sprintf(`"type":"queue-operation","operation":%q,"content":%q`, kind, text)
		switch kind {
		case "user", "assistant":
			fields = fmt.Sprintf(`"type":%q,"uuid":"%d","message":{"content":%q}`, kind, i, text)
		case "summary":
			fields = fmt.Sprintf(`"type":"user","isCompactSummary":true,"uuid":"%d","message":{"content":%q}`, i, text)
		case "attachment":
			fields = fmt.Sprintf(`"type":"attachment","uuid":"%d","attachment":{"type":"queued_command","prompt":%q}`, i, text)
		}
		file.lines = append(file.lines, fmt.Sprintf(`{%s,"timestamp":%q}`, fields, formatMinute(minute)))
	}
	return file
}

func describeTimeline(db testDB) string {
	var entries []string
	for _, entry := range runQuery[store.Timeline](db, "timeline", store.TimelineRequest{Session: "s"}).Entries {
		entries = append(entries, string(entry.Kind)+" "+entry.Text)
	}
	return strings.Join(entries, "; ")
}

func TestApply_ShowsQueuedPromptOnce(t *testing.T) {
	for steps, expected := range map[string]string{
		"enqueue zebra; remove; assistant ok":                                             "queued zebra; reply ok",
		"enqueue zebra; dequeue; enqueue zebra; remove; assistant ok":                     "queued zebra; reply ok",
		"enqueue zebra; remove":                                                           "queued zebra",
		"enqueue zebra; assistant ok; user next":                                          "reply ok; queued zebra; prompt next",
		"enqueue zebra; assistant ok; dequeue; user zebra":                                "reply ok; prompt zebra",
		"enqueue zebra; remove; attachment zebra; assistant ok":                           "prompt zebra; reply ok",
		"enqueue zebra; remove; assistant early; attachment zebra":                        "reply early; prompt zebra",
		"enqueue zebra; remove; summary about it; assistant ok":                           "injected about it; queued zebra; reply ok",
		"enqueue zebra; popAll zebra; assistant ok; user zebra, edited":                   "reply ok; prompt zebra, edited",
		"enqueue zebra; popAll zebra; enqueue zebra 2; remove; assistant ok":              "queued zebra 2; reply ok",
		"enqueue [Pasted text]; dequeue; user zebra; assistant ok":                        "prompt zebra; reply ok",
		`enqueue zebra; enqueue {"task_id":1}; remove; assistant ok; dequeue; user zebra`: "reply ok; prompt zebra",
		"enqueue <task-notification>; enqueue zebra; remove; remove; assistant ok":        "queued zebra; reply ok",
		"enqueue zebra; enqueue /help; remove; dequeue; assistant ok":                     "queued zebra; reply ok",
		`enqueue zebra; remove; user <teammate-message teammate_id="a">`:                  `teammate <teammate-message teammate_id="a">; queued zebra`,
	} {
		file := buildQueueTranscript("user start; " + steps)
		expected = "prompt start; " + expected
		for _, linesPerChunk := range []int{1, len(file.lines)} {
			db := openTestDB(t)
			db.applyEvents(file.buildChunks(linesPerChunk)...)
			db.applyEvents(file.buildChunks(2)...)
			if actual := describeTimeline(db); actual != expected {
				t.Errorf("%s, %d lines a chunk:\n%s\nexpected\n%s", steps, linesPerChunk, actual, expected)
			}
			hits := runQuery[[]store.Hit](db, "search", store.SearchRequest{Text: "zebra"})
			if promptCount := runQuery[store.Detail](db, "session", "s").Prompts; len(hits) != 1 || promptCount != strings.Count(expected, "prompt ") {
				t.Errorf("%s: %d hits and %d prompts", steps, len(hits), promptCount)
			}
		}
	}
}

func TestApply_HidesQueuedPromptThatHookHasReported(t *testing.T) {
	db := openTestDB(t)
	db.applyEvents(buildQueueTranscript("user start; enqueue zebra; dequeue").buildChunks(3)...)
	db.applyEvents(newHookEvent(events.UserPromptSubmit, `{"prompt":"zebra"}`))
	if actual := describeTimeline(db); actual != "prompt start; prompt zebra" {
		t.Errorf("timeline = %s", actual)
	}
}
