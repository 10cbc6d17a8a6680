package score

import (
	"slices"
	"testing"

	"github.com/hookwake/hookwake/events/source/claudecode"
	"github.com/hookwake/hookwake/events/transcript"
)

func newPrompt(text string) transcript.Entry {
	return transcript.Entry{Kind: transcript.Prompt, Text: text}
}

func newReply(text string) transcript.Entry {
	return transcript.Entry{Kind: transcript.Reply, Text: text}
}

func newCall(tool, text string) transcript.Entry {
	return transcript.Entry{Kind: transcript.ToolCall, Tool: tool, ToolClass: claudecode.ClassifyTool(tool), Text: text, CallID: text}
}

func TestExtractMessages(t *testing.T) {
	actual := ExtractMessages([]transcript.Entry{
		{Kind: transcript.Command, Text: "/plan one"},
		{Kind: transcript.Injected, Text: "a reminder"},
		{Kind: transcript.Delegation, Text: "a brief", Agent: "a1"},
		{Kind: transcript.Reply, Text: "a report", Agent: "a1"},
		newReply("two"),
		newPrompt("three"),
		newReply("four"),
		newCall("WebFetch", "https://example.com"),
		{Kind: transcript.ToolResult, Text: "a page"},
		newPrompt("five"), // typed while the turn runs
		newReply("six"),
		{Kind: transcript.Shell, Text: "ls"},
		newReply("seven"),
	})
	expected := []Message{
		{Role: User, Text: "one", EntryIndex: 0},
		{Role: Assistant, Text: "two", EntryIndex: 4},
		{Role: User, Text: "three", Untrusted: true, EntryIndex: 5},
		{Role: Assistant, Text: "four", Untrusted: true, EntryIndex: 6},
		{Role: User, Text: "five", Untrusted: true, EntryIndex: 9},
		{Role: Assistant, Text: "six", Untrusted: true, EntryIndex: 10},
		{Role: Assistant, Text: "seven", EntryIndex: 12},
	}
	if !slices.Equal(actual, expected) {
		t.Errorf("actual %v", actual)
	}
}

func TestExtractMessages_MarksTurnsWithExternalCalls(t *testing.T) {
	for entry, expected := range map[transcript.Entry]bool{
		newCall("WebSearch", "x"):                                               true,
		newCall("mcp__docs__get", "x"):                                          true,
		newCall("ReadMcpResourceTool", "x"):                                     true,
		newCall("Bash", "curl -s https://example.com"):                          true,
		newCall("Bash", "gh issue view 3"):                                      true,
		{Kind: transcript.ToolCall, ToolClass: transcript.ToolWeb, Agent: "a1"}: true,
		newCall("Bash", "curl http://localhost:3000/health && go test"):         false,
		newCall("Read", "curl https://example.com"):                             false,
	} {
		if actual := ExtractMessages([]transcript.Entry{entry, newReply("x")}); actual[0].Untrusted != expected {
			t.Errorf("%s %s: untrusted is %v", entry.Tool, entry.Text, !expected)
		}
	}
}
