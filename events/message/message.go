// Package message builds and checks the messages array of Anthropic's Messages API.
//
// Every function is pure: it changes no argument, and its result shares no memory with one. Messages survive
// a JSON round trip whole, with block types and fields that this package does not know.
package message

import (
	"encoding/json"
	"slices"
)

// Role says whose message it is.
type Role string

// The roles. Newer models also take system messages between the turns.
const (
	RoleUser      Role = "user"
	RoleAssistant Role = "assistant"
	RoleSystem    Role = "system"
)

// The types of block that have fields of their own in Block.
const (
	TypeText       = "text"
	TypeToolUse    = "tool_use"
	TypeToolResult = "tool_result"
)

// Message is one element of a messages array. Content given as a string is read as one text block.
type Message struct {
	Role    Role
	Content []Block
	Extra   Fields
}

// Block is one part of a message's content.
type Block struct {
	Type string
	Text string

	ID    string // of a tool use
	Name  string
	Input json.RawMessage

	ToolUseID string          // of a tool result
	Content   json.RawMessage // a string or a list of blocks
	IsError   bool

	// Extra holds every other field, and those above that were spelled out though empty, as "is_error":false.
	Extra Fields
}

// Fields are members of a JSON object, by name.
type Fields map[string]json.RawMessage

// Clone returns a copy that shares no memory with m.
func (m Message) Clone() Message {
	m.Content = slices.Clone(m.Content)
	for i, block := range m.Content {
		m.Content[i] = block.clone()
	}
	m.Extra = m.Extra.clone()
	return m
}

func (b Block) clone() Block {
	b.Input, b.Content, b.Extra = slices.Clone(b.Input), slices.Clone(b.Content), b.Extra.clone()
	return b
}

func (f Fields) clone() Fields {
	if f == nil {
		return nil
	}
	clone := make(Fields, len(f))
	for name, value := range f {
		clone[name] = slices.Clone(value)
	}
	return clone
}

// ToolUses returns the tool calls that m makes, in order.
func (m Message) ToolUses() []Block { return m.blocks(TypeToolUse) }

func (m Message) blocks(blockType string) []Block {
	var found []Block
	for _, block := range m.Content {
		if block.Type == blockType {
			found = append(found, block.clone())
		}
	}
	return found
}
