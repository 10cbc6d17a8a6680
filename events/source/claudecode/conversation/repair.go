package conversation

import (
	"fmt"
	"slices"

	"github.com/hookwake/hookwake/events/message"
	"github.com/hookwake/hookwake/events/transcript/replay"
)

// repairMessages answers every call exactly once, in the next message, and drops what is empty.
func repairMessages(messages []message.Message) (repaired []message.Message, notes []string) {
	used := map[string]bool{}
	var open []string
	closeCalls := func() (results []message.Block) {
		for _, id := range open {
			results = append(results, message.ToolResult(id, quoteJSON("[No result was recorded for this call.]"), true).Content...)
			notes = append(notes, fmt.Sprintf("The call %q has no recorded result; an error result was added.", id))
		}
		open = nil
		return results
	}
	add := func(m message.Message) {
		if len(m.Content) > 0 || m.Extra != nil {
			repaired = append(repaired, m)
		}
	}
	for _, m := range messages {
		if m.Role != message.RoleUser {
			add(message.Message{Role: message.RoleUser, Content: closeCalls()})
		}
		var results, rest []message.Block
		for _, block := range m.Content {
			switch at := slices.Index(open, block.ToolUseID); {
			case block.Type == message.TypeToolResult && m.Role == message.RoleUser && at >= 0:
				open = slices.Delete(open, at, at+1)
				results = append(results, block)
			case block.Type == message.TypeToolResult:
				notes = append(notes, fmt.Sprintf("A result for %q answers no open call and was left out.", block.ToolUseID))
			case block.Type == message.TypeToolUse && (used[block.ID] || m.Role != message.RoleAssistant):
				notes = append(notes, fmt.Sprintf("A repeated or misplaced call %q was left out.", block.ID))
			case block.Type == message.TypeToolUse:
				used[block.ID] = true
				open = append(open, block.ID)
				rest = append(rest, block)
			case !isBlank(block):
				rest = append(rest, block)
			}
		}
		if m.Role == message.RoleUser {
			results = append(results, closeCalls()...)
		}
		m.Content = append(results, rest...)
		add(m)
	}
	add(message.Message{Role: message.RoleUser, Content: closeCalls()})
	return repaired, notes
}

// ensureUserFirst makes the first message the user's, as the API demands.
func ensureUserFirst(c replay.Context) replay.Context {
	if len(c.Messages) > 0 && c.Messages[0].Role != message.RoleUser {
		c.Messages = slices.Insert(c.Messages, 0, message.User("[The start of this conversation was not recorded.]"))
		c.Notes = append(c.Notes, "The first prompt was not recorded; a placeholder stands for it.")
	}
	return c
}
