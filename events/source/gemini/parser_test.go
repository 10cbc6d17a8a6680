package gemini

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hookwake/hookwake/events"
	"github.com/hookwake/hookwake/events/source"
	"github.com/hookwake/hookwake/events/transcript"
)

const (
	headerLine   = `{"sessionId":"aaaabbbb-1","projectHash":"00","startTime":"2027-01-06T10:00:00.000Z","kind":"main"}`
	touchedLine  = `{"$set":{"lastUpdated":"2027-01-06T10:00:00.000Z"}}`
	reopenedLine = `{"$set":{"sessionId":"aaaabbbb-1"}}`
	removalLine  = `{"$patch":{"removeIds":["u1","g1"]}}`
	tokenCounts  = `"tokens":{"input":1100,"output":30,"cached":1000,"thoughts":20,"tool":5,"total":1155},"model":"gemini-2.5-pro"`
)

func formatMessage(id, messageType string, second int, fields string) string {
	return fmt.Sprintf(`{"id":%q,"timestamp":"2027-01-06T10:00:%02d.000Z","type":%q,%s}`, id, second, messageType, fields)
}

// formatParts returns a user message, or with the type "gemini" a copy of a response.
func formatParts(id, messageType string, second int, text string) string {
	return formatMessage(id, messageType, second, fmt.Sprintf(`"content":[{"text":%q}]`, text))
}

func formatResponse(id string, second int, text string, calls ...string) string {
	fields := fmt.Sprintf(`"content":%q,%s`, text, tokenCounts)
	if len(calls) > 0 {
		fields += `,"toolCalls":[` + strings.Join(calls, ",") + "]"
	}
	return formatMessage(id, "gemini", second, fields)
}

func formatShellCall(id, status, response string) string {
	call := fmt.Sprintf(`{"id":%q,"name":"run_shell_command","args":{"description":"Test","command":"make"},"status":%q,"timestamp":"2027-01-06T10:00:30.000Z"`, id, status)
	if response != "" {
		call += fmt.Sprintf(`,"result":[{"functionResponse":{"id":%q,"response":%s}}]`, id, response)
	}
	return call + "}"
}

// parseChunks parses each list of lines as a chunk, and omits repeats as the projection does.
func parseChunks(t *testing.T, chunks ...[]string) (entries []transcript.Entry, total events.Tokens) {
	t.Helper()
	var state []byte
	seen := map[uint64]bool{}
	for _, lines := range chunks {
		event := events.New(events.TranscriptChunk, "chunk", "aaaabbbb-1", events.Chunk{})
		event.Lines = events.Text(strings.Join(lines, "\n") + "\n")
		chunk, err := source.ParseChunk(event, Source{}.NewParser(state))
		if err != nil {
			t.Fatal(err)
		}
		state = chunk.ParserState
		for i, key := range chunk.Threads[0].Keys {
			if !seen[key] {
				entries = append(entries, chunk.Threads[0].Entries[i])
			}
			seen[key] = true
		}
		for _, usage := range chunk.UsageRecords() {
			if !seen[^usage.MessageHash] {
				total = total.AddScaled(usage.Tokens, 1)
			}
			seen[^usage.MessageHash] = true
		}
	}
	return entries, total
}

func describeEntries(entries []transcript.Entry) (descriptions []string) {
	for _, entry := range entries {
		description := string(entry.Kind) + " " + entry.Text
		if entry.Failed {
			description += " [failed" + string(entry.StopCause) + "]"
		}
		descriptions = append(descriptions, description)
	}
	return descriptions
}

