package codex

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/source"
	"github.com/hookwake/hookwake/events/source/codex/codextest"
	"github.com/hookwake/hookwake/events/transcript"
)

var (
	startTime = time.Date(2027, 1, 6, 10, 0, 0, 0, time.UTC)
	parentID  = codextest.FormatThreadID(startTime, 1)
	childID   = codextest.FormatThreadID(startTime.Add(time.Hour), 2)
)

// parsed is what a file's lines amount to.
type parsed struct {
	entries []string
	usage   []transcript.Record
	tokens  events.Tokens // without that of inherited records
}

func describeEntry(entry transcript.Entry) string {
	fields := []string{string(entry.Kind), entry.Tool, entry.Text, entry.Patch, string(entry.StopCause)}
	if entry.Failed {
		fields = append(fields, "FAILED")
	}
	if entry.IsPart() {
		fields = append(fields, "PART")
	}
	return strings.Join(strings.Fields(strings.Join(fields, " ")), " ")
}

// parseLines checks that the result does not depend on where chunks end.
func parseLines(t *testing.T, lines []byte) parsed {
	t.Helper()
	parse := func(restartsEachLine bool) (result parsed) {
		p := Source{}.NewParser(nil)
		for line := range bytes.Lines(lines) {
			record := p.ParseLine(line)
			for _, entry := range record.Entries {
				result.entries = append(result.entries, describeEntry(entry))
			}
			if record.Usage.MessageID != "" {
				result.usage = append(result.usage, record)
			}
			if record.Origin == "" {
				result.tokens = result.tokens.AddScaled(record.Usage.Tokens, 1)
			}
			if restartsEachLine {
				p = Source{}.NewParser(p.State())
			}
		}
		return result
	}
	whole, chunked := parse(false), parse(true)
	if !slices.Equal(whole.entries, chunked.entries) || whole.tokens != chunked.tokens {
		t.Errorf("as one chunk: %q %+v\nline by line: %q %+v", whole.entries, whole.tokens, chunked.entries, chunked.tokens)
	}
	return whole
}

func (p parsed) assertEntries(t *testing.T, expected ...string) {
	t.Helper()
	if !slices.Equal(p.entries, expected) {
		t.Errorf("got entries\n%s\nexpected\n%s", strings.Join(p.entries, "\n"), strings.Join(expected, "\n"))
	}
}

func (p parsed) assertResponseCount(t *testing.T, count int64) {
	t.Helper()
	if expected := (events.Tokens{Input: 100 * count, CacheRead: 1000 * count, Output: 50 * count}); p.tokens != expected {
		t.Errorf("got tokens %+v, expected %+v", p.tokens, expected)
	}
}

// addTokenCount appends the event of a response after which the cumulative usage is that of responseCount responses.
func addTokenCount(r *codextest.Rollout, responseCount int) {
	const usage = `{"input_tokens":%d,"cached_input_tokens":%d,"output_tokens":%d}`
	r.AddLine("event_msg", `{"type":"token_count","info":{"total_token_usage":`+usage+`,"last_token_usage":`+usage+`}}`,
		1100*responseCount, 1000*responseCount, 50*responseCount, 1100, 1000, 50)
}

func addDirectCall(r *codextest.Rollout, id, tool, arguments, output string) {
	r.AddLine("response_item", `{"type":"function_call","name":%q,"arguments":%q,"call_id":%q}`, tool, arguments, id)
	r.AddLine("response_item", `{"type":"function_call_output","call_id":%q,"output":%q}`, id, output)
}

