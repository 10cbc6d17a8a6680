package projection

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/store"
)

// transcriptBuilder writes records one minute apart.
type transcriptBuilder struct{ lines []string }

func (b *transcriptBuilder) addRecord(recordType, content, extraFields string) *transcriptBuilder {
	timestamp := baseTime.Add(time.Duration(len(b.lines)) * time.Minute).Format(time.RFC3339)
	b.lines = append(b.lines, fmt.Sprintf(`{"type":%q,"uuid":"u%d","timestamp":%q,%s"message":{"content":%s}}`+"\n", recordType, len(b.lines), timestamp, extraFields, content))
	return b
}

func (b *transcriptBuilder) addPrompt(text string) *transcriptBuilder {
	return b.addRecord("user", string(encodeJSON(text)), "")
}

func (b *transcriptBuilder) addReply(text string) *transcriptBuilder {
	return b.addRecord("assistant", string(encodeJSON(text)), "")
}

func (b *transcriptBuilder) addCall(tool, input, output string, failed bool) *transcriptBuilder {
	id := fmt.Sprint("call", len(b.lines))
	b.addRecord("assistant", fmt.Sprintf(`[{"type":"tool_use","id":%q,"name":%q,"input":%s}]`, id, tool, input), "")
	return b.addRecord("user", fmt.Sprintf(`[{"type":"tool_result","tool_use_id":%q,"content":%q,"is_error":%t}]`, id, output, failed), "")
}

func (db testDB) indexAllPages() {
	for isComplete := false; !isComplete; {
		var err error
		isComplete, err = db.IndexPages(0)
		requireNoError(db.t, err)
	}
}

func (db testDB) recallSessions(request store.RecallRequest) []store.RankedSession {
	db.t.Helper()
	return runQuery[[]store.RankedSession](db, string(store.RecallQuery), request)
}

func TestRecall_IndexesOnlyOriginalText(t *testing.T) {
	db := openTestDB(t)
	b := new(transcriptBuilder).addPrompt("<system-reminder>preface</system-reminder>prompt").addReply("reply").
		addCall("Bash", `{"command":"make command"}`, "output", false).
		addCall("Edit", `{"file_path":"/src/path.go","new_string":"edit"}`, "failure", true).
		addCall("Bash", `{"command":"true"}`, "hookwake guard, rule verdict", true).
		addCall("Bash", `{"command":"hookwake recall shell"}`, "quotation", false).
		addCall("mcp__hookwake__recall", `{"question":"question"}`, "quotation", false).
		addCall("mcp__plugin_hookwake_hookwake__search", `{"query":"plugin"}`, "quotation", false).
		addRecord("user", `"briefing"`, `"isMeta":true,`).
		addRecord("assistant", `"subagent"`, `"isSidechain":true,`)
	db.applyEvents(newChunkEvent("s", "", b.lines))
	db.indexAllPages()
	for word := range strings.FieldsSeq("prompt reply command path edit failure subagent") {
		if got := db.recallSessions(store.RecallRequest{Question: word}); len(got) != 1 || !strings.Contains(got[0].Snippet, word) || got[0].Turn != 1 {
			t.Errorf("%s: got %+v, expected one passage of turn 1", word, got)
		}
	}
	for word := range strings.FieldsSeq("preface output verdict shell question plugin quotation briefing") {
		if got := db.recallSessions(store.RecallRequest{Question: word}); len(got) != 0 {
			t.Errorf("%s: got %+v, expected nothing", word, got)
		}
	}
}

