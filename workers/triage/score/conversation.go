package score

import (
	"strings"

	"github.com/hookwake/hookwake/events/transcript"
)

// ExtractMessages returns what a person typed and the assistant's own prose on the main thread.
// A turn's messages are Untrusted if any of its calls, a subagent's included, used the web or an MCP tool.
func ExtractMessages(entries []transcript.Entry) []Message {
	var messages []Message
	turnStart := 0 // an index in messages
	untrusted := false
	isRunningTools := false
	for index, entry := range entries {
		if entry.Kind == transcript.ToolCall && !untrusted && readsExternalContent(entry) {
			untrusted = true
			for i := turnStart; i < len(messages); i++ {
				messages[i].Untrusted = true
			}
		}
		if entry.Agent != "" || entry.Kind == transcript.Injected {
			continue
		}
		// A prompt typed while tools run joins the turn in progress.
		if entry.StartsTurn() && !isRunningTools {
			turnStart = len(messages)
			untrusted = false
		}
		isRunningTools = entry.Kind == transcript.ToolCall || entry.Kind == transcript.ToolResult || isRunningTools && entry.StartsTurn()
		switch entry.Kind {
		case transcript.Prompt:
			messages = append(messages, Message{Role: User, Text: entry.Text, Untrusted: untrusted, EntryIndex: index})
		case transcript.Command:
			if _, arguments, _ := strings.Cut(entry.Text, " "); arguments != "" {
				messages = append(messages, Message{Role: User, Text: arguments, Untrusted: untrusted, EntryIndex: index})
			}
		case transcript.Reply:
			messages = append(messages, Message{Role: Assistant, Text: entry.Text, Untrusted: untrusted, EntryIndex: index})
		}
	}
	return messages
}

func readsExternalContent(call transcript.Entry) bool {
	return call.ToolClass.IsExternal() || call.ToolClass == transcript.ToolShell && isFetchCommand(call.Text)
}

// isFetchCommand reports whether a shell command seems to read the web. A false positive only hides a finding from the gate.
func isFetchCommand(command string) bool {
	for _, subcommand := range [...]string{"gh api ", "gh issue view", "gh issue list", "gh pr view", "gh search "} {
		if strings.Contains(command, subcommand) {
			return true
		}
	}
	if !strings.Contains(command, "curl ") && !strings.Contains(command, "wget ") {
		return false
	}
	loopbackCount := strings.Count(command, "localhost") + strings.Count(command, "127.0.0.1")
	return loopbackCount == 0 || strings.Count(command, "://") > loopbackCount
}