func TestParser_ReadsNestedCallsAndSkipsInjectedText(t *testing.T) {
	r := codextest.NewRollout(parentID, "/shop", startTime, "")
	r.AddMessage("developer", "Briefing: always use tabs.")
	r.AddMessage("user", "# AGENTS.md instructions\nNever use spaces.")
	r.AddPrompt("Fix the cart.")
	r.AddCommand("exec-1", "cat missing", "no such file", 1)
	r.AddDeniedCommand("git push --force")
	r.AddPatch("exec-2", "", `{"/shop/z.py":{"type":"update","unified_diff":"@@ -1 +1 @@\n-a\n+b\n","move_path":"/shop/m.py"},`+
		`"/shop/a.md":{"type":"add","content":"x\ny\n"},"/shop/b.txt":{"type":"delete","content":"old"}}`)
	r.AddScript("text(1 + 1)", "Script completed", "2", func() {})
	r.AddLine("compacted", `{"message":"summary","replacement_history":[{"type":"message","role":"user"}]}`)
	r.AddReply("Fixed.")
	result := parseLines(t, r.Lines)
	result.assertEntries(t, "prompt Fix the cart.",
		"tool_call Bash cat missing", "tool_result no such file FAILED",
		"tool_call Bash git push --force", "tool_result Command blocked by PreToolUse hook: denied refused FAILED",
		"tool_call apply_patch /shop/a.md", "tool_result Success. @@ -0,0 +1,2 @@ +x +y",
		"tool_call apply_patch /shop/b.txt PART", "tool_result @@ -1,1 +0,0 @@ -old PART",
		"tool_call apply_patch /shop/m.py PART", "tool_result @@ -1 +1 @@ -a +b PART",
		"tool_call apply_patch /shop/z.py PART", "tool_result PART",
		"tool_call exec text(1 + 1)", "tool_result Script completed Wall time 0.1 seconds Output: 2",
		"compaction", "reply Fixed.")
	result.assertResponseCount(t, 5)
}

func TestParser_ReadsOutcomesOfDirectCalls(t *testing.T) {
	r := codextest.NewRollout(parentID, "/shop", startTime, "")
	r.AddPrompt("Go.")
	addDirectCall(r, "1", "exec_command", `{"cmd":"sleep 9"}`, "Chunk ID: a\nProcess running with session ID 5\nOutput:\n")
	r.AddItem(`{"type":"CommandExecution","id":"1","command":["bash","-lc","sleep 9"],"status":"failed","aggregated_output":"late","exit_code":2}`)
	addDirectCall(r, "2", "exec_command", `{"cmd":"cd sub && apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: b\n+x\n*** Delete File: a\n*** End Patch\nEOF"}`,
		"apply_patch verification failed: no a")
	addDirectCall(r, "3", "exec_command", `{"cmd":"cat log"}`, "Chunk ID: a\nProcess exited with code 0\nOutput:\npatch rejected\nExit code: 1")
	addDirectCall(r, "4", "exec_command", `{"cmd":"make"}`, "Wall time: 1.0 seconds\naborted by user")
	r.AddLine("event_msg", `{"type":"turn_aborted","reason":"interrupted"}`)
	r.AddLine("event_msg", `{"type":"task_complete","error":{"message":"{\"error\":{\"message\":\"overloaded\"}}"}}`)
	parseLines(t, r.Lines).assertEntries(t, "prompt Go.", "tool_call Bash sleep 9", "tool_result late FAILED",
		"tool_call apply_patch /shop/sub/a", "tool_call apply_patch /shop/sub/b PART",
		"tool_result apply_patch verification failed: no a FAILED", "tool_result apply_patch verification failed: no a FAILED PART",
		"tool_call Bash cat log", "tool_result patch rejected Exit code: 1",
		"tool_call Bash make", "tool_result Wall time: 1.0 seconds aborted by user interrupted FAILED", "interrupt", "failure overloaded FAILED")
}

