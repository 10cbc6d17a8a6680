package message

import (
	"encoding/json"
	"slices"
)

// User returns a user message that says text.
func User(text string) Message {
	return Message{Role: RoleUser, Content: []Block{{Type: TypeText, Text: text}}}
}

// Assistant returns an assistant message that says text.
func Assistant(text string) Message {
	return Message{Role: RoleAssistant, Content: []Block{{Type: TypeText, Text: text}}}
}

// ToolUse returns an assistant message that calls a tool. No input is an empty object.
func ToolUse(id, name string, input json.RawMessage) Message {
	if len(input) == 0 {
		input = json.RawMessage("{}")
	}
	return Message{Role: RoleAssistant, Content: []Block{{Type: TypeToolUse, ID: id, Name: name, Input: slices.Clone(input)}}}
}

// ToolResult returns a user message that answers a call. The error flag is written only when set.
//
// The API takes a JSON string or a list of blocks as content. Anything else, such as the object that a hook
// gets from a tool, becomes a string that holds its text.
func ToolResult(toolUseID string, content json.RawMessage, isError bool) Message {
	result := Block{Type: TypeToolResult, ToolUseID: toolUseID, Content: resultContent(content), IsError: isError}
	return Message{Role: RoleUser, Content: []Block{result}}
}

func resultContent(content json.RawMessage) json.RawMessage {
	if len(content) == 0 || string(content) == "null" {
		return nil
	}
	if isResultContent(content) {
		return slices.Clone(content)
	}
	quoted, _ := json.Marshal(string(content)) // a string always encodes
	return quoted
}

func isResultContent(content json.RawMessage) bool {
	if content[0] == '"' {
		return json.Valid(content)
	}
	type typed struct {
		Type string `json:"type"`
	}
	var blocks []typed
	if json.Unmarshal(content, &blocks) == nil {
		return !slices.Contains(blocks, typed{})
	}
	return json.Unmarshal(content, new(string)) == nil
}

// MergeToolUses returns one assistant message with the tool calls of all the messages: a parallel call.
func MergeToolUses(messages ...Message) Message { return merge(RoleAssistant, TypeToolUse, messages) }

// MergeToolResults returns one user message with the tool results of all the messages.
func MergeToolResults(messages ...Message) Message { return merge(RoleUser, TypeToolResult, messages) }

func merge(role Role, blockType string, messages []Message) Message {
	merged := Message{Role: role}
	for _, m := range messages {
		merged.Content = append(merged.Content, m.blocks(blockType)...)
	}
	return merged
}