func TestRecall_QuotesAnswerAndAppliesFilters(t *testing.T) {
	db := openTestDB(t)
	fix := new(transcriptBuilder).addPrompt("Hello.").addReply("Hi.").addPrompt("The importer deadlocks.").addReply("Release the mutex first.")
	mention := new(transcriptBuilder).addPrompt("Document the importer.").addReply("Done.")
	db.applyEvents(newChunkEvent("fix", "", fix.lines), newChunkEvent("mention", "", mention.lines))
	const question = "Why did the importer deadlock?"
	best := db.recallSessions(store.RecallRequest{Question: question})[0]
	if best.Snippet != "The importer deadlocks. ¶ Release the mutex first." || best.Turn != 2 || !best.Time.Equal(baseTime.Add(2*time.Minute)) || best.Title != "Hello." {
		t.Errorf("got %+v", best)
	}
	for expected, request := range map[string]store.RecallRequest{
		"fix mention": {},
		"fix":         {Period: store.Period{Since: baseTime.Add(time.Minute)}},
		"mention":     {ExcludedSession: "fix"},
		"":            {Project: "other"},
	} {
		request.Question = question
		var ids []string
		for _, result := range db.recallSessions(request) {
			ids = append(ids, result.Session)
		}
		if got := strings.Join(ids, " "); got != expected {
			t.Errorf("%+v: got %q, expected %q", request, got, expected)
		}
	}
	for _, invalid := range []string{"what is it?", strings.Repeat("long ", maxQuestionSize)} {
		if _, err := db.RunQuery(string(store.RecallQuery), encodeJSON(store.RecallRequest{Question: invalid})); err == nil {
			t.Errorf("no error for %.20q", invalid)
		}
	}
}

func TestRecall_FindsEntryThatOnlyHookReported(t *testing.T) {
	db := openTestDB(t)
	db.applyEvents(newHookEvent(events.UserPromptSubmit, `{"prompt":"rotate the certificate"}`))
	if got := db.recallSessions(store.RecallRequest{Question: "certificates"}); len(got) != 1 || got[0].Snippet != "rotate the certificate" {
		t.Errorf("got %+v", got)
	}
}

func TestRecall_DropsSegmentsOfRereadTranscript(t *testing.T) {
	db := openTestDB(t)
	long := new(transcriptBuilder)
	for range 6 {
		long.addPrompt(strings.Repeat("old ", 12_000))
	}
	for _, line := range long.lines {
		db.applyEvents(newChunkEvent("s", "", []string{line}))
	}
	db.indexAllPages()
	reread := newChunkEvent("s", "", new(transcriptBuilder).addPrompt("replacement").lines)
	var chunk events.Chunk
	requireNoError(t, json.Unmarshal(reread.Data, &chunk))
	chunk.Generation = 1
	reread.Data = encodeJSON(chunk)
	db.applyEvents(reread)
	db.indexAllPages()
	if old, current := db.recallSessions(store.RecallRequest{Question: "old"}), db.recallSessions(store.RecallRequest{Question: "replacement"}); len(old) != 0 || len(current) != 1 {
		t.Errorf("got %d results for the discarded text and %d for the new", len(old), len(current))
	}
}

func TestRecall_IgnoresChunkBoundariesAndIndexProgress(t *testing.T) {
	words := rapid.SliceOfN(rapid.SampledFrom(strings.Fields("alpha beta gamma delta epsilon zeta")), 1, 4)
	rapid.Check(t, func(r *rapid.T) {
		whole := openTestDB(t)
		chunked := openTestDB(t)
		defer whole.Close()
		defer chunked.Close()
		for _, session := range []string{"a", "b"} {
			b := new(transcriptBuilder).addPrompt("start")
			for range rapid.IntRange(0, 40).Draw(r, "steps") {
				text := strings.Join(words.Draw(r, "text"), " ")
				switch rapid.IntRange(0, 3).Draw(r, "kind") {
				case 0:
					b.addPrompt(text)
				case 1:
					b.addReply(text)
				default:
					b.addCall("Bash", fmt.Sprintf(`{"command":%q}`, text), text, true)
				}
			}
			whole.applyEvents(newChunkEvent(session, "", b.lines))
			for lines := range slices.Chunk(b.lines, rapid.IntRange(1, 20).Draw(r, "chunk size")) {
				chunked.applyEvents(newChunkEvent(session, "", lines))
				if rapid.Bool().Draw(r, "index") {
					chunked.indexAllPages()
				}
			}
		}
		request := store.RecallRequest{Question: strings.Join(words.Draw(r, "question"), " ")}
		if got, expected := chunked.recallSessions(request), whole.recallSessions(request); !reflect.DeepEqual(got, expected) {
			r.Fatalf("got %+v, expected %+v", got, expected)
		}
	})
}