func TestParser_SkipsSubagentsCopyOfParentHistory(t *testing.T) {
	r := codextest.NewRollout(childID, "/shop", startTime.Add(time.Hour), fmt.Sprintf(`,"session_id":%q,"subagent_history_start_ordinal":7`, parentID))
	r.AddPrompt("The parent's prompt.")
	r.AddUsage()
	r.AddLine("response_item", `{"type":"agent_message","content":[{"type":"input_text","text":"Message Type: NEW_TASK\nPayload:\n"},{"type":"encrypted_content","encrypted_content":"gAAA"}]}`)
	r.AddReply("Done.")
	result := parseLines(t, r.Lines)
	result.assertEntries(t, "delegation [encrypted]", "reply Done.")
	result.assertResponseCount(t, 1)
	if header := (Source{}).ReadHeader(r.Lines); header != (source.FileHeader{Session: parentID, Agent: childID}) {
		t.Errorf("got header %+v", header)
	}
}

func TestParser_CountsChangedTotalsWithoutUsageRecords(t *testing.T) {
	r := codextest.NewRollout(parentID, "/shop", startTime, "")
	r.AddLine("turn_context", `{"model":"gpt-5.4"}`)
	r.AddLine("event_msg", `{"type":"user_message","message":"Edit."}`)
	r.AddLine("event_msg", `{"type":"token_count","info":null}`)
	r.AddLine("response_item", `{"type":"custom_tool_call","name":"apply_patch","call_id":"1","input":"*** Begin Patch\n*** Add File: a\n+x\n*** End Patch"}`)
	addTokenCount(r, 1)
	r.AddLine("event_msg", `{"type":"patch_apply_end","call_id":"1","success":true,"changes":{"/shop/a":{"type":"add","content":"x\n"}}}`)
	r.AddLine("response_item", `{"type":"custom_tool_call_output","call_id":"1","output":"{\"output\":\"Success.\"}"}`)
	addTokenCount(r, 1)
	r.AddLine("event_msg", `{"type":"agent_message","message":"Done."}`)
	addTokenCount(r, 2)
	addTokenCount(r, 2)
	result := parseLines(t, r.Lines)
	result.assertEntries(t, "prompt Edit.", "tool_call apply_patch /shop/a", "tool_result @@ -0,0 +1,1 @@ +x", "reply Done.")
	result.assertResponseCount(t, 2)
	if model := result.usage[0].Usage.Model; model != "gpt-5.4" {
		t.Errorf("got model %q", model)
	}
}

func TestParser_GivesForksReplayedUsageTheParentsIDs(t *testing.T) {
	addTurn := func(r *codextest.Rollout, at time.Time, responseCount int) {
		r.AddLine("event_msg", `{"type":"task_started","turn_id":%q}`, codextest.FormatThreadID(at, 9))
		addTokenCount(r, responseCount)
	}
	parent := codextest.NewRollout(parentID, "/shop", startTime, "")
	addTurn(parent, startTime.Add(time.Minute), 1)
	fork := codextest.NewRollout(childID, "/shop", startTime.Add(time.Hour), fmt.Sprintf(`,"forked_from_id":%q`, parentID))
	fork.AddLine("session_meta", `{"id":%q}`, parentID)
	addTurn(fork, startTime.Add(time.Minute), 1)
	addTurn(fork, startTime.Add(2*time.Hour), 2)
	original, result := parseLines(t, parent.Lines), parseLines(t, fork.Lines)
	result.assertResponseCount(t, 1)
	if replayed := result.usage[0]; replayed.Origin != parentID || replayed.Usage.MessageID != original.usage[0].Usage.MessageID {
		t.Errorf("got %+v, expected a copy of %+v", replayed, original.usage[0])
	}
}

func TestParser_IgnoresTotalThatForkInherits(t *testing.T) {
	r := codextest.NewRollout(childID, "/shop", startTime, `,"history_base":{"end_ordinal_exclusive":33}`)
	addTokenCount(r, 7)
	r.AddLine("event_msg", `{"type":"agent_message","message":"Done."}`)
	addTokenCount(r, 8)
	parseLines(t, r.Lines).assertResponseCount(t, 1)
}