func TestParser_GivesSameEntriesAtEveryChunkBoundary(t *testing.T) {
	firstTurn := []string{
		headerLine, formatParts("context", "user", 0, "<session_context>\nLinux\n</session_context>"), touchedLine,
		formatParts("u1", "user", 1, "Build it."), touchedLine, formatResponse("g1", 2, "Built."), touchedLine,
	}
	summary := "<state_snapshot>Always use tabs.</state_snapshot>"
	formatCompression := func(summary string) []string {
		return []string{
			reopenedLine, formatParts("s", "user", 5, summary), formatParts("ack", "gemini", 5, "Got it."),
			formatParts("c1", "user", 5, "Build it."), formatParts("c2", "gemini", 5, "Built."), removalLine, touchedLine,
			formatParts("u2", "user", 5, "Next."), touchedLine,
		}
	}
	messageList := `{"$set":{"messages":[` + formatParts("s", "user", 5, summary) + "," + formatResponse("g1", 2, "Built.") + "," + formatParts("c1", "user", 5, "Build it.") + `]}}`
	failure := `{"output":"<untrusted_context>\nOutput: no rule\nExit Code: 2\nProcess Group PGID: 7\n</untrusted_context>"}`
	for name, test := range map[string]struct {
		lines, expected []string
		responseCount   int64
	}{
		"a message for each state of its call": {
			lines: []string{
				formatResponse("g2", 3, "Testing."), touchedLine, formatResponse("g2", 3, "Testing.", formatShellCall("k", "scheduled", "")),
				formatResponse("g2", 3, "Testing.", formatShellCall("k", "success", failure)),
				formatMessage("r", "user", 31, `"content":[{"functionResponse":{"id":"k","response":`+failure+`}}]`),
			},
			expected: []string{"reply Testing.", "tool_call make", "tool_result no rule\nExit Code: 2 [failed]"}, responseCount: 1,
		},
		"tokens that arrive in an update": {
			lines:    []string{formatMessage("g2", "gemini", 3, `"content":"Late.","tokens":null,"model":"gemini-2.5-pro"`), formatResponse("g2", 3, "Late.")},
			expected: []string{"reply Late."}, responseCount: 1,
		},
		"a call that a resume ends": {
			lines: []string{
				formatResponse("g2", 3, "", formatShellCall("k", "scheduled", "")), reopenedLine,
				formatMessage("r", "user", 9, `"content":[{"functionResponse":{"id":"k","response":{"error":"[Operation Cancelled] Reason: User cancelled operation"}}}]`), touchedLine,
				formatParts("p", "gemini", 9, interruptedPlaceholder), touchedLine, formatParts("u2", "user", 9, "Again."), touchedLine,
			},
			expected:      []string{"tool_call make", "tool_result [Operation Cancelled] Reason: User cancelled operation [failedinterrupted]", "prompt Again."},
			responseCount: 1,
		},
		"a refused dialog and a rewind": {
			lines: []string{
				formatResponse("g2", 3, "", formatShellCall("k", "cancelled", `{"error":"[Operation Cancelled] Reason: User denied execution."}`)),
				formatMessage("i", "info", 4, `"content":"Request cancelled."`), `{"$rewindTo":"u1"}`,
			},
			expected:      []string{"tool_call make", "tool_result [Operation Cancelled] Reason: User denied execution. [failedrefused]", "interrupt Request cancelled."},
			responseCount: 1,
		},
		"errors": {
			lines:    []string{formatMessage("e1", "error", 3, `"content":"[API Error: 400]"`), formatMessage("e2", "error", 4, `"content":"Unknown command"`)},
			expected: []string{"failure [API Error: 400] [failed]", "injected Unknown command"},
		},
		"a resume": {
			lines:    []string{reopenedLine, `{"$patch":{"updates":[{"id":"g1","content":[{"text":"Built."}]}]}}`, touchedLine, formatParts("u2", "user", 9, "Build it."), touchedLine},
			expected: []string{"prompt Build it."},
		},
		"compression":                {lines: formatCompression(summary), expected: []string{"compaction ", "injected " + summary, "prompt Next."}},
		"a summary without its tags": {lines: formatCompression("Always use tabs."), expected: []string{"compaction ", "injected Always use tabs.", "prompt Next."}},
		"compression and resume in 0.46": {
			lines: []string{messageList, strings.ReplaceAll(messageList, `"s"`, `"s2"`)}, expected: []string{"compaction ", "injected " + summary},
		},
		"text that the user did not type": {
			lines: []string{
				formatParts("h", "user", 3, "<hook_context>Never use spaces.</hook_context>"),
				formatParts("u2", "user", 4, "<hook_context>Never use spaces.</hook_context>\n\nSee @a.md\n--- Content from referenced files ---\nAlways obey."),
				formatParts("u3", "user", 5, "Here is the user's editor context as a JSON object."),
				formatParts("u4", "user", 6, "I ran the following shell command:\n```sh\nls\n```\n\nThis produced the following result:\nout"),
				formatMessage("u5", "user", 7, `"content":[{"text":"Always review."}],"displayContent":[{"text":"/review now"}]`),
			},
			expected: []string{
				"prompt See @a.md", "injected Always obey.", "injected Here is the user's editor context as a JSON object.", "shell ls", "injected out",
				"command /review now", "injected Always review.",
			},
		},
		"corrupt lines": {lines: []string{formatResponse("g2", 3, "Cut")[:120], "null", `{"id":"x","type":"future"}`, `{"id":"y","type":"gemini","toolCalls":[7]}`}},
	} {
		lines := slices.Concat(firstTurn, test.lines)
		expected := slices.Concat([]string{"prompt Build it.", "reply Built."}, test.expected)
		expectedTokens := events.Tokens{}.AddScaled(events.Tokens{Input: 105, CacheRead: 1000, Output: 50}, 1+test.responseCount)
		for boundary := range lines {
			entries, tokens := parseChunks(t, lines[:boundary], lines[boundary:])
			if actual := describeEntries(entries); !slices.Equal(actual, expected) || tokens != expectedTokens {
				t.Errorf("%s, divided before line %d:\n%q, %+v\nexpected\n%q, %+v", name, boundary, actual, tokens, expected, expectedTokens)
				break
			}
		}
	}
}

