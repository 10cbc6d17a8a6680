package projection

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/store"
)

func applyLines(db testDB, linesPerChunk int, lines ...string) {
	var offset int64
	for chunkLines := range slices.Chunk(lines, linesPerChunk) {
		event := events.New(events.TranscriptChunk, "", "s", events.Chunk{Path: "/t", Start: offset, End: offset + 1})
		event.Lines = []byte(strings.Join(chunkLines, "\n") + "\n")
		db.applyEvents(event)
		offset++
	}
}

func TestSteps_JoinResultsThatPrecedeTheirCalls(t *testing.T) {
	const (
		call   = `{"type":"assistant","message":{"content":[{"type":"tool_use","id":%q,"name":"Write","input":{"file_path":"/%[1]s"}}]}}`
		result = `{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":%q,"content":"wrote %[1]s","is_error":%t}]}}`
	)
	for _, linesPerChunk := range []int{1, 4} {
		db := openTestDB(t)
		applyLines(db, linesPerChunk, fmt.Sprintf(result, "a", false), fmt.Sprintf(result, "b", true), fmt.Sprintf(call, "a"), fmt.Sprintf(call, "b"))
		var actual []string
		for _, entry := range runQuery[store.Timeline](db, "timeline", store.TimelineRequest{Session: "s"}).Entries {
			actual = append(actual, fmt.Sprint(entry.Position, " ", entry.Tool, " ", entry.Text))
		}
		for from := range 4 {
			for _, step := range runQuery[store.StepRange](db, "steps", store.StepsRequest{Session: "s", From: &from, Limit: 1}).Steps {
				actual = append(actual, step.Text+": "+step.Result.Text)
			}
		}
		for _, file := range runQuery[[]events.FileChange](db, "files", "s") {
			actual = append(actual, file.Path)
		}
		expected := []string{"0 Write /a", "1 Write wrote a", "2 Write /b", "3 Write wrote b", "/a: wrote a", "/b: wrote b", "/a"}
		if !slices.Equal(actual, expected) {
			t.Errorf("with %d lines a chunk: got %q, expected %q", linesPerChunk, actual, expected)
		}
	}
}

func TestSteps_FindEachHitOfRepeatedText(t *testing.T) {
	var lines []string
	for second := range 3 {
		lines = append(lines, fmt.Sprintf(`{"type":"user","timestamp":"2026-03-01T10:00:0%dZ","message":{"content":"continue"}}`, second))
	}
	db := openTestDB(t)
	applyLines(db, 2, lines...)
	var turns []int
	for _, hit := range runQuery[[]store.Hit](db, "search", store.SearchRequest{Text: "continue"}) {
		request := store.StepsRequest{Session: "s", Target: hit.Step, EntriesBeforeTarget: new(0), Limit: 1}
		turns = append(turns, runQuery[store.StepRange](db, "steps", request).Steps[0].Turn)
	}
	if expected := []int{3, 2, 1}; !slices.Equal(turns, expected) {
		t.Errorf("turns = %v, expected %v", turns, expected)
	}
}
