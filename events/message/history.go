package message

import (
	"encoding/json"
	"fmt"
)

// EntryType says which field of an Entry is set.
type EntryType string

// The types of history entry.
const (
	UserPrompt  EntryType = "user_prompt"
	ToolUses    EntryType = "tool_uses"
	ToolResults EntryType = "tool_results"
)

// Entry is one step in the history of a tool loop.
type Entry struct {
	Type    EntryType `json:"type"`
	Prompt  string    `json:"prompt,omitempty"`
	Uses    []Use     `json:"uses,omitempty"`
	Results []Result  `json:"results,omitempty"`
}

// Use is a tool call in a history.
type Use struct {
	ID    string          `json:"id"`
	Name  string          `json:"name"`
	Input json.RawMessage `json:"input,omitempty"`
}

// Result is the answer to a Use.
type Result struct {
	ToolUseID string          `json:"tool_use_id"`
	Content   json.RawMessage `json:"content,omitempty"`
	IsError   bool            `json:"is_error,omitempty"`
}

// Rebuild returns the conversation that a history describes, a message for each entry. It refuses what Compose does.
func Rebuild(history []Entry) ([]Message, error) {
	messages := make([]Message, len(history))
	for i, entry := range history {
		var parts []Message
		switch entry.Type {
		case UserPrompt:
			messages[i] = User(entry.Prompt)
		case ToolUses:
			for _, use := range entry.Uses {
				parts = append(parts, ToolUse(use.ID, use.Name, use.Input))
			}
			messages[i] = MergeToolUses(parts...)
		case ToolResults:
			for _, result := range entry.Results {
				parts = append(parts, ToolResult(result.ToolUseID, result.Content, result.IsError))
			}
			messages[i] = MergeToolResults(parts...)
		default:
			return nil, &MalformedError{Index: i, Cause: fmt.Errorf("the entry type %q is unknown", entry.Type)}
		}
	}
	return Compose(messages...)
}