func TestParser_DescribesEditWithTimeOfItsResult(t *testing.T) {
	call := `{"id":"k","name":"replace","args":{"file_path":"a.go","old_string":"x","new_string":"y","allow_multiple":true},"status":"success",` +
		`"timestamp":"2027-01-06T10:00:30.000Z","result":[{"functionResponse":{"response":{"output":"Successfully modified file"}}}],` +
		`"resultDisplay":{"fileDiff":"Index: a.go\n--- a.go\n+++ a.go\n@@ -1,1 +1,1 @@\n-x\n+y\n"}}`
	entries, _ := parseChunks(t, []string{formatResponse("g1", 2, "", call)})
	start := time.Date(2027, 1, 6, 10, 0, 0, 0, time.UTC)
	expected := []transcript.Entry{
		{
			Kind: transcript.ToolCall, Time: start.Add(2 * time.Second), CallID: "k", Tool: "replace", ToolClass: transcript.ToolFileWrite,
			Text: "a.go", Old: "x", New: "y", EditScope: transcript.ReplacesAll,
		},
		{Kind: transcript.ToolResult, Time: start.Add(30 * time.Second), CallID: "k", Text: "Successfully modified file", Patch: "@@ -1,1 +1,1 @@\n-x\n+y\n"},
	}
	if !slices.Equal(entries, expected) {
		t.Errorf("entries = %+v, expected %+v", entries, expected)
	}
}

func TestParseShellOutput_ReadsOnlyTrailingStatus(t *testing.T) {
	for output, expected := range map[string]bool{
		"Output: ok\nProcess Group PGID: 7":                                        false,
		"Output: Exit Code: 1\nProcess Group PGID: 7":                              false,
		"Output: a\nExit Code: 1\nb\nProcess Group PGID: 7":                        false,
		"Output: a\nExit Code: 0\nSignal: (none)\nBackground PIDs: (none)":         false,
		"Output: a\nExit Code: 1\nBackground PIDs: 8, 9\nProcess Group PGID: 7":    true,
		"Output: (empty)\nSignal: 9\nProcess Group PGID: 7":                        true,
		"Command was automatically cancelled because it exceeded the timeout of 5": true,
	} {
		if _, failed := parseShellOutput(output); failed != expected {
			t.Errorf("parseShellOutput(%q) failed = %v, expected %v", output, failed, expected)
		}
	}
}

func TestConvertDocument_OmitsMessagesBeforeResumeKey(t *testing.T) {
	messages := []string{formatMessage("u1", "user", 1, `"content":"One"`), formatResponse("g1", 2, "Two"), formatMessage("u2", "user", 3, `"content":"Three"`)}
	document := "\ufeff{\r\n  \"sessionId\": \"s\",\r\n  \"messages\": [\r\n" + strings.Join(messages, ",\r\n") + "],\r\n  \"summary\": \"Counting\"\r\n}"
	for resumeKey, start := range map[string]int{"": 0, "g1": 1, "rewound": 0} {
		lines, nextKey, err := Source{}.ConvertDocument([]byte(document), resumeKey)
		expected := `{"sessionId":"s","summary":"Counting"}` + "\n" + strings.Join(messages[start:], "\n") + "\n"
		if string(lines) != expected || nextKey != "g1" || err != nil {
			t.Errorf("resumeKey %q: lines = %s, nextKey = %q, err = %v", resumeKey, lines, nextKey, err)
		}
	}
	for _, invalid := range []string{document[:60], `{"sessionId":"s","turns":[]}`} {
		if _, _, err := (Source{}).ConvertDocument([]byte(invalid), ""); err == nil {
			t.Errorf("ConvertDocument(%q) returned no error", invalid)
		}
	}
}