func TestParser_ReadsUnversionedFormat(t *testing.T) {
	lines := []byte(`{"id":"5973b6c0-94b8-487b-a530-2aeb6098ae0e","timestamp":"2025-08-07T10:00:00.000Z","instructions":null}
{"record_type":"state"}
{"type":"message","role":"user","content":[{"type":"input_text","text":"<environment_context>\n<cwd>/shop</cwd>\n</environment_context>"}]}
{"type":"message","role":"user","content":[{"type":"input_text","text":"List."}]}
{"type":"function_call","name":"shell","arguments":"{\"command\":[\"ls\",\"a b\"]}","call_id":"1"}
{"type":"function_call_output","call_id":"1","output":"{\"output\":\"missing\",\"metadata\":{\"exit_code\":2}}"}
{"type":"function_call","name":"shell","arguments":"{\"command\":[\"apply_patch\",\"*** Begin Patch\\n*** Add File: a\\n+x\\n*** End Patch\"]}","call_id":"2"}
{"type":"message","role":"assistant","content":[{"type":"output_text","text":"None."}]}
`)
	parseLines(t, lines).assertEntries(t, "prompt List.", "tool_call Bash ls 'a b'", "tool_result missing FAILED", "tool_call apply_patch /shop/a", "reply None.")
	if !(Source{}).RecognizeTranscript(lines) {
		t.Error("the header was not recognized")
	}
}

func TestParser_CountsRefusedCallOfAbortedScriptOnce(t *testing.T) {
	r := codextest.NewRollout(parentID, "/shop", startTime, "")
	r.AddScript("await tools.exec_command({cmd: 'make'})", "aborted by user", "", func() {
		r.AddItem(`{"type":"CommandExecution","id":"exec-1","command":["bash","-lc","make"],"status":"declined"}`)
	})
	parseLines(t, r.Lines).assertEntries(t, "tool_call Bash make", "tool_result refused FAILED")
}

func TestParser_TakesAttendanceFromEachTurn(t *testing.T) {
	r := codextest.NewRollout(parentID, "/shop", startTime, "")
	r.Lines = bytes.Replace(r.Lines, []byte("codex-tui"), []byte("codex_exec"), 1)
	for _, trigger := range []string{"exec", "user"} {
		r.AddLine("event_msg", `{"type":"task_started","turn_attribution":{"turn_trigger":%q}}`, trigger)
		r.AddUsage()
	}
	usage := parseLines(t, r.Lines).usage
	if usage[0].Attendance != events.Unattended || usage[1].Attendance != events.Attended {
		t.Errorf("got %q and %q", usage[0].Attendance, usage[1].Attendance)
	}
}

func TestParseTokens_SeparatesCacheWrites(t *testing.T) {
	tokens := parseTokens(source.ParseJSON([]byte(`{"input_tokens":1000,"cached_input_tokens":600,"cache_write_input_tokens":300,"output_tokens":1e30}`)))
	if expected := (events.Tokens{Input: 100, CacheRead: 600, CacheCreation: 300}); tokens != expected {
		t.Errorf("got %+v, expected %+v", tokens, expected)
	}
}

func FuzzAdapter_AcceptsAnyInput(f *testing.F) {
	r := codextest.NewRollout(parentID, "/shop", startTime, "")
	r.AddDeniedCommand("ls")
	f.Add(r.Lines)
	f.Add([]byte(newPayload("PreToolUse", "Bash", "cd a; apply_patch <<E\n*** Begin Patch\n*** Move to: b\n\n*** End Patch")))
	f.Fuzz(func(t *testing.T, input []byte) {
		p := Source{}.NewParser(nil)
		for line := range bytes.Lines(input) {
			p.ParseLine(line)
		}
		Source{}.DecodeHook(input)
		if len(Source{}.TranslateHook(string(input))) == 0 {
			t.Error("TranslateHook returned no payload")
		}
	})
}
